"""A sparse histogram with logarithmic buckets, which merges without loss."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from msgspec import Struct

# A bucket is 1% wide, so its middle is within 0.5% of anything in it.
_BUCKETS_PER_E = 1 / math.log(1.01)
_SMALLEST_S = 1e-6


class Histogram(Struct, array_like=True):
    """Durations in seconds."""

    buckets: dict[int, int] = {}
    count: int = 0
    total: float = 0.0
    longest: float = 0.0

    def record(self, seconds: float, times: int = 1) -> None:
        index = int(math.log(seconds / _SMALLEST_S) * _BUCKETS_PER_E) if seconds > _SMALLEST_S else 0
        self.buckets[index] = self.buckets.get(index, 0) + times
        self.count += times
        self.total += seconds * times
        if seconds > self.longest:
            self.longest = seconds

    def merge(self, other: "Histogram") -> None:
        for index, count in other.buckets.items():
            self.buckets[index] = self.buckets.get(index, 0) + count
        self.count += other.count
        self.total += other.total
        self.longest = max(self.longest, other.longest)

    def plus(self, other: "Histogram") -> "Histogram":
        both = Histogram(dict(self.buckets), self.count, self.total, self.longest)
        both.merge(other)
        return both

    def minus(self, part: "Histogram") -> "Histogram":
        """Returns the samples not in `part`. If it has the longest, the next is known by its bucket."""
        left = ((index, count - part.buckets.get(index, 0)) for index, count in self.buckets.items())
        buckets = {index: count for index, count in left if count > 0}
        rest = Histogram(buckets, sum(buckets.values()), max(self.total - part.total, 0.0), self.longest)
        if part.longest >= self.longest:
            rest.longest = max((value for value, _ in rest.values()), default=0.0)
        return rest

    def values(self) -> Iterator[tuple[float, int]]:
        """Each bucket's middle and its count, ascending."""
        for index in sorted(self.buckets):
            yield self._middle(index), self.buckets[index]

    def percentile(self, percent: float) -> float:
        """By nearest rank; 0 when there are no samples."""
        return self.percentiles(percent)[0]

    def percentiles(self, *percents: float) -> list[float]:
        # The master asks for many percentiles at each checkpoint, so the buckets are not walked in Python.
        indexes = sorted(self.buckets)
        counts_so_far = list(accumulate(map(self.buckets.__getitem__, indexes)))
        found = []
        for percent in percents:
            rank = math.ceil(round(self.count * percent / 100, 6))
            position = bisect_left(counts_so_far, rank)
            inside = rank < self.count and position < len(indexes)
            found.append(self._middle(indexes[position]) if inside else self.longest)
        return found

    def _middle(self, index: int) -> float:
        return min(_SMALLEST_S * math.exp((index + 0.5) / _BUCKETS_PER_E), self.longest)
