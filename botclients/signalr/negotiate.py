"""The HTTP request that comes before the WebSocket."""

from collections.abc import Mapping
from typing import NamedTuple

import aiohttp
import msgspec
from yarl import URL

from botclients.browser.cookies import Cookies
from botclients.browser.fetch import fetch
from botclients.browser.limits import limit_of
from botclients.browser.pool import Try
from botclients.cycles import drop_tracebacks
from botclients.signalr.outcomes import ConnectFailed
from botclients.signalr.records import DECODE_ERRORS
from botclients.signalr.settings import HubSettings
from botclients.text import QUOTE_LIMIT, printable

_MAX_REPLY_BYTES = 64 * 1024


class Negotiated(NamedTuple):
    connection_id: str
    socket_url: str  # holds the connection's token: never show it
    stateful: bool


class _Transport(msgspec.Struct):
    transport: str


class _Reply(msgspec.Struct, rename="camel"):
    connection_id: str | None = None
    connection_token: str | None = None
    available_transports: list[_Transport] = []
    use_stateful_reconnect: bool = False
    url: str | None = None
    error: str | None = None


async def negotiate(
    session: aiohttp.ClientSession,
    url: str,
    headers: Mapping[str, str],
    cookies: Cookies,
    settings: HubSettings,
) -> Negotiated:
    hub = URL(url)
    query = {**hub.query, "negotiateVersion": "1"}
    if settings.stateful:
        query["useStatefulReconnect"] = "true"
    address = hub.with_path(hub.raw_path.rstrip("/") + "/negotiate", encoded=True).with_query(query)
    tls = settings.ssl or True
    try:
        # It may be repeated, since the server forgets a token that nobody uses.
        response, body = await fetch(
            session, "POST", address, headers, cookies, _MAX_REPLY_BYTES, Try(), repeat=True, ssl=tls
        )
    except (aiohttp.ClientError, OSError) as error:
        drop_tracebacks(error)
        # Not chained: aiohttp's errors carry the request's headers.
        message = f"negotiate failed: {printable(str(error), QUOTE_LIMIT)}"
        raise ConnectFailed(message, errno=getattr(error, "errno", None)) from None
    if response.status != 200:
        limit = limit_of(response.status, response.headers.items())
        raise ConnectFailed(f"negotiate answered HTTP {response.status}", response.status, limit=limit)
    reply = _read_reply(body)
    if not reply.connection_id or not reply.connection_token:
        raise ConnectFailed("negotiate gave no connectionId and connectionToken")
    socket_url = hub.with_scheme("wss" if hub.scheme == "https" else "ws").with_fragment(None)
    return Negotiated(
        printable(reply.connection_id, QUOTE_LIMIT),
        str(socket_url.update_query(id=reply.connection_token)),
        settings.stateful and reply.use_stateful_reconnect,
    )


def _read_reply(body: bytes) -> _Reply:
    if len(body) > _MAX_REPLY_BYTES:
        raise ConnectFailed(f"negotiate answered with more than {_MAX_REPLY_BYTES} bytes")
    try:
        reply = msgspec.json.decode(body, type=_Reply)
    except DECODE_ERRORS as error:
        raise ConnectFailed(
            f"negotiate did not answer as SignalR does: {printable(str(error), QUOTE_LIMIT)}"
        ) from None
    if reply.error is not None:
        raise ConnectFailed(f"negotiate refused: {printable(reply.error, QUOTE_LIMIT)}")
    if reply.url is not None:
        raise ConnectFailed("negotiate redirects to another address, and redirects are not followed")
    if _Transport("WebSockets") not in reply.available_transports:
        raise ConnectFailed("negotiate does not offer WebSockets")
    return reply
