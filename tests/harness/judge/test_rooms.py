"""Opening, changing, entering and leaving a room."""

import pytest

from botclients.rooms import RoomSettings, SeatState
from harness.formats.summary import Ground
from harness.judge import observations as seen
from harness.judge.observations import Phase, Role
from tests.support.histories import INSTANT_WIN, ROOM_ID, History, Observed


def waiting(**setup):
    return History(seed=None, **setup)


def seat_list(table, seat, **changes):
    return [info | changes if info["seat"] == seat else info for info in table.room()["seatList"]]


@pytest.mark.parametrize(
    ("options", "code", "ours"),
    [
        ({"cong": False}, "options_invalid", True),
        ({}, "options_invalid", False),
        ({"cong": False}, "no", False),
    ],
)
def test_a_house_rule_that_the_server_does_not_offer_is_the_scenarios_mistake(options, code, ours):
    bot = Observed().refused("create_room", "game", RoomSettings(options=options), code=code)
    assert bot.given_up == [None if ours else "refusal-explained"]
    assert bot.doubts == [Ground.SCENARIO] * ours
    assert bot.refusals == [("provoked" if ours else "unexplained", code)]


@pytest.mark.parametrize(
    "before",
    [
        lambda table: table.fail(table.call("leave", ROOM_ID, by="p1"), errno="EMFILE"),
        lambda table: table.see(seen.CallDropped, table.call("leave", ROOM_ID, by="p1")),
        lambda table: table.call("set_seat", ROOM_ID, 1, None),
        lambda table: table.push_room(seatList=seat_list(table, 1, profileId=None)),
        lambda table: table.see(seen.TableGivenUp, "lost"),
    ],
)
def test_a_leave_may_be_refused_if_the_player_may_have_gone(before):
    before(table := waiting())
    assert table.refused("leave", ROOM_ID, by="p1", code="http_404").broken == []


def test_a_seated_player_whom_the_server_has_lost_is_not_already_gone():
    table = waiting().answered("leave", ROOM_ID, by="p1")
    table.answered("join", ROOM_ID, by="p1", body=table.room(mySeat=1)).call("set_seat", ROOM_ID, 2, None)
    assert table.refused("leave", ROOM_ID, by="p1", code="not_seated").broken == ["refusal-explained"]


def test_only_a_code_that_says_so_shows_that_a_caller_has_gone():
    for name in ("leave", "get_room", "start", "join"):
        table = waiting().refused(name, ROOM_ID, by="gone", code="not_host", repeated=True)
        assert table.broken == ["refusal-explained"]


@pytest.mark.parametrize(("reader", "excused"), [("p1", {"already-gone": 1}), ("p0", {})])
def test_a_room_may_be_hidden_only_from_a_reader_who_has_left(reader, excused):
    table = waiting().remove(1).refused("get_room", ROOM_ID, by=reader, code="http_404")
    assert (table.excused, bool(table.broken)) == (excused, not excused)


@pytest.mark.parametrize(("name", "code"), [("set_seat", "hand_in_progress"), ("join", "room_full")])
def test_a_hand_in_play_explains_a_refused_change_or_join(name, code):
    table = History().refused(name, ROOM_ID, 1, None, code=code)
    assert (table.wait(2).broken, table.excused) == ([], {"hand-dealt": 1})


def change_refused_between_hands():
    return (
        History(INSTANT_WIN, public=True)
        .finish()
        .refused("change_room", ROOM_ID, {}, code="hand_in_progress")
    )


def test_a_seat_that_is_reconnecting_may_not_have_heard_of_the_deal():
    table = change_refused_between_hands().see(seen.SeatChanged, 1, SeatState.RESUMING).wait(2)
    assert (table.broken, table.excused) == ([], {"hand-dealt": 1})


def test_a_pause_of_ours_gives_the_push_of_a_deal_more_time():
    assert change_refused_between_hands().after(3).see(seen.LoopPaused, 3).wait(0).deal().broken == []


