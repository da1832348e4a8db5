"""Reads a process's hub sockets, and so knows until when each of them had nothing to read."""

import asyncio
import select
import sys
from collections import defaultdict
from collections.abc import Callable
from mmap import mmap
from time import monotonic, time
from typing import Protocol

import msgspec

# Only Linux tells when a TCP socket's bytes arrived.
KERNEL_TELLS_ARRIVALS = sys.platform == "linux"
_LOOK_MS = 10
LOOK_S = _LOOK_MS / 1000
LATE_S = 1.5 * LOOK_S
# What one look's alarms send reaches the server together and queues there, so many alarms mean more looks.
_ALARMS_A_LOOK = 6
# A connect takes several round trips, and no kernel time covers them all, so none of them may wait.
_CONNECTING_S = 0.25
READ_BYTES = 64 * 1024
# A stamp is by the wall clock, so it is worthless if that clock has been set by more than this meanwhile.
_WALL_STEP_S = 0.0005

# The earliest and the latest that something can have happened, by `time.monotonic`.
Bounds = tuple[float, float]
Stamps = list[tuple[int, int, bytes]]  # the ancillary data of a read


class ReadLate(Bounds):
    """The arrival of something that was read over `LATE_S` after the look before."""


class BeforeHeartbeat(ReadLate):
    """It would be exact, had the server's timer not sent an Ack or a Ping behind it."""


def moved(arrival: Bounds, earliest: float, latest: float) -> Bounds:
    """Other bounds, which still say how the arrival was read."""
    return type(arrival)((earliest, latest)) if isinstance(arrival, ReadLate) else (earliest, latest)


class Reader(Protocol):
    def fetch(self, buffer: mmap, events: int) -> tuple["Reader", bytes | None, Stamps]:
        """Reads the socket. The data is None if there is nothing to deliver."""

    def deliver(self, data: bytes, stamps: Stamps, window: Bounds, lead: float) -> None:
        """It arrived within `window`. `lead` is how far the wall clock is ahead of ours."""


class Alarm(msgspec.Struct, gc=False):
    callback: Callable[[], None] | None

    def cancel(self) -> None:
        self.callback = None


class Poller:
    """Give one to `HubSettings`, and connections tell when their records arrived. Close it after them.

    It looks at the sockets at least every `LOOK_S`, and unless it is `waiting` also whenever one has data.
    Waking a process costs more CPU than reading a message, so waiting saves much. `may_wait` allows it.
    """

    __slots__ = (
        *("_alarms", "_epoll", "_hurried_until", "_next_ms", "_loop", "_readers", "_timer"),
        *("_buffer", "_looked_at", "_wall_lead", "may_wait", "stamped", "waiting"),
    )

    def __init__(self) -> None:
        self._looked_at = monotonic()  # whatever had arrived by then has been read
        self._wall_lead = time() - self._looked_at  # how far the wall clock was ahead then
        self.stamped: bool | None = None  # whether any read has had its time; None before the first
        self.may_wait: Callable[[], bool] = lambda: False  # asked at each look
        self.waiting = False
        self._hurried_until = 0.0
        self._next_ms = int(self._looked_at * 1000)  # the first whose alarms have not run
        self._alarms: defaultdict[int, list[Alarm]] = defaultdict(list)  # by their millisecond
        self._readers: dict[int, Reader] = {}
        self._buffer = mmap(-1, READ_BYTES)  # A slice of it is `bytes`, with one copy.
        self._epoll = select.epoll()
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(self._epoll.fileno(), self._read)
        self._plan_look()

    def close(self) -> None:
        self._timer.cancel()
        self._readers.clear()
        self._alarms.clear()
        self._loop.remove_reader(self._epoll.fileno())
        self._epoll.close()

    def watch(self, descriptor: int, reader: Reader) -> None:
        if not self._epoll.closed:
            self._epoll.register(descriptor, select.EPOLLIN | select.EPOLLRDHUP)
            self._readers[descriptor] = reader
            self._hurried_until = monotonic() + _CONNECTING_S
            self._set_waiting(False)

    def forget(self, descriptor: int) -> None:
        if self._readers.pop(descriptor, None) is not None:
            self._epoll.unregister(descriptor)

    def call_at(self, when: float, callback: Callable[[], None]) -> Alarm:
        """As a loop's, but it follows the reads of the nearest look, so is up to half a look off."""
        alarm, ms = Alarm(callback), int(when * 1000)
        self._alarms[ms if ms > self._next_ms else self._next_ms].append(alarm)
        return alarm

    def _set_waiting(self, waiting: bool) -> None:
        self.waiting = waiting
        if waiting:
            self._loop.remove_reader(self._epoll.fileno())
        else:
            self._loop.add_reader(self._epoll.fileno(), self._read)

    def _look(self, until_ms: int) -> None:
        now, alarms, due = monotonic(), self._alarms, []
        if (waiting := now > self._hurried_until and bool(self.stamped) and self.may_wait()) != self.waiting:
            self._set_waiting(waiting)
        self._read()
        until_ms = max(until_ms, int(now * 1000))
        for ms in range(self._next_ms, until_ms):
            if ms in alarms:
                due += alarms.pop(ms)
        self._next_ms = until_ms
        for alarm in due:
            callback, alarm.callback = alarm.callback, None
            try:
                if callback is not None:
                    callback()
            except Exception as error:
                self._report(error)
        self._plan_look()

    def _plan_look(self) -> None:
        """A look serves the alarms of some milliseconds, and comes in the middle of them."""
        alarms, first, count = self._alarms, self._next_ms, 0
        for ms in range(first, first + _LOOK_MS):
            if ms in alarms and (count := count + len(alarms[ms])) >= _ALARMS_A_LOOK and ms > first:
                break
        self._timer = self._loop.call_at((first + ms + 1) / 2000, self._look, ms + 1)

    def _read(self) -> None:
        began, readers, buffer = monotonic(), self._readers, self._buffer
        # All are read before any is handled, so that less later data gets a chance to join an answer.
        fetched = [readers[it].fetch(buffer, events) for it, events in self._epoll.poll(0, len(readers) + 1)]
        now = monotonic()
        lead, window = time() - now, (self._looked_at, now)
        stepped = abs(lead - self._wall_lead) > _WALL_STEP_S
        self._looked_at, self._wall_lead = began, lead
        if not self.stamped and any(data for _, data, _ in fetched):
            self.stamped = any(stamps for _, _, stamps in fetched)
        for reader, data, stamps in fetched:
            try:
                if data is not None:
                    reader.deliver(data, [] if stepped else stamps, window, lead)
            except Exception as error:
                self._report(error)

    def _report(self, error: Exception) -> None:
        self._loop.call_exception_handler({"message": "A poller's callback raised", "exception": error})
