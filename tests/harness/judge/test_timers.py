import pytest

from botclients.rooms import SeatState
from harness.judge import observations as seen
from harness.judge.observations import Link, Phase, Role
from harness.scenario import Timers
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History, ended_in_a_deploy


def test_a_late_timer_is_reported_once_a_turn():
    table = History()
    assert table.wait(21.6).broken == []
    assert table.wait(0.2).wait(1).time_out(1).broken == ["turn-timer"]
    assert table.wait(22).broken == ["turn-timer"] * 2


def test_a_late_move_is_reported_though_no_tick_came_between():
    assert History(turn_seconds=1).time_out(2.8).broken == ["turn-timer"]


def test_nothing_is_due_during_a_deploy_and_the_deadline_starts_again_after_it():
    table = History().see(seen.DeployBegan).wait(100).see(seen.ServerReturned).wait(100)
    assert table.see(seen.SeatsReturned).wait(21).broken == []
    assert table.wait(1).broken == ["turn-timer"]


def test_lateness_is_not_judged_while_nobody_would_have_heard():
    table = History().go_away().wait(100).come_back()
    assert table.wait(21).broken == []
    assert table.wait(1).broken == ["turn-timer"]


def test_one_connection_that_listened_all_along_is_enough():
    assert History().go_away(0).after(10).come_back(0).after(11).go_away(0).wait(20).broken == ["turn-timer"]


@pytest.mark.parametrize(
    "excuse",
    [
        lambda table: table.see(seen.PhaseChanged, Phase.LEAVING),
        lambda table: table.see(seen.TableGivenUp, "lost"),
        lambda table: table.after(20).send(PASS).after(-20),
        lambda table: table.push_room(status="between"),
    ],
    ids=["leaving", "lost", "an action is in flight", "the hand is closed"],
)
def test_no_timer_is_due_when_no_turn_is_waited_for(excuse):
    assert excuse(History().play()).wait(22).broken == []


def test_a_server_bots_turn_has_no_timer():
    table = History(seed=None).remove(3)
    table.players[3], table.bots[3] = None, "normal"
    assert table.deal().wait(30).play(5).broken == ["server-bots"]


@pytest.mark.parametrize(("level", "allowed"), [("easy", 3), ("hard", 4.7)])
def test_a_server_bot_has_its_thinking_time_from_the_last_move_or_enter(level, allowed):
    table = History(seed=None).remove(3)
    table.players[3], table.bots[3] = None, level
    assert table.deal().wait(2).enter_again(0).wait(allowed - 0.1).broken == []
    assert table.wait(0.2).wait(5).broken == ["server-bots"]


@pytest.mark.parametrize(("turn_ms", "broken"), [(19_000, []), (20, ["turn-timer"]), (None, ["turn-timer"])])
def test_a_move_gives_the_next_player_a_whole_turn_in_milliseconds(turn_ms, broken):
    assert History().play(turn_ms=turn_ms).broken == broken


@pytest.mark.parametrize(("turn_ms", "broken"), [(15_400, []), (15_600, ["turn-timer"])])
def test_a_player_who_comes_back_is_given_what_is_left_of_the_turn(turn_ms, broken):
    assert History().play().go_away(0).after(5).come_back(0, turn_ms=turn_ms).broken == broken


def test_with_the_timer_off_a_view_has_no_time_and_not_none_left():
    assert History(turn_seconds=0).play(turn_ms=0).broken == ["turn-timer"]


def test_a_move_gives_a_server_bot_no_time():
    table = History(seed=None).remove(1)
    table.players[1], table.bots[1] = None, "normal"
    assert table.deal().play(2, turn_ms=20_000).broken == ["turn-timer"]


def leaves(table):
    table.answered("leave", "room", by="p2")


def is_replaced(table):
    table.remove(2).bots[2] = "normal"
    table.push_room()


@pytest.mark.parametrize(
    "nudge", [lambda it: it.enter_again(2), lambda it: it.go_away(2).come_back(2), leaves, is_replaced]
)
def test_a_timer_that_was_restarted_has_its_own_check(nudge):
    table = History()
    nudge(table.after(15))
    assert table.wait(15).broken == []
    assert table.time_out(5).broken == ["timer-not-reset"]


def test_an_enter_does_not_excuse_a_dead_timer():
    assert History().after(15).enter_again(2).wait(22).broken == ["turn-timer"]


