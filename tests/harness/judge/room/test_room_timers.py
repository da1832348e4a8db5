"""What the server may do unasked, from when, and by when it must have."""

import math

import pytest
from msgspec.structs import replace

from harness.judge.room.shown import ClosedShown, RoomShown, ViewShown
from harness.judge.room.state import BETWEEN, CLOSED, PLAYING, Seat, Span
from harness.judge.room.timers import Cause, unasked
from harness.judge.tolerances import CLOCK_SKEW_S, DELIVERY_S, HARD_BOT_S
from harness.scenario import Timers
from tests.support.steps import BOT, LINES, Model, between, playing, pushed, waiting

TIMERS = Timers(grace=30, next_hand=8, client_timeout=40, stateful_hold=15, poll=0.25, idle=600)
SLACK = TIMERS.poll + DELIVERY_S
GONE = Seat("bob", gone=Span(50.0, 52.0))
TAKEN_OVER = Seat("bob", gone=Span(50.0, 52.0), taken_over=True)


def model_of(room, calm_since=0.0, **more):
    model = Model(room, timers=TIMERS, **more)
    model.log.calm_since = calm_since
    return model


def pending(model, cause):
    return [it for it in unasked(model.world, model.rules, model.log) if it.cause is cause]


def window(model, cause):
    (timer,) = pending(model, cause)
    return pytest.approx((timer.earliest, timer.latest))


def fired(model, cause):
    (timer,) = pending(model, cause)
    return model.run(timer.effect)[0]


@pytest.mark.parametrize(
    ("room", "causes"),
    [
        (waiting("ann", GONE, entered=["ann"]), {Cause.DISCONNECT}),
        (waiting("ann", None), {Cause.IDLE}),
        (waiting("ann", None, watchers=("cat",), entered=["cat"]), {Cause.DISCONNECT, Cause.IDLE}),
        (playing("ann", "bob"), {Cause.HAND_END, Cause.IDLE}),
        (playing("ann", "bob", entered=["ann"]), {Cause.MOVE, Cause.HAND_END, Cause.DISCONNECT}),
        (between("ann", GONE), {Cause.COUNTDOWN, Cause.IDLE}),
        (between("ann", "bob", countdown=None), {Cause.IDLE}),
        (between("ann", "bob", status=CLOSED), set()),
    ],
)
def test_the_state_of_a_room_says_what_may_happen_unasked(room, causes):
    model = model_of(room)
    assert {it.cause for it in unasked(model.world, model.rules, model.log)} == causes


def test_a_move_sends_a_view_to_each_player_and_watcher_and_changes_no_room():
    model = model_of(playing("ann", BOT, "bob", watchers=("cat",), entered=["ann"]))
    step, seats = fired(model, Cause.MOVE), {"ann": 0, "bob": 2, "cat": None}
    assert pushed(step, ViewShown) == [(it, ViewShown(seats[it], True, False, "rules")) for it in seats]
    assert step.world == model.world


def test_moves_are_left_to_other_checks_at_a_table():
    assert pending(model_of(playing("ann", "bob", entered=["ann"]), with_hands=False), Cause.MOVE) == []


@pytest.mark.parametrize("cause", [Cause.MOVE, Cause.HAND_END])
def test_a_hand_may_move_or_end_at_any_time_since_it_last_changed(cause):
    assert window(model_of(playing("ann", "bob", entered=["ann"])), cause) == (10, math.inf)


@pytest.mark.parametrize(
    ("calm_since", "moved_by", "due"), [(0, 11.0, 52 + 30), (60, 11.0, 60 + 30), (0, 95.0, 95)]
)
def test_a_takeover_is_due_a_grace_period_after_the_player_went_or_the_last_disturbance(
    calm_since, moved_by, due
):
    model = model_of(playing("ann", GONE, moved=Span(10.0, moved_by)), calm_since)
    assert window(model, Cause.TAKEOVER) == (50 + 30 - CLOCK_SKEW_S, due + SLACK)


@pytest.mark.parametrize(
    "room",
    [
        playing("ann", GONE, bots_take_over=False),
        playing("ann", TAKEN_OVER),
        playing("ann", BOT, GONE, hand_seats=(0, 1)),
    ],
)
def test_no_takeover_comes_if_the_room_has_none_it_has_come_or_the_seat_is_not_in_the_hand(room):
    assert pending(model_of(room), Cause.TAKEOVER) == []


