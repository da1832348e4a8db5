"""Whom a hand is credited to when nobody heard whether it ended, and when somebody did."""

import pytest

from harness.judge.room import possibilities
from tests.support.histories import ROOM_ID
from tests.support.vectors import GAME
from tests.support.walks import Walk


def playing():
    return Walk().join("p1", 1).enter("p1").start()


def unheard(seconds):
    return playing().hang_up("p1").announce().hang_up("p0").after(seconds)


def leave(walk, *profiles):
    for profile in profiles:
        walk.reply(walk.rest("leave", ROOM_ID, by=profile))
    return walk


def broken_by_later_history(walk, profile, credited):
    """It is read when the search can no longer go back to its guesses about the room."""
    for _ in range(3 * possibilities.GUESS_EVENTS):
        walk.reply(walk.rest("my_rooms"), []).wait(0)
    entry = {"roomId": ROOM_ID, "hand": 1, "finishedAt": "2026-01-01T00:00:00Z", "seat": int(profile != "p0")}
    history = [entry | {"place": 0, "points": 0, "players": 2}] * credited
    return walk.reply(walk.rest("history", GAME.id, by=profile), history).settled().broken


@pytest.mark.parametrize("credited", [False, True])
@pytest.mark.parametrize("seconds", [2, 40])
@pytest.mark.parametrize("profile", ["p0", "p1"])
def test_each_who_leaves_an_unheard_hand_may_have_finished_it_or_not(profile, seconds, credited):
    assert broken_by_later_history(leave(unheard(seconds), "p1", "p0"), profile, credited) == []


@pytest.mark.parametrize("credited", [False, True])
@pytest.mark.parametrize("profile", ["p0", "p1"])
def test_an_unheard_hand_may_have_ended_or_not_before_its_room_closed_for_idleness(profile, credited):
    walk = unheard(1900)
    walk.turn_down(walk.rest("get_room", ROOM_ID), 404, "http_404")
    assert broken_by_later_history(walk, profile, credited) == []


@pytest.mark.parametrize(("credited", "broken"), [(False, ["history"]), (True, [])])
def test_a_hand_whose_end_was_heard_stays_in_the_history_of_the_last_to_leave(credited, broken):
    walk = playing().end_hand().hang_up("p1").announce().hang_up("p0").after(2)
    assert broken_by_later_history(leave(walk, "p1", "p0"), "p0", credited) == broken


@pytest.mark.parametrize(("credited", "broken"), [(False, []), (True, ["history"])])
def test_one_who_took_a_seat_after_the_hand_is_not_credited_by_leaving_last(credited, broken):
    walk = playing().end_hand().hang_up("p1").announce()
    call = walk.rest("leave", ROOM_ID, by="p1")
    walk.seat(1, None).announce().reply(call).join("p2", 1).hang_up("p0").after(2)
    assert broken_by_later_history(leave(walk, "p0", "p2"), "p2", credited) == broken
