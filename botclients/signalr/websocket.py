"""One WebSocket as a stream of bytes: websockets' sans-I/O protocol on an asyncio transport."""

import asyncio
import functools
import ssl
import typing
from collections.abc import Callable, Mapping

from websockets.client import ClientProtocol
from websockets.exceptions import InvalidStatus
from websockets.http11 import Response
from websockets.protocol import State
from websockets.uri import parse_uri

from botclients.browser.cookies import Cookies
from botclients.browser.limits import limit_of
from botclients.cycles import drop_tracebacks
from botclients.signalr import stamped
from botclients.signalr.framing import SILENT_LOGGER, Framing, stop_parser, text_frame
from botclients.signalr.outcomes import ConnectFailed
from botclients.signalr.poller import BeforeHeartbeat, Bounds, ReadLate
from botclients.signalr.records import HEARTBEAT
from botclients.signalr.settings import HubSettings
from botclients.signalr.stamped import StampedTransport
from botclients.text import QUOTE_LIMIT, printable

_MAX_UNSENT_BYTES = 4 << 20


class SocketOwner(typing.Protocol):
    """Hears of a socket from its upgrade until it is lost, fails, or the owner lets it go."""

    def socket_opened(self, socket: "WebSocket") -> None: ...

    def socket_data(self, data: bytes, arrival: Bounds | None) -> None: ...

    def socket_lost(self, said_goodbye: bool) -> None: ...

    def socket_fault(self, detail: str) -> None: ...


@functools.cache
def _default_tls() -> ssl.SSLContext:
    return ssl.create_default_context()


async def dial(
    owner: SocketOwner,
    url: str,
    headers: Mapping[str, str],
    cookies: Cookies,
    settings: HubSettings,
) -> None:
    """Connect and upgrade, or raise `ConnectFailed`. The socket is handed over by `owner.socket_opened`."""
    loop = asyncio.get_running_loop()
    uri = parse_uri(url)
    upgrade = ClientProtocol(uri, logger=SILENT_LOGGER)
    request = upgrade.connect()
    request.headers.update(cookies.added_to(headers, url))
    upgrade.send_request(request)
    upgraded: asyncio.Future[ConnectFailed | None] = loop.create_future()
    socket = WebSocket(
        owner, upgrade, upgraded, settings.max_record_bytes, functools.partial(cookies.keep, url)
    )
    try:
        context = (settings.ssl or _default_tls()) if uri.secure else None
        if settings.poller is None:
            await loop.create_connection(lambda: socket, uri.host, uri.port, ssl=context)
        else:
            await stamped.connect(settings.poller, socket, uri.host, uri.port, context)
        if failure := await upgraded:
            raise failure
    except OSError as error:
        socket.abort()
        drop_tracebacks(error)
        raise ConnectFailed(f"the WebSocket did not connect: {error}", errno=error.errno) from None
    except BaseException:
        socket.abort()
        raise
    finally:
        # The failure's traceback holds this frame, so the frame must not hold the failure.
        failure = None
        del upgraded


def _refusal(error: Exception) -> ConnectFailed:
    message = f"the WebSocket upgrade failed: {printable(str(error), QUOTE_LIMIT)}"
    if not isinstance(error, InvalidStatus):
        return ConnectFailed(message)
    status = error.response.status_code
    return ConnectFailed(message, status, limit=limit_of(status, error.response.headers.raw_items()))


