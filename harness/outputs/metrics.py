"""A run's figures as Prometheus series. Every label set is bounded, and none holds an id."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from botclients.text import printable
from harness.base.histogram import Histogram
from harness.base.meter import CAUSES, KERNEL_OPERATIONS, LONGEST_LABEL, OPERATIONS, OTHER, Family
from harness.base.version import VERSION
from harness.behaviours import BEHAVIOURS
from harness.deploys.kinds import Kind
from harness.formats.summary import DeployRecord, Obstacle, Reconnects, Summary
from harness.judge import CHECKS, EXCUSES
from harness.verdict.figures import KIND_OPERATIONS
from harness.verdict.tally import Tally

PREFIX = "rooms_harness_"
TABLE_STATES = ("opening", "dealing", "playing", "between", "leaving")
BOT_STATES = ("connecting", "seated", "resuming", "reconnecting", "stranded", "away")
ROUND_TRIP_BOUNDS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
DEPLOY_BOUNDS_S = (0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300)

# A family's series: its name, its help, its label, and the values that exist from zero.
_LABELLED: dict[Family, tuple[str, str, str, Iterable[str]]] = {
    Family.ACTIONS: ("actions", "Actions accepted, or cut off.", "outcome", ("accepted", "in_doubt")),
    Family.DOUBTS: (
        "doubts_settled",
        "What became of actions in doubt.",
        "outcome",
        ("applied", "not_applied", "unknown"),
    ),
    Family.HANDS: ("hands", "Hands finished, and replays refereed.", "stage", ("finished", "audited")),
    Family.TABLES: ("table_events", "What befell tables.", "event", ("opened", "lost", "rooms_left_open")),
    Family.ARRIVALS: (
        "arrivals",
        "Tables that arrived.",
        "outcome",
        ("admitted", "turned_away", "turned_away_by_us"),
    ),
    Family.DISCONNECTS: (
        "disconnects",
        "Lost sockets and connections, by who caused them.",
        "kind",
        ("phone", "deploy", "server", "generator"),
    ),
    Family.RECONNECTS: ("reconnects", "How seats came back, or not.", "kind", Reconnects.__struct_fields__),
    Family.BEHAVIOURS: ("behaviours", "What bots did on purpose.", "behaviour", BEHAVIOURS),
    Family.CHECKED: ("checks", "Times that a check ran.", "check", CHECKS),
    Family.VIOLATIONS: ("violations", "Times that a check broke.", "check", CHECKS),
    Family.EXCUSED: ("excused", "Times that an excuse forgave the server something.", "excuse", EXCUSES),
}


@dataclass(frozen=True)
class Reading:
    """How a run stands. The defaults are those of a run that has not begun."""

    summary: Summary = field(default_factory=lambda: Summary(scenario="", seed=0, target=""))
    tally: Tally = field(default_factory=Tally)
    live: bool = False
    tables_wanted: int = 0
    cpu_s: float = 0.0
    rss_bytes: int = 0


class RunCollector(Collector):
    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read = read

    def collect(self) -> list[Metric]:
        now = self._read()
        parts = (_run, _counts, _skips, _round_trips, _kinds, _states, _deploys)
        return [metric for part in parts for metric in part(now)]


def _run(now: Reading) -> Iterator[Metric]:
    summary = now.summary
    if summary.started_at:
        facts = {
            "scenario": summary.scenario,
            "seed": str(summary.seed),
            "target": summary.target,
            "server_version": summary.versions.get("server", "")[:LONGEST_LABEL],
            "version": VERSION,
        }
        info = GaugeMetricFamily(f"{PREFIX}run_info", "What is run, against what.", labels=list(facts))
        info.add_metric([printable(text) for text in facts.values()], 1)
        yield info
        yield _gauge("run_start_time_seconds", "When the run's clock started.", _started(summary))
    allowed = dict.fromkeys(summary.allowed, 1)
    yield _gauges("allowed_check_info", "Checks whose violations only warn.", "check", allowed)
    yield _counter("generator_cpu_seconds", "CPU time of all generator processes.", now.cpu_s)
    limits = now.tally.all.total(Family.LOCAL_ERRORS)
    yield _counter("generator_errors", "Calls that failed on a limit of the generator's machine.", limits)


def _counts(now: Reading) -> Iterator[Metric]:
    meter = now.tally.all
    for family, (name, help_text, label, known) in _LABELLED.items():
        yield _counters(name, help_text, label, dict.fromkeys(known, 0) | meter.labels(family))
    yield _counter("table_open_seconds", "Table-time.", now.summary.tables.open_s)
    yield _counter("table_stalled_seconds", "Table-time lost in slow calls.", now.summary.tables.stalled_s)
    # A code's series begins with its first refusal, which `increase` misses, so the causes have their own.
    yield _counters("refusals", "Refused actions and calls.", "cause", {it: meter.total(it) for it in CAUSES})
    by_code = CounterMetricFamily(f"{PREFIX}refusal_codes", "Refusals by code.", labels=["cause", "code"])
    for cause in CAUSES:
        codes = Counter({OTHER: 0})
        for code, times in meter.labels(cause).items():
            codes[printable(code)] += times  # two codes may be spelt out alike
        for code, times in codes.items():
            by_code.add_metric([cause.value, code], times)
    yield by_code


def _skips(now: Reading) -> Iterator[Metric]:
    skipped = Counter({(name, obstacle): 0 for name in BEHAVIOURS for obstacle in Obstacle})
    for name, count in now.tally.behaviours.items():
        for skip in count.skipped:
            skipped[name, skip.obstacle] += skip.times
    family = CounterMetricFamily(
        f"{PREFIX}behaviours_skipped", "Behaviours drawn and not done.", labels=["behaviour", "obstacle"]
    )
    for (name, obstacle), times in skipped.items():
        family.add_metric([name, obstacle.value], times)
    yield family


def _round_trips(now: Reading) -> Iterator[Metric]:
    all_of = now.tally.all
    latencies = {name: Histogram() for name in OPERATIONS} | all_of.latencies
    fanout = latencies.pop("fanout")
    yield _histograms("round_trip_seconds", "Round trips.", "operation", latencies, ROUND_TRIP_BOUNDS_S)
    apart = {name: all_of.apart_most.get(name, Histogram()).count for name in sorted(KERNEL_OPERATIONS)}
    yield _counters("round_trips_apart", "Answers read too late to be timed.", "operation", apart)
    for name, help_text, histogram in (
        ("fanout_seconds", "From sending an action to the last connected seat's view.", fanout),
        ("generator_loop_lag_seconds", "How late the engines' timers fire.", now.tally.generator.lag),
        ("generator_own_delay_seconds", "From a hub answer's arrival until it was taken.", all_of.own_delay),
    ):
        buckets = _buckets(histogram, ROUND_TRIP_BOUNDS_S)
        yield HistogramMetricFamily(PREFIX + name, help_text, buckets, histogram.total)


def _kinds(now: Reading) -> Iterator[Metric]:
    """An engine's first batch has every named kind, so these too start from zero."""
    if not (meters := now.tally.all.kinds):
        return
    for counts in (Family.ACTIONS, Family.TABLES, Family.ARRIVALS):
        name, help_text, label, known = _LABELLED[counts]
        counters = CounterMetricFamily(f"{PREFIX}kind_{name}", help_text, labels=["kind", label])
        for kind, meter in meters.items():
            for value in known:
                counters.add_metric([kind, value], meter.value(counts, value))
        yield counters
    finished = {kind: meter.value(Family.HANDS, "finished") for kind, meter in meters.items()}
    yield _counters("kind_hands", "Hands finished.", "kind", finished)
    times = HistogramMetricFamily(
        f"{PREFIX}kind_round_trip_seconds", "Round trips.", labels=["kind", "operation"]
    )
    for kind, meter in meters.items():
        for operation in KIND_OPERATIONS:
            histogram = meter.latencies.get(operation, Histogram())
            times.add_metric([kind, operation], _buckets(histogram, ROUND_TRIP_BOUNDS_S), histogram.total)
    yield times


