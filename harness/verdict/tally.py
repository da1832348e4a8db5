"""Adds up the engines' batches, for the whole run and for the current tick."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeVar

from harness.base.histogram import Histogram
from harness.base.meter import CAUSES, Family, Meter
from harness.formats.messages import Batch, Load, TableRow
from harness.formats.summary import BehaviourCount, Reason, RefusalExample
from harness.formats.timeline import TICK_OPERATIONS, Tick
from harness.verdict.arrivals import arrivals_in
from harness.verdict.generator import GeneratorTally, time_paused, was_busy

T = TypeVar("T")
MOST_REMARKS = 20
# The CPU time of a shorter batch is too coarse to mark a tick as saturated.
_SHORTEST_BATCH_S = 0.1


class Tally:
    def __init__(self) -> None:
        self.all = Meter()
        self.calm = Meter()
        self.around_deploy = Meter()
        self.generator = GeneratorTally()
        self.latest: dict[int, Batch] = {}  # by engine
        self.open_tables: dict[int, list[TableRow]] = {}
        self.refusal_examples: dict[tuple[str, str], RefusalExample] = {}
        self.behaviours: dict[str, BehaviourCount] = {}
        self.doubts: list[Reason] = []
        self.losses: list[str] = []
        self._tick = Meter()
        self._tick_batches: list[Batch] = []
        self._tick_paused_s: defaultdict[int, float] = defaultdict(float)  # by engine
        self._tick_saturated = False

    def add(self, engine: int, batch: Batch) -> None:
        before = self.latest.get(engine)
        self.latest[engine] = batch
        for meter in (self.all, self._tick, self.around_deploy if batch.around_deploy else self.calm):
            meter.merge(batch.meter)
        self.generator.add(engine, before, batch)
        self._tick_batches.append(batch)
        self._tick_paused_s[engine] += time_paused(batch.lag)
        if before is not None and batch.seconds > _SHORTEST_BATCH_S:
            self._tick_saturated |= was_busy(before, batch)
        if batch.open_tables is not None or batch.last:
            self.open_tables[engine] = batch.open_tables or []
        for cause, code, words in batch.refusal_examples:
            if code in self.all.labels(Family(cause)):
                self.refusal_examples.setdefault((cause, code), RefusalExample(cause, code, words))
        for name, count in batch.behaviours.items():
            self.behaviours.setdefault(name, BehaviourCount()).merge(count)
        self.doubts = _with_new(self.doubts, batch.doubts)
        self.losses = _with_new(self.losses, batch.losses)

    @property
    def tables(self) -> Counter[str]:
        return sum((Counter(batch.tables) for batch in self.latest.values()), Counter())

    @property
    def bots(self) -> Counter[str]:
        return sum((Counter(batch.bots) for batch in self.latest.values()), Counter())

    @property
    def load(self) -> Load:
        loads = [batch.load for batch in self.latest.values()]
        return Load(*(sum(getattr(it, name) for it in loads) for name in Load.__struct_fields__))

    @property
    def is_around_deploy(self) -> bool:
        return any(batch.around_deploy for batch in self.latest.values())

    @property
    def timed_by_kernel(self) -> bool:
        return bool(self.latest) and all(batch.timed_by_kernel for batch in self.latest.values())

    def take_tick(self, at_s: float, seconds: float, arrival_rate: float | None = None) -> Tick:
        """Returns the engines' part of a timeline line, and begins the next."""
        meter, batches = self._tick.drain(), self._tick_batches
        tick = Tick(
            at_s=round(at_s, 3),
            seconds=round(seconds, 3),
            act=meter.latencies.get("act", Histogram()),
            fanout=meter.latencies.get("fanout", Histogram()),
            others={name: it for name, it in meter.latencies.items() if name not in TICK_OPERATIONS},
            arrivals=None if arrival_rate is None else arrivals_in(meter, arrival_rate),
            held_back=_for_timeline(meter.held_back),
            paused=_for_timeline(meter.paused),
            paused_net=_for_timeline(meter.paused_net),
            apart_most=_for_timeline(meter.apart_most),
            apart_least=_for_timeline(meter.apart_least),
            apart_likely=_for_timeline(meter.apart_likely),
            timed_by_kernel=self.timed_by_kernel,
            accepted=meter.value(Family.ACTIONS, "accepted"),
            hands=meter.value(Family.HANDS, "finished"),
            refused={cause.value: meter.total(cause) for cause in CAUSES},
            violations=meter.total(Family.VIOLATIONS),
            reconnects=meter.value(Family.RECONNECTS, "fresh") + meter.value(Family.RECONNECTS, "resumed"),
            behaviours=meter.labels(Family.BEHAVIOURS),
            tables_open=self.load.open,
            tables=dict(self.tables),
            bots=dict(self.bots),
            around_fault=any(batch.around_deploy for batch in batches),
            winding_down=any(batch.winding_down for batch in batches),
            generator_saturated=self._tick_saturated,
            generator_paused_s=round(max(self._tick_paused_s.values(), default=0.0), 3),
            loop_lag_max_ms=round(max((batch.lag.longest for batch in batches), default=0.0) * 1000, 2),
        )
        self._tick_batches, self._tick_saturated = [], False
        self._tick_paused_s.clear()
        return tick


def _with_new(remarks: Sequence[T], new: Sequence[T]) -> list[T]:
    return list(dict.fromkeys([*remarks, *new]))[:MOST_REMARKS]


def _for_timeline(histograms: Mapping[str, Histogram]) -> dict[str, Histogram]:
    return {name: histograms[name] for name in TICK_OPERATIONS if name in histograms}
