"""The story in an evidence file: what happened in one room around a violation, as data.

It holds enough to act the story out again. Within the evidence's format number, fields are only ever added.
"""

from enum import StrEnum
from typing import Any

from msgspec import Struct

from botclients.room_settings import RoomSettings
from harness.formats.script import AnyStep, Status
from harness.scenario import TableKind, Timers


class Person(Struct, omit_defaults=True):
    """One of our profiles. Events name it by its place in `Story.people`."""

    profile_id: str
    role: str  # the first that it had, as in `harness.judge.observations.Role`
    seat: int | None = None  # the last room seat that it was seen in
    account: int | None = None  # numbered from 1; None for a profile on a device
    age_band: str | None = None  # of a child


class StoryRoom(Struct, omit_defaults=True):
    id: str
    code: str | None = None
    opened_by: int | None = None
    settings: RoomSettings | None = None  # as it was opened; each change is a call of `change_room`


class Place(Struct, frozen=True, gc=False):
    """How far a table's play was."""

    status: Status
    hand: int
    moves: int


class Outcome(StrEnum):
    OPEN = "open"  # no answer had come yet
    ANSWERED = "answered"
    REFUSED = "refused"
    FAILED = "failed"  # an exception on the hub, a 5xx, a timeout, or an answer that could not be read
    DROPPED = "dropped"  # its connection ended first, so it may or may not have run


class Event(Struct, tag_field="kind", kw_only=True, omit_defaults=True, gc=False):
    at_s: float  # from the violation, so negative before it


class Asked(Event, kw_only=True):
    """Something that a person sent, and what came of it."""

    who: int
    connection: int | None = None  # None for REST
    outcome: Outcome = Outcome.OPEN
    took_s: float | None = None
    code: str | None = None  # of a refusal
    status: int | None = None  # of a REST call that was refused or failed
    words: str | None = None  # of a failure


class Called(Asked, tag="call", kw_only=True):
    """One try of a method of `RoomsApi` or `RoomsHub`. Keyword arguments are a last object in `arguments`."""

    name: str
    arguments: list[Any] = []
    role: str | None = None  # set when the call was made to see what that role is allowed
    repeated: bool = False  # an earlier try got no answer
    elsewhere: bool = False  # it was about another room
    restricted: bool = False  # the caller was a child with the parent's switch off


class Acted(Asked, tag="action", kw_only=True):
    """A seated bot's move. A walker's moves are calls of `act`."""

    hand: int
    action: Any
    provoked: bool = False  # it was meant to be refused


class SocketChange(StrEnum):
    OPENED = "opened"  # a fresh connection
    ENTERED = "entered"
    ENTERED_WITHOUT_VIEW = "entered-without-view"  # although a hand was being played
    NOT_LET_IN = "not-let-in"  # Enter gave null
    CUT = "cut"  # the socket is gone, and a stateful resume starts
    RESUMED = "resumed"
    ENDED = "ended"  # the connection is gone; `detail` is a `botclients.signalr.EndReason`
    LINK = "link"  # `detail` is a `harness.judge.observations.Link`
    FAILED = "failed"  # an attempt to connect or enter failed, or a message could not be read


class Socket(Event, tag="socket", kw_only=True):
    who: int
    connection: int
    change: SocketChange
    by_us: bool = False
    detail: str | None = None
    words: str | None = None
    role: str | None = None  # the connection's, when it is opened


class Behaved(Event, tag="behaviour", kw_only=True):
    """A behaviour began. One table does one at a time."""

    name: str
    who: int | None = None
    moment: str | None = None  # a `harness.behaviours.context.Moment`
    took_s: float | None = None  # None if it was still going on
    done: bool = False
    seed: int = 0  # of its own choices
    place: Place | None = None


class DeployStage(StrEnum):
    BEGAN = "began"
    SERVER_BACK = "server-back"
    SEATS_BACK = "seats-back"


class Deployed(Event, tag="deploy", kw_only=True):
    stage: DeployStage
    how: str  # the kind of `harness.scenario.Deploy`
    hold_s: float = 0.0
    aimed: bool = False  # at a hand's last action
    service: str | None = None  # None for the API
    place: Place | None = None


class Paused(Event, tag="pause", kw_only=True):
    """Our own event loop did not run for this long, until now."""

    seconds: float


class SeatShown(Struct, omit_defaults=True, gc=False):
    who: int | None = None
    stranger: bool = False
    bot: str | None = None
    connected: bool = False


class RoomShown(Event, tag="room", kw_only=True):
    """A push of the room that differs from the one before, when the first connection heard it."""

    status: str
    hand: int
    seats: list[SeatShown]
    host: int | None = None
    watchers: list[int] = []
    locked: bool = False
    options: dict[str, Any] = {}
    scores: list[int] = []
    entry: str = "named"


class ViewShown(Event, tag="view", kw_only=True):
    who: int
    connection: int
    hand: int
    move: int | None = None  # the moves made so far; None if the view could not be read
    view: Any = None  # as it came, for the last view of each connection


class Pushed(Event, tag="push", kw_only=True):
    """Any other push."""

    who: int
    connection: int
    name: str
    words: str = ""


AnyEvent = Called | Acted | Socket | Behaved | Deployed | Paused | RoomShown | ViewShown | Pushed


class Story(Struct, kw_only=True):
    room: StoryRoom | None = None
    walk: bool = False  # the people are a walker's, who make any call in any state
    people: list[Person] = []
    who: int | None = None  # whose connection or call broke the check
    events: list[AnyEvent] = []  # in order of time; actions and views only from the latest moves
    afterwards: list[AnyEvent] = []  # the first few after the violation was found
    left_out: int = 0  # earlier events that were not kept, other than actions and views
    # When the move that the violation names was shown, if the violation was found only after its hand. The
    # actions and views are then those around that move.
    move_s: float | None = None
    timers: Timers = Timers()
    # For acting it out again: a table's kind, thinking time and place, or all that a walk did in the room.
    table: TableKind | None = None
    think: tuple[float, float] = (0.0, 0.0)
    place: Place | None = None
    ended_near_kill: bool = False  # a deploy came in the last turn of the hand
    steps: list[AnyStep] | None = None