def _states(now: Reading) -> Iterator[Metric]:
    # A lost engine's last batch still lists its tables.
    now = now if now.live else Reading()
    tally = now.tally
    yield _gauge("running", "1 while the run goes on.", now.live)
    yield _gauge("tables_wanted", "Tables that should be open.", now.tables_wanted)
    yield _gauges("tables", "Open tables.", "state", dict.fromkeys(TABLE_STATES, 0) | tally.tables)
    yield _gauges("bots", "Players and watchers.", "state", dict.fromkeys(BOT_STATES, 0) | tally.bots)
    yield _gauge("generator_memory_bytes", "Resident memory of all generator processes.", now.rss_bytes)


def _deploys(now: Reading) -> Iterator[Metric]:
    attempted = now.summary.deploys
    # The latest record changes until every engine has recovered, and a counter must never fall.
    recovering = now.live and now.tally.is_around_deploy
    settled = [it for it in (attempted[:-1] if recovering else attempted) if it.happened]
    # Another service's deploys have values of their own, such as "postgres kill", so that no mean mixes them.
    kinds = dict.fromkeys([*(it.value for it in Kind), *(it.name for it in attempted)])

    def by_kind(records: list[DeployRecord], amount: Callable[[DeployRecord], int]) -> dict[str, int]:
        return {kind: sum(amount(it) for it in records if it.name == kind) for kind in kinds}

    for name, help_text, amounts in (
        ("deploys_attempted", "Deploys begun.", by_kind(attempted, lambda _: 1)),
        ("deploys", "Deploys that were seen to happen.", by_kind(settled, lambda _: 1)),
        ("deploy_hands_live", "Hands that deploys met.", by_kind(settled, lambda it: it.hands_live)),
        ("deploy_hands_resumed", "Hands that went on.", by_kind(settled, lambda it: it.hands_resumed)),
    ):
        yield _counters(name, help_text, "kind", amounts)
    for figure, help_text in (
        ("downtime", "How long the server was away."),
        ("views_back", "From the server's return until every seat had its view."),
        ("recovery", "From the server's return until every table had moved."),
        ("outage", "From the server's going until every table had moved."),
    ):
        times = {kind: Histogram() for kind in kinds}
        for record in settled:
            if (seconds := getattr(record, f"{figure}_s")) is not None:
                times[record.name].record(seconds)
        yield _histograms(f"deploy_{figure}_seconds", help_text, "kind", times, DEPLOY_BOUNDS_S)
    latest = {it.name: _started(now.summary) + it.at_s for it in attempted if it.happened}
    yield _gauges("last_deploy_time_seconds", "When the latest deploy began.", "kind", latest)


