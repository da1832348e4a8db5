"""Where the search may place timers, disconnects and restarts."""

import pytest
from msgspec.structs import replace

from harness.judge.room import search
from harness.judge.room.shown import ClosedShown, Listing, Refusal
from harness.judge.room.state import Entry, Span
from harness.judge.room.timers import Cause, Unasked
from harness.judge.tolerances import CLOCK_SKEW_S
from tests.support.room_logs import (
    FIRST,
    Written,
    counting_down,
    misdated_disconnect,
    playing,
    room,
    with_seat,
    with_settings,
)


def dropped(*lines, **fields):
    """The seat of `p1` is to be taken over from 130 on, and that must have been pushed by 132."""
    return with_seat(playing(*lines, **fields), 1, gone=Span(100, 100))


def taken_over(*lines):
    return with_seat(dropped(*lines), 1, taken_over=True)


def early_timers(log):
    return [it.source.cause for it in log.search().run().attempts if it.mismatch is None]


@pytest.mark.parametrize(("at", "left"), [(129.9, 1), (130 - CLOCK_SKEW_S, 0)])
def test_a_timer_explains_a_push_from_its_earliest_time_on(at, left):
    assert Written(dropped(1)).hear(1, taken_over(1).shown(), at).left() == left


@pytest.mark.parametrize(("sent_after", "left"), [(132, 0), (132.5, 1)])
def test_a_timers_push_must_have_been_sent_by_its_deadline(sent_after, left):
    assert Written(dropped(1)).hear(1, taken_over(1).shown(), 140, sent_after=sent_after).left() == left


@pytest.mark.parametrize(("sent_after", "left"), [(106, 0), (106.5, 2)])
def test_the_end_of_a_hand_is_pushed_to_everybody_within_five_seconds_of_the_first(sent_after, left):
    push = counting_down(1, 2, since=101).shown()
    assert Written(playing(1, 2)).hear(1, push, 101).hear(2, push, 110, sent_after=sent_after).left() == left


@pytest.mark.parametrize(
    ("state", "began", "left"), [(dropped(1), 132, 0), (dropped(1), 132.5, 1), (room(id="b"), 140, 0)]
)
def test_a_call_cannot_come_before_an_overdue_timer_of_its_own_room(state, began, left):
    assert Written(dropped(1), room(id="b")).read(state, began=began, at=140).left() == left


@pytest.mark.parametrize(
    ("state", "push", "causes"),
    [
        (dropped(1), taken_over(1).shown(), [Cause.TAKEOVER]),
        (counting_down(1, since=100), playing(1, hand=2).shown(), [Cause.COUNTDOWN]),
        (dropped(1), room(1).shown(), []),
        (room(4), ClosedShown("idle"), []),
    ],
)
def test_a_takeover_or_a_deal_that_fits_but_is_not_due_is_noted_as_early(state, push, causes):
    assert early_timers(Written(state).hear(state.entries[0].line, push, at=110)) == causes


def test_an_early_takeover_is_noted_though_only_a_connection_that_is_entering_hears_it():
    log = Written(dropped()).line(1).hear(1, taken_over().shown(), at=110)
    assert Cause.TAKEOVER in early_timers(log.call("enter", room().shown("p0"), line=1, began=105))


def test_a_timer_that_is_not_due_is_not_noted_for_an_event_that_it_would_not_give():
    assert early_timers(Written(dropped()).read(room(), at=110)) == []


def test_the_timers_of_a_room_are_not_tried_for_an_event_of_another():
    log = Written(playing(1), playing(2, id="b")).read(room(1))
    assert [it.source.room for it in log.search().run().attempts if isinstance(it.source, Unasked)] == ["a"]


def test_the_timers_of_every_room_are_tried_for_a_call_that_names_none():
    assert Written(room()).call("my_rooms", Listing(()), at=2000, room=None).left() == 0


@pytest.mark.parametrize(
    ("ended_at", "complete", "left", "undecided"),
    [(105, True, 0, True), (None, True, 1, False), (None, False, 1, True)],
)
def test_a_disconnect_is_believed_once_the_line_has_ended_and_awaited_while_it_may(
    ended_at, complete, left, undecided
):
    log = Written(room(2)).line(2, ended_at=ended_at).read(room())
    outcome = log.search(complete).run()
    assert (log.left(outcome), outcome.undecided) == (left, undecided)


def test_a_line_was_not_disconnected_before_a_push_that_it_heard():
    log = Written(room(2)).line(2, ended_at=105).read(room())
    assert log.hear(2, room(2).shown()).left() == 2


@pytest.mark.parametrize(("seen_gone_at", "left"), [(103.25, 1), (103.5, 0)])
def test_a_state_is_tried_again_if_it_is_reached_more_than_a_moment_later(seen_gone_at, left):
    log = misdated_disconnect(Written(playing())).read(playing(), at=seen_gone_at)
    assert log.read(playing(), at=135.125).left() == left


