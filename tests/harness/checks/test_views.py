import pytest

from harness.checks.rooms import judge_entry
from harness.checks.views import judge_last_views
from tests.support.bench import Bench


@pytest.mark.parametrize("seed", range(1, 9))
def test_an_honest_hand_breaks_nothing_and_runs_the_live_checks(seed):
    bench = Bench(seed)
    bench.finish()
    judge_last_views(bench.record, bench.hand)
    assert bench.broken == []
    assert bench.found.checked["referee"] == 4 * (len(bench.moves) + 1)
    assert bench.found.checked["hidden-cards"] >= 4


def test_a_view_that_the_referee_does_not_give_is_reported_once():
    bench = Bench()
    bench.play(3)
    bench.play(3, alter=lambda view: view.update(turn=(view["turn"] + 1) % 4))
    assert bench.broken == ["referee"]


def test_a_skipped_view_is_found_at_the_next_one():
    bench = Bench()
    bench.play(to=[seat for seat in range(4) if seat != (bench.server.turn + 2) % 4])
    assert bench.broken == []
    bench.play()
    assert bench.broken == ["view-delivery"]


def test_a_skipped_last_view_is_found_when_the_hand_closes():
    bench = Bench()
    last = len(Bench().finish()["actions"])
    bench.play(last - 1)
    bench.play(to=[seat for seat in range(4) if seat != (bench.server.turn + 1) % 4])
    judge_last_views(bench.record, bench.hand)
    assert bench.broken == ["view-delivery"]


def test_views_missed_while_away_are_no_fault():
    bench = Bench()
    away = (bench.server.turn + 3) % 4
    bench.drop([away])
    bench.play(2, to=[seat for seat in range(4) if seat != away])
    bench.come_back([away])
    bench.finish()
    assert bench.broken == []


def test_an_older_view_on_one_connection_is_out_of_order():
    bench = Bench()
    bench.play(4)
    bench.push_views([], to=[0], of=bench.referee_at(2))
    assert bench.broken == ["view-order"]


def test_an_acknowledged_action_that_is_gone_after_a_return_is_lost():
    bench = Bench()
    bench.play(4)
    bench.drop()
    bench.come_back([0], of=bench.referee_at(3))
    assert bench.broken == ["action-kept"]


def test_other_cards_after_a_return_are_another_deal():
    bench = Bench()
    bench.drop()
    bench.come_back([0], of=bench.referee_at(0, seed=2))
    assert bench.broken == ["same-deal"]


def test_another_seats_view_is_a_leak():
    bench = Bench()
    bench.come_back([0], alter=lambda view: view.update(seat=1, hand=list(bench.server.view(1).hand)))
    assert bench.broken == ["hidden-cards"]


def test_cards_in_an_unknown_field_are_found_by_the_sample_of_moves():
    bench = Bench()
    bench.play(40, alter=lambda view: view.update(debug=list(bench.server.view((view["seat"] + 1) % 4).hand)))
    assert bench.broken == ["hidden-cards"]


def test_a_harmless_unknown_field_is_ignored():
    bench = Bench(seed=123456)
    bench.play(500, alter=lambda view: view.update(latency=[1, 2], region="eu"))
    assert bench.broken == []


@pytest.mark.parametrize(
    ("bots", "got_view", "broken"),
    [((), True, []), ((0,), True, ["seat-back"]), ((), False, ["enter-view"])],
)
def test_the_answer_to_a_returning_players_enter(bots, got_view, broken):
    bench = Bench()
    judge_entry(bench.record, bench.at[0], bench.push_room(bots=bots), got_view, returning=True)
    assert bench.broken == broken
