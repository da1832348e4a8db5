import asyncio
import traceback
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from botclients.rooms import (
    Account,
    Accounts,
    ContractMismatch,
    Mailpit,
    Refused,
    RoomsApi,
    RoomSettings,
    ServerFault,
    open_session,
)
from botclients.rooms.mailpit import NoCode
from tests.support.virtual_room import on_virtual_time

ACCOUNT = Account("bot@rooms.test", "secret-password")
PROFILE = {"id": "p", "name": "Bot", "avatar": "🦊", "kind": "adult", "ageBand": None, "playWithOthers": True}
ME = {"account": {"id": "a"}, "profiles": [PROFILE], "activeProfileId": "p"}


@asynccontextmanager
async def serving(handle):
    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with open_session() as session:
            yield session, f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def no_sleep(_):
    pass


@pytest.mark.parametrize(
    "email",
    ["a@example.com", "a@test", "a@b.test.com", "a@b.com,c@d.test", "a@b.test\n", 'a" b@c.test', "a@b.teſt"],
)
def test_an_address_that_could_reach_a_person_is_refused(email):
    with pytest.raises(ValueError, match=r"under \.test"):
        Account(email, "password")


def test_the_platforms_limits_and_its_proof_of_work_are_waited_out():
    async def story(world):
        notices = []
        async with open_session() as session:
            api = RoomsApi(session, world.url)
            accounts, mailpit = Accounts(api, notify=notices.append), Mailpit(session, world.url)
            made = await asyncio.gather(
                *(accounts.sign_up(Account.random(), "Bot", mailpit) for _ in range(7))
            )
            assert len({(await api.me(who)).account.id for who in made}) == 7
        assert len(notices) == 1 and "Identity__AuthRequestsPerMinute" in notices[0]

    on_virtual_time(story, "--platform-limits", "--proof-of-work", env={"Email__PollInterval": "00:00:00"})


def test_the_limit_on_invitations_is_a_refusal_and_no_pause():
    async def story(world):
        async with open_session() as session:
            api = RoomsApi(session, world.url)
            accounts, mailpit = Accounts(api, notify=print), Mailpit(session, world.url)
            host, guest = [
                await accounts.sign_up(Account.random(), name, mailpit) for name in ("Lan", "Minh")
            ]
            room = await api.create_room(host, "tien-len", RoomSettings())
            await api.invite(host, room.id, guest.profile_id)
            assert [(it.room_id, it.from_name) for it in await api.invites(guest)] == [(room.id, "Lan")]
            with pytest.raises(Refused, match="429 invite_limit") as raised:
                await api.invite(host, room.id, guest.profile_id)
            assert raised.value.limit is None

    on_virtual_time(story, env={"Rooms__InvitationsPerHour": "1"})


async def test_a_limit_that_never_lifts_is_raised_after_three_windows():
    async def handle(_):
        return web.Response(status=429)

    notices = []
    async with serving(handle) as (session, url):
        with pytest.raises(Refused, match="429"):
            await Accounts(RoomsApi(session, url), notify=notices.append, sleep=no_sleep).sign_in(ACCOUNT)
    assert len(notices) == 3


@pytest.mark.parametrize("name", ["tohe.session", "__Host-tohe.session"])
async def test_a_session_sends_its_latest_cookie_and_a_proxys_and_names_no_profile(name):
    sent = []

    async def handle(request):
        sent.append(dict(request.cookies))
        assert not [it for it in request.headers if it.lower().startswith("x-tohe")]
        answer = web.json_response(ME)
        if request.method != "GET":
            answer.set_cookie(name, f"v{len(sent)}", secure=True)
            answer.set_cookie("lb", "a")
        return answer

    async with serving(handle) as (session, url):
        api = RoomsApi(session, url)
        who = await api.login(ACCOUNT)
        assert (who.device.cookie, who.hub_query, who.account.id) == (f"{name}=v1", "", "a")
        await api.step_up(who)
        await api.me(await api.choose_profile(who, "p"))
    assert sent == [{}, *({name: value, "lb": "a"} for value in ("v1", "v2", "v3"))]


