"""Kept connections, which a proxy may close at any moment, also while a request is on its way."""

import errno
from collections.abc import Sequence
from ssl import SSLContext
from types import SimpleNamespace
from typing import Any

import aiohttp

# A request with this header goes out on a new connection, which no proxy can have closed for being idle.
OWN_CONNECTION = {"Connection": "close"}
# A proxy's policies and sign-in cookies can be longer than the 8 kB that aiohttp takes by default.
_LONGEST_HEADER = 64 * 1024


class Try:
    """One try of a request. The session tells it what happens in the pool."""

    on_kept_connection = False

    def join_queue(self) -> None:
        """It has to wait for a free connection."""

    def leave_queue(self) -> None:
        """That wait is over."""


class HungUp(aiohttp.ClientError):
    """The connection ended before any of the answer came, so the request may or may not have run."""

    errno = errno.ECONNRESET


class _Pool(aiohttp.TCPConnector):
    def __init__(self, limit: int, ssl: SSLContext | bool) -> None:
        super().__init__(limit=limit, ssl=ssl)
        self._unkept = aiohttp.TCPConnector(limit=limit, ssl=ssl, force_close=True)

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Any:
        if req.headers.get("Connection") == "close":
            return await self._unkept.connect(req, *args, **kwargs)
        return await super().connect(req, *args, **kwargs)

    async def close(self, **kwargs: Any) -> None:
        try:
            await self._unkept.close(**kwargs)
        finally:
            await super().close(**kwargs)


async def _try_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """On these errors aiohttp would quietly repeat a GET, a PUT or a DELETE. It does not know ours."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ServerDisconnectedError, aiohttp.ClientOSError, ConnectionError) as error:
        number = getattr(error, "errno", None)
        # The message is the head of the answer, if a part of one came.
        silent = isinstance(getattr(error, "message", ""), str)
        if silent and number in (None, errno.ECONNRESET, errno.EPIPE, errno.ECONNABORTED):
            raise HungUp("the server closed the connection") from error
        raise _Broken(number) from error


class _Broken(aiohttp.ClientError):
    def __init__(self, number: int | None) -> None:
        super().__init__("the connection broke before the answer was whole")
        self.errno = number


async def _tell_try(_: aiohttp.ClientSession, context: SimpleNamespace, event: object) -> None:
    if isinstance(attempt := context.trace_request_ctx, Try):
        if isinstance(event, aiohttp.TraceConnectionQueuedStartParams):
            attempt.join_queue()
        elif isinstance(event, aiohttp.TraceConnectionQueuedEndParams):
            attempt.leave_queue()
        else:
            attempt.on_kept_connection = True


def open_session(
    ssl: SSLContext | None = None, limit: int = 200, middlewares: Sequence[aiohttp.ClientMiddlewareType] = ()
) -> aiohttp.ClientSession:
    """A session for any number of bots: it keeps no cookies and takes no proxy from the environment."""
    tracing = aiohttp.TraceConfig()
    tracing.on_connection_queued_start.append(_tell_try)
    tracing.on_connection_queued_end.append(_tell_try)
    tracing.on_connection_reuseconn.append(_tell_try)
    return session_on(_Pool(limit, ssl or True), tracing, (*middlewares, _try_once))


def session_on(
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
        max_field_size=_LONGEST_HEADER,
        max_line_size=_LONGEST_HEADER,
    )
