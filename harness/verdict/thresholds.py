"""Thresholds: `FIGURE < LIMIT`, with `<`, `<=`, `>` or `>=`.

FIGURE is `OPERATION.STATISTIC` for a round trip, where STATISTIC is `pNN`, `mean` or `max`, and an operation
ending in `_calm` leaves out the time around deploys; or it is one of the names in FIGURES.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from harness.base.errors import CannotStart
from harness.base.meter import OPERATIONS
from harness.base.parsing import choose, parse_duration, parse_share
from harness.formats.summary import DeployRecord, Summary
from harness.verdict.reasons import accounted_for

FEWEST_SAMPLES = 10
CALM = "_calm"
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_SHAPE = re.compile(r"([^<>=≤≥]+)(<=|>=|<|>|≤|≥)([^<>=≤≥]+)")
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


def _show_time(seconds: float) -> str:
    return (
        "never" if math.isinf(seconds) else f"{seconds * 1000:.3g} ms" if seconds < 1 else f"{seconds:.2f} s"
    )


TIME = Unit(_read_time, _show_time)
SHARE = Unit(parse_share, "{:.2%}".format)
RATE = Unit(_read_number, "{:.1f} a second".format)
COUNT = Unit(_read_number, "{:g}".format)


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
}


@dataclass(frozen=True)
class Threshold:
    text: str  # in its one spelling
    figure: str
    comparison: str
    limit: float

    @property
    def on_latency(self) -> bool:
        return self.figure not in FIGURES

    def holds(self, value: float) -> bool:
        return bool(_COMPARISONS[self.comparison](value, self.limit))


def parse_threshold(text: str) -> Threshold:
    if not (shape := _SHAPE.fullmatch(text.strip().strip("'\"").lower())):
        raise CannotStart(f"{text!r} is not a threshold: write it like 'act.p99<250ms', in quotes")
    figure, limit = _figure("".join(shape[1].split())), shape[3].strip()
    comparison = shape[2].replace("≤", "<=").replace("≥", ">=")
    unit = FIGURES[figure].unit if figure in FIGURES else TIME
    return Threshold(f"{figure}{comparison}{limit.replace(' ', '')}", figure, comparison, unit.read(limit))


def _figure(typed: str) -> str:
    operations = [*OPERATIONS, *(name + CALM for name in OPERATIONS)]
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


def combine(defaults: Iterable[str], given: Iterable[Threshold]) -> list[Threshold]:
    """A threshold that is given replaces the scenario's own on the same figure."""
    given = list(given)
    taken = {threshold.figure for threshold in given}
    return [it for it in map(parse_threshold, defaults) if it.figure not in taken] + given
