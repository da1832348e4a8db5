"""For each check, one history with a step that the server takes rightly, or wrongly."""

import pytest

from botclients.rooms import SeatState
from harness.base.meter import Family
from harness.judge import CHECKS
from harness.judge import observations as seen
from harness.judge.check import Check
from harness.judge.observations import Role
from tests.support.deals import JudgedRun, deals, uniform
from tests.support.easy_bots import BOT_CAN_CHOP, under_a_two
from tests.support.families import ADULT, FamilyWalk, board, opened_with_child
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History, Observed, ended_in_a_deploy
from tests.support.walks import Walk, refused_resize, removed_after_takeover, watched_and_left

HISTORIES = {}


def history_of(check):
    return lambda write: HISTORIES.setdefault(check, write)


def changing(wrong, **fields):
    return lambda json: json.update(fields if wrong else {})


@history_of("referee")
def a_view_gives_the_turn_to_another_seat(wrong):
    return History().play(alter=changing(wrong, turn=1))


@history_of("views-agree")
def one_seat_is_shown_another_move(wrong):
    table = History().play()
    other = table.referee_at(1)
    events = other.apply(0, PASS)
    table.play(to=[0, 1, 2])
    return table.push_views(events, to=[3], of=other) if wrong else table


@history_of("same-deal")
def a_player_returns_to_other_cards(wrong):
    table = History().go_away(0)
    return table.come_back(0, of=table.referee_at(0, seed=2 if wrong else None))


@history_of("hidden-cards")
def a_deal_comes_with_its_seed(wrong):
    return History(seed=None).deal(alter=changing(wrong, seed=1))


@history_of("fair-deals")
def seeds_come_from_the_clock(wrong):
    return JudgedRun(deals((lambda deal, rng: int(deal.dealt_at * 1000)) if wrong else uniform, hands=50))


@history_of("view-order")
def a_connection_is_shown_an_older_move(wrong):
    table = History().play(4)
    return table.push_views(to=[0], of=table.referee_at(3 if wrong else 4))


@history_of("view-delivery")
def a_connection_misses_a_move(wrong):
    return History().play(to=[0, 1, 3] if wrong else None).play()


@history_of("action-kept")
def a_restart_loses_the_last_action(wrong):
    table = History().play(4).see(seen.DeployBegan).cut()
    return table.come_back(of=table.referee_at(3 if wrong else 4))


@history_of("action-once")
def a_seat_plays_cards_that_it_never_sent(wrong):
    table = History().play()
    return table.apply(table.choice()) if wrong else table.play()


@history_of("refusal-explained")
def a_pass_is_refused(wrong):
    table = History().play().after(19.75).send(PASS)
    return (table if wrong else table.time_out(0.5)).answer("not_your_turn")


@history_of("illegal-refused")
def the_leader_passes(wrong):
    return History().send(PASS, provoked=True).answer(None if wrong else "must_lead")


@history_of("table-moves")
def a_table_with_no_turn_timer_stands_still(wrong):
    table = History(turn_seconds=0, players=2).wait(80.25 if wrong else 80)
    return table if wrong else table.end_hand()


@history_of("turn-timer")
def the_timer_plays(wrong):
    return History().play().time_out(19.9 if wrong else 20)


@history_of("timer-not-reset")
def a_neighbour_enters_late_in_a_turn(wrong):
    return History().play().after(15).enter_again(2).time_out(20 if wrong else 5)


@history_of("timer-past-easy-bot")
def the_timer_plays_while_an_easy_bot_could_chop(wrong):
    return under_a_two(BOT_CAN_CHOP).time_out(22 if wrong else 20).finish()


@history_of("takeover")
def a_server_bot_takes_an_absent_seat(wrong):
    table = History(turn_seconds=0).go_away(0).after(29 if wrong else 30)
    table.bots[0] = "normal"
    return table.push_room()


@history_of("seat-back")
def a_player_returns_to_a_seat_that_a_bot_plays(wrong):
    table = History().go_away(0)
    table.bots = {0: "normal"} if wrong else {}
    return table.come_back(0)


@history_of("enter-view")
def a_player_enters_after_a_restart(wrong):
    return History().go_away(0).deploy().come_back(0, view=not wrong)


