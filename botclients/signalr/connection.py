"""A hub connection: calls, timers and stateful resume. It runs in callbacks, with a task only to resume."""

import asyncio
import time
from collections.abc import Callable, Mapping
from enum import Enum, auto
from math import inf

import aiohttp
import msgspec

from botclients.browser.cookies import Cookies
from botclients.cycles import drop_tracebacks
from botclients.signalr import records
from botclients.signalr.calls import Call, CallQueue
from botclients.signalr.listener import HubListener
from botclients.signalr.negotiate import Negotiated, negotiate
from botclients.signalr.outcomes import ConnectFailed, ConnectionEnd, EndReason, ProtocolFault
from botclients.signalr.poller import LOOK_S, Alarm, Bounds
from botclients.signalr.protocol import HubProtocol
from botclients.signalr.resuming import TurnedAway, try_to_resume
from botclients.signalr.settings import HubSettings
from botclients.signalr.wire import Wire
from botclients.tasks import start_task
from botclients.text import QUOTE_LIMIT, printable

# A poller's alarm can fire half a look early, and uvloop rounds its timers to milliseconds.
_TIMER_SLACK = LOOK_S / 2 + 0.002
_NOBODY = HubListener()


class _State(Enum):
    OPENING = auto()
    CONNECTED = auto()
    RESUMING = auto()
    ENDED = auto()


_OPENING, _CONNECTED, _RESUMING, _ENDED = _State


