"""What stalls hide, and what our own pauses add."""

import asyncio
import random

import pytest
from pytest import approx

from botclients.rooms import SentAction
from botclients.signalr import BeforeHeartbeat, Call, ReadLate
from harness.base.meter import Family, Meter
from harness.engine.clock import LoopClock
from harness.engine.round_trips import RoundTrips, TableTiming
from harness.formats.summary import Generator, Summary
from harness.verdict.evaluation import evaluate
from harness.verdict.thresholds import parse_threshold
from tests.support.virtual_time import VirtualClock


def held_back(waited, gap):
    meter = Meter()
    RoundTrips(meter, LoopClock(lambda: 0)).held_back("act", waited, gap)
    return meter.held_back.get("act")


def paused_for(seconds):
    """Returns a clock that has just come out of such a pause."""
    time = VirtualClock()
    clock = LoopClock(time)
    clock.tick()
    time.run(seconds)
    return clock


@pytest.mark.parametrize("waited", [0, 0.5, 1.9])
def test_a_wait_of_less_than_two_gaps_held_nothing_back(waited):
    assert held_back(waited, gap=1) is None


def test_each_action_that_was_held_back_would_have_waited_one_gap_less():
    assert [value for value, _ in held_back(5, gap=1).values()] == approx([1, 2, 3, 4], rel=0.01)


def test_a_long_stall_of_a_fast_table_keeps_its_count_and_mean_in_few_steps():
    waits = held_back(32, gap=1 / 1024)
    assert (waits.count, waits.total / waits.count) == (32 * 1024 - 1, approx(16))
    assert len(waits.buckets) <= 100


def test_only_a_round_trip_that_spans_a_pause_has_it_taken_out():
    meter, clock = Meter(), paused_for(2)
    trips, now = RoundTrips(meter, clock), clock.now()
    assert trips.time("act", now - 2.5, now) == approx(0.5)
    assert trips.time("act", now, now + 0.01) == approx(0.01)
    assert [it["act"].total for it in (meter.latencies, meter.paused, meter.paused_net)] == approx(
        [2.51, 2.5, 0.5]
    )


def test_a_tables_gap_follows_its_pace_and_one_stall_moves_it_only_a_little():
    timing = TableTiming(Meter(), LoopClock(lambda: 0), think_s=0)
    for second in range(40):
        timing.note_action(second)
    assert timing.gap == approx(1, rel=0.01)
    timing.note_action(100)
    assert timing.gap == approx(1, rel=0.01)
    timing.note_action(101)
    assert 1 < timing.gap < 2


def test_a_stall_that_several_seats_shared_counts_once_and_a_slow_answer_not_at_all():
    meter = Meter()
    timing = TableTiming(meter, LoopClock(lambda: 0), think_s=1)
    for began, ended in [(0, 0.4), (10, 13), (11, 13), (12, 14)]:
        timing.note_wait(began, ended)
    assert meter.value(Family.MILLISECONDS, "stalled") == 4000


@pytest.mark.parametrize(("waited", "stalled_ms"), [(2.4, 0), (5, 3000)])
def test_our_own_pause_is_no_part_of_a_stall(waited, stalled_ms):
    meter, clock = Meter(), paused_for(2)
    TableTiming(meter, clock, think_s=1).note_wait(clock.now() - waited, clock.now())
    assert meter.value(Family.MILLISECONDS, "stalled") == stalled_ms


@pytest.mark.parametrize(("waited", "trips", "stalled_ms"), [(1.4, 1, 0), (4, 1, 3000), (4.4, 4, 0)])
def test_a_slow_link_takes_only_its_own_trips_off_a_stall(waited, trips, stalled_ms):
    meter = Meter()
    TableTiming(meter, LoopClock(lambda: 0), think_s=1, link_s=1).note_wait(10, 10 + waited, trips)
    assert meter.value(Family.MILLISECONDS, "stalled") == stalled_ms


def totals(meter):
    kinds = ("latencies", "paused", "paused_net", "apart_most", "apart_least")
    return {kind: round(it["act"].total, 4) for kind in kinds if (it := getattr(meter, kind))}


