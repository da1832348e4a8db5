"""Thresholds: `FIGURE < LIMIT`, with `<`, `<=`, `>` or `>=`.

FIGURE is `OPERATION.STATISTIC` for a round trip, where STATISTIC is `pNN`, `mean` or `max`, and an operation
ending in `_calm` leaves out the time around planned faults; or it is one of the names in FIGURES.
"""

import math
import operator
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.base.errors import CannotStart
from harness.base.histogram import Histogram
from harness.base.meter import OPERATIONS, Meter
from harness.base.parsing import choose, parse_duration, parse_share
from harness.formats.summary import Summary, ThresholdResult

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


def _worst(summary: Summary, figure: str) -> float | None:
    values = [getattr(deploy, figure) for deploy in summary.deploys if deploy.happened]
    return max((math.inf if value is None else value for value in values), default=None)


def _refused(summary: Summary) -> int:
    """Those that we provoked say nothing about the server."""
    return sum(sum(codes.values()) for cause, codes in summary.actions.refused.items() if cause != "provoked")


def _once_played(summary: Summary, count: int) -> float | None:
    return count if summary.actions.accepted else None


# None from a figure means that there is too little to tell.
FIGURES: dict[str, tuple[Unit, Callable[[Summary], float | None]]] = {
    "actions.rate": (RATE, lambda it: _ratio(it.actions.accepted, it.duration_s)),
    "hands.rate": (RATE, lambda it: _ratio(it.hands.finished, it.duration_s)),
    "refused.rate": (RATE, lambda it: _ratio(_refused(it), it.duration_s)),
    "refused.share": (
        SHARE,
        lambda it: _ratio(_refused(it), it.actions.accepted + _refused(it), FEWEST_SAMPLES),
    ),
    "stalled.share": (SHARE, lambda it: _ratio(it.tables.stalled_s, it.tables.open_s)),
    "in_doubt.count": (COUNT, lambda it: _once_played(it, it.actions.in_doubt)),
    "reconnects.failed": (COUNT, lambda it: _once_played(it, it.reconnects.failed)),
    "reconnects.stranded": (COUNT, lambda it: _once_played(it, it.reconnects.stranded)),
    "downtime.max": (TIME, lambda it: _worst(it, "downtime_s")),
    "views_back.max": (TIME, lambda it: _worst(it, "views_back_s")),
    "recovery.max": (TIME, lambda it: _worst(it, "recovery_s")),
    "hands_resumed.share": (
        SHARE,
        lambda it: _ratio(sum(d.hands_resumed for d in it.deploys), sum(d.hands_live for d in it.deploys)),
    ),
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


def parse_threshold(text: str) -> Threshold:
    if not (shape := _SHAPE.fullmatch(text.strip().strip("'\"").lower())):
        raise CannotStart(f"{text!r} is not a threshold: write it like 'act.p99<250ms', in quotes")
    figure, limit = _figure("".join(shape[1].split())), shape[3].strip()
    comparison = shape[2].replace("≤", "<=").replace("≥", ">=")
    unit = FIGURES[figure][0] if figure in FIGURES else TIME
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


def _latency(figure: str, everything: Meter, calm: Meter) -> tuple[float | None, str]:
    name, _, statistic = figure.partition(".")
    meter = calm if name.endswith(CALM) else everything
    histogram = meter.latencies.get(name.removesuffix(CALM), Histogram())
    if statistic == "max":
        needed, value = 1, histogram.longest
    elif statistic == "mean":
        needed, value = FEWEST_SAMPLES, histogram.total / (histogram.count or 1)
    else:
        percent = float(statistic[1:])
        # With fewer, no sample would lie beyond the percentile.
        needed = max(FEWEST_SAMPLES, math.ceil(round(100 / (100 - percent), 6)))
        value = histogram.percentile(percent)
    return (
        value if histogram.count >= needed else None,
        f"it has {histogram.count} samples and needs {needed}",
    )


def evaluate(threshold: Threshold, summary: Summary, everything: Meter, calm: Meter) -> ThresholdResult:
    if threshold.on_latency:
        unit, (value, lack) = TIME, _latency(threshold.figure, everything, calm)
    else:
        unit, measure = FIGURES[threshold.figure]
        value, lack = measure(summary), "nothing was measured for it"
    if value is None:
        return ThresholdResult(threshold.text, "inconclusive", lack)
    held = _COMPARISONS[threshold.comparison](value, threshold.limit)
    detail = f"{threshold.figure} was {unit.show(value)}"
    if summary.generator.saturated and (threshold.on_latency or (unit is RATE and not held)):
        return ThresholdResult(threshold.text, "inconclusive", f"{detail}, but the generator was saturated")
    return ThresholdResult(threshold.text, "pass" if held else "fail", detail)
