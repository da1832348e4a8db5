"""The stored format of a script: steps that `explore` saves and `repro` plays.

Within a format number, fields are only ever added. People and rooms are numbered from 0, so that a script
names nothing of the server that it was found on. It names no card either, since deals differ.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from harness.scenario import TableKind, Timers

FORMAT = 1
MOST_STEPS = 800
MOST_PEOPLE = 8
ANSWERED = "ok"

Person = Annotated[int, Meta(ge=0, lt=MOST_PEOPLE)]
Number = Annotated[int, Meta(ge=0, le=10_000)]
Seconds = Annotated[float, Meta(ge=0, le=3600)]
Status = Literal["waiting", "playing", "between"]
Bot = Literal["lobby-watcher", "visitor", "sign-ups"]


class Step(Struct, tag_field="do", kw_only=True, omit_defaults=True, frozen=True):
    pass


class Call(Step, tag="call", kw_only=True, frozen=True):
    """A method of `RoomsApi` or `RoomsHub`. A connection is opened when a call first needs it."""

    who: Person
    name: str
    room: Number | None = None  # for `create_room`, the number that the new room gets
    # Without the room. An `act` has "legal", "illegal" or "long", and a code has # for each digit.
    arguments: list[Any] = []
    fields: dict[str, Any] = {}  # the settings of `create_room` and `change_room`
    line: Number = 0  # which of the person's connections
    role: str | None = None  # set for a caller who only names the person's profile
    together: bool = False  # it is sent while the call before it is unanswered
    cut: bool = False  # the socket is cut as soon as it is sent, and the connection resumes
    answer: str | None = None  # ANSWERED or a refusal's code, if the server is to give the same again


class HangUp(Step, tag="hang-up", kw_only=True, frozen=True):
    who: Person
    line: Number = 0
    role: str | None = None
    abruptly: bool = False


class Play(Step, tag="play", kw_only=True, frozen=True):
    """The players enter if they have to, and make legal moves."""

    room: Number = 0
    moves: Number | None = None  # None plays the hand out
    away: list[Person] = []  # these take no part


class Await(Step, tag="await", kw_only=True, frozen=True):
    """Until a timer of the server has dealt the next hand, or has taken a person's seat over."""

    room: Number = 0
    takeover_of: Person | None = None


class Pause(Step, tag="pause", kw_only=True, frozen=True):
    seconds: Seconds


class Behave(Step, tag="behaviour", kw_only=True, frozen=True):
    name: str
    moment: str
    seed: int = 0  # the behaviour's own choices follow from it
    by_host: bool = False
    may_be_skipped: bool = False
    until_deploy: bool = False  # the next deploy comes while it goes on


class Deploy(Step, tag="deploy", kw_only=True, frozen=True):
    kind: str = "kill"  # as in `harness.scenario.Deploy`
    hold_s: Seconds = 0.0
    service: str | None = None  # None for the API
    meets: Status | None = None  # the status that a table's room must have
    aimed: bool = False  # at the hand's last action


AnyStep = Call | HangUp | Play | Await | Pause | Behave | Deploy


class Script(Struct, kw_only=True, frozen=True):
    """With a `table`, its bots sit down and play by themselves, and the steps disturb them. Without one,
    nothing happens but the steps.
    """

    format: int = FORMAT
    check: str  # the one that broke
    message: str = ""
    game: str
    timers: Timers = Timers()  # of the server that it was found on, by which pauses are scaled
    table: TableKind | None = None
    think: tuple[Seconds, Seconds] = (0.0, 0.0)
    beside: Bot | None = None  # a bot that sits at no table
    steps: Annotated[list[AnyStep], Meta(max_length=MOST_STEPS)]
