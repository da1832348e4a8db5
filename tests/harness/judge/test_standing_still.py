"""The edges of a table that stands still: what is asked for, what it proves, and what is reported."""

import pytest

from botclients.rooms import SeatState
from harness.judge import observations as seen
from harness.judge.findings import EnterAgain, ReadRoom
from harness.judge.observations import Phase, Role
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History, Observed, ended_in_a_deploy


def test_a_stuck_table_is_reported_with_its_hand_and_move_and_asked_for_nothing_more():
    table = History(players=2, turn_seconds=0).play(3).wait(81)
    (violation,) = table.violations
    assert (violation.message, violation.move) == ("the table has stood still for 81 s at hand 1", 3)
    assert (len(table.requests), table.ran("table-moves")) == (1, 1)


def test_a_table_that_never_heard_of_its_room_is_stuck_as_one_with_no_turn_timer_is():
    bot = Observed().add_client(1, "p0", Role.PLAYER).see(seen.PhaseChanged, Phase.DEALING)
    bot.see(seen.SeatChanged, 1, SeatState.SEATED)
    assert bot.wait(75 + 5 + 30).broken == []
    assert bot.wait(0.25).broken == ["table-moves"]


def test_our_illegal_action_does_not_excuse_a_deal_that_never_comes():
    table = History(turn_seconds=0).send(PASS).answer("must_lead").push_room(status="between")
    assert "table-moves" in table.wait(111).broken


def test_each_hand_that_ends_runs_the_check_that_tables_move():
    assert History(INSTANT_WIN).end_hand().ran("table-moves") == 1


@pytest.mark.parametrize("phase", [Phase.OPENING, Phase.BETWEEN, Phase.LEAVING])
def test_a_table_that_waits_for_us_is_neither_stuck_nor_asked_for_anything(phase):
    table = History(seed=None, players=2).see(seen.PhaseChanged, phase).wait(500)
    assert table.broken == table.requests == []


def test_a_table_that_was_given_up_is_asked_for_nothing():
    assert History().see(seen.TableGivenUp, "lost").wait(4).requests == []


def missed_the_deal(**setup):
    return History(seed=None, players=2, **setup).deal(to=[1])


def test_without_live_checks_a_missing_view_is_neither_asked_for_nor_reported():
    table = missed_the_deal(live_checks=False).wait(2)
    assert table.requests == table.enter_again(0).broken == []


def test_a_lost_view_is_reported_with_its_connection_hand_and_move():
    (violation,) = History(seed=None, players=2).deal(to=[0]).wait(2).enter_again(1).violations
    assert (violation.connection, violation.hand, violation.move) == (2, 1, 0)


def test_a_seat_is_asked_to_enter_again_for_each_new_move_that_it_lacks():
    table = History().play(to=[0, 1, 3]).wait(2).play(to=[0, 1, 3]).wait(2)
    assert table.requests == [EnterAgain(3)] * 2


def test_a_seat_that_awaits_an_answer_or_was_sent_a_wrong_view_is_not_behind():
    assert History().play(to=[1, 2, 3]).send(PASS, seat=0).wait(2).requests == []
    table = History().play(to=[1, 2, 3]).push_views(to=[0], alter=lambda view: view.update(turn=7))
    asked = list(table.requests)
    assert table.wait(2).requests == asked


def test_a_player_who_was_not_dealt_in_lacks_no_view():
    assert History(players=2).add("late", Role.PLAYER, view=False).wait(2).requests == []


def test_a_connection_with_no_view_of_a_hand_that_has_closed_lacks_none():
    assert History(seed=None).deal(INSTANT_WIN, to=[1, 2, 3]).close_hand().wait(2).requests == []


def test_only_the_answer_to_the_enter_that_was_sent_for_a_missing_view_proves_its_loss():
    table = missed_the_deal()
    early = table.call("enter", ROOM_ID, connection=1)
    table.wait(2).call("enter", ROOM_ID, connection=1)
    assert table.push_views(to=[0]).reply(early, table.room()).broken == []


