"""Records of SignalR's JSON protocol, and the WebSocket that carries them."""

import asyncio
import socket
import struct
from enum import IntEnum

import msgspec
from msgspec.json import encode

END = b"\x1e"
MAX_RECORD_BYTES = 16 * 1024
FRAGMENT_BYTES = 4096
CLOSE_WAIT_S = 5.0
PING = b'{"type":6}' + END
CLOSE_WITH_ERROR = b'{"type":7,"error":"Connection closed with an error.","allowReconnect":true}' + END
HANDSHAKE_CANCELED = b'{"error":"Handshake was canceled."}' + END
_MOST_UNSENT_BYTES = 4 * 1024 * 1024
_FINAL, _TEXT, _CONTINUATION = 0x80, 0x1, 0x0
_CLOSE_1000 = b"\x88\x02\x03\xe8"


class Kind(IntEnum):
    INVOCATION = 1
    STREAM_ITEM = 2
    COMPLETION = 3
    STREAM_INVOCATION = 4
    CANCEL = 5
    PING = 6
    CLOSE = 7
    ACK = 8
    SEQUENCE = 9


class Handshake(msgspec.Struct):
    protocol: str
    version: int


class Record(msgspec.Struct, rename="camel"):
    type: int
    invocation_id: str | None = None
    target: str | None = None
    arguments: list[msgspec.Raw] | None = None
    sequence_id: int | None = None


def record(**fields: object) -> bytes:
    return encode(fields) + END


def push(target: str, *arguments: object) -> bytes:
    return encode({"type": 1, "target": target, "arguments": arguments}) + END


def _frame(first_byte: int, payload: bytes) -> bytes:
    if len(payload) < 126:
        return bytes((first_byte, len(payload))) + payload
    return struct.pack("!BBH", first_byte, 126, len(payload)) + payload


def text_frames(message: bytes) -> bytes:
    if len(message) <= FRAGMENT_BYTES:
        return _frame(_FINAL | _TEXT, message)
    starts = range(0, len(message), FRAGMENT_BYTES)
    return b"".join(
        _frame(
            (_CONTINUATION if start else _TEXT) | (_FINAL if start == starts[-1] else 0),
            message[start : start + FRAGMENT_BYTES],
        )
        for start in starts
    )


class Socket:
    """The writing half of an upgraded connection. aiohttp reads it, but cannot write fragments."""

    __slots__ = ("_batch", "_loop", "closing", "transport")

    def __init__(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self.closing = False
        self._loop = asyncio.get_running_loop()
        self._batch: list[bytes] = []

    def write(self, data: bytes) -> None:
        """The records of one turn of the loop leave as one message."""
        if not self._batch:
            self._loop.call_soon(self._flush)
        self._batch.append(data)

    def _flush(self) -> None:
        if self._batch and not self.closing and not self.transport.is_closing():
            self.transport.write(text_frames(b"".join(self._batch)))
            if self.transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
                self.reset()
        self._batch.clear()

    def close(self) -> None:
        """Sends the close frame; a peer that does not answer it is cut off."""
        self._flush()
        if not self.closing and not self.transport.is_closing():
            self.transport.write(_CLOSE_1000)
            self._loop.call_later(CLOSE_WAIT_S, self.transport.abort)
        self.closing = True

    def reset(self) -> None:
        if not self.transport.is_closing():
            no_linger = struct.pack("ii", 1, 0)
            self.transport.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_linger)
        self.closing = True
        self.transport.abort()
