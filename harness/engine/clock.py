"""The engine's clock, which notices when our own event loop has not been running."""

from collections import deque
from collections.abc import Callable

TICK_S = 0.05
# A tick that is this late is taken out of the round trips that it falls in.
PAUSE_S = 0.05
# A pause that is this long also spoils deadlines, so the judges are told.
LONG_PAUSE_S = 0.25
_KEPT_PAUSES = 256


class LoopClock:
    """Every reading looks for a pause, because a message can be read before the tick that would notice it."""

    __slots__ = ("_late_at", "_pauses", "_source", "_ticked_at", "lag", "on_long_pause", "paused_until")

    def __init__(self, source: Callable[[], float]) -> None:
        self.on_long_pause: Callable[[float, float], None] = lambda now, seconds: None
        self.lag = 0.0  # of the latest tick
        self.paused_until = float("-inf")  # the end of the latest pause
        self._source = source
        self._pauses: deque[tuple[float, float]] = deque(maxlen=_KEPT_PAUSES)
        self._ticked_at = source()
        self._late_at = float("inf")  # there is no pause before the first tick

    def now(self) -> float:
        now = self._source()
        if now > self._late_at:
            self._note_pause(now)
        return now

    def tick(self) -> float:
        """To be called every TICK_S. Returns how late this call is."""
        now = self.now()
        self.lag = 0.0 if self._late_at == float("inf") else max(0.0, now - self._ticked_at - TICK_S)
        self._ticked_at, self._late_at = now, now + TICK_S + PAUSE_S
        return self.lag

    def paused_since(self, since: float) -> float:
        """At most how long the loop has been paused from then on."""
        paused = 0.0
        for began, ended in reversed(self._pauses):
            if ended <= since:
                break
            paused += ended - max(began, since)
        return paused

    def paused_from(self, at: float) -> float:
        """When the pause began that this moment fell in, or the moment itself if it fell in none."""
        for began, ended in reversed(self._pauses):
            if began <= at:
                return began if at <= ended else at
        return at

    def _note_pause(self, now: float) -> None:
        if self._pauses and self._pauses[-1][0] == self._ticked_at:
            self._pauses.pop()  # the loop is still catching up with the same pause
        self._pauses.append((self._ticked_at, now))
        self.paused_until, self._late_at = now, now + PAUSE_S
        if (seconds := now - self._ticked_at - TICK_S) > LONG_PAUSE_S:
            self.on_long_pause(now, seconds)
