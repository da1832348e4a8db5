"""A game with nothing hidden is its first view and a function from each view to the next.

The referee, the live checks and the audit of replays all follow from those two.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace as replace_field
from typing import Any, Generic, TypeVar, cast

import msgspec
from msgspec.structs import replace

from botclients.game import Action, Carry, Event, IllegalAction, Options
from botclients.rules.base import BaseGame
from botclients.rules.findings import plain
from botclients.rules.open_follower import OpenFollower
from botclients.shapes import Events, Fields, GameShapes


class OpenResult(msgspec.Struct, frozen=True, rename="camel"):
    ranking: tuple[int, ...]  # every seat, the winner first, also in a draw
    points: tuple[int, ...]  # by seat


class OpenView(msgspec.Struct, frozen=True, kw_only=True, rename="camel"):
    """A game adds its own fields. The views of one move differ only in `seat`."""

    seats: int
    seat: int | None
    turn: int
    moves: int
    over: bool
    result: OpenResult | None
    options: dict[str, Any]


V = TypeVar("V", bound=OpenView)


class OpenGame(BaseGame, Generic[V]):
    """Only the seat on turn acts. The views that these methods give and take are a watcher's."""

    has_secrets = False
    events: Mapping[str, Sequence[str]]  # the fields of each `type` of event

    @abstractmethod
    def start(self, seats: int, seed: int, options: Options, carry: Carry) -> V: ...

    @abstractmethod
    def play(self, view: V, action: Action) -> tuple[V, list[Event]]:
        """The view after an action of the seat on turn, and its events. Raises IllegalAction to refuse."""

    @abstractmethod
    def timeout_action(self, view: V) -> Action:
        """What the turn timer plays."""

    def carry_out(self, view: V) -> Carry:
        """What the next hand starts with, from the last view of this one."""
        return None

    def moves_in(self, view: V) -> tuple[V, Sequence[Action]] | None:
        """The hand's first view and its actions so far, if a view tells them.

        With these, a view that follows a gap is refereed at once. Without, only the replay shows it wrong.
        """
        return None

    @property
    def shapes(self) -> GameShapes:
        events = {kind: Fields(f"events.{kind}", dict.fromkeys(it)) for kind, it in self.events.items()}
        return replace_field(super().shapes, events=Events(events))

    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> "OpenHand[V]":
        first = self.start(seats, seed, self.options(options), carry)
        if not isinstance(first, OpenView):
            raise TypeError(f"`start` must return a view, not {first!r:.80}")
        return OpenHand(self, first)

    def resume(self, view: V) -> "OpenHand[V]":
        return OpenHand(self, self.public(view))

    def follow(self, options: Options, previous: V | None) -> OpenFollower:
        return OpenFollower(self, options, previous)

    def public(self, view: V) -> V:
        """What a watcher would see, without the house rules that the game does not know."""
        options = {name: value for name, value in view.options.items() if name in self.house_rules}
        return replace(view, seat=None, options=options)

    def refusal(self, view: V, action: object) -> str | None:
        return self.resume(view).refusal(-1 if view.seat is None else view.seat, action)

    def is_timeout_action(self, view: V, action: Action) -> bool:
        return not view.over and self.same_action(action, self.timeout_action(self.public(view)))

    def ends_hand(self, view: V, action: Action) -> bool:
        return self.refusal(view, action) is None and self.play(self.public(view), action)[0].over

    def took_effect(self, before: V, action: Action, after: V) -> bool | None:
        if after.moves < before.moves:
            return None
        if after.moves == before.moves or self.refusal(before, action):
            return False
        if after.moves == before.moves + 1:
            return bool(plain(self.play(self.public(before), action)[0]) == plain(self.public(after)))
        actions = (self.moves_in(self.public(after)) or (None, ()))[1]
        return self.same_action(actions[before.moves], action) if 0 <= before.moves < len(actions) else None


class OpenHand(Generic[V]):
    def __init__(self, game: OpenGame[V], state: V) -> None:
        self._game, self._state = game, state

    @property
    def turn(self) -> int:
        return self._state.turn

    @property
    def moves(self) -> int:
        return self._state.moves

    @property
    def over(self) -> bool:
        return self._state.over

    @property
    def result(self) -> OpenResult | None:
        return self._state.result

    def view(self, seat: int | None) -> V:
        return replace(self._state, seat=seat)

    def timeout_action(self) -> Action | None:
        return None if self.over else self._game.timeout_action(self._state)

    def carry_out(self) -> Carry:
        return self._game.carry_out(self._state)

    def refusal(self, seat: int, action: object) -> str | None:
        try:
            self._after(seat, action)
        except IllegalAction as illegal:
            return illegal.code
        return None

    def apply(self, seat: int, action: object) -> list[Event]:
        self._state, events = self._after(seat, action)
        return events

    def _after(self, seat: int, action: object) -> tuple[V, list[Event]]:
        if self.over or seat != self.turn:
            raise IllegalAction("over" if self.over else "not_your_turn")
        played: object = self._game.play(self._state, action if isinstance(action, dict) else {})
        match played:
            case (OpenView(), list() | tuple()):
                return cast(tuple[V, list[Event]], played)
        raise TypeError(f"`play` must return the next view and a list of events, not {played!r:.80}")
