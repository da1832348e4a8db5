"""Holds a run to one threshold. One that broke only through our own delays is not the server's failure."""

import math
from collections.abc import Callable

from harness.base.histogram import Histogram
from harness.base.meter import KERNEL_OPERATIONS, Meter
from harness.formats.summary import Ground, Shortfall, Summary, ThresholdResult
from harness.verdict.figures import of_kind
from harness.verdict.health import evaluate_health
from harness.verdict.round_trips import OUR_ROUND_TRIPS, RoundTrips
from harness.verdict.thresholds import (
    CALM,
    DRIFT,
    FEWEST_SAMPLES,
    FIGURES,
    RATE,
    SERVER_FIGURES,
    TIME,
    TURNED_AWAY,
    Threshold,
)

_MEASURED, _CORRECTED = "as measured", "corrected for stalls"
# These span several calls, and so any wait for a rate limit between them.
_SPANS = ("reconnect", "quick_play", "first_card")


def evaluate(threshold: Threshold, summary: Summary, everything: Meter, calm: Meter) -> ThresholdResult:
    result = _evaluate(threshold, summary, everything, calm)
    limited = any(it.ground is Ground.RATE_LIMIT for it in summary.typed_reasons)
    if limited and result.outcome == "fail" and _suffers_from_limits(threshold):
        return ThresholdResult(threshold.text, "inconclusive", f"{result.detail}, but a rate limit was met")
    return result


def _suffers_from_limits(threshold: Threshold) -> bool:
    """One round trip, and what the server uses, are the server's doing behind any limit."""
    if threshold.on_latency:
        return threshold.figure.partition(".")[0].removesuffix(CALM) in _SPANS
    of_server = threshold.figure in SERVER_FIGURES and not threshold.figure.endswith(".leaked")
    return not of_server and threshold.figure not in (DRIFT, "in_doubt.count", "downtime.max")


def _evaluate(threshold: Threshold, summary: Summary, everything: Meter, calm: Meter) -> ThresholdResult:
    if summary.stopped_early:
        return ThresholdResult(threshold.text, "inconclusive", "the run stopped early")
    if threshold.figure == DRIFT or threshold.figure in SERVER_FIGURES:
        result = evaluate_health(threshold, summary)
        own = summary.generator
        spoilt = FIGURES[threshold.figure].spoilt_by_saturation and own.saturated and not own.timed_by_kernel
        return _saturated(threshold, result.detail) if spoilt and result.outcome == "fail" else result
    if threshold.kind is not None:
        everything, calm = (it.kinds.get(threshold.kind, Meter()) for it in (everything, calm))
        summary = of_kind(summary, everything, calm)
        if threshold.figure not in TURNED_AWAY and not everything.latencies:
            return ThresholdResult(threshold.text, "inconclusive", "no table of that kind was opened")
    if not threshold.on_latency:
        return _evaluate_figure(threshold, summary)
    name, _, statistic = threshold.figure.partition(".")
    meter = calm if name.endswith(CALM) else everything
    return _evaluate_latency(threshold, summary, meter, name.removesuffix(CALM), statistic)


def _evaluate_figure(threshold: Threshold, summary: Summary) -> ThresholdResult:
    figure = FIGURES[threshold.figure]
    if (value := figure.measure(summary)) is None:
        return ThresholdResult(threshold.text, "inconclusive", "nothing was measured for it")
    detail = f"{threshold.subject} was {figure.unit.show(value)}"
    if threshold.holds(value):
        return ThresholdResult(threshold.text, "pass", detail)
    if (net := figure.without_pauses(summary)) is not None and threshold.holds(net):
        return _paused(threshold, summary, detail)
    if figure.spoilt_by_saturation and summary.generator.saturated:
        return _saturated(threshold, detail)
    if threshold.figure in TURNED_AWAY and summary.load and summary.load.only_shares_filled:
        detail += ", but the ceiling had room, and only a worker's share of it was full: raise --tables"
        return ThresholdResult(threshold.text, "inconclusive", detail, spoilt_by_generator=True)
    if figure.unit is RATE and threshold.holds(math.inf) and _held_back_by_us(summary):
        detail += ", but the run itself did not deliver its load"
        return ThresholdResult(threshold.text, "inconclusive", detail, spoilt_by_generator=True)
    return ThresholdResult(threshold.text, "fail", detail)


