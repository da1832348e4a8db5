"""What bots, behaviours and deploys tell the judge. They say what happened, and never whether it was right.

Histories store these as JSON arrays, so a tag or the order of fields never changes, and a new field comes
last and has a default. Times are seconds on the engine's clock. A `connection` is the table's own number for
one client, which stays the same across its reconnects.
"""

from enum import StrEnum
from typing import Any

from msgspec import Raw, Struct

from botclients.game import Action
from botclients.rooms import Room, SeatState
from botclients.signalr import EndReason


class Phase(StrEnum):
    OPENING = "opening"
    DEALING = "dealing"
    PLAYING = "playing"
    BETWEEN = "between"  # the audit, and what happens between hands
    LEAVING = "leaving"


class Role(StrEnum):
    """What a connection is for, or what a caller is pretending or testing to be."""

    PLAYER = "player"
    SECOND_SCREEN = "second-screen"  # another connection of a player, which only listens
    WATCHER = "watcher"
    LOBBY_WATCHER = "lobby-watcher"
    GUEST = "guest"  # a player who is not the host
    OUTSIDER = "outsider"  # neither sits at the table nor watches it
    NO_ACCOUNT = "no-account"
    NEW_PROFILE = "new-profile"
    DELETED_PROFILE = "deleted-profile"
    SIGNING_UP = "signing-up"  # its call's argument is a SignUp
    WALKER = "walker"  # makes any call in any state, for the room model to judge
    # A walker that names a profile of ours, and is not it.
    NO_DEVICE = "no-device"
    OTHER_DEVICE = "other-device"
    WRONG_TERMS = "wrong-terms"
    NOT_A_UUID = "not-a-uuid"


WALKER_ROLES = (Role.WALKER, Role.NO_DEVICE, Role.OTHER_DEVICE, Role.WRONG_TERMS, Role.NOT_A_UUID)


class SignUp(StrEnum):
    """What is tried of the rules of signing up, on a device that is full."""

    AGAIN = "signing up a profile again"
    DEVICE_AGAIN = "a profile's call after its device signed up again"
    ONE_TOO_MANY = "a sixth profile on one device"
    BAD_AVATAR = "a profile with an avatar that is not offered"
    BAD_TERMS = "a profile with a malformed version of the terms"
    LONGEST_NAME = "a profile with a name of 24 letters, some with accents"
    RESERVED_NAME = "a profile with a reserved name"
    LONG_NAME = "a profile with a name of 25 letters"
    DELETED_ID = "signing up the id of a deleted profile"
    OTHER_DEVICE = "signing up the id of another device's profile"
    OTHER_DEVICE_DELETES = "deleting another device's profile"


class Link(StrEnum):
    """What a behaviour is doing to a connection."""

    NORMAL = "normal"
    SLOW = "slow"
    SILENT = "silent"
    NO_ACKS = "no-acks"


class FailureKind(StrEnum):
    TIMEOUT = "timeout"
    UNREACHABLE = "unreachable"
    ERROR = "error"  # a 5xx, a redirect, a refused upgrade or a hub exception
    MALFORMED = "malformed"


class Failure(Struct, frozen=True, omit_defaults=True):
    kind: FailureKind
    words: str
    status: int | None = None
    errno: str | None = None  # by name, since the numbers differ between systems
    trace_id: str | None = None
    connecting: bool = False
    bare: bool = False  # the hub's "unexpected error", with no cause
    limit: bool = False  # a 429, or a 503 that a proxy gives for its limit
    on_kept_connection: bool = False  # which ended before any of the answer came


class Call(Struct, frozen=True, omit_defaults=True):
    """One try of a REST call, or of a hub call other than a seat's Act. All its tries share a number."""

    number: int
    name: str  # the client's method
    profile: str
    arguments: list[Any]
    sent_at: float
    first_sent_at: float
    connection: int | None = None
    role: Role | None = None  # set when the call is made to see what that role is allowed
    repeated: bool = False  # an earlier try got no answer, so the server may have run it


class Observation(Struct, frozen=True, array_like=True, tag=True, gc=False):
    at: float


class Tick(Observation, frozen=True):
    """About a second has passed."""


class Finished(Observation, frozen=True):
    """Nothing more will be observed."""


class DeployBegan(Observation, frozen=True):
    kind: str = ""
    hold_s: float = 0.0
    aimed: bool = False  # at a hand's last action
    service: str | None = None  # None for the API


class ServerReturned(Observation, frozen=True):
    """The deployed server answers again, or the master has stopped waiting for it."""


class SeatsReturned(Observation, frozen=True):
    """Every seat of this engine is back after the deploy, or has been given up."""

    took_s: float | None = None  # without the wait for tables that were lost


class RoomLoaded(Observation, frozen=True):
    """After a deploy, a seat of this engine has entered a room for which Enter had given it null."""


class LoopPaused(Observation, frozen=True):
    """Our own event loop did not run for this long, until now."""

    seconds: float


