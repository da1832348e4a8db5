"""Reads a process's hub sockets, and so knows until when each of them had nothing to read."""

import asyncio
import select
import sys
from collections.abc import Callable
from time import monotonic, time

# Only Linux tells when a TCP socket's bytes arrived.
KERNEL_TELLS_ARRIVALS = sys.platform == "linux"
LOOK_S = 0.01

# The earliest and the latest that something can have happened, by `time.monotonic`.
Bounds = tuple[float, float]


class Poller:
    """Give one to `HubSettings`, and connections tell when their records arrived. Close it after them.

    It looks at the sockets whenever one has data, and every `LOOK_S` besides.
    """

    __slots__ = ("_epoll", "_loop", "_readers", "_timer", "looked_at", "stamped", "wall_lead")

    def __init__(self) -> None:
        self.looked_at = monotonic()  # whatever had arrived by then has been read
        self.wall_lead = time() - self.looked_at  # how far the wall clock was ahead then
        self.stamped: bool | None = None  # whether any read has had its time; None before the first
        self._loop = asyncio.get_running_loop()
        self._epoll = select.epoll()
        self._readers: dict[int, Callable[[], None]] = {}
        self._loop.add_reader(self._epoll.fileno(), self._look)
        self._timer = self._loop.call_later(LOOK_S, self._on_timer)

    def close(self) -> None:
        self._timer.cancel()
        self._readers.clear()
        self._loop.remove_reader(self._epoll.fileno())
        self._epoll.close()

    def watch(self, descriptor: int, read: Callable[[], None]) -> None:
        if not self._epoll.closed:
            self._epoll.register(descriptor, select.EPOLLIN)
            self._readers[descriptor] = read

    def forget(self, descriptor: int) -> None:
        if self._readers.pop(descriptor, None) is not None:
            self._epoll.unregister(descriptor)

    def _on_timer(self) -> None:
        self._timer = self._loop.call_later(LOOK_S, self._on_timer)
        self._look()

    def _look(self) -> None:
        began, wall, readers = monotonic(), time(), self._readers
        for descriptor, _ in self._epoll.poll(0, len(readers) + 1):
            if (read := readers.get(descriptor)) is not None:  # An earlier read may have closed it.
                read()
        self.looked_at, self.wall_lead = began, wall - began
