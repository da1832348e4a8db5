"""What the judge knows of one table. Only the judge writes it.

It is a tree of plain values with no shared parts, because a history stores it as its snapshot. A new field
needs a default. JSON has no infinity, so "never" is the finite LONG_AGO.
"""

from typing import Any

from msgspec import Struct, field

from botclients.game import Action
from botclients.rooms import Room, SeatState
from harness.judge.observations import (
    DeployBegan,
    Link,
    LoopPaused,
    Observation,
    Phase,
    Role,
    RoomLoaded,
    SeatsReturned,
    ServerReturned,
)
from harness.scenario import Timers

LONG_AGO = -1e12
Position = tuple[int, int]  # a hand's number, and the moves made in it


class Setup(Struct, frozen=True, kw_only=True):
    """What the judge is told about the run."""

    game: str
    users_game: str | None = None  # its `module:name`, which is only ever shown
    timers: Timers = Timers()
    live_checks: bool = True
    recovery_s: float = 60.0
    longest_think_s: float = 0.0
    # A pause of our own loop that is this long can make a healthy connection or call time out.
    fatal_pause_s: float = 7.5
    # The room model needs every call and push, which a history that is written by hand may not have.
    room_model: bool = False
    rooms_per_host: int | None = None  # None if the server's limit is not known
    same_rules: bool = False  # the user says that any version of the game has our referee's rules
    # A user's checks, as `module:name`. A stored history may come from anyone, so these are never imported.
    users_checks: tuple[str, ...] = ()
    users_behaviours: tuple[str, ...] = ()  # by the names that they declare
    people: bool = False  # the room is shared with players whose calls we do not see
    unannounced_restarts: bool = False  # each outage was told as a deploy, whatever it was


class Disturbances(Struct):
    """The deploys, and the pauses of our own loop. A new table starts with its engine's."""

    deploys: int = 0
    server_down: bool = False
    server_returned_at: float = LONG_AGO
    seats_returning: bool = False
    seats_returned_at: float = LONG_AGO
    paused_at: float = LONG_AGO
    fatally_paused_at: float = LONG_AGO
    room_loaded_at: float = LONG_AGO
    seats_took_s: float | None = None
    # The fields above are of the API's deploys only, since no other may restart it.
    dependency_down: bool = False
    dependency_returned_at: float = LONG_AGO

    @property
    def deploys_over(self) -> int:
        return self.deploys - self.server_down

    def take(self, seen: Observation, setup: Setup) -> None:
        match seen:
            case DeployBegan(service=str()):
                self.dependency_down = True
            case ServerReturned() if self.dependency_down:
                self.dependency_down, self.dependency_returned_at = False, seen.at
            case DeployBegan():
                self.deploys += 1
                self.server_down = self.seats_returning = True
            case ServerReturned():
                self.server_down, self.server_returned_at = False, seen.at
            case SeatsReturned():
                self.seats_returning, self.seats_returned_at = False, seen.at
                self.seats_took_s = seen.took_s
            case RoomLoaded():
                self.room_loaded_at = seen.at
            case LoopPaused():
                self.paused_at = seen.at
                if seen.seconds >= setup.fatal_pause_s:
                    self.fatally_paused_at = seen.at


class Attempt(Struct, eq=False, gc=False):
    """An action that we sent."""

    seat: int
    action: Action
    hand: int
    sent_at: float
    chosen_at: int  # the moves that had been made
    # The view that it was chosen on, then those that came before its answer: the states it may have met.
    views: list[Any]
    provoked: bool = False
    accepted_at: float | None = None
    in_doubt: bool = False  # no view will show which move it became, if any
    place: int | None = None  # the move that it became
    turn_age: float = 0.0  # at most how long the turn had lasted when `place` was seen
    overtaken: bool = False  # another hand was dealt before the answer came

    def take_view(self, hand: int, view: Any) -> None:
        if hand == self.hand:
            self.views.append(view)
        else:
            self.overtaken = True


