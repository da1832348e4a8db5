"""What survives a kill, and what a client must not assume."""

import sqlite3
from contextlib import closing

from harness.standin.store import DATABASE, stored_actions
from tests.harness.standin.raw import PASS, serving


async def test_a_live_hand_is_rebuilt_and_played_to_its_end(tmp_path):
    async with serving(tmp_path) as client:
        table = await client.table(3, spectators=True)
        await (await client.player()).request("POST", f"/api/rooms/{table.id}/watch")
        await table.step(5)
        before = [table.view(seat) for seat in range(3)]
        await client.restart()
        assert stored_actions(client.server.data) == 5
        await table.enter_all()
        assert [wire.views[-1][1:4] for wire in table.wires] == [(view, [], 0) for view in before]
        points = (await table.play_out())["points"]
        room = await table.room()
        assert (room["scores"], room["watchers"]) == (points, [])


async def test_the_first_player_back_between_hands_deals_alone_and_seeded_deals_do_not_repeat(tmp_path):
    async with serving(tmp_path, "--seed", 7) as client, serving(tmp_path, "--seed", 7) as twin:
        table = await client.table()
        first_deal = table.view(0)["hand"]
        assert (await twin.table()).view(0)["hand"] == first_deal
        winner = (await table.play_out())["ranking"][0]
        await client.restart()
        del table.players[1]
        await table.enter_all()
        assert table.view(0)["over"]
        await table.wires[0].call("Next", table.id)
        assert (table.view(0)["moves"], table.turn) == (0, winner)
        assert table.view(0)["hand"] != first_deal


async def test_a_room_is_unknown_until_it_is_loaded(tmp_path):
    async with serving(tmp_path, StandIn__RoomLoadMs=60_000) as client:
        table = await client.table()
        await client.restart()
        wire = await table.host.connect()
        assert (await client.request("GET", "/api/health")).status == 200
        assert ((await table.room())["status"], await table.host.get("/api/rooms/mine")) == (404, [])
        assert await wire.call("Enter", table.id) is None
        assert await wire.call("Act", table.id, PASS) == "room_not_found"


async def test_a_restart_mid_hand_starts_every_grace_period(tmp_path):
    async with serving(tmp_path, Rooms__GraceSeconds=0.5) as client:
        table = await client.table()
        await client.restart()
        del table.players[1]
        await table.enter_all()
        seats = (await table.room())["seatList"]
        if seats[1]["bot"] is None:
            seats = (await table.wires[0].room(lambda room: room["seatList"][1]["bot"]))["seatList"]
        assert [seat["bot"] for seat in seats] == [None, "normal"]


async def test_a_hand_that_cannot_be_rebuilt_closes_only_its_own_room(tmp_path):
    async with serving(tmp_path) as client:
        broken, sound = await client.table(), await client.table()
        await broken.step()
        client.server.kill()
        with closing(sqlite3.connect(client.server.data / DATABASE)) as db, db:
            db.execute("UPDATE actions SET seat = 1 - seat")
        await client.restart()
        await sound.enter_all()
        assert (await broken.room())["status"] == 404