@history_of("enter-after-restart")
def a_player_is_let_in_at_the_second_try(wrong):
    table = History().restart()
    return (table.not_let_in(0) if wrong else table).come_back(0)


@history_of("room-kept")
def a_restart_follows_a_change_of_rules(wrong):
    table = History(INSTANT_WIN).finish().change_rules().restart()
    return table.come_back(0, alter=changing(wrong, over=False))


@history_of("spectators")
def a_watcher_enters(wrong):
    return History().add("w", Role.WATCHER, room={"watchers": []} if wrong else None)


@history_of("recovery")
def a_seat_takes_a_minute_to_return(wrong):
    table = History(seed=None).go_away(0).see(seen.SeatChanged, 1, SeatState.RECONNECTING)
    return table.wait(60.25) if wrong else table.wait(60).connect(0)


@history_of("server-stays-up")
def seq_starts_again(wrong):
    table = History().play().go_away(0)
    table.seq -= wrong
    return table.come_back(0)


@history_of("connection-kept")
def a_socket_is_lost(wrong):
    return History().see(seen.SocketLost, 1, by_us=not wrong).see(seen.Resumed, 1)


@history_of("call-survives-drop")
def a_socket_is_cut_under_an_action(wrong):
    table = History().play().send(PASS).blip(0)
    return table.throw() if wrong else table.apply(PASS).answer()


def one_call(failure):
    bot = Observed()
    call = bot.call("my_rooms")
    return bot.fail(call, failure) if failure else bot.reply(call, [])


HISTORIES["server-errors"] = lambda wrong: one_call(wrong and "error")
HISTORIES["answers-in-time"] = lambda wrong: one_call(wrong and "timeout")
HISTORIES["contract"] = lambda wrong: one_call(wrong and "malformed")


@history_of("no-freeze")
def a_call_waits(wrong):
    bot = Observed()
    call = bot.call("my_rooms")
    return bot.wait(5.25 if wrong else 5).reply(call, [])


@history_of("replay")
def a_replay_has_another_seed(wrong):
    return History(INSTANT_WIN).finish(replay=changing(wrong, seed=2))


@history_of("hand-closes")
def the_last_view_is_followed_by_nothing(wrong):
    table = ended_in_a_deploy()
    return table.wait(6).refused("replay", ROOM_ID, 1, code="http_404") if wrong else table.finish()


@history_of("series-kept")
def the_last_view_is_followed_by_only_a_replay(wrong):
    table = ended_in_a_deploy()
    return table.wait(6).answered("replay", ROOM_ID, 1, body=table.replay()) if wrong else table.finish()


@history_of("series-score")
def the_scores_stay_at_nothing(wrong):
    return History(INSTANT_WIN).end_hand(**{"scores": [0] * 4} if wrong else {}).audit()


@history_of("history")
def the_history_is_empty(wrong):
    return History(INSTANT_WIN).finish(history=list.clear if wrong else None)


@history_of("statistics")
def the_statistics_count_a_hand_twice(wrong):
    return History(INSTANT_WIN).finish(stats=lambda it: it["allTime"].update(hands=1 + wrong))


@history_of("room-state")
def a_new_room_has_another_turn_length(wrong):
    return Walk(created={"turnSeconds": 30 if wrong else 20}).settled()


@history_of("access")
def an_outsider_asks_for_a_private_room(wrong):
    walk = Walk()
    call = walk.rest("get_room", ROOM_ID, by="p3")
    return (walk.reply(call, walk.shown("p3")) if wrong else walk.turn_down(call, 404, "http_404")).settled()


HISTORIES["leave-frees-seat"] = lambda wrong: watched_and_left(wrong).settled()
HISTORIES["kick-clears-takeover"] = lambda wrong: removed_after_takeover(wrong).settled()
HISTORIES["refusal-changes-nothing"] = lambda wrong: refused_resize(wrong).settled()


@history_of("server-bots")
def a_server_bot_thinks(wrong):
    table = History(seed=None).remove(3)
    table.players[3], table.bots[3] = None, "normal"
    return table.deal().after(2.6 if wrong else 2.4).play()


