"""The client's side of the hub protocol, with no I/O and no clock: bytes and the time go in, bytes come out.

On a stateful connection each side numbers its Invocations and Completions from 1, without writing the
numbers down. An Ack says "I have everything up to N". After a new socket, a Sequence says "my next record is
N", and the receiver drops what it has seen. We keep one call in flight, and its completion proves that it
arrived, so there is never more than one record to replay.
"""

import struct
from math import inf

from botclients.signalr import records
from botclients.signalr.outcomes import ProtocolFault
from botclients.signalr.records import ACK, CANCEL, CLOSE, COMPLETION, INVOCATION, SEQUENCE, Record
from botclients.signalr.settings import HubSettings

# The server stops writing, to the whole table, at 100 kB unacknowledged.
ACK_SECONDS = 1.0
ACK_BYTES = 32_000
FLOOD_SECONDS = 5.0
# A `Raw` cannot be indexed, and a memoryview of it costs several times as much as this.
_first_byte = struct.Struct("c").unpack_from


class HubProtocol:
    __slots__ = (
        "_allowance",
        "_allowance_since",
        "_calls_sent",
        "_next_number",
        "_received",
        "_settings",
        "_splitter",
        "_unacked_bytes",
        "_unacked_call",
        "ack_at",
        "greeted",
        "heard_at",
        "sent_at",
        "stateful",
        "withholding_acks",
    )

    def __init__(self, settings: HubSettings, stateful: bool, now: float) -> None:
        self._settings = settings
        self.stateful = stateful
        # Whether the handshake reply, or on a later socket the Sequence, has come.
        self.greeted = False
        self.withholding_acks = False
        self.heard_at = self.sent_at = self._allowance_since = now
        self.ack_at = inf
        self._allowance = settings.flood_records
        self._splitter = records.RecordSplitter(settings.max_record_bytes)
        # None until the handshake reply.
        self._next_number: int | None = None
        self._received = self._unacked_bytes = self._calls_sent = 0
        self._unacked_call = b""

    @property
    def mid_record(self) -> bool:
        return self._splitter.partial is not None

    def send_greeting(self, now: float) -> bytes:
        """A socket's first bytes: the handshake, or on a later socket a Sequence and the replay."""
        self.greeted = False
        self.sent_at = now
        self._splitter.partial = None
        if self._next_number is None:
            return records.handshake_record(2 if self.stateful else 1)
        oldest = self._calls_sent if self._unacked_call else self._calls_sent + 1
        return records.sequence_record(oldest) + self._unacked_call

    def send_call(self, body: bytes, now: float) -> tuple[str, bytes]:
        """The call's id and its bytes. An Ack that is at least half due rides in front, saving a write."""
        invocation_id = self._calls_sent
        self._calls_sent += 1
        self.sent_at = now
        data = self._unacked_call = records.invocation_record(invocation_id, body)
        if self.ack_at - now <= ACK_SECONDS / 2 and not self.withholding_acks:
            data = self._ack() + data
        return str(invocation_id), data

    def call_completed(self) -> None:
        self._unacked_call = b""
        self._allowance += 1

    def send_ping(self, now: float) -> bytes:
        self.sent_at = now
        return records.PING_RECORD

    def send_due(self, now: float) -> bytes:
        """The Ack or Ping that is due by `now`, or nothing."""
        if self.ack_at <= now and not self.withholding_acks:
            self.sent_at = now
            return self._ack()
        return self.send_ping(now) if self.sent_at + self._settings.keep_alive <= now else b""

    def next_send_at(self) -> float:
        ping_at = self.sent_at + self._settings.keep_alive
        return ping_at if self.withholding_acks else min(ping_at, self.ack_at)

    def receive_data(self, data: bytes, now: float) -> list[bytes]:
        """Whole records, to pass to `receive_record` one by one. One that is not passed counts as lost."""
        lines = self._splitter.feed(data)
        if lines:
            self.heard_at = now
            self._allowance -= len(lines)
            if self._allowance < 0:
                self._renew_allowance(now)
        return lines

    def receive_record(self, line: bytes, now: float) -> Record | None:
        """A new Invocation, Completion or Close; None for what ends here. Raises `ProtocolFault`."""
        number = self._next_number
        if number is None:
            records.check_handshake_reply(line)
            self._next_number = 1
            self.greeted = True
            return None
        record = records.decode_record(line)
        kind = record.type
        if not INVOCATION <= kind <= CANCEL:
            return self._receive_unnumbered(record)
        if self.stateful:
            if not self.greeted:
                return None  # its number is unknown, and the replay will bring it again
            self._next_number = number + 1
            self._unacked_bytes += len(line) + 1
            if self._unacked_bytes >= ACK_BYTES:
                self.ack_at = now
            elif self.ack_at == inf:
                self.ack_at = now + ACK_SECONDS
            if number <= self._received:
                return None
            self._received = number
        if kind == INVOCATION:
            if record.target is None or not record.arguments or _first_byte(record.arguments)[0] != b"[":
                raise ProtocolFault("an Invocation without a target and an array of arguments")
            return record
        if kind == COMPLETION:
            if record.invocation_id is None:
                raise ProtocolFault("a Completion without an invocationId")
            return record
        return None

    def _receive_unnumbered(self, record: Record) -> Record | None:
        if record.type == CLOSE:
            return record
        if not self.stateful or record.type not in (ACK, SEQUENCE):
            return None
        number = record.sequence_id
        if number is None:
            raise ProtocolFault("an Ack or Sequence without a sequenceId")
        if record.type == ACK:
            if number >= self._calls_sent:
                self._unacked_call = b""
        elif 1 <= number <= self._received + 1:
            self._next_number = number
            self.greeted = True
        else:
            raise ProtocolFault(f"the server resumed at record {number}, but we have only {self._received}")
        return None

    def _ack(self) -> bytes:
        self.ack_at = inf
        self._unacked_bytes = 0
        return records.ack_record(self._received)

    def _renew_allowance(self, now: float) -> None:
        limit = self._settings.flood_records
        if now - self._allowance_since < FLOOD_SECONDS:
            raise ProtocolFault(f"a flood: more than {limit} records in {FLOOD_SECONDS:g} s")
        self._allowance = limit
        self._allowance_since = now
