"""The `hard` strategy: the best few choices of `normal`, each played out over guessed hands."""

import random

from botclients.game import Deliberation
from botclients.tienlen.cards import Cards, without
from botclients.tienlen.playout import Group, next_out, split
from botclients.tienlen.strategies import action_for, ranked_choices, unseen_cards
from botclients.tienlen.view import View, in_hand

_GUESSES = 100
_CANDIDATES = 6
_HEAD_START = 1.5  # wins that a later choice needs over the first, so that luck alone changes little


def hard(view: View, rng: random.Random) -> Deliberation:
    seat = view.seat
    choices = _candidates(view)
    if len(choices) == 1 or seat is None or seat != view.turn:
        return action_for(view, choices[0])
    kept = [split(without(view.hand, cards)) for cards in choices]
    wins = [_HEAD_START] + [0.0] * (len(choices) - 1)
    unseen = unseen_cards(view)
    for _ in range(_GUESSES):
        yield
        hands = _guess(view, unseen, rng)
        for index, cards in enumerate(choices):
            hands[seat] = kept[index]
            wins[index] += next_out(view, [groups[:] for groups in hands], cards) == seat
    return action_for(view, choices[wins.index(max(wins))])


def _candidates(view: View) -> list[Cards]:
    """The best choices that differ by more than suits, and a pass wherever one is allowed."""
    by_ranks: dict[Cards, Cards] = {}
    for cards in ranked_choices(view):
        by_ranks.setdefault(tuple(card >> 2 for card in cards), cards)
    best = list(by_ranks.values())[:_CANDIDATES]
    return [*best, ()] if () in by_ranks and () not in best else best


def _guess(view: View, unseen: list[int], rng: random.Random) -> list[list[Group]]:
    rng.shuffle(unseen)
    hands, dealt = [], 0
    for seat, count in enumerate(view.counts):
        size = count if seat != view.seat and in_hand(view, seat) else 0
        hands.append(split(tuple(sorted(unseen[dealt : dealt + size]))))
        dealt += size
    return hands
