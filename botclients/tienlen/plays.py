"""Every legal play of a seat, from its view."""

from itertools import combinations, product

from botclients.tienlen.actions import may_chop_out_of_turn
from botclients.tienlen.cards import DECK, TWO, Cards, by_rank
from botclients.tienlen.combos import Combo, beats, combo_of, invites_chop
from botclients.tienlen.view import View

_Ranks = list[list[int]]
_BIG_RUN_CARDS = 8  # four pairs, the least that chops out of turn
# The cards of each rank are counted in one hexadecimal digit.
_ONE_OF_ITS_RANK = [16 ** (card >> 2) for card in DECK]
_TWO_OF_EACH_RANK = sum(_ONE_OF_ITS_RANK) // 2


def may_act(view: View) -> bool:
    if view.over:
        return False
    if view.seat == view.turn:
        return True
    table = view.table
    if table is None or not invites_chop(table):
        return False
    return len(view.hand) >= _BIG_RUN_CARDS and _holds_bomb(view.hand) and bool(legal_plays(view))


def might_interrupt(view: View, seat: int) -> bool:
    if view.over or seat == view.turn or seat in view.cong or view.table is None:
        return False
    return (
        invites_chop(view.table) and view.counts[seat] >= _BIG_RUN_CARDS and may_chop_out_of_turn(view, seat)
    )


def legal_plays(view: View) -> list[Cards]:
    """Each play once, its cards ascending. Passing is not a play."""
    seat, table = view.seat, view.table
    if view.over or seat is None or seat in view.cong:
        return []
    if seat != view.turn:
        if table is None or not may_chop_out_of_turn(view, seat):
            return []
        return _beating(_pair_runs(by_rank(view.hand), 4), table, view)
    if table is None:
        plays = all_combos(view.hand)
        required = view.must_include
        return plays if required is None else [cards for cards in plays if required in cards]
    top = table.top
    if table.kind == "single":
        plays = [(card,) for card in view.hand if card > top]
    elif table.kind == "straight":
        runs = _straights(by_rank(view.hand), table.ranks, table.ranks, (top >> 2) - table.ranks + 1)
        plays = [cards for cards in runs if cards[-1] > top]
    elif table.kind in ("pair", "triple"):
        plays = [cards for cards in _sets(by_rank(view.hand), len(table.cards)) if cards[-1] > top]
    else:
        plays = []
    if invites_chop(table) and _holds_bomb(view.hand):
        ranks = by_rank(view.hand)
        plays += _beating(_sets(ranks, 4) + _pair_runs(ranks, 3), table, view)
    return plays


def all_combos(hand: Cards) -> list[Cards]:
    ranks = by_rank(hand)
    plays: list[Cards] = [(card,) for card in hand]
    paired = [cards for cards in ranks if len(cards) > 1]
    for cards in paired:
        for size in range(2, len(cards) + 1):
            plays += combinations(cards, size)
    if len(hand) >= 3:
        plays += _straights(ranks, 3, TWO, 0)
    if len(paired) >= 3:
        plays += _pair_runs(ranks, 3)
    return plays


def _holds_bomb(hand: Cards) -> bool:
    """Whether it has a quad or three pairs in a row. Few hands have, and listing them takes far longer."""
    counts = sum(map(_ONE_OF_ITS_RANK.__getitem__, hand))
    paired = (counts | counts >> 1) & _TWO_OF_EACH_RANK
    return bool(counts & _TWO_OF_EACH_RANK << 1 or paired & paired >> 4 & paired >> 8)


def _sets(ranks: _Ranks, size: int) -> list[Cards]:
    return [chosen for cards in ranks if len(cards) >= size for chosen in combinations(cards, size)]


def _straights(ranks: _Ranks, shortest: int, longest: int, lowest: int) -> list[Cards]:
    plays: list[Cards] = []
    length = 0
    for top in range(max(lowest, 0), TWO):
        length = length + 1 if ranks[top] else 0
        if length >= shortest:
            for size in range(shortest, min(length, longest) + 1):
                plays += product(*ranks[top + 1 - size : top + 1])
    return plays


def _pair_runs(ranks: _Ranks, shortest: int) -> list[Cards]:
    plays: list[Cards] = []
    length = 0
    for top in range(TWO):
        length = length + 1 if len(ranks[top]) > 1 else 0
        if length >= shortest:
            for size in range(shortest, length + 1):
                choices = [combinations(cards, 2) for cards in ranks[top + 1 - size : top + 1]]
                plays += [sum(pairs, ()) for pairs in product(*choices)]
    return plays


def _beating(plays: list[Cards], table: Combo, view: View) -> list[Cards]:
    lenient = view.options.pairs_beat_two_pair
    return [cards for cards in plays if (combo := combo_of(cards)) and beats(combo, table, lenient)]