def _started(summary: Summary) -> float:
    return datetime.fromisoformat(summary.started_at).timestamp()


def _counter(name: str, help_text: str, value: float) -> Metric:
    return CounterMetricFamily(PREFIX + name, help_text, value)


def _gauge(name: str, help_text: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, help_text, value)


def _counters(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(CounterMetricFamily(PREFIX + name, help_text, labels=[label]), values)


def _gauges(name: str, help_text: str, label: str, values: Mapping[str, float]) -> Metric:
    return _filled(GaugeMetricFamily(PREFIX + name, help_text, labels=[label]), values)


def _filled(family: CounterMetricFamily | GaugeMetricFamily, values: Mapping[str, float]) -> Metric:
    for key, value in values.items():
        family.add_metric([str(key)], value)
    return family


def _histograms(
    name: str, help_text: str, label: str, histograms: Mapping[str, Histogram], bounds: Iterable[float]
) -> Metric:
    family = HistogramMetricFamily(PREFIX + name, help_text, labels=[label])
    for key, histogram in histograms.items():
        family.add_metric([key], _buckets(histogram, bounds), histogram.total)
    return family


def _buckets(histogram: Histogram, bounds: Iterable[float]) -> list[tuple[str, float]]:
    # Not capped at the longest sample, whose growth could move earlier ones over a bound.
    values = list(Histogram(histogram.buckets, longest=math.inf).values())
    return [
        (floatToGoString(bound), sum(count for seconds, count in values if seconds <= bound))  # type: ignore[no-untyped-call]
        for bound in (*bounds, math.inf)
    ]