def test_a_push_that_changes_no_seat_does_not_restart_the_timer():
    assert History().after(15).push_room().time_out(20).broken == ["turn-timer"]


@pytest.mark.parametrize(
    ("enter_at", "move_at", "ran"), [(15, 20.1, 1), (1.8, 20, 1), (1.6, 20, 0), (15, 18, 0)]
)
def test_a_timer_counts_as_not_reset_only_if_a_reset_would_have_shown(enter_at, move_at, ran):
    table = History().go_away(0).come_back(0).after(enter_at).enter_again(2)
    table.wait(move_at - enter_at).time_out(0)
    assert (table.ran("timer-not-reset"), table.ran("timer-past-easy-bot")) == (ran, 0)


@pytest.mark.parametrize(("turn_ms", "broken"), [(20_000, []), (20_001, ["turn-timer"])])
def test_a_view_may_not_give_more_than_a_turn(turn_ms, broken):
    assert History().play(2, turn_ms=turn_ms).broken == broken


def test_a_finished_hand_has_no_timer():
    assert History(INSTANT_WIN).close_hand().push_views(turn_ms=1).broken == ["turn-timer"]
    assert History(players=2).play_out(turn_ms=1).broken == ["turn-timer"]


def test_the_timer_of_a_hand_that_was_left_open_is_not_a_second_fault():
    table = ended_in_a_deploy().go_away().come_back(turn_ms=20_000).wait(6)
    assert table.refused("replay", ROOM_ID, 1, code="http_404").broken == ["hand-closes"]


def absent(stateful=True):
    table = History(turn_seconds=0).go_away(0).come_back(0, stateful=stateful)
    return table.go_away(0)


@pytest.mark.parametrize(
    ("stateful", "after", "broken"),
    [
        (True, 29.9, ["takeover"]),
        (True, 29.96, []),
        (True, 46.6, []),
        (True, 46.8, ["takeover"]),
        (False, 31.6, []),
        (False, 31.8, ["takeover"]),
    ],
)
def test_a_takeover_comes_between_the_grace_period_and_that_plus_the_hold(stateful, after, broken):
    table = absent(stateful).after(10).push_room().after(after - 10)
    table.bots[0] = "normal"
    assert (table.push_room().wait(20).broken, table.ran("takeover")) == (broken, 1)


def test_a_takeover_that_never_comes_is_reported_once():
    table = absent().see(seen.SeatChanged, 2, SeatState.RESUMING).see(seen.SeatChanged, 2, SeatState.SEATED)
    assert table.wait(46).broken == []
    assert table.wait(1).wait(1).broken == ["takeover"]


def test_no_takeover_is_due_once_the_player_is_back_or_the_hand_is_over():
    assert absent().after(10).come_back(0).wait(50).broken == []
    assert absent().push_room(status="between").wait(50).broken == []


def test_a_takeover_is_not_timed_by_a_slow_connection():
    table = absent().see(seen.LinkChanged, 2, Link.SLOW).after(50)
    table.bots[0] = "normal"
    assert (table.push_room([1]).broken, table.ran("takeover")) == ([], 0)


def test_a_takeover_of_a_connected_player_is_reported_once():
    table = History()
    table.bots[2] = "normal"
    assert table.push_room().wait(1.5).push_room().broken == []
    assert table.wait(0.25).wait(2).broken == ["takeover"]


def test_a_takeover_that_is_undone_at_once_is_no_fault():
    table = History()
    table.bots[2] = "normal"
    table.push_room().bots.clear()
    assert table.push_room().wait(2).broken == []


def test_a_phone_that_was_silent_has_a_moment_to_get_its_seat_back():
    table = History(turn_seconds=0).see(seen.LinkChanged, 3, Link.SILENT)
    table.bots[2] = "normal"
    assert table.push_room().wait(10).see(seen.LinkChanged, 3, Link.NORMAL).wait(1.5).broken == []
    assert table.wait(0.25).broken == ["takeover"]


def figures(table):
    return [(it.check.name, it.expected, it.seen) for it in table.violations]


def test_a_late_turn_is_reported_with_its_length_from_when_its_deadline_last_started():
    table = History().after(10).see(seen.LoopPaused, 0.3).wait(22.123)
    assert figures(table) == [("turn-timer", 20, 22.12)]


