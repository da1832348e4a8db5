"""Views over time: `seq`, steps back, disputed moves, and the moves that no view showed."""

import pytest

from harness.judge import observations as seen
from harness.judge.observations import Role
from tests.support.histories import INSTANT_WIN, PASS, History

CONFETTI = [{"type": "confetti"}]


def no_such_turn(view):
    view["turn"] = 7


@pytest.mark.parametrize("error", [-1, 1])
def test_seq_rises_by_one_with_a_deal(error):
    table = History(INSTANT_WIN).finish()
    table.seq += error
    assert table.deal().broken == ["view-order"]


@pytest.mark.parametrize(("rise", "broken"), [(0, []), (1, ["view-order"])])
def test_a_move_that_is_sent_again_with_its_events_repeats_its_seq(rise, broken):
    table = History().play().send(PASS).apply(PASS).answer()
    events = table.referee_at(1).apply(0, PASS)
    table.seq += rise
    assert table.push_views(events).play().broken == broken


def test_a_wrong_seq_is_put_in_words_with_both_moves():
    table = History().play()
    table.seq += 1
    (violation,) = table.play().violations
    assert violation.message == "seq went from 2 at hand 1 move 1 to 4 at hand 1 move 2"


def test_a_fall_of_seq_in_a_rejected_view_is_not_also_taken_for_a_restart():
    table = History().play(2)
    table.seq = 0
    assert "server-stays-up" not in table.push_views(to=[0], alter=no_such_turn).enter_again(0).broken


def test_a_deploy_that_began_after_the_connection_opened_excuses_one_fall_only():
    table = History().play(2).go_away(0).see(seen.Connected, 1, "id", True).deploy()
    table.seq = 1
    assert (table.push_views(to=[0]).broken, table.excused) == ([], {"deploy": 1})
    table.seq = 0
    assert table.go_away(0).come_back(0).broken == ["server-stays-up"]


@pytest.mark.parametrize(
    ("step", "ran"),
    [
        (lambda table: table.go_away(0).come_back(0), 1),
        (lambda table: table.enter_again(0), 0),
        (lambda table: table.add("w", Role.WATCHER), 0),
        (lambda table: table.deploy().go_away(0).come_back(0), 0),
    ],
    ids=["a return", "an unbroken connection", "a first connection", "a return after a deploy"],
)
def test_only_a_return_in_calm_time_shows_that_the_server_stayed_up(step, ran):
    table = History(seed=None)
    table.seq = -1  # so that the deal has the lowest seq there is
    before = table.deal().ran("server-stays-up")
    assert (step(table).ran("server-stays-up") - before, table.broken, table.excused) == (ran, [], {})


def restarted_at(table, moves):
    table.see(seen.DeployBegan).cut()
    table.server, table.moves, table.seq = table.referee_at(moves), table.moves[:moves], 0
    return table.come_back().see(seen.ServerReturned).see(seen.SeatsReturned)


def test_a_step_back_in_a_hand_with_no_acknowledged_action_is_out_of_order():
    assert restarted_at(History().time_out(20), 0).broken == ["view-order"]


def test_the_last_action_that_a_restart_kept_must_still_be_in_the_replay():
    table = restarted_at(History(players=2).play(3), 2)
    table.finish(replay=lambda it: it["actions"][1].update(seat=1 - it["actions"][1]["seat"]))
    assert [(it.check.name, it.move) for it in table.violations[1:]] == [("action-kept", 2), ("replay", 2)]


def test_a_table_must_keep_moving_after_a_step_back_within_its_hand():
    table = restarted_at(History(turn_seconds=0).play(3), 2)
    assert table.wait(81).broken == ["action-kept", "table-moves"]


def test_a_table_whose_hand_a_restart_lost_is_not_also_stuck():
    table = History(INSTANT_WIN, turn_seconds=0).finish()
    first = table.server
    table.deal().play().see(seen.DeployBegan).cut()
    table.server, table.hand, table.status, table.seq = first, 1, "between", 0
    table.come_back().see(seen.ServerReturned).see(seen.SeatsReturned).wait(81)
    assert (set(table.broken), table.given_up) == ({"action-kept"}, [None])


def test_a_step_back_is_found_though_its_hand_has_been_audited_since_the_connection_opened():
    table = History(players=2).end_hand().go_away(0).see(seen.Connected, 1, "id", True)
    older = table.referee_at(1)
    table.see(seen.HandAudited, 1).deal(seed=2).hand = 1
    assert table.push_views(to=[0], of=older).broken == ["view-order"]


def test_a_move_stays_disputed_though_other_seats_are_shown_it_rightly():
    table = History().play(to=[1, 2, 3]).push_views(to=[0], alter=no_such_turn).push_views(to=[1])
    assert table.wait(30).broken[1:] == []
    assert table.enter_again(0).play().wait(30).broken[1:] == ["turn-timer"]


def test_a_leak_of_a_whole_view_says_who_was_sent_it():
    seated = History().go_away(0).come_back(0, alter=lambda view: view.update(seat=1))
    watching = History().add("p1", Role.WATCHER)
    assert [it.message for it in seated.violations + watching.violations] == [
        "seat 0 was sent the view of seat 1",
        "someone with no seat was sent the view of seat 1",
    ]


def unnamed_pass(**setup):
    table = History(**setup).play().send(PASS)
    table.server.apply(0, PASS)
    table.seq += 1
    return table


def test_events_that_name_no_move_may_be_those_of_another_version():
    table = unnamed_pass(room={"gameVersion": "9.0.0"}).push_views(CONFETTI, to=[0])
    assert (table.broken, table.excused) == ([], {"other-version": 1})


def test_events_that_name_no_move_are_not_judged_with_live_checks_off_or_in_a_connections_first_view():
    assert unnamed_pass(live_checks=False).push_views(CONFETTI).broken == []
    fresh = unnamed_pass().go_away(1).see(seen.Connected, 2, "id", True)
    assert fresh.push_views(CONFETTI, to=[1]).broken == []


def test_the_timer_may_have_made_a_hands_first_move_unseen():
    table = History(players=2).go_away().time_out(20).come_back().finish()
    assert (table.broken, table.excused) == ([], {"unwatched-move": 1})


def test_the_timer_may_have_made_a_move_whose_views_were_all_skipped():
    table = History(players=2).play().time_out(20, to=[]).play().finish()
    assert (table.broken, table.excused) == (["view-delivery"] * 2, {"unwatched-move": 1})


def test_a_connection_with_no_seat_gives_an_unseen_move_no_time_for_a_takeover():
    table = History(players=2).add_client(9, "outsider", Role.OUTSIDER).after(15).play().go_away()
    assert table.time_out(10).come_back().finish().broken == ["action-once"]


def test_the_first_deals_views_must_follow_its_room():
    table = History(seed=None)
    push_room, push_views = table.push_room, table.push_views

    def views_first():
        table.hand = 0
        push_views(turn_ms=None)
        table.hand = 1
        return push_room()

    table.push_room, table.push_views = views_first, lambda: table
    table.deal()
    table.push_views = push_views
    assert set(table.play().broken) == {"view-order"}
