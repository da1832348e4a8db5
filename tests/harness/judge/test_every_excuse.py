"""For each excuse, one history just inside its condition and one just outside."""

import pytest

from botclients.rooms import SeatState
from harness.judge import EXCUSES
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from tests.support.deals import JudgedRun, deals, showing
from tests.support.families import FamilyWalk
from tests.support.histories import INSTANT_WIN, PASS, ROOM_ID, History, Observed
from tests.support.walks import Walk

HISTORIES = {}


def history_of(excuse, otherwise):
    """`otherwise` are the checks that break outside the condition."""
    return lambda write: HISTORIES.setdefault(excuse, (write, otherwise.split()))


@history_of("deploy", "server-errors")
def a_call_fails_after_a_deploy(inside):
    bot = Observed().deploy(5).after(1 if inside else 1.25)
    return bot.fail(bot.call("my_rooms"))


@history_of("dependency", "server-errors")
def a_call_fails_after_an_outage_of_the_database(inside):
    bot = Observed().see(seen.DeployBegan, "kill", 5, False, "postgres").after(5).see(seen.ServerReturned)
    return bot.fail(bot.after(1 if inside else 1.25).call("my_rooms"))


def a_call_waits(table, disturb, inside):
    table.call("my_rooms")
    disturb(table.after(3))
    return table.wait(4.75).wait(0.25) if inside else table.wait(5.25)


@history_of("seats-returning", "no-freeze")
def a_call_waits_across_a_deploy(inside):
    return a_call_waits(Observed(), lambda it: it.deploy(30), inside)


@history_of("generator-pause", "turn-timer")
def a_turn_lasts_across_a_pause(inside):
    table = History().after(10).see(seen.LoopPaused, 0.3)
    return table.after(21.5 if inside else 22).see(seen.Tick)


@history_of("withheld-acks", "no-freeze")
def a_call_waits_while_a_phone_sends_no_acks(inside):
    table = History(seed=None).see(seen.LinkChanged, 1, Link.NO_ACKS)
    return a_call_waits(table, lambda it: it.after(9).see(seen.LinkChanged, 1, Link.NORMAL), inside)


@history_of("nobody-listening", "turn-timer")
def a_turn_is_late_while_links_are_slow(inside):
    table = History()
    for connection in (1, 2, 3, 4) if inside else (1, 2, 3):
        table.see(seen.LinkChanged, connection, Link.SLOW)
    return table.wait(30)


@history_of("room-loading", "refusal-explained")
def an_action_finds_no_room(inside):
    return History().play().deploy().after(10 if inside else 10.25).send(PASS).answer("room_not_found")


@history_of("long-generator-pause", "answers-in-time")
def a_call_times_out_after_a_pause(inside):
    bot = Observed()
    call = bot.call("my_rooms")
    return bot.see(seen.LoopPaused, 7.5 if inside else 7.25).after(7.5).fail(call, "timeout")


@history_of("machine-limit", "server-stays-up")
def a_socket_cannot_be_opened(inside):
    bot = Observed()
    return bot.fail(bot.call("my_rooms"), "unreachable", errno="EMFILE" if inside else "ECONNREFUSED")


@history_of("silent-phone", "connection-kept")
def the_server_ends_a_connection(inside):
    return History().see(seen.LinkChanged, 1, Link.SILENT if inside else Link.SLOW).cut(0)


@history_of("rate-limit", "")
def a_limited_call_gets_429(inside):
    return Observed().refused("room_by_code" if inside else "join", code="http_429", will_retry=True)


@history_of("unknown-limit", "")
def another_call_gets_429(inside):
    return a_limited_call_gets_429[0](not inside)


@history_of("invitation-limit", "invitations")
def an_invitation_is_refused(inside):
    refusal = ("invite_limit", 429) if inside else ("invites_closed", 403)
    return FamilyWalk().invite("p2", *refusal).settled()


@history_of("kept-connection", "server-stays-up")
def a_call_is_hung_up_on(inside):
    bot = Observed()
    return bot.fail(bot.call("my_rooms"), "unreachable", errno="ECONNRESET", on_kept_connection=inside)


@history_of("catalogue-loading", "refusal-explained")
def a_new_database_knows_no_game(inside):
    bot = Observed()
    call = bot.call("create_room", "game", {"options": {}})
    return bot.after(24.75 if inside else 25).refuse(call, "game_not_rooms", will_retry=True)


@history_of("table-moved-on", "refusal-explained")
def the_timer_beats_an_action(inside):
    table = History().play().after(19.75).send(PASS).time_out(0.25)
    return table.answer("not_your_turn" if inside else "not_your_cards")


@history_of("hand-dealt", "refusal-explained")
def the_countdown_beats_a_change(inside):
    table = History(INSTANT_WIN).finish().refused("change_room", ROOM_ID, {}, code="hand_in_progress")
    table.wait(1.5)
    return (table.deal() if inside else table).wait(0.25).wait(0.25)


