import pytest

from harness.judge import observations as seen
from harness.judge.observations import Role
from tests.support.histories import ROOM_ID, History, Observed

REFUSALS = [
    (Role.GUEST, "change_room", "not_host"),
    (Role.GUEST, "set_seat", "not_host"),
    (Role.GUEST, "start", "not_host"),
    (Role.NO_ACCOUNT, "invite", "account_required"),
    (Role.OUTSIDER, "get_room", "http_404"),
    (Role.OUTSIDER, "watch", "spectators_off"),
    (Role.OUTSIDER, "replay", "http_404"),
    (Role.OUTSIDER, "join", "room_locked"),
    (Role.OUTSIDER, "act", "not_seated"),
    (Role.OUTSIDER, "next", "not_seated"),
]


@pytest.mark.parametrize(("role", "name", "code"), REFUSALS)
def test_a_forbidden_call_must_get_its_own_refusal(role, name, code):
    right = Observed().refused(name, role=role, code=code)
    wrong = Observed().refused(name, role=role, code="room_full")
    assert (right.broken, right.refusals) == ([], [("provoked", code)])
    assert (wrong.broken, wrong.refusals) == (["illegal-refused"], [("unexplained", "room_full")])
    assert Observed().answered(name, role=role).broken == ["illegal-refused"]


@pytest.mark.parametrize(
    ("name", "body", "holds"), [("enter", None, True), ("enter", {}, False), ("act", None, False)]
)
def test_the_hub_answers_an_outsiders_enter_with_null_and_never_accepts_an_action(name, body, holds):
    bot = Observed().add_client(1, "outsider", Role.OUTSIDER)
    assert (bot.answered(name, role=Role.OUTSIDER, connection=1, body=body).broken == []) == holds


def test_an_outsider_is_sent_no_push():
    bot = Observed().add_client(1, "outsider", Role.OUTSIDER)
    assert bot.see(seen.Pushed, 1, "Room").broken == ["illegal-refused"]


def tried_to_lock():
    table = History(seed=None).see(seen.BehaviourBegan, "guest-as-host")
    return read(table).refused("change_room", role=Role.GUEST, code="not_host")


def read(table, **changes):
    return table.answered("get_room", ROOM_ID, body=table.room(**changes))


@pytest.mark.parametrize(
    "change", [{"locked": True}, {"turnSeconds": 5}, {"hostProfileId": "p1"}, {"seatList": []}]
)
def test_a_refused_call_must_change_nothing(change):
    assert read(read(tried_to_lock(), **change)).broken == ["illegal-refused"]


def test_play_may_change_the_room_meanwhile():
    table = read(tried_to_lock(), scores=[1, -1, 0, 0])
    assert (table.broken, table.ran("illegal-refused")) == ([], 2)


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda table: table.answered("change_room", ROOM_ID, {"locked": True}, body=table.room(locked=True)),
        lambda table: table.see(seen.BehaviourEnded, "guest-as-host", False).see(seen.BehaviourBegan, "next"),
    ],
)
def test_a_room_is_not_compared_across_a_rightful_change_or_across_behaviours(meanwhile):
    assert read(meanwhile(tried_to_lock()), locked=True).broken == []


def test_a_room_is_not_compared_outside_a_behaviour():
    table = read(tried_to_lock().see(seen.BehaviourEnded, "guest-as-host", True))
    assert read(table.refused("start", role=Role.GUEST, code="not_host"), locked=True).broken == []