def test_a_takeover_shows_a_bot_of_the_rooms_level_in_the_players_seat():
    ((_, shown),) = pushed(fired(model_of(playing("ann", GONE)), Cause.TAKEOVER), RoomShown)
    assert [(it.profile, it.bot) for it in shown.seat_list] == [("ann", None), ("bob", "easy")]


@pytest.mark.parametrize(
    ("seat", "level", "more"),
    [
        (Seat(bot="hard"), "easy", HARD_BOT_S),
        (TAKEN_OVER, "hard", HARD_BOT_S),
        (TAKEN_OVER, "easy", 0),
        (BOT, "hard", 0),
    ],
)
def test_a_deadline_allows_for_a_hard_bots_thinking_only_while_one_plays(seat, level, more):
    model = model_of(playing(replace(GONE, profile="ann"), seat, bot_level=level))
    assert pending(model, Cause.TAKEOVER)[0].latest == pytest.approx(52 + 30 + SLACK + more)


@pytest.mark.parametrize(("calm_since", "due"), [(0, 21 + 8), (25, 25 + 8)])
def test_the_countdown_runs_from_the_end_of_the_hand_or_the_last_disturbance(calm_since, due):
    model = model_of(between("ann", "bob"), calm_since)
    assert window(model, Cause.COUNTDOWN) == (20 + 8 - CLOCK_SKEW_S, due + SLACK)


@pytest.mark.parametrize(
    ("other", "entered", "status"), [("bob", "bob", PLAYING), ("bob", "cat", BETWEEN), (None, "ann", BETWEEN)]
)
def test_the_countdown_ends_once_and_deals_only_to_two_seats_with_a_player_connected(other, entered, status):
    step = fired(model_of(between("ann", other, watchers=("cat",), entered=[entered])), Cause.COUNTDOWN)
    assert [(it.status, it.countdown) for it in step.world.rooms] == [(status, None)]


@pytest.mark.parametrize(
    ("line", "calm_since", "due"),
    [
        ({}, 0, math.inf),
        ({"ended_at": 70.0, "said_goodbye": True}, 0, 70),
        ({"ended_at": 70.0}, 0, 70 + 40),
        ({"ended_at": 70.0, "stateful": True}, 0, 70 + 40 + 15),
        ({"ended_at": 70.0, "said_goodbye": True, "stateful": True}, 0, 70 + 15),
        ({"ended_at": 70.0, "said_goodbye": True}, 80, 80),
    ],
)
def test_a_disconnect_is_noticed_at_once_after_a_goodbye_and_else_after_the_timeouts(line, calm_since, due):
    model = model_of(waiting("ann", None, entered=["ann"]), calm_since)
    model.log.lines[LINES["ann"]] = replace(model.log.lines[LINES["ann"]], **line)
    assert window(model, Cause.DISCONNECT) == (0, due + SLACK)


@pytest.mark.parametrize(
    ("line", "earliest"),
    [({"opened_at": 5.0}, 5), ({"complete_to": 9.0}, 9), ({"complete_to": 9.0, "shaky_since": 7.0}, 7)],
)
def test_a_connection_cannot_have_been_dropped_while_it_was_known_to_be_well(line, earliest):
    model = model_of(waiting("ann", None, entered=["ann"]))
    model.log.lines[LINES["ann"]] = replace(model.log.lines[LINES["ann"]], **line)
    assert window(model, Cause.DISCONNECT) == (earliest, math.inf)


def test_a_room_may_be_pushed_unchanged_once_a_stranger_has_watched_it():
    model = model_of(room := waiting("ann", None))
    model.log.watched_by_strangers |= {"room"}
    step = fired(model, Cause.STRANGER)
    assert (pushed(step, RoomShown), step.world) == ([(None, room.shown())], model.world)


def test_a_room_without_a_connected_player_may_close_after_the_idle_limit_and_need_not():
    model = model_of(waiting("ann", None))
    assert window(model, Cause.IDLE) == (10 + 600 - CLOCK_SKEW_S, math.inf)
    step = fired(model, Cause.IDLE)
    assert (pushed(step, ClosedShown), step.world.open_rooms) == ([(None, ClosedShown("idle"))], [])
    assert step.lobby_changed
