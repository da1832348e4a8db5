"""A sparse histogram with logarithmic buckets, which merges without loss."""

import math
from collections.abc import Iterator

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

    def record(self, seconds: float) -> None:
        index = int(math.log(seconds / _SMALLEST_S) * _BUCKETS_PER_E) if seconds > _SMALLEST_S else 0
        self.buckets[index] = self.buckets.get(index, 0) + 1
        self.count += 1
        self.total += seconds
        if seconds > self.longest:
            self.longest = seconds

    def merge(self, other: "Histogram") -> None:
        for index, count in other.buckets.items():
            self.buckets[index] = self.buckets.get(index, 0) + count
        self.count += other.count
        self.total += other.total
        self.longest = max(self.longest, other.longest)

    def values(self) -> Iterator[tuple[float, int]]:
        """Each bucket's middle and its count, ascending."""
        for index in sorted(self.buckets):
            middle = _SMALLEST_S * math.exp((index + 0.5) / _BUCKETS_PER_E)
            yield min(middle, self.longest), self.buckets[index]

    def percentile(self, percent: float) -> float:
        """By nearest rank; 0 when there are no samples."""
        rank = math.ceil(round(self.count * percent / 100, 6))
        if rank >= self.count:
            return self.longest
        for value, count in self.values():
            rank -= count
            if rank <= 0:
                return value
        return self.longest
