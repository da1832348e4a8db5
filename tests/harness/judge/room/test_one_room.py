"""What the search of one room alone proves, and what it leaves open."""

import pytest
from msgspec.structs import replace

from harness.judge.room import search
from harness.judge.room.one_room import OneRoom
from harness.judge.room.shown import Count, Listing, Refusal
from tests.support.room_logs import WALKER, Written, room, summary, with_settings
from tests.support.vectors import GAME

A, B = room(), room(id="b")
LOCKED = with_settings(A, locked=True)
NOT_FOUND = Refusal(404, "http_404")


def two_rooms(*rooms, **world):
    return Written(*rooms or (A, B), rules=WALKER, **world)


def stuck(log, complete=True):
    """As if the search of the whole log had not got past its last event."""
    position = replace(log.start, next=log.log.end - 1)
    return OneRoom(log.log, log.rules, complete, log.start, position)


@pytest.mark.parametrize(("seconds", "unexplained"), [(30, False), (40, False), (20, True)])
def test_an_event_is_unexplained_if_no_order_of_its_rooms_calls_gives_it(seconds, unexplained):
    log = two_rooms().race(30, 40).read(with_settings(A, turn_seconds=seconds))
    assert stuck(log).is_unexplained() == unexplained


def test_a_push_is_searched_in_its_room_too():
    assert stuck(two_rooms(room(1)).hear(1, LOCKED.shown())).is_unexplained()


def test_what_is_wrong_elsewhere_does_not_keep_a_room_from_being_judged():
    log = two_rooms().call("get_room", NOT_FOUND, room="b").hear(1, B.shown(), room="b")
    log.call("invites", Count(7), room=None).call("create_room", B.shown("p0"), room=None, game_id=GAME.id)
    log.call("room_by_code", LOCKED.shown("p0"), room=None, code="123456")
    assert stuck(log.read(LOCKED)).is_unexplained()


def test_nothing_is_proved_by_a_search_that_is_stuck_at_an_earlier_event():
    assert not stuck(two_rooms().read(LOCKED).read(LOCKED)).is_unexplained()


def test_nothing_is_proved_of_an_answer_that_is_about_no_room():
    alone = stuck(two_rooms().call("invites", Count(7), room=None))
    assert (alone.is_unexplained(), alone.lacks_lobby_push()) == (False, False)


@pytest.mark.parametrize("complete", [False, True])
def test_nothing_is_proved_while_a_push_may_still_come(complete):
    log = two_rooms(room(1)).call("change_room", locked=True)
    assert stuck(log, complete).is_unexplained() == complete


def test_nothing_is_proved_by_a_search_that_runs_out_of_steps(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", 5)
    assert not stuck(two_rooms().race(30, 40, 50).read(A)).is_unexplained()


def test_the_calls_in_doubt_of_other_rooms_use_up_no_steps(monkeypatch):
    monkeypatch.setattr(search, "MOST_STEPS_WITH_HANDS", 2)
    log = two_rooms()
    for seconds in (30, 40, 50):
        log.doubt("change_room", room="b", turn_seconds=seconds)
    assert stuck(log.read(LOCKED)).is_unexplained()


@pytest.mark.parametrize(
    "write",
    [
        lambda log: log.doubt("change_room", locked=True).read(
            with_settings(log.start.world.rooms[0], locked=True)
        ),
        lambda log: log.deploy(100, 110).read(A),
        lambda log: log.call("delete_profile", by="p3", room=None).read(A),
    ],
    ids=["a call in doubt", "a restart", "a deleted profile"],
)
def test_a_room_alone_is_still_changed_by(write):
    assert not stuck(write(two_rooms(room(watchers=("p3",))))).is_unexplained()


@pytest.mark.parametrize("locked", [False, True])
def test_a_room_alone_begins_with_its_own_creation(locked):
    new = room(players=("p0", None))
    settings = {"game_id": GAME.id, "seats": 2, "bots_fill": False, "spectators": True}
    log = two_rooms(B).call("create_room", new.shown("p0"), room=None, **settings)
    assert stuck(log.read(with_settings(new, locked=locked))).is_unexplained() == locked


@pytest.mark.parametrize(
    ("listed", "unexplained"),
    [((A, B), False), ((LOCKED, B), True), ((A,), True), ((A, B, room(id="closed")), True)],
)
def test_a_list_is_unexplained_if_any_room_in_it_or_missing_from_it_is(listed, unexplained):
    answer = Listing(tuple(map(summary, listed)))
    log = two_rooms().aside().call("my_rooms", answer, room=None)
    assert stuck(log).is_unexplained() == unexplained
    assert log.log.events[-1].answer == answer


@pytest.mark.parametrize("from_the_start", [False, True])
@pytest.mark.parametrize("told", [False, True])
def test_a_lobby_push_is_lacking_if_the_room_is_explained_only_without_the_lobby(from_the_start, told):
    log = two_rooms(lobby_lines=(4,) * from_the_start).line(4, lobby_changes=[(110, 0)] * told)
    if not from_the_start:
        log.call("watch_lobby", room=None, line=4)
    assert stuck(log.call("change_room", locked=True)).lacks_lobby_push() == (not told)


def test_no_lobby_push_is_lacking_for_a_connection_that_has_stopped_watching():
    log = two_rooms(lobby_lines=(4,)).call("unwatch_lobby", room=None, line=4)
    assert not stuck(log.call("change_room", locked=True)).lacks_lobby_push()


def test_the_lobby_is_not_blamed_for_what_is_wrong_without_it_too():
    assert not stuck(two_rooms(lobby_lines=(4,)).read(LOCKED)).lacks_lobby_push()
