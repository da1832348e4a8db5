"""HTTP: a bounded pool whose requests are timed without the wait for it, and a single kept connection."""

import asyncio
import errno
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from socket import gaierror
from ssl import SSLContext, SSLError
from types import SimpleNamespace

import aiohttp
import msgspec

from botclients.cycles import drop_tracebacks
from botclients.rooms.decoding import failure
from botclients.rooms.errors import ContractMismatch, Unreachable
from botclients.signalr.negotiate import read_at_most
from botclients.text import QUOTE_LIMIT, printable

# The lobby list has no paging: this holds about 50,000 rooms.
MAX_BODY_BYTES = 16 << 20
# A request may wait this many of its timeouts for a free connection.
_POOL_PATIENCE = 4
# Only the server may end a kept connection, so our own limit on its idle time is out of reach.
_KEPT_SECONDS = 365 * 86400.0


class Exchange:
    """One request. Its clock and its timeout both stand still while it waits for our own pool."""

    def __init__(self, call: str, timeout: float) -> None:
        self.call = call
        self.cookie = ""  # what the answer set, as the value of a Cookie header
        self.body = b""
        self.sent = False
        self._timeout = timeout
        self._deadline = asyncio.timeout(timeout)
        self._started = time.perf_counter()
        self._queued_at: float | None = None

    @property
    def seconds(self) -> float:
        return (self._queued_at or time.perf_counter()) - self._started

    async def run(
        self, session: aiohttp.ClientSession, method: str, url: str, headers: Mapping[str, str], body: object
    ) -> bytes:
        """The body of a 2xx answer. Anything else raises a `RoomsError`."""
        data = None
        if body is not None:
            data = msgspec.json.encode(body)
            headers = {**headers, "Content-Type": "application/json"}
        try:
            async with (
                self._deadline,
                session.request(
                    method, url, headers=headers, data=data, allow_redirects=False, trace_request_ctx=self
                ) as response,
            ):
                answer = await read_at_most(response, MAX_BODY_BYTES)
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
            number = getattr(error, "errno", None)
            # As a browser does, aiohttp repeats a GET, PUT or DELETE whose connection broke. If the repeat
            # cannot connect, the first try may still have run, which a refused connection would deny.
            if self.sent and number == errno.ECONNREFUSED:
                raise Unreachable(self.call, "the server closed the connection", errno.ECONNRESET) from None
            raise Unreachable(self.call, printable(str(error), QUOTE_LIMIT), number) from None
        finally:
            # The deadline holds the task, which may end with an error whose traceback holds this exchange.
            del self._deadline
        self.body = answer
        if not 200 <= response.status < 300:
            raise failure(self.call, response.status, answer)
        if len(answer) > MAX_BODY_BYTES:
            raise ContractMismatch(self.call, "$", f"an answer of more than {MAX_BODY_BYTES >> 20} MiB")
        if "Set-Cookie" in response.headers:
            self.cookie = "; ".join(f"{name}={c.coded_value}" for name, c in response.cookies.items())
        return answer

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


async def _on_queue(_: aiohttp.ClientSession, context: SimpleNamespace, event: object) -> None:
    exchange = context.trace_request_ctx
    if isinstance(exchange, Exchange):
        if isinstance(event, aiohttp.TraceConnectionQueuedStartParams):
            exchange.join_queue()
        else:
            exchange.leave_queue()


async def _on_sent(_: aiohttp.ClientSession, context: SimpleNamespace, event: object) -> None:
    if isinstance(context.trace_request_ctx, Exchange):
        context.trace_request_ctx.sent = True


def open_session(
    ssl: SSLContext | None = None, limit: int = 200, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()
) -> aiohttp.ClientSession:
    """A session for any number of bots: it keeps no cookies and takes no proxy from the environment."""
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_queued_start.append(_on_queue)
    tracing.on_connection_queued_end.append(_on_queue)
    tracing.on_request_headers_sent.append(_on_sent)
    return _session(aiohttp.TCPConnector(limit=limit, ssl=ssl or True), tracing, middlewares)


def _session(
    connector: aiohttp.TCPConnector,
    tracing: aiohttp.TraceConfig,
    middlewares: Sequence[aiohttp.ClientMiddlewareType] = (),
) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=connector,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),  # each call has its own
        trust_env=False,
        trace_configs=[tracing],
        middlewares=middlewares,
    )


@dataclass(frozen=True)
class Answer:
    status: int
    location: str
    body: bytes  # It is cut one byte past the limit that was asked for.


class NotHttp(OSError):
    """What came back is not an HTTP answer."""


class KeptConnection:
    """GETs on one kept-alive connection, one at a time, with no proxy, no redirects and no second tries.

    A connection that the server dropped fails the next `get`, so even a restart between two of them shows.
    """

    def __init__(self, ssl: SSLContext | None = None) -> None:
        self._ssl = ssl
        self._session: aiohttp.ClientSession | None = None
        self._connected = False

    async def get(self, url: str, timeout: float, limit: int) -> Answer:
        """Raises an OSError as a plain socket would, a TimeoutError, or `NotHttp`."""
        session = self._session = self._session or self._open()
        kept = False
        try:
            async with asyncio.timeout(timeout), session.get(url, allow_redirects=False) as response:
                body = await read_at_most(response, limit)
            kept = len(body) <= limit and _stays_open(response)
            return Answer(response.status, response.headers.get("Location", ""), body)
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
        connector = aiohttp.TCPConnector(ssl=self._ssl or True, keepalive_timeout=_KEPT_SECONDS)
        return _session(connector, tracing)

    async def _connect_only_once(self, *_: object) -> None:
        """aiohttp quietly replaces a connection that was dropped, both before a GET and during it."""
        if self._connected:
            raise ConnectionResetError(errno.ECONNRESET, "the server closed the connection")
        self._connected = True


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
