"""The `hard` strategy: the best few choices of `normal`, each played out over guessed hands."""

import random

from botclients.game import Deliberation
from botclients.tienlen.cards import LOWEST_TWO, Cards, without
from botclients.tienlen.grouping import groups_of
from botclients.tienlen.strategies import action_for, ranked_choices, unseen_cards
from botclients.tienlen.view import View, in_hand

_GUESSES = 40
_CANDIDATES = 4
_HEAD_START = 1.5  # wins that a later choice needs over the first, so that luck alone changes little

# Playouts know a play only as its form, which is its size and whether it is a run, its top, and its cards.
_Group = tuple[int, int, Cards]
_SINGLE, _PAIR, _QUAD = 1, 2, 4
_STRAIGHT, _PAIR_RUN = 100, 200


def hard(view: View, rng: random.Random) -> Deliberation:
    seat = view.seat
    choices = _candidates(view)
    if len(choices) == 1 or seat is None or seat != view.turn:
        return action_for(view, choices[0])
    kept = [_split(without(view.hand, cards)) for cards in choices]
    wins = [_HEAD_START] + [0.0] * (len(choices) - 1)
    unseen = unseen_cards(view)
    for _ in range(_GUESSES):
        yield
        hands = _guess(view, unseen, rng)
        for index, cards in enumerate(choices):
            hands[seat] = kept[index]
            wins[index] += _next_out(view, [groups[:] for groups in hands], cards) == seat
    return action_for(view, choices[wins.index(max(wins))])


def _candidates(view: View) -> list[Cards]:
    """The best choices that differ by more than suits, and a pass wherever one is allowed."""
    by_ranks: dict[Cards, Cards] = {}
    for cards in ranked_choices(view):
        by_ranks.setdefault(tuple(card >> 2 for card in cards), cards)
    best = list(by_ranks.values())[:_CANDIDATES]
    return [*best, ()] if () in by_ranks and () not in best else best


def _group(cards: Cards) -> _Group:
    ranks = (cards[-1] >> 2) - (cards[0] >> 2) + 1
    form = 0 if ranks == 1 else _STRAIGHT if ranks == len(cards) else _PAIR_RUN
    return form + len(cards), cards[-1], cards


def _split(hand: Cards) -> list[_Group]:
    return [_group(cards) for cards in groups_of(hand)]


def _guess(view: View, unseen: list[int], rng: random.Random) -> list[list[_Group]]:
    rng.shuffle(unseen)
    hands, dealt = [], 0
    for seat, count in enumerate(view.counts):
        size = count if seat != view.seat and in_hand(view, seat) else 0
        hands.append(_split(tuple(sorted(unseen[dealt : dealt + size]))))
        dealt += size
    return hands


def _next_out(view: View, hands: list[list[_Group]], opening: Cards) -> int:
    """Who goes out next after this choice, if everyone plays their weakest fitting group."""
    seat, passed = view.turn, list(view.passed)
    if opening or view.table is None:
        table, owner = _group(opening), seat
    else:
        table, owner, passed[seat] = _group(view.table.cards), view.table_by, True
    while hands[seat]:
        for step in range(1, view.seats + 1):
            following = (seat + step) % view.seats
            if following == owner and hands[owner]:
                break
            if hands[following] and not passed[following]:
                break
        else:
            following = next(
                s % view.seats for s in range(owner, owner + view.seats) if hands[s % view.seats]
            )
            owner = following
        seat = following
        if seat == owner:
            passed = [False] * view.seats
            table = _lead(hands[seat])
        elif answer := _answer(hands[seat], table):
            table, owner = answer, seat
        else:
            passed[seat] = True
    return seat


def _lead(groups: list[_Group]) -> _Group:
    keeps_the_lead = len(groups) == 2 and groups[1][1] >= LOWEST_TWO
    return groups.pop(1 if keeps_the_lead else 0)


def _answer(groups: list[_Group], table: _Group) -> _Group | None:
    form, top, _ = table
    for index, group in enumerate(groups):
        if group[0] == form and group[1] > top:
            return groups.pop(index)
    if form > _PAIR:
        return None
    for index, (own_form, own_top, cards) in enumerate(groups):
        if top >= LOWEST_TWO and (own_form == _QUAD or (own_form > _PAIR_RUN and form == _SINGLE)):
            return groups.pop(index)
        worth_breaking = own_top >= LOWEST_TWO - 4 or len(groups) <= 2
        if form < own_form < _QUAD and own_top > top and worth_breaking:
            groups[index] = _group(cards[:-form])
            return _group(cards[-form:])
    return None
