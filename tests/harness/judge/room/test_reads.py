"""What the calls that change nothing must answer, and what the model leaves to the server."""

import pytest

from harness.judge.room.log import Claim, Person
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.shown import Count, HistoryShown, Listing, Refusal, ReplayShown, Summary
from harness.judge.room.state import CLOSED, FinishedHand, Seat
from tests.support.steps import BOT, LINES, Model, between, playing, waiting
from tests.support.vectors import GAME

NOT_FOUND = Refusal(404, "http_404")
SEATS = (("ann", None), ("bob", None))
BOB_LEFT = (("ann", None), (None, "easy"))


def finished(hand=1, room="room", seats=SEATS):
    return FinishedHand(room, hand, seats, "rules")


def replay(seats=SEATS, my_seat=0, room="room", hand=1):
    return ReplayShown(room, hand, seats, my_seat, "rules")


@pytest.mark.parametrize(
    "name", ["get_room", "room_by_code", "list_rooms", "my_rooms", "invites", "replay", "history", "stats"]
)
def test_nothing_is_read_in_the_name_of_another_devices_profile(name):
    model, arguments = Model(waiting("ann", None)), {"code": "123456", "game_id": GAME.id, "hand": 1}
    answer = model.answer(name, op={"claim": Claim.OTHER_DEVICE}, **arguments)
    assert answer == Refusal(404, "device_profile_not_found")


@pytest.mark.parametrize(
    ("reader", "public", "shown"),
    [("ann", False, True), ("cat", False, True), ("dan", False, False), ("dan", True, True)],
)
def test_a_private_room_is_shown_only_to_its_players_and_watchers(reader, public, shown):
    room = waiting("ann", None, watchers=("cat",), is_public=public)
    assert Model(room).answer("get_room", reader) == (room.shown(reader) if shown else NOT_FOUND)


@pytest.mark.parametrize(("state", "allowed"), [(playing, True), (between, False)])
def test_a_reading_may_show_old_ready_marks_only_once_a_hand_is_dealt(state, allowed):
    seen = state(Seat("ann", ready=True), "bob").shown("ann")
    assert (Model(state("ann", "bob")).answer("get_room", seen=seen) == seen) is allowed


@pytest.mark.parametrize("seats", [("ann", "cat"), ("ann", "bob", None), ("ann",)])
def test_a_reading_during_a_hand_is_held_to_all_else_of_the_seats(seats):
    room = playing("ann", "bob")
    assert Model(room).answer("get_room", seen=playing(*seats).shown("ann")) == room.shown("ann")


def test_a_room_in_play_that_is_refused_was_due():
    room = playing("ann", "bob")
    assert Model(room).answer("get_room", seen=NOT_FOUND) == room.shown("ann")


def test_the_body_of_a_change_may_show_a_room_that_has_closed_since():
    room = waiting(None, None, status=CLOSED, is_public=True)
    model = Model(waiting("bob", None, id="other"), room)
    assert model.answer(ANSWER_BODY) == room.shown("ann")
    assert model.answer("get_room") == model.answer(ANSWER_BODY, room="unknown") == NOT_FOUND


@pytest.mark.parametrize(("code", "found"), [("123456", True), (" 123-456", True), ("123457", False)])
def test_a_code_shows_even_a_private_room_however_it_is_spaced(code, found):
    room = waiting("ann", None)
    assert Model(room).answer("room_by_code", "dan", code=code) == (room.shown() if found else NOT_FOUND)


@pytest.mark.parametrize(("room_id", "allowed"), [("a stranger's", True), ("room", False)])
def test_the_code_of_a_closed_room_may_only_lead_to_a_strangers_room(room_id, allowed):
    model = Model(waiting(None, None, status=CLOSED), waiting("bob", None, id="other", code="000000"))
    seen = waiting("eve", None, id=room_id).shown()
    assert model.answer("room_by_code", code="123456", seen=seen) == (seen if allowed else NOT_FOUND)


