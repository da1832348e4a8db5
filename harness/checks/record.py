"""What one table sent, had acknowledged and saw. The checks read this and nothing else."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import Any, Protocol

from msgspec import Raw

from botclients.game import Action, Follower, Game
from botclients.rooms import Room
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.scenario import Timers

KEPT_MESSAGES = 12
Position = tuple[int, int]  # hand, moves


@dataclass(frozen=True, slots=True)
class Breach:
    """One check broken once. `of_rules` marks a disagreement that another version of the game could cause."""

    check: Check
    message: str
    expected: object = None
    seen: object = None
    viewpoint: "Viewpoint | None" = None
    hand: int | None = None
    move: int | None = None
    trace_id: str | None = None
    of_rules: bool = False


class Findings(Protocol):
    """Where the checks of one table put what they find."""

    def ran(self, check: Check) -> None: ...
    def broke(self, breach: Breach) -> None: ...
    def require(self, holds: bool, check: Check, problem: str, expected: object, seen: object) -> bool: ...
    def refused(self, cause: Family, code: str, words: str) -> None: ...


@dataclass(slots=True, eq=False)
class Viewpoint:
    """One of our connections to the table, across its reconnects."""

    profile_id: str
    watching: bool = False
    connection_id: str | None = None
    # The last view, and where it stands. None until a fresh connection has one.
    position: Position | None = None
    view: Any = None
    views: int = 0
    seq: int = -1
    # How far the table was known to be when this connection opened: it can show nothing older.
    floor: Position = (0, 0)
    # Since when it hears everything as soon as it is sent: seated, awake and on a fast link.
    prompt_since: float | None = None
    last_prompt_at: float = 0.0
    # Since when this connection, although seated, is told that a server bot plays its seat.
    displaced_at: float | None = None
    attempt: "Attempt | None" = None


@dataclass(slots=True, eq=False)
class Attempt:
    """An action that we sent. `place` is the move number that it became."""

    seat: int
    action: Action
    hand: "HandRecord"
    sent_at: float
    chosen_at: int  # the moves that had been made
    # The view that it was chosen on, then those that came before its answer: the states it may have met.
    views: list[Any]
    provoked: bool = False
    expected_code: str | None = None
    accepted_at: float | None = None
    in_doubt: bool = False
    place: int | None = None
    turn_age: float = 0.0  # at most how long the turn had lasted when `place` was seen
    overtaken: bool = False  # another hand was dealt before the answer came


@dataclass(slots=True, eq=False)
class HandRecord:
    number: int
    room_seats: list[int]  # by game seat
    profiles: list[str | None]  # by game seat, as dealt
    ours: frozenset[int]  # the game seats of our bots
    follower: Follower | None
    turn_ms: int  # a whole turn; 0 with the timer off
    # The latest turn cannot have begun before this, however late we heard of it.
    turn_not_before: float
    moves: int = -1
    view: Any = None  # the latest
    judged_places: set[int] = field(default_factory=set)  # moves whose events were seen
    placed: dict[int, tuple[int, Action]] = field(default_factory=dict)  # acknowledged actions, by place
    unplaced: list[Attempt] = field(default_factory=list)  # in flight, in doubt, or not yet seen played
    # Stretches that no connection watched: the last move of each, and at most how long it took.
    blind: list[tuple[int, float]] = field(default_factory=list)
    covered: set[int] = field(default_factory=set)  # game seats that a server bot may have played
    deal_messages: dict[int | None, bytes] = field(default_factory=dict)  # until the whole deal is known
    closed: bool = False  # the room has moved on
    scores_after: list[int] | None = None
    holders: list[str | None] | None = None  # by game seat, at the end
    # After one fault the rest of the hand would only repeat it under other names.
    spoiled: bool = False
    leaked: bool = False

    @property
    def over(self) -> bool:
        return self.view is not None and bool(self.view.over)


@dataclass(slots=True)
class Absence:
    """A player who left on purpose, and is due to be taken over."""

    profile_id: str
    hand: int
    since: float
    unnoticed_for: float  # how long the server may take to see that the player has gone
    taken_over: bool = False


@dataclass(slots=True, eq=False)
class TableRecord:
    game: Game
    timers: Timers
    findings: Findings
    live_checks: bool = True
    room: Room | None = None  # the furthest that any connection has heard
    profiles: set[str] = field(default_factory=set)  # ours, seated now or before
    viewpoints: list[Viewpoint] = field(default_factory=list)
    hands: dict[int, HandRecord] = field(default_factory=dict)  # those not yet audited
    latest: HandRecord | None = None
    deal_not_before: float = 0.0
    moved_at: float = 0.0  # when the table was last seen to move on
    nudged_at: float = -math.inf  # the last Enter, leave or takeover
    late_turn: Position | None = None  # already reported
    absence: Absence | None = None
    scores: list[int] | None = None  # the sum of the hands audited; None after one of unknown result
    # Time, profile, direction and text.
    messages: deque[tuple[float, str, str, Raw | Action | str | None]] = field(
        default_factory=lambda: deque(maxlen=KEPT_MESSAGES)
    )

    @property
    def position(self) -> Position:
        return (self.latest.number, max(self.latest.moves, 0)) if self.latest else (0, 0)
