"""Who gets into a room, invitations and the account's board."""

import pytest

from tests.harness.standin.families import apply, confirm, mailed_code, new_address, parent_of
from tests.harness.standin.raw import Table, eventually, serving

ADMITTED = (200, None)
NO_PERMISSION = (403, "parent_permission")


async def room_of(host, *guests, **setup):
    room = (await host.create(spectators=True, **setup)).body["id"]
    for guest in guests:
        assert await ask(guest, room, "join") == ADMITTED
    return room


async def ask(who, room, call, body=None):
    reply = await who.request("POST", f"/api/rooms/{room}/{call}", body)
    return reply.refusal if reply.status >= 400 else (reply.status, None)


async def invite(sender, room, guest):
    return await ask(sender, room, "invite", {"profileId": guest.id})


async def invitations(who):
    return [it["roomId"] for it in await who.get("/api/rooms/invites")]


async def patch(who, room, **fields):
    return (await who.request("PATCH", f"/api/rooms/{room}", fields)).body


async def members(who, room):
    seen = await who.get(f"/api/rooms/{room}")
    return [seat["profileId"] for seat in seen["seatList"] if seat["profileId"]] + seen["watchers"]


async def is_listed(who, room):
    return room in [it["id"] for it in await who.get("/api/rooms?game=tien-len")]


async def play_a_hand(*players):
    table = Table(players, stateful=False)
    table.id = await room_of(*players, seats=len(players))
    await table.enter_all()
    await table.start()
    return table.id, await table.play_out()


@pytest.mark.parametrize(
    ("entry", "refusals"),
    [
        ("named", {"child": "parent_permission"}),
        ("account", {"child": "parent_permission", "device": "account_required"}),
        ("own", {"stranger": "room_account_only", "device": "room_account_only"}),
    ],
)
async def test_the_door_holds_for_joining_watching_reading_and_the_lobby(client, entry, refusals):
    parent = await parent_of(client)
    cast = {
        "child": await parent.relative("6-8"),
        "allowed": await parent.relative("13-17", allowed=True),
        "stranger": await parent_of(client),
        "device": await client.player(),
    }
    room = await room_of(parent, entry=entry)
    assert (await parent.get(f"/api/rooms/{room}"))["accountOnly"] == (entry == "own")
    for name, who in cast.items():
        assert await is_listed(who, room) == (name not in refusals)
        assert (await who.request("GET", f"/api/rooms/{room}")).status == (404 if name in refusals else 200)
        for call in ("watch", "join"):
            assert await ask(who, room, call) == ((403, refusals[name]) if name in refusals else ADMITTED)


async def test_the_youngest_band_is_barred_from_the_game(client):
    parent = await parent_of(client)
    toddler, room = await parent.relative("3-5", allowed=True), await room_of(parent, entry="own")
    assert await toddler.get("/api/rooms?game=tien-len") == []
    refusals = [(await toddler.create()).refusal, *[await ask(toddler, room, it) for it in ("join", "watch")]]
    assert refusals == [(403, "game_too_young")] * 3
    await parent.change(toddler, ageBand="6-8")
    assert await ask(toddler, room, "join") == ADMITTED


async def test_a_restricted_childs_room_is_always_own(client):
    child = await (await parent_of(client)).relative("6-8")
    room = (await child.create(entry="named")).body
    assert room["entry"] == (await patch(child, room["id"], entry="account"))["entry"] == "own"


async def test_a_new_entry_removes_players_and_watchers_and_own_follows_the_host(client):
    first, second = await parent_of(client), await parent_of(client)
    devices, relative = [await client.player() for _ in range(2)], await first.relative()
    room = await room_of(first, second, relative, devices[0])
    await ask(devices[1], room, "watch")
    await patch(first, room, entry="account")
    assert await members(first, room) == [first.id, second.id, relative.id]
    assert await devices[0].get("/api/rooms/mine") == []
    await ask(first, room, "leave")
    await patch(second, room, entry="own")
    assert await members(second, room) == [second.id]
    assert await ask(first, room, "join") == (403, "room_account_only")


async def test_switching_off_takes_a_child_from_every_room_but_its_familys(client):
    parent, stranger = await parent_of(client), await parent_of(client)
    child = await parent.relative("9-12", allowed=True)
    own, played = await room_of(parent, child, entry="own"), await room_of(child, stranger)
    await ask(child, played, "start")
    await ask(child, watched := await room_of(stranger), "watch")
    await parent.change(child, playWithOthers=False)
    assert await members(parent, own) == [parent.id, child.id]
    assert await members(stranger, played) == await members(stranger, watched) == [stranger.id]


@pytest.mark.parametrize("call", ["join", "watch"])
async def test_opening_an_own_room_lets_no_outsider_reach_a_restricted_child(client, call):
    parent, stranger, device = await parent_of(client), await parent_of(client), await client.player()
    child, adult = await parent.relative("6-8"), await parent.relative()
    await ask(child, room := await room_of(parent, entry="own"), call)
    await patch(parent, room, entry="named")
    assert await invite(parent, room, stranger) == (204, None)
    assert await ask(adult, room, "join") == ADMITTED
    await ask(parent, room, "leave")
    for outsider in (stranger, device):
        assert [await ask(outsider, room, it) for it in ("join", "watch")] == [NO_PERMISSION] * 2
        assert not await is_listed(outsider, room)
    await ask(child, room, "leave")
    assert await ask(stranger, room, "join") == ADMITTED


