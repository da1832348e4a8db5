"""Thresholds: `FIGURE < LIMIT`, with `<`, `<=`, `>` or `>=`.

FIGURE is `OPERATION.STATISTIC` for a round trip, where STATISTIC is `pNN`, `mean` or `max`, and an operation
ending in `_calm` leaves out the time around deploys; or it is one of the names in FIGURES.
`{kind=NAME}` before the dot narrows it to the tables of one named kind.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from harness.base.errors import CannotStart
from harness.base.meter import OPERATIONS
from harness.base.parsing import choose, parse_duration, parse_share
from harness.formats.server import Change, ServerFigures
from harness.formats.summary import Arrivals, DeployRecord, Summary
from harness.verdict.reasons import accounted_for
from harness.verdict.round_trips import REST

FEWEST_SAMPLES = 10
CALM = "_calm"
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_SHAPE = re.compile(r"([^<>=≤≥]+)(<=|>=|<|>|≤|≥)([^<>=≤≥]+)")
_MIB_IN = {"k": 1 / 1024, "m": 1, "g": 1024}
_SIZE = r"(\d{1,12}(?:\.\d+)?)\s*([kmg])(i?b?)"
_KIND = re.compile(r"""\{\s*kind\s*[=:]\s*["']?([^{}"']*?)["']?\s*\}""", re.IGNORECASE)
_PERCENTILE = re.compile(r"p\(?(\d{1,2}(?:\.\d{1,3})?)\)?")


@dataclass(frozen=True)
class Unit:
    read: Callable[[str], float]
    show: Callable[[float], str]


def _read_time(text: str) -> float:
    if re.fullmatch(r"[\d.]+", text):
        raise CannotStart(f"{text!r} needs a unit: {text}ms or {text}s")
    return parse_duration(text)


def _read_number(text: str) -> float:
    if not (number := re.fullmatch(r"(\d{1,12}(?:\.\d+)?)\s*(?:/\s*s)?", text)):
        raise CannotStart(f"{text!r} is not a number")
    return float(number[1])


def _read_size(text: str) -> float:
    """In MiB. As in Docker, MB and MiB are the same."""
    if not (size := re.fullmatch(_SIZE, text)):
        raise CannotStart(f"{text!r} is not a size: write it like 512MiB or 1.5GiB")
    return float(size[1]) * _MIB_IN[size[2]]


def _read_growth(text: str) -> float:
    """In MiB an hour."""
    size, slash, time = (it.strip() for it in text.partition("/"))
    if not slash or not (seconds := parse_duration(time if time[:1].isdigit() else f"1{time}")):
        raise CannotStart(f"{text!r} is not a size in a time: write it like 50MiB/h or 1MiB/min")
    return _read_size(size) * 3600 / seconds


def _read_cpu(text: str) -> float:
    """In cores. A bare 80 could mean either, and as cores it could never break."""
    share = re.fullmatch(r"(\d{1,6}(?:\.\d+)?)\s*(%|cores?|)", text)
    if not share or (not share[2] and float(share[1]) > 1):
        raise CannotStart(f"{text!r} is not an amount of CPU: write it like 80% (of one core) or 1.5cores")
    return float(share[1]) / (100 if share[2] == "%" else 1)


def _show_time(seconds: float) -> str:
    if math.isinf(seconds):
        return "never"
    return f"{seconds * 1000:z.3g} ms" if abs(seconds) < 0.9995 else f"{seconds:.2f} s"


TIME = Unit(_read_time, _show_time)
SHARE = Unit(parse_share, "{:.2%}".format)
RATE = Unit(_read_number, "{:.1f} a second".format)
COUNT = Unit(_read_number, "{:g}".format)
SIZE = Unit(_read_size, "{:,.0f} MiB".format)
GROWTH = Unit(_read_growth, "{:z,.0f} MiB/h".format)
CPU = Unit(_read_cpu, "{:.0%} of a core".format)


def _ratio(part: float, whole: float, least: float = 0) -> float | None:
    return part / whole if whole > least else None


def _refused(summary: Summary) -> int:
    """Those that we provoked say nothing about the server."""
    return sum(sum(codes.values()) for cause, codes in summary.actions.refused.items() if cause != "provoked")


@dataclass(frozen=True)
class Figure:
    """Either measure returns None when there is too little to tell."""

    unit: Unit
    measure: Callable[[Summary], float | None]
    without_pauses: Callable[[Summary], float | None] = lambda _: None
    spoilt_by_saturation: bool = False
    # For a figure that is uncertain: the estimate with its range, in the figure's unit.
    change: Callable[[Summary], Change | None] = lambda _: None


def _rate(count: Callable[[Summary], int]) -> Figure:
    return Figure(
        RATE,
        lambda it: _ratio(count(it), it.duration_s),
        lambda it: _ratio(count(it), it.duration_s - it.generator.paused_s),
        spoilt_by_saturation=True,
    )


def _count(count: Callable[[Summary], int]) -> Figure:
    return Figure(COUNT, lambda it: count(it) if it.actions.accepted else None)


def _stalled(table_seconds: Callable[[Summary], tuple[float, float]]) -> Figure:
    """`table_seconds` returns those open, and those stalled. Our own pauses are never stalls."""

    def share(summary: Summary) -> float | None:
        open_s, stalled_s = table_seconds(summary)
        if summary.actions.accepted and not stalled_s:
            return 0.0  # a run can be over before any table-time has been counted
        return _ratio(stalled_s, open_s)

    return Figure(SHARE, share, spoilt_by_saturation=True)


def _worst_deploy(seconds: Callable[[DeployRecord], float | None]) -> Figure:
    def worst(summary: Summary, net: bool) -> float | None:
        times = []
        for deploy in (it for it in summary.deploys if it.happened):
            if (value := seconds(deploy)) is not None:
                times.append(value - deploy.generator_paused_s if net else value)
            elif not deploy.cut_short:
                times.append(math.inf)
        return max(times, default=None)

    return Figure(TIME, partial(worst, net=False), partial(worst, net=True))


def _hands_resumed(summary: Summary) -> float | None:
    deploys = [it for it in summary.deploys if not it.cut_short]
    due = sum(it.hands_live - accounted_for(summary, it.hands_lost_to) for it in deploys)
    return _ratio(sum(it.hands_resumed for it in deploys), due)


def _turned_away(unit: Unit, measure: Callable[[Arrivals], float]) -> Figure:
    def of(summary: Summary) -> float | None:
        arrivals = summary.load.arrivals if summary.load else None
        return measure(arrivals) if arrivals and arrivals.arrived else None

    return Figure(unit, of, spoilt_by_saturation=True)


def _uncertain(unit: Unit, change: Callable[[Summary], Change | None], ours_too: bool = False) -> Figure:
    return Figure(
        unit,
        lambda it: found.estimate if (found := change(it)) else None,
        spoilt_by_saturation=ours_too,
        change=change,
    )


def _drift_s(summary: Summary) -> Change | None:
    if (it := summary.act_drift_ms) is None:
        return None
    return Change(
        estimate=it.estimate / 1000, low=it.low / 1000, high=it.high / 1000, from_s=it.from_s, to_s=it.to_s
    )


def _server(unit: Unit, measure: Callable[[ServerFigures], float | None]) -> Figure:
    return Figure(unit, lambda it: measure(it.server) if it.server else None)


def _level(unit: Unit, gauge: str, statistic: str) -> Figure:
    return _server(unit, lambda it: getattr(getattr(it, gauge), statistic, None))


def _growth(name: str) -> Figure:
    return _uncertain(GROWTH, lambda it: getattr(it.server, name, None))


DRIFT = "act.drift"
SERVER_FIGURES = {
    "server.cpu.mean": _level(CPU, "cpu_cores", "mean"),
    "server.cpu.max": _level(CPU, "cpu_cores", "max"),
    "server.memory.max": _level(SIZE, "memory_mb", "max"),
    "server.memory.growth": _growth("memory_growth_mb_per_h"),
    "server.heap.max": _level(SIZE, "heap_mb", "max"),
    "server.heap.growth": _growth("heap_growth_mb_per_h"),
    "server.collections.count": _server(COUNT, lambda it: it.collections),
    "server.full_collections.count": _server(COUNT, lambda it: it.full_collections),
    "server.thread_pool_queue.max": _level(COUNT, "thread_pool_queue", "max"),
    **{
        f"server.{gauge}.{statistic}": _level(COUNT, gauge, statistic)
        for gauge in ("rooms", "connections", "db_connections")
        for statistic in ("max", "leaked")
    },
    "server.database.down": _server(TIME, lambda it: it.database_down_s),
}
TURNED_AWAY = {
    "turned_away.share": _turned_away(SHARE, lambda it: it.turned_away / it.arrived),
    "turned_away.count": _turned_away(COUNT, lambda it: it.turned_away),
}
# Beside its round trips, a named kind of table has these of its own.
_OF_A_KIND = (
    *("actions.rate", "hands.rate", "stalled.share", "stalled_calm.share", "in_doubt.count"),
    *("reconnects.stranded", *TURNED_AWAY),
)

FIGURES = {
    "actions.rate": _rate(lambda it: it.actions.accepted),
    "hands.rate": _rate(lambda it: it.hands.finished),
    "refused.rate": _rate(_refused),
    "refused.share": Figure(
        SHARE, lambda it: _ratio(_refused(it), it.actions.accepted + _refused(it), FEWEST_SAMPLES)
    ),
    "stalled.share": _stalled(lambda it: (it.tables.open_s, it.tables.stalled_s)),
    "stalled_calm.share": _stalled(lambda it: (it.tables.open_calm_s, it.tables.stalled_calm_s)),
    "in_doubt.count": _count(lambda it: it.actions.in_doubt),
    "reconnects.failed": _count(lambda it: it.reconnects.failed),
    "reconnects.stranded": _count(lambda it: it.reconnects.stranded),
    "downtime.max": _worst_deploy(lambda it: it.downtime_s),
    "views_back.max": _worst_deploy(lambda it: it.views_back_s),
    "recovery.max": _worst_deploy(lambda it: it.recovery_s),
    "outage.max": _worst_deploy(lambda it: it.outage_s),
    "hands_resumed.share": Figure(SHARE, _hands_resumed),
    **TURNED_AWAY,
    DRIFT: _uncertain(TIME, _drift_s, ours_too=True),
    **SERVER_FIGURES,
}


@dataclass(frozen=True)
class Threshold:
    text: str  # in its one spelling
    figure: str
    comparison: str
    limit: float
    of_scenario: bool = field(default=False, compare=False)  # and not from the command line
    kind: str | None = None  # the name of the only tables that count

    @property
    def subject(self) -> str:
        """The figure, with its kind."""
        return _with_kind(self.figure, self.kind)

    @property
    def on_latency(self) -> bool:
        return self.figure not in FIGURES

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.limit))


def _with_kind(figure: str, kind: str | None) -> str:
    return figure if kind is None else figure.replace(".", f"{{kind={kind}}}.", 1)


def parse_threshold(text: str) -> Threshold:
    kind = found[1].strip() if (found := _KIND.search(text)) else None
    if "{" in (bare := _KIND.sub("", text, count=1)):
        raise CannotStart(
            f"{text!r} is not a threshold: name a kind of table like 'act{{kind=NAME}}.p99<250ms'"
        )
    if not (shape := _SHAPE.fullmatch(bare.strip().strip("'\"").lower())):
        raise CannotStart(f"{text!r} is not a threshold: write it like 'act.p99<250ms', in quotes")
    figure, limit = _figure("".join(shape[1].split())), shape[3].strip()
    comparison = shape[2].replace("≤", "<=").replace("≥", ">=")
    unit = FIGURES[figure].unit if figure in FIGURES else TIME
    spelt = limit.replace(" ", "")
    if unit in (SIZE, GROWTH):
        spelt = re.sub(_SIZE, lambda it: f"{it[1]}{it[2].upper()}{it[3].replace('b', 'B')}", spelt, count=1)
    if kind is not None and figure in FIGURES and figure not in _OF_A_KIND:
        raise CannotStart(f"a kind of table has no {figure}: use a round trip, or {', '.join(_OF_A_KIND)}")
    text = f"{_with_kind(figure, kind)}{comparison}{spelt}"
    return Threshold(text, figure, comparison, unit.read(limit), kind=kind)


def of_known_kind(threshold: Threshold, names: Sequence[str]) -> Threshold:
    """With its kind spelt as the scenario spells it."""
    if threshold.kind is None:
        return threshold
    if not names:
        raise CannotStart(f"{threshold.text} needs a TableKind with a name, and the scenario has none")
    spelt = replace(threshold, kind=choose(threshold.kind, names, "kind of table"))
    return replace(spelt, text=spelt.subject + threshold.text.removeprefix(threshold.subject))


def _figure(typed: str) -> str:
    operations = [name + when for when in ("", CALM) for name in (*OPERATIONS, REST)]
    name, _, statistic = typed.replace("-", "_").partition(".")
    if (percentile := _PERCENTILE.fullmatch(statistic)) and float(percentile[1]):
        return f"{choose(name, operations, 'operation')}.p{float(percentile[1]):g}"
    usual = (f"{operation}.{it}" for operation in operations for it in ("p50", "p95", "p99", "mean", "max"))
    try:
        return choose(typed, [*FIGURES, *usual], "figure")
    except CannotStart as error:
        if "did you mean" in str(error):
            raise
        raise CannotStart(
            f"there is no figure {typed!r}: use one like act.p99, or {', '.join(FIGURES)}"
        ) from None


def combine(
    defaults: Iterable[str], given: Iterable[Threshold], kinds: Sequence[str] = ()
) -> list[Threshold]:
    """A threshold that is given replaces the scenario's own on the same figure."""
    given = [of_known_kind(it, kinds) for it in given]
    taken = {threshold.subject for threshold in given}
    own = (replace(of_known_kind(parse_threshold(text), kinds), of_scenario=True) for text in defaults)
    return [it for it in own if it.subject not in taken] + given
