"""A bad link between a connection and its socket: slow, or stopped by a locked screen."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from time import monotonic

from botclients.signalr.poller import Bounds, moved

# Past this much held back we stop reading, and the rest waits in the kernel, as it would on a real slow link.
_MAX_HELD_BYTES = 256 * 1024
_BYTES_PER_STEP = 256


class DelayLine:
    """Runs steps in the order given, each no sooner than its delay."""

    __slots__ = ("_held_bytes", "_loop", "_on_drained", "_steps", "_stopped", "_timer")

    def __init__(self, loop: asyncio.AbstractEventLoop, on_drained: Callable[[], None]) -> None:
        self._loop = loop
        self._on_drained = on_drained
        self._steps: deque[tuple[float, int, Callable[[], None]]] = deque()
        self._held_bytes = 0
        self._stopped = False
        self._timer: asyncio.TimerHandle | None = None

    @property
    def full(self) -> bool:
        return self._held_bytes > _MAX_HELD_BYTES

    @property
    def idle(self) -> bool:
        return not self._steps and not self._stopped

    def add(self, delay: float, size: int, step: Callable[[], None]) -> None:
        self._steps.append((self._loop.time() + delay, size + _BYTES_PER_STEP, step))
        self._held_bytes += size + _BYTES_PER_STEP
        self._arm()

    def set_stopped(self, stopped: bool) -> None:
        self._stopped = stopped
        self._disarm()
        self._arm()

    def clear(self) -> None:
        self._steps.clear()
        self._held_bytes = 0
        self._disarm()

    def _disarm(self) -> None:
        if self._timer is not None:
            self._timer.cancel()
            self._timer = None

    def _arm(self) -> None:
        if self._timer is None and self._steps and not self._stopped:
            due = self._steps[0][0]
            self._timer = self._loop.call_at(due, self._run, due)

    def _run(self, due: float) -> None:
        self._timer = None
        due = max(due, self._loop.time())
        while self._steps and not self._stopped and self._steps[0][0] <= due:
            _, size, step = self._steps.popleft()
            self._held_bytes -= size
            step()
        self._arm()
        self._on_drained()


class Link:
    """Both directions. A connection has one only from its first fault on, so healthy ones pay nothing."""

    __slots__ = ("_arrival", "_sent_at", "delay", "inbound", "outbound")

    def __init__(self, loop: asyncio.AbstractEventLoop, on_drained: Callable[[], None]) -> None:
        self.delay: Callable[[], float] | None = None
        self.inbound = DelayLine(loop, on_drained)
        self.outbound = DelayLine(loop, on_drained)
        # When the latest message of each direction is due. None overtakes it.
        self._arrival, self._sent_at = (0.0, 0.0), 0.0

    def carry_out(self, size: int, step: Callable[[float], None]) -> None:
        """`step` is given the time that the link was meant to take, which leaves out a late timer."""
        if self.delay is None and self.outbound.idle:
            step(0.0)
            return
        now, delay = monotonic(), self.delay() if self.delay else 0.0
        self._sent_at = max(self._sent_at, now + delay)
        self.outbound.add(delay, size, partial(step, self._sent_at - now))

    def carry_in(self, size: int, arrival: Bounds | None, step: Callable[[Bounds | None], None]) -> None:
        """`step` is given the arrival at this end of the link. The delay counts from that at the far end."""
        if self.delay is None and self.inbound.idle:
            step(arrival)
            return
        delay = self.delay() if self.delay else 0.0
        if arrival is not None:
            earliest, latest = self._arrival
            delayed = max(earliest, arrival[0] + delay), max(latest, arrival[1] + delay)
            arrival = self._arrival = moved(arrival, *delayed)
            delay = arrival[1] - monotonic()
        self.inbound.add(delay, size, partial(step, arrival))

    def set_stopped(self, stopped: bool) -> None:
        self.inbound.set_stopped(stopped)
        self.outbound.set_stopped(stopped)

    def clear(self) -> None:
        """What was on its way is lost with the socket."""
        self.inbound.clear()
        self.outbound.clear()
        self._arrival, self._sent_at = (0.0, 0.0), 0.0