@history_of("seat-taken", "refusal-explained")
def a_room_is_full(inside):
    return History(seed=None, public=inside).refused("join", ROOM_ID, code="room_full").wait(2)


@history_of("repeated-call", "refusal-explained")
def a_start_finds_a_hand_in_progress(inside):
    return History(seed=None).refused("start", ROOM_ID, code="hand_in_progress", repeated=inside)


@history_of("already-gone", "refusal-explained")
def a_leave_finds_no_seat(inside):
    table = History(seed=None).answered("leave", ROOM_ID, by="p1")
    return table.refused("leave", ROOM_ID, by="p1" if inside else "p2", code="not_seated")


@history_of("watcher-forgotten", "spectators")
def a_watcher_is_let_in_at_the_second_try(inside):
    table = History(seed=None).add("w", Role.WATCHER).go_away(4)
    return (table.deploy() if inside else table).not_let_in(4).come_back(4)


@history_of("server-bot", "action-once")
def cards_are_played_for_a_seat(inside):
    table = History().play().see(seen.SeatChanged, 1, SeatState.RECONNECTING)
    table.bots = {0 if inside else 1: "normal"}
    return table.push_room().apply(table.choice())


@history_of("action-in-doubt", "action-once")
def an_unanswered_action_is_played_late(inside):
    table = History().play()
    action = table.choice()
    return table.send(action if inside else PASS).go_away(0).come_back(0).apply(action)


@history_of("unwatched-move", "action-once")
def a_seat_passes_while_all_are_away(inside):
    table = History(players=2).play().go_away()
    return table.time_out(20 if inside else 19.75).come_back().finish()


@history_of("unknown-result", "series-score")
def the_scores_jump(inside):
    table = History(INSTANT_WIN).finish().go_away()
    table.hand += inside
    table.scores = [5, -5, 0, 0]
    return table.deal(INSTANT_WIN).come_back().end_hand().see(seen.HandAudited, table.hand)


@history_of("new-week", "statistics")
def the_week_is_one_hand_off(inside):
    def alter(stats):
        stats["week"]["hands"] += -1 if inside else 1

    return History(INSTANT_WIN).finish(stats=alter)


@history_of("other-version", "referee")
def a_view_breaks_the_rules(inside):
    table = History(room={"gameVersion": "9.0.0"} if inside else None).add("w", Role.WATCHER)
    return table.play(to=[4], alter=lambda view: view.update(turn=1))


@history_of("already-reported", "referee")
def a_wrong_view_goes_to_a_second_seat(inside):
    table = History().play(to=[0, 1] if inside else [0], alter=lambda view: view.update(turn=1))
    assert table.broken == ["referee"]
    return table


@history_of("our-illegal-action", "refusal-explained")
def a_strategy_passes_on_the_lead(inside):
    return History().send(PASS).answer("must_lead" if inside else "must_beat")


@history_of("users-behaviour", "refusal-explained")
def a_call_is_refused_during_a_behaviour(inside):
    bot = Observed(users_behaviours=("mine",)).see(seen.BehaviourBegan, "mine" if inside else "blip")
    return bot.refuse(bot.call("my_rooms"), "not_host")


@history_of("foreseeable-deal", "")
def a_seed_is_dealt_again(inside):
    run = list(showing(lambda *_: "eu", hands=40))
    run[-1].seed = run[0].seed if inside else run[-1].seed
    return JudgedRun([*deals(hands=300, run=1), run[0], run[-1]])


@history_of("stranger", "room-state")
def somebody_else_takes_a_seat(inside):
    return Walk(is_public=inside).seat(1, "stranger").announce().settled()


@history_of("stranger-watching", "spectators")
def somebody_else_watches(inside):
    return Walk(is_public=inside).announce(watchers=["stranger"]).announce().settled()


@history_of("person", "table-moves")
def nobody_starts_the_first_hand(inside):
    return History(seed=None, people=inside).see(seen.PhaseChanged, seen.Phase.PLAYING).wait(600).wait(1)


@history_of("not-followed", "room-state")
def a_connection_is_not_heard_from_after_a_join(inside):
    walk = Walk()
    call = walk.rest("join", ROOM_ID, by="p1")
    walk.seat(1, "p1").reply(call, walk.shown("p1"))
    return walk.wait(151) if inside else walk.wait(149).catch_up().wait(0)


def test_every_excuse_has_a_history():
    assert sorted(HISTORIES) == sorted(EXCUSES)


@pytest.mark.parametrize("excuse", HISTORIES)
def test_just_inside_its_condition_the_excuse_is_granted_and_counted_once(excuse):
    history = HISTORIES[excuse][0](inside=True)
    assert history.excused == {excuse: 1}
    assert history.broken == (["referee"] if excuse == "already-reported" else [])


@pytest.mark.parametrize("excuse", HISTORIES)
def test_just_outside_its_condition_the_excuse_is_not_granted(excuse):
    write, otherwise = HISTORIES[excuse]
    history = write(inside=False)
    assert excuse not in history.excused
    assert history.broken == otherwise
