"""What went wrong in a step, and what to do about it."""

from botclients.bots import StrategyFailed, TableEnded
from botclients.rooms import ContractMismatch, Refused, RoomsError, ServerFault
from botclients.rooms.codes import INVITE_LIMIT, INVITEE_LIMIT
from botclients.rooms.mailpit import CALL as MAILPIT
from botclients.rooms.mailpit import NoCode
from botclients.signalr import CallLost, ConnectFailed, HubError
from harness.base.errors import CannotStart

_CONTRACT = (
    "This build does not send what the harness relies on. If the change is meant, it breaks the platform's "
    "clients too: update the models in botclients. Otherwise mend the server."
)
_LIMIT = (
    "Wait a minute, or raise the limit: a proxy's in its own settings, "
    "and the platform's with dashboards/platform.override.yml."
)
_INVITATIONS = "Wait an hour, or raise the limit with dashboards/platform.override.yml."
_BY_CODE = {
    "http_401": "The server does not know the bots' device or session: see that the proxy passes cookies on.",
    "game_not_rooms": "A new database reads its game catalogue within 20 s: try again, or start `games`.",
    "rules_unavailable": "The API cannot fetch the game's rules: start the `games` service.",
    "too_many_rooms": "The bots still host rooms, or Rooms__MaxRoomsPerHost is 0: try rooms-harness cleanup.",
}


class Fault(Exception):
    def __init__(self, found: str, advice: str = "") -> None:
        super().__init__(found)
        self.advice = advice


class OutOfReach(Fault):
    """No rooms server answers, or no Mailpit, so nothing can be said of the contract."""


class Limited(Fault):
    """A limit stopped the step, which says nothing of the server."""


def limited(cause: object) -> Limited:
    return Limited(f"a rate limit was met: {cause}", _LIMIT)


EXPECTED_ERRORS = (
    Fault,
    RoomsError,
    ConnectFailed,
    HubError,
    CallLost,
    CannotStart,
    TableEnded,
    StrategyFailed,
)


def explain(error: Exception) -> Fault:
    match error:
        case Fault():
            return error
        case RoomsError() | ConnectFailed() if error.limit is not None:
            return limited(error)
        case CallLost() if error.end.limit is not None:
            return limited(error)
        case Refused() if error.code in (INVITE_LIMIT, INVITEE_LIMIT):
            return Limited(f"a limit on invitations was met: {error}", _INVITATIONS)
        case RoomsError() if error.call == MAILPIT and not isinstance(error, NoCode):
            return OutOfReach(str(error), "See that --mailpit names a Mailpit, and read its log.")
        case ContractMismatch():
            return Fault(f"contract mismatch in {error.call} at {error.path}: {error.message}", _CONTRACT)
        case Refused() | ServerFault():
            trace = f" (trace {error.trace_id})" if error.trace_id else ""
            return Fault(f"{error}{trace}", _BY_CODE.get(error.code, ""))
    return Fault(str(error))


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise Fault(otherwise)