async def test_the_defect_child_admitted_keeps_out_only_devices(tmp_path):
    async with serving(tmp_path, "--defect", "child-admitted") as client:
        parent, stranger = await parent_of(client), await parent_of(client)
        room = await room_of(parent, child := await parent.relative("6-8"), entry="own")
        await patch(parent, room, entry="named")
        assert await ask(await client.player(), room, "join") == NO_PERMISSION
        assert await ask(stranger, room, "join") == ADMITTED
        assert await members(parent, room) == [parent.id, child.id, stranger.id]


async def test_an_invitation_lifts_the_lock_and_the_404_until_it_is_used_or_its_sender_leaves(client):
    host, sender, guest = [await parent_of(client) for _ in range(3)]
    room = await room_of(host, sender, isPublic=False)
    await patch(host, room, locked=True)
    await invite(sender, room, guest)
    assert await invitations(guest) == [room]
    await ask(sender, room, "leave")
    assert (await invitations(guest), await ask(guest, room, "join")) == ([], (403, "room_locked"))
    await invite(host, room, guest)
    assert await members(guest, room) == [host.id]
    assert await ask(guest, room, "join") == ADMITTED
    await ask(guest, room, "leave")
    assert (await invitations(guest), await ask(guest, room, "join")) == ([], (403, "room_locked"))


async def test_who_can_be_invited(client):
    parent, other, device = await parent_of(client), await parent_of(client), await client.player()
    child, their_child = await parent.relative("6-8"), await other.relative("13-17", allowed=True)
    room = await room_of(parent, device)
    assert await invite(device, room, other) == (403, "account_required")
    assert await invite(parent, room, parent) == (403, "not_in_account")
    assert [await invite(parent, room, it) for it in (device, their_child)] == [
        (404, "profile_not_found")
    ] * 2
    assert await invite(other, room, parent) == (404, "not_seated")
    assert await invite(parent, room, child) == (204, None)
    assert await ask(child, room, "join") == NO_PERMISSION
    assert await invite(child, await room_of(child), other) == (403, "room_account_only")
    await other.change(other, invites="played-with")
    assert await invite(parent, room, other) == (403, "invites_closed")
    await play_a_hand(other, parent)
    assert await invite(parent, room, other) == (204, None)
    await other.change(other, invites="account")
    assert await invite(parent, room, other) == (403, "invites_closed")


async def test_the_limits_on_invitations_spare_the_senders_own_account(tmp_path):
    async with serving(
        tmp_path, Rooms__InvitationsPerHour=2, Rooms__InvitationsWaitingPerProfile=1
    ) as client:
        parent, guest = await parent_of(client), await parent_of(client)
        one, two = await room_of(parent), await room_of(parent)
        answers = [await invite(parent, room, guest) for room in (one, two, one, one)]
        assert answers == [(204, None), (429, "invitee_limit"), (204, None), (429, "invite_limit")]
        assert await invite(parent, one, await parent.relative()) == (204, None)


async def test_the_board_has_the_accounts_profiles_that_played_by_points(client):
    parent, stranger = await parent_of(client), await parent_of(client)
    players = [parent, await parent.relative(), await parent.relative("9-12", allowed=True)]
    idle = await parent.relative()
    _, result = await play_a_hand(*players, stranger)
    board = (await idle.get("/api/rooms/stats?game=tien-len"))["account"]
    assert {it["profileId"]: (it["hands"], it["firsts"], it["points"]) for it in board} == {
        who.id: (1, result["ranking"][0] == seat, result["points"][seat]) for seat, who in enumerate(players)
    }
    assert [it["points"] for it in board] == sorted(result["points"][:3], reverse=True)


async def test_a_restart_keeps_sessions_codes_and_the_door_and_ends_invitations(tmp_path):
    async with serving(tmp_path, StandIn__RoomLoadMs=300) as client:
        parent, stranger = await parent_of(client), await parent_of(client)
        child, allowed = await parent.relative("6-8"), await parent.relative("9-12", allowed=True)
        opened, mixed = await room_of(parent, child, entry="own"), await room_of(stranger, allowed)
        await patch(parent, opened, entry="named")
        await invite(stranger, mixed, parent)
        attempt = await apply(client, email := new_address())
        await client.restart()
        await parent.change(allowed, playWithOthers=False)  # Its room is not loaded yet.
        await eventually(lambda: is_listed(stranger, mixed))
        assert await members(stranger, mixed) == [stranger.id]
        assert (await (await child.connect()).call("Enter", opened))["mySeat"] == 1
        assert await ask(stranger, opened, "join") == NO_PERMISSION
        assert await invitations(parent) == []
        assert (await confirm(client, attempt, await mailed_code(client, email))).status == 200