def _held_back_by_us(summary: Summary) -> bool:
    """Whether the run played less than it was asked to, through no fault of the server."""
    stopped = any(it.ground in (Ground.SCENARIO, Ground.GENERATOR) for it in summary.typed_reasons)
    shortfall = summary.load.shortfall if summary.load else None
    return stopped or shortfall not in (None, Shortfall.SERVER, Shortfall.LOST, Shortfall.CEILING)


def _evaluate_latency(
    threshold: Threshold, summary: Summary, meter: Meter, operation: str, statistic: str
) -> ThresholdResult:
    needed, measure = statistic_of(statistic)

    def values(trips: RoundTrips) -> dict[str, float]:
        forms = {_MEASURED: trips.measured, _CORRECTED: trips.corrected}
        return {form: measure(it) for form, it in forms.items() if it.count >= needed}

    # A failure must stand with every answer as early as it can have been, and a pass with each as late.
    trips = RoundTrips.at_most(meter, operation)
    found = values(trips)
    broken = [form for form, value in found.items() if not threshold.holds(value)]
    if not broken and _MEASURED not in found:
        lack = f"it has {trips.measured.count} samples and needs {needed}"
        return ThresholdResult(threshold.text, "inconclusive", lack)
    words = _both_forms(found, broken) if trips.held_back.count else TIME.show(found[_MEASURED])
    detail = f"{threshold.subject} was {'at most ' * (operation in meter.apart_most)}{words}"
    least = values(RoundTrips.at_least(meter, operation)).values()
    by_kernel = summary.generator.timed_by_kernel and operation in KERNEL_OPERATIONS
    if by_kernel and bool(broken) == all(map(threshold.holds, least)):
        # Other answers can stand for a share of them, but not for the slowest.
        likely = values(RoundTrips.likely(meter, operation)).values()
        if broken and statistic != "max" and _MEASURED in found and all(map(threshold.holds, likely)):
            detail = f"{threshold.subject} was about {TIME.show(max(likely))}, and at most {words}"
            return ThresholdResult(threshold.text, "pass", detail)
        detail += f", and may have been {TIME.show(max(least))}: the generator was too late to tell"
        return ThresholdResult(threshold.text, "inconclusive", detail, spoilt_by_generator=True)
    if broken and all(map(threshold.holds, least)):
        return _paused(threshold, summary, detail)
    # Our delay only lengthens a round trip, and with the kernel's times a run knows if it delivered its load.
    held_anyway = summary.generator.timed_by_kernel and operation in OUR_ROUND_TRIPS and not broken
    if summary.generator.saturated and not by_kernel and not (held_anyway and threshold.holds(0)):
        return _saturated(threshold, detail)
    if broken and operation in meter.apart_most:
        detail += f", and at least {TIME.show(max(least))}"
    return ThresholdResult(threshold.text, "fail" if broken else "pass", detail)


def statistic_of(name: str) -> tuple[int, Callable[[Histogram], float]]:
    """Returns the samples that it needs, and how to work it out."""
    if name == "max":
        return 1, lambda it: it.longest
    if name == "mean":
        return FEWEST_SAMPLES, lambda it: it.total / it.count
    percent = float(name[1:])
    # With fewer, no sample would lie beyond the percentile.
    return max(FEWEST_SAMPLES, math.ceil(round(100 / (100 - percent), 6))), lambda it: it.percentile(percent)


def _both_forms(found: dict[str, float], broken: list[str]) -> str:
    """A form that held is put in brackets after one that broke."""
    words = {form: f"{TIME.show(value)} {form}" for form, value in found.items()}
    first = " and ".join(words.pop(form) for form in broken or found)
    return "".join([first, *(f" ({it})" for it in words.values())])


def _paused(threshold: Threshold, summary: Summary, detail: str) -> ThresholdResult:
    total, longest = TIME.show(summary.generator.paused_s), TIME.show(summary.generator.longest_pause_s)
    detail += f", but only because the generator paused for {total} ({longest} at the longest)"
    return ThresholdResult(threshold.text, "inconclusive", detail, spoilt_by_generator=True)


def _saturated(threshold: Threshold, detail: str) -> ThresholdResult:
    detail += ", but the generator was saturated"
    return ThresholdResult(threshold.text, "inconclusive", detail, spoilt_by_generator=True)