def test_an_enter_whose_client_is_gone_by_its_answer_proves_nothing():
    table = missed_the_deal().wait(2)
    call = table.call("enter", ROOM_ID, connection=1)
    assert table.push_views(to=[0]).remove(0).reply(call, table.room()).broken == []


def left_open(cause=None):
    if cause is None:
        return ended_in_a_deploy(longest_think_s=60).wait(6)
    return cause(History(seed=None, longest_think_s=60).after(1)).deal(INSTANT_WIN).wait(6)


@pytest.mark.parametrize(
    ("ask", "check"),
    [
        (lambda it: it.answered("replay", ROOM_ID, 1, body=it.replay()), "series-kept"),
        (lambda it: it.refused("replay", ROOM_ID, 1, code="http_404"), "hand-closes"),
    ],
)
def test_its_replay_tells_which_fault_left_a_hand_open(ask, check):
    table = ask(left_open())
    assert table.broken == table.given_up == [check]
    assert (table.violations[0].hand, table.ran(check)) == (1, 1)


@pytest.mark.parametrize(
    ("cause", "check"),
    [
        (lambda it: it.go_away().come_back(), "hand-closes"),
        (lambda it: it.go_away(1).come_back(), "table-moves"),
        (lambda it: it, "table-moves"),
    ],
)
def test_a_hand_left_open_with_no_sign_of_a_restart_is_not_the_known_fault(cause, check):
    table = left_open(cause).refused("replay", ROOM_ID, 1, code="http_404")
    assert table.broken == table.given_up == [check]


def test_a_deploy_earlier_in_the_hand_does_not_explain_why_it_was_left_open():
    table = History(players=2, longest_think_s=60).after(1).deploy().after(2).play_out().wait(6)
    assert table.refused("replay", ROOM_ID, 1, code="http_404").broken == ["table-moves"]


def test_a_kill_after_the_last_view_does_not_explain_why_the_hand_was_left_open():
    table = History(players=2, longest_think_s=60).play_out().after(4).restart().come_back()
    table.see(seen.SeatsReturned).wait(6)
    assert table.refused("replay", ROOM_ID, 1, code="http_404").broken == ["table-moves"]


def test_a_hand_that_ended_with_no_kill_near_it_does_not_run_the_two_checks():
    table = History(INSTANT_WIN).finish()
    assert [table.ran(it) for it in ("replay", "hand-closes", "series-kept")] == [1, 0, 0]


def test_a_running_timer_on_a_last_view_without_events_is_reported_once_the_hand_closes():
    table = History(INSTANT_WIN).push_views(turn_ms=20_000)
    assert table.broken == []
    assert table.end_hand().broken == ["turn-timer"]


def test_another_refusal_of_the_replay_does_not_show_that_the_hand_has_none():
    assert "hand-closes" not in left_open().refused("replay", ROOM_ID, 1, code="http_403").broken


def test_a_room_that_is_read_and_still_playing_does_not_start_the_wait_for_its_push():
    table = left_open()
    assert table.answered("get_room", ROOM_ID, body=table.room()).wait(20).broken == []


def test_a_room_that_is_read_and_playing_the_next_hand_shows_that_a_push_is_missing():
    table = left_open()
    assert table.answered("get_room", ROOM_ID, body=table.room(hand=2)).wait(5.25).broken == ["table-moves"]


def test_a_reading_from_before_a_hand_was_left_open_does_not_count_as_its_end():
    table = History(INSTANT_WIN, longest_think_s=60)
    table.answered("get_room", ROOM_ID, body=table.room()).wait(6).wait(6)
    assert (table.broken, table.requests) == ([], [ReadRoom(1)])


def test_a_table_that_has_made_no_move_has_no_illegal_action_of_ours_to_wait_for():
    table = History(seed=None, players=2, turn_seconds=0).deal(to=[]).wait(81)
    assert (table.broken, table.excused) == (["table-moves"], {})


def test_a_hard_server_bot_has_its_look_ahead_on_top_of_the_time_to_think():
    table = History(seed=None).remove(3)
    table.players[3], table.bots[3] = None, "hard"
    assert table.deal().wait(4.65).broken == []
    assert table.wait(0.1).broken == ["server-bots"]