def test_a_first_entry_without_a_seat_is_a_wrong_room_and_a_later_one_a_lost_seat():
    assert waiting().add("stranger", Role.PLAYER).broken == ["room-state"]
    table = waiting().go_away(0)
    assert table.come_back(0, room={"seatList": seat_list(table, 0, connected=False)}).broken == ["seat-back"]


def test_a_room_whose_lists_do_not_fit_costs_the_table():
    table = waiting().push_room([0], status="playing", hand=1, handSeats=[0, 7])
    assert table.broken == table.given_up == ["contract"]


def test_a_late_push_to_a_slow_connection_does_not_take_the_table_back():
    table = History().push_room([0], status="waiting", hand=0, handSeats=[], turnSeconds=0)
    assert table.time_out(20).broken == []


def test_a_server_bot_finishes_the_hand_of_a_player_who_left():
    table = History(players=2).play().remove(1)
    table.players[1] = None
    table.push_room().bots[1] = "normal"
    table.finish(replay=lambda it: it["seats"][1].update(profileId=None))
    assert (table.broken, list(table.excused)) == ([], ["server-bot"])


@pytest.mark.parametrize(("view", "broken"), [(True, []), (False, ["view-delivery"])])
def test_entering_between_hands_gives_the_last_view(view, broken):
    assert History(INSTANT_WIN).finish().go_away(0).come_back(0, view=view).broken == broken


@pytest.mark.parametrize(("later", "check"), [(10, "enter-view"), (10.1, "view-delivery")])
def test_a_missing_view_is_the_narrow_fault_only_while_rooms_load(later, check):
    table = History(INSTANT_WIN).finish().go_away(0).deploy().after(later)
    assert table.come_back(0, view=False).broken == [check]


@pytest.mark.parametrize(("later", "check"), [(5, "enter-view"), (5.1, "view-delivery")])
def test_a_view_that_stays_missing_after_a_restart_is_not_the_narrow_fault(later, check):
    table = History(INSTANT_WIN).finish().go_away(0).deploy().come_back(0, view=False).after(later)
    table.see(seen.Entered, 1, table.judge.state.room, False)
    assert table.broken == list(dict.fromkeys(["enter-view", check]))


def test_each_restart_may_lack_a_view_for_a_moment():
    table = History(INSTANT_WIN).finish().go_away(0).deploy().come_back(0, view=False).after(6)
    assert table.go_away(0).deploy().come_back(0, view=False).broken == ["enter-view"] * 2


@pytest.mark.parametrize(("repeated", "excuse"), [(False, "already-gone"), (True, "repeated-call")])
def test_a_second_leave_may_be_refused(repeated, excuse):
    table = waiting().answered("leave", ROOM_ID, by="p1")
    table.refused("leave", ROOM_ID, by="p1", code="not_seated", repeated=repeated)
    assert (table.broken, table.excused) == ([], {excuse: 1})


@pytest.mark.parametrize(("repeated", "excused"), [(True, {"repeated-call": 1}), (False, {})])
def test_only_a_repeated_start_may_find_the_hand_dealt(repeated, excused):
    table = History().refused("start", ROOM_ID, code="hand_in_progress", repeated=repeated)
    assert (table.excused, bool(table.broken)) == (excused, not excused)


@pytest.mark.parametrize(
    ("other", "fill", "code", "cause"),
    [
        ({}, False, "not_enough_players", "provoked"),
        ({}, True, "not_enough_players", "unexplained"),
        ({}, False, "not_seated", "unexplained"),
        ({"bot": "easy"}, False, "not_enough_players", "unexplained"),
        ({"profileId": "p1"}, False, "not_enough_players", "unexplained"),
    ],
)
def test_the_next_hand_may_lack_players_only_if_one_is_left_and_no_bots_fill(other, fill, code, cause):
    table = waiting(players=2)
    table.push_room(botsFill=fill, seatList=seat_list(table, 1, **{"profileId": None} | other))
    assert table.refused("next", ROOM_ID, connection=1, code=code).refusals == [(cause, code)]


