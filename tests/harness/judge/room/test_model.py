"""What the room model accepts and flags, beyond the transcripts: overlaps, doubts, timers and strangers."""

import msgspec
import pytest

from botclients.rooms import RoomSettings
from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from harness.judge.room import hands, possibilities, search
from tests.support.histories import ROOM_ID, History, judged_again
from tests.support.vectors import GAME
from tests.support.walks import Walk, line


def playing(**settings):
    return Walk(**settings).join("p1", 1).enter("p1").start()


def test_an_honest_walk_breaks_nothing_and_needs_no_excuse():
    walk = playing().read("p1").settled()
    assert (walk.broken, walk.excused) == ([], {})
    assert walk.ran("room-state") == 16


@pytest.mark.parametrize(
    ("wrong", "words"),
    [
        ({"isPublic": True}, "settings.is_public is true, not false"),
        ({"turnSeconds": 30}, "settings.turn_seconds is 30, not 20"),
        ({"hostProfileId": "p1"}, 'host is "p1", not "p0"'),
        ({"mySeat": None}, "my_seat is null, not 0"),
        ({"code": "12345x"}, "not 6 digits"),
    ],
)
def test_a_wrong_field_is_named(wrong, words):
    (violation,) = Walk(created=wrong).settled().violations
    assert violation.check.name == "room-state"
    assert words in violation.message


def test_a_violation_names_its_room():
    assert [it.room for it in Walk().read(locked=True).settled().violations] == [ROOM_ID]


@pytest.mark.parametrize("field", ["name", "avatar", "seat"])
def test_a_seat_shows_its_own_number_and_its_players_name_and_avatar(field):
    walk = Walk()
    walk.seat_of("p0")[field] = 2 if field == "seat" else "another"
    assert walk.read().broken == ["room-state"]


def test_scores_change_only_when_a_hand_ends():
    assert Walk().read(scores=[0, 1, 0]).broken == ["series-score"]


def test_a_house_rule_that_we_do_not_know_is_no_fault_unless_we_made_it_up():
    options = {"options": GAME.options({}) | {"new": 1}}
    assert Walk(created=options).settled().broken == []
    assert Walk(created=options, options={"new": 1}).broken == ["room-state"]


@pytest.mark.parametrize(("winner", "loser"), [("p1", "p2"), ("p2", "p1")])
def test_of_two_joins_at_once_either_may_get_the_last_seat(winner, loser):
    walk = Walk(seats=2)
    calls = {it: walk.rest("join", ROOM_ID, by=it) for it in ("p1", "p2")}
    walk.turn_down(calls[loser], 409, "room_full").seat(1, winner).announce()
    assert walk.reply(calls[winner], walk.shown(winner)).settled().broken == []


def test_two_joins_at_once_may_not_both_get_the_last_seat():
    walk = Walk(seats=2)
    calls = {it: walk.rest("join", ROOM_ID, by=it) for it in ("p1", "p2")}
    for profile, call in calls.items():
        walk.seat(1, profile).announce().reply(call, walk.shown(profile))
    assert walk.settled().broken == ["room-state"]


def test_a_call_cannot_take_effect_before_it_is_sent():
    walk = Walk().seat(1, "p1").announce()
    assert walk.reply(walk.rest("join", ROOM_ID, by="p1"), walk.shown("p1")).settled().broken == [
        "room-state"
    ]


@pytest.mark.parametrize("ran", [False, True])
def test_a_call_in_doubt_may_run_late_or_never(ran):
    walk = Walk()
    walk.see(seen.CallDropped, walk.rest("join", ROOM_ID, by="p1")).read().settled()
    if ran:
        walk.seat(1, "p1").announce()
    assert walk.read().settled().broken == []


def test_a_call_in_doubt_runs_at_most_once():
    walk = Walk()
    walk.see(seen.CallDropped, walk.rest("change_room", ROOM_ID, {"locked": True}))
    walk.room["locked"] = True
    assert walk.announce().settled().broken == []
    assert walk.announce().settled().broken == ["room-state"]


def test_a_push_is_missing_only_once_a_later_answer_has_come_on_its_connection():
    walk = Walk()
    call = walk.rest("join", ROOM_ID, by="p1")
    assert walk.seat(1, "p1").reply(call, walk.shown("p1")).wait(20).broken == []
    assert walk.catch_up().wait(0).broken == ["room-state"]
    assert "was not sent the Room push" in walk.violations[0].message


