"""Rooms over REST."""

import pytest


def occupants(room):
    return [seat["profileId"] or seat["bot"] for seat in room["seatList"]]


async def test_a_room_takes_the_defaults_and_drops_unknown_options(client):
    host = await client.player()
    body = {"gameId": "tien-len", "options": {"cong": False, "jokers": True}, "colour": "red"}
    room = (await host.request("POST", "/api/rooms/", body)).body
    expected = {"status": "waiting", "seats": 4, "turnSeconds": 20, "mySeat": 0, "hand": 0, "handSeats": []}
    assert {field: room[field] for field in expected} == expected
    assert (room["options"]["cong"], room["options"]["points"], "jokers" in room["options"]) == (
        False,
        "full",
        False,
    )
    assert (await host.create()).status == 200
    assert (await host.create()).refusal == (409, "too_many_rooms")


@pytest.mark.parametrize(
    ("setup", "refusal", "field"),
    [
        ({"seats": 5}, (400, None), "seats"),
        ({"botLevel": "expert"}, (400, None), "botLevel"),
        ({"entry": "anyone"}, (400, None), "entry"),
        ({"options": {"cong": 3}}, (400, None), "options.cong"),
        ({"turnSeconds": 121}, (400, None), "TurnSeconds"),
        ({"seats": 9}, (400, None), "Seats"),
        ({"gameId": None}, (400, None), "GameId"),
        ({"options": {"instantWins": ["dragon", "dragon"]}}, (400, None), "options.instantWins"),
        ({"seats": "4"}, (400, None), None),
        ({"entry": "account"}, (403, "account_required"), None),
        ({"gameId": "chess"}, (400, "game_not_rooms"), None),
    ],
)
async def test_a_bad_creation_is_refused(client, setup, refusal, field):
    reply = await (await client.player()).create(**setup)
    assert (reply.refusal, next(iter(reply.body.get("errors", [None])))) == (refusal, field)
    assert reply.headers["Content-Type"] == "application/problem+json"


async def test_requests_of_the_wrong_shape(client):
    player = await client.player()
    as_json = {"Content-Type": "application/json"}
    assert (await player.request("POST", "/api/rooms", data="{}")).status == 415
    assert (await player.request("POST", "/api/rooms", headers=as_json, data="{")).refusal == (400, None)
    assert (await player.request("GET", "/api/rooms")).refusal == (400, None)
    assert (await player.request("GET", "/api/rooms/nowhere")).refusal == (404, None)
    assert (await player.request("POST", "/api/rooms/nowhere/invite", {})).refusal == (404, None)
    path = f"/api/rooms/{(await player.create()).body['id']}/invite"
    assert (await player.request("POST", path, {})).refusal == (403, "account_required")
    assert await player.get("/api/rooms/invites") == []


async def test_a_private_room_is_found_by_code_and_joined_by_id(client):
    host, guest = await client.player(), await client.player()
    private = (await host.create(isPublic=False)).body
    public = (await host.create()).body
    code, path = private["code"], f"/api/rooms/{private['id']}"
    assert (await guest.request("GET", path)).status == 404
    assert (await guest.get(f"/api/rooms/code/{code[:3]}-{code[3:]}"))["mySeat"] is None
    assert private["id"] not in [room["id"] for room in await guest.get("/api/rooms?game=tien-len")]
    for _ in range(2):
        assert (await guest.request("POST", f"{path}/join")).body["mySeat"] == 1
    listed = await guest.get("/api/rooms?game=tien-len")
    assert [(room["id"], room["mine"], room["taken"]) for room in listed[:2]] == [
        (private["id"], True, 2),
        (public["id"], False, 1),
    ]
    assert await guest.get("/api/rooms/mine") == listed[:1]


async def test_only_the_host_changes_a_room_and_only_between_hands(client):
    table = await client.table(start=False, seats=3, botsFill=False)
    host, guest, path = table.host, table.players[1], f"/api/rooms/{table.id}"
    calls = [("PATCH", path, {}), ("PUT", f"{path}/seats/2", {"bot": "easy"}), ("POST", f"{path}/start")]
    for call in calls:
        assert (await guest.request(*call)).refusal == (403, "not_host")
    assert (await host.request("PATCH", path, {"seats": 5})).refusal == (400, "options_invalid")
    assert (await host.request("PUT", f"{path}/seats/0", {"bot": None})).refusal == (400, "options_invalid")
    assert occupants((await host.request("PUT", f"{path}/seats/1", {"bot": None})).body) == [
        host.id,
        None,
        None,
    ]
    assert (await host.request("POST", f"{path}/start")).refusal == (409, "not_enough_players")
    changed = (await host.request("PATCH", path, {"locked": True, "seats": 4, "botLevel": "hard"})).body
    assert (changed["scores"], changed["options"]["instantWins"]) == ([0] * 4, [])
    assert (await guest.request("POST", f"{path}/join")).refusal == (403, "room_locked")
    assert (await guest.request("POST", f"{path}/watch")).refusal == (403, "spectators_off")
    assert (await guest.request("POST", f"{path}/leave")).refusal == (404, "not_seated")
    for call in calls:
        assert (await host.request(*call)).status == 200
    for call in calls:
        assert (await host.request(*call)).refusal == (409, "hand_in_progress")


async def test_leaving_hands_on_the_seat_and_the_host_role_and_at_last_closes_the_room(client):
    table = await client.table()
    host, guest, path = table.host, table.players[1], f"/api/rooms/{table.id}"
    assert (await host.request("POST", f"{path}/leave")).status == 204
    room = await guest.get(path)
    assert (room["hostProfileId"], occupants(room)) == (guest.id, ["normal", guest.id])
    assert (await host.request("POST", f"{path}/join")).refusal == (409, "room_full")
    await guest.request("POST", f"{path}/leave")
    assert await table.wires[0].push("Closed") == [table.id, "empty"]
    assert (await guest.request("POST", f"{path}/join")).refusal == (404, None)


async def test_the_lobby_hears_of_each_change_until_it_stops_watching(client):
    wire = await (await client.player()).connect()
    await wire.call("WatchLobby", "tien-len")
    table = await client.table()
    await table.play_out()
    await wire.call("UnwatchLobby", "tien-len")
    await table.start()
    await wire.catch_up()
    assert wire.pushes("LobbyChanged") == [["tien-len"]] * len(["create", "join", "deal", "end"])
