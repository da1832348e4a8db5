"""A run's figures with their noise, which comes from resampling its time windows (a block bootstrap).

Neighbouring seconds are alike, so whole windows are drawn, not seconds or single round trips.
"""

import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from harness.base.histogram import Histogram
from harness.formats.timeline import Tick

FEWEST_TICKS = 10
_MOST_WINDOWS = 10
_RESAMPLES = 200
_FEWEST_SAMPLES = 50
_FEWEST_BEYOND_PERCENTILE = 5
# Two like runs differ by this much through scheduling alone, which no window of one run shows.
_LEAST_NOISE_MS = 1.0


@dataclass
class _Window:
    act: Histogram = field(default_factory=Histogram)
    fanout: Histogram = field(default_factory=Histogram)
    seconds: float = 0.0
    accepted: int = 0
    raced: int = 0
    cpu_s: float = 0.0
    cpu_actions: int = 0  # those accepted while the server's CPU was being read
    rss_mb_sum: float = 0.0
    rss_readings: int = 0

    @classmethod
    def of(cls, tick: Tick, before: Tick | None) -> "_Window":
        window = cls(tick.act, tick.fanout, tick.seconds, tick.accepted, tick.refused.get("raced", 0))
        if tick.server is not None and tick.server.rss_mb is not None:
            window.rss_mb_sum, window.rss_readings = tick.server.rss_mb, 1
        then, now = (it.server.cpu_s if it and it.server else None for it in (before, tick))
        if then is not None and now is not None and now >= then:  # a restart sets it back
            window.cpu_s, window.cpu_actions = now - then, tick.accepted
        return window

    def add(self, part: "_Window") -> None:
        self.act.merge(part.act)
        self.fanout.merge(part.fanout)
        self.seconds += part.seconds
        self.accepted += part.accepted
        self.raced += part.raced
        self.cpu_s += part.cpu_s
        self.cpu_actions += part.cpu_actions
        self.rss_mb_sum += part.rss_mb_sum
        self.rss_readings += part.rss_readings


def _merged(parts: Sequence[_Window]) -> _Window:
    whole = _Window()
    for part in parts:
        whole.add(part)
    return whole


@dataclass(frozen=True)
class Figure:
    name: str
    measure: Callable[[_Window], float | None]  # None where there is too little
    essential: bool = False  # nothing passes unless this can be told
    more_is_better: bool = False
    least_noise: float = 0.0
    rare: bool = False


@dataclass(frozen=True)
class Estimate:
    value: float
    error: float  # one standard error


def _percentile_ms(operation: str, percent: int, window: _Window) -> float | None:
    histogram: Histogram = getattr(window, operation)
    needed = max(_FEWEST_SAMPLES, _FEWEST_BEYOND_PERCENTILE * 100 / (100 - percent))
    return histogram.percentile(percent) * 1000 if histogram.count >= needed else None


def _per(amount: float, base: float) -> float | None:
    return amount / base if base else None


FIGURES = (
    *(
        Figure(
            f"{operation} p{percent} (ms)",
            partial(_percentile_ms, operation, percent),
            essential=(operation, percent) == ("act", 50),
            least_noise=_LEAST_NOISE_MS,
        )
        for operation in ("act", "fanout")
        for percent in (50, 95, 99)
    ),
    Figure("actions a second", lambda it: _per(it.accepted, it.seconds), essential=True, more_is_better=True),
    Figure("raced refusals per 1,000 actions", lambda it: _per(1000 * it.raced, it.accepted), rare=True),
    Figure("server CPU an action (ms)", lambda it: _per(1000 * it.cpu_s, it.cpu_actions)),
    Figure("server memory (MiB)", lambda it: _per(it.rss_mb_sum, it.rss_readings)),
)


def estimates(
    steady: Iterable[tuple[Tick | None, Tick]], size: int, rng: random.Random
) -> dict[str, Estimate]:
    """Of each figure that the `size` steady ticks are enough for. Each comes after the tick before it."""
    if size < FEWEST_TICKS:
        return {}
    count = min(_MOST_WINDOWS, size // 2)
    windows = [_Window() for _ in range(count)]
    for number, (before, tick) in enumerate(steady):
        windows[number * count // size].add(_Window.of(tick, before))
    whole = _merged(windows)
    resampled = [_merged(rng.choices(windows, k=count)) for _ in range(_RESAMPLES)]
    found = {}
    for figure in FIGURES:
        value = figure.measure(whole)
        others = [other for other in map(figure.measure, resampled) if other is not None]
        if value is not None and len(others) > 1:
            # A bootstrap of few windows understates the spread by this factor.
            found[figure.name] = Estimate(value, statistics.stdev(others) * (count / (count - 1)) ** 0.5)
    return found
