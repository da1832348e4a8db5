"""The shuffle, the first leader and the instant wins."""

from collections.abc import Callable, Mapping, Sequence

from botclients.game import Carry
from botclients.tienlen.cards import DECK, HAND_SIZE, TWO, Cards, longest_run, rank_counts
from botclients.tienlen.options import VARIANT_WINS, HouseRules
from botclients.tienlen.scoring import instant_result
from botclients.tienlen.view import InstantWin, View, seats_from

_UINT32 = 0xFFFFFFFF

# In priority order. Each takes the number of cards of each rank, and the cards.
_WINS: Mapping[str, Callable[[list[int], Cards], bool]] = {
    "dragon": lambda counts, _: all(counts[:TWO]),
    "fourTwos": lambda counts, _: counts[TWO] == 4,
    "fivePairs": lambda counts, _: len(longest_run(counts, 2)) >= 5,
    "sixPairs": lambda counts, _: sum([count // 2 for count in counts]) >= 6,
    "threeTriples": lambda counts, _: len(longest_run(counts, 3)) >= 3,
    "fourThrees": lambda counts, _: counts[0] == 4,
    "threePairsWithLowest": lambda counts, cards: 0 in cards and min(counts[:3]) >= 2,
}


def deal_hands(seats: int, seed: int) -> list[Cards]:
    """A Fisher-Yates shuffle driven by mulberry32, cut into sorted hands."""
    deck = list(DECK)
    state = seed
    for last in range(len(deck) - 1, 0, -1):
        state = (state + 0x6D2B79F5) & _UINT32
        mixed = (state ^ state >> 15) * (state | 1) & _UINT32
        mixed ^= (mixed + (mixed ^ mixed >> 7) * (mixed | 61)) & _UINT32
        other = (mixed ^ mixed >> 14) * (last + 1) >> 32
        deck[last], deck[other] = deck[other], deck[last]
    return [tuple(sorted(deck[seat * HAND_SIZE : (seat + 1) * HAND_SIZE])) for seat in range(seats)]


def carried_leader(carry: Carry, seats: int) -> int | None:
    """Who leads by the carry; None means that first-hand rules hold."""
    leader = carry.get("leader") if carry else None
    return leader if type(leader) is int and 0 <= leader < seats else None


def carry_after(view: View) -> Carry:
    if view.result is None or not view.result.ranking:
        return None
    return {"leader": None if view.instant else view.result.ranking[0]}


def instant_win(hands: Mapping[int, Cards], rules: HouseRules, first: bool) -> InstantWin | None:
    """The best instant win among these hands; the earlier of two equal ones."""
    counts = {seat: rank_counts(cards) for seat, cards in hands.items()}
    for win, holds in _WINS.items():
        if win in rules.instant_wins and (first or win not in VARIANT_WINS):
            for seat, cards in hands.items():
                if holds(counts[seat], cards):
                    return InstantWin(seat, win)
    return None


def blank_state(seats: int, rules: HouseRules, first: bool, leader: int, must_include: int | None) -> View:
    """The public state before any move."""
    nobody = (False,) * seats
    return View(
        seats=seats,
        seat=None,
        hand=(),
        counts=(HAND_SIZE,) * seats,
        options=rules,
        first=first,
        played=(),
        has_played=nobody,
        turn=leader,
        table=None,
        table_by=-1,
        passed=nobody,
        finished=(),
        cong=(),
        must_include=must_include,
        chain=(),
        lines=(),
        instant=None,
        over=False,
        result=None,
        revealed=None,
        moves=0,
    )


def opening_state(hands: Sequence[Cards], rules: HouseRules, leader: int | None) -> View:
    """The public state at the deal. Without a leader, first-hand rules hold."""
    seats = len(hands)
    first = leader is None
    must_include = None
    if leader is None:
        leader = hands.index(min(hands))
        must_include = hands[leader][0] if rules.first_lead_three else None
    state = blank_state(seats, rules, first, leader, must_include)
    state.instant = instant_win({seat: hands[seat] for seat in seats_from(leader, seats)}, rules, first)
    if state.instant:
        state.result = instant_result(state.instant, seats, rules)
        state.lines, state.over, state.revealed = state.result.lines, True, tuple(hands)
    return state
