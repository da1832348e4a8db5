"""Hands over the hub: who is sent what, in which order, and what is kept of them."""

import asyncio
import uuid

import pytest
from pysignalr.client import SignalRClient

from botclients.games import game_named
from tests.harness.standin.raw import PASS, PATIENCE_S, serving, simplest_action


def kinds(records):
    return [record.get("target", "completion") for record in records if record["type"] in (1, 3)]


async def test_a_deal_is_the_room_and_then_the_views(client):
    table = await client.table(start=False)
    await table.catch_up()
    wire = table.wires[1]
    wire.log.clear()
    await table.start()
    assert kinds(wire.log) == ["Room", "View", "completion"]
    room, dealt = wire.pushes("Room")[0][0], wire.views[0]
    assert (room["status"], room["hand"], room["handSeats"], room["mySeat"]) == ("playing", 1, [0, 1], None)
    assert (dealt.events, dealt.seq, dealt.turn_ms, len(dealt.view["hand"])) == ([], 1, None, 13)


async def test_a_hand_ends_with_views_then_the_room_then_the_completion(client):
    table = await client.table()
    await table.play_to_last_action()
    wire, action = table.wires[table.turn], table.action
    wire.log.clear()
    assert await wire.call("Act", table.id, action) is None
    assert kinds(wire.log) == ["View", "Room", "completion"]
    room = wire.pushes("Room")[0][0]
    assert (room["status"], room["scores"]) == ("between", wire.views[0].view["result"]["points"])
    assert await wire.call("Act", table.id, PASS) == "hand_in_progress"


async def test_replay_history_and_statistics_agree_with_the_hands(client):
    table = await client.table(3)
    first = await table.play_out()
    await table.start()
    second = await table.play_out()
    player, path = table.players[1], f"/api/rooms/{table.id}/hands"
    for each in table.players:
        await each.request("POST", f"/api/rooms/{table.id}/leave")

    replay = await player.get(f"{path}/2")
    assert game_named("tien-len").audit(replay) is None
    assert (replay["result"], replay["mySeat"]) == (second, 1)
    assert replay["carry"] == {"leader": first["ranking"][0]}
    history = await player.get("/api/rooms/history?game=tien-len")
    assert [
        (line["hand"], line["seat"], line["place"], line["points"], line["players"]) for line in history
    ] == [
        (hand, 1, result["ranking"].index(1), result["points"][1], 3)
        for hand, result in [(2, second), (1, first)]
    ]
    totals = {
        "hands": 2,
        "firsts": [first["ranking"][0], second["ranking"][0]].count(1),
        "points": first["points"][1] + second["points"][1],
    }
    assert await player.get("/api/rooms/stats?game=tien-len") == {
        "allTime": totals,
        "week": totals,
        "account": [],
    }
    assert (await player.request("GET", f"{path}/3")).refusal == (404, None)
    assert (await (await client.player()).request("GET", f"{path}/2")).refusal == (404, None)
    assert [view.seq for view in table.wires[1].views] == list(range(1, len(table.wires[1].views) + 1))


async def test_act_gives_the_first_refusal_that_applies(client):
    table = await client.table()
    stranger = await (await client.player()).connect()
    nowhere = str(uuid.uuid4())
    assert await stranger.call("Act", nowhere, "x" * 4095) == "action_invalid"
    assert await stranger.call("Act", nowhere, "x" * 4094) == "room_not_found"
    assert await stranger.call("Act", table.id, PASS) == "not_seated"
    assert await stranger.call("Enter", table.id) is None
    assert await stranger.call("Next", table.id) == "not_seated"
    assert await stranger.call("Next", nowhere) == "room_not_found"
    assert await table.wires[1 - table.turn].call("Act", table.id, PASS) == "not_your_turn"
    assert await table.wires[table.turn].call("Act", table.id, PASS) == "must_lead"
    assert await table.wires[table.turn].call("Act", table.id, None) == "not_a_combo"


async def test_enter_repeats_the_view_to_each_connection_of_a_profile(client):
    table = await client.table()
    await table.step()
    second = await table.host.connect()
    room = await second.call("Enter", table.id)
    assert (kinds(second.log[1:]), room["mySeat"]) == (["Room", "View", "completion"], 0)
    assert second.views == [table.wires[0].views[-1]._replace(events=[])]
    await table.step()
    assert await second.view(lambda view: view["moves"] == 2) == table.wires[0].views[-1]
    await second.call("Exit", table.id)
    await table.step()
    await second.catch_up()
    assert len(second.views) == 2
    assert (await table.room())["seatList"][0]["connected"]


