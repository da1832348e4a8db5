"""Every REST call and hub method, against the stand-in with proof of work on."""

import random

import pytest

from botclients.game import decide
from botclients.games import game_named
from botclients.rooms import (
    ClosedPush,
    IdentityMaker,
    LobbyChangedPush,
    PushDecoder,
    ReactionPush,
    Refused,
    RoomsApi,
    RoomSettings,
    RoomsHub,
    ViewPush,
    open_session,
)
from botclients.signalr import HubConnection, HubListener, HubSettings
from tests.support.badserver import until
from tests.support.standin import running_standin

GAME = game_named("tien-len")


class Inbox(HubListener):
    def __init__(self):
        self.pushes = []
        self._decoder = PushDecoder(GAME.view_type)

    def on_push(self, target, arguments):
        self.pushes.append(self._decoder.decode(target, arguments))

    def last(self, kind):
        return next((push for push in reversed(self.pushes) if isinstance(push, kind)), None)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("standin"), "--proof-of-work") as server:
        yield server


@pytest.fixture
async def api(server):
    async with open_session() as session:
        yield RoomsApi(session, server.url)


async def people(api, count):
    return await IdentityMaker(api, notify=pytest.fail).make(count)


async def hub_of(api, who):
    inbox = Inbox()
    connection = await HubConnection.open(
        api.session, api.hub_url, headers=who.headers, listener=inbox, settings=HubSettings()
    )
    return RoomsHub(connection), inbox


async def refusal(call):
    with pytest.raises(Refused) as refused:
        await call
    return refused.value.status, refused.value.code


async def test_the_lobby(api):
    await api.health()
    assert (await api.config()).proof_of_work
    host, guest, watcher = await people(api, 3)
    hub, inbox = await hub_of(api, watcher)
    await hub.watch_lobby(GAME.id)
    room = await api.create_room(host, GAME.id, RoomSettings(seats=3, spectators=True))
    assert await until(lambda: inbox.last(LobbyChangedPush)) == LobbyChangedPush(GAME.id)
    await hub.unwatch_lobby(GAME.id)

    assert room.id in [summary.id for summary in await api.list_rooms(guest, GAME.id)]
    assert (await api.room_by_code(guest, room.code)).id == (await api.get_room(guest, room.id)).id == room.id
    assert (await api.join(guest, room.id)).my_seat == 1
    assert [summary.taken for summary in await api.my_rooms(guest)] == [2]
    assert (await api.watch(watcher, room.id)).watchers == [watcher.profile_id]
    assert (await api.set_seat(host, room.id, 2, "easy")).seat_list[2].bot == "easy"
    changed = await api.change_room(host, room.id, turn_seconds=0, locked=True)
    assert (changed.turn_seconds, changed.locked) == (0, True)
    assert await refusal(api.start(guest, room.id)) == (403, "not_host")
    assert await refusal(api.invite(host, room.id, guest.profile_id)) == (403, "account_required")
    assert await api.invites(guest) == []

    await hub.enter(room.id)
    await api.leave(guest, room.id)
    await api.delete_profile(host)
    assert await until(lambda: inbox.last(ClosedPush)) == ClosedPush(room.id, "empty")
    assert await refusal(api.get_room(guest, room.id)) == (404, "http_404")
    await hub.connection.close()


async def test_a_hand_and_its_records(api):
    players = host, guest = await people(api, 2)
    room = await api.create_room(host, GAME.id, RoomSettings(seats=2, is_public=False))
    await api.join(guest, room.id)
    hubs, inboxes = zip(*[await hub_of(api, who) for who in players], strict=True)
    for hub in hubs:
        await hub.enter(room.id)
    await api.start(host, room.id)
    await hubs[1].react(room.id, "wave")
    assert await until(lambda: inboxes[0].last(ReactionPush)) == ReactionPush(room.id, 1, "wave")

    moves, view = 0, (await until(lambda: inboxes[0].last(ViewPush))).view
    while not view.over:
        inbox = inboxes[seat := view.turn]
        await until(lambda: (push := inbox.last(ViewPush)) and push.view.moves == view.moves)  # noqa: B023
        action = decide(GAME.strategy("easy"), inbox.last(ViewPush).view, random.Random(moves))
        assert await hubs[seat].act(room.id, action) is None
        moves, view = moves + 1, inbox.last(ViewPush).view

    assert len((await api.replay(guest, room.id, 1))["actions"]) == moves
    (entry,) = await api.history(host, GAME.id)
    assert entry.points == (await api.stats(host, GAME.id)).all_time.points == view.result.points[0]
    assert await hubs[0].act(room.id, {}) == "hand_in_progress"
    assert await hubs[0].next(room.id) is None
    for hub in hubs:
        await hub.exit(room.id)
        await hub.connection.close()
    assert not any(seat.connected for seat in (await api.get_room(host, room.id)).seat_list)


async def test_a_bad_setting_names_its_field(api):
    (host,) = await people(api, 1)
    with pytest.raises(Refused) as refused:
        await api.create_room(host, GAME.id, RoomSettings(bot_level="genius"))
    assert (refused.value.code, refused.value.field) == ("options_invalid", "botLevel")
    with pytest.raises(TypeError, match="turnSeconds"):
        await api.change_room(host, "any", turnSeconds=5)
