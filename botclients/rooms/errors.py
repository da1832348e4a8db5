"""Why a call to the rooms platform gave no answer. No message holds a cookie or a token."""

from botclients.browser.limits import Limit


class RoomsError(Exception):
    """`call` is the name of the method, or of the push, that went wrong."""

    limit: Limit | None = None  # set if the answer only limited us

    def __init__(self, call: str, message: str) -> None:
        super().__init__(f"{call}: {message}")
        self.call = call
        self.message = message


class Refused(RoomsError):
    """A 4xx. `code` is the platform's refusal code, or `http_<status>`; `field` is the input it blames."""

    def __init__(
        self, call: str, status: int, code: str, field: str | None = None, trace_id: str | None = None
    ) -> None:
        super().__init__(call, f"refused with HTTP {status} {code}" + (f" for {field}" if field else ""))
        self.status = status
        self.code = code
        self.field = field
        self.trace_id = trace_id


class ServerFault(RoomsError):
    """A 5xx, or a redirect, which is never followed."""

    def __init__(self, call: str, status: int, code: str, trace_id: str | None = None) -> None:
        note = ", a redirect, which is not followed" if 300 <= status < 400 else f" {code}"
        super().__init__(call, f"the server answered HTTP {status}{note}")
        self.status = status
        self.code = code
        self.trace_id = trace_id


class Unreachable(RoomsError):
    """No whole answer came. The call may or may not have run."""

    # A kept connection ended before any of the answer came, as when a proxy has just closed it.
    on_kept_connection = False

    def __init__(self, call: str, message: str, errno: int | None = None, timed_out: bool = False) -> None:
        super().__init__(call, message)
        self.errno = errno
        self.timed_out = timed_out


class ContractMismatch(RoomsError):
    """The answer is not what the platform sends. `path` names the place, such as `$.seatList[0].seat`."""

    def __init__(self, call: str, path: str, message: str) -> None:
        super().__init__(call, f"{message} (at {path})")
        self.path = path
