"""Registering, sessions and an account's profiles."""

import hashlib

import pytest

from tests.harness.standin.families import (
    PASSWORD,
    Member,
    apply,
    confirm,
    log_in,
    mailed_code,
    new_address,
    parent_of,
)
from tests.harness.standin.raw import eventually, serving


async def test_the_mailed_code_makes_an_account_with_one_active_adult(client):
    attempt = await apply(client, email := new_address())
    assert attempt.status == 202
    assert (await log_in(client, email)).refusal == (401, "invalid_credentials")
    assert (await apply(client, email.upper())).refusal == (429, "code_cooldown")
    assert (await confirm(client, attempt, "wrong")).refusal == (400, "code_invalid")
    reply = await confirm(client, attempt, code := await mailed_code(client, email))
    (profile,) = reply.body["profiles"]
    assert (profile["id"], profile["kind"]) == (reply.body["activeProfileId"], "adult")
    assert reply.headers["Set-Cookie"].startswith("tohe.session=")
    assert await Member(client, reply).get("/api/auth/me") == reply.body == (await log_in(client, email)).body
    assert (await client.request("GET", "/api/auth/me")).status == 204
    assert (await confirm(client, attempt, code)).refusal == (400, "attempt_closed")


async def test_five_wrong_codes_close_an_attempt_and_ten_wrong_passwords_lock_an_account(client):
    attempt = await apply(client, email := new_address())
    assert {(await confirm(client, attempt, "x")).body["code"] for _ in range(5)} == {"code_invalid"}
    assert (await confirm(client, attempt, await mailed_code(client, email))).body["code"] == "attempt_closed"
    email = (await parent_of(client)).email
    assert [(await log_in(client, email, "x")).status for _ in range(10)] == [401] * 9 + [429]
    assert (await log_in(client, email)).refusal == (429, "locked_out")


@pytest.mark.parametrize(
    ("field", "value"),
    [("email", "nobody"), ("password", "7 chars"), ("displayName", "admin"), ("acceptTerms", False)],
)
async def test_a_bad_application_names_its_field(client, field, value):
    reply = await apply(client, **{"email": new_address(), field: value})
    assert (reply.status, list(reply.body["errors"])) == (400, [field])


@pytest.mark.parametrize(
    ("flags", "shown", "refusal"),
    [
        (["--registration-closed"], {"registration": "closed"}, (403, "registration_closed")),
        (["--no-email", "--proof-of-work"], {"email": False}, (503, "email_unavailable")),
        (["--no-password-sign-in", "--no-email"], {"passwordSignIn": False}, (403, "method_disabled")),
    ],
)
async def test_a_switch_shows_in_the_config_and_refuses_registration(tmp_path, flags, shown, refusal):
    async with serving(tmp_path, "--no-mailpit", *flags) as client:
        assert shown.items() <= (await client.request("GET", "/api/config")).body.items()
        assert (await apply(client, new_address())).refusal == refusal
        assert (await client.request("GET", "/api/v1/search?query=to:a@bots.test")).status == 404


async def test_proof_of_work_slow_mail_and_the_three_limits(tmp_path):
    settings = {"Identity__AuthRequestsPerMinute": 3, "Email__PollInterval": "00:00:00.1"}
    async with serving(tmp_path, "--proof-of-work", **settings) as client:
        email = new_address()
        assert (await apply(client, email)).refusal == (400, "proof_of_work_required")
        asked = (await client.request("GET", "/api/auth/challenge")).body
        number = next(
            it
            for it in range(asked["maxNumber"] + 1)
            if hashlib.sha256(f"{asked['salt']}{it}".encode()).hexdigest() == asked["challenge"]
        )
        attempt = await apply(client, email, proof={"token": asked["token"], "number": number})
        assert (await log_in(client, email)).refusal == (429, None)
        code = await eventually(lambda: mailed_code(client, email))
        parent = Member(client, await confirm(client, attempt, code))
        assert [(await parent.choose(parent.id)).status for _ in range(4)] == [200, 200, 200, 429]


