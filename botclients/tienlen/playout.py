"""Plays out a hand with all cards known, much as `normal` would but many times faster.

Each hand is split into groups once, and a group is broken only to answer a single or a pair.
"""

from functools import lru_cache

from botclients.tienlen.cards import HAND_SIZE, LOWEST_TWO, Cards
from botclients.tienlen.grouping import burden, groups_of, shape_of
from botclients.tienlen.strategies import WORTH_OF_A_CARD, eagerness
from botclients.tienlen.view import View, seats_from

# How good a lead it is, its form (size, plus a mark for a run), its top, its burden, its cards.
Group = tuple[float, int, int, float, Cards]

_SINGLE, _PAIR, _QUAD = 1, 2, 4
_STRAIGHT, _PAIR_RUN = 100, 200
_EAGERNESS = [eagerness(cards) for cards in range(HAND_SIZE + 1)]


def split(hand: Cards) -> list[Group]:
    """The best lead comes last."""
    return sorted(map(_group, groups_of(hand)))


def next_out(view: View, hands: list[list[Group]], opening: Cards) -> int:
    """Who goes out next after the seat on turn plays these cards, or passes. Uses up the hands."""
    seat, passed = view.turn, list(view.passed)
    counts = [sum([len(group[4]) for group in groups]) for groups in hands]
    if not counts[seat]:
        return seat
    if opening or view.table is None:
        table, owner = _group(opening), seat
    else:
        table, owner, passed[seat] = _group(view.table.cards), view.table_by, True
    playing = [other for other in range(view.seats) if counts[other]]
    after = dict(zip(playing, playing[1:] + playing[:1], strict=True))
    fewest = min(counts[other] for other in playing)
    while True:
        seat = after[seat]
        if seat == owner:
            passed = [False] * view.seats
            table = _lead(hands[seat], hands, min([counts[other] for other in playing if other != seat]))
        elif passed[seat]:
            if not counts[owner] and all(passed[other] for other in playing):
                owner = next(other for other in seats_from(owner, view.seats) if counts[other])
            continue
        elif answer := _answer(hands[seat], table, fewest):
            table, owner = answer, seat
        else:
            passed[seat] = True
            continue
        counts[seat] -= len(table[4])
        if not counts[seat]:
            return seat
        fewest = min(fewest, counts[seat])


@lru_cache(maxsize=2048)
def _group(cards: Cards) -> Group:
    size, weight = len(cards), burden(shape_of(cards))
    ranks = (cards[-1] >> 2) - (cards[0] >> 2) + 1
    mark = 0 if ranks == 1 else _STRAIGHT if ranks == size else _PAIR_RUN
    return weight + WORTH_OF_A_CARD * size, mark + size, cards[-1], weight, cards


def _can_be_beaten(group: Group, own: list[Group], hands: list[list[Group]]) -> bool:
    _, form, top, _, cards = group
    if form > _QUAD:
        return len(cards) < 5 and top < LOWEST_TWO - 4
    for groups in hands:
        if groups is not own:
            for other in groups:
                if other[2] > top and (form == _SINGLE or form <= other[1] <= _QUAD):
                    return True
    return False


def _lead(groups: list[Group], hands: list[list[Group]], rival_cards: int) -> Group:
    losers, winner = 0, None
    for index in reversed(range(len(groups))):
        if not _can_be_beaten(groups[index], groups, hands):
            winner = index if winner is None else winner
        elif (losers := losers + 1) > 1:
            break
    if winner is not None and losers <= 1:
        return groups.pop(winner)
    if groups[-1][1] == rival_cards <= _PAIR:
        safe = [index for index, group in enumerate(groups) if group[1] != rival_cards]
        return groups.pop(safe[-1] if safe else 0)
    return groups.pop()


def _answer(groups: list[Group], table: Group, fewest: int) -> Group | None:
    _, form, top, _, _ = table
    best, best_gain = None, -_EAGERNESS[fewest]
    for group in groups:
        _, own_form, own_top, gain, cards = group
        if form <= _PAIR and top >= LOWEST_TWO and (own_form == _QUAD or own_form > _PAIR_RUN * form):
            groups.remove(group)
            return group
        if own_top < top:
            continue
        if own_form != form:
            if not (form < own_form < _QUAD or (form == _SINGLE and _STRAIGHT + 3 < own_form < _PAIR_RUN)):
                continue
            gain -= _group(cards[:-form])[3]
        if fewest == form == _SINGLE:
            gain += own_top  # block the player who has one card left
        if gain > best_gain:
            best, best_gain = group, gain
    if best is None:
        return None
    groups.remove(best)
    if best[1] == form:
        return best
    groups.append(_group(best[4][:-form]))
    groups.sort()
    return _group(best[4][-form:])
