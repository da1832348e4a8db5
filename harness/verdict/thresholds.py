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
from harness.base.parsing import choose, parse_share, plain
from harness.base.questions import collecting_questions, question
from harness.formats.server import Change, ServerFigures
from harness.formats.summary import Arrivals, DeployRecord, Summary
from harness.verdict import limits
from harness.verdict.figure_names import CALM as CALM
from harness.verdict.figure_names import figure_named
from harness.verdict.reasons import accounted_for

FEWEST_SAMPLES = 10
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_SHAPE = re.compile(r"([^<>=≤≥]+)(<=|>=|<|>|≤|≥)([^<>=≤≥]+)")
_KIND = re.compile(r"""\{\s*kind\s*[=:]\s*["']?([^{}"']*?)["']?\s*\}""", re.IGNORECASE)
_MORE_IS_BETTER = ("actions.rate", "hands.rate", "hands_resumed.share")
# A call is given up after 30 s. Only these round trips span several.
_LONGEST_CALL_S, _OF_SEVERAL_CALLS = 99.0, ("reconnect", "first_card", "quick_play", "neighbour_stall")
# Hardly anyone allows a tenth of the actions to be refused, or of the time to be stalled.
_UNUSUAL_SHARE = 0.1


@dataclass(frozen=True)
class Unit:
    read: Callable[[str], float]
    show: Callable[[float], str]


def _show_time(seconds: float) -> str:
    if math.isinf(seconds):
        return "never"
    return f"{seconds * 1000:z.3g} ms" if abs(seconds) < 0.9995 else f"{seconds:.2f} s"


TIME = Unit(limits.read_time, _show_time)
SHARE = Unit(parse_share, "{:.2%}".format)
RATE = Unit(limits.read_rate, "{:.1f} a second".format)
COUNT = Unit(limits.read_count, "{:g}".format)
SIZE = Unit(limits.read_size, "{:,.0f} MiB".format)
GROWTH = Unit(limits.read_growth, "{:z,.0f} MiB/h".format)
CPU = Unit(limits.read_cpu, "{:.0%} of a core".format)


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
    warnings: tuple[str, ...] = field(default=(), compare=False)  # how anything ambiguous in it was read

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
    with collecting_questions() as heard:
        threshold = _read(text)
        if not heard:
            _question_sense(threshold)
    return replace(threshold, warnings=tuple(f"threshold {threshold.text}: {it}" for it in heard))


def _read(text: str) -> Threshold:
    kind = found[1].strip() if (found := _KIND.search(text)) else None
    if "{" in (bare := _KIND.sub("", text, count=1)):
        raise CannotStart(
            f"{text!r} is not a threshold: name a kind of table like 'act{{kind=NAME}}.p99<250ms'"
        )
    if not (shape := _SHAPE.fullmatch(bare.strip().strip("'\"").lower())):
        raise CannotStart(f"{text!r} is not a threshold: {_shape_advice(bare)}")
    figure, limit = figure_named("".join(shape[1].split()), FIGURES), shape[3].strip()
    comparison = shape[2].replace("≤", "<=").replace("≥", ">=")
    unit = FIGURES[figure].unit if figure in FIGURES else TIME
    spelt = limit.replace(" ", "")
    if unit in (SIZE, GROWTH):
        spelt = re.sub(
            limits.SIZE_PATTERN, lambda it: f"{it[1]}{it[2].upper()}{it[3].replace('b', 'B')}", spelt, count=1
        )
    if kind is not None and figure in FIGURES and figure not in _OF_A_KIND:
        raise CannotStart(f"a kind of table has no {figure}: use a round trip, or {', '.join(_OF_A_KIND)}")
    text = f"{_with_kind(figure, kind)}{comparison}{spelt}"
    return Threshold(text, figure, comparison, _read_limit(figure, limit), kind=kind)


def _shape_advice(text: str) -> str:
    if len(signs := re.findall(r"[<>=≤≥]+", text)) > 1:
        return "it has one comparison, so give each of several on its own"
    if signs:
        return "write a figure, one of <, <=, > and >=, and a limit, like 'act.p99<250ms'"
    return "write it like 'act.p99<250ms', in quotes"


def _read_limit(figure: str, text: str) -> float:
    if figure not in FIGURES or figure == DRIFT:
        return limits.read_time(text, usual_s=0)
    unit = FIGURES[figure].unit
    if unit is SHARE:
        return parse_share(text, math.inf if figure in _MORE_IS_BETTER else _UNUSUAL_SHARE)
    limit = unit.read(text)
    # In k6, a rate of failures is their share.
    if figure == "refused.rate" and 0 < limit < 1 and "/" not in text:
        question(f"{text} was read as refusals a second: for their share of the actions, use refused.share")
    return limit


def _question_sense(it: Threshold) -> None:
    """Questions a threshold that says the same of every run, or that only a bad run can hold."""
    figure = FIGURES.get(it.figure)
    unit = figure.unit if figure else TIME
    # Only a change can be negative, and every call takes some time.
    least = -math.inf if it.figure == DRIFT or unit is GROWTH else math.ulp(0) if it.on_latency else 0.0
    at_best, at_worst = it.holds(least), it.holds(1.0 if unit is SHARE else math.inf)
    if it.figure in _MORE_IS_BETTER:
        at_best, at_worst = at_worst, at_best
    limit, upper = unit.show(it.limit), it.comparison.startswith("<")
    if at_best == at_worst:
        question(f"its limit was read as {limit}, so it can never {'fail' if at_best else 'hold'}")
    elif at_worst:
        side = "below" if upper else "above"
        question(f"it says what must hold, so a run passes only with {it.subject} {side} {limit}")
    elif unit is SHARE and upper and it.limit == 1:
        question("it fails only at 100%")
    elif unit is SHARE and not upper and 0 < it.limit <= 0.01:
        question(f"its limit was read as {limit}: did you mean {plain(it.limit * 100 * 100)}%?")
    elif it.on_latency and it.limit > _LONGEST_CALL_S and not it.figure.startswith(_OF_SEVERAL_CALLS):
        question(f"its limit was read as {limit}, which is longer than any call is waited for")


def of_known_kind(threshold: Threshold, names: Sequence[str]) -> Threshold:
    """With its kind spelt as the scenario spells it."""
    if threshold.kind is None:
        return threshold
    if not names:
        raise CannotStart(f"{threshold.text} needs a TableKind with a name, and the scenario has none")
    spelt = replace(threshold, kind=choose(threshold.kind, names, "kind of table"))
    return replace(spelt, text=spelt.subject + threshold.text.removeprefix(threshold.subject))


def combine(
    defaults: Iterable[str], given: Iterable[Threshold], kinds: Sequence[str] = ()
) -> list[Threshold]:
    """A threshold that is given replaces the scenario's own on the same figure."""
    given = [of_known_kind(it, kinds) for it in given]
    taken = {threshold.subject for threshold in given}
    own = (replace(of_known_kind(parse_threshold(text), kinds), of_scenario=True) for text in defaults)
    return [it for it in own if it.subject not in taken] + given
