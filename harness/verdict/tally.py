"""Adds up the engines' batches, for the whole run and for the current tick."""

from collections import Counter

from harness.base.histogram import Histogram
from harness.base.meter import CAUSES, Family, Meter
from harness.formats.messages import Batch, TableRow
from harness.formats.summary import RefusalExample, Tick

MOST_REMARKS = 20
# An engine this busy makes its messages queue, and the wait is read as the server's.
SATURATED_CPU = 0.9
SATURATED_SHARE_OF_RUN = 0.2
SATURATED_LAG_P99_S = 0.05


class Tally:
    def __init__(self) -> None:
        self.all = Meter()
        self.calm = Meter()  # round trips only
        self.around_fault = Meter()  # round trips only
        self.lag = Histogram()
        self.latest: dict[int, Batch] = {}  # by engine
        self.open_tables: dict[int, list[TableRow]] = {}
        self.refusal_examples: dict[tuple[str, str], RefusalExample] = {}
        self.misgivings: list[str] = []
        self.losses: list[str] = []
        self._seconds: dict[int, float] = {}
        self._saturated_seconds: dict[int, float] = {}
        self._tick = Meter()
        self._tick_batches: list[Batch] = []
        self._tick_saturated = False

    def add(self, engine: int, batch: Batch) -> None:
        before = self.latest.get(engine)
        self.latest[engine] = batch
        self.all.merge(batch.meter)
        self._tick.merge(batch.meter)
        self._tick_batches.append(batch)
        (self.around_fault if batch.around_fault else self.calm).merge(Meter(latencies=batch.meter.latencies))
        if before is not None and not batch.winding_down:
            self.lag.merge(batch.lag)
            saturated = batch.cpu_s - before.cpu_s > SATURATED_CPU * batch.seconds
            self._seconds[engine] = self._seconds.get(engine, 0) + batch.seconds
            self._saturated_seconds[engine] = (
                self._saturated_seconds.get(engine, 0) + saturated * batch.seconds
            )
            self._tick_saturated |= saturated and batch.seconds > 0.1
        if batch.open_tables is not None or batch.last:
            self.open_tables[engine] = batch.open_tables or []
        for cause, code, words in batch.refusal_examples:
            if code in self.all.labels(Family(cause)):
                self.refusal_examples.setdefault((cause, code), RefusalExample(cause, code, words))
        for remarks, new in ((self.misgivings, batch.misgivings), (self.losses, batch.losses)):
            remarks.extend([text for text in new if text not in remarks][: MOST_REMARKS - len(remarks)])

    @property
    def tables(self) -> Counter[str]:
        return sum((Counter(batch.tables) for batch in self.latest.values()), Counter())

    @property
    def bots(self) -> Counter[str]:
        return sum((Counter(batch.bots) for batch in self.latest.values()), Counter())

    @property
    def saturated(self) -> bool:
        busy = any(
            self._saturated_seconds[it] > SATURATED_SHARE_OF_RUN * s for it, s in self._seconds.items()
        )
        return busy or self.lag.percentile(99) > SATURATED_LAG_P99_S

    def take_tick(self, at_s: float, seconds: float) -> Tick:
        """The engines' part of a timeline line."""
        meter, batches = self._tick.drain(), self._tick_batches
        saturated, self._tick_batches, self._tick_saturated = self._tick_saturated, [], False
        return Tick(
            at_s=round(at_s, 3),
            seconds=round(seconds, 3),
            act=meter.latencies.get("act", Histogram()),
            fanout=meter.latencies.get("fanout", Histogram()),
            accepted=meter.value(Family.ACTIONS, "accepted"),
            hands=meter.value(Family.HANDS, "finished"),
            refused={cause.value: meter.total(cause) for cause in CAUSES},
            violations=meter.total(Family.VIOLATIONS),
            reconnects=meter.value(Family.RECONNECTS, "fresh") + meter.value(Family.RECONNECTS, "resumed"),
            behaviours=meter.labels(Family.BEHAVIOURS),
            tables=dict(self.tables),
            bots=dict(self.bots),
            around_fault=any(batch.around_fault for batch in batches),
            winding_down=any(batch.winding_down for batch in batches),
            generator_saturated=saturated,
            loop_lag_max_ms=round(max((batch.lag.longest for batch in batches), default=0.0) * 1000, 2),
        )