def still_in_the_room(log):
    (state,) = log.search(until=FIRST + 1).run().furthest.world.rooms
    return [it.line for it in state.entries]


def two_ended_lines(state=None, **line_2):
    state = state or room(2, 12)
    return Written(state).line(2, **{"ended_at": 90} | line_2).line(12, ended_at=95).read(state, at=101)


@pytest.mark.parametrize(
    ("line_2", "lines"),
    [
        ({}, [12]),
        ({"ended_at": 99}, [2]),
        ({"ended_at": None}, [2, 12]),
        ({"ended_at": 102, "said_goodbye": True, "shaky_since": 101}, [12]),
        ({"ended_at": 102, "said_goodbye": True, "shaky_since": 101.5}, [2, 12]),
    ],
)
def test_of_a_players_ended_lines_only_the_one_that_may_be_noticed_last_is_kept(line_2, lines):
    assert still_in_the_room(two_ended_lines(**line_2)) == lines


def test_an_ended_line_is_kept_while_a_push_or_a_call_of_its_own_is_unexplained():
    assert still_in_the_room(two_ended_lines().hear(2, room(2).shown())) == [2, 12]
    assert still_in_the_room(two_ended_lines().doubt("next", by="p1", line=2).doubt("join")) == [2, 12]


def test_an_ended_line_that_does_not_count_takes_the_place_of_no_other():
    state = room(entries=(Entry(2, "p1", True), Entry(12, "p1", False)))
    assert still_in_the_room(two_ended_lines(state)) == [2, 12]


def test_a_players_many_ended_lines_are_not_tried_in_every_order(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS", 15)
    lines = range(2, 92, 10)
    log = Written(room(*lines)).read(with_settings(room(), locked=True))
    for line in lines:
        log.line(line, ended_at=90)
    outcome = log.search().run()
    assert (log.left(outcome), outcome.exhausted, len(outcome.attempts)) == (1, False, 2)


WATCHED = room(watchers=("p3",))


@pytest.mark.parametrize("shown", [WATCHED, room()])
def test_a_deploy_may_have_restarted_the_server_or_not(shown):
    assert Written(WATCHED).deploy(100, 110).read(shown).left() == 0


@pytest.mark.parametrize(("began", "left"), [(100, 0), (102, 2)])
def test_a_restart_may_show_at_any_time_after_its_deploy_began(began, left):
    assert Written(WATCHED).read(room(), at=101).deploy(began, 110).left() == left


@pytest.mark.parametrize(("complete_to", "left"), [(110, 0), (110.5, 1)])
def test_there_was_no_restart_if_any_line_in_a_room_was_answered_after_the_deploy(complete_to, left):
    log = Written(room(1, 2)).line(1, complete_to=complete_to).deploy(100, 110)
    assert log.read(room()).left() == left


def test_there_was_no_restart_before_a_push_that_an_old_line_heard():
    assert Written(room(1)).deploy(100, 110).read(room()).hear(1, room(1).shown()).left() == 2


def test_a_restart_is_tried_before_another_call_that_would_explain_the_same():
    log = Written(WATCHED).line(1).hear(1, room(1).shown()).call("leave", by="p3", began=100)
    log.call("enter", room(1).shown("p0"), line=1, began=100).deploy(100, 110)
    assert log.search(until=FIRST + 1).run().furthest.done == {FIRST + 2, FIRST + 3}


@pytest.mark.parametrize(
    ("opened_at", "ended_at", "twice"),
    [(100, 110, True), (105, 105, True), (99.5, 105, False), (105, 110.5, False), (105, None, False)],
)
def test_a_deploy_may_look_like_two_restarts_only_if_a_line_came_and_went_in_it(opened_at, ended_at, twice):
    log = Written(WATCHED).line(1).line(2, opened_at=opened_at, ended_at=ended_at)
    log.read(room()).call("watch", by="p3").read(room()).deploy(100, 110)
    assert log.left() == (0 if twice else 2)


@pytest.mark.parametrize(("opened_at", "left"), [(99.5, 1), (100, 0)])
def test_a_hub_call_in_doubt_is_lost_in_a_restart_if_its_line_is_older(opened_at, left):
    log = Written(WATCHED).line(2, opened_at=opened_at, ended_at=120).doubt("enter", by="p1", line=2)
    assert log.deploy(100, 110).read(room()).read(room(2)).left() == left


def test_a_rest_call_in_doubt_may_outlive_a_restart():
    log = Written(WATCHED).doubt("watch", by="p2").deploy(100, 110).read(room())
    assert log.read(replace(room(), watchers=("p2",))).left() == 0


def test_a_deploy_explains_no_lost_room():
    assert Written(room()).deploy(100, 110).call("get_room", Refusal(404, "http_404")).left() == 1