@pytest.mark.parametrize(
    ("arrival", "kept"),
    [
        ((0.05, 0.05), {"latencies": 0.05}),
        ((-0.009, 0.001), {"latencies": 0.001, "paused": 0.001, "paused_net": 0}),
        ((2, 2.3), {"latencies": 2.3, "paused": 2.3, "paused_net": 2}),
        ((0.02, 0.3), {"apart_most": 0.3, "apart_least": 0.02}),
    ],
    ids=["exact", "followed at once by more", "slow for certain", "mostly unknown"],
)
def test_only_an_answer_whose_time_is_mostly_unknown_is_counted_apart(arrival, kept):
    meter, clock = Meter(), paused_for(3)
    call = Call("Act", b"", None, departure=(0, 0), arrival=arrival)
    assert RoundTrips(meter, clock).time_call("act", call, 0, 3) == max(arrival[0], 0)
    assert (totals(meter), meter.own_delay.total) == (kept, approx(3 - arrival[1]))


def test_a_call_that_met_a_lost_socket_is_timed_by_our_own_clock():
    meter, call = Meter(), Call("Act", b"", None, timed=False, departure=(1, 1), arrival=(2, 2))
    RoundTrips(meter, LoopClock(lambda: 0)).time_call("act", call, 0, 3)
    assert (totals(meter), meter.own_delay.count) == ({"latencies": 3}, 0)


def test_a_fanout_ends_with_the_view_that_arrived_last_whichever_was_read_last():
    meter, sent = Meter(), SentAction({}, 1, None, 0, Call("Act", b"", None, departure=(1, 1)))
    RoundTrips(meter, LoopClock(lambda: 0)).time_fanout(sent, [(1, 1.2), (1.4, 1.4), (1.1, 1.1)], 9)
    assert (meter.latencies["fanout"].total, meter.paused) == (approx(0.4), {})


@pytest.mark.parametrize(
    ("others", "likely"),
    [([], 0.3), ([(0.05, 0.05), (0.2, 0.2)], 0.2), ([(0.01, 0.01)], 0.02), ([(0.02, 0.25)], 0.25 + 0.25)],
    ids=["alone", "the slowest first", "never under its bound", "another at its upper bound"],
)
async def test_only_its_own_read_stands_for_an_answer_that_a_heartbeat_followed(others, likely):
    trips = RoundTrips(meter := Meter(), LoopClock(lambda: 0))
    trips.time_between("act", (0, 0), ReadLate((0.03, 0.03)))
    await asyncio.sleep(0)
    trips.time_between("next", (0, 0), ReadLate((0.03, 0.03)))
    for arrival in [BeforeHeartbeat((0.02, 0.3)), *map(ReadLate, others)]:
        trips.time_between("act", (0, 0), arrival)
    await asyncio.sleep(0)
    assert meter.apart_likely["act"].total == approx(likely)


@pytest.mark.parametrize(
    ("slow_share", "push_follows", "threshold", "outcome"),
    [
        (0, False, "act.p99<100ms", "pass"),
        (0, False, "act.p99<45ms", "fail"),
        (0, False, "act.max<110ms", "inconclusive"),
        (0.003, False, "act.p99<100ms", "pass"),
        (0.011, False, "act.p99<100ms", "fail"),
        # Too few of these are timed exactly for a failure.
        (0.011, True, "act.p99<100ms", "inconclusive"),
    ],
)
async def test_a_server_is_judged_while_we_are_stopped_for_300_ms_a_second(
    slow_share, push_follows, threshold, outcome
):
    """It answers in 50 ms, or in 250, and sends an Ack once a second."""
    trips, rng, sent = RoundTrips(meter := Meter(), LoopClock(lambda: 0)), random.Random(1), 0
    for _ in range(100):
        for _ in range(200):
            sent, began, ack = sent + 1, rng.uniform(0, 0.7), rng.random()
            slow = int(sent * slow_share) > int((sent - 1) * slow_share)
            came = began + (0.25 if slow else 0.05)
            if came < 0.7:
                arrival = (came, came)
            elif ack > came:
                arrival = BeforeHeartbeat((0.7, ack))
            else:
                arrival = ReadLate((0.7 if slow and push_follows else came, came))
            trips.time_between("act", (began, began), arrival)
        await asyncio.sleep(0)
    own = Generator(saturated=True, timed_by_kernel=True)
    summary = Summary(scenario="s", seed=0, target="t", generator=own)
    assert meter.apart_most["act"].count > 0.015 * sent
    assert evaluate(parse_threshold(threshold), summary, meter, meter).outcome == outcome