class PhaseChanged(Observation, frozen=True):
    phase: Phase


class TableGivenUp(Observation, frozen=True):
    reason: str


class BotAssigned(Observation, frozen=True):
    """Comes before the bot's join, since the countdown may deal it in before the join is answered."""

    profile: str
    name: str | None = None
    avatar: str | None = None
    role: Role = Role.PLAYER


class ProfileInAccount(Observation, frozen=True):
    """Comes for each profile of an account that the table uses, before any call. Others are devices'."""

    profile: str
    account: str  # its id, never its address
    age_band: str | None = None  # None for an adult
    play_with_others: bool = True  # the parent's switch
    invites: str = "anyone"
    name: str | None = None
    avatar: str | None = None


class HandEnded(Observation, frozen=True):
    """Every player has heard that the hand is over. Its replay is fetched next, if it is audited."""

    hand: int


class HandAudited(Observation, frozen=True):
    """No replay of the hand is still to be fetched."""

    hand: int


class BehaviourBegan(Observation, frozen=True):
    name: str
    profile: str | None = None
    moment: str | None = None
    seed: int = 0  # of its own choices


class BehaviourEnded(Observation, frozen=True):
    name: str
    done: bool


class RoomOpened(Observation, frozen=True):
    """Tells a lobby watcher of a room that one of the engine's tables asked for at `asked_at`."""

    room_id: str
    public: bool
    asked_at: float


class RoomLeft(Observation, frozen=True):
    room_id: str


class OnConnection(Observation, frozen=True):
    connection: int


class ClientAdded(OnConnection, frozen=True):
    profile: str
    role: Role


class ClientRemoved(OnConnection, frozen=True):
    pass


class SeatChanged(OnConnection, frozen=True):
    state: SeatState


class LinkChanged(OnConnection, frozen=True):
    link: Link


class Connecting(OnConnection, frozen=True):
    pass


class Connected(OnConnection, frozen=True):
    connection_id: str
    stateful: bool


class Entered(OnConnection, frozen=True):
    room: Room
    got_view: bool


class NotLetIn(OnConnection, frozen=True):
    """A seat's Enter gave null. It enters again."""


class EnteringAgain(OnConnection, frozen=True):
    """A seat sends the Enter that follows one which gave null or no view."""


class SocketLost(OnConnection, frozen=True):
    """A stateful resume starts."""

    by_us: bool


class Resumed(OnConnection, frozen=True):
    pass


class ConnectionEnded(OnConnection, frozen=True):
    reason: EndReason
    detail: str
    # What turned its resume away, if anything did.
    status: int | None = None
    errno: str | None = None
    final: bool = False  # a Close without `allowReconnect`, after which the platform's page does not return
    limit: bool = False  # as in `Failure`, of its resume


class ConnectionFailed(OnConnection, frozen=True):
    """An attempt to connect or enter failed, an Act threw, or a message could not be read."""

    failure: Failure


class StrayCompletion(OnConnection, frozen=True):
    pass


class RoomPushed(OnConnection, frozen=True):
    room: Room
    raw: Raw


class ViewPushed(OnConnection, frozen=True):
    """`hand` is that of the connection's last Room."""

    hand: int
    raw: Raw


class ReactionPushed(OnConnection, frozen=True):
    seat: int
    name: str


class ClosedPushed(OnConnection, frozen=True):
    reason: str


class Pushed(OnConnection, frozen=True):
    """Any push to a connection that has no seat."""

    target: str


class Carrier(StrEnum):
    PUSH = "push"
    RESULT = "result"  # of a hub call
    REFUSAL = "refusal"  # of a REST call


class Received(Observation, frozen=True):
    """The server's JSON as it came, for a message whose own observation keeps only what the client read."""

    profile: str
    connection: int | None
    carrier: Carrier
    name: str  # of the push or the call
    raw: Raw


class PlayFailed(OnConnection, frozen=True):
    """The bot raised an exception while it chose from its last view."""


class ActionSent(OnConnection, frozen=True):
    hand: int
    action: Action
    provoked: bool = False


class ActionAnswered(OnConnection, frozen=True):
    code: str | None


class ActionUnanswered(OnConnection, frozen=True):
    """The action is in doubt: it may or may not have been played."""


class OnCall(Observation, frozen=True):
    call: Call


class CallSent(OnCall, frozen=True):
    pass


class CallAnswered(OnCall, frozen=True):
    body: Raw


class CallRefused(OnCall, frozen=True):
    code: str
    words: str
    status: int | None = None  # None from the hub
    trace_id: str | None = None
    will_retry: bool = False


class CallFailed(OnCall, frozen=True):
    failure: Failure
    will_retry: bool = False


class CallDropped(OnCall, frozen=True):
    """Its connection ended, or we stopped waiting."""


def _kinds(base: type[Observation]) -> list[type[Observation]]:
    return [kind for child in base.__subclasses__() for kind in _kinds(child) or [child]]


OBSERVATIONS = tuple(_kinds(Observation))
