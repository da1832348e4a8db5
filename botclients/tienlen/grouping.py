"""Splitting a hand into the groups that are easiest to get rid of.

A *shape* is a hand without its suits: an integer with four bits for the count of each rank. A group's
*burden* is roughly the share of a turn that it takes to shed; one that wins the lead back has less than none.
"""

from functools import lru_cache

from botclients.tienlen.cards import DECK, TWO, Cards, by_rank

_UNIT = [1 << (card & ~3) for card in DECK]
_SET_BURDEN = (
    (1.15, 1.1, 1.05, 1.0, 0.95, 0.9, 0.84, 0.77, 0.68, 0.56, 0.4, 0.15, -0.5),
    (1.1, 1.04, 0.98, 0.9, 0.82, 0.73, 0.62, 0.5, 0.36, 0.2, 0.0, -0.25, -0.95),
    (0.7, 0.65, 0.6, 0.54, 0.48, 0.42, 0.35, 0.28, 0.2, 0.12, 0.04, -0.1, -1.4),
    (-0.3,) * TWO + (-1.8,),
)
_PAIR_RUN_BURDEN = -0.3

# A group as its lowest rank, its number of ranks, and its cards of each rank.
_Group = tuple[int, int, int]


def shape_of(cards: Cards) -> int:
    return sum(map(_UNIT.__getitem__, cards))


def burden(shape: int) -> float:
    """The total burden of the best split."""
    return _best_split(shape)[0]


def groups_of(hand: Cards) -> list[Cards]:
    """The best split of an ascending hand."""
    ranks, shape = by_rank(hand), shape_of(hand)
    groups = []
    while shape:
        _, (lowest, length, width), shape = _best_split(shape)
        cards: list[int] = []
        for held in ranks[lowest : lowest + length]:
            cards += held[:width]
            del held[:width]
        groups.append(tuple(cards))
    return groups


@lru_cache(maxsize=16384)
def _best_split(shape: int) -> tuple[float, _Group, int]:
    """The least total burden, the group that then takes the lowest card, and the shape without it."""
    if not shape:
        return 0.0, (0, 0, 0), 0
    lowest = ((shape & -shape).bit_length() - 1) >> 2
    count = shape >> 4 * lowest & 15
    rest = shape - (count << 4 * lowest)
    best = (_SET_BURDEN[count - 1][lowest] + _best_split(rest)[0], (lowest, 1, count), rest)
    for width in (1, 2):
        rest, top = shape, lowest
        while top < TWO and shape >> 4 * top & 15 >= width:
            rest -= width << 4 * top
            length = top - lowest + 1
            if length >= 3:
                own = _PAIR_RUN_BURDEN if width == 2 else (1 - top / 10.5) * 3.3 / length
                total = own + _best_split(rest)[0]
                if total < best[0]:
                    best = (total, (lowest, length, width), rest)
            top += 1
    return best
