"""A connection's calls: one in flight, and a short queue behind it."""

import asyncio
from time import monotonic

import msgspec

from botclients.signalr.outcomes import CallLost, ConnectionEnd, HubError, TooManyCalls
from botclients.signalr.poller import Bounds
from botclients.signalr.records import Record

MAX_QUEUED_CALLS = 256
_NULL = msgspec.Raw(b"null")


class Call(msgspec.Struct, eq=False):
    """With a `Poller`, its round trip is from `departure` to `arrival`, which leaves out our own delays.

    A call that met the loss of its socket, or a suspension, is not `timed`.
    """

    target: str
    body: bytes
    future: asyncio.Future[msgspec.Raw]
    timed: bool = True
    queued_at: float | None = None  # if it had to wait behind another call
    waited: Bounds = (0.0, 0.0)  # the least and the most that it can have waited there
    departure: Bounds | None = None
    arrival: Bounds | None = None  # of its completion

    def note_wait(self, since: float, until: Bounds) -> None:
        """The server would have made it wait for the call before it, so that wait is the server's."""
        self.waited = max(0.0, until[0] - since), max(0.0, until[1] - since)

    def resolve(self, completion: Record) -> None:
        if completion.error is not None:
            self.fail(HubError.from_completion(completion.error))
        elif not self.future.done():
            self.future.set_result(completion.result or _NULL)

    def fail(self, error: Exception) -> None:
        if not self.future.done():
            self.future.set_exception(error)


class CallQueue:
    __slots__ = ("end", "in_flight", "invocation_id", "sent_at", "waiting")

    def __init__(self) -> None:
        self.waiting: list[Call] = []  # an empty deque weighs ten times as much
        self.in_flight: Call | None = None
        self.invocation_id = ""
        self.sent_at = 0.0
        self.end: ConnectionEnd | None = None

    def add(self, call: Call) -> None:
        if self.end is not None:
            call.fail(CallLost(self.end, sent=False))
        elif len(self.waiting) >= MAX_QUEUED_CALLS:
            call.fail(TooManyCalls(f"{MAX_QUEUED_CALLS} calls are already waiting"))
        else:
            if self.in_flight is not None:
                call.queued_at = monotonic()
            self.waiting.append(call)

    def start_next(self) -> Call | None:
        """The call to send now, if there is one and none is in flight."""
        while self.waiting and self.in_flight is None:
            call = self.waiting.pop(0)
            if not call.future.done():
                self.in_flight = call
                return call
        return None

    def stop_timing(self) -> None:
        for call in (self.in_flight, *self.waiting):
            if call is not None:
                call.timed = False

    def finish(self, invocation_id: str | None) -> Call | None:
        """The call in flight, if this is its id."""
        if invocation_id != self.invocation_id:
            return None
        call, self.in_flight = self.in_flight, None
        return call

    def fail_all(self, end: ConnectionEnd) -> None:
        self.end = end
        if self.in_flight is not None:
            self.in_flight.fail(CallLost(end, sent=True))
            self.in_flight = None
        for call in self.waiting:
            call.fail(CallLost(end, sent=False))
        self.waiting.clear()