@pytest.mark.parametrize(("public", "excused"), [(True, {"seat-taken": 1}), (False, {})])
def test_only_a_public_room_may_be_full_before_the_deal(public, excused):
    table = waiting(public=public).refused("join", ROOM_ID, by="new", code="room_full").wait(2)
    assert (table.excused, table.broken) == (excused, [] if public else ["refusal-explained"])


def test_a_refusal_that_no_deal_follows_is_reported_once():
    table = change_refused_between_hands().wait(1.5)
    assert table.broken == []
    assert table.wait(0.25).wait(1).broken == ["refusal-explained"]


@pytest.mark.parametrize("then", [(seen.Tick,), (seen.HandEnded, 1), (seen.PhaseChanged, Phase.LEAVING)])
def test_a_refusal_is_settled_by_its_deal_even_if_no_tick_comes(then):
    table = change_refused_between_hands()
    assert table.push_room(status="playing", hand=2).see(*then).excused == {"hand-dealt": 1}


def test_two_pushes_after_one_hand_give_the_same_scores_and_the_first_is_believed():
    table = History(INSTANT_WIN).close_hand()
    (it,) = table.push_room([0], scores=[9, 9, 9, 9]).violations
    assert (it.check.name, it.expected, it.seen) == ("series-score", table.scores, [9, 9, 9, 9])


@pytest.mark.parametrize(("watchers", "broken"), [(["w"], []), ([], ["spectators"])])
def test_a_watcher_who_enters_is_among_the_watchers(watchers, broken):
    table = waiting().add("w", Role.WATCHER, room={"watchers": watchers})
    assert (table.broken, table.ran("spectators")) == (broken, 1)


def test_a_player_who_comes_back_to_a_server_bot_has_not_got_the_seat_back():
    table = History().go_away(0)
    table.come_back(0, room={"seatList": seat_list(table, 0, bot="easy")})
    assert (table.broken, table.ran("seat-back"), table.ran("enter-view")) == (["seat-back"], 1, 0)


def test_entries_are_not_judged_without_live_checks():
    assert waiting(live_checks=False).add("stranger", Role.PLAYER).broken == []


def test_only_the_latest_hands_are_kept_of_those_that_pass_unaudited():
    table = waiting(players=2)
    for hand in range(1, 66):
        table.push_room([0], status="playing", hand=hand, handSeats=[0, 1])
    assert sorted(table.judge.state.hands) == sorted(table.judge.followers) == list(range(2, 66))


def test_an_audited_hand_is_dropped_at_the_next_deal():
    assert list(History(INSTANT_WIN).finish().deal().judge.state.hands) == [2]


@pytest.mark.parametrize(
    ("changes", "excused"),
    [({}, {}), ({"bot": "easy"}, {"server-bot": 1}), ({"profileId": None}, {"server-bot": 1})],
)
def test_a_move_that_we_did_not_send_is_excused_only_if_a_room_showed_the_seat_in_other_hands(
    changes, excused
):
    table = History()
    table.push_room(seatList=seat_list(table, table.turn, **changes)).apply(table.choice())
    assert (table.excused, bool(table.broken)) == (excused, not excused)


@pytest.mark.parametrize(("turn_ms", "broken"), [(20_000, []), (20_001, ["turn-timer"])])
def test_a_turn_has_no_more_time_than_its_room_gives(turn_ms, broken):
    assert waiting().deal(turn_ms=turn_ms).broken == broken


def test_the_next_deal_closes_a_hand_whose_end_was_never_pushed():
    assert History().deal().judge.state.hands[1].closed


@pytest.mark.parametrize(("unheard", "broken"), [(0, ["referee"]), (1, [])])
def test_a_hand_is_held_to_the_one_before_only_if_no_hand_passed_between_them(unheard, broken):
    table = History(players=2).finish().go_away()
    table.hand += unheard
    assert table.deal(2, forget_carry=True).come_back().broken[:1] == broken
