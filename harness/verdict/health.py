"""Holds a run to a threshold on the server's own figures, or on drift.

A run may be too short for these, or not know where the server's metrics are. A threshold from the command
line is then inconclusive. A scenario's own only warns, so that the scenario can be run anywhere.
"""

from harness.formats.server import Change, Growth, ServerFigures
from harness.formats.summary import Summary, ThresholdResult, Verdict
from harness.verdict.series import FEWEST_BUCKETS, HOUR_S, MEMORY_STEP_MB
from harness.verdict.thresholds import FIGURES, SERVER_FIGURES, SIZE, Threshold

WARMING_UP_MINUTES = 15
# A run's last seconds are its wind-down, which must not turn a run of 15 minutes into a shorter one.
_WARMING_UP_S = WARMING_UP_MINUTES * 60 - 10
# A server that is in trouble stops answering, so the worst of a run may lie in a gap between samples.
LONG_GAP_S = 5.0
_LONG_GAP_SHARE = 0.05
_TOO_SHORT = f"the run had under {FEWEST_BUCKETS} s of samples at an even load"


def evaluate_health(threshold: Threshold, summary: Summary) -> ThresholdResult:
    def result(outcome: Verdict, detail: str, may_warn: bool = False) -> ThresholdResult:
        return ThresholdResult(threshold.text, outcome, detail, only_warns=may_warn and threshold.of_scenario)

    figure = FIGURES[threshold.figure]
    if (value := figure.measure(summary)) is None:
        return result("inconclusive", _why_missing(threshold, summary), may_warn=True)
    change = figure.change(summary)
    detail = f"{threshold.figure} was {figure.unit.show(value)}{_range_words(threshold, change)}"
    detail += _others_words(threshold, summary.server, value)
    warming_up = isinstance(change, Growth) and change.watched_s < _WARMING_UP_S
    # An uncertain figure breaks a threshold only if its whole range does.
    if not any(map(threshold.holds, (change.low, change.high) if change else (value,))):
        if warming_up:
            detail += f"; in its first {WARMING_UP_MINUTES} minutes a server may still be warming up"
            return result("fail", detail, may_warn=True)
        return result("fail", detail)
    if isinstance(change, Growth) and _rose_in_steps(threshold, change):
        detail += f", yet it ended {SIZE.show(change.stayed_up_mb)} above its early peak"
        return result("inconclusive", detail, may_warn=True)
    if not threshold.holds(value):
        detail += ", and only part of that range breaks the limit"
        # Over a few minutes a sawtooth gives almost any slope, and a server that warms up a small one.
        rose = isinstance(change, Growth) and change.stayed_up_mb > 0
        if not warming_up or (rose and not threshold.of_scenario):
            return result("inconclusive", detail, may_warn=True)
    if threshold.figure in SERVER_FIGURES and (unseen := _unseen(threshold, summary)):
        return result("inconclusive", f"the server was not sampled {unseen}", may_warn=True)
    return result("pass", detail)


def _unseen(threshold: Threshold, summary: Summary) -> str | None:
    """The time without samples, if it is too much for a pass."""
    if (server := summary.server) is None or threshold.figure.endswith(".leaked"):
        return None  # A leak needs only the samples before and after the run.
    if server.samples_missed > server.samples:
        return f"in {server.samples_missed:,} of {server.samples + server.samples_missed:,} seconds"
    if server.longest_gap_s > max(LONG_GAP_S, _LONG_GAP_SHARE * summary.duration_s):
        return f"for {server.longest_gap_s:,.0f} s in a row"
    return None


def _others_words(threshold: Threshold, server: ServerFigures | None, leaked: float) -> str:
    """The gauges count everybody, which can both look like a leak and hide one."""
    if server is None:
        return ""
    levels = {"server.rooms.leaked": server.rooms, "server.connections.leaked": server.connections}
    if (level := levels.get(threshold.figure)) is None:
        return ""
    if not threshold.holds(leaked):
        return f" (there were {level.first:g} before the run; those that other people opened count too)"
    return f" (there were {level.first:g} before the run, whose end can hide a leak)" if level.first else ""


def _rose_in_steps(threshold: Threshold, growth: Growth) -> bool:
    """One step may be the runtime's, and a few may be a leak. A longer run tells them apart."""
    beyond_a_step = growth.stayed_up_mb - MEMORY_STEP_MB
    return beyond_a_step > 0 and not threshold.holds(beyond_a_step * HOUR_S / (growth.to_s - growth.from_s))


def _range_words(threshold: Threshold, change: Change | None) -> str:
    if change is None:
        return ""
    show = FIGURES[threshold.figure].unit.show
    span = f"from {change.from_s:,.0f} s to {change.to_s:,.0f} s"
    return f" (between {show(change.low)} and {show(change.high)}, {span})"


def _why_missing(threshold: Threshold, summary: Summary) -> str:
    if threshold.figure not in SERVER_FIGURES:
        return _TOO_SHORT
    if summary.server is None:
        return "the server was not sampled (see --server-metrics)"
    subject, _, statistic = threshold.figure.rpartition(".")
    if statistic in ("growth", "leaked") and FIGURES[f"{subject}.max"].measure(summary) is not None:
        return (
            _TOO_SHORT
            if statistic == "growth"
            else "the server was not sampled both before and after the run"
        )
    if subject == "server.cpu" and summary.duration_s < 5:
        return "the run was too short to measure the server's CPU"
    return "the server was not sampled for it: its metrics lack the series, or came from Docker"