@pytest.mark.parametrize(
    ("status", "body", "error"),
    [
        (200, ME, ContractMismatch),
        (400, {"detail": "secret-password is weak"}, Refused),
        (500, {}, ServerFault),
    ],
)
async def test_a_login_that_fails_shows_no_password(status, body, error):
    async def handle(_):
        return web.json_response(body, status=status)

    calls = []
    async with serving(handle) as (session, url):
        with pytest.raises(error) as raised:
            await RoomsApi(session, url, observer=calls.append).login(ACCOUNT)
    assert ACCOUNT.password not in "".join(traceback.format_exception(raised.value)) + repr(calls)


@pytest.mark.parametrize("space", [" ", "\u00a0"])
async def test_the_code_is_read_from_among_a_mails_other_numbers(space):
    searches = []

    async def handle(request):
        if request.path == "/api/v1/search":
            searches.append(request.query["query"])
            return web.json_response({"messages": [{"ID": "m/1"}] * (len(searches) > 2), "total": 9})
        assert request.raw_path == "/api/v1/message/m%2F1"
        text = f"Good for 15 minutes. 2026 100\r\n\r\n012{space}345\r\n\r\nhttp://a.test/?code=999999"
        return web.json_response({"Text": text})

    async with serving(handle) as (session, url):
        assert await Mailpit(session, url).code_for("a+b@c.test") == "012345"
    assert searches == ['to:"a+b@c.test"'] * 3


async def test_a_mail_that_never_comes_is_given_up_and_a_redirect_is_not_followed():
    paths = []

    async def handle(request):
        paths.append(request.path)
        if request.path.startswith("/moved"):
            return web.Response(status=302, headers={"Location": "/followed"})
        return web.json_response({"messages": []})

    async with serving(handle) as (session, url):
        with pytest.raises(NoCode, match="no mail reached"):
            await Mailpit(session, url, patience_s=0.1).code_for(ACCOUNT.email)
        with pytest.raises(ServerFault, match="not followed"):
            await Mailpit(session, f"{url}/moved").code_for(ACCOUNT.email)
    assert "/followed" not in paths


async def test_a_mail_with_no_code_is_named_and_not_quoted():
    async def handle(_):
        return web.json_response({"messages": [{"ID": "1"}], "Text": "private words"})

    async with serving(handle) as (session, url):
        with pytest.raises(NoCode, match="already has an account") as raised:
            await Mailpit(session, url).code_for(ACCOUNT.email)
    assert "private" not in str(raised.value)


async def test_the_wait_for_a_mail_counts_the_time_that_mailpit_takes():
    async def handle(_):
        await asyncio.Event().wait()

    async with serving(handle) as (session, url):
        with pytest.raises(NoCode, match="no mail reached"):
            await Mailpit(session, url, patience_s=0.1).code_for(ACCOUNT.email)


async def test_a_sign_up_waits_for_its_own_mail_and_passes_over_an_older_one():
    searches, confirmed = [], []

    async def handle(request):
        if request.path == "/api/v1/search":
            searches.append(request)
            return web.json_response({"messages": [{"ID": "222" if len(searches) > 2 else "111"}]})
        if request.path.endswith("/confirm"):
            confirmed.append((await request.json())["code"])
        config = {"apiVersion": "1", "proofOfWork": False}
        answer = web.json_response(ME | config | {"attemptId": "a", "Text": f"000 {request.path[-3:]}"})
        answer.set_cookie("tohe.session", "v")
        return answer

    async with serving(handle) as (session, url):
        await Accounts(RoomsApi(session, url), notify=print).sign_up(ACCOUNT, "Bot", Mailpit(session, url))
    assert confirmed == ["000222"]