@pytest.mark.parametrize("sent", [False, True])
def test_a_lobby_watcher_is_told_of_a_join_and_may_be_told_of_more(sent):
    walk = Walk()
    walk.reply(walk.hub("watch_lobby", GAME.id, by="p3")).push("LobbyChanged", GAME.id, to=["p3"])
    walk.join("p1", 1).push("LobbyChanged", GAME.id, to=["p3", "p2"] * sent)
    assert walk.settled().broken == ([] if sent else ["lobby"])


@pytest.mark.parametrize(
    ("by", "name", "arguments"),
    [("p1", "change_room", [{}]), ("p0", "change_room", [{}]), ("p3", "get_room", []), ("p3", "watch", [])],
)
def test_a_call_that_the_role_or_the_state_forbids_must_be_refused(by, name, arguments):
    walk = playing()
    assert walk.reply(walk.rest(name, ROOM_ID, *arguments, by=by), walk.shown(by)).settled().broken == [
        "access"
    ]


@pytest.mark.parametrize("role", [Role.NO_DEVICE, Role.OTHER_DEVICE, Role.WRONG_TERMS])
def test_a_caller_who_is_not_the_profile_must_be_refused(role):
    walk = Walk()
    assert walk.reply(walk.rest("get_room", ROOM_ID, role=role), walk.shown("p0")).settled().broken == [
        "access"
    ]


@pytest.mark.parametrize("rest", [{"options": {}, "seats": [], "mySeat": 0}, {"seed": 1}, {"seats": 4}])
def test_a_live_hand_has_no_replay_of_any_shape(rest):
    walk, replay = playing(), {"roomId": ROOM_ID, "hand": 1, **rest}
    assert walk.reply(walk.rest("replay", ROOM_ID, 1), replay).settled().broken == ["access"]


@pytest.mark.parametrize(("seat_of", "check"), [("p0", "hidden-cards"), ("p3", "view-delivery")])
def test_a_view_of_the_wrong_seat_breaks_the_same_check_as_at_a_table(seat_of, check):
    walk = playing()
    call = walk.hub("enter", ROOM_ID, by="p1")
    assert walk.announce().push_views(["p1"], seat_of).reply(call, walk.shown("p1")).settled().broken == [
        check
    ]


def test_an_outsider_is_sent_no_push():
    assert Walk().announce(to=["p3"]).settled().broken == ["access"]


@pytest.mark.parametrize("leaks", [False, True])
def test_a_removed_player_still_hears_the_room_and_gets_no_view(leaks):
    walk = Walk().join("p1", 1).enter("p1")
    call = walk.rest("set_seat", ROOM_ID, 1, None)
    walk.seat(1, None).announce().reply(call, walk.shown("p0")).join("p2", 1)
    push_views, walk.push_views = walk.push_views, lambda: push_views(["p0"])
    walk.start()
    push_views(["p1"] * leaks, seat_of="p2")
    assert walk.settled().broken == ["access"] * leaks


@pytest.mark.parametrize(
    ("after", "broken"), [(29.8, ["takeover"]), (30, []), (31.5, []), (32, ["takeover"])]
)
def test_a_takeover_comes_after_the_grace_period(after, broken):
    walk = playing().hang_up("p1").announce().after(after).catch_up()
    walk.seat_of("p1")["bot"] = "normal"
    assert walk.announce().settled().broken == broken


@pytest.mark.parametrize(("takes_over", "broken"), [(True, ["takeover"]), (False, [])])
def test_a_takeover_that_never_comes_shows_at_the_next_call(takes_over, broken):
    assert (
        playing(bots_take_over=takes_over).hang_up("p1").announce().after(33).read().settled().broken
        == broken
    )


def test_a_pause_of_ours_makes_no_timer_late():
    walk = playing().hang_up("p1").announce().after(33).see(seen.LoopPaused, 5).read()
    assert walk.settled().broken == []


def test_a_player_who_hung_up_does_not_stay_connected():
    walk = Walk().join("p1", 1).enter("p1").hang_up("p1")
    walk.seat_of("p1")["connected"] = True
    assert walk.after(1).read().settled().broken == []
    assert walk.read().settled().broken == ["takeover"]


