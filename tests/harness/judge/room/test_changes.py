"""Deals, ends of hands, leaves, disconnects and restarts, as the room model has them."""

from functools import partial

import pytest

from harness.judge.room import changes
from harness.judge.room.shown import ACCEPTED, ClosedShown, Refusal, RoomShown, ViewShown, options_text
from harness.judge.room.state import BETWEEN, EMPTY, PLAYING, Entry, FinishedHand, Seat, Span, World
from tests.support.steps import BOT, FILLER, LINES, NOW, Model, between, ends, playing, pushed, waiting


def changed(change, room, with_hands=True, **arguments):
    (step,) = Model(room, with_hands=with_hands).run(partial(change, room=room, **arguments))
    return step


@pytest.mark.parametrize(
    ("fill", "third", "dealt"), [(True, FILLER, (0, 1, 2, 3)), (False, EMPTY, (0, 1, 3))]
)
def test_a_deal_fills_empty_seats_if_the_room_says_so_and_clears_the_ready_marks(fill, third, dealt):
    before = between(Seat("ann", ready=True), BOT, None, "bob", bots_fill=fill, options="new rules")
    step = Model(before, with_hands=False).call("start")
    (room,) = step.world.rooms
    assert (room.seats, room.hand_seats) == ((Seat("ann"), BOT, third, Seat("bob")), dealt)
    assert (room.status, room.hand, room.hand_options, room.countdown) == (PLAYING, 2, "new rules", None)
    assert (step.answer, pushed(step, RoomShown), step.lobby_changed) == (
        ACCEPTED,
        [(None, room.shown())],
        True,
    )


def test_one_player_is_dealt_nothing():
    model = Model(waiting("ann", None))
    step = model.call("start")
    assert (step.answer, step.world, step.pushes) == (Refusal(409, "not_enough_players"), model.world, [])


def test_a_deal_may_be_won_at_once_and_its_views_show_no_move_either_way():
    plain, won = Model(waiting("ann", BOT)).ways("start")
    assert pushed(plain, ViewShown) == [("ann", ViewShown(0, False, False, "rules"))]
    assert pushed(won, ViewShown) == [("ann", ViewShown(0, False, True, "rules"))]
    assert [it.status for _, it in pushed(won, RoomShown)] == [PLAYING, BETWEEN]


def test_the_end_of_a_hand_is_recorded_shown_and_starts_the_countdown():
    step = changed(changes.end_hand, playing("ann", None, BOT))
    assert step.world.finished == (FinishedHand("room", 1, (("ann", None), (None, "normal")), "rules"),)
    assert pushed(step, ViewShown) == [("ann", ViewShown(0, True, True, "rules"))]
    assert [(it.status, ends(it.countdown)) for it in step.world.rooms] == [(BETWEEN, ends(NOW))]
    assert step.lobby_changed


def test_a_table_keeps_no_record_of_its_hands():
    assert changed(changes.end_hand, playing("ann", "bob"), with_hands=False).world.finished == ()


@pytest.mark.parametrize(("fill", "seat"), [(True, FILLER), (False, EMPTY)])
def test_a_leavers_bot_outlasts_the_hand_only_in_a_room_that_bots_fill(fill, seat):
    step = changed(changes.end_hand, playing("ann", FILLER, BOT, bots_fill=fill))
    assert step.world.rooms[0].seats == (Seat("ann"), seat, BOT)


@pytest.mark.parametrize(
    ("room", "seat"),
    [
        (playing("ann", BOT, "bob"), FILLER),
        (playing("ann", BOT, "bob", hand_seats=(0, 1)), EMPTY),
        (between("ann", BOT, "bob"), EMPTY),
    ],
)
def test_a_bot_takes_a_leavers_seat_only_if_that_is_in_a_hand(room, seat):
    step = Model(room).call("leave", "bob")
    assert (step.answer, step.world.rooms[0].seats[2], step.lobby_changed) == (ACCEPTED, seat, True)


@pytest.mark.parametrize(("leaver", "host"), [("ann", "bob"), ("cat", "ann")])
def test_the_first_player_becomes_host_when_the_host_leaves(leaver, host):
    assert Model(waiting(BOT, "bob", "ann", "cat")).call("leave", leaver).world.rooms[0].host == host