class HubConnection:
    """Make one with `open`. It has one call in flight at a time, as the server runs them one at a time."""

    __slots__ = (
        "_calls",
        "_greeting",
        "_handed_over",
        "_listener",
        "_loop",
        "_protocol",
        "_resume",
        "_settings",
        "_since",
        "_state",
        "_timer",
        "_timer_at",
        "_wire",
        "arrival",
        "connection_id",
        "stateful",
    )

    def __init__(
        self,
        negotiated: Negotiated,
        headers: Mapping[str, str],
        listener: HubListener,
        settings: HubSettings,
        cookies: Cookies | None = None,
    ) -> None:
        self.connection_id = negotiated.connection_id
        self.stateful = negotiated.stateful
        self.arrival: Bounds | None = None  # of the latest record, if the settings have a poller
        self._listener = listener
        self._settings = settings
        self._loop = asyncio.get_running_loop()
        self._protocol = HubProtocol(settings, negotiated.stateful, self._loop.time())
        self._wire = Wire(self, negotiated.socket_url, headers, cookies or Cookies())
        self._calls = CallQueue()
        self._state = _OPENING
        self._handed_over = False
        self._greeting: asyncio.Future[ConnectFailed | None] | None = None
        self._resume: asyncio.Task[None] | None = None
        self._since = 0.0  # when the resume began
        self._timer: asyncio.TimerHandle | Alarm | None = None
        self._timer_at = inf

    @classmethod
    async def open(
        cls,
        session: aiohttp.ClientSession,
        url: str,
        *,
        headers: Mapping[str, str],
        listener: HubListener,
        settings: HubSettings,
        cookies: Cookies | None = None,
    ) -> "HubConnection":
        """Negotiate, upgrade and shake hands with the hub at an http(s) `url`, or raise `ConnectFailed`.

        `cookies` are the bot's, as in `Identity.cookies`. Without them the connection keeps its own.
        """
        self, cookies = None, cookies or Cookies()
        try:
            async with asyncio.timeout(settings.connect_timeout):
                negotiated = await negotiate(session, url, headers, cookies, settings)
                self = cls(negotiated, headers, listener, settings, cookies)
                await self._greet()
            if end := self._calls.end:
                raise ConnectFailed(f"the connection ended as it opened: {end.detail}")
            self._handed_over = True
            return self
        except TimeoutError as error:
            drop_tracebacks(error)
            message = f"the hub did not answer within {settings.connect_timeout:g} s"
            raise ConnectFailed(message, timed_out=True) from None
        finally:
            if self is not None and not self._handed_over:
                self.abandon()

    @property
    def connected(self) -> bool:
        return self._state is _CONNECTED

    @property
    def ended(self) -> bool:
        return self._state is _ENDED

    def call(self, target: str, *arguments: object) -> asyncio.Future[msgspec.Raw]:
        """Send a call now, or queue it if one is in flight or the connection is resuming or suspended.

        The future gives the result's JSON, or raises `HubError`, `CallLost` or `TooManyCalls`. Cancelling it
        withdraws a call that was not yet sent.
        """
        return self.start_call(target, *arguments).future

    def start_call(self, target: str, *arguments: object) -> Call:
        """As `call`, for a caller that wants the round trip too."""
        call = Call(target, records.call_body(target, arguments), self._loop.create_future())
        call.timed = self._state is _CONNECTED and not self._wire.stopped
        self._calls.add(call)
        self._send_next_call()
        return call

    async def close(self) -> None:
        """Say goodbye, so that the server lets go at once. A connection that is resuming is just dropped."""
        socket = self._wire.release() if self._state is _CONNECTED else None
        self._end(EndReason.CLOSED, "we closed it", allow_reconnect=False)
        if socket is not None:
            await socket.close(records.CLOSE_RECORD, self._settings.close_timeout)

    def drop_socket(self) -> None:
        """Lose the socket as a network blip would. A stateful connection resumes, a plain one ends."""
        if self._state is _CONNECTED:
            self._lose_socket("we dropped the socket", by_us=True)

    def abandon(self) -> None:
        """Vanish, with no resume and no goodbye."""
        self._end(EndReason.ABANDONED, "we abandoned it", allow_reconnect=False)

    def suspend(self) -> None:
        """Act as a locked screen: after the bytes in hand nothing is read or sent, and no timeout runs."""
        if self._state is not _ENDED:
            self._wire.set_stopped(True)
            self._calls.stop_timing()
            if self._state is _RESUMING:
                self._stop_resuming()

    def wake(self) -> None:
        """Handle what arrived while suspended. The timeouts start afresh."""
        if self._state is _ENDED or not self._wire.stopped:
            return
        self._wire.set_stopped(False)
        self._protocol.heard_at = self._calls.sent_at = self._loop.time()
        if self._state is _RESUMING:
            self._start_resuming()
        self._send_next_call()
        self._arm(self._loop.time())

    def withhold_acks(self, withhold: bool) -> None:
        """Go on reading and pinging, but acknowledge nothing, which in the end blocks the server's writes."""
        self._protocol.withholding_acks = withhold
        self._arm(self._loop.time())

    def slow_down(self, delay: Callable[[], float] | None) -> None:
        """Hold each message back, in both directions and in order, by `delay()` seconds."""
        if self._state is not _ENDED:
            self._wire.set_delay(delay)

    def _wire_opened(self) -> None:
        self._wire.send(self._protocol.send_greeting(self._loop.time()))

    def _wire_data(self, data: bytes, arrival: Bounds | None) -> None:
        protocol, wire, self.arrival = self._protocol, self._wire, arrival
        socket = wire.socket
        now = self._loop.time()
        try:
            for line in protocol.receive_data(data, now):
                record = protocol.receive_record(line, now)
                if record is None:
                    if self._state is not _CONNECTED and protocol.greeted:
                        self._become_connected(now)
                elif record.type == records.INVOCATION:
                    try:  # Pushes are most of the traffic, and a direct call is cheaper than `_tell`.
                        self._listener.on_push(record.target or "", record.arguments)
                    except Exception as error:
                        self._listener_raised(error)
                elif record.type == records.COMPLETION:
                    self._complete(record)
                else:
                    detail = printable(record.error or "the server closed it", QUOTE_LIMIT)
                    self._end(EndReason.SERVER_CLOSED, detail, record.allow_reconnect)
                if wire.socket is not socket:
                    return  # the rest went with the socket; a resume brings it again
        except ProtocolFault as fault:
            self._wire_fault(str(fault))
            return
        if protocol.ack_at < self._timer_at and not protocol.withholding_acks:
            if protocol.ack_at <= now and not wire.stopped:
                wire.send(protocol.send_due(now))
            else:
                self._arm(protocol.ack_at)

    def _wire_lost(self, said_goodbye: bool) -> None:
        detail = "the server closed the WebSocket" if said_goodbye else "the socket was lost"
        if self._state is _CONNECTED:
            self._lose_socket(detail, by_us=False)
        else:
            self._wire.abort()
            self._finish_greeting(TurnedAway(detail) if said_goodbye else ConnectFailed(detail))

    def _wire_fault(self, detail: str) -> None:
        self._end(EndReason.PROTOCOL, detail)

    def _tell(self, method: Callable[..., None], *arguments: object) -> None:
        try:
            method(*arguments)
        except Exception as error:
            self._listener_raised(error)

    def _listener_raised(self, error: Exception) -> None:
        self._loop.call_exception_handler({"message": "A hub listener raised", "exception": error})

    def _send_next_call(self) -> None:
        if self._state is not _CONNECTED or self._wire.stopped:
            return
        calls = self._calls
        if (call := calls.start_next()) is not None:
            now = calls.sent_at = self._loop.time()
            calls.invocation_id, data = self._protocol.send_call(call.body, now)
            if (deadline := now + self._settings.call_timeout) < self._timer_at:
                self._arm(deadline)
            if call.queued_at and self.arrival:
                call.note_wait(call.queued_at, self.arrival)
            self._wire.send(data, call)

    def _complete(self, record: records.Record) -> None:
        call = self._calls.finish(record.invocation_id)
        if call is None:
            self._tell(self._listener.on_stray_completion, record.invocation_id)
            return
        call.arrival = self.arrival
        self._protocol.call_completed()
        self._tell(self._listener.on_completion, call.target, record.result or None, record.error)
        call.resolve(record)
        if self._calls.waiting:
            self._send_next_call()

    async def _greet(self) -> None:
        """Get a socket, and wait for the handshake reply or the Sequence."""
        greeting = self._greeting = self._loop.create_future()
        try:
            await self._wire.connect(self._settings)
            if failure := await greeting:
                raise failure
        finally:
            # The failure's traceback holds this frame, so the frame must not hold the failure.
            failure = None
            del greeting

    def _finish_greeting(self, failure: ConnectFailed | None) -> None:
        greeting, self._greeting = self._greeting, None
        if greeting is not None and not greeting.done():
            greeting.set_result(failure)

    def _become_connected(self, now: float) -> None:
        resumed = self._state is _RESUMING
        self._state = _CONNECTED
        self._finish_greeting(None)
        self._arm(self._next_deadline())
        if resumed:
            self._tell(self._listener.on_resumed, time.perf_counter() - self._since)
            self._send_next_call()
        else:
            # The server times out only a client that has pinged once.
            self._wire.send(self._protocol.send_ping(now))

    def _lose_socket(self, detail: str, by_us: bool) -> None:
        if not (self.stateful and self._handed_over):
            self._end(EndReason.LOST, detail)
            return
        self._stop_resuming()
        self._calls.stop_timing()
        self._state = _RESUMING
        if not self._wire.stopped:
            self._start_resuming()
        self._tell(self._listener.on_socket_lost, by_us)

    def _start_resuming(self) -> None:
        self._since = time.perf_counter()
        self._resume = start_task(self._run_resume(), "A resume raised", self._resume_raised)

    def _resume_raised(self, task: asyncio.Task[None]) -> None:
        if self._resume is task:
            self._end(EndReason.ABANDONED, "our own resume raised an exception")

    def _stop_resuming(self) -> None:
        self._wire.abort()
        resume, self._resume = self._resume, None
        if resume is not None:
            resume.cancel()

    async def _run_resume(self) -> None:
        end = await try_to_resume(self._greet, self._settings.resume_timeout)
        if self._resume is asyncio.current_task():
            self._resume = None
            if end is not None:
                self._end_with(end)

    def _next_deadline(self) -> float:
        deadline = self._calls.sent_at + self._settings.call_timeout if self._calls.in_flight else inf
        if self._state is not _CONNECTED:
            return deadline
        protocol = self._protocol
        return min(deadline, protocol.next_send_at(), protocol.heard_at + self._settings.server_timeout)

    def _arm(self, when: float) -> None:
        """One timer serves every deadline. It may fire early, and then finds what is due."""
        if when < self._timer_at and self._state is not _ENDED:
            if self._timer is not None:
                self._timer.cancel()
            self._timer_at = when
            self._timer = (self._settings.poller or self._loop).call_at(when, self._on_timer)

    def _on_timer(self) -> None:
        self._timer, self._timer_at = None, inf
        if self._wire.stopped:
            return
        settings, protocol, call = self._settings, self._protocol, self._calls.in_flight
        now = self._loop.time() + _TIMER_SLACK
        connected = self._state is _CONNECTED
        if connected and protocol.heard_at + settings.server_timeout <= now:
            if protocol.mid_record or self._wire.mid_frame:
                self._wire_fault(f"a record was left unfinished for {settings.server_timeout:g} s")
            else:
                self._end(EndReason.SILENT, f"the server sent nothing for {settings.server_timeout:g} s")
        elif call is not None and self._calls.sent_at + settings.call_timeout <= now:
            self._end(EndReason.CALL_TIMEOUT, f"{call.target} got no answer in {settings.call_timeout:g} s")
        elif connected and (data := protocol.send_due(now)):
            self._wire.send(data)
        self._arm(self._next_deadline())

    def _end(self, reason: EndReason, detail: str, allow_reconnect: bool = True) -> None:
        self._end_with(ConnectionEnd(reason, detail, allow_reconnect))

    def _end_with(self, end: ConnectionEnd) -> None:
        if self._state is _ENDED:
            return
        self._state = _ENDED
        self._stop_resuming()
        self._wire.close()
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None
        self._finish_greeting(ConnectFailed(end.detail))
        self._calls.fail_all(end)
        # The listener usually holds the connection, and the two would keep each other alive.
        listener, self._listener = self._listener, _NOBODY
        if self._handed_over:
            self._tell(listener.on_ended, end)