@pytest.mark.parametrize(
    ("silent", "after", "broken"), [(None, 0, []), (None, 10, ["takeover"]), (10, 10, []), (29, 10, [])]
)
def test_a_player_with_many_ended_connections_is_gone_when_the_last_is_noticed(silent, after, broken):
    walk = Walk().join("p1", 1).enter("p1")
    for screen in range(10, 30):
        walk.see(seen.ClientAdded, screen, "p1", Role.WALKER).see(seen.Connected, screen, "id", False)
        call = walk.call("enter", ROOM_ID, by="p1", connection=screen, role=Role.WALKER)
        room = msgspec.Raw(msgspec.json.encode([walk.room]))
        walk.announce().see(seen.Received, "p1", screen, seen.Carrier.PUSH, "Room", room)
        reason = EndReason.ABANDONED if screen == silent else EndReason.CLOSED
        walk.reply(call, walk.shown("p1")).see(seen.ConnectionEnded, screen, reason, "")
        walk.see(seen.ClientRemoved, screen)
    walk.hang_up("p1").after(after).catch_up().announce().settled()
    assert (walk.broken, walk.excused) == (broken, {})


@pytest.mark.parametrize(
    ("gap", "heard", "broken"), [(1, 1, []), (1, 2, ["reactions"]), (2, 2, []), (2, 1, ["reactions"])]
)
def test_a_seat_has_one_reaction_in_a_second_and_a_half(gap, heard, broken):
    walk = Walk()
    for number in range(2):
        call = walk.hub("react", ROOM_ID, "gg")
        walk.push("Reaction", ROOM_ID, 0, "gg", to=["p0"] * (number < heard)).reply(call).after(gap)
    assert walk.settled().broken == broken


def restarted(walk):
    walk.see(seen.DeployBegan).hang_up("p0", EndReason.LOST)
    return walk.after(2).see(seen.ServerReturned).see(seen.SeatsReturned)


@pytest.mark.parametrize(("changes", "broken"), [({}, []), ({"isPublic": True}, ["room-state"])])
def test_a_restart_keeps_a_rooms_settings(changes, broken):
    assert restarted(Walk()).read(**changes).settled().broken == broken


@pytest.mark.parametrize(("after", "broken"), [(9, []), (11, ["room-state"])])
def test_a_room_may_be_missing_only_while_rooms_load(after, broken):
    walk = restarted(Walk()).after(after)
    assert walk.turn_down(walk.rest("get_room", ROOM_ID), 404, "http_404").settled().broken == broken
    assert ("room-loading" in walk.excused) == (not broken)


@pytest.mark.parametrize(("after", "broken"), [(15, []), (17, ["room-state"])])
def test_rooms_may_load_for_longer_where_the_seats_were_slow_to_return(after, broken):
    walk = Walk().see(seen.DeployBegan).hang_up("p0", EndReason.LOST).see(seen.ServerReturned)
    walk.after(8).see(seen.SeatsReturned).after(after)
    assert walk.turn_down(walk.rest("get_room", ROOM_ID), 404, "http_404").settled().broken == broken


@pytest.mark.parametrize(
    ("connected", "after", "lawful"), [(False, 1800, True), (False, 1790, False), (True, 1800, False)]
)
def test_a_room_may_close_once_it_has_been_idle(connected, after, lawful):
    walk = (Walk() if connected else Walk().hang_up("p0")).after(after)
    walk.push("Closed", ROOM_ID, "idle").turn_down(walk.rest("get_room", ROOM_ID), 404, "http_404")
    assert bool(walk.settled().broken) != lawful


@pytest.mark.parametrize(("level", "broken"), [("hard", []), ("normal", ["takeover"])])
def test_a_hard_server_bot_may_hold_up_a_takeover(level, broken):
    walk = Walk()
    call = walk.rest("set_seat", ROOM_ID, 2, level)
    walk.room["seatList"][2].update(bot=level, connected=True)
    walk.announce().reply(call, walk.shown("p0")).join("p1", 1).enter("p1").start()
    walk.hang_up("p1").announce().after(33).catch_up().seat_of("p1")["bot"] = "normal"
    assert walk.announce().settled().broken == broken


def test_a_next_may_run_after_an_overlapping_one_has_dealt_a_hand_that_is_over_by_then():
    walk = playing().hang_up("p1").announce()

    walk.end_hand()
    late, first = walk.connect("p1").hub("next", ROOM_ID, by="p1"), walk.hub("next", ROOM_ID)
    walk.seat_of("p0")["ready"] = True
    walk.announce().seat_of("p0")["ready"] = False
    walk.room.update(status="playing", hand=2)
    walk.announce().push_views().reply(first)
    walk.end_hand()
    walk.seat_of("p1")["ready"] = True
    assert walk.announce().reply(late).settled().broken == []