def lobby():
    return Model(
        waiting("ann", None, id="b: own, old"),
        waiting("bob", None, id="public, old", is_public=True),
        waiting("bob", None, id="private", watchers=("ann",)),
        waiting("bob", "ann", id="a: own, public", is_public=True),
        waiting("bob", None, id="public, new", is_public=True),
        waiting("ann", None, id="closed", is_public=True, status=CLOSED),
        waiting("ann", None, id="c: other game", is_public=True, game_id="chess"),
    )


def test_the_lobby_lists_ones_own_rooms_and_then_the_public_ones_newest_first():
    listed = [it.id for it in lobby().answer("list_rooms", game_id=GAME.id).rooms]
    assert listed == ["a: own, public", "b: own, old", "public, new", "public, old"]


def test_my_rooms_are_the_open_ones_of_any_game_in_which_i_sit():
    listed = [it.id for it in lobby().answer("my_rooms").rooms]
    assert listed == ["a: own, public", "b: own, old", "c: other game"]


@pytest.mark.parametrize(("reader", "mine"), [("cat", True), ("dan", False)])
def test_a_summary_names_the_host_counts_no_bot_and_is_a_watchers_own(reader, mine):
    model = Model(playing("ann", BOT, "bob", None, is_public=True, watchers=("cat",)))
    model.log.people["ann"] = Person("Ann", "🦊")
    summary = Summary("room", GAME.id, "playing", "Ann", "🦊", 2, 4, False, 20, mine, True)
    assert model.answer("list_rooms", reader, game_id=GAME.id) == Listing((summary,))


def test_a_profile_without_an_account_has_no_invitations():
    assert Model().answer("invites") == Count(0)


@pytest.mark.parametrize(
    ("reader", "room", "hand", "answer"),
    [
        ("bob", "room", 1, replay(my_seat=1)),
        ("cat", "room", 1, NOT_FOUND),
        ("bob", "room", 2, NOT_FOUND),
        ("bob", "other", 1, NOT_FOUND),
    ],
)
def test_a_replay_is_only_for_those_who_finished_that_hand(reader, room, hand, answer):
    model, seen = Model(finished=(finished(),)), replay(my_seat=1, room=room, hand=hand)
    assert model.answer("replay", reader, room, hand=hand, seen=seen) == answer


@pytest.mark.parametrize("seen", [NOT_FOUND, replay(SEATS[:1]), replay(SEATS * 2), replay(BOB_LEFT)])
def test_a_replay_is_due_with_everyone_who_finished_the_hand(seen):
    assert Model(finished=(finished(),)).answer("replay", hand=1, seen=seen) == replay()


def test_a_replay_may_keep_anything_of_a_deleted_profile_and_of_nobody_else():
    model = Model(finished=(finished(),), deleted=("bob",))
    seen = replay(((None, None), (None, None)))
    assert model.answer("replay", hand=1, seen=seen) == replay((("ann", None), (None, None)))


@pytest.mark.parametrize(("left", "seats"), [(1, SEATS), (2, BOB_LEFT)])
def test_a_replay_may_name_a_leaver_only_if_that_hand_may_have_ended_first(left, seats):
    model = Model(finished=(finished(seats=BOB_LEFT),), maybe_credited=(("room", left, "bob"),))
    assert model.answer("replay", hand=1, seen=replay()) == replay(seats)


@pytest.mark.parametrize(("left", "seats"), [(1, BOB_LEFT), (2, SEATS)])
def test_a_replay_may_lack_a_leaver_only_if_that_hand_may_have_ended_later(left, seats):
    model = Model(finished=(finished(),), maybe_credited=(("room", left, "bob"),))
    assert model.answer("replay", hand=1, seen=replay(BOB_LEFT)) == replay(seats)


@pytest.mark.parametrize(
    ("reader", "seen", "answer"),
    [
        ("bob", replay(), replay()),
        ("bob", replay(room="other"), replay()),
        ("bob", NOT_FOUND, NOT_FOUND),
        ("cat", replay(), NOT_FOUND),
    ],
)
def test_a_leaver_from_a_hand_that_nobody_heard_may_be_given_its_replay_or_not(reader, seen, answer):
    model = Model(maybe_credited=(("room", 1, "bob"),))
    assert model.answer("replay", reader, hand=1, seen=seen) == answer


def history(*hands, room="room"):
    return HistoryShown(tuple((room, hand, 1, 2) for hand in hands))


