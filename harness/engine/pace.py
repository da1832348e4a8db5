"""Keeps the thinking times that a scenario asks for, and adds up how far our own delays stretched them."""

import asyncio
import math
from collections.abc import Callable

from botclients.signalr import LOOK_S, Bounds, Poller
from harness.engine.clock import PAUSE_S, LoopClock
from harness.scenario import Scenario

_LATENESS_SAMPLES = 64


def allows_waiting(scenario: Scenario) -> bool:
    """Whether every bot thinks for so long that reading its view a look later loses it no time."""
    hasty = scenario.walkers or any(kind.rests for kind in scenario.kinds)
    return scenario.think[0] >= 2 * LOOK_S and not hasty


class Pace:
    __slots__ = ("_loop", "_poller", "clock", "held_up_s", "usual_lateness_s")

    def __init__(self, clock: LoopClock, poller: Poller | None = None) -> None:
        self.held_up_s = 0.0
        self.usual_lateness_s = 0.0  # of a poller's alarm, which follows the reads of its look
        self.clock = clock
        self._poller = poller
        self._loop = asyncio.get_running_loop()

    def think(self, seconds: float, heard: Bounds | None, then: Callable[[], None]) -> "Thought":
        """The time counts from when the news was `heard` by the kernel, if that is known."""
        now = self.clock.now()
        since = now if heard is None else heard[1]
        thought = Thought(self, now, since + seconds, then)
        self.wake_at((since if now - since < PAUSE_S else now) + seconds, thought, now)
        return thought

    def wake_at(self, when: float, thought: "Thought", now: float) -> None:
        if self._poller is not None and self._poller.waiting:
            thought.ends = when - (self.usual_lateness_s if self.usual_lateness_s < LOOK_S else LOOK_S)
            self._poller.call_at(thought.ends, thought.end)
        else:
            thought.ends = when
            self._loop.call_later(when - now, thought.end)


class Thought:
    """One that falls due in a pause of ours goes on after it, for the time that it had left before it.

    Bots that all acted at the end of a pause would slow the server, which would get the blame.
    """

    __slots__ = ("_began", "_pace", "_then", "_wanted_at", "ends")

    def __init__(self, pace: Pace, began: float, wanted_at: float, then: Callable[[], None]) -> None:
        self._pace, self._began = pace, began
        self._wanted_at = self.ends = wanted_at  # when it would end if we were never late
        self._then: Callable[[], None] | None = then

    def cancel(self) -> None:
        self._then = None

    def end(self) -> None:
        if self._then is None:
            return
        pace = self._pace
        now = pace.clock.now()
        late = now - self.ends
        if late > PAUSE_S and (left := self.ends - max(self._began, pace.clock.paused_from(self.ends))) > 0:
            self._began = math.inf  # It is put off only once.
            pace.wake_at(now + left, self, now)
        else:
            pace.held_up_s += now - self._wanted_at
            if late < PAUSE_S:
                pace.usual_lateness_s += (late - pace.usual_lateness_s) / _LATENESS_SAMPLES
            self._then()