class Client(Struct, eq=False, gc=False):
    """One of our connections, across its reconnects."""

    number: int
    profile: str
    role: Role
    first_hand: int  # the first that it can have been dealt into
    heard_at: float
    tried_at: float  # when the latest attempt to connect or resume began
    lost_at: float  # when it last stopped being seated
    last_prompt_at: float
    deploys_seen: int  # those whose restart its `seq` has already been through
    deploys_at_connect: int = 0  # those that were over when this connection opened
    seat: SeatState | None = None  # None for a connection that enters no room
    link: Link = Link.NORMAL
    connection_id: str | None = None
    stateful: bool = False
    entries: int = 0
    resumed: bool = False  # it was last seated by a resume, and not by an entry
    # Since when it hears everything as soon as it is sent: seated, awake and on a fast link.
    prompt_since: float | None = None
    # The last view that was accepted. Its position is None until a fresh connection has one.
    view: Any = None
    view_hand: int = 0
    position: Position | None = None
    views: int = 0
    rejections: int = 0  # views rejected in a row
    seq: int = -1
    # How far the table was known to be when this connection opened. It can show nothing older.
    floor: Position = (0, 0)
    attempt: Attempt | None = None  # awaiting its answer
    # While its socket is being resumed: whether we were the ones who cut it.
    resuming_our_cut: bool | None = None
    outage_reported: bool = False
    doubt_sent_at: float | None = None  # of the action that has just been left without an answer
    # Since when it is told, although seated, that a server bot plays its seat.
    displaced_at: float | None = None
    viewless_since: float | None = None  # the first Enter of this connection that gave no view
    viewless_at_load: float = LONG_AGO  # the latest that did so because its room was loading
    turned_away: bool = False  # its latest Enter gave null
    # Where the hand was at its latest Enter, if nothing since can have let a server bot take its seat.
    holds_seat_from: Position | None = None


class Hand(Struct, eq=False, gc=False):
    number: int
    room_seats: list[int]  # by game seat
    profiles: list[str | None]  # by game seat, as dealt
    ours: frozenset[int]  # the game seats of our bots
    options: dict[str, Any]
    turn_ms: int  # a whole turn; 0 with the timer off
    # The latest turn cannot have begun before this, however late we heard of it.
    turn_not_before: float
    moves: int = -1
    view: Any = None  # the latest
    seen_places: set[int] = set()  # moves whose events were seen
    placed: dict[int, tuple[int, Action]] = {}  # acknowledged actions, by the move that each became
    unplaced: list[Attempt] = []  # in doubt, or accepted and not yet seen played
    # Stretches that no connection watched: the last move of each, and at most how long it took.
    unwatched: list[tuple[int, float]] = []
    covered: frozenset[int] = frozenset()  # game seats that a server bot may have played
    dealt_at: float = LONG_AGO  # when we first heard of it
    host: str = ""  # at the deal
    handed_on: bool = False  # to the judge of the whole run
    closed: bool = False  # the room has moved on
    scores_before: list[int] | None = None  # None unless the hand was heard of while it was played
    scores_after: list[int] | None = None
    ended_at: float | None = None  # when every player had heard so
    ended_near_kill: bool = False  # a kill may have come between the writes of its end
    audited: bool = False
    broken: frozenset[str] = frozenset()  # the checks that are reported once a hand, and have been
    disputed_move: int | None = None  # a view of this move was rejected, and no later one accepted yet
    disrupted: bool = False  # a violation has kept a bot from playing, or a move from being read
    stalled_by_us: bool = False  # since the last move, a strategy has chosen an illegal action

    @property
    def over(self) -> bool:
        return self.view is not None and bool(self.view.over)

    def unwatched_s(self, place: int) -> float | None:
        """At most how long the unwatched stretch with this move took, or None if it is after the last one."""
        return next((seconds for last, seconds in self.unwatched if place <= last), None)


class OpenCall(Struct):
    name: str
    connection: int | None
    sent_at: float | None  # None between two tries
    failures: int = 0  # those that were reported


class TableState(Struct, gc=False):
    now: float
    disturbances: Disturbances = field(default_factory=Disturbances)
    phase: Phase = Phase.OPENING
    lost: bool = False
    behaviour: str | None = None
    room_id: str | None = None
    public: bool = False
    game_version: str | None = None  # of the latest room that we created, since a walker has no `room`
    room: Room | None = None  # the furthest that any connection has heard
    profiles: set[str] = set()  # ours, seated now or before
    clients: dict[int, Client] = {}
    calls: dict[int, OpenCall] = {}
    hands: dict[int, Hand] = {}  # those not yet audited, and the latest
    latest: int = 0
    deal_not_before: float = LONG_AGO
    moved_at: float = LONG_AGO  # when the table was last seen to move on
    nudged_at: float = LONG_AGO  # the last Enter, leave or takeover
    acks_resumed_at: float = LONG_AGO
    rate_limited_at: float = LONG_AGO
    machine_limited_at: float = LONG_AGO
    excused_deadlines: dict[str, float] = {}  # when each began, so that it is counted once
    notes: dict[str, Any] = {}  # what single checks keep, by the name of its class

    @property
    def hand(self) -> Hand | None:
        return self.hands.get(self.latest)

    @property
    def version_played(self) -> str | None:
        return self.room.game_version if self.room else self.game_version

    @property
    def position(self) -> Position:
        hand = self.hands.get(self.latest)
        return (hand.number, max(hand.moves, 0)) if hand else (0, 0)

    @property
    def dealt(self) -> bool:
        """Whether a hand has been dealt that is not yet audited."""
        return any(not hand.audited for hand in self.hands.values())
