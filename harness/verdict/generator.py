"""How far the engines themselves held the run up: their pauses, and whether they were saturated."""

from collections import defaultdict
from dataclasses import dataclass

from harness.base.histogram import Histogram
from harness.base.meter import Family
from harness.formats.messages import Batch

# A timer that fires later than this shows a pause of the engine's loop.
PAUSE_S = 0.05
# An engine this busy makes its messages queue, and the wait is read as the server's.
SATURATED_CPU = 0.9
SATURATED_SHARE_OF_RUN = 0.2
# In a short run one pause is the whole p99 of the lag. Fewer pauses than this count only by their length.
FEWEST_PAUSES = 10


def time_paused(lag: Histogram) -> float:
    return sum(seconds * times for seconds, times in lag.values() if seconds > PAUSE_S)


def was_busy(before: Batch, batch: Batch) -> bool:
    """Whether an engine was saturated between two of its batches. The wind-down is meant to be flat out."""
    return not batch.winding_down and batch.cpu_s - before.cpu_s > SATURATED_CPU * batch.seconds


@dataclass
class _Engine:
    paused_s: float = 0.0
    # These three leave out the wind-down.
    paced_s: float = 0.0
    paced_busy_s: float = 0.0
    paced_paused_s: float = 0.0


class GeneratorTally:
    def __init__(self) -> None:
        self.lag = Histogram()  # without the wind-down
        self.longest_pause_s = self.held_up_s = self._open_s = 0.0
        self._engines: defaultdict[int, _Engine] = defaultdict(_Engine)

    def add(self, number: int, before: Batch | None, batch: Batch) -> None:
        engine, paused_s = self._engines[number], time_paused(batch.lag)
        engine.paused_s += paused_s
        if paused_s:
            self.longest_pause_s = max(self.longest_pause_s, batch.lag.longest)
        if before is not None and not batch.winding_down:
            self.lag.merge(batch.lag)
            self.held_up_s += batch.held_up_s
            self._open_s += batch.meter.value(Family.MILLISECONDS, "open") / 1000
            engine.paced_s += batch.seconds
            engine.paced_busy_s += batch.seconds * was_busy(before, batch)
            engine.paced_paused_s += paused_s

    @property
    def paused_s(self) -> float:
        """The total of the engine that paused most."""
        return max((engine.paused_s for engine in self._engines.values()), default=0.0)

    @property
    def held_up_share(self) -> float:
        return min(max(self.held_up_s / self._open_s, 0.0), 1.0) if self._open_s else 0.0

    @property
    def saturated(self) -> bool:
        pauses = sum(times for seconds, times in self.lag.values() if seconds > PAUSE_S)
        return (pauses >= FEWEST_PAUSES and self.lag.percentile(99) > PAUSE_S) or any(
            max(it.paced_busy_s, it.paced_paused_s) > SATURATED_SHARE_OF_RUN * it.paced_s
            for it in self._engines.values()
        )
