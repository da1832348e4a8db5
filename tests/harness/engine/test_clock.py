"""The engine's clock notices the pauses of its own loop."""

import pytest
from pytest import approx

from harness.engine.clock import TICK_S, LoopClock
from tests.support.virtual_time import VirtualClock


@pytest.fixture
def time():
    return VirtualClock()


@pytest.fixture
def told():
    return []


@pytest.fixture
def clock(time, told):
    clock = LoopClock(time)
    clock.on_long_pause = lambda now, seconds: told.append(seconds)
    clock.tick()
    return clock


def test_the_time_before_the_first_tick_is_no_pause(time):
    clock = LoopClock(time)
    time.run(60)
    assert (clock.tick(), clock.paused_since(0)) == (0, 0)


def test_a_tick_that_is_a_little_late_is_lag_and_no_pause(time, clock):
    time.run(TICK_S + 0.04)
    assert (clock.tick(), clock.paused_since(0)) == (approx(0.04), 0)


def test_a_short_pause_is_measured_and_the_judges_are_not_told(time, clock, told):
    time.run(0.2)
    clock.tick()
    assert (clock.paused_since(0), told) == (approx(0.2), [])


def test_a_reading_notices_a_long_pause_before_the_tick_does_and_tells_of_it_once(time, clock, told):
    time.run(2)
    assert clock.now() == clock.paused_until == time.now
    assert clock.tick() == approx(2 - TICK_S)
    assert told == [approx(2 - TICK_S)]


def test_a_pause_that_goes_on_after_a_reading_is_counted_once(time, clock):
    for _ in range(3):
        time.run(1)
        clock.now()
    assert clock.paused_since(0) == approx(3)


def test_only_the_part_of_the_pauses_after_a_moment_counts(time, clock):
    began = time.now
    for seconds in (1, TICK_S, 2):
        time.run(seconds)
        clock.tick()
    assert [clock.paused_since(began + at) for at in (0, 0.5, 1.01, 2.05, 9)] == approx([3, 2.5, 2, 1, 0])
