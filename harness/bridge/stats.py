"""Shows the engines' round trips and failures in Locust's own statistics."""

import time

from locust.stats import RequestStats, StatsEntry, StatsError, bucket_response_time

from botclients.text import printable
from harness.base.histogram import Histogram
from harness.base.meter import DERIVED_OPERATIONS, REST_OPERATIONS, Family
from harness.formats.messages import Batch


def merge_batch(stats: RequestStats, batch: Batch) -> None:
    for name, histogram in batch.meter.latencies.items():
        method = "REST" if name in REST_OPERATIONS else "HUB"
        entry = _entry(stats, name, method, histogram)
        stats.get(name, method).extend(entry)
        if name not in DERIVED_OPERATIONS:
            stats.total.extend(entry)
    for code, times in batch.meter.labels(Family.UNEXPLAINED).items():
        _count_failures(stats, "HUB", "act", f"unexplained refusal: {code}", times)
    for check, times in batch.meter.labels(Family.VIOLATIONS).items():
        _count_failures(stats, "CHECK", check, "violation", times)


def _entry(stats: RequestStats, name: str, method: str, histogram: Histogram) -> StatsEntry:
    entry = StatsEntry(stats, name, method)
    entry.last_request_timestamp = now = time.time()
    entry.num_requests = entry.num_reqs_per_sec[int(now)] = histogram.count
    entry.total_response_time = histogram.total * 1000  # type: ignore[assignment]
    # Locust holds a percentile between the least and the most, and then shows it with all their digits.
    entry.max_response_time = round(histogram.longest * 1000, 1)  # type: ignore[assignment]
    for seconds, count in histogram.values():
        bucket = bucket_response_time(seconds * 1000)
        entry.response_times[bucket] = entry.response_times.get(bucket, 0) + count
        if entry.min_response_time is None:
            entry.min_response_time = round(seconds * 1000, 1)  # type: ignore[assignment]
    return entry


def _count_failures(stats: RequestStats, method: str, name: str, error: str, times: int) -> None:
    error = printable(error)
    key = StatsError.create_key(method, name, error)
    if key not in stats.errors and len(stats.errors) >= 200:
        return
    stats.errors.setdefault(key, StatsError(method, name, error)).occurrences += times
    for entry in (stats.get(name, method), stats.total):
        entry.num_failures += times
        entry.num_fail_per_sec[int(time.time())] += times
