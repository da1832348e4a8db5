"""Devices, profiles, proof of work and rate limits."""

import hashlib
import uuid

import pytest

from tests.harness.standin.raw import serving


async def test_a_device_holds_five_profiles_and_repeats_are_safe(client):
    cookie = await client.device()
    again = await client.request("POST", "/api/devices/", headers={"Cookie": cookie})
    assert (again.status, again.headers["Set-Cookie"].split(";")[0]) == (204, cookie)
    ids = [(await client.register(cookie)).body["id"] for _ in range(5)]
    assert (await client.register(cookie)).refusal == (409, "too_many_profiles")
    assert (await client.register(cookie, id=ids[0], name="Tèo 0042")).body["name"] == "Tèo 0042"
    assert (await client.register(await client.device(), id=ids[0])).refusal == (409, "id_taken")
    assert (await client.register("tohe.device=unknown")).refusal == (401, None)


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"avatar": "x"}, (400, "avatar_invalid")),
        ({"termsVersion": "v 1"}, (412, "terms_required")),
        ({"name": "Admin"}, (422, "name_refused")),
        ({"name": "Bot d17"}, (422, "name_refused")),
        ({"name": "x" * 25}, (422, "name_refused")),
        ({"name": " "}, (422, "name_refused")),
        ({"name": None}, (400, None)),
        ({"id": "7"}, (400, None)),
    ],
)
async def test_a_bad_profile_is_refused(client, fields, refusal):
    assert (await client.register(await client.device(), **fields)).refusal == refusal


@pytest.mark.parametrize(
    ("headers", "refusal"),
    [
        ({"X-Tohe-Device-Profile": "7"}, (403, "profile_required")),
        ({"X-Tohe-Device-Profile": str(uuid.UUID(int=1))}, (404, "device_profile_not_found")),
        ({"X-Tohe-Terms": "v2"}, (412, "terms_required")),
    ],
)
async def test_a_wrong_claim_fails_each_call_but_not_the_connection(client, headers, refusal):
    player = await client.player()
    player.headers.update(headers)
    assert (await player.request("GET", "/api/rooms/mine")).refusal == refusal
    completion = await (await player.connect()).invoke("Enter", str(uuid.uuid4()))
    assert completion["error"].endswith(f"'Enter' on the server. HubException: {refusal[1]}")


async def test_the_hub_wants_credentials_on_negotiate_and_on_the_upgrade(client):
    player = await client.player()
    negotiate, cookie = "/api/rooms/hub/negotiate", {"Cookie": player.headers["Cookie"]}
    assert (await client.request("POST", negotiate, headers=cookie)).status == 401
    by_query = await client.request("POST", f"{negotiate}?deviceProfile={player.id}&terms=v1", headers=cookie)
    assert (by_query.body["negotiateVersion"], "connectionToken" in by_query.body) == (0, False)
    assert (await player.request("POST", negotiate, headers={"Origin": "http://other.test"})).status == 403
    assert (await player.request("POST", negotiate, headers={"Origin": client.server.url})).status == 200
    token = (await player.negotiate())["connectionToken"]
    del player.headers["Cookie"]
    assert await player.upgrade_status(token) == 401


async def test_a_deleted_profile_leaves_its_tables_and_its_id_is_spent(client):
    table = await client.table(start=False)
    guest = table.players[1]
    assert (await guest.request("DELETE", f"/api/devices/profiles/{guest.id}")).status == 204
    assert (await table.room())["seatList"][1]["profileId"] is None
    assert (await client.register(guest.headers["Cookie"], id=guest.id)).refusal == (409, "id_taken")
    assert (await guest.request("GET", "/api/rooms/mine")).refusal == (404, "device_profile_not_found")


async def test_behind_https_the_cookie_has_the_host_prefix(client):
    reply = await client.request("POST", "/api/devices", headers={"X-Forwarded-Proto": "https"})
    assert reply.headers["Set-Cookie"].startswith("__Host-tohe.device=")
    assert "Secure" in reply.headers["Set-Cookie"]


async def test_a_proof_of_work_is_good_once(tmp_path):
    async with serving(tmp_path, "--proof-of-work") as client:
        cookie = await client.device()
        assert (await client.register(cookie)).refusal == (400, "proof_of_work_required")
        puzzle = (await client.request("GET", "/api/auth/challenge")).body
        number = next(
            number
            for number in range(puzzle["maxNumber"] + 1)
            if hashlib.sha256(f"{puzzle['salt']}{number}".encode()).hexdigest() == puzzle["challenge"]
        )
        proof = {"token": puzzle["token"], "number": number}
        made = await client.register(cookie, proof=proof)
        assert (await client.register(cookie, id=made.body["id"])).status == 200
        assert (await client.register(cookie, proof=proof)).refusal == (400, "proof_of_work_required")
        assert (await client.metrics())["standin_profiles_created_total"] == 1


async def test_the_platforms_limits_hold_for_each_address(tmp_path):
    async with serving(tmp_path, "--platform-limits") as client:
        player = await client.player()
        for method, path, left, usual in [
            ("POST", "/api/devices", 18, 204),
            ("GET", "/api/auth/challenge", 10, 200),
            ("GET", "/api/rooms/code/000000", 20, 404),
        ]:
            replies = [await player.request(method, path) for _ in range(left + 1)]
            assert [reply.status for reply in replies] == [usual] * left + [429]
            assert ("code" in replies[-1].body, "Retry-After" in replies[-1].headers) == (False, False)
            assert (
                await player.request(method, path, headers={"X-Forwarded-For": "10.0.0.1"})
            ).status == usual
        variant = await player.create(options={"points": "cards"})
        assert variant.body["errors"] == {"options.points": ["options_invalid"]}
