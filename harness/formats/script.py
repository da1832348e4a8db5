"""The stored format of a script: steps that `explore` saves and `repro` plays.

Within a format number, fields are only ever added. People and rooms are numbered from 0, so that a script
names nothing of the server that it was found on. It names no card either, since deals differ.

People 0 to 7 are profiles on devices. The tens of a higher number say whose account the person belongs to,
and its units which `Relative` they are: 12 is the child of account 1.
"""

from enum import IntEnum
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from harness.scenario import TableKind, Timers

FORMAT = 1
MOST_STEPS = 800
MOST_ON_DEVICES = 8
ACCOUNTS = (1, 2)
ANSWERED = "ok"


class Relative(IntEnum):
    """The five profiles of an account, as they are when a script begins."""

    PARENT = 0
    ADULT = 1
    CHILD = 2  # 6 to 8 years old, with the parent's switch off
    PERMITTED = 3  # 9 to 12 years old, with the switch on
    TODDLER = 4  # 3 to 5 years old, with the switch on

    def of(self, account: int) -> int:
        """This person's number."""
        return 10 * account + self


def account_of(person: int) -> int:
    """0 for a profile on a device."""
    return person // 10


def relative_of(person: int) -> Relative | None:
    return Relative(person % 10) if account_of(person) else None


PEOPLE = (*range(MOST_ON_DEVICES), *(it.of(account) for account in ACCOUNTS for it in Relative))

Person = Annotated[int, Meta(ge=0, le=PEOPLE[-1])]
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
    whom: Person | None = None  # of `change_profile`, and of an `invite` to anybody but the caller
    # Without the room. An `act` has "legal", "illegal" or "long", and a code has # for each digit.
    arguments: list[Any] = []
    fields: dict[str, Any] = {}  # the settings of `create_room`, `change_room` and `change_profile`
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


def people_in(step: AnyStep) -> list[int]:
    match step:
        case Call(whom=int(whom)):
            return [step.who, whom]
        case Call() | HangUp():
            return [step.who]
        case Await(takeover_of=int(who)):
            return [who]
    return step.away if isinstance(step, Play) else []


def accounts_in(steps: list[AnyStep]) -> list[int]:
    """In the order in which they come."""
    return list(dict.fromkeys(filter(None, (account_of(who) for it in steps for who in people_in(it)))))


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
