import math

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.base.histogram import Histogram
from harness.base.meter import MOST_CODES, Family, Meter

durations = st.lists(st.floats(2e-6, 600), min_size=1, max_size=300)


def histogram_of(samples):
    histogram = Histogram()
    for sample in samples:
        histogram.record(sample)
    return histogram


@given(durations, st.sampled_from([1, 50, 95, 99, 99.9, 100]))
def test_a_percentile_is_within_one_percent_and_never_above_the_maximum(samples, percent):
    exact = sorted(samples)[math.ceil(round(len(samples) * percent / 100, 6)) - 1]
    value = histogram_of(samples).percentile(percent)
    assert value == pytest.approx(exact, rel=0.01)
    assert value <= max(samples)


@given(st.lists(durations, min_size=2, max_size=5))
def test_parts_sent_from_several_processes_merge_into_the_whole(parts):
    merged, whole = Histogram(), histogram_of(sample for part in parts for sample in part)
    for part in parts:
        merged.merge(msgspec.json.decode(msgspec.json.encode(histogram_of(part)), type=Histogram))
    assert (merged.buckets, merged.count, merged.longest) == (whole.buckets, whole.count, whole.longest)


def test_a_servers_codes_cannot_grow_a_meter_and_none_is_dropped():
    meter = Meter()
    for number in range(1000):
        meter.count(Family.UNEXPLAINED, f"{number}" + "x" * 5000)
    assert len(meter.labels(Family.UNEXPLAINED)) == MOST_CODES + 1
    assert max(map(len, meter.labels(Family.UNEXPLAINED))) == 64
    assert meter.total(Family.UNEXPLAINED) == 1000


def test_a_part_can_be_taken_out_and_another_added():
    short, long = Histogram(), Histogram()
    short.record(0.01, 3)
    long.record(2.0)
    whole = short.plus(long)
    assert (whole.count, whole.longest, short.count) == (4, 2.0, 3)
    assert (whole.minus(short).count, whole.minus(short).longest) == (1, 2.0)
    assert abs(whole.minus(long).longest - 0.01) < 0.0001
    assert whole.minus(whole) == Histogram()
