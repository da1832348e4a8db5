import random

import pytest

from harness.formats.folder import OLDER_TIMELINE, TIMELINE
from harness.formats.server import ServerSample
from harness.outputs.report.timeline import condense
from tests.support.reports import histogram, run_folder, summary, tick


@pytest.mark.parametrize("length", [1, 10, 11, 21, 999])
def test_any_length_is_merged_to_few_points_without_losing_a_sample(length):
    rng = random.Random(length)
    samples = [rng.expovariate(100) for _ in range(length)]
    ticks = [tick(n + 1, act=histogram(it), accepted=n) for n, it in enumerate(samples)]
    points = condense(iter(ticks), most=10)
    assert min(length, 6) <= len(points) <= 10
    assert (points[0].start_s, points[-1].end_s) == (0, length)
    assert sum(point.amounts["accepted"] for point in points) == sum(range(length))
    for point in points:
        exact = histogram(*samples[int(point.start_s) : int(point.end_s)])
        assert (point.round_trips["act"].buckets, point.round_trips["act"].longest) == (
            exact.buckets,
            exact.longest,
        )


def test_a_sliver_at_the_end_joins_the_point_before():
    (point,) = condense([tick(1, accepted=100), tick(1.01, seconds=0.01, accepted=1)])
    assert point.mean("accepted") == pytest.approx(100)


def test_the_servers_cpu_is_never_negative_across_a_restart_and_unknown_while_it_is_down():
    counts = [10.0, 10.5, 0.25, 0.5, None, 0.125, 0.25]
    ticks = [tick(n + 1, server=it and ServerSample(cpu_s=it)) for n, it in enumerate(counts)]
    assert [it.mean("server_cpu") for it in condense(ticks)] == [0.5, 0.25, 0.25, None, None, 0.125, None]


def test_both_files_are_read_in_order_and_a_cut_line_is_skipped(tmp_path):
    folder = run_folder(tmp_path, summary(), [tick(1), tick(2)])
    (tmp_path / TIMELINE).rename(tmp_path / OLDER_TIMELINE)
    (tmp_path / TIMELINE).write_bytes(b'\xef\xbb\xbf{"at_s":3,"seconds":1}\r\n\n\xff\n{"at_s":4,"sec')
    assert [it.at_s for it in folder.read_timeline()] == [1, 2, 3]
