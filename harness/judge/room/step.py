"""One thing that the server does under a room's lock: the next state, the pushes and the answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from botclients.game import Game
from harness.judge.room.faults import Fault
from harness.judge.room.log import Log, Op
from harness.judge.room.shown import Answer, Push, Refusal, ViewShown, options_text
from harness.judge.room.state import RoomState, Span, World
from harness.scenario import Timers

_KEPT_OPTIONS = 32


@dataclass(frozen=True)
class Rules:
    """What the model is told of the server, and how much it is shown."""

    game: Game
    timers: Timers
    rooms_per_host: int | None  # None if the server's setting is not known
    # Whether it is shown views, moves and the records of hands. At a table other checks judge those.
    with_hands: bool

    @cached_property
    def known_options(self) -> list[str]:
        return list(self.game.options({}))

    def options_text(self, options: Mapping[str, Any]) -> str:
        return self._text_of_json(msgspec.json.encode(options))

    @cached_property
    def _text_of_json(self) -> Callable[[bytes], str]:
        """Most rooms have the same house rules, so they share the work and the text."""
        return lru_cache(_KEPT_OPTIONS)(lambda it: options_text(msgspec.json.decode(it), self.known_options))


class Step:
    __slots__ = ("_script", "answer", "choices", "lobby_changed", "log", "pushes", "rules", "span", "world")

    def __init__(self, world: World, rules: Rules, log: Log, span: Span, script: list[bool]) -> None:
        self.world = world
        self.rules = rules
        self.log = log
        self.span = span
        self.answer: Answer | None = None
        self.pushes: list[tuple[RoomState, str | None, Push]] = []  # to one profile, or to the whole room
        self.lobby_changed = False
        self.choices: list[bool] = []
        self._script = script

    def maybe(self) -> bool:
        """For what the model cannot know. The step is run once with each answer, False first."""
        number = len(self.choices)
        self.choices.append(number < len(self._script) and self._script[number])
        return self.choices[-1]

    def meets(self, fault: Fault) -> bool:
        """For a situation in which a server with this fault always shows it. Returns whether it has it."""
        met = dict(self.world.met) | {fault: self.world.times_met(fault) + 1}
        self.world = replace(self.world, met=tuple(sorted(met.items())))
        return self.log.has(fault)

    def may_meet(self, fault: Fault) -> bool:
        """For a situation in which it also depends on what we cannot see."""
        return self.log.has(fault, unmistakable=False) and self.maybe() and self.meets(fault)

    def is_unheard(self, room: RoomState) -> bool:
        return all(self.log.lines[it.line].ended_at is not None for it in room.entries)

    def store(self, room: RoomState) -> RoomState:
        rooms = tuple([room if it.id == room.id else it for it in self.world.rooms])
        self.world = replace(self.world, rooms=rooms)
        return room

    def announce(self, room: RoomState, lobby: bool = False) -> RoomState:
        """Stores the room and pushes it. What the lobby is told of is also what reaches the database."""
        if room.refused_size or (lobby and room.stored_seats):
            room = replace(room, refused_size=None, stored_seats=None if lobby else room.stored_seats)
        self.pushes.append((room, None, room.shown()))
        self.lobby_changed |= lobby
        return self.store(room)

    def send_view(self, room: RoomState, profile: str, moved: bool, over: bool) -> None:
        if self.rules.with_hands:
            view = ViewShown(room.game_seat_of(profile), moved, over, room.hand_options)
            self.pushes.append((room, profile, view))

    def send_views(self, room: RoomState, moved: bool, over: bool) -> None:
        dealt_in = [room.seats[seat].profile for seat in room.hand_seats]
        for profile in (*filter(None, dealt_in), *room.watchers):
            self.send_view(room, profile, moved, over)


class Refused(Exception):
    """Ends a step with this answer. What the step has stored and pushed so far stands."""

    def __init__(self, status: int | None, code: str) -> None:
        self.refusal = Refusal(status, code)


Effect = Callable[[Step], Answer | None]


class CallEffect(Protocol):
    def __call__(self, step: Step, op: Op) -> Answer: ...


def outcomes(effect: Effect, world: World, rules: Rules, log: Log, span: Span) -> Iterator[Step]:
    """Every way in which the effect can go."""
    script: list[bool] = []
    while True:
        step = Step(world, rules, log, span, script)
        try:
            step.answer = effect(step)
        except Refused as refused:
            step.answer = refused.refusal
        yield step
        script = list(step.choices)
        while script and script[-1]:
            script.pop()
        if not script:
            return
        script[-1] = True
