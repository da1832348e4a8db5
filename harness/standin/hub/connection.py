"""One hub connection, which may outlive several sockets."""

import asyncio
import math
import secrets
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from typing import Protocol

import msgspec

from harness.standin.context import Context
from harness.standin.hub import wire
from harness.standin.hub.ledger import Ledger
from harness.standin.hub.wire import END, Kind, Record, Socket
from harness.standin.identity import Claim

_ACK_PERIOD_S = 1.0
_MOST_UNREAD_BYTES = 64 * 1024
_decode_record = msgspec.json.Decoder(Record).decode
_UNREADABLE = (msgspec.DecodeError, RecursionError, UnicodeDecodeError)
_holds: ContextVar[list[asyncio.Future[None]] | None] = ContextVar("holds", default=None)


def hold_completion(until: asyncio.Future[None]) -> None:
    """Makes the hub call that is running, if one is, complete only after `until`."""
    if (holds := _holds.get()) is not None:
        holds.append(until)


class Methods(Protocol):
    async def invoke(self, connection: "Connection", call: Record) -> dict[str, object]:
        """The `result` or `error` of the call's completion."""

    def disconnected(self, connection: "Connection") -> None: ...


class Connection:
    def __init__(
        self,
        context: Context,
        methods: Methods,
        claim: Claim,
        wants_stateful: bool,
        forget: Callable[["Connection"], None],
    ) -> None:
        self.id = secrets.token_urlsafe(16)
        self.token = secrets.token_urlsafe(16)
        self.claim = claim
        self.socket: Socket | None = None
        self.ledger: Ledger | None = None  # only once a stateful handshake is done
        self.ended = False
        self.doomed = False  # the server is stopping, and the client's next record ends the connection
        self._settings = context.settings
        self._clock = context.clock
        self._methods = methods
        self._forget = forget
        self._wants_stateful = wants_stateful
        self._greeted = False
        self._deaf = False
        self._unread = bytearray()
        self._running: asyncio.Task[None] | None = None
        self._queued: Record | None = None
        self._blocked: deque[tuple[bytes, asyncio.Future[None]]] | None = None
        self._blocked_at = 0.0
        self._has_pinged = False
        self._heard_at = self._ping_at = self._ack_at = self._clock()
        self._expires_at = self._heard_at + self._settings.handshake

    @property
    def congested(self) -> bool:
        """Whether the socket should go unread for now."""
        return len(self._unread) > _MOST_UNREAD_BYTES and not self.ended

    def attach(self, socket: Socket) -> None:
        self.socket = socket
        self._heard_at = self._clock()
        if self.ledger is None:
            self._expires_at = self._heard_at + self._settings.handshake
            return
        self._expires_at = math.inf
        # Half a record died with the old socket; the client sends all of it again.
        del self._unread[self._unread.rfind(END) + 1 :]
        socket.write(wire.record(type=Kind.SEQUENCE, sequenceId=self.ledger.oldest_unacked))
        for data in self.ledger.unacked:
            socket.write(data)

    def detach(self, *, closed: bool) -> None:
        """The socket is gone: by a close frame, or else by a reset or a bare FIN."""
        self.socket = None
        if closed or self.ledger is None or self.doomed:
            self.end()
        else:
            self._expires_at = self._clock() + self._settings.stateful_hold

    def end(self, farewell: bytes | None = None) -> None:
        if self.ended:
            return
        self.ended = True
        if self.socket:
            if farewell:
                self.socket.write(farewell)
            self.socket.close()
        self._leave_if_idle()

    def _leave_if_idle(self) -> None:
        """As on the real hub, the disconnect waits for the running call and for writes that are blocked."""
        if self.ended and self._running is None and not self._blocked:
            self._forget(self)
            self._methods.disconnected(self)

    def send(self, data: bytes) -> None:
        """Sends a push or a completion. Past the limit of unacked bytes it waits, and so does its sender."""
        if self.ledger is not None:
            if self._blocked or (self.ledger.full and not self.ended):
                self._block(data)
                return
            self.ledger.sent(data)
        if self.socket:
            self.socket.write(data)

    def _block(self, data: bytes) -> None:
        if not self._blocked:
            self._blocked = deque()
            self._blocked_at = self._clock()
        written = asyncio.get_running_loop().create_future()
        self._blocked.append((data, written))
        hold_completion(written)

    def _unblock(self, ledger: Ledger) -> None:
        while self._blocked and not ledger.full:
            data, written = self._blocked.popleft()
            self._blocked_at = self._clock()
            ledger.sent(data)
            if self.socket:
                self.socket.write(data)
            written.set_result(None)

    def receive(self, data: bytes) -> None:
        if self.ended or self._deaf:
            return
        self._heard_at = self._clock()
        self._unread += data
        if self.doomed and self.socket:
            self.socket.close()
        self._read()
        if self.doomed:
            self.end()

    def _read(self) -> None:
        """Stops behind a second call, so an Ack that follows it is not read until the first is done."""
        while self._unread and self._queued is None and not self.ended:
            length = self._unread.find(END, 0, wire.MAX_RECORD_BYTES)
            if length < 0:
                if len(self._unread) >= wire.MAX_RECORD_BYTES:
                    self.end(wire.CLOSE_WITH_ERROR if self._greeted else wire.HANDSHAKE_CANCELED)
                return
            text = self._unread[:length]
            del self._unread[: length + 1]
            if not self._greeted:
                self._greet(text)
                continue
            try:
                understood = self._take(_decode_record(text))
            except _UNREADABLE:
                understood = False
            if not understood:
                self.end(wire.CLOSE_WITH_ERROR)

    def _greet(self, text: bytearray) -> None:
        try:
            asked = msgspec.json.decode(text, type=wire.Handshake)
        except _UNREADABLE:
            self.end(wire.record(error="An unexpected error occurred during connection handshake."))
            return
        if asked.protocol.lower() != "json":
            self.end(wire.record(error=f"The protocol '{asked.protocol}' is not supported."))
        elif asked.version > 2:
            error = f"The server does not support version {asked.version} of the '{asked.protocol}' protocol."
            self.end(wire.record(error=error))
        else:
            self.send(wire.record())
            self._greeted = True
            self._expires_at = math.inf
            self._ping_at = self._heard_at + self._settings.keep_alive
            self._ack_at = self._heard_at + _ACK_PERIOD_S
            if self._wants_stateful and asked.version == 2:
                self.ledger = self.new_ledger()

    def new_ledger(self) -> Ledger:
        return Ledger()

    def _take(self, record: Record) -> bool:
        """False for a record that breaks the protocol."""
        match record.type:
            case Kind.INVOCATION | Kind.STREAM_INVOCATION:
                if not record.target or record.arguments is None:
                    return False
                if self.ledger is None or self.ledger.admit():
                    self._queued = record
                    self._start_queued()
            case Kind.ACK | Kind.SEQUENCE:
                if record.sequence_id is None:
                    return False
                if self.ledger and record.type == Kind.SEQUENCE:
                    return self.ledger.rewind(record.sequence_id)
                if self.ledger:
                    self.ledger.acknowledge(record.sequence_id)
                    self._unblock(self.ledger)
            case Kind.STREAM_ITEM | Kind.COMPLETION | Kind.CANCEL:
                if self.ledger:
                    self.ledger.admit()
            case Kind.PING:
                self._has_pinged = True
            case Kind.CLOSE:
                self.end()
            case _:
                # The real hub answers nothing more after a type that it does not know.
                self._deaf = True
                self._unread.clear()
        return True

    def _start_queued(self) -> None:
        if self._running is None and self._queued is not None:
            self._running = asyncio.create_task(self._run(self._queued))
            self._queued = None

    async def _run(self, call: Record) -> None:
        holds: list[asyncio.Future[None]] = []
        _holds.set(holds)
        outcome = await self._methods.invoke(self, call)
        while holds:
            await asyncio.shield(holds.pop())
        if call.invocation_id is not None:
            self.send(wire.record(type=3, invocationId=call.invocation_id, **outcome))
            if holds:
                await asyncio.shield(holds.pop())
        _holds.set(None)
        self._running = None
        if self._queued is None:
            self._leave_if_idle()
        else:
            self._heard_at = self._clock()
            self._start_queued()
            self._read()

    def tick(self, now: float) -> None:
        if self._blocked:
            # Nothing gets past a blocked write: no Ping, no Ack, no Close.
            if now - self._blocked_at >= self._settings.ack_wait:
                self._give_up()
        elif self.ended:
            return
        elif now >= self._expires_at:
            self.end(wire.HANDSHAKE_CANCELED)
        elif self.socket and self._greeted:
            self._keep_alive(self.socket, now)

    def _keep_alive(self, socket: Socket, now: float) -> None:
        silent = now - self._heard_at >= self._settings.client_timeout
        if silent and self._has_pinged and self._queued is None:
            self.end(wire.CLOSE_WITH_ERROR)
            return
        if now >= self._ping_at:
            self._ping_at = now + self._settings.keep_alive
            socket.write(wire.PING)
        if self.ledger and now >= self._ack_at:
            self._ack_at = max(self._ack_at + _ACK_PERIOD_S, now)
            if (number := self.ledger.take_ack()) is not None:
                socket.write(wire.record(type=Kind.ACK, sequenceId=number))

    def _give_up(self) -> None:
        self.end(wire.CLOSE_WITH_ERROR)
        while self._blocked:
            self._blocked.popleft()[1].set_result(None)
        self._leave_if_idle()
