"""The ranking and the points of a finished hand."""

from collections.abc import Iterator, Sequence

from botclients.tienlen.cards import HAND_SIZE, TWO, Cards, longest_run, rank_counts
from botclients.tienlen.combos import QUAD_VALUE, pairs_value, twos_value
from botclients.tienlen.options import HouseRules
from botclients.tienlen.view import InstantWin, Line, Result, View, in_hand, seats_from

LINE_KINDS = frozenset({"chop", "place", "cong", "leftover", "instant", "cards"})

_PLACE_POINTS = {2: (2, -2), 3: (3, -1, -2), 4: (2, 1, -1, -2)}
_STAKE = 2  # what losing to an instant win or to the first out costs, and what cóng adds


def payment(kind: str, payer: int, payee: int, points: int) -> Line:
    return Line(kind, payer, payee, None, points)


def instant_result(instant: InstantWin, seats: int, rules: HouseRules) -> Result:
    ranking = seats_from(instant.seat, seats)
    stake = HAND_SIZE if rules.points == "cards" else _STAKE
    lines = tuple(payment("instant", loser, instant.seat, stake) for loser in ranking[1:])
    return Result(tuple(ranking), _totals(lines, seats), lines, instant, ())


def final_result(state: View, hands: Sequence[Cards], chops: tuple[Line, ...]) -> Result:
    left = [seat for seat in seats_from(state.finished[0], state.seats) if in_hand(state, seat)]
    ranking = (*state.finished, *sorted(left, key=state.counts.__getitem__), *state.cong)
    lines = (*chops, *_closing_lines(state, hands, ranking))
    return Result(ranking, _totals(lines, state.seats), lines, None, state.cong)


def leftover_value(cards: Cards) -> int:
    counts = rank_counts(cards)
    value = twos_value(cards) + QUAD_VALUE * counts[:TWO].count(4)
    counts = [count % 4 for count in counts]
    while len(run := longest_run(counts, 2)) >= 3:
        value += pairs_value(len(run))
        for rank in run:
            counts[rank] -= 2
    return value


def _counted_value(cards: Cards) -> int:
    counts = rank_counts(cards)
    value = len(cards) + 4 * counts[TWO] + 8 * counts.count(4)
    return 2 * value if len(cards) == HAND_SIZE else value


def _closing_lines(state: View, hands: Sequence[Cards], ranking: tuple[int, ...]) -> Iterator[Line]:
    rules = state.options
    winner, *losers = ranking
    if rules.points == "cards":
        yield from (payment("cards", seat, winner, _counted_value(hands[seat])) for seat in losers)
        return
    if rules.end_at_first_out:
        places = [*((seat, -_STAKE) for seat in losers), (winner, _STAKE * len(losers))]
    else:
        places = list(zip(ranking, _PLACE_POINTS[state.seats], strict=True))
    yield from (Line("place", seat=seat, points=points) for seat, points in places)
    if rules.points != "full":
        return
    yield from (payment("cong", seat, winner, _STAKE) for seat in state.cong)
    if rules.leftovers:
        for seat in losers:
            if hands[seat] and (value := leftover_value(hands[seat])):
                yield payment("leftover", seat, winner, value)


def _totals(lines: Sequence[Line], seats: int) -> tuple[int, ...]:
    totals = [0] * seats
    for line in lines:
        for seat, sign in ((line.seat, 1), (line.payee, 1), (line.payer, -1)):
            if seat is not None:
                totals[seat] += sign * (line.points or 0)
    return tuple(totals)
