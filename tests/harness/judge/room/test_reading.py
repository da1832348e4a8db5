"""How calls and their answers are put into the model's terms."""

import msgspec
import pytest

from harness.judge.observations import Call
from harness.judge.room import reading
from harness.judge.room.log import Claim, Op
from harness.judge.room.reads import ANSWER_BODY
from harness.judge.room.shown import ACCEPTED, Count, HistoryShown, Listing, Refusal, ReplayShown
from tests.support.room_logs import OPTIONS, TABLE, room
from tests.support.vectors import GAME


def answer_of(name, body):
    raw = msgspec.Raw(msgspec.json.encode(body))
    return reading.answer_of(Op(name, "p0", 0, 0), raw, TABLE, {"a", "b"}.__contains__)


@pytest.mark.parametrize(
    ("name", "arguments", "room_id", "named"),
    [
        ("join", ["a"], "a", {}),
        ("set_seat", ["a", 1, None], "a", {"seat": 1, "bot": None}),
        ("history", [], None, {}),
        ("delete_profile", ["p0"], None, {}),
        ("create_room", ["game", {"isPublic": False}], None, {"game_id": "game", "is_public": False}),
        ("change_room", ["a", {"locked": True, "seats": None, "gameId": "other"}], "a", {"locked": True}),
        ("act", ["a", {"type": "é"}], "a", {"length": len('{"type":"é"}')}),
    ],
)
def test_a_call_keeps_its_room_and_the_arguments_that_the_server_heeds(name, arguments, room_id, named):
    op = reading.op_of(Call(1, name, "p0", arguments, 12, 10), 5, 7, Claim.NO_DEVICE)
    assert op == Op(name, "p0", 12, 5, room_id, named, 7, Claim.NO_DEVICE)


def test_the_body_of_a_change_is_a_reading_that_follows_it_and_names_it():
    body = reading.body_reading(Op("set_seat", "p0", 12, 5, "a", {"seat": 1}), 9)
    assert body == Op(ANSWER_BODY, "p0", 12, 5, "a", {"of": "set_seat", "seat": 1}, follows=9)


@pytest.mark.parametrize(("name", "order"), [("list_rooms", ["b", "a"]), ("my_rooms", ["a", "b"])])
def test_a_list_keeps_our_rooms_and_only_the_lobbys_order_counts(name, order):
    fields = {"gameId": GAME.id, "status": "waiting", "hostName": None, "hostAvatar": None, "taken": 1}
    fields |= {"seats": 2, "locked": False, "turnSeconds": 20, "mine": False, "spectators": False}
    assert [it.id for it in answer_of(name, [fields | {"id": it} for it in ("b", "x", "a")]).rooms] == order


def test_a_history_keeps_our_hands_room_by_room_in_their_order():
    fields = {"finishedAt": "", "seat": 1, "place": 0, "points": 0, "players": 4}
    body = [fields | {"roomId": it, "hand": hand} for it, hand in [("b", 1), ("a", 2), ("x", 1), ("a", 1)]]
    assert answer_of("history", body) == HistoryShown((("a", 2, 1, 4), ("a", 1, 1, 4), ("b", 1, 1, 4)))


def test_statistics_and_invitations_are_read_as_counts():
    totals = {"hands": 7, "firsts": 1, "points": 2}
    assert answer_of("stats", {"allTime": totals, "week": totals | {"hands": 3}}) == Count(7)
    assert answer_of("invites", [{}, {}]) == Count(2)


def test_a_replay_is_read_as_its_seats_whatever_form_a_bot_has():
    seats = [
        {"profileId": it, "name": it, "avatar": None, "bot": bot} for it, bot in [("p0", None), (None, 2)]
    ]
    body = {"roomId": "a", "hand": 3, "options": GAME.options({}), "seats": seats, "mySeat": 0}
    assert answer_of("replay", body) == ReplayShown("a", 3, (("p0", None), (None, "2")), 0, OPTIONS)


@pytest.mark.parametrize(("name", "body"), [("replay", {"seed": 1}), ("leave", None)])
def test_a_shapeless_replay_and_an_empty_answer_are_merely_accepted(name, body):
    assert answer_of(name, body) == ACCEPTED


@pytest.mark.parametrize(("name", "body"), [("enter", b"null"), ("my_rooms", b"[]")])
def test_an_empty_enter_and_a_list_hold_no_room(name, body):
    assert reading.room_in(Op(name, "p0", 0, 0), msgspec.Raw(body)) is None


@pytest.mark.parametrize(
    ("name", "answer", "may_lack"),
    [
        ("join", Refusal(404, "http_404"), True),
        ("next", Refusal(None, "room_not_found"), True),
        ("my_rooms", Listing(()), True),
        ("enter", ACCEPTED, True),
        ("replay", Refusal(404, "http_404"), False),
        ("join", Refusal(409, "room_full"), False),
        ("enter", room().shown(), False),
        ("leave", ACCEPTED, False),
    ],
)
def test_only_an_answer_that_misses_a_room_may_be_due_to_loading(name, answer, may_lack):
    assert reading.may_lack_a_room(Op(name, "p0", 0, 0, answer=answer)) == may_lack