@history_of("lobby")
def the_lobby_lists_a_room(wrong):
    watcher = Observed().see(seen.RoomOpened, ROOM_ID, public=not wrong, asked_at=0.0)
    return watcher.answered("list_rooms", "game", body=[{"id": ROOM_ID}])


@history_of("reactions")
def a_reaction_goes_round(wrong):
    walk = Walk().join("p1", 1).enter("p1")
    call = walk.hub("react", ROOM_ID, "gg")
    return walk.push("Reaction", ROOM_ID, 0, "gg", to=["p0"] if wrong else None).reply(call).settled()


@history_of("profiles")
def a_deleted_profile_asks_for_its_rooms(wrong):
    bot = Observed()
    call = bot.call("my_rooms", role=Role.DELETED_PROFILE)
    return bot.reply(call, []) if wrong else bot.refuse(call, "device_profile_not_found")


@history_of("child-apart")
def a_restricted_child_asks_for_a_seat_with_another_account(wrong):
    walk = FamilyWalk(model=False).join("p2", 2) if wrong else FamilyWalk(entry="own")
    return walk.join("p1", 1).settled()


@history_of("child-apart-after-opening")
def another_account_asks_for_a_seat_in_an_opened_room(wrong):
    walk = opened_with_child()
    return (walk.join("p2", 2) if wrong else walk.denied("join", "p2", "parent_permission")).settled()


@history_of("invitations")
def a_guest_lists_an_invitation(wrong):
    return FamilyWalk().invite("p2").invitations("p2", listed=not wrong).settled()


@history_of("account-board")
def a_board_has_the_week_of_its_reader(wrong):
    bot = Observed().see(seen.ProfileInAccount, "p0", **ADULT)
    return board(bot, "p0", (1, 1, 3), p0=(1, 1, 4 if wrong else 3))


def test_every_check_has_a_history():
    assert sorted(HISTORIES) == sorted(CHECKS)


@pytest.mark.parametrize("check", HISTORIES)
def test_the_wrong_step_breaks_this_check_and_no_other(check):
    history = HISTORIES[check](wrong=True)
    assert history.broken == [check]
    assert history.counted(Family.VIOLATIONS) == {check: 1}


@pytest.mark.parametrize("check", HISTORIES)
def test_the_right_step_runs_this_check_and_breaks_none(check):
    history = HISTORIES[check](wrong=False)
    assert history.broken == []
    assert history.ran(check) > 0


@pytest.mark.parametrize(
    "check",
    [
        *("turn-timer", "timer-not-reset", "timer-past-easy-bot", "table-moves", "recovery"),
        *("hand-closes", "series-kept", "refusal-explained"),
    ],
)
def test_a_check_that_is_first_evaluated_when_it_breaks_counts_as_run(check):
    assert HISTORIES[check](wrong=True).ran(check) == 1


def test_a_table_that_only_opens_has_run_no_check_of_play():
    table = History(seed=None).wait(2)
    ran = {name for name in CHECKS if table.ran(name)}
    assert ran == {"room-state", "contract", "server-errors", "answers-in-time", "no-freeze"}


def test_only_the_known_faults_of_the_platform_are_narrow_and_only_the_mild_ones_warn():
    warning = {"timer-not-reset", "timer-past-easy-bot"}
    warning |= {"leave-frees-seat", "kick-clears-takeover", "refusal-changes-nothing"}
    assert {name for name, it in CHECKS.items() if it.warns} == warning
    narrow = {name for name, it in CHECKS.items() if it.narrow}
    assert narrow == warning | {
        "hand-closes",
        "series-kept",
        "enter-view",
        "call-survives-drop",
        "enter-after-restart",
        "room-kept",
        "child-apart-after-opening",
    }


def test_one_move_runs_each_check_that_is_always_promised():
    table = History().play()
    promised = {name for name, it in CHECKS.items() if it.always_promised}
    assert promised == {"referee", "hidden-cards", "view-order", "action-kept"}
    assert all(map(table.ran, promised))


def test_two_checks_cannot_share_a_name():
    with pytest.raises(ValueError, match="referee"):
        Check("referee", "Another promise")
