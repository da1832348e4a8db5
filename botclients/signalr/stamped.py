"""A TCP or TLS transport that tells when the kernel received each read, which no event loop's own does."""

import asyncio
import socket
import ssl
import struct
import typing
from math import inf
from mmap import mmap

from botclients.cycles import drop_tracebacks
from botclients.signalr.poller import LATE_S, READ_BYTES, Bounds, Poller, ReadLate, Stamps
from botclients.signalr.tls import TlsSession

_SO_TIMESTAMPNS = 35  # Python's socket module lacks the name.
_unpack_stamp = struct.Struct("ll").unpack
_STAMP_BYTES = 64
_ONLY_DATA = 1  # EPOLLIN, a name that only Linux has


class StampedProtocol(typing.Protocol):
    def connection_made(self, transport: "StampedTransport") -> None: ...

    def data_received(self, data: bytes, arrival: Bounds, last: Bounds) -> None:
        """All of `data` came within `arrival`, and its last byte within `last`."""

    def connection_lost(self, error: Exception | None) -> None: ...

    def pause_writing(self) -> None: ...

    def resume_writing(self) -> None: ...


async def connect(
    poller: Poller, protocol: StampedProtocol, host: str, port: int, context: ssl.SSLContext | None
) -> None:
    """As a loop's `create_connection`."""
    tls = None if context is None else TlsSession(context, host)
    tcp = await _reach(host, port)
    try:
        tcp.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        tcp.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        if tls is not None:
            await _shake_hands(tcp, tls)
        transport = StampedTransport(poller, tcp, tls, protocol)
    except BaseException:
        tcp.close()
        raise
    protocol.connection_made(transport)


async def _reach(host: str, port: int) -> socket.socket:
    """Tries each of the host's addresses in turn."""
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    failures = {}
    for family, *_, address in found:
        try:
            return await _connected(family, address)
        except OSError as error:
            drop_tracebacks(error)
            failures[error.errno] = error.strerror
    if len(failures) == 1:
        raise OSError(*failures.popitem())
    # No one error is the cause: that of an address which this machine lacks would pass for a limit of ours.
    raise OSError("; ".join(map(str, failures.values())))


async def _connected(family: int, address: tuple[typing.Any, ...]) -> socket.socket:
    tcp = socket.socket(family)
    try:
        tcp.setblocking(False)
        await asyncio.get_running_loop().sock_connect(tcp, address)
    except BaseException:
        tcp.close()
        raise
    return tcp


async def _shake_hands(tcp: socket.socket, tls: TlsSession) -> None:
    loop, data = asyncio.get_running_loop(), b""
    while not tls.shake_hands(data):
        await loop.sock_sendall(tcp, tls.to_send())
        if not (data := await loop.sock_recv(tcp, READ_BYTES)):
            raise ConnectionResetError("the server hung up during the TLS handshake")
    await loop.sock_sendall(tcp, tls.to_send())


class StampedTransport:
    """Has as much of `asyncio.Transport` as a WebSocket uses."""

    __slots__ = ("_behind", "_poller", "_protocol", "_reading", "_socket", "_tls", "_unsent")

    def __init__(
        self, poller: Poller, tcp: socket.socket, tls: TlsSession | None, protocol: StampedProtocol
    ) -> None:
        self._poller, self._socket, self._tls = poller, tcp, tls
        self._protocol: StampedProtocol | None = protocol
        self._unsent: bytearray | None = None
        self._behind = False  # bytes may be waiting from before the poller's last look
        self._reading = True
        poller.watch(tcp.fileno(), self)

    def is_closing(self) -> bool:
        return self._protocol is None

    def get_write_buffer_size(self) -> int:
        return len(self._unsent or b"")

    def pause_reading(self) -> None:
        self._reading = False
        self._poller.forget(self._socket.fileno())

    def resume_reading(self) -> None:
        if not self._reading:
            self._reading = self._behind = True
            self._poller.watch(self._socket.fileno(), self)

    def abort(self) -> None:
        self._close(None)

    def write(self, data: bytes) -> None:
        try:
            if self._tls is not None:
                data = self._tls.encrypt(data)
            if self._unsent is not None:
                self._unsent += data
                return
            sent = self._socket.send(data)
        except BlockingIOError:
            sent = 0
        except OSError as error:
            self._close(error)
            return
        if sent < len(data) and self._protocol is not None:
            self._unsent = bytearray(data[sent:])
            asyncio.get_running_loop().add_writer(self._socket.fileno(), self._write_more, self._unsent)
            self._protocol.pause_writing()

    def _write_more(self, unsent: bytearray) -> None:
        try:
            del unsent[: self._socket.send(unsent)]
        except BlockingIOError:
            return
        except OSError as error:
            self._close(error)
        if not unsent and self._protocol is not None:
            self._unsent = None
            asyncio.get_running_loop().remove_writer(self._socket.fileno())
            self._protocol.resume_writing()

    def fetch(self, buffer: mmap, events: int) -> tuple["StampedTransport", bytes | None, Stamps]:
        try:
            size, stamps, _, _ = self._socket.recvmsg_into((buffer,), _STAMP_BYTES)
        except BlockingIOError:
            return self, None, []
        except OSError as error:
            self._close(error)
            return self, None, []
        # The server's hanging up is stamped as data is, and its stamp replaces that of the last bytes.
        return self, buffer[:size], stamps if events == _ONLY_DATA else []

    def deliver(self, data: bytes, stamps: Stamps, window: Bounds, lead: float) -> None:
        arrival = last = window
        if self._behind or len(data) == READ_BYTES:
            arrival = last = (-inf, window[1])
            self._behind = len(data) == READ_BYTES
        elif stamps:
            # The kernel joins the segments that wait to be read, and keeps only the last one's stamp.
            seconds, nanoseconds = _unpack_stamp(stamps[0][2])
            stamp = seconds + nanoseconds * 1e-9 - lead
            # An earlier stamp is that of a segment that had to wait for a lost one.
            if window[0] <= stamp <= window[1]:
                arrival, last = (window[0], stamp), (stamp, stamp)
                if window[1] - window[0] > LATE_S:
                    arrival, last = ReadLate(arrival), ReadLate(last)
        if not data:
            self._close(None)
        elif self._tls is not None:
            self._decrypt(self._tls, data, arrival, last)
        elif self._protocol is not None:
            self._protocol.data_received(data, arrival, last)

    def _decrypt(self, tls: TlsSession, data: bytes, arrival: Bounds, last: Bounds) -> None:
        try:
            text, nothing_behind = tls.decrypt(data)
        except ssl.SSLError as error:
            self._close(error)
            return
        if text and self._protocol is not None:
            self._protocol.data_received(text, arrival, last if nothing_behind else arrival)
        if tls.ended:
            self._close(None)

    def _close(self, error: Exception | None) -> None:
        protocol, self._protocol = self._protocol, None
        if protocol is not None:
            loop = asyncio.get_running_loop()
            self._poller.forget(self._socket.fileno())
            if self._unsent is not None:
                loop.remove_writer(self._socket.fileno())
            self._socket.close()
            # The protocol may be in the middle of a write, so it hears of this afterwards.
            loop.call_soon(protocol.connection_lost, error)
