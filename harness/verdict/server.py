"""Adds the timeline's samples of the server up to its figures, in bounded memory."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from harness.formats.server import Level, ServerFigures, ServerSample
from harness.formats.timeline import Tick
from harness.verdict.series import Series

# The platform counts its rooms and connections, and asks its database, every 30 s. The rest is leeway.
GAUGE_AGE_S = 35.0
# The kernel counts CPU in hundredths of a second, and a sample can be late, so one second's share is noise.
_CPU_SPAN_S = 2.5
_GAUGES = ("rss_mb", "heap_mb", "thread_pool_queue", "db_connections", "rooms_open", "connections")
_COUNTERS = ("collections", "full_collections")
_LIMITS = ("cpu_limit_cores", "memory_limit_mb", "db_connections_limit")


@dataclass
class _Gauge:
    first: float = 0.0
    last: float = 0.0
    lowest: float = math.inf
    highest: float = 0.0
    total: float = 0.0
    weight: float = 0.0

    def add(self, value: float, weight: float = 1.0) -> None:
        if not self.weight:
            self.first = value
        self.last, self.lowest, self.highest = value, min(self.lowest, value), max(self.highest, value)
        self.total += value * weight
        self.weight += weight

    def level(self, leaked: float | None = None) -> Level | None:
        if not self.weight:
            return None
        first, last, mean, highest = (
            round(it, 3) for it in (self.first, self.last, self.total / self.weight, self.highest)
        )
        return Level(first=first, last=last, mean=mean, max=highest, leaked=leaked)


class ServerTally:
    def __init__(self) -> None:
        self.leaked: dict[str, float] = {}  # by the field of a sample
        self._samples = self._missed = self._restarts = 0
        self._gap_s = self._longest_gap_s = 0.0
        self._gauges: defaultdict[str, _Gauge] = defaultdict(_Gauge)
        self._latest: dict[str, float] = {}
        self._counted: defaultdict[str, float] = defaultdict(float)
        self._cpu = _Gauge()
        self._cpu_at_s = self._span_s = self._span_cpu_s = 0.0
        self._memory, self._heap = Series(), Series()
        self._database_seen = False
        self._database_down_s = self._database_excused_s = 0.0
        self._deploy_at_s = -math.inf
        self._in_deploy = self._restarted_since_deploy = False

    def add(self, tick: Tick) -> None:
        if tick.around_fault:
            self._deploy_at_s = tick.at_s
            if not self._in_deploy:
                self._restarted_since_deploy = False
        self._in_deploy = tick.around_fault
        if (sample := tick.server) is None:
            if not tick.around_fault:
                self._missed += 1
                self._gap_s += tick.seconds
                self._longest_gap_s = max(self._longest_gap_s, self._gap_s)
            return
        self._samples, self._gap_s = self._samples + 1, 0.0
        self._add_cpu(tick, sample)
        for name in _GAUGES:
            if (value := getattr(sample, name)) is not None:
                self._gauges[name].add(value)
        for name in (*_COUNTERS, *_LIMITS):
            if (value := getattr(sample, name)) is not None:
                if name in _COUNTERS:
                    self._counted[name] += _rise(self._latest.get(name, value), value)
                self._latest[name] = value
        self._memory.add(tick, sample.rss_mb)
        self._heap.add(tick, sample.heap_mb)
        self._database_seen |= sample.database_up is not None
        if sample.database_up is False:
            # A server asks its database as it starts, so after a restart the gauge is not from the deploy.
            if tick.at_s - self._deploy_at_s > (0 if self._restarted_since_deploy else GAUGE_AGE_S):
                self._database_down_s += tick.seconds
            else:
                self._database_excused_s += tick.seconds

    def _add_cpu(self, tick: Tick, sample: ServerSample) -> None:
        if sample.cpu_s is None:
            return
        at_s = tick.at_s - tick.seconds  # a tick holds the sample from its start
        before, seconds = self._latest.get("cpu_s"), at_s - self._cpu_at_s
        self._latest["cpu_s"], self._cpu_at_s = sample.cpu_s, at_s
        if before is not None and sample.cpu_s < before:
            self._restarts += 1
            self._restarted_since_deploy = True
            self._memory.begin_again(tick)
            self._heap.begin_again(tick)
        elif before is not None and not tick.winding_down:
            self._span_s += seconds
            self._span_cpu_s += sample.cpu_s - before
            if self._span_s >= _CPU_SPAN_S:
                self._cpu.add(self._span_cpu_s / self._span_s, self._span_s)
                self._span_s = self._span_cpu_s = 0.0

    def highest(self, gauge: str) -> float:
        return self._gauges[gauge].highest

    def baseline(self, gauge: str, before: float) -> float:
        """Our load only adds to a gauge, so if it fell below `before`, what it counted then has gone."""
        disturbed = self._restarts or self._deploy_at_s > -math.inf
        return before if disturbed else min(before, self._gauges[gauge].lowest)

    def figures(self) -> ServerFigures | None:
        """Returns None if the server was never sampled."""
        if not self._samples:
            return None
        levels = {name: self._gauges[name].level(self.leaked.get(name)) for name in _GAUGES}
        counts = {name: round(self._counted[name]) for name in _COUNTERS if name in self._latest}
        return ServerFigures(
            samples=self._samples,
            samples_missed=self._missed,
            longest_gap_s=round(self._longest_gap_s, 1),
            cpu_cores=self._cpu.level(),
            cpu_limit_cores=self._latest.get("cpu_limit_cores"),
            memory_mb=levels["rss_mb"],
            memory_limit_mb=self._latest.get("memory_limit_mb"),
            memory_growth_mb_per_h=self._memory.growth_per_hour(),
            heap_mb=levels["heap_mb"],
            heap_growth_mb_per_h=self._heap.growth_per_hour(),
            collections=counts.get("collections"),
            full_collections=counts.get("full_collections"),
            thread_pool_queue=levels["thread_pool_queue"],
            db_connections=levels["db_connections"],
            db_connections_limit=self._latest.get("db_connections_limit"),
            rooms=levels["rooms_open"],
            connections=levels["connections"],
            database_down_s=round(self._database_down_s, 1) if self._database_seen else None,
            database_down_excused_s=round(self._database_excused_s, 1),
            restarts=self._restarts,
        )


def server_figures(ticks: Iterable[Tick]) -> ServerFigures | None:
    """The figures of any part of a timeline."""
    tally = ServerTally()
    for tick in ticks:
        tally.add(tick)
    return tally.figures()


def _rise(before: float, after: float) -> float:
    """After a restart a count begins again."""
    return after - before if after >= before else after