class WebSocket(asyncio.Protocol):
    __slots__ = ("_congested", "_keep_cookies", "_owner", "_transport", "_upgrade", "_waiter", "framing")

    def __init__(
        self,
        owner: SocketOwner,
        upgrade: ClientProtocol,
        upgraded: asyncio.Future[ConnectFailed | None],
        max_bytes: int,
        keep_cookies: Callable[[list[str]], None],
    ) -> None:
        self._keep_cookies: Callable[[list[str]], None] | None = keep_cookies
        self._owner: SocketOwner | None = owner
        self._upgrade: ClientProtocol | None = upgrade
        # Waits first for the upgrade, and last for the close.
        self._waiter: asyncio.Future[ConnectFailed | None] | None = upgraded
        self._transport: asyncio.Transport | StampedTransport | None = None
        # Apart from the upgrade, so that its headers can be freed. A frame may hold a batch of records.
        self.framing = Framing(4 * max_bytes)
        self._congested = False

    def send(self, data: bytes) -> None:
        # The owner may not have heard yet of a close frame that came behind the record it is answering.
        if self._is_open():
            # A whole text frame changes no state of the protocol, whose queue would only cost time.
            self._write(text_frame(data))

    def set_reading(self, reading: bool) -> None:
        if self._transport is not None and not self._transport.is_closing():
            if reading:
                self._transport.resume_reading()
            else:
                self._transport.pause_reading()

    def abort(self) -> None:
        """Drop the socket with no WebSocket close, which would end a stateful connection."""
        transport = self._transport
        self._owner = self._transport = None
        for protocol in filter(None, (self.framing.protocol, self._upgrade)):
            stop_parser(protocol)
        if transport is not None:
            transport.abort()

    async def close(self, last_words: bytes, timeout: float) -> None:
        self._owner = None
        try:
            if self._is_open():
                closed = self._waiter = asyncio.get_running_loop().create_future()
                self.set_reading(True)
                protocol = self.framing.needed_protocol()
                protocol.send_text(last_words)
                protocol.send_close()
                self._flush()
                await asyncio.wait([closed], timeout=timeout)
        finally:
            self.abort()

    def connection_made(self, transport: asyncio.BaseTransport | StampedTransport) -> None:
        self._transport = typing.cast(asyncio.Transport | StampedTransport, transport)
        if self._owner is None or self._upgrade is None:
            self.abort()
            return
        if not isinstance(self._transport, StampedTransport):
            # Under its limit, uvloop holds a write until the loop's turn ends, which would count as latency.
            self._transport.set_write_buffer_limits(0)
        self._transport.write(b"".join(self._upgrade.data_to_send()))

    def data_received(self, data: bytes, arrival: Bounds | None = None, last: Bounds | None = None) -> None:
        framing = self.framing
        if self._upgrade is not None and self._transport is not None:
            data = self._read_upgrade(self._upgrade, data)
        if not data or self._transport is None:
            return
        payload = framing.receive(data)
        # Only the frame that ended the read has the time of the read's last byte.
        cut = 0 if last is arrival else len(payload) - framing.last_bytes
        if cut and self._owner is not None:
            if type(arrival) is ReadLate and HEARTBEAT.fullmatch(payload, cut):
                arrival = BeforeHeartbeat(arrival)
            self._owner.socket_data(payload[:cut], arrival)
        if cut < len(payload) and self._owner is not None:
            self._owner.socket_data(payload[cut:], last)
        if framing.said_goodbye:
            # Left unanswered: after a crossed resume, the answer would end the connection for good.
            self._lose(said_goodbye=True)
        elif framing.fault is not None:
            self._fail(f"a bad WebSocket frame: {printable(str(framing.fault), QUOTE_LIMIT)}")
        elif framing.protocol is not None and framing.protocol.writes:
            self._flush()

    def connection_lost(self, error: Exception | None) -> None:
        self._transport = None
        drop_tracebacks(error)
        if (upgrade := self._upgrade) is not None:
            if self._owner is not None:
                upgrade.receive_eof()  # The body of a refusal may last until the connection ends.
                if isinstance(upgrade.handshake_exc, InvalidStatus):
                    self._release(_refusal(upgrade.handshake_exc))
            errno = getattr(error, "errno", None)
            self._release(ConnectFailed("the server hung up during the WebSocket upgrade", errno=errno))
            self.abort()
        else:
            self._lose(said_goodbye=False)

    def pause_writing(self) -> None:
        self._congested = True

    def resume_writing(self) -> None:
        self._congested = False

    def _read_upgrade(self, upgrade: ClientProtocol, data: bytes) -> bytes:
        """Feed the response line by line, and return the frames that came behind it."""
        start = 0
        while start < len(data) and upgrade.state is State.CONNECTING and upgrade.handshake_exc is None:
            end = data.find(b"\n", start) + 1 or len(data)
            upgrade.receive_data(data[start:end])
            start = end
        for event in upgrade.events_received():
            if isinstance(event, Response) and self._keep_cookies is not None:
                self._keep_cookies(event.headers.get_all("Set-Cookie"))
        if upgrade.handshake_exc is not None:
            self._release(_refusal(upgrade.handshake_exc))
            self.abort()
        elif self._waiter is not None and self._waiter.cancelled():
            self.abort()
        elif upgrade.state is State.OPEN and self._owner is not None:
            self._upgrade = self._keep_cookies = None
            stop_parser(upgrade)
            self._release(None)
            self._owner.socket_opened(self)
        return data[start:]

    def _is_open(self) -> bool:
        protocol = self.framing.protocol
        return self._transport is not None and (protocol is None or protocol.state is State.OPEN)

    def _flush(self) -> None:
        self._write(b"".join(self.framing.needed_protocol().data_to_send()))

    def _write(self, data: bytes) -> None:
        transport = self._transport
        if transport is None or transport.is_closing():
            return
        transport.write(data)
        if self._congested and transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            self._fail("the server keeps sending but does not read")

    def _release(self, failure: ConnectFailed | None) -> None:
        waiter, self._waiter = self._waiter, None
        if waiter is not None and not waiter.done():
            waiter.set_result(failure)

    def _lose(self, said_goodbye: bool) -> None:
        owner = self._owner
        self.abort()
        self._release(None)
        if owner is not None:
            owner.socket_lost(said_goodbye)

    def _fail(self, detail: str) -> None:
        owner = self._owner
        self.abort()
        self._release(None)
        if owner is not None:
            owner.socket_fault(detail)
