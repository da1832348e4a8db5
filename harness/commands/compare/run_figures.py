"""The figures by which runs are compared, each as a series over the runs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence

from botclients.rooms.seat import RETRY_DELAYS
from harness.commands.compare.changes import Change, Judgement, Series, judge_amount
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.trend import STANDARD_ERRORS
from harness.commands.compare.windows import FIGURES, Estimate

# For the start of a process, and for the phase of the timers that its stop waits on.
_DOWNTIME_NOISE_S = 2.0
_SHOWN_UNJUDGED = ("connect", "enter", "reconnect", "resume")


def steady_series(estimates: Sequence[Mapping[str, Estimate]]) -> Iterator[Series]:
    for figure in FIGURES:
        found = [run.get(figure.name) for run in estimates]
        values, errors = [it.value if it else None for it in found], [it.error if it else 0 for it in found]
        yield Series(
            figure.name,
            values,
            errors,
            figure.least_noise,
            figure.more_is_better,
            figure.essential,
            figure.rare,
        )


def unjudged_series(runs: Sequence[StoredRun]) -> Iterator[Series]:
    """Round trips that are too few in steady play for their noise to be known."""
    for name in _SHOWN_UNJUDGED:
        latencies = [run.summary.latency_ms.get(name) for run in runs]
        series = Series(f"{name} p95 (ms)", [it.p95 if it and it.count else None for it in latencies])
        if len(series.points) > 1:
            yield series


def recovery_series(runs: Sequence[StoredRun]) -> Iterator[Series]:
    """The worst of each kind of deploy. A few deploys make no windows, so their noise is an allowance."""
    thinking = max(run.pace.think[1] for run in runs)
    for kind in sorted({it.name for run in runs for it in run.summary.deploys if it.happened}):
        pause = _retry_pause((_worst(runs[0], kind, "downtime_s") or 0) + _DOWNTIME_NOISE_S)
        noises = {"downtime": _DOWNTIME_NOISE_S, "recovery": pause + thinking}
        for figure, noise in (noises | {"outage": sum(noises.values())}).items():
            values = [_worst(run, kind, f"{figure}_s") for run in runs]
            yield Series(f"{kind} deploy: {figure} (s)", values, least_noise=noise)


def _worst(run: StoredRun, kind: str, figure: str) -> float | None:
    values = [getattr(it, figure) for it in run.summary.deploys if it.happened and it.name == kind]
    return max((math.inf if value is None else value for value in values), default=None)


def _retry_pause(downtime_s: float) -> float:
    """How long a phone waits if it just misses the server's return from such an outage."""
    retries = zip(itertools.accumulate(RETRY_DELAYS), RETRY_DELAYS, strict=True)
    return next((pause for at_s, pause in retries if at_s > downtime_s), RETRY_DELAYS[-1])


def wrong_answers(runs: Sequence[StoredRun], tolerance: float) -> Iterator[Change]:
    """Violations and unexplained refusals. One of a new sort is worse at once; more of an old one may be.

    The last run is held to the first and to the one before it, so a fault that comes back is new again.
    """
    counts = [_wrong_counts(run) for run in runs]
    actions = [max(1, run.summary.actions.accepted) for run in runs]
    for name in sorted(set().union(*counts)):
        series = Series(name, [it.get(name, 0) for it in counts])
        since_first, since_last = (
            _judge_counts(
                series,
                counts[old].get(name, 0),
                counts[-1].get(name, 0),
                actions[-1] / actions[old],
                tolerance,
            )
            for old in (0, -2)
        )
        yield since_last if since_last.judgement is Judgement.WORSE else since_first


def _judge_counts(series: Series, was: int, now: int, scale: float, tolerance: float) -> Change:
    if not (was and now):
        judgement = Judgement.WORSE if now else Judgement.BETTER if was else Judgement.SAME
        return Change(series, was, now, None, judgement)
    noise = STANDARD_ERRORS * math.sqrt(now + was * scale**2)  # of two Poisson counts
    return Change(series, was, now, noise, judge_amount(now - was * scale, was * scale, noise, tolerance))


def _wrong_counts(run: StoredRun) -> dict[str, int]:
    unexplained = run.summary.actions.refused.get("unexplained", {})
    counts = {f"violations of {name}": times for name, times in run.broken_checks.items()}
    counts |= {f"unexplained refusals: {code}": times for code, times in unexplained.items()}
    return {name: times for name, times in counts.items() if times > 0}
