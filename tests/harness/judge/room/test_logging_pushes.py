"""What the room model writes down of pushes, and what it finds wrong in rooms and views without a search."""

import pytest
from msgspec import Raw

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Carrier, Role
from harness.judge.room.log import Heard
from harness.judge.room.model import KEPT_PICTURES
from harness.judge.room.shown import ClosedShown, ReactionShown, ViewShown
from tests.support.fed_model import Fed, decoded_room, raw, room_json
from tests.support.histories import INSTANT_WIN, History, as_json
from tests.support.room_logs import OPTIONS, TABLE
from tests.support.vectors import GAME

PLAYERS = ("p0", "p1", "p2", "p3")
LIVE, WON = (GAME.deal(4, seed, GAME.options({}), None) for seed in (1, INSTANT_WIN))
MOVE = [{"type": "pass", "seat": 0}]
PLAYING = {"status": "playing", "hand": 1, "handSeats": [0, 1]}


def of_four(**changes):
    fields = {"seats": 4, "scores": [0] * 4, "status": "playing", "hand": 1, "handSeats": [0, 1, 2, 3]}
    return room_json(PLAYERS, **fields | changes)


def dealt():
    return Fed(settings={"isPublic": False}).push("Room", of_four())


def too_long_a_turn(fed, events=MOVE, room="a"):
    return fed.push("View", room, LIVE.view(0), events, 1, 99_000).problems


@pytest.mark.parametrize(
    ("push", "shown"),
    [
        (("Reaction", "b", 1, "gg"), ReactionShown(1, "gg")),
        (("Closed", "b", "idle"), ClosedShown("idle")),
        (("View", "b", LIVE.view(2), [], 1, None), ViewShown(2, False, False, OPTIONS)),
        (("View", "b", WON.view(None), MOVE, 1, None), ViewShown(None, True, True, OPTIONS)),
    ],
)
def test_a_walkers_push_is_logged_with_the_last_call_that_its_line_had_answered(push, shown):
    fed = Fed()
    fed.reply(call := fed.hub("next", "a")).push(*push)
    assert (fed.events[1:], fed.problems) == ([Heard(1, "b", shown, fed.now, call.sent_at)], [])


def test_a_seats_pushes_are_logged_once_from_their_own_observations():
    fed = Fed(Role.PLAYER, TABLE).push("Reaction", "a", 1, "gg").on_line(seen.ReactionPushed, 1, "gg")
    fed.on_line(seen.ClosedPushed, "idle").on_line(
        seen.RoomPushed, decoded_room(id="b"), raw([room_json(id="b")])
    )
    reaction, closed, room = [(it.line, it.room, it.push) for it in fed.events]
    assert (reaction, closed) == ((1, "a", ReactionShown(1, "gg")), (1, "a", ClosedShown("idle")))
    assert (room[1], room[2].id) == ("b", "b")


def test_a_room_that_a_seat_only_took_from_its_answer_is_no_push():
    assert Fed(Role.PLAYER, TABLE).on_line(seen.RoomPushed, decoded_room(), Raw(b"{}")).events == []


@pytest.mark.parametrize(
    "feed",
    [
        lambda fed: fed.push("Closed", "a", "idle", carrier=Carrier.RESULT),
        lambda fed: fed.push("Closed", "a", "idle", connection=9),
        lambda fed: fed.push("Closed", "a"),
        lambda fed: fed.push("News", "a"),
        lambda fed: fed.on_line(seen.ConnectionEnded, EndReason.CLOSED, "").push("Closed", "a", "idle"),
    ],
    ids=["no push", "an unknown connection", "malformed", "an unknown target", "after the line's end"],
)
def test_what_is_no_readable_push_on_a_live_line_is_left_out(feed):
    assert feed(Fed()).events == []


@pytest.mark.parametrize("role", [Role.WALKER, Role.PLAYER])
def test_of_our_games_lobby_changes_between_two_answers_the_last_is_kept(role):
    fed, kept = Fed(role), []
    for changes in (1, 3, 2):
        fed.reply(call := fed.hub("next", "a"))
        for _ in range(changes):
            fed.push("LobbyChanged", GAME.id)
        kept.append((fed.now, call.sent_at))
    assert fed.push("LobbyChanged", "other").log.lines[1].lobby_changes == kept


def test_each_room_is_shown_with_its_own_house_rules():
    rules = [GAME.options({}), GAME.options({}) | {next(iter(GAME.options({}))): "other"}, {}, {}]
    fed = Fed()
    for number, options in enumerate(rules):
        fed.push("Room", room_json(id=f"room {number}", options=options))
    assert [it.push.settings.options for it in fed.events] == [TABLE.options_text(it) for it in rules]


@pytest.mark.parametrize(("others", "problems"), [(0, 1), (KEPT_PICTURES - 1, 1), (KEPT_PICTURES, 2)])
def test_the_same_bytes_are_read_again_only_after_many_others(others, problems):
    fed = Fed().push("Room", wrong := room_json(scores=[0]))
    for number in range(others):
        fed.push("Room", room_json(turnSeconds=number))
    assert fed.push("Room", wrong).problems == ["series-score"] * problems


def test_the_same_bytes_are_read_again_after_a_verdict():
    fed = Fed().push("Room", wrong := room_json(scores=[0]))
    fed.model.judge()
    assert fed.push("Room", wrong).problems == ["series-score"] * 2


