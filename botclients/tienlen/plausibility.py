"""What can be said of a public state when the moves that led to it were not seen."""

from collections.abc import Iterator, Sequence

from botclients.game import Event
from botclients.tienlen.cards import HAND_SIZE, SEAT_COUNTS, is_card
from botclients.tienlen.combos import combo_of, is_bomb
from botclients.tienlen.referee import is_decided
from botclients.tienlen.scoring import final_result
from botclients.tienlen.view import View, in_hand, plain, seats_from

# Each rule is whether it holds, and the words for when it does not. Rules are read lazily up to the first
# that fails, so each may rely on those before it.
Rules = Iterator[tuple[object, str]]


def first_broken(rules: Rules) -> str | None:
    return next((words for holds, words in rules if not holds), None)


def shape_rules(state: View) -> Rules:
    """What the referee needs in order to work on a state at all."""
    yield state.seats in SEAT_COUNTS, "the number of seats is not 2 to 4"
    seats = range(state.seats)
    sizes = {len(state.counts), len(state.has_played), len(state.passed)}
    yield sizes == {state.seats}, "counts, hasPlayed and passed do not have one entry a seat"
    yield min(state.counts) >= 0 and max(state.counts) <= HAND_SIZE, "a count is not 0 to 13"
    yield 0 <= state.moves <= HAND_SIZE * state.seats**2, "no hand has that number of moves"
    named = (state.turn, *state.finished, *state.cong)
    yield all(seat in seats for seat in named), "turn, finished or cong names a seat that does not exist"
    yield state.table_by in (seats if state.table else (-1,)), "tableBy does not fit the table"
    shown = [card for hand in (state.played, *(state.revealed or ())) for card in hand]
    yield all(map(is_card, shown)), "played or revealed holds what is no card"
    yield len(set(shown)) == len(shown), "a card is in two places among played and revealed"
    yield state.must_include is None or is_card(state.must_include), "mustInclude is no card"
    if table := state.table:
        on_top = table.cards == state.played[-len(table.cards) :] == tuple(sorted(table.cards))
        yield on_top and table == combo_of(table.cards), "the table is not the combination played last"
    ended = (state.result is not None, state.revealed is not None)
    yield ended == (state.over, state.over), "over, result and revealed disagree on whether the hand ended"
    if state.revealed is not None:
        yield tuple(map(len, state.revealed)) == state.counts, "the revealed hands do not fit the counts"
        yield all(list(hand) == sorted(hand) for hand in state.revealed), "a revealed hand is out of order"


def midhand_rules(state: View) -> Rules:
    """For a well-shaped state after at least one move."""
    seats, played, rules = range(state.seats), len(state.played), state.options
    yield played == HAND_SIZE * state.seats - sum(state.counts), "played and counts do not add up to the deal"
    yield state.has_played == tuple(n < HAND_SIZE for n in state.counts), "hasPlayed does not fit the counts"
    yield sum(state.has_played) <= state.moves <= played * state.seats, "moves does not fit what was played"
    yield state.must_include is None and state.instant is None, "mustInclude or instant is set after a move"
    empty = [seat for seat in seats if not state.counts[seat]]
    yield sorted(state.finished) == empty, "finished is not the seats that have no cards"
    caught = seats_from(state.finished[0], state.seats) if state.finished and rules.cong else []
    yield list(state.cong) == [s for s in caught if not state.has_played[s]], "the wrong seats are cóng"
    yield state.over == is_decided(state), "over does not fit who has gone out"
    if state.table is None:
        yield not (any(state.passed) or state.over), "a clear table has passes, or ends the hand"
    else:
        shed = HAND_SIZE - state.counts[state.table_by]
        yield shed >= len(state.table.cards) and not state.passed[state.table_by], "tableBy did not play that"
    yield from _payment_rules(state)
    if not state.over:
        waiting = state.passed[state.turn] or state.turn == state.table_by
        yield in_hand(state, state.turn) and not waiting, "the seat on turn cannot play"


def _payment_rules(state: View) -> Rules:
    seats, rules = range(state.seats), state.options
    if state.chain:
        chopped = state.table and is_bomb(state.table) and state.chain[-1].by == state.table_by
        yield chopped and not state.over, "the chain does not end in the bomb on the table"
        at_once = rules.points != "places" and not rules.chop_chain
        yield all(chop.paid == at_once for chop in state.chain), "a chop is paid against the house rules"
    chops = tuple(line for line in state.lines if line.kind == "chop")
    yield not chops or rules.points != "places", "a chop is paid although only places count"
    for line in chops:
        between_seats = line.payer in seats and line.payee in seats and line.payer != line.payee
        yield between_seats and line.seat is None and (line.points or 0) > 0, "a chop's line is no payment"
    if state.revealed is None:
        yield chops == state.lines, "points other than chops are paid before the end"
    else:
        result = final_result(state, state.revealed, chops)
        words = f"the result should rank {list(result.ranking)} with points {list(result.points)}"
        yield state.result == result and state.lines == result.lines, words + " and the lines for them"


def gap_rules(earlier: View, later: View) -> Rules:
    """For two plausible states with unseen moves between them."""
    yield not earlier.over, "the hand went on after its end"
    same = (earlier.seats, earlier.first, earlier.options) == (later.seats, later.first, later.options)
    yield same, "seats, first or options changed during the hand"
    for field in ("played", "finished", "cong", "lines"):
        start = getattr(earlier, field)
        yield getattr(later, field)[: len(start)] == start, f"{field} lost or changed an entry"
    shed = [before - after for before, after in zip(earlier.counts, later.counts, strict=True)]
    yield min(shed) >= 0, "a seat gained cards"
    fewest, most = sum(map(bool, shed)), (sum(shed) + 1) * later.seats - 1
    yield fewest <= later.moves - earlier.moves <= most, "the number of moves does not fit what was played"


def event_rules(state: View, events: Sequence[Event]) -> Rules:
    """For the known events of the move that led to a plausible state."""
    yield state.moves > 0, "a deal has events"
    moves = [event for event in events if event["type"] in ("play", "pass")]
    yield len(moves) == 1 and moves[0]["seat"] in range(state.seats), "the events are not of one seat's move"
    seat = moves[0]["seat"]
    expected: list[Event] = []
    if moves[0]["type"] == "pass":
        yield in_hand(state, seat) and (state.table is None or state.passed[seat]), "the pass left no trace"
    else:
        cards = state.played[-len(moves[0]["combo"]["cards"]) :]
        combo = combo_of(cards) if list(cards) == sorted(cards) else None
        stands = state.table is None or (state.table, state.table_by) == (combo, seat)
        yield stands and moves[0]["combo"] == plain(combo), "the play is not the one that the view shows"
        if not state.counts[seat]:
            expected.append({"type": "out", "seat": seat, "place": len(state.finished)})
            if state.cong and len(state.finished) == 1:
                expected.append({"type": "cong", "seats": list(state.cong)})
    if state.over:
        expected.append({"type": "end", "result": plain(state.result)})
    elif state.table is None:
        expected.append({"type": "round", "winner": events[-1].get("winner"), "leader": state.turn})
    rest = [event for event in events if event["type"] not in ("play", "pass", "paid")]
    yield rest == expected, "the events do not fit the view"
    paid = [event["line"] for event in events if event["type"] == "paid"]
    yield all(line in plain(state.lines) for line in paid), "an event pays what the view's lines do not"
