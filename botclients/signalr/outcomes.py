"""How connections and calls end."""

import re
from dataclasses import dataclass
from enum import Enum

from botclients.browser.limits import Limit
from botclients.text import QUOTE_LIMIT, printable

_HUB_EXCEPTION_CODE = re.compile(r"HubException: ([\w.-]{1,64})\Z", re.ASCII)
_BARE_ERROR = re.compile(r"An unexpected error occurred invoking '\w+' on the server\.")


class EndReason(Enum):
    CLOSED = "closed"  # we said goodbye
    ABANDONED = "abandoned"  # we dropped it without a word
    SERVER_CLOSED = "server_closed"  # a Close record came
    LOST = "lost"  # the socket went, and there was no resume or it failed
    SILENT = "silent"  # nothing came for the server timeout
    CALL_TIMEOUT = "call_timeout"
    PROTOCOL = "protocol"  # the server sent what no SignalR server may


@dataclass(frozen=True)
class ConnectionEnd:
    reason: EndReason
    detail: str
    # Whether the platform's own client would now start its retry schedule.
    allow_reconnect: bool
    # The HTTP status, or the system's error, that turned a resume away.
    status: int | None = None
    errno: int | None = None
    limit: Limit | None = None


class ConnectFailed(Exception):
    """Negotiate, the upgrade or the handshake failed. `status` is the HTTP status that refused us, if any."""

    def __init__(
        self,
        message: str,
        status: int | None = None,
        errno: int | None = None,
        timed_out: bool = False,
        limit: Limit | None = None,
    ) -> None:
        super().__init__(message)
        self.message = message
        self.status = status
        self.errno = errno
        self.timed_out = timed_out
        self.limit = limit  # set if the answer only limited us


class HubError(Exception):
    """The call completed with an error. `code` is the text of a HubException, when that is a single word."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code

    @property
    def bare(self) -> bool:
        """Whether the method threw something other than a HubException, of which the server tells nothing."""
        return _BARE_ERROR.fullmatch(self.message) is not None

    @classmethod
    def from_completion(cls, error: str) -> "HubError":
        match = _HUB_EXCEPTION_CODE.search(error)
        return cls(printable(error, QUOTE_LIMIT), match[1] if match else None)


class CallLost(Exception):
    """The connection ended first. If the call was `sent`, the server may or may not have run it."""

    def __init__(self, end: ConnectionEnd, sent: bool) -> None:
        super().__init__(
            f"the connection ended {'after' if sent else 'before'} the call was sent: {end.detail}"
        )
        self.end = end
        self.sent = sent


class TooManyCalls(Exception):
    """The caller queued more calls than a connection holds. The server is not at fault."""


class ProtocolFault(Exception):
    """The server broke the protocol. Users of a connection see this as `EndReason.PROTOCOL`."""
