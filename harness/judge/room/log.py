"""What our clients did and heard, in order, until the search has explained it."""

import math
from enum import StrEnum
from typing import Any

from msgspec import Struct

from harness.judge.room.faults import Fault
from harness.judge.room.shown import Answer, Push
from harness.judge.room.state import Member
from harness.judge.state import LONG_AGO


class Claim(StrEnum):
    """How a caller fails to be the profile that it names."""

    NO_DEVICE = "no-device"
    OTHER_DEVICE = "other-device"
    WRONG_TERMS = "wrong-terms"
    NOT_A_UUID = "not-a-uuid"


class Op(Struct, tag=True, gc=False):
    """A call, or a planned deploy. Events are numbered in the order in which they ended."""

    name: str
    profile: str
    began: float
    after: int  # the number of the first event that ended after this began
    room: str | None = None
    arguments: dict[str, Any] = {}
    line: int | None = None
    claim: Claim | None = None
    at: float | None = None  # when it ended; None while it is open, and if it is in doubt
    answer: Answer | None = None
    follows: int = -1  # the number of an event that must come first
    loading: bool = False  # a restarted server may not have loaded every room
    viewless: bool = False  # an Enter was answered, and no view had come


class Heard(Struct, tag=True, gc=False):
    line: int
    room: str
    push: Push
    at: float
    sent_after: float  # its line's `complete_to` when it came


class Line(Struct, gc=False):
    """One connection, from its handshake to its end. A reconnect is a new line."""

    connection: int
    profile: str
    opened_at: float
    stateful: bool
    claim: Claim | None = None
    # A call that was sent at this time has been answered, so all that was pushed before it has been heard.
    complete_to: float = LONG_AGO
    shaky_since: float | None = None  # from then on the server may have taken it for dead
    ended_at: float | None = None
    said_goodbye: bool = False
    last_view_at: float = LONG_AGO
    lobby_changes: list[tuple[float, float]] = []  # each as a `Heard`'s `at` and `sent_after`


class Person(Struct, gc=False):
    name: str | None = None  # None until it is known
    avatar: str | None = None


class Accounts(Struct):
    members: dict[str, Member] = {}  # by profile, as each was before any call
    dealt_together: set[tuple[str, str]] = set()  # the pairs that a Room has shown in one hand, both ways
    deployed_at: float = LONG_AGO  # when the last deploy ended
    shown_at: dict[str, float] = {}  # when an answer first showed each room after that


class Log(Struct):
    first: int = 0  # the number of `events[0]`
    events: list[Op | Heard] = []
    open: dict[int, Op] = {}  # by the number of the call, or the negative one of the line that enters
    doubts: dict[int, Op] = {}  # calls that may or may not have run, by negative numbers of their own
    lines: dict[int, Line] = {}
    people: dict[str, Person] = {}  # our profiles
    watched_by_strangers: frozenset[str] = frozenset()  # rooms
    loaded: set[str] = set()  # rooms that the server has been seen to have in full since the last deploy
    shown_ended: dict[str, dict[int, float]] = {}  # when a Room first showed each hand of a walk as ended
    calm_since: float = LONG_AGO  # until then a deploy or a pause of ours may have held up any timer
    unknown_rooms: bool = False  # a create was in doubt, so a profile may host more than the model knows
    faults: frozenset[Fault] = frozenset()  # those that the server has shown, and that the model now predicts
    # Those that would have made a difference to some step, and whether it could be mistaken for nothing else.
    suspects: dict[Fault, bool] = {}
    accounts: Accounts | None = None  # None while every profile is a device's

    def has(self, fault: Fault, unmistakable: bool = True) -> bool:
        self.suspects[fault] = unmistakable or self.suspects.get(fault, False)
        return fault in self.faults

    def may_lack(self, room: str | None, op: Op) -> bool:
        """Whether a restarted server may not have loaded the room when it got the call.

        A walk with accounts does much within the excuse `room-loading`, so there we tell its rooms apart.
        """
        shown_at = self.accounts.shown_at.get(room or "", math.inf) if self.accounts else math.inf
        return op.loading and shown_at > op.began

    @property
    def end(self) -> int:
        return self.first + len(self.events)
