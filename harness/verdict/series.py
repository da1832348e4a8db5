"""How a figure changed over a run of any length, worked out so that noise and single spikes do not count."""

import math
from dataclasses import dataclass, field
from itertools import combinations, pairwise
from statistics import median

from harness.formats.server import Change, Growth
from harness.formats.timeline import Tick
from harness.verdict.round_trips import RoundTrips

MOST_BUCKETS = 240
FEWEST_BUCKETS = 25
LOAD_REACHED = 0.9
# An engine that is not late knows the time of every answer to within this.
_MEDIAN_DOUBT_S = 0.015
HOUR_S = 3600

FEWEST_SETTLED_ARRIVALS = 4
GROWTH_WARM_UP = 0.2
GROWTH_WINDOWS = 10
# By Kendall's test, ten windows in random order have at most this many falling pairs in 1 run of 200.
_FALLING_PAIRS = 8
# A runtime takes memory from the system in steps, so a rise of this much says nothing about the next hour.
MEMORY_STEP_MB = 10.0

DRIFT_WARM_UP = 0.1
DRIFT_WINDOWS = 20
_WINDOWS_AT_AN_END = 5
# Three standard errors of a drift, in units of the usual step from one window to the next.
_NOISE_IN_STEPS = 2.5


@dataclass
class _Bucket:
    from_s: float
    to_s: float
    lowest: float
    lowest_at_s: float
    highest: float
    total: float
    count: int = 1

    def absorb(self, later: "_Bucket") -> "_Bucket":
        self.lowest, self.lowest_at_s = min((it.lowest, it.lowest_at_s) for it in (self, later))
        self.highest = max(self.highest, later.highest)
        self.to_s, self.total, self.count = later.to_s, self.total + later.total, self.count + later.count
        return self


@dataclass
class _Stretch:
    began_s: float = 0.0
    buckets: list[_Bucket] = field(default_factory=list)
    width: int = 1

    @property
    def seconds(self) -> float:
        return self.buckets[-1].to_s - self.buckets[0].from_s if self.buckets else 0.0

    def add(self, at_s: float, value: float) -> None:
        buckets, new = self.buckets, _Bucket(at_s, at_s, value, at_s, value, value)
        if len(buckets) == MOST_BUCKETS and buckets[-1].count == self.width:
            buckets[:] = [one.absorb(other) for one, other in zip(buckets[::2], buckets[1::2], strict=True)]
            self.width *= 2
        if buckets and buckets[-1].count < self.width:
            buckets[-1].absorb(new)
        else:
            buckets.append(new)


class Series:
    """A figure over the longest stretch of even load, in bounded memory. More load would look like growth."""

    def __init__(self) -> None:
        self._longest = self._current = _Stretch()
        self._asked: tuple[int, float | None] = (0, None)
        self._admitted = 0  # in this stretch

    def begin_again(self, tick: Tick) -> None:
        self._current = _Stretch(tick.at_s - tick.seconds)

    def add(self, tick: Tick, value: float | None) -> None:
        if (asked := (tick.tables_wanted, tick.arrivals.rate if tick.arrivals else None)) != self._asked:
            self._asked, self._admitted = asked, 0
            self.begin_again(tick)
        ramping = tick.tables_open is not None and tick.tables_open < LOAD_REACHED * tick.tables_wanted
        if tick.arrivals is not None:
            # The number of open tables has settled once as many have come and gone again.
            self._admitted += tick.arrivals.admitted
            ramping = self._admitted < max(2 * (tick.tables_open or 0), FEWEST_SETTLED_ARRIVALS)
        if value is None or tick.around_fault or tick.winding_down or (ramping and not self._current.buckets):
            return
        self._current.add(tick.at_s, value)
        if self._current.seconds > self._longest.seconds:
            self._longest = self._current

    def growth_per_hour(self) -> Growth | None:
        """The Theil-Sen slope through each window's lowest point, which is where a collection left it."""
        if not (windows := self._windows(GROWTH_WARM_UP, GROWTH_WINDOWS)):
            return None
        floors = [min(window, key=lambda it: it.lowest) for window in windows]
        slopes = sorted(
            (later.lowest - earlier.lowest) / (later.lowest_at_s - earlier.lowest_at_s)
            for earlier, later in combinations(floors, 2)
        )
        from_s, to_s = windows[0][0].from_s, windows[-1][-1].to_s
        slope, step = median(slopes), MEMORY_STEP_MB / (to_s - from_s)
        low, high = min(slopes[_FALLING_PAIRS], slope - step), max(slopes[-1 - _FALLING_PAIRS], slope + step)
        early_peak = max(it.highest for it in self._longest.buckets if it.to_s <= windows[0][-1].to_s)
        late_floor = min(it.lowest for it in windows[-1][len(windows[-1]) // 2 :])
        return Growth(
            estimate=round(slope * HOUR_S, 1),
            low=round(low * HOUR_S, 1),
            high=round(high * HOUR_S, 1),
            from_s=from_s,
            to_s=to_s,
            watched_s=round(to_s - self._longest.began_s, 1),
            stayed_up_mb=round(max(0.0, late_floor - early_peak), 1),
        )

    def drift(self) -> Change | None:
        """The last quarter less the first. Unlike a slope, this also sees a rise that came all at once."""
        if not (windows := self._windows(DRIFT_WARM_UP, DRIFT_WINDOWS)):
            return None
        levels = [median(it.total / it.count for it in window) for window in windows]
        first, last = sorted(levels[:_WINDOWS_AT_AN_END]), sorted(levels[-_WINDOWS_AT_AN_END:])
        rise = median(last) - median(first)
        noise = _NOISE_IN_STEPS * median(abs(later - earlier) for earlier, later in pairwise(levels))
        # The range leaves out each end's highest and lowest window, and is never narrower than the noise.
        return Change(
            estimate=round(rise, 2),
            low=round(min(last[1] - first[-2], rise - noise), 2),
            high=round(max(last[-2] - first[1], rise + noise), 2),
            from_s=windows[0][0].from_s,
            to_s=windows[-1][-1].to_s,
        )

    def _windows(self, warm_up: float, count: int) -> list[list[_Bucket]]:
        buckets = self._longest.buckets
        if len(buckets) < FEWEST_BUCKETS:
            return []
        warm = buckets[math.ceil(len(buckets) * warm_up) :]
        return [warm[start:end] for start, end in pairwise(len(warm) * n // count for n in range(count + 1))]


def median_act_ms(tick: Tick) -> float | None:
    """None for a second in which our own delays may have moved it."""
    meter = tick.round_trips()
    if not (least := RoundTrips.at_least(meter, "act").measured).count:
        return None
    if not tick.timed_by_kernel:
        return None if tick.generator_saturated else least.percentile(50) * 1000
    most = RoundTrips.at_most(meter, "act").measured.percentile(50)
    return most * 1000 if most - least.percentile(50) <= _MEDIAN_DOUBT_S else None
