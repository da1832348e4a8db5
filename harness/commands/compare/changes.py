"""Judges each figure's change. A regression is beyond both the tolerance and the noise."""

import itertools
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum

from botclients.rooms.seat import RETRY_DELAYS
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.windows import FIGURES, Estimate

STANDARD_ERRORS = 3
# Tails are noisy, so one that is worse within its noise passes, unless it has more than doubled.
_DOUBTFUL_SHARE = 1.0
# For the start of a process, and for the phase of the timers that its stop waits on.
_DOWNTIME_NOISE_S = 2.0
_SHOWN_UNJUDGED = ("connect", "enter", "reconnect", "resume")


class Judgement(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"
    WITHIN_NOISE = "within noise"
    CANNOT_TELL = "cannot tell"
    NOT_JUDGED = "not judged"


@dataclass(frozen=True)
class Change:
    figure: str
    old: float | None  # None is not measured; infinity is never
    new: float | None
    noise: float | None = None
    judgement: Judgement = Judgement.NOT_JUDGED


def _judge(worse_by: float, old: float, noise: float, tolerance: float) -> Judgement:
    if abs(worse_by) <= tolerance * old:
        return Judgement.SAME
    if abs(worse_by) <= noise:
        return Judgement.WITHIN_NOISE
    return Judgement.WORSE if worse_by > 0 else Judgement.BETTER


def steady_changes(
    old: Mapping[str, Estimate], new: Mapping[str, Estimate], tolerance: float
) -> Iterator[Change]:
    for figure in FIGURES:
        before, after = old.get(figure.name), new.get(figure.name)
        if before is None or after is None:
            judgement = Judgement.CANNOT_TELL if figure.essential else Judgement.NOT_JUDGED
            was, now = (None if it is None else it.value for it in (before, after))
            yield Change(figure.name, was, now, None, judgement)
            continue
        noise = max(figure.least_noise, STANDARD_ERRORS * math.hypot(before.error, after.error))
        worse_by = before.value - after.value if figure.more_is_better else after.value - before.value
        judgement = _judge(worse_by, before.value, noise, tolerance)
        doubtful_from = 0 if figure.essential else _DOUBTFUL_SHARE * before.value or math.inf
        if judgement is Judgement.WITHIN_NOISE and worse_by > max(doubtful_from, figure.least_noise):
            judgement = Judgement.CANNOT_TELL
        yield Change(figure.name, before.value, after.value, noise, judgement)


def unjudged_changes(old: StoredRun, new: StoredRun) -> Iterator[Change]:
    """Round trips that the timeline does not keep, so their noise is unknown."""
    for name in _SHOWN_UNJUDGED:
        before, after = old.summary.latency_ms.get(name), new.summary.latency_ms.get(name)
        if before and after and before.count and after.count:
            yield Change(f"{name} p95 (ms)", before.p95, after.p95)


def recovery_changes(old: StoredRun, new: StoredRun, tolerance: float) -> Iterator[Change]:
    """The worst of each kind of deploy. A few deploys make no windows, so their noise is an allowance."""
    for kind in sorted({it.kind for run in (old, new) for it in run.summary.deploys if it.happened}):
        pause = _retry_pause((_worst(old, kind, "downtime_s") or 0) + _DOWNTIME_NOISE_S)
        thinking = max(old.pace.think[1], new.pace.think[1])
        noises = {"downtime": _DOWNTIME_NOISE_S, "recovery": pause + thinking}
        for figure, noise in (noises | {"outage": sum(noises.values())}).items():
            name = f"{kind} deploy: {figure} (s)"
            before, after = _worst(old, kind, f"{figure}_s"), _worst(new, kind, f"{figure}_s")
            if before is None or after is None:
                yield Change(name, before, after)
            elif math.isinf(before):
                yield Change(
                    name, before, after, None, Judgement.SAME if after == before else Judgement.BETTER
                )
            else:
                yield Change(name, before, after, noise, _judge(after - before, before, noise, tolerance))


def _worst(run: StoredRun, kind: str, figure: str) -> float | None:
    values = [getattr(it, figure) for it in run.summary.deploys if it.happened and it.kind == kind]
    return max((math.inf if value is None else value for value in values), default=None)


def _retry_pause(downtime_s: float) -> float:
    """How long a phone waits if it just misses the server's return from such an outage."""
    retries = zip(itertools.accumulate(RETRY_DELAYS), RETRY_DELAYS, strict=True)
    return next((pause for at_s, pause in retries if at_s > downtime_s), RETRY_DELAYS[-1])


def wrong_answers(old: StoredRun, new: StoredRun, tolerance: float) -> Iterator[Change]:
    """Violations and unexplained refusals. One of a new sort is worse at once; more of an old one may be."""
    before, after = _wrong_counts(old), _wrong_counts(new)
    scale = max(1, new.summary.actions.accepted) / max(1, old.summary.actions.accepted)
    for name in sorted(before.keys() | after.keys()):
        was, now = before.get(name, 0), after.get(name, 0)
        if was and now:
            noise = STANDARD_ERRORS * math.sqrt(now + was * scale**2)  # of two Poisson counts
            yield Change(name, was, now, noise, _judge(now - was * scale, was * scale, noise, tolerance))
        else:
            yield Change(name, was, now, None, Judgement.WORSE if now else Judgement.BETTER)


def _wrong_counts(run: StoredRun) -> dict[str, int]:
    unexplained = run.summary.actions.refused.get("unexplained", {})
    counts = {f"violations of {name}": times for name, times in run.broken_checks.items()}
    counts |= {f"unexplained refusals: {code}": times for code, times in unexplained.items()}
    return {name: times for name, times in counts.items() if times > 0}
