"""WebSocket frames, with a short cut for the one kind that a hub sends nearly all the time."""

import logging
import os
import struct
import typing

from websockets.frames import DATA_OPCODES, Frame, Opcode, apply_mask  # type: ignore[attr-defined]
from websockets.protocol import Protocol, Side, State

from botclients.cycles import drop_tracebacks

# At debug level websockets logs cookies and tokens. This logger is outside the tree, so nothing turns it on.
SILENT_LOGGER = logging.Logger("botclients.signalr", logging.CRITICAL + 1)

_WHOLE_TEXT_FRAME = 0x81
_TWO_BYTE_LENGTH = 126
_MASKED = 0x80
_SHORT_HEADER = struct.Struct("!BB4s").pack
_LONGER_HEADER = struct.Struct("!BBH4s").pack


def text_frame(data: bytes) -> bytes:
    """A client's whole text frame. Under 64 kB it is made here, for a third of the CPU of a `Frame`."""
    size, mask = len(data), os.urandom(4)
    if size < _TWO_BYTE_LENGTH:
        header = _SHORT_HEADER(_WHOLE_TEXT_FRAME, _MASKED | size, mask)
    elif size < 1 << 16:
        header = _LONGER_HEADER(_WHOLE_TEXT_FRAME, _MASKED | _TWO_BYTE_LENGTH, size, mask)
    else:
        return Frame(Opcode.TEXT, data).serialize(mask=True)
    return header + apply_mask(data, mask)


def stop_parser(protocol: Protocol) -> None:
    """Ends a protocol's parser, a suspended generator that would keep the protocol alive in a cycle."""
    protocol.parser.close()
    drop_tracebacks(protocol.parser_exc)
    if (error := protocol.handshake_exc) is not None:
        drop_tracebacks(error)
        # A refused upgrade's error and its response refer to each other.
        error.args = ()
        vars(error).clear()


class Framing:
    """Whole, unmasked text frames under 64 kB are sliced out here, for far less CPU than websockets' parser.

    All else (fragments, control frames, a frame cut by TCP, garbage) goes to that parser.
    """

    __slots__ = (
        "_between_messages",
        "_in_fragments",
        "_max_frame_bytes",
        "_unparsed",
        "fault",
        "last_bytes",
        "protocol",
        "said_goodbye",
    )

    def __init__(self, max_frame_bytes: int) -> None:
        self.protocol: Protocol | None = None
        self._max_frame_bytes = max_frame_bytes
        self.said_goodbye = False
        self.fault: Exception | None = None
        self.last_bytes = 0  # of payload in the frame that ended with the latest data, if one did
        # Bytes given to the parser that have not come back as frames. The short cut waits for it to be 0.
        self._unparsed = 0
        self._in_fragments = False
        self._between_messages = True

    @property
    def mid_frame(self) -> bool:
        return self._unparsed > 0

    def needed_protocol(self) -> Protocol:
        """It takes over a kilobyte, and most connections need none until they close."""
        if self.protocol is None:
            # Payloads are streamed, never gathered into messages, so only a frame needs a limit.
            self.protocol = Protocol(
                Side.CLIENT, max_size=(None, self._max_frame_bytes), logger=SILENT_LOGGER
            )
        return self.protocol

    def receive(self, data: bytes) -> bytes:
        """The payloads of the data frames that `data` completes, run together."""
        payloads = []
        position, size = 0, len(data)
        if self._between_messages:
            while position + 4 <= size and data[position] == _WHOLE_TEXT_FRAME:
                length, start = data[position + 1], position + 2
                if length == _TWO_BYTE_LENGTH:
                    length, start = data[start] << 8 | data[start + 1], start + 2
                elif length > _TWO_BYTE_LENGTH:
                    break
                if start + length > size:
                    break
                position, self.last_bytes = start + length, length
                payloads.append(data[start:position])
        if position < size:
            payloads += self._parse(data[position:])
        return b"".join(payloads)

    def _parse(self, data: bytes) -> list[bytes]:
        payloads, protocol, fragmented = [], self.needed_protocol(), False
        self._unparsed += len(data)
        self.last_bytes = 0
        protocol.receive_data(data)
        for frame in typing.cast("list[Frame]", protocol.events_received()):
            length = len(frame.data)
            # A header longer than need be leaves the count above 0, which only turns the short cut off.
            self._unparsed -= length + (2 if length < _TWO_BYTE_LENGTH else 4 if length < 1 << 16 else 10)
            if frame.opcode in DATA_OPCODES:
                self.last_bytes = 0 if self._unparsed else length
                self._in_fragments, fragmented = not frame.fin, frame.opcode is Opcode.CONT
                payloads.append(bytes(frame.data))
            elif frame.opcode is Opcode.CLOSE:
                self.said_goodbye = True
        self.fault = protocol.parser_exc
        self._between_messages = not (self._unparsed or self._in_fragments or self.said_goodbye)
        if fragmented and self._between_messages and protocol.state is State.OPEN and not protocol.writes:
            # A long message is rare, and the parser would keep its last frame until the next.
            stop_parser(protocol)
            self.protocol = None
        return payloads