@pytest.mark.parametrize(("enter_at", "move_at", "ran"), [(1.75, 20, 0), (15, 18.5, 1), (15, 18.25, 0)])
def test_a_reset_would_have_shown_only_beyond_the_slack_and_in_a_turn_that_ran_out(enter_at, move_at, ran):
    table = History(timers=Timers(poll=0.25)).after(enter_at).enter_again(2).after(move_at - enter_at)
    table.send(action := table.choice()).answer().apply(action)
    assert (table.broken, table.ran("timer-not-reset")) == ([], ran)


@pytest.mark.parametrize(("after", "check"), [(21.75, "timer-not-reset"), (22, "turn-timer")])
def test_a_restart_explains_a_late_move_only_for_one_more_turn_and_its_slack(after, check):
    assert History(timers=Timers(poll=0.25)).after(15).enter_again(2).time_out(after).broken == [check]


@pytest.mark.parametrize(("turn_ms", "found"), [(10_000, []), (9_999, [("turn-timer", 20_000, 9_999)])])
def test_a_busy_server_may_have_used_up_half_of_a_new_turn(turn_ms, found):
    table = History().play(turn_ms=turn_ms)
    assert (figures(table), table.ran("turn-timer")) == (found, len(found))


@pytest.mark.parametrize(
    ("turn_ms", "broken", "excused"), [(20, [], {"deploy": 1}), (None, ["turn-timer"], {})]
)
def test_a_deploy_excuses_a_short_new_turn_but_not_one_with_no_timer(turn_ms, broken, excused):
    table = History().see(seen.DeployBegan).play(turn_ms=turn_ms)
    assert (table.broken, table.excused) == (broken, excused)


@pytest.mark.parametrize("turn", [-1, 2])
def test_a_view_after_the_audit_that_gives_the_turn_to_no_seat_has_no_turn_to_time(turn):
    table = History(players=2).end_hand().see(seen.HandAudited, 1)
    table.seq += 1
    late = {"over": False, "turn": turn, "moves": len(table.moves) + 1}
    table.push_views([{"type": "confetti"}], to=[0], alter=lambda view: view.update(late))
    assert "turn-timer" not in table.broken


@pytest.mark.parametrize(
    ("moves", "gone_s", "turn_ms", "due"),
    [
        (1, 5, 15_500, None),
        (1, 5, 15_500.25, 15_000),
        (1, 0.75, 20_000, 19_250),
        (0, 5, 20_000, 15_000),
    ],
)
def test_the_time_left_may_be_half_a_second_too_much_in_any_turn(moves, gone_s, turn_ms, due):
    table = History().play(moves).go_away(1).after(gone_s).come_back(1, turn_ms=turn_ms)
    found = [("turn-timer", due, turn_ms)] if due else []
    assert (figures(table), table.ran("turn-timer")) == (found, len(found))


def is_taken_over(table):
    table.bots[2] = "normal"
    table.push_room().bots.clear()
    table.push_room()


@pytest.mark.parametrize(
    "unsettle",
    [
        lambda table: table.call("leave", "room", by="p2"),
        lambda table: table.go_away(2),
        lambda table: table.remove(0).remove(2).remove(3),
        is_taken_over,
    ],
    ids=["a call is open", "another is away", "nobody else listens", "a server bot has played"],
)
def test_the_time_left_is_not_judged_if_the_timer_may_have_restarted_unseen(unsettle):
    table = History().play().go_away(1)
    unsettle(table)
    assert table.after(4).come_back(1, turn_ms=20_000).broken == []


def test_the_time_left_is_not_judged_by_an_earlier_turn_than_the_one_shown():
    table = History().play().go_away(1).after(5).send(PASS).apply(PASS, to=[])
    assert table.come_back(1, turn_ms=20_000).broken == []


def test_a_takeover_that_is_early_or_missing_is_reported_with_the_time_since_the_player_went():
    early = absent().after(12.345678)
    early.bots[0] = "normal"
    assert figures(early.push_room()) == [("takeover", 30, 12.35)]
    assert figures(absent().wait(47.123)) == [("takeover", 30, 47.12)]


def test_a_takeover_is_not_timed_by_a_grace_period_that_outlasted_its_hand():
    table = History(INSTANT_WIN, turn_seconds=0).go_away(0).close_hand().wait(1).deal().after(60)
    table.bots[0] = "normal"
    assert (table.push_room().broken, table.ran("takeover")) == ([], 0)


