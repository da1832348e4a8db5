import pytest

from botclients.rooms import Stats, Totals
from harness.checks import audit
from tests.support.bench import Bench


def test_an_honest_replay_score_history_and_statistics_pass():
    bench = Bench()
    outcome = audit.judge_replay(bench.record, bench.hand, bench.finish(), "p0")
    audit.judge_scores(bench.record, bench.hand, outcome)
    assert audit.judge_history(bench.record, bench.hand, outcome, 0, [bench.history_entry()])
    assert outcome.points == list(bench.server.result.points)
    assert bench.broken == []


@pytest.mark.parametrize(
    ("alter", "check"),
    [
        (lambda replay: replay["actions"].pop(3), "action-kept"),
        (lambda replay: replay["actions"].insert(3, replay["actions"][3]), "action-kept"),
        (lambda replay: replay["actions"].append(replay["actions"][-1]), "action-once"),
        (lambda replay: replay.update(seed=2), "replay"),
        (lambda replay: replay["result"]["points"].reverse(), "replay"),
        (lambda replay: replay.update(hand=2), "replay"),
        (lambda replay: replay["seats"][1].update(profileId="someone"), "replay"),
        (lambda replay: replay.update(actions="none"), "contract"),
    ],
)
def test_an_altered_replay_breaks_its_check(alter, check):
    bench = Bench()
    replay = bench.finish()
    alter(replay)
    assert audit.judge_replay(bench.record, bench.hand, replay, "p0") is None
    assert bench.broken == [check]


@pytest.mark.parametrize(("away_s", "broken"), [(25, []), (2, ["action-once"])])
def test_a_move_that_nobody_saw_needs_a_doubt_or_time_for_a_timer(away_s, broken):
    bench = Bench()
    bench.play()
    seat, action = bench.choose()
    bench.send(seat, action)
    bench.drop()
    bench.apply(seat, action, to=[])
    bench.apply(bench.server.turn, bench.server.timeout_action(), to=[])
    bench.now += away_s
    bench.come_back()
    audit.judge_replay(bench.record, bench.hand, bench.finish(), "p0")
    assert bench.broken == broken


def test_scores_that_drift_are_reported_once_and_become_the_base():
    bench = Bench()
    bench.finish()
    bench.record.scores = [1, -1, 0, 0]
    audit.judge_scores(bench.record, bench.hand, audit.outcome_seen(bench.hand))
    assert bench.broken == ["series-score"]
    assert bench.record.scores == bench.hand.scores_after


@pytest.mark.parametrize("entries", [[], [{"points": 99}], [{"place": 9}], [{}, {}]])
def test_history_must_hold_the_hand_once_and_rightly(entries):
    bench = Bench()
    bench.finish()
    history = [bench.history_entry(**changes) for changes in entries]
    assert not audit.judge_history(bench.record, bench.hand, audit.outcome_seen(bench.hand), 0, history)
    assert bench.broken == ["history"]


def test_statistics_are_not_compared_once_a_later_hand_is_in_them():
    bench = Bench()
    bench.finish()
    history = [bench.history_entry(hand=2), bench.history_entry()]
    assert not audit.judge_history(bench.record, bench.hand, audit.outcome_seen(bench.hand), 0, history)
    assert bench.broken == []


@pytest.mark.parametrize(
    ("all_time", "week", "broken"),
    [
        ((8, 3, 0), (8, 3, 0), []),
        ((8, 3, 0), (1, 1, 3), []),
        ((8, 2, 0), (8, 3, 0), ["statistics"]),
        ((8, 3, 0), (8, 3, 1), ["statistics"]),
    ],
)
def test_statistics_change_by_the_hand_and_the_week_may_roll_over(all_time, week, broken):
    def stats(*both):
        totals = [Totals(hands=hands, firsts=firsts, points=points) for hands, firsts, points in both]
        return Stats(all_time=totals[0], week=totals[1])

    bench = Bench()
    expected = audit.add_hand(stats((7, 2, -3), (7, 2, -3)), audit.Outcome([2, 0, 1], [-1, -2, 3]), seat=2)
    audit.judge_statistics(bench.record, bench.hand, expected, stats(all_time, week))
    assert bench.broken == broken


def test_a_timers_pass_does_not_use_up_a_pass_in_doubt():
    bench = Bench()
    bench.play()
    seat = bench.server.turn
    bench.send(seat, {"type": "pass"})
    bench.drop()
    bench.apply(seat, {"type": "pass"}, to=[])
    bench.come_back()
    while (bench.server.turn, bench.server.timeout_action()) != (seat, {"type": "pass"}):
        bench.play()
    bench.time_out(after=20)
    audit.judge_replay(bench.record, bench.hand, bench.finish(), "p0")
    assert bench.broken == []