def test_an_unknown_event_is_no_move():
    walk = Walk().join("p1", 1)
    push_views, walk.push_views = walk.push_views, lambda: push_views(events=[{"type": "turnStarted"}])
    assert walk.start().settled().broken == []


@pytest.mark.parametrize(("finished", "broken"), [(0, []), (1, []), (2, ["statistics"])])
@pytest.mark.parametrize("away_s", [2, 40], ids=["within the grace period", "with a takeover overdue"])
def test_one_who_leaves_a_hand_that_nobody_hears_may_have_finished_it(away_s, finished, broken):
    def count(number):
        totals = {"hands": number, "firsts": 0, "points": 0}
        return walk.reply(walk.rest("stats", GAME.id), {"allTime": totals, "week": totals, "account": []})

    walk = playing()
    count(0).hang_up("p1").announce().hang_up("p0").after(away_s)
    for profile in ("p1", "p0"):
        walk.reply(walk.rest("leave", ROOM_ID, by=profile))
    for _ in range(3 * possibilities.GUESS_EVENTS):
        walk.reply(walk.rest("my_rooms"), []).wait(0)
    assert count(finished).settled().broken == broken


def test_a_stranger_who_watches_excuses_nothing_else():
    walk = Walk(is_public=True, spectators=True).announce(watchers=["stranger"])
    call = walk.rest("watch", ROOM_ID, by="p1")
    walk.room["watchers"] = ["stranger", "not the id of p1"]
    assert walk.announce().reply(call, walk.shown("p1")).settled().broken == ["room-state"]


def test_a_seat_with_an_id_and_no_name_is_no_stranger():
    walk = Walk(is_public=True)
    walk.room["seatList"][1]["profileId"] = "00000000"
    assert walk.read().settled().broken == ["room-state"]


def test_a_watcher_who_is_shown_cards_breaks_hidden_cards():
    assert playing().push_views(["p1"], seat=None).broken == ["hidden-cards"]


@pytest.mark.parametrize(
    ("seconds", "given", "right"),
    [(20, 20_000, True), (20, 45_000, False), (20, 2000, False), (20, None, False), (0, 2000, False)],
)
def test_a_new_turn_is_as_long_as_the_room_says(seconds, given, right):
    walk = playing(turn_seconds=seconds)
    walk.push("View", ROOM_ID, walk.hand.view(0), [{"type": "pass", "seat": 0}], 2, given, to=["p0"])
    assert walk.broken == ([] if right else ["turn-timer"])


@pytest.mark.parametrize(
    ("spoil", "words"),
    [(lambda it: it["actions"].clear(), "is wrong"), (lambda it: it["seats"][0].update(name="x"), "name")],
)
def test_a_replay_follows_the_rules_and_names_its_players(spoil, words):
    replay, walk = History().finish().replay(), Walk().read(hand=1, status="between")
    for seat in replay["seats"]:
        seat.update(name=seat["profileId"], avatar="🦊")
    assert not list(hands.judge_replay(GAME, replay, walk.judge.room_model.notes.log.people))
    spoil(replay)
    (violation,) = walk.reply(walk.rest("replay", ROOM_ID, 1), replay).violations
    assert violation.check.name == "replay" and words in violation.message


def test_a_deploy_that_only_froze_the_server_keeps_its_connections():
    assert Walk().deploy(3).wait(1).join("p1", 1).settled().broken == []


def test_a_room_closes_when_its_last_player_leaves():
    walk = Walk()
    call = walk.rest("leave", ROOM_ID)
    assert walk.push("Closed", ROOM_ID, "empty").reply(call).settled().broken == []
    assert walk.seat(0, None).read().settled().broken == ["room-state"]


def test_only_our_rooms_are_judged_in_the_lobby():
    def listed(**changes):
        walk = Walk(is_public=True)
        ours = walk.room | {"hostName": "p0", "hostAvatar": "🦊", "taken": 1, "mine": False} | changes
        return walk.reply(
            walk.rest("list_rooms", GAME.id, by="p1"), [ours | {"id": "other", "taken": 9}, ours]
        )

    assert listed().settled().broken == []
    assert listed(taken=2).settled().broken == ["lobby"]