async def test_watchers_see_no_cards_and_a_late_joiner_waits_for_the_deal(client):
    table = await client.table(seats=3, botsFill=False, spectators=True)
    wires = []
    for way in ("watch", "join"):
        player = await client.player()
        await player.request("POST", f"/api/rooms/{table.id}/{way}")
        wires.append(await player.connect())
        await wires[-1].call("Enter", table.id)
    watcher, joiner = wires
    assert await joiner.call("Act", table.id, PASS) == "not_seated"
    await table.play_out()
    await watcher.catch_up()
    assert {(each.view["seat"], len(each.view["hand"])) for each in watcher.views} == {(None, 0)}
    assert len(watcher.views) == len(table.wires[0].views)
    await table.start()
    await joiner.catch_up()
    assert [each.view["seat"] for each in joiner.views] == [None, 2]


async def test_game_seats_skip_empty_room_seats(client):
    table = await client.table(3, start=False, botsFill=False)
    await table.players.pop(1).request("POST", f"/api/rooms/{table.id}/leave")
    gone = table.wires.pop(1)
    await table.start()
    for name in ("nope", "wave", "gg"):
        await table.wires[1].call("React", table.id, name)
    points = (await table.play_out())["points"]
    room = await table.room()
    assert (room["handSeats"], room["scores"]) == ([0, 2], [points[0], 0, points[1]])
    assert table.wires[0].pushes("Reaction") == [[table.id, 1, "wave"]]
    await gone.room(lambda pushed: pushed["status"] == "between")
    assert gone.views == []


async def test_next_deals_once_every_connected_player_is_ready(client):
    table = await client.table(3, botsFill=False)
    await table.wires[0].call("Next", table.id)
    await table.play_out()
    await table.wires[2].call("Exit", table.id)
    assert await table.wires[1].call("Next", table.id) is None
    assert [seat["ready"] for seat in (await table.room())["seatList"]] == [False, True, False]
    await table.wires[0].call("Next", table.id)
    assert (await table.room())["hand"] == 2


async def test_next_needs_two_seats(client):
    table = await client.table(botsFill=False)
    await table.play_out()
    await table.players[1].request("POST", f"/api/rooms/{table.id}/leave")
    assert await table.wires[0].call("Next", table.id) == "not_enough_players"


async def test_an_instant_win_is_a_deal_and_an_end_at_once(tmp_path):
    async with serving(tmp_path, "--seed", 1) as client:
        host = await client.player()
        wire = await host.connect()
        for _ in range(500):
            room_id = (await host.create(options={})).body["id"]
            await wire.call("Enter", room_id)
            wire.log.clear()
            if (await host.request("POST", f"/api/rooms/{room_id}/start")).body["status"] == "between":
                break
            await host.request("POST", f"/api/rooms/{room_id}/leave")
        await wire.catch_up()
        assert kinds(wire.log) == ["Room", "View", "Room", "completion"]
        assert [room["status"] for (room,) in wire.pushes("Room")] == ["playing", "between"]
        assert (wire.views[0].view["over"], wire.views[0].events) == (True, [])
        assert (await host.get(f"/api/rooms/{room_id}/hands/1"))["actions"] == []


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_pysignalr_enters_and_acts(client):
    table = await client.table()
    hub = SignalRClient(f"{client.server.url}/api/rooms/hub", headers=table.players[table.turn].headers)
    opened, views, completions = asyncio.Queue(), asyncio.Queue(), asyncio.Queue()
    hub.on_open(lambda: opened.put(True))
    hub.on("View", views.put)
    running = asyncio.create_task(hub.run())
    try:
        async with asyncio.timeout(PATIENCE_S):
            await opened.get()
            await hub.send("Enter", [table.id], completions.put)
            assert (await completions.get()).result["mySeat"] == table.turn
            await hub.send("Act", [table.id, simplest_action((await views.get())[1])], completions.put)
            assert (await views.get())[1]["moves"] == 1
            done = await completions.get()
            assert (done.result, done.error) == (None, None)
    finally:
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
