"""The public course of one hand, pieced together from states that arrive in any order."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from botclients.game import Event, Mismatch
from botclients.tienlen.actions import judge, move_of, pass_action, play_action
from botclients.tienlen.cards import Cards, without
from botclients.tienlen.combos import Combo
from botclients.tienlen.findings import Contradiction, require, require_events, require_state
from botclients.tienlen.plausibility import event_rules, gap_rules, midhand_rules, shape_rules
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import View
from botclients.tienlen.words import explain

_LONGEST_SEARCHED_GAP = 6


Move = tuple[int, Combo | None]  # a seat, and what it played; None is a pass


class Anchor(NamedTuple):
    """A state whose predecessor is not known, with its events if any came."""

    state: View
    events: Sequence[Event]


class Timeline:
    """Keeps a whole state only after a gap. Every other moment is its move, and is rebuilt when needed."""

    __slots__ = ("anchors", "moves", "revealed")

    def __init__(self) -> None:
        self.anchors: dict[int, Anchor] = {}
        self.moves: dict[int, Move] = {}
        self.revealed: tuple[Cards, ...] | None = None

    def copy(self) -> "Timeline":
        other = Timeline()
        other.anchors, other.moves, other.revealed = dict(self.anchors), dict(self.moves), self.revealed
        return other

    def latest(self) -> int:
        return max((*self.anchors, *self.moves), default=-1)

    def at(self, move: int) -> tuple[View, Sequence[Event]]:
        """The state and the events of a moment that is known."""
        start = max(number for number in self.anchors if number <= move)
        state, events = self.anchors[start]
        if start == move:
            return state, events
        # Past moves were judged already, and only the last of a hand reads the cards that are left.
        referee = Referee(state, self.revealed or [()] * state.seats)
        for number in range(start + 1, move + 1):
            events = referee.advance(*self.moves[number])
        return referee.state, events

    def shown_cards(self) -> Iterator[tuple[int, Cards]]:
        """Seats, with cards that they were seen to have."""
        yield from ((seat, combo.cards) for seat, combo in self.moves.values() if combo)
        yield from ((state.table_by, state.table.cards) for state, _ in self.anchors.values() if state.table)
        yield from enumerate(self.revealed or ())

    def add(self, state: View, events: Sequence[Event]) -> None:
        """Takes in a public state, or raises Contradiction and is then of no further use."""
        move = state.moves
        if move in self.anchors or move in self.moves:
            known, known_events = self.at(move)
            require_state(known, state, "another view of that move has", Mismatch.VIEWS)
            if known_events:
                require_events(known_events, events, move)
            elif events:
                self._anchor(state, events)
            return
        require(shape_rules(state), state)
        before = max((number for number in (*self.anchors, *self.moves) if number < move), default=None)
        if before == move - 1:
            self.moves[move] = _link(self.at(before)[0], state, events)
        else:
            if move:
                require(midhand_rules(state), state)
            if before is not None:
                _check_gap(self.at(before)[0], state, events)
            self._anchor(state, events)
        after = min((number for number in self.anchors if number > move), default=None)
        if after == move + 1:
            self.moves[after] = _link(state, *self.anchors.pop(after))
        elif after is not None:
            _check_gap(state, *self.anchors[after])
        self.revealed = self.revealed or state.revealed

    def _anchor(self, state: View, events: Sequence[Event]) -> None:
        if events:
            require(event_rules(state, events), state)
        self.anchors[state.moves] = Anchor(state, events)


def _link(earlier: View, later: View, events: Sequence[Event]) -> Move:
    """The one move between two states, refereed with the hands hidden."""
    if earlier.seats != later.seats:
        raise Contradiction(Mismatch.RULES, "the number of seats changed", earlier.seats, later.seats)
    added = later.played[len(earlier.played) :]
    shed = [seat for seat in range(later.seats) if later.counts[seat] < earlier.counts[seat]]
    inferred = (shed[0], play_action(added)) if shed else (earlier.turn, pass_action())
    seat, action = move_of(events) or inferred
    hands = list(later.revealed or [()] * later.seats)
    if seat in range(later.seats):
        hands[seat] += without(tuple(action.get("cards", ())), earlier.played)[: earlier.counts[seat]]
    referee = Referee(earlier, hands)
    verdict = referee.judge(seat, action)
    if isinstance(verdict, str):
        refused = explain(replace(earlier, seat=seat), action, verdict)
        raise Contradiction(Mismatch.RULES, f"move {later.moves} is illegal: {refused}", verdict, action)
    expected = referee.advance(seat, verdict)
    require_state(referee.state, later, "the rules give")
    require_events(expected, events, later.moves)
    return seat, verdict


def _check_gap(earlier: View, later: View, events: Sequence[Event]) -> None:
    require(gap_rules(earlier, later), later, earlier)
    if later.moves - earlier.moves <= _LONGEST_SEARCHED_GAP and not _reaches(earlier, later, events):
        message = f"no legal moves lead from move {earlier.moves} to what is shown at move {later.moves}"
        raise Contradiction(Mismatch.RULES, message, earlier, later)


def _reaches(state: View, goal: View, events: Sequence[Event]) -> bool:
    """Whether some way of playing the cards that were added, with passes between them, gives the goal."""
    added = goal.played[len(state.played) :]
    attempts: list[tuple[int, Cards]] = [(state.turn, ())]
    for seat in range(state.seats):
        most = min(state.counts[seat] - goal.counts[seat], len(added))
        attempts += [(seat, added[:size]) for size in range(1, most + 1)]
    for seat, cards in attempts:
        verdict = judge(state, seat, cards, play_action(cards) if cards else pass_action())
        if isinstance(verdict, str):
            continue
        referee = Referee(state, goal.revealed or [()] * state.seats)
        caused = referee.advance(seat, verdict)
        if referee.moves < goal.moves:
            if _reaches(referee.state, goal, events):
                return True
        elif referee.state == goal and (not events or caused == events):
            return True
    return False
