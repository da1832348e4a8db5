"""A table that stands still."""

import pytest

from harness.judge import observations as seen
from harness.judge.findings import EnterAgain, ReadRoom
from harness.judge.observations import Link, Phase, Role
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History, ended_in_a_deploy


def server_bot_on_turn(**setup):
    table = History(seed=None, **setup).remove(3)
    table.players[3], table.bots[3] = None, "normal"
    return table.deal()


def test_a_table_is_stuck_after_two_turns_the_thinking_time_and_five_seconds():
    table = server_bot_on_turn(longest_think_s=1)
    assert table.wait(46).broken == ["server-bots"]
    assert (table.wait(0.25).wait(50).broken[1:], table.given_up) == (["table-moves"], ["table-moves"])
    assert table.requests == [ReadRoom(), table.requests[-1]]


@pytest.mark.parametrize("first", [True, False])
def test_a_deal_may_also_take_the_countdown_from_when_it_was_asked_for(first):
    table = History(seed=None) if first else History(INSTANT_WIN).finish()
    assert table.wait(500).see(seen.PhaseChanged, Phase.DEALING).wait(75).broken == []
    assert table.wait(0.25).broken == ["table-moves"]


def test_each_move_and_the_end_of_the_hand_start_the_wait_again():
    assert History(turn_seconds=0).wait(80).play().wait(80).broken == []
    assert History(INSTANT_WIN).after(4).close_hand().wait(75).broken == []


def test_a_table_that_waits_for_our_own_illegal_strategy_is_not_the_servers_fault():
    table = History(turn_seconds=0).send(PASS).answer("must_lead").wait(81)
    assert (table.broken, table.given_up, [it.name for it in table.doubts]) == ([], [None], ["SCENARIO"])
    assert table.excused == {"our-illegal-action": 2}


def test_an_illegal_action_excuses_no_stall_after_the_next_move_or_with_a_turn_timer():
    assert History(turn_seconds=0).send(PASS).answer("must_lead").play().wait(81).broken == ["table-moves"]
    assert "table-moves" in History().send(PASS).answer("must_lead").wait(46).broken


def test_a_table_that_a_wrong_view_stopped_is_not_also_stuck():
    table = History(turn_seconds=0).after(50).push_views(to=[3], alter=lambda view: view.update(turn=7))
    assert table.wait(80).given_up == []
    assert (len(table.wait(1).broken), table.given_up, table.excused) == (1, [None], {"already-reported": 1})


def test_a_table_that_a_lost_action_stopped_is_not_also_stuck():
    table = History(turn_seconds=0).play().send(PASS).answer().wait(6).wait(80)
    assert (table.broken, table.given_up) == (["action-kept"], [None])


def test_a_quiet_table_reads_its_room_so_that_a_freeze_shows():
    table = History(longest_think_s=2)
    assert table.wait(5).requests == []
    assert table.wait(0.25).wait(5).requests == [ReadRoom()]
    assert table.wait(0.25).requests == [ReadRoom()] * 2


def test_a_table_with_a_call_open_need_not_read_its_room():
    asking = History()
    asking.call("my_rooms")
    assert asking.wait(4).requests == History().play().send(PASS).wait(4).requests == []


@pytest.mark.parametrize(("phase", "broken"), [(Phase.PLAYING, ["table-moves"]), (Phase.LEAVING, [])])
def test_a_room_may_close_only_when_its_players_leave(phase, broken):
    table = History().see(seen.PhaseChanged, phase)
    table.see(seen.ClosedPushed, 1, "idle").see(seen.ClosedPushed, 2, "idle")
    assert table.broken == table.given_up == broken


def missed_a_move():
    return History().play(to=[1, 2, 3])


def missed_the_first_deal():
    return History(seed=None).deal(to=[1, 2, 3])


def missed_a_later_deal():
    return History(INSTANT_WIN).finish().deal(to=[1, 2, 3])


