"""Opening, changing, entering and leaving a room."""

import pytest

from botclients.rooms import RoomSettings, SeatState
from harness.formats.summary import Ground
from harness.judge import observations as seen
from harness.judge.observations import Role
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


@pytest.mark.parametrize(("view", "broken"), [(True, []), (False, ["enter-view"])])
def test_entering_between_hands_gives_the_last_view(view, broken):
    assert History(INSTANT_WIN).finish().go_away(0).come_back(0, view=view).broken == broken
