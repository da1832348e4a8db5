"""Fits a trend to a figure's values over three or more runs: a steady slope, or one step.

Whole runs differ in ways that no window of one run shows, so the noise comes from the values' scatter about
the fit. The fit is of logarithms, since both a slowdown and its noise go by shares.
"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

FEWEST_POINTS = 3
STANDARD_ERRORS = 3
# A few values can line up by luck. So the scatter is pooled with this much, which like runs show on a quiet
# machine, as if two more runs had shown it.
_USUAL_SCATTER, _USUAL_SCATTER_RUNS = 0.03, 2
# A trend is the best of many shapes, so it needs more standard errors than a pair does. The scatter of few
# values is itself uncertain, so the second number, divided by their count, is added, as Student's t would.
# `benchmarks/trend_check.py` measures the false alarms that result.
_TREND_ERRORS, _MORE_FOR_FEW = 4, 10
# Values that only ever rise, or only fall, miss the fit more through bending than by chance. So only this
# share of their scatter counts.
_SCATTER_IN_ORDER = 0.5
# This share of the largest value is added to each, so that zero has a logarithm.
_OFFSET = 0.01
# As a logarithm. No values so offset can rise by as much, and the noise stays a finite number.
_MOST_BY_CHANCE = 10


@dataclass(frozen=True)
class Point:
    place: int  # in the series, from 0
    value: float
    error: float = 0.0  # one standard error, from within the run


@dataclass(frozen=True)
class Fit:
    values: dict[int, float]  # by place
    noise: float  # how far the last may lie from the first, in the direction in which it does, by chance
    step_at: int | None = None  # the first place after the step; None for a slope

    @property
    def first(self) -> float:
        return self.values[min(self.values)]

    @property
    def last(self) -> float:
        return self.values[max(self.values)]


def fit_trend(points: Sequence[Point]) -> Fit:
    """Of the slope and every possible step, the one that fits best."""
    offset = _OFFSET * max(it.value for it in points) or 1.0
    logs = [math.log(it.value + offset) for it in points]
    places = [it.place for it in points]
    shapes: dict[int | None, list[float]] = {
        None: [(place - places[0]) / (places[-1] - places[0]) for place in places]
    }
    shapes |= {step: [float(place >= step) for place in places] for step in places[1:]}
    lines = {step: statistics.linear_regression(shape, logs) for step, shape in shapes.items()}

    def squares(step: int | None) -> float:
        rise, start = lines[step]
        return sum((log - start - rise * part) ** 2 for log, part in zip(logs, shapes[step], strict=True))

    step = min(shapes, key=squares)
    shape, (rise, start) = shapes[step], lines[step]
    in_order = logs == sorted(logs, reverse=rise < 0)
    counted = squares(step) * (_SCATTER_IN_ORDER**2 if in_order else 1)
    usual = max(_USUAL_SCATTER, statistics.median(it.error / (it.value + offset) for it in points))
    mean = statistics.fmean(shape)
    spread = sum((part - mean) ** 2 for part in shape)
    weights = [(part - mean) / spread for part in shape]  # of each value in the rise
    pooled = (counted + _USUAL_SCATTER_RUNS * usual**2) / (len(points) - 2 + _USUAL_SCATTER_RUNS)
    by_chance = (_TREND_ERRORS + _MORE_FOR_FEW / len(points)) * math.sqrt(pooled / spread)
    between = math.exp(start) * abs(math.expm1(math.copysign(min(by_chance, _MOST_BY_CHANCE), rise)))
    # A run that met no rare event reports no error for it, and is no surer than the others.
    least_error = math.sqrt(statistics.fmean(it.error**2 for it in points))
    errors = (weight * max(it.error, least_error) for weight, it in zip(weights, points, strict=True))
    within = STANDARD_ERRORS * math.hypot(*errors)
    fitted = [max(math.exp(start + rise * part) - offset, 0.0) for part in shape]
    return Fit(dict(zip(places, fitted, strict=True)), max(between, within), step)
