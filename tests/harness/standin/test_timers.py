"""The turn timer, server bots, takeover, the next deal and idle rooms."""

import pytest

from botclients.games import game_named
from harness.standin.store import stored_actions
from tests.harness.standin.raw import client_of, eventually, serving, simplest_action
from tests.support.standin import running_standin


@pytest.fixture(scope="module")
def quick_standin(tmp_path_factory):
    env = {"Rooms__GraceSeconds": 0.2, "Rooms__NextHandSeconds": 0.3}
    with running_standin(tmp_path_factory.mktemp("quick"), "--short-timers", env=env) as server:
        yield server


@pytest.fixture
async def quick(quick_standin):
    async with client_of(quick_standin) as client:
        yield client


async def test_the_turn_timer_plays_the_timeout_action(quick):
    before = stored_actions(quick.server.data)
    table = await quick.table(turnSeconds=1)
    for wire in table.wires:
        while len(wire.views) < 2:
            await wire.push("View")
    dealt, moved = table.wires[table.wires[0].views[0].view["turn"]].views[:2]
    assert 0 < dealt.turn_ms <= 1000
    assert moved.events[0]["combo"]["cards"] == simplest_action(dealt.view)["cards"]
    assert stored_actions(quick.server.data) == before


async def test_a_server_bot_takes_over_until_the_player_enters_again(quick):
    table = await quick.table(turnSeconds=60, botLevel="hard")
    away, stays = table.turn, table.wires[1 - table.turn]
    table.wires[away].abort()
    seat = (await stays.room(lambda room: room["seatList"][away]["bot"]))["seatList"][away]
    assert (seat["bot"], seat["connected"], seat["profileId"]) == ("hard", False, table.players[away].id)
    moved = await stays.view(lambda view: view["moves"] == 1)
    await stays.call("Act", table.id, simplest_action(moved.view))
    assert stays.views[-1].turn_ms is None
    back = await table.players[away].connect()
    assert (await back.call("Enter", table.id))["seatList"][away]["bot"] is None


async def test_no_takeover_for_one_who_never_entered_or_where_the_host_said_no(quick):
    refusing = await quick.table(botsTakeOver=False)
    await refusing.wires[1].call("Exit", refusing.id)
    table = await quick.table(start=False, seats=3)
    await (await quick.player()).request("POST", f"/api/rooms/{table.id}/join")
    await table.start()
    await table.wires[1].call("Exit", table.id)
    room = await table.wires[0].room(lambda room: room["seatList"][1]["bot"])
    assert (room["seatList"][2]["bot"], (await refusing.room())["seatList"][1]["bot"]) == (None, None)


async def test_the_next_deal_comes_by_itself_only_if_a_player_is_connected(quick):
    deserted, table = await quick.table(), await quick.table()
    await deserted.play_to_last_action()
    turn, action = deserted.turn, deserted.action
    await deserted.wires[1 - turn].call("Exit", deserted.id)
    wire = deserted.wires[turn]
    await wire.send(wire.invocation("Act", deserted.id, action), wire.invocation("Exit", deserted.id))
    await wire.catch_up()
    await table.play_out()
    await eventually(lambda: _has_hand(table, 2))
    assert (await deserted.room())["status"] == "between"


async def _has_hand(table, hand):
    return (await table.room())["hand"] == hand


async def test_a_bot_finishes_a_leavers_hand_and_then_gives_way_to_a_newcomer(tmp_path):
    async with serving(tmp_path, "--short-timers", Rooms__NextHandSeconds=60) as client:
        table = await client.table()
        await table.play_to_last_action()
        seat, path = table.turn, f"/api/rooms/{table.id}"
        leaver, stayer = table.players[seat], table.players[1 - seat]
        await leaver.request("POST", f"{path}/leave")
        ended = await table.wires[1 - seat].room(lambda room: room["status"] == "between")
        replay = await stayer.get(f"{path}/hands/1")
        assert (replay["seats"][seat]["bot"], game_named("tien-len").audit(replay)) == ("normal", None)
        assert (await leaver.request("GET", f"{path}/hands/1")).status == 404
        joined = (await (await client.player()).request("POST", f"{path}/join")).body
        assert (joined["mySeat"], joined["scores"]) == (seat, ended["scores"])


async def test_a_room_with_nobody_connected_closes(tmp_path):
    async with serving(tmp_path, Rooms__IdleMinutes=0.02) as client:
        kept = await client.table(1, start=False)
        table = await client.table(1, start=False, spectators=True)
        watcher = await client.player()
        await watcher.request("POST", f"/api/rooms/{table.id}/watch")
        wire = await watcher.connect()
        await wire.call("Enter", table.id)
        await table.wires[0].call("Exit", table.id)
        assert await wire.push("Closed") == [table.id, "idle"]
        assert (await kept.room())["status"] == "waiting"
