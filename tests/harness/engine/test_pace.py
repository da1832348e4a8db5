"""Thinking times, on virtual time."""

import pytest
from pytest import approx

from harness.engine.clock import TICK_S, LoopClock
from harness.engine.pace import Pace, allows_waiting
from tests.support.virtual_engine import scenario
from tests.support.virtual_time import VirtualClock, VirtualLoop


class Rig:
    def __init__(self):
        self.time, self.ended = VirtualClock(), []
        self.loop, self.clock, self.began = VirtualLoop(self.time), LoopClock(self.time), self.time.now
        self.pace = self.loop.do(Pace, self.clock)
        self.loop.do(self._tick)

    def _tick(self):
        self.clock.tick()
        self.loop.call_later(TICK_S, self._tick)

    def think(self, seconds, heard_ago=None):
        heard = None if heard_ago is None else (0, self.time.now - heard_ago)
        return self.loop.do(
            self.pace.think, seconds, heard, lambda: self.ended.append(self.time.now - self.began)
        )


@pytest.fixture
def rig():
    rig = Rig()
    yield rig
    rig.loop.kill()


@pytest.mark.parametrize(("heard_ago", "ends", "held_up"), [(None, 1, 0), (0.02, 0.98, 0), (0.3, 1, 0.3)])
def test_thinking_makes_up_for_a_late_read_but_not_for_a_pause(rig, heard_ago, ends, held_up):
    rig.think(1, heard_ago)
    rig.think(0.5).cancel()
    rig.time.run(2)
    assert [*rig.ended, rig.pace.held_up_s] == approx([ends, held_up], abs=0.001)


def test_bots_that_were_due_in_a_pause_do_not_all_act_at_its_end(rig):
    for seconds in (0.2, 0.4, 0.6):
        rig.think(seconds)
    rig.loop.stopped = True
    rig.time.run(1)
    rig.loop.stopped = False
    rig.time.run(2)
    assert [*rig.ended, rig.pace.held_up_s] == approx([1.2, 1.4, 1.6, 3], abs=0.002)


def test_a_thought_is_put_off_only_by_the_pause_that_it_fell_due_in(rig):
    rig.think(2.2)
    for running_s in (1, 0.7):
        rig.time.run(running_s)
        rig.loop.stopped = True
        rig.time.run(0.3)
        rig.loop.stopped = False
    rig.time.run(2)
    assert rig.ended == approx([2.5], abs=TICK_S + 0.002)


@pytest.mark.parametrize(
    ("fields", "allowed"),
    [({}, True), ({"think": (0.05, 0.15)}, True), ({"think": (0, 2)}, False), ({"walkers": 1}, False)],
)
def test_reads_may_wait_only_where_that_costs_no_bot_any_time(fields, allowed):
    assert allows_waiting(scenario(**fields)) is allowed
