"""Keeps the thinking times that a scenario asks for, and adds up how far our own delays stretched them."""

import asyncio
from collections.abc import Callable

from botclients.signalr import Bounds
from harness.engine.clock import PAUSE_S, LoopClock


class Thought:
    __slots__ = ("began", "ends", "then", "wanted_at")

    def __init__(self, began: float, ends: float, wanted_at: float, then: Callable[[], None]) -> None:
        self.began, self.ends = began, ends
        self.wanted_at = wanted_at  # when it would end if we were never late
        self.then: Callable[[], None] | None = then

    def cancel(self) -> None:
        self.then = None


class Pace:
    """After a pause of ours, bots that all acted at once would slow the server, which would get the blame.

    So no thinking is done during a pause.
    """

    __slots__ = ("_clock", "_loop", "held_up_s")

    def __init__(self, clock: LoopClock) -> None:
        self.held_up_s = 0.0
        self._clock = clock
        self._loop = asyncio.get_running_loop()

    def think(self, seconds: float, heard: Bounds | None, then: Callable[[], None]) -> Thought:
        """The time counts from when the news was `heard` by the kernel, if that is known."""
        now = self._clock.now()
        since = now if heard is None else heard[1]
        thought = Thought(now, (since if now - since < PAUSE_S else now) + seconds, since + seconds, then)
        self._loop.call_later(thought.ends - now, self._wake, thought)
        return thought

    def _wake(self, thought: Thought) -> None:
        if (then := thought.then) is None:
            return
        now = self._clock.now()
        late = now - thought.ends
        if late > PAUSE_S and (left := self._clock.paused_since(thought.began) - late) > 0:
            thought.began, thought.ends = float("inf"), now + left  # It is put off only once.
            self._loop.call_later(left, self._wake, thought)
        else:
            self.held_up_s += now - thought.wanted_at
            then()