@pytest.mark.parametrize("write", [missed_a_move, missed_the_first_deal, missed_a_later_deal])
def test_a_seat_that_lacks_a_view_enters_again_and_that_proves_the_loss_once(write):
    table = write()
    assert table.wait(1.25).requests == []
    assert table.wait(0.25).requests == [EnterAgain(1)]
    assert table.wait(0.25).requests == [EnterAgain(1)]
    assert table.enter_again(0).enter_again(0).broken == ["view-delivery"]


def test_a_view_that_was_only_late_comes_before_that_of_the_enter():
    table = missed_the_first_deal().wait(2)
    call = table.call("enter", ROOM_ID, connection=1)
    assert table.push_views(to=[0]).push_views(to=[0]).reply(call, table.room()).broken == []


def test_an_enter_straight_after_a_deal_proves_nothing():
    assert missed_the_first_deal().enter_again(0).broken == []


def test_a_slow_or_just_woken_connection_is_not_asked_to_enter_again():
    table = missed_a_move().see(seen.LinkChanged, 1, Link.SLOW).wait(2)
    assert table.see(seen.LinkChanged, 1, Link.NORMAL).wait(1).requests == []


def test_a_watcher_that_lacks_a_view_enters_again():
    table = History().add("w", Role.WATCHER).play(to=[0, 1, 2, 3])
    assert table.wait(2).requests == [EnterAgain(5)]


def test_when_all_lack_the_last_view_one_enters_again():
    assert History().push_room(status="between").wait(2).requests == [EnterAgain(1)]
    assert History(INSTANT_WIN).close_hand().wait(2).requests == []


def test_a_hand_is_left_open_when_no_room_push_follows_its_last_view():
    table = History(INSTANT_WIN, longest_think_s=60)
    assert table.wait(5).requests == []
    assert table.wait(0.25).wait(1).requests == [ReadRoom(1)]
    assert History(INSTANT_WIN, longest_think_s=60).close_hand().wait(6).requests == []


def test_a_hand_that_is_left_open_costs_its_table():
    table = ended_in_a_deploy().wait(6)
    table.answered("get_room", ROOM_ID, body=table.room())
    table.wait(6).refused("replay", ROOM_ID, 1, code="http_404")
    assert (table.given_up, table.refusals) == (["hand-closes"], [("provoked", "http_404")])


def test_a_hand_that_ended_without_a_push_is_a_stuck_table():
    table = History(INSTANT_WIN).answered("get_room", ROOM_ID, body=History(INSTANT_WIN).room()).wait(6)
    table.answered("get_room", ROOM_ID, body=table.room(status="between")).wait(3)
    assert table.answered("get_room", ROOM_ID, body=table.room(status="between")).wait(2).broken == []
    assert table.wait(0.25).broken == table.given_up == ["table-moves"]


@pytest.mark.parametrize("code", [None, "http_404"])
def test_a_hand_that_closes_while_its_replay_is_asked_for_was_only_slow(code):
    table = History(INSTANT_WIN).wait(6)
    call = table.call("replay", ROOM_ID, 1)
    table.end_hand()
    table.refuse(call, code) if code else table.reply(call, table.replay())
    assert (table.audit().broken, table.ran("replay")) == ([], 1)


def test_a_hand_that_was_slow_to_close_must_still_have_its_replay():
    table = History(INSTANT_WIN).wait(6).end_hand()
    assert table.refused("replay", ROOM_ID, 1, code="http_404").broken == ["replay"]


def test_the_replay_of_an_older_hand_says_nothing_about_a_hand_left_open():
    table = History(INSTANT_WIN).finish()
    older = table.replay()
    assert table.deal(INSTANT_WIN).wait(6).answered("replay", ROOM_ID, 1, body=older).broken == []


def test_a_replay_that_the_judge_never_asked_for_says_nothing_about_a_hand_in_play():
    assert History().answered("replay", ROOM_ID, 1, body={}).broken == []