def test_a_history_has_the_callers_hands_room_by_room_and_newest_first():
    hands = (finished(1, "b"), finished(1, "a"), finished(2, "b"), finished(3, "b", BOB_LEFT))
    answer = Model(finished=hands).answer("history", "bob", game_id=GAME.id)
    assert answer == HistoryShown((("a", 1, 1, 2), ("b", 2, 1, 2), ("b", 1, 1, 2)))


def test_another_game_has_no_history_and_no_statistics():
    model = Model(finished=(finished(),))
    assert model.answer("history", "bob", game_id="chess", seen=history(1)) == history()
    assert model.answer("stats", "bob", game_id="chess", seen=Count(1)) == Count(0)


@pytest.mark.parametrize(
    ("seen", "answer"), [((2, 1), (2, 1)), ((1,), (1,)), ((3, 1), (1,)), ((2,), (2, 1))], ids=str
)
def test_a_history_may_add_only_a_hand_that_may_have_ended_before_the_caller_left(seen, answer):
    model = Model(finished=(finished(),), maybe_credited=(("room", 2, "bob"), ("room", 3, "ann")))
    assert model.answer("history", "bob", seen=history(*seen)) == history(*answer)


@pytest.mark.parametrize(
    ("played", "seen", "answer"),
    [
        (21, range(21, 1, -1), range(21, 1, -1)),
        (21, range(21, 0, -1), range(21, 1, -1)),
        (21, range(21, 2, -1), range(21, 1, -1)),
        (20, range(21, 1, -1), range(20, 0, -1)),
    ],
)
def test_a_history_holds_the_last_twenty_hands(played, seen, answer):
    model = Model(finished=tuple(finished(hand + 1) for hand in range(played)))
    assert model.answer("history", "bob", seen=history(*seen)) == history(*answer)


def test_a_full_history_may_drop_the_oldest_hand_of_either_room():
    model = Model(finished=(finished(1, "a"), *(finished(hand + 1, "b") for hand in range(20))))
    seen = HistoryShown(history(1, room="a").hands + history(*range(20, 1, -1), room="b").hands)
    assert model.answer("history", "bob", seen=seen) == seen


def stats(model, seen):
    step = model.call("stats", "bob", game_id=GAME.id, seen=seen)
    model.world = step.world
    return step.answer.number


def test_the_first_statistics_tell_what_was_played_before_and_later_ones_are_held_to_that():
    model = Model(finished=(finished(),), earlier_hands=(("ann", 3),))
    assert [stats(model, Count(it)) for it in (8, 9, 7)] == [8, 8, 8]
    assert dict(model.world.earlier_hands) == {"ann": 3, "bob": 7}


@pytest.mark.parametrize("seen", [Count(1), NOT_FOUND])
def test_even_the_first_statistics_count_every_hand_that_we_saw(seen):
    assert stats(Model(finished=(finished(1), finished(2))), seen) == 2


@pytest.mark.parametrize(
    ("seen", "due"),
    [(Count(5), 6), (Count(6), 6), (Count(7), 7), (Count(8), 8), (Count(9), 6), (NOT_FOUND, 6)],
)
def test_statistics_may_count_one_more_for_each_hand_that_may_have_ended_unheard(seen, due):
    left = (("other", 1, "bob"), ("other", 1, "ann"), ("other", 1, "cat"))
    earlier = (("bob", 5),)
    model = Model(playing("ann", "bob"), finished=(finished(),), maybe_credited=left, earlier_hands=earlier)
    assert stats(model, seen) == due


@pytest.mark.parametrize(
    ("room", "due"),
    [
        (playing("ann", "bob", entered=["cat"]), 1),
        (playing("ann", "bob", entered=["ann", "cat"]), 0),
        (playing("ann", BOT, "bob", hand_seats=(0, 1)), 0),
        (between("ann", "bob"), 0),
    ],
)
def test_a_hand_in_play_may_be_counted_only_if_the_caller_is_in_it_and_nobody_listens(room, due):
    model = Model(room, earlier_hands=(("bob", 0),))
    model.log.lines[LINES["cat"]].ended_at = 50.0
    assert stats(model, Count(1)) == due