def test_a_profile_hosts_no_more_rooms_than_a_limit_that_is_known():
    walk = Walk()
    for room_id in ("second", "third"):
        assert walk.settled().broken == []
        settings = RoomSettings(seats=3, is_public=False, bots_fill=False)
        room = walk.shown("p0") | {"id": room_id}
        room["seatList"][0]["connected"] = False
        walk.reply(walk.rest("create_room", GAME.id, settings), room)
    assert walk.settled().broken == ["room-state"]


def test_a_search_that_takes_too_long_is_given_up_and_counted(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", -1)
    walk = playing().read(locked=True).settled()
    assert (walk.broken, walk.excused, walk.given_up) == ([], {"not-followed": 1}, [None])


def test_a_walk_is_given_up_after_its_first_violation():
    walk = Walk().read(locked=True).settled().read(locked=True).settled()
    assert (walk.broken, walk.given_up) == (["room-state"], [None])


def test_what_is_still_open_is_judged_when_the_walk_ends():
    assert Walk().read(locked=True).see(seen.Finished).broken == ["room-state"]


def test_a_history_that_is_cut_in_the_middle_of_a_search_is_judged_alike():
    walk = playing()
    walk.see(seen.CallDropped, walk.rest("join", ROOM_ID, by="p2")).hang_up("p1").announce().wait(1)
    walk.recorder.end_segment()
    walk.seat(2, "p2").announce().read(locked=True).settled()
    (again,), (found,) = judged_again(walk.stored()).violations, walk.violations
    assert again.message == found.message


def test_what_the_model_remembers_does_not_grow_with_calls_or_connections():
    walk, sizes = Walk().join("p1", 1), []
    for _ in range(60):
        walk.enter("p1").hang_up("p1").announce().connect("p1").read().settled()
        sizes.append(len(msgspec.json.encode(walk.judge.state)))
    assert walk.broken == []
    assert sizes[-1] < sizes[30] + 60


def test_a_countdown_may_have_ended_with_too_few_players_many_events_before_that_shows():
    walk = playing(seats=2)
    walk.end_hand()
    call = walk.rest("set_seat", ROOM_ID, 1, None)
    walk.seat(1, None).announce().reply(call, walk.shown("p0")).hang_up("p1").after(30.5).join("p2", 1)
    for _ in range(4):
        for _ in range(possibilities.GUESS_EVENTS):
            walk.reply(walk.rest("invites"), [])
        walk.read().wait(0)
    assert walk.after(5).read().settled().broken == []


def test_a_stopping_server_may_let_a_player_in_again_before_it_goes(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", 40)
    players = ("p0", "p1", "p2", "p3")
    walk = Walk(seats=4)
    for seat, profile in enumerate(players[1:], 1):
        walk.join(profile, seat).enter(profile)
    walk.start().see(seen.DeployBegan)
    for in_the_deploy in (True, False):
        for profile in players:
            walk.hang_up(profile, EndReason.LOST)
        if not in_the_deploy:
            walk.after(1).see(seen.ServerReturned).see(seen.SeatsReturned)
        for profile in players:
            walk.connect(profile).enter(profile)
    walk.wait(0).settled()
    assert walk.broken == [] and "not-followed" not in walk.excused


@pytest.mark.parametrize(("watchers_after", "broken"), [(["p2"], []), ([], ["room-state"])])
def test_a_hub_call_in_doubt_may_outlive_a_freeze_and_not_a_restart(watchers_after, broken):
    walk = Walk(spectators=True).join("p1", 1)
    watch, walk.room["watchers"] = walk.rest("watch", ROOM_ID, by="p2"), ["p2"]
    walk.announce().reply(watch, walk.shown("p2"))
    walk.see(seen.CallDropped, walk.hub("enter", ROOM_ID, by="p1")).after(0.1)
    restarted(walk).hang_up("p1", EndReason.LOST).room["watchers"] = watchers_after
    walk.read().seat_of("p1")["connected"] = True
    assert walk.read().settled().broken == broken


@pytest.mark.parametrize("judged_meanwhile", [False, True])
def test_a_reading_that_overlaps_an_enter_does_not_date_a_later_disconnect(judged_meanwhile):
    walk = playing().hang_up("p1").announce()
    before, reading = walk.shown("p0"), walk.rest("get_room", ROOM_ID)
    walk.connect("p1").enter("p1").see(seen.LinkChanged, line("p1"), Link.SILENT)
    pass_time = walk.wait if judged_meanwhile else walk.after
    walk.reply(reading, before)
    pass_time(25).hang_up("p1", EndReason.ABANDONED).announce()
    assert pass_time(20).read().settled().broken == []
