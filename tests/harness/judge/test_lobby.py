import pytest

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Role
from tests.support.histories import ROOM_ID, History, Observed


def watching():
    return Observed().add_client(1, "w", Role.LOBBY_WATCHER).answered("watch_lobby", connection=1).after(1)


def open_room(bot, asked_s_ago=0.5):
    return bot.see(seen.RoomOpened, ROOM_ID, True, bot.now - asked_s_ago)


def test_a_public_room_that_is_never_announced_is_reported_once_after_ten_seconds():
    bot = open_room(open_room(watching()).after(5)).see(seen.Pushed, 1, "Something")
    assert bot.wait(5).broken == []
    assert bot.wait(0.25).wait(1).broken == ["lobby"]


def test_an_announcement_may_come_before_or_after_the_creations_answer():
    before = open_room(watching().see(seen.Pushed, 1, "LobbyChanged"))
    after = open_room(watching()).see(seen.Pushed, 1, "LobbyChanged")
    assert [(it.wait(11).broken, it.ran("lobby")) for it in (before, after)] == [([], 1)] * 2


def test_an_announcement_from_before_the_room_was_asked_for_is_not_its_own():
    assert open_room(watching().see(seen.Pushed, 1, "LobbyChanged").after(1)).wait(11).broken == ["lobby"]


def test_no_announcement_is_due_of_a_room_asked_for_before_the_watch_began():
    assert open_room(watching(), asked_s_ago=1).wait(11).broken == []


@pytest.mark.parametrize(
    "stop",
    [
        lambda bot: bot.answered("unwatch_lobby", connection=1),
        lambda bot: bot.see(seen.ConnectionEnded, 1, EndReason.CLOSED, ""),
    ],
)
def test_no_announcement_is_due_once_the_watch_has_ended(stop):
    assert open_room(stop(open_room(watching()))).wait(11).broken == []


def test_a_private_room_is_forgotten_once_its_table_has_left():
    bot = (
        watching().see(seen.RoomOpened, ROOM_ID, False, 0.0).answered("list_rooms", body=[{"id": "another"}])
    )
    assert bot.see(seen.RoomLeft, ROOM_ID).answered("list_rooms", body=[{"id": ROOM_ID}]).broken == []


@pytest.mark.parametrize(
    ("listed", "loading", "broken", "ran"),
    [
        (ROOM_ID, False, [], 1),
        (ROOM_ID, True, [], 1),
        ("another", False, ["lobby"], 1),
        ("another", True, [], 0),
    ],
)
def test_an_open_public_room_is_listed_unless_rooms_are_loading(listed, loading, broken, ran):
    table = History(seed=None, public=True)
    (table.deploy() if loading else table).answered("list_rooms", body=[{"id": listed}])
    assert (table.broken, table.ran("lobby")) == (broken, ran)


def test_a_listed_private_room_is_reported():
    bot = watching().see(seen.RoomOpened, ROOM_ID, False, 0.0)
    (violation,) = bot.answered("list_rooms", body=[{"id": "another"}, {"id": ROOM_ID}]).violations
    assert (violation.check.name, violation.seen) == ("lobby", [ROOM_ID])


def test_an_announcement_from_the_moment_at_which_the_room_was_asked_for_is_its_own():
    assert open_room(watching().see(seen.Pushed, 1, "LobbyChanged"), asked_s_ago=0).wait(11).broken == []
