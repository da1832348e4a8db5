import math

import pytest

from harness.checks import deadlines
from harness.checks.record import Absence
from tests.support.bench import Bench


def look(bench, after):
    bench.now += after
    deadlines.judge_turn_timer(bench.record, bench.now, bench.calm_since)
    deadlines.judge_absence(bench.record, bench.now, bench.calm_since)
    return bench.broken


def test_a_late_timer_is_reported_once():
    bench = Bench()
    assert look(bench, 21) == []
    assert look(bench, 1) == ["turn-timer"]
    assert look(bench, 1) == ["turn-timer"]


def test_nothing_is_due_during_a_fault_and_the_deadline_starts_again_after_it():
    bench = Bench()
    bench.calm_since = math.inf
    assert look(bench, 100) == []
    bench.calm_since = bench.now
    assert look(bench, 21) == []
    assert look(bench, 1) == ["turn-timer"]


def test_lateness_is_not_judged_while_nobody_would_have_heard():
    bench = Bench()
    bench.drop()
    assert look(bench, 100) == []


def test_a_timer_that_an_enter_restarted_has_its_own_check():
    bench = Bench()
    bench.record.nudged_at = bench.now + 15
    assert look(bench, 30) == []
    bench.time_out(after=5)
    assert bench.broken == ["timer-not-reset"]


def test_an_enter_does_not_excuse_a_dead_timer():
    bench = Bench()
    bench.record.nudged_at = bench.now + 15
    assert look(bench, 40) == ["turn-timer"]


def test_a_timer_on_time_despite_an_enter_counts_as_checked():
    bench = Bench()
    bench.record.nudged_at = bench.now + 15
    bench.time_out(after=20.1)
    assert (bench.broken, bench.found.checked["timer-not-reset"]) == ([], 1)


def absent():
    bench = Bench(turn_seconds=0)
    bench.drop([0])
    bench.record.absence = Absence("p0", hand=1, since=bench.now, unnoticed_for=15)
    return bench


@pytest.mark.parametrize(("after", "broken"), [(29, ["takeover"]), (30.1, []), (46, []), (48, ["takeover"])])
def test_a_takeover_comes_between_the_grace_period_and_that_plus_the_hold(after, broken):
    bench = absent()
    bench.now += after
    bench.push_room(bots=[0], to=[1, 2, 3])
    assert (bench.broken, bench.found.checked["takeover"]) == (broken, 1)


def test_a_takeover_that_never_comes():
    bench = absent()
    assert look(bench, 46) == []
    assert look(bench, 2) == ["takeover"]


def test_a_takeover_of_a_connected_player():
    bench = Bench()
    bench.push_room(bots=[2])
    assert look(bench, 2) == ["takeover"]


def test_a_table_is_stuck_only_past_what_its_timer_explains():
    bench = Bench()
    assert deadlines.stuck_for(bench.record, bench.now + 45, -math.inf, patience=1) is None
    assert deadlines.stuck_for(bench.record, bench.now + 47, -math.inf, patience=1) == 47


def test_a_hand_is_left_open_when_no_room_push_follows_its_last_view():
    bench = Bench()
    bench.play(500)
    assert not deadlines.hand_left_open(bench.record, bench.now + 4, -math.inf)
    assert deadlines.hand_left_open(bench.record, bench.now + 6, -math.inf)
    bench.push_room("between")
    assert not deadlines.hand_left_open(bench.record, bench.now + 6, -math.inf)
