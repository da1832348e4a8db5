"""Referees a live hand of a game with nothing hidden, from the views of its seats and watchers."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from botclients.game import Action, Event, Finding, IllegalAction, Mismatch, Options, View
from botclients.rules.findings import Contradiction, holds, plain, require_view

if TYPE_CHECKING:
    from botclients.rules.open_game import OpenGame

# A follower forgets the moves before these, so that a hand which never ends cannot fill the memory.
KEPT_MOVES = 1000
_SHOWN_CHARACTERS = 120


class OpenFollower:
    """A view with a finding teaches the follower nothing, so one bad view does not spoil later ones."""

    def __init__(self, game: "OpenGame[Any]", options: Options, previous: Any) -> None:
        self._game, self._previous = game, previous
        self._options = game.options({}) | {
            name: it for name, it in options.items() if name in game.house_rules
        }
        self._states: dict[int, Any] = {}
        self._events: dict[int, Sequence[Event]] = {}  # as the server sent them

    def observe(self, view: Any, events: Sequence[Event]) -> Finding | None:
        try:
            self._take(view, events)
        except Contradiction as contradiction:
            return contradiction.finding
        return None

    def owned(self) -> Sequence[set[int]]:
        return ()

    def leak(self, message: bytes, seat: int | None) -> Finding | None:
        return None

    def compare(self, replay: Mapping[str, Any]) -> Finding | None:
        try:
            self._compare(replay)
        except Contradiction as contradiction:
            return contradiction.finding
        return None

    def _take(self, view: Any, events: Sequence[Event]) -> None:
        self._check_frame(view)
        state, number = self._game.public(view), view.moves
        if number in self._states:
            _require(self._states[number], state, "another view of that move has", Mismatch.VIEWS)
            if not events or events == self._events.get(number):
                return
        earlier = {} if events and number - 1 in self._states else self._rebuilt(state)
        if events and (before := earlier.get(number - 1) or self._states.get(number - 1)) is not None:
            if (move := self._game.move_of(events)) is None:
                raise Contradiction(Mismatch.RULES, f"at move {number} the events name no move", seen=events)
            after, due = self._played(before, *move)
            _require(after, state, "the rules give")
            self._check_events(due, events, number)
        self._states |= earlier | {number: state}
        if events:
            self._events[number] = events
        while len(self._states) > KEPT_MOVES:
            self._events.pop(oldest := min(self._states), None)
            del self._states[oldest]

    def _check_frame(self, view: Any) -> None:
        """The game's own code is given no view that breaks what every game keeps."""
        seats, result = range(view.seats), view.result
        options = {name: view.options.get(name) for name in self._options}
        if view.seats not in self._game.seat_counts:
            problem = f"the game is not played at {view.seats} seats"
        elif view.turn not in seats or not (view.seat is None or view.seat in seats) or view.moves < 0:
            problem = "turn, seat or moves is out of range"
        elif view.over != (result is not None):
            problem = "over and result disagree on whether the hand ended"
        elif result and (sorted(result.ranking) != list(seats) or len(result.points) != view.seats):
            problem = "the result does not have one place and one score a seat"
        elif not holds(options, self._options) or self._are_unknown(options):
            problem = f"the hand is played by the house rules {options!s:.200}, not the room's or the game's"
        else:
            return
        raise Contradiction(Mismatch.RULES, f"at move {view.moves} {problem}", seen=view)

    def _are_unknown(self, options: Options) -> bool:
        return any(options[name] not in values for name, values in self._game.house_rules.items())

    def _rebuilt(self, state: Any) -> dict[int, Any]:
        """Every state up to this one, if it tells its moves."""
        if (told := self._game.moves_in(state)) is None:
            return {}
        self._check_frame(told[0])
        states = [told[0]]
        for action in told[1]:
            states.append(self._played(states[-1], states[-1].turn, action)[0])
        _require(states[-1], state, "its own moves give")
        for it in states:
            if it.moves in self._states:
                _require(self._states[it.moves], it, "an earlier view of that move had", Mismatch.VIEWS)
        return {it.moves: it for it in states}

    def _played(self, before: Any, seat: int, action: Action) -> tuple[Any, list[Event]]:
        hand = self._game.resume(before)
        try:
            events = hand.apply(seat, action)
        except IllegalAction as illegal:
            words = self._game.explain(replace(before, seat=seat), action, illegal.code)
            message = f"move {before.moves + 1} is illegal: {words}"
            raise Contradiction(Mismatch.RULES, message, illegal.code, action) from None
        return hand.view(None), events

    def _check_events(self, due: Sequence[Event], seen: Sequence[Event], number: int) -> None:
        """An event of a type that the game does not know is an addition, and no fault."""
        kinds = [*self._game.events, *(it.get("type") for it in due)]
        known = [it for it in seen if it.get("type") in kinds]
        if not holds(known, expected := plain(due)):
            message = f"at move {number} the events are {known!s:.200}, but should be {expected!s:.200}"
            raise Contradiction(Mismatch.RULES, message, expected, seen)

    def _compare(self, replay: Mapping[str, Any]) -> None:
        game, carry, actions = self._game, replay.get("carry"), replay["actions"]
        if self._previous is not None and not holds(
            carry, due := plain(game.carry_out(game.public(self._previous)))
        ):
            message = f"the hand starts from {carry!s:.100}, but the one before carries out {due}"
            raise Contradiction(Mismatch.RULES, message, due, carry)
        if (seen := max(self._states, default=0)) > len(actions):
            message = f"the replay has {len(actions)} moves, but the table saw {seen}"
            raise Contradiction(Mismatch.RULES, message, seen, len(actions))
        hand = game.deal(len(replay["seats"]), replay["seed"], replay["options"], carry)
        for number, move in enumerate([None, *actions]):
            events = hand.apply(move["seat"], move["action"]) if move else []
            if number in self._states:
                _require(hand.view(None), self._states[number], "the replay gives")
            if number in self._events:
                self._check_events(events, self._events[number], number)


def _require(expected: View, seen: View, source: str, kind: Mismatch = Mismatch.RULES) -> None:
    """The finding holds both views whole, so that the report can draw them."""
    try:
        require_view(expected, seen, source, kind, _field_words)
    except Contradiction as contradiction:
        raise Contradiction(kind, contradiction.finding.message, expected, seen) from None


def _field_words(_: str, value: object) -> str:
    """What is long is a list of moves, as a rule, and differs at its end."""
    text = msgspec.json.encode(value).decode()
    return text if len(text) <= _SHOWN_CHARACTERS else f"…{text[-_SHOWN_CHARACTERS:]}"