@pytest.mark.parametrize(
    ("role", "feed", "judged"),
    [
        (Role.WALKER, lambda fed, it: fed.push("Room", room_json(**it)), True),
        (Role.WALKER, lambda fed, it: fed.reply(fed.hub("enter", "a"), room_json(**it)), True),
        (Role.PLAYER, lambda fed, it: fed.on_line(seen.Entered, decoded_room(**it), True), True),
        (Role.WALKER, lambda fed, it: fed.reply(fed.call("get_room", "a"), room_json(**it)), False),
        (Role.WALKER, lambda fed, it: fed.push("Room", room_json(id="not ours", **it)), False),
    ],
)
def test_the_scores_of_our_live_hand_are_judged_only_as_read_under_the_lock(role, feed, judged):
    assert feed(Fed(role), PLAYING | {"scores": [1, -1]}).problems == ["series-score"] * judged


def test_a_seat_with_another_name_than_its_players_is_wrong():
    fed = Fed().see(seen.BotAssigned, "p1", "Lan", "🦊")
    assert fed.push("Room", room_json(("p0", "p1"))).problems == ["room-state"]


@pytest.mark.parametrize(
    ("name", "options", "shown", "problems"),
    [
        ("create_room", {}, {"code": "12"}, ["room-state"]),
        ("change_room", {"new": 1}, {"options": {"new": 1}}, ["room-state"]),
        ("change_room", GAME.options({}), {}, []),
    ],
)
def test_a_new_code_and_house_rules_that_we_made_up_are_judged_in_the_answer(name, options, shown, problems):
    fed = Fed()
    assert fed.reply(fed.call(name, "a", {"options": options}), room_json(**shown)).problems == problems


@pytest.mark.parametrize(
    ("created", "changes", "public"),
    [
        ({}, [], True),
        ({"isPublic": False}, [("a", {"locked": True}), ("a", {"isPublic": False})], False),
        ({"isPublic": False}, [("unknown", {"isPublic": True})], False),
        ({"isPublic": False}, [("a", {"isPublic": True}), ("a", {"isPublic": False})], True),
    ],
)
def test_a_stranger_is_believed_only_in_a_room_that_may_ever_have_been_public(created, changes, public):
    fed = Fed(settings=created)
    for change in changes:
        fed.call("change_room", *change)
    assert fed.push("Room", room_json(("p0", "stranger"))).push("Room", room_json()).notes.stranger == public


@pytest.mark.parametrize(
    "seat", [{}, {"profileId": "p0", "name": "p0"}, {"profileId": "nameless"}, {"name": "a bot"}], ids=str
)
def test_a_stranger_has_both_a_name_and_an_id_that_is_not_ours(seat):
    shown = room_json()
    shown["seatList"][1] |= seat
    assert not Fed().push("Room", shown).notes.stranger


@pytest.mark.parametrize(("watchers", "rooms"), [(["p0"], set()), (["stranger", "p0"], {"a"})])
def test_strangers_are_left_out_of_a_public_rooms_watchers_and_noted(watchers, rooms):
    fed = Fed().push("Room", room_json(watchers=watchers))
    assert (fed.events[0].push.watchers, fed.log.watched_by_strangers) == (("p0",), rooms)
    assert not fed.notes.stranger


def test_a_view_is_judged_even_before_any_room():
    assert Fed().push("View", "a", as_json(LIVE.view(0)) | {"seat": None}, [], 1, None).problems == [
        "hidden-cards"
    ]


def test_a_turn_is_held_against_the_lines_last_room_only_if_it_is_new():
    assert too_long_a_turn(dealt()) == ["turn-timer"]
    assert too_long_a_turn(dealt(), events=[]) == []
    assert too_long_a_turn(dealt(), room="other") == []


@pytest.mark.parametrize(
    ("name", "room", "problems"),
    [("enter", "a", []), ("enter", "other", ["turn-timer"]), ("next", "a", ["turn-timer"])],
)
def test_a_lines_last_room_is_stale_once_it_enters_that_room_again(name, room, problems):
    fed = dealt()
    fed.hub(name, room)
    assert too_long_a_turn(fed) == problems


def test_a_lines_last_room_is_forgotten_when_it_ends():
    assert dealt().on_line(seen.ClientRemoved).notes.rooms["a"].hands == {}


@pytest.mark.parametrize(("scores", "problems"), [(list(WON.result.points), []), ([0] * 4, ["series-score"])])
def test_the_points_of_a_hands_last_view_are_held_against_the_next_scores(scores, problems):
    fed = dealt().push("View", "a", WON.view(0), [], 1, None)
    assert fed.push("Room", of_four(status="between", scores=scores)).problems == problems


@pytest.mark.parametrize(
    ("status", "room", "before", "problems"),
    [
        ("between", "a", "invites", ["replay"]),
        ("between", "a", "delete_profile", []),
        ("playing", "a", "invites", []),
        ("between", "other", "invites", []),
    ],
)
def test_the_replay_of_our_finished_hand_must_name_each_player_who_cannot_have_been_deleted(
    status, room, before, problems
):
    replay = History(INSTANT_WIN, every_segment=False).replay()
    for seat in replay["seats"]:
        seat["avatar"] = "🦊"
    replay["seats"][1]["name"] = "another"
    fed = dealt().push("Room", of_four(status=status))
    fed.call(before, by="p1")
    assert fed.reply(fed.call("replay", room, 1), replay).problems == problems