def test_a_watchers_leave_is_told_to_the_room_and_not_to_the_lobby():
    step = Model(waiting("ann", None, watchers=("bob", "cat"), entered=["ann", "cat"])).call("leave", "cat")
    assert [it.watchers for _, it in pushed(step, RoomShown)] == [("bob",)]
    assert (step.world.rooms[0].connected, step.lobby_changed) == ({"ann"}, False)


def test_the_last_players_leave_closes_the_room_with_no_room_push():
    step = Model(playing("ann", BOT, watchers=("cat",))).call("leave")
    assert [push for _, _, push in step.pushes] == [ClosedShown("empty")]
    assert (step.world.room("room"), step.lobby_changed) == (None, True)


@pytest.mark.parametrize(
    ("room", "with_hands", "credited"),
    [
        (playing("ann", "bob"), True, (("room", 1, "bob"),)),
        (playing("ann", "bob", entered=["ann"]), True, ()),
        (between("ann", "bob"), True, (("room", 1, "bob"),)),
        (between(BOT, "bob"), True, (("room", 1, "bob"),)),
        (between(BOT, "bob", entered=["bob"]), True, ()),
        (playing("ann", "bob"), False, ()),
    ],
)
def test_a_leaver_may_be_credited_only_with_a_hand_that_nobody_heard(room, with_hands, credited):
    assert Model(room, with_hands=with_hands).call("leave", "bob").world.maybe_credited == credited


def test_a_players_last_disconnect_is_announced_and_starts_the_grace_period():
    step = changed(changes.disconnect, playing("ann", "bob", entered=["ann", "bob"]), line=LINES["bob"])
    assert [ends(it.gone) for it in step.world.rooms[0].seats] == [None, ends(NOW)]
    assert [[it.connected for it in room.seat_list] for _, room in pushed(step, RoomShown)] == [[True, False]]


def test_a_watchers_disconnect_is_announced_too():
    room = waiting("ann", None, watchers=("cat",), entered=["cat"])
    assert pushed(changed(changes.disconnect, room, line=LINES["cat"]), RoomShown) == [(None, room.shown())]


@pytest.mark.parametrize("entry", [Entry(9, "ann", True), Entry(9, "bob", False), Entry(8, "bob", True)])
def test_a_disconnect_is_silent_for_a_second_screen_one_who_had_left_and_one_who_never_entered(entry):
    first = Entry(1, "ann", True)
    step = changed(changes.disconnect, playing("ann", "bob", entries=(first, entry)), line=9)
    left = (first,) if entry.line == 9 else (first, entry)
    assert (step.pushes, step.world.rooms) == ([], (playing("ann", "bob", entries=left),))


def restarted(room):
    (step,) = Model(room, lobby_lines=(1,)).run(changes.restart)
    assert (step.pushes, step.world.lobby_lines) == ([], ())
    return step.world.rooms[0]


def test_a_restart_forgets_all_but_the_seats_and_starts_the_countdown_again():
    ann = Seat("ann", ready=True, gone=Span(1.0, 2.0), taken_over=True)
    room = between(ann, FILLER, watchers=("cat",), entered=["cat"], reactions=((0, NOW),))
    assert restarted(room) == between("ann", FILLER, countdown=NOW)


def test_a_restart_starts_the_grace_period_of_each_player_in_the_hand():
    room = restarted(playing("ann", BOT, "bob", hand_seats=(0, 1)))
    assert ([ends(it.gone) for it in room.seats], room.countdown) == ([ends(NOW), None, None], None)


def test_states_that_differ_only_in_how_late_things_may_have_been_are_one_state_with_other_deadlines():
    def world(late, earliest=1.0):
        spans = [Span(earliest, late + it) for it in range(4)]
        seat = Seat("ann", gone=spans[2])
        return World((between(seat, None, moved=spans[0], countdown=spans[1], reactions=((0, spans[3]),)),))

    assert len({world(10.0), world(20.0)}) == 1
    assert world(10.0) != world(10.0, earliest=2.0)
    assert sorted(world(20.0).latest_times()) == [20, 21, 22, 23]


def test_house_rules_are_compared_without_unknown_ones_and_whatever_the_order_of_a_list():
    def text(**options):
        return options_text(options, ["wins", "points"])

    assert text(wins=["a", "b"], points="full", new=1) == text(points="full", wins=("b", "a"))
    assert len({text(wins=["a"]), text(wins=["b"]), text(points="ab"), text(points="ba")}) == 4
