"""SignalR's JSON records: each is one object followed by the byte 0x1E."""

import re

import msgspec

from botclients.signalr.outcomes import ProtocolFault
from botclients.text import QUOTE_LIMIT, printable

SEPARATOR = b"\x1e"

INVOCATION, STREAM_ITEM, COMPLETION, STREAM_INVOCATION, CANCEL, PING, CLOSE, ACK, SEQUENCE = range(1, 10)

PING_RECORD = b'{"type":6}\x1e'
CLOSE_RECORD = b'{"type":7}\x1e'
# A server sends these by its timer, whatever it is answering.
HEARTBEAT = re.compile(rb'\{"type":(6|8,"sequenceId":\d+)\}\x1e')

# Everything that decoding hostile JSON can raise: deep nesting gives RecursionError.
DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class Record(msgspec.Struct, rename="camel", gc=False):
    """The fields of every record type in one shape. An absent JSON value is an empty `Raw`."""

    type: int
    target: str | None = None
    arguments: msgspec.Raw = msgspec.Raw()
    invocation_id: str | None = None
    result: msgspec.Raw = msgspec.Raw()
    error: str | None = None
    sequence_id: int | None = None
    allow_reconnect: bool = False


class _TypeOnly(msgspec.Struct):
    type: int


class _HandshakeReply(msgspec.Struct):
    error: str | None = None
    type: int | None = None


_decode = msgspec.json.Decoder(Record).decode
_encode = msgspec.json.Encoder().encode


def decode_record(line: bytes) -> Record:
    try:
        try:
            return _decode(line)
        except msgspec.ValidationError:
            # A record type from the future may give our field names other meanings.
            kind = msgspec.json.decode(line, type=_TypeOnly).type
            if INVOCATION <= kind <= SEQUENCE:
                raise
            return Record(kind)
    except DECODE_ERRORS as error:
        raise ProtocolFault(f"an unreadable record: {printable(str(error), QUOTE_LIMIT)}") from None


def check_handshake_reply(line: bytes) -> None:
    try:
        reply = msgspec.json.decode(line, type=_HandshakeReply)
    except DECODE_ERRORS as error:
        raise ProtocolFault(f"an unreadable handshake reply: {printable(str(error), QUOTE_LIMIT)}") from None
    if reply.error is not None:
        raise ProtocolFault(f"the handshake was refused: {printable(reply.error, QUOTE_LIMIT)}")
    if reply.type is not None:
        raise ProtocolFault("a record came before the handshake reply")


def handshake_record(version: int) -> bytes:
    return b'{"protocol":"json","version":%d}\x1e' % version


def call_body(target: str, arguments: tuple[object, ...]) -> bytes:
    """The part of an Invocation that does not depend on when it is sent."""
    return b'"target":%b,"arguments":%b' % (_encode(target), _encode(arguments))


def invocation_record(invocation_id: int, body: bytes) -> bytes:
    return b'{"type":1,"invocationId":"%d",%b}\x1e' % (invocation_id, body)


def ack_record(number: int) -> bytes:
    return b'{"type":8,"sequenceId":%d}\x1e' % number


def sequence_record(number: int) -> bytes:
    return b'{"type":9,"sequenceId":%d}\x1e' % number


class RecordSplitter:
    """Cuts a byte stream into records, wherever its frames and messages happen to end."""

    __slots__ = ("_limit", "partial")

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.partial: bytearray | None = None

    def feed(self, data: bytes) -> list[bytes]:
        """The records that `data` completes, without their separators."""
        lines = data.split(SEPARATOR)
        rest = lines.pop()
        partial = self.partial
        if partial is None and not rest and len(data) <= self._limit:
            return lines
        if partial is not None and lines:
            lines[0] = bytes(partial) + lines[0]
            partial = None
        if rest:
            partial = partial or bytearray()
            partial += rest
        self.partial = partial
        if max(len(partial or b""), max(map(len, lines), default=0)) >= self._limit:
            raise ProtocolFault(f"a record of more than {self._limit} bytes")
        return lines