@pytest.mark.parametrize(("after", "broken"), [(29, ["action-once"]), (31, ["takeover"])])
def test_a_move_for_a_player_who_has_outstayed_the_grace_period_needs_a_room_that_shows_it(after, broken):
    table = History(turn_seconds=0)
    assert table.go_away(table.turn).time_out(after).broken == broken


def taken_over_on_turn(turn_seconds=0):
    table = History(turn_seconds=turn_seconds)
    seat = table.turn
    table.go_away(seat).after(31).bots[seat] = "normal"
    return table.push_room(), seat


def test_a_server_bot_must_not_move_for_a_player_who_is_back():
    table, seat = taken_over_on_turn()
    del table.bots[seat]
    assert table.come_back(seat).time_out(0.5).broken == ["seat-back"]


def test_the_turn_timer_may_move_for_a_player_who_is_back():
    table, seat = taken_over_on_turn(turn_seconds=60)
    del table.bots[seat]
    assert table.come_back(seat).time_out(29).broken == []


@pytest.mark.parametrize("then", ["goes again", "falls silent", "is taken over"])
def test_a_server_bot_may_move_again_for_a_player_who_came_back_and_then(then):
    table, seat = taken_over_on_turn()
    del table.bots[seat]
    table.come_back(seat)
    if then == "goes again":
        table.go_away(seat)
    elif then == "falls silent":
        table.see(seen.LinkChanged, seat + 1, Link.SILENT).see(seen.LinkChanged, seat + 1, Link.NORMAL)
    else:
        table.bots[seat] = "normal"
        table.push_room([(seat + 1) % 4])
    assert table.time_out(0.5).broken == []


def test_a_server_bot_finishes_the_hand_of_a_player_who_came_back_and_left_while_connected():
    table = History(turn_seconds=0)
    seat = table.turn
    table.go_away(seat).come_back(seat)
    call = table.call("leave", ROOM_ID, by=table.players[seat])
    table.players[seat], table.bots[seat] = None, "normal"
    table.push_room().reply(call)
    assert table.time_out(0.5, to=table.all_but(seat)).broken == []


@pytest.mark.parametrize("played", [True, False])
def test_a_late_view_of_a_server_bots_pass_is_not_taken_for_the_pass_of_the_player_who_is_back(played):
    table = History(players=2, turn_seconds=0).add("w", Role.WATCHER).play()
    seat, late = table.turn, []
    table.go_away(0, 1).after(31).bots.update({0: "normal", 1: "normal"})
    table.push_room()
    for _ in range(2):
        action = PASS if table.turn == seat else table.choice()
        table.moves.append({"seat": table.turn, "action": action})
        late.append((table.server.apply(table.turn, action), table.referee_at(len(table.moves))))
    del table.bots[seat]
    table.seq += 2
    table.come_back(seat).send(PASS, seat).seq -= 2
    if not played:
        table.answer()
    for events, referee in late:
        table.seq += 1
        table.push_views(events, to=[2], of=referee)
    if played:
        assert table.apply(PASS).answer().broken == []
    else:
        assert table.wait(6).broken == ["action-kept"]


@pytest.mark.parametrize(("after", "broken"), [(61, []), (62, ["turn-timer"])])
def test_a_turn_that_is_taken_back_from_a_server_bot_is_timed_from_the_return(after, broken):
    table, seat = taken_over_on_turn(turn_seconds=60)
    del table.bots[seat]
    assert table.come_back(seat).wait(after).time_out(0).broken == broken


@pytest.mark.parametrize(("turn_ms", "broken"), [(20_000, []), (None, ["turn-timer"]), (20, ["turn-timer"])])
def test_a_deal_gives_the_first_player_a_whole_turn(turn_ms, broken):
    assert History(seed=None).deal(turn_ms=turn_ms).broken == broken


def test_a_first_view_that_only_an_enter_gave_may_have_less_time_left():
    table = History(seed=None)
    for client in range(4):
        table.go_away(client)
    assert table.deal().after(10).come_back(0).broken == []


@pytest.mark.parametrize(("turn_ms", "broken"), [(60_000, []), (None, ["turn-timer"]), (60, ["turn-timer"])])
def test_a_player_who_is_back_from_a_takeover_is_given_whole_turns_again(turn_ms, broken):
    table, seat = taken_over_on_turn(turn_seconds=60)
    del table.bots[seat]
    table.come_back(seat).play(3).play(turn_ms=turn_ms)
    assert (table.turn, table.broken) == (seat, broken)
