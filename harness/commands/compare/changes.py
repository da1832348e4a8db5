"""Judges one figure's change over two or more results. A regression is beyond the tolerance and the noise."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum

from harness.commands.compare.trend import FEWEST_POINTS, STANDARD_ERRORS, Fit, Point, fit_trend

# Tails are noisy, so one that is worse within its noise passes, unless it has more than doubled.
_DOUBTFUL_SHARE = 1.0
# Runs that scatter widely always fit some trend. One that is under this share of its noise says nothing,
# unless it is so many times the tolerance that nobody should be told that all is well.
_LIKELY_SHARE_OF_NOISE, _LARGE_IN_TOLERANCES = 0.6, 4


class Judgement(StrEnum):
    WORSE = "worse"
    BETTER = "better"
    SAME = "same"
    WITHIN_NOISE = "within noise"
    CANNOT_TELL = "cannot tell"
    NOT_JUDGED = "not judged"


@dataclass(frozen=True)
class Series:
    """A figure in each result, oldest first."""

    figure: str
    values: Sequence[float | None]  # None is not measured; infinity is never
    errors: Sequence[float] = ()  # one standard error of each, where that is known
    least_noise: float = 0.0
    more_is_better: bool = False
    essential: bool = False  # nothing passes unless this can be told
    rare: bool = False  # it counts so few events that it often doubles by chance

    def worse_by(self, old: float, new: float) -> float:
        return old - new if self.more_is_better else new - old

    @property
    def points(self) -> list[Point]:
        errors = self.errors or [0.0] * len(self.values)
        return [Point(place, it, errors[place]) for place, it in enumerate(self.values) if it is not None]


@dataclass(frozen=True)
class Change:
    series: Series
    old: float | None  # of a step, these two are the levels before and after it
    new: float | None
    noise: float | None = None
    judgement: Judgement = Judgement.NOT_JUDGED
    fit: Fit | None = None

    @property
    def figure(self) -> str:
        return self.series.figure


def unjudged(series: Series) -> Change:
    earlier = (value for value in series.values[:-1] if value is not None)
    return Change(series, next(earlier, None), series.values[-1])


def judge_amount(worse_by: float, old: float, noise: float, tolerance: float) -> Judgement:
    if abs(worse_by) <= tolerance * old:
        return Judgement.SAME
    if abs(worse_by) <= noise:
        return Judgement.WITHIN_NOISE
    return Judgement.WORSE if worse_by > 0 else Judgement.BETTER


def judge_series(series: Series, tolerance: float) -> Change:
    """Whether the last value is worse than those before it."""
    points, shown = series.points, unjudged(series)
    if shown.old is None or shown.new is None:
        judgement = Judgement.CANNOT_TELL if series.essential else Judgement.NOT_JUDGED
        return Change(series, shown.old, shown.new, None, judgement)
    finite = [it for it in points if math.isfinite(it.value)]
    if math.isinf(shown.new):
        old = finite[-1].value if finite else shown.old
        return Change(series, old, shown.new, None, Judgement.WORSE if finite else Judgement.SAME)
    if len(finite) == 1:
        return Change(series, shown.old, shown.new, None, Judgement.BETTER)
    if len(finite) < FEWEST_POINTS:
        return judge_pair(series, finite[0], finite[1], tolerance)
    return _judge_trend(series, finite, tolerance)


def judge_pair(series: Series, old: Point, new: Point, tolerance: float) -> Change:
    noise = max(series.least_noise, STANDARD_ERRORS * math.hypot(old.error, new.error))
    worse_by = series.worse_by(old.value, new.value)
    judgement = judge_amount(worse_by, old.value, noise, tolerance)
    if judgement is Judgement.WITHIN_NOISE and _is_doubtful(series, worse_by, old.value):
        judgement = Judgement.CANNOT_TELL
    return Change(series, old.value, new.value, noise, judgement)


def _is_doubtful(series: Series, worse_by: float, old: float) -> bool:
    doubtful_from = 0 if series.essential else _DOUBTFUL_SHARE * old or math.inf
    return not series.rare and worse_by > max(doubtful_from, series.least_noise)


def _judge_trend(series: Series, points: Sequence[Point], tolerance: float) -> Change:
    fit = fit_trend(points)
    noise, worse_by = max(series.least_noise, fit.noise), series.worse_by(fit.first, fit.last)
    judgement = judge_amount(worse_by, fit.first, noise, tolerance)
    likely = abs(worse_by) > min(_LIKELY_SHARE_OF_NOISE * noise, _LARGE_IN_TOLERANCES * tolerance * fit.first)
    if worse_by > 0 and series.worse_by(fit.first, points[-1].value) <= tolerance * fit.first:
        judgement = Judgement.SAME  # whatever went wrong on the way has been mended
    elif judgement is Judgement.WITHIN_NOISE and likely and _is_doubtful(series, worse_by, fit.first):
        judgement = Judgement.CANNOT_TELL
    elif worse_by < 0 and likely and fit.step_at is not None:
        # An early gain must not hide a later loss, so the results since the gain are judged by themselves.
        since = [it for it in points if it.place >= fit.step_at]
        if len(since) >= FEWEST_POINTS:
            later = _judge_trend(series, since, tolerance)
            if later.judgement in (Judgement.WORSE, Judgement.CANNOT_TELL):
                return later
    ends = (points[0].value, points[-1].value) if fit.step_at is None else (fit.first, fit.last)
    if all(isinstance(it.value, int) for it in points):
        ends = round(ends[0]), round(ends[1])
    return Change(series, *ends, noise, judgement, fit)
