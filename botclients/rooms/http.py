"""HTTP: a request that is timed without its wait for the pool, and a single kept connection."""

import asyncio
import errno
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass
from socket import gaierror
from ssl import SSLContext, SSLError

import aiohttp
import msgspec

from botclients.browser.cookies import Cookies
from botclients.browser.fetch import fetch
from botclients.browser.limits import Limit, limit_of
from botclients.browser.pool import HungUp, Try, session_on
from botclients.cycles import drop_tracebacks
from botclients.rooms.decoding import failure
from botclients.rooms.errors import ContractMismatch, Unreachable
from botclients.text import QUOTE_LIMIT, printable

# The lobby list has no paging: this holds about 50,000 rooms.
MAX_BODY_BYTES = 16 << 20
# A request may wait this many of its timeouts for a free connection.
_POOL_PATIENCE = 4
# Only the server may end a kept connection, so our own limit on its idle time is out of reach.
_KEPT_SECONDS = 365 * 86400.0


class Exchange(Try):
    """One request. Its clock and its timeout both stand still while it waits for our own pool."""

    _deadline: asyncio.Timeout

    def __init__(self, call: str, timeout: float) -> None:
        self.call = call
        self.set_cookies: dict[str, str] = {}  # what the answer set, by name
        self.body = b""
        self._timeout = timeout
        self._started = time.perf_counter()
        self._queued_at: float | None = None

    @property
    def seconds(self) -> float:
        return (self._queued_at or time.perf_counter()) - self._started

    async def run(
        self,
        session: aiohttp.ClientSession,
        method: str,
        url: str,
        headers: Mapping[str, str],
        cookies: Cookies,
        body: object = None,
        repeat: bool = True,
    ) -> bytes:
        """The body of a 2xx answer. Anything else raises a `RoomsError`. For `repeat`, see `fetch`."""
        data = None
        if body is not None:
            data = msgspec.json.encode(body)
            headers = {**headers, "Content-Type": "application/json"}
        self._started, self._deadline = time.perf_counter(), asyncio.timeout(self._timeout)
        try:
            async with self._deadline:
                response, answer = await fetch(
                    session, method, url, headers, cookies, MAX_BODY_BYTES, self, repeat=repeat, data=data
                )
        except TimeoutError as error:
            drop_tracebacks(error)
            waited = "no free connection" if self._queued_at else f"no answer within {self._timeout:g} s"
            raise Unreachable(self.call, waited, timed_out=True) from None
        except aiohttp.ClientResponseError as error:
            drop_tracebacks(error)
            # None of these is chained: aiohttp's errors carry the request's headers.
            raise ContractMismatch(self.call, "$", "the answer is not HTTP") from None
        except (aiohttp.ClientError, OSError) as error:
            drop_tracebacks(error)
            raise self._unreachable(error) from None
        finally:
            # The deadline holds the task, which may end with an error whose traceback holds this exchange.
            del self._deadline
        self.body = answer
        if not 200 <= response.status < 300:
            limit = limit_of(response.status, response.headers.items())
            raise failure(self.call, response.status, answer, limit)
        if len(answer) > MAX_BODY_BYTES:
            raise ContractMismatch(self.call, "$", f"an answer of more than {MAX_BODY_BYTES >> 20} MiB")
        if "Set-Cookie" in response.headers:
            self.set_cookies = {name: it.coded_value for name, it in response.cookies.items()}
        return answer

    def _unreachable(self, cause: Exception) -> Unreachable:
        error = Unreachable(self.call, printable(str(cause), QUOTE_LIMIT), getattr(cause, "errno", None))
        error.on_kept_connection = self.on_kept_connection and isinstance(cause, HungUp)
        return error

    def join_queue(self) -> None:
        self._queued_at = time.perf_counter()
        self._allow(self._timeout * _POOL_PATIENCE)

    def leave_queue(self) -> None:
        self._started = time.perf_counter() - self.seconds
        self._queued_at = None
        self._allow(self._timeout - self.seconds)

    def _allow(self, seconds: float) -> None:
        if not self._deadline.expired():
            self._deadline.reschedule(asyncio.get_running_loop().time() + seconds)


@dataclass(frozen=True)
class Answer:
    status: int
    location: str
    body: bytes  # It is cut one byte past the limit that was asked for.
    limit: Limit | None = None


class NotHttp(OSError):
    """What came back is not an HTTP answer."""


class KeptConnection:
    """GETs on one kept-alive connection, one at a time, with no proxy and no second tries.

    A connection that the server dropped fails the next `get`, so even a restart between two of them shows.
    """

    def __init__(self, ssl: SSLContext | None = None) -> None:
        self._ssl = ssl
        self._session: aiohttp.ClientSession | None = None
        self._connected = False
        self._cookies = Cookies()

    @property
    def is_kept(self) -> bool:
        return self._session is not None

    async def get(self, url: str, timeout: float, limit: int) -> Answer:
        """Raises an OSError as a plain socket would, a TimeoutError, or `NotHttp`."""
        session = self._session = self._session or self._open()
        kept = False
        try:
            async with asyncio.timeout(timeout):
                response, body = await fetch(
                    session, "GET", url, {}, self._cookies, limit, Try(), repeat=False
                )
            kept = len(body) <= limit and _stays_open(response)
            status, headers = response.status, response.headers
            return Answer(status, headers.get("Location", ""), body, limit_of(status, headers.items()))
        except aiohttp.ClientError as error:
            raise _plain_error(error) from None
        finally:
            if not kept:
                await self.close()

    async def close(self) -> None:
        session, self._session, self._connected = self._session, None, False
        if session is not None:
            await session.close()

    def _open(self) -> aiohttp.ClientSession:
        tracing = aiohttp.TraceConfig()
        tracing.on_connection_create_start.append(self._connect_only_once)
        tracing.on_request_end.append(self._note_an_announced_end)
        connector = aiohttp.TCPConnector(ssl=self._ssl or True, keepalive_timeout=_KEPT_SECONDS)
        return session_on(connector, tracing)

    async def _connect_only_once(self, *_: object) -> None:
        """aiohttp quietly replaces a connection that was dropped, both before a GET and during it."""
        if self._connected:
            raise ConnectionResetError(errno.ECONNRESET, "the server closed the connection")
        self._connected = True

    async def _note_an_announced_end(self, _: object, __: object, end: aiohttp.TraceRequestEndParams) -> None:
        self._connected = _stays_open(end.response)


def _stays_open(response: aiohttp.ClientResponse) -> bool:
    headers = response.headers
    # A body with neither header ends when the connection does.
    has_an_end = "Content-Length" in headers or "Transfer-Encoding" in headers
    option = headers.get("Connection", "").lower()
    if response.version == aiohttp.HttpVersion10:
        return has_an_end and "keep-alive" in option
    return has_an_end and "close" not in option


def _plain_error(error: aiohttp.ClientError) -> OSError:
    """Returns the cause that aiohttp wrapped. Its own errors carry the request's headers."""
    if isinstance(error, aiohttp.ClientResponseError):
        return NotHttp("the answer is not HTTP")
    if isinstance(error, aiohttp.ServerDisconnectedError | aiohttp.ClientPayloadError):
        return ConnectionResetError(errno.ECONNRESET, "the server closed the connection")
    cause = error.__cause__
    if isinstance(cause, SSLError | gaierror):
        return cause
    if isinstance(cause, OSError):
        # Given a number, OSError makes the subclass that belongs to it.
        return OSError(cause.errno, os.strerror(cause.errno)) if cause.errno else cause
    return OSError(printable(str(error), QUOTE_LIMIT))