async def test_profiles_change_only_behind_the_gate_which_a_choice_shuts(client):
    parent = await parent_of(client)
    chosen = Member(client, await parent.choose(parent.id))
    assert (await chosen.add_profile()).refusal == (403, "parent_gate_required")
    wrong = await chosen.request("POST", "/api/session/step-up", {"password": PASSWORD + "!"})
    assert wrong.refusal == (403, "password_invalid")
    gate = "POST", "/api/session/parent-gate"
    assert (await chosen.request(*gate, {"pin": "123456"})).refusal == (409, "manage_pin_not_set")
    await parent.request("PUT", "/api/account/manage-pin", {"pin": "123456"})
    assert (await chosen.request(*gate, {"pin": "654321"})).refusal == (403, "pin_invalid")
    opened = Member(client, await chosen.request(*gate, {"pin": "123456"}))
    child = (await opened.add_profile(ageBand="6-8", pin="1234")).body["profiles"][-1]
    assert (child["kind"], child["playWithOthers"], child["invites"]) == ("child", False, "account")
    assert (await opened.request("DELETE", "/api/account")).refusal == (403, "step_up_required")
    assert (await opened.choose(child["id"])).refusal == (403, "pin_required")
    assert (await opened.choose(child["id"], pin="4321")).refusal == (403, "pin_invalid")
    assert (await opened.choose(child["id"], pin="1234")).body["activeProfileId"] == child["id"]


async def test_an_account_has_one_to_five_profiles_and_no_say_over_others(client):
    parent, stranger = await parent_of(client), await parent_of(client)
    assert (await parent.request("DELETE", f"/api/profiles/{parent.id}")).refusal == (409, "last_profile")
    child, *_ = [await parent.relative("6-8") for _ in range(4)]
    assert (await parent.add_profile()).body["errors"] == {"": ["too_many_profiles"]}
    assert list((await parent.change(child, invites="anyone")).body["errors"]) == ["invites"]
    assert list((await parent.change(parent, ageBand="6-8")).body["errors"]) == ["ageBand"]
    assert (await stranger.change(child, playWithOthers=True)).status == 404
    assert (await stranger.choose(child.id)).status == 404
    cards = [f"/api/profiles/by-id/{it['publicId']}" for it in (await parent.get("/api/auth/me"))["profiles"]]
    assert (await stranger.get(cards[0]))["profileId"] == parent.id
    assert (await stranger.get(cards[1]))["code"] == "profile_not_found"
    room = (await child.create()).body["id"]
    assert len((await parent.request("DELETE", f"/api/profiles/{child.id}")).body["profiles"]) == 4
    assert (await child.create()).refusal == (403, "profile_required")
    assert (await parent.request("GET", f"/api/rooms/{room}")).status == 404


async def test_a_named_device_profile_wins_over_the_session_and_no_active_profile_is_refused(client):
    parent, device = await parent_of(client), await client.player()
    both = {"Cookie": f"{parent.headers['Cookie']}; {device.headers['Cookie']}"}
    body = {"gameId": "tien-len"}
    assert (await device.request("POST", "/api/rooms", body, both)).body["hostProfileId"] == device.id
    assert (await parent.request("POST", "/api/rooms", body, both)).body["hostProfileId"] == parent.id
    await parent.relative()
    nobody = Member(client, await log_in(client, parent.email))
    assert (await nobody.create()).refusal == (403, "profile_required")
    error = (await (await nobody.connect()).invoke("Enter", parent.id))["error"]
    assert error.endswith("HubException: profile_required")


async def test_deleting_an_account_ends_its_sessions_and_seats_until_a_login_cancels_it(client):
    parent, device = await parent_of(client), await client.player()
    child, room = await parent.relative("9-12", allowed=True), (await device.create()).body["id"]
    await child.request("POST", f"/api/rooms/{room}/join")
    wire = await child.connect()
    assert list((await parent.request("DELETE", "/api/account")).body) == ["deleteAfter"]
    assert (await device.get(f"/api/rooms/{room}"))["seatList"][1]["profileId"] is None
    assert [(await it.create()).status for it in (parent, child)] == [401, 401]
    assert (await wire.invoke("Enter", room))["error"].endswith("profile_required")
    back = Member(client, await log_in(client, parent.email))
    assert (await Member(client, await back.choose(child.id)).create()).status == 200
