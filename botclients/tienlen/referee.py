"""The referee: one hand's state, and what each accepted action does to it."""

from collections.abc import Sequence
from typing import TypeVar

from botclients.game import Action, Carry, Event, IllegalAction
from botclients.tienlen.actions import judge, timeout_action
from botclients.tienlen.cards import SEAT_COUNTS, Cards, without
from botclients.tienlen.combos import Combo, chop_value, invites_chop, is_bomb
from botclients.tienlen.deal import carried_leader, carry_after, deal_hands, opening_state
from botclients.tienlen.options import HouseRules
from botclients.tienlen.scoring import final_result, payment
from botclients.tienlen.view import Chop, Line, Result, View, in_hand, plain, seats_from

_T = TypeVar("_T")

# By seat count and seat: the other seats in turn order, then the seat itself.
_AFTER = {n: [seats_from((seat + 1) % n, n) for seat in range(n)] for n in SEAT_COUNTS}


def snapshot(state: View) -> View:
    copy: View = state.__copy__()  # type: ignore[attr-defined]  # copy.copy takes five times as long
    return copy


class Referee:
    """Holds a hand. `state` is what a watcher sees, and changes in place.

    For a hidden seat, `hands` may hold every card that the seat could have: only the end of the hand
    needs the true ones.
    """

    __slots__ = ("hands", "state")

    def __init__(self, state: View, hands: Sequence[Cards]) -> None:
        self.state = snapshot(state)
        self.hands = list(hands)

    @classmethod
    def deal(cls, seats: int, seed: int, rules: HouseRules, carry: Carry) -> "Referee":
        if seats not in SEAT_COUNTS:
            raise ValueError(f"a hand takes 2 to 4 seats, not {seats}")
        hands = deal_hands(seats, seed)
        return cls(opening_state(hands, rules, carried_leader(carry, seats)), hands)

    @property
    def turn(self) -> int:
        return self.state.turn

    @property
    def moves(self) -> int:
        return self.state.moves

    @property
    def over(self) -> bool:
        return self.state.over

    @property
    def result(self) -> Result | None:
        return self.state.result

    def view(self, seat: int | None) -> View:
        view = snapshot(self.state)
        if seat is not None:
            view.seat, view.hand = seat, self.hands[seat]
        return view

    def timeout_action(self) -> Action | None:
        return timeout_action(self.state, self.hands[self.state.turn])

    def carry_out(self) -> Carry:
        return carry_after(self.state)

    def judge(self, seat: int, action: object) -> str | Combo | None:
        return judge(self.state, seat, self.hands[seat] if 0 <= seat < len(self.hands) else (), action)

    def refusal(self, seat: int, action: object) -> str | None:
        verdict = self.judge(seat, action)
        return verdict if isinstance(verdict, str) else None

    def apply(self, seat: int, action: object) -> list[Event]:
        verdict = self.judge(seat, action)
        if isinstance(verdict, str):
            raise IllegalAction(verdict)
        return self.advance(seat, verdict)

    def advance(self, seat: int, combo: Combo | None) -> list[Event]:
        """Makes a move that `judge` allows; None is a pass."""
        state = self.state
        state.moves += 1
        events: list[Event] = []
        if combo is None:
            state.passed = _with(state.passed, seat, True)
            events.append({"type": "pass", "seat": seat})
        else:
            self._play(seat, combo, events)
            if state.counts[seat] == 0 and self._go_out(seat, events):
                self._end_hand(events)
                return events
        for following in _AFTER[state.seats][seat]:
            if not state.passed[following] and state.counts[following] and following not in state.cong:
                if following == state.table_by:
                    break
                state.turn = following
                return events
        self._end_round(events)
        return events

    def _play(self, seat: int, combo: Combo, events: list[Event]) -> None:
        state, cards = self.state, combo.cards
        chop = 0
        if state.table is not None and is_bomb(combo) and invites_chop(state.table):
            chop = chop_value(state.table)
            at_once = state.options.points != "places" and not state.options.chop_chain
            state.chain += (Chop(seat, state.table_by, chop, at_once),)
            if at_once:
                self._pay(payment("chop", state.table_by, seat, chop), events)
        events.append(
            {
                "type": "play",
                "seat": seat,
                "combo": {"kind": combo.kind, "cards": list(cards), "top": combo.top, "ranks": combo.ranks},
                "chop": chop,
                "chain": len(state.chain) if chop else 0,
                "outOfTurn": seat != state.turn,
            }
        )
        self.hands[seat] = without(self.hands[seat], cards)
        state.counts = _with(state.counts, seat, state.counts[seat] - len(cards))
        state.played += cards
        state.table, state.table_by, state.must_include = combo, seat, None
        if not state.has_played[seat]:
            state.has_played = _with(state.has_played, seat, True)
        if state.passed[seat]:
            state.passed = _with(state.passed, seat, False)

    def _go_out(self, seat: int, events: list[Event]) -> bool:
        """Returns whether the hand ends with it."""
        state = self.state
        self.hands[seat] = ()
        state.finished += (seat,)
        events.append({"type": "out", "seat": seat, "place": len(state.finished)})
        if len(state.finished) == 1 and state.options.cong:
            state.cong = tuple(other for other in _AFTER[state.seats][seat] if not state.has_played[other])
            if state.cong:
                events.append({"type": "cong", "seats": list(state.cong)})
        return is_decided(state)

    def _end_round(self, events: list[Event]) -> None:
        state = self.state
        if state.chain:
            self._settle_chain(events)
        winner = leader = state.table_by
        while not in_hand(state, leader):
            leader = (leader + 1) % state.seats
        state.turn, state.table, state.table_by, state.passed = leader, None, -1, (False,) * state.seats
        events.append({"type": "round", "winner": winner, "leader": leader})

    def _end_hand(self, events: list[Event]) -> None:
        state = self.state
        self._settle_chain(events)
        result = final_result(state, self.hands, state.lines)
        closing = result.lines[len(state.lines) :]
        events += [{"type": "paid", "line": plain(line)} for line in closing if line.kind != "place"]
        events.append({"type": "end", "result": plain(result)})
        state.lines, state.over, state.result, state.revealed = result.lines, True, result, tuple(self.hands)

    def _settle_chain(self, events: list[Event]) -> None:
        state = self.state
        chain, state.chain = state.chain, ()
        if chain and state.options.points != "places" and state.options.chop_chain:
            total = sum(chop.value for chop in chain)
            self._pay(payment("chop", chain[-1].victim, chain[-1].by, total), events)

    def _pay(self, line: Line, events: list[Event]) -> None:
        self.state.lines += (line,)
        events.append({"type": "paid", "line": plain(line)})


def is_decided(state: View) -> bool:
    """Whether enough players have gone out to end the hand."""
    left = state.seats - len(state.finished) - len(state.cong)
    return bool(state.finished) and (left <= 1 or state.options.stops_at_first_out)


def _with(values: tuple[_T, ...], index: int, value: _T) -> tuple[_T, ...]:
    changed = list(values)
    changed[index] = value
    return tuple(changed)
