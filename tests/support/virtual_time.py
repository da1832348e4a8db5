"""Event loops that share one virtual clock, as the processes of a machine share the real one.

Each loop runs until it has nothing to do. When all are idle, the clock jumps to the earliest timer. The
sockets between them are real, which works because the kernel delivers on loopback as part of the write.
"""

import asyncio
import math
import selectors

# Every turn takes this long, so that a round trip has a length and work with no waits still moves the clock.
TURN_S = 0.0001


class _Selector(selectors.DefaultSelector):
    def __init__(self, on_idle):
        super().__init__()
        self._on_idle = on_idle

    def select(self, timeout=None):
        events = super().select(0)
        if not events and timeout != 0:
            self._on_idle(math.inf if timeout is None else timeout)
        return events


class VirtualLoop(asyncio.SelectorEventLoop):
    """Stands for one process. While it is `stopped` it gets no turn, and its sockets stay open."""

    def __init__(self, clock):
        self.stopped = False
        self.due_at = clock.now
        self.signal_handlers = {}
        self._clock = clock
        self._accepted = []
        self._sockets = _Selector(self._rest)
        super().__init__(self._sockets)
        clock.loops.append(self)

    def time(self):
        return self._clock.now

    def add_signal_handler(self, number, callback, *arguments):
        self.signal_handlers[number] = lambda: callback(*arguments)

    async def connect_accepted_socket(self, *arguments):
        transport, protocol = await super().connect_accepted_socket(*arguments)
        self._accepted = [it for it in self._accepted if not it.is_closing()] + [transport]
        return transport, protocol

    def _rest(self, seconds):
        self.due_at = self.time() + seconds
        self.stop()

    @property
    def has_work(self):
        return not self.stopped and (self.due_at <= self.time() or bool(self._sockets.select(0)))

    def do(self, function, *arguments):
        """Calls the function on this loop, runs all that follows at once, and returns its result."""
        results = []
        self.call_soon(lambda: results.append(function(*arguments)))
        self.run_forever()
        return results[0]

    def kill(self):
        """The connections that it accepted are cut first, so that its tasks can say nothing as they end."""
        self.set_exception_handler(lambda *_: None)
        for transport in self._accepted:
            transport.abort()
        for _ in range(20):  # A task may wait again while it unwinds.
            for task in asyncio.all_tasks(self):
                task.cancel()
            self.run_forever()
        self._clock.loops.remove(self)
        self.close()


class VirtualClock:
    def __init__(self):
        self.now = 1000.0
        self.loops = []

    def __call__(self):
        return self.now

    def run(self, seconds, until=lambda: False):
        """Returns whether the condition came true in that time."""
        end = self.now + seconds
        while not until():
            if self.now >= end:
                return False
            if busy := [loop for loop in self.loops if loop.has_work]:
                for loop in busy:
                    loop.run_forever()
                self.now += TURN_S
            else:
                self.now = min([end, *(loop.due_at for loop in self.loops if not loop.stopped)])
        return True
