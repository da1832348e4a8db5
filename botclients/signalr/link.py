"""A bad link between a connection and its socket: slow, or stopped by a locked screen."""

import asyncio
from collections import deque
from collections.abc import Callable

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

    __slots__ = ("delay", "inbound", "outbound")

    def __init__(self, loop: asyncio.AbstractEventLoop, on_drained: Callable[[], None]) -> None:
        self.delay: Callable[[], float] | None = None
        self.inbound = DelayLine(loop, on_drained)
        self.outbound = DelayLine(loop, on_drained)

    def carry(self, line: DelayLine, size: int, step: Callable[[], None]) -> None:
        if self.delay is None and line.idle:
            step()
        else:
            line.add(self.delay() if self.delay else 0.0, size, step)

    def set_stopped(self, stopped: bool) -> None:
        self.inbound.set_stopped(stopped)
        self.outbound.set_stopped(stopped)

    def clear(self) -> None:
        """What was on its way is lost with the socket."""
        self.inbound.clear()
        self.outbound.clear()
