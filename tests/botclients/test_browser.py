"""Cookies, kept connections, compression and limits, as a proxy in front of the API uses them."""

import asyncio
import gzip
from contextlib import asynccontextmanager

import pytest
from aiohttp import web

from botclients.browser.cookies import Cookies
from botclients.browser.limits import Limit, limit_of
from botclients.rooms import Device, Identity, Refused, RoomsApi, ServerFault, Unreachable, open_session
from botclients.rooms.patience import Patience
from botclients.signalr import ConnectFailed, HubConnection, HubSettings
from tests.support.badserver import NEGOTIATED, Recorder, http, scripted_server

HUB = "http://127.0.0.1/api/rooms/hub"
NOON = "Wed, 21 Oct 2015 12:00:00 GMT"
NGINX = {"Server": "nginx/1.22.1", "Content-Type": "text/html"}


def bot():
    return Identity("profile", "Bot 1", "1", Device("tohe.device=own"))


@asynccontextmanager
async def api_at(handle, **options):
    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        async with open_session() as session:
            yield RoomsApi(session, f"http://127.0.0.1:{runner.addresses[0][1]}", **options)
    finally:
        await runner.cleanup()


@pytest.mark.parametrize(
    ("set_cookie", "sent"),
    [
        (["lb=a"], "tohe.device=own; lb=a"),
        (["lb=a/b+c==; Path=/; Secure; HttpOnly; SameSite=None"], "tohe.device=own; lb=a/b+c=="),
        (['lb="a b"; Path=/api'], 'tohe.device=own; lb="a b"'),
        (["lb=a; Path=/", "lb=b; Path=/"], "tohe.device=own; lb=b"),
        (["lb=a; Path=/", "lb=; Path=/; Max-Age=0"], "tohe.device=own"),
        ([f"lb=a; Expires={NOON}"], "tohe.device=own"),
        (["lb=a; Path=/admin", "other=a; Domain=cards.test"], "tohe.device=own"),
        (["tohe.device=renewed; Path=/"], "tohe.device=renewed"),
        ([f"tohe.device=; Path=/; Expires={NOON}"], None),
        (["", "no value", "=", "bad=\udcff"], "tohe.device=own"),
    ],
)
async def test_what_negotiate_sets_is_sent_on_the_upgrade_by_a_browsers_rules(set_cookie, sent):
    cookies = Cookies()
    cookies.keep(f"{HUB}/negotiate", set_cookie)
    assert cookies.added_to(bot().headers, HUB.replace("http", "ws")).get("Cookie") == sent


async def test_cookies_of_negotiate_and_of_the_upgrade_come_back_on_a_resume_and_on_rest():
    who = bot()
    async with (
        scripted_server(http(body=NEGOTIATED, Set_Cookie="first=1; Path=/")) as server,
        open_session() as session,
    ):
        api, how = RoomsApi(session, server.url), {"listener": Recorder(), "settings": HubSettings()}
        opening = asyncio.create_task(
            HubConnection.open(session, api.hub_url, headers=who.headers, cookies=who.cookies, **how)
        )
        peer = await server.accept()
        assert "Cookie: tohe.device=own; first=1\r\n" in peer.head
        write = peer.write
        peer.write = lambda data: write(data.replace(b"101 X\r\n", b"101 X\r\nSet-Cookie: second=2\r\n"))
        await peer.shake_hands()
        (connection := await opening).drop_socket()
        assert "first=1; second=2" in (await server.accept()).head
        connection.abandon()
        await api.leave(who, "room")
        await api.leave(bot(), "room")
    assert ["first=1" in peer.head for peer in server.peers[-2:]] == [True, False]


async def test_a_proxys_cookie_at_sign_up_goes_to_the_bot_and_is_no_part_of_its_device():
    sent = []

    async def handle(request):
        sent.append(dict(request.cookies))
        answer = web.json_response({"id": "p", "name": "n"})
        if request.path == "/api/devices":
            answer.set_cookie("lb", "a")
            answer.set_cookie("tohe.device", "own")
        return answer

    async with api_at(handle) as api:
        who = await api.create_profile(await api.create_device(), "p", "n")
        await api.leave(who, "room")
    assert (who.device.cookie, sent[1:]) == ("tohe.device=own", [{"lb": "a", "tohe.device": "own"}] * 2)


@pytest.mark.parametrize("location", ["/api/rooms/mine", "/login", "http://127.0.0.1:1/api/rooms/mine"])
async def test_only_a_redirect_to_the_same_address_that_sets_a_cookie_is_followed(location):
    async def handle(request):
        if "seen" in request.cookies:
            return web.json_response([])
        return web.Response(status=307, headers={"Location": location, "Set-Cookie": "seen=1; Path=/"})

    async with api_at(handle) as api:
        (outcome,) = await asyncio.gather(api.my_rooms(bot()), return_exceptions=True)
    assert type(outcome) is (list if location == "/api/rooms/mine" else ServerFault)


async def test_a_compressed_answer_with_a_long_header_is_read():
    async def handle(request):
        assert "gzip" in request.headers["Accept-Encoding"]
        headers = {"Content-Encoding": "gzip", "Content-Security-Policy": "x" * 20_000}
        return web.Response(body=gzip.compress(b"[]"), headers=headers)

    async with api_at(handle) as api:
        assert await api.my_rooms(bot()) == []


def hanging_up_on_reuse(heard):
    used = set()

    async def handle(request):
        heard.append(request.method)
        if request.transport in used:
            request.transport.abort()
        used.add(request.transport)
        return web.json_response([])

    return handle


async def test_a_read_is_repeated_when_its_kept_connection_closes_and_a_change_is_sent_once():
    async with api_at(hanging_up_on_reuse(heard := [])) as api:
        await api.health()
        await api.leave(bot(), "room")
        await api.delete_profile(bot())
        await api.health()
    assert heard == ["GET", "POST", "DELETE", "GET", "GET"]


@pytest.mark.parametrize("call", [RoomsApi.my_rooms, RoomsApi.delete_profile])
async def test_nothing_is_repeated_behind_the_back_of_a_caller_that_repeats(call):
    async with api_at(hanging_up_on_reuse(heard := []), caller_repeats=True) as api:
        await api.health()
        with pytest.raises(Unreachable) as failure:
            await call(api, bot())
    assert (failure.value.on_kept_connection, len(heard)) == (True, 2)


@pytest.mark.parametrize(
    ("status", "headers", "seconds"),
    [
        (429, {}, 0),
        (429, {"retry-after": " 7"}, 7),
        (429, {"Retry-After": NOON.replace(":00 ", ":09 "), "Date": NOON}, 9),
        (429, {"Retry-After": NOON}, 0),
        (429, {"Retry-After": "9" * 5000}, 300),
        *[(429, {"Retry-After": it}, 0) for it in ("soon", "-1", "nan", "²", "1 Jan 99999999999 0:0")],
        (503, {"Retry-After": "2"}, 2),
        (503, NGINX, 0),
        (503, NGINX | {"Content-Type": "application/problem+json", "Retry-After": "2"}, None),
        (503, {"Content-Type": "text/html"}, None),
        (502, NGINX | {"Retry-After": "2"}, None),
    ],
)
def test_which_answers_are_limits_and_for_how_long(status, headers, seconds):
    assert limit_of(status, headers.items()) == (None if seconds is None else Limit(status, seconds))


@pytest.mark.parametrize("refusal", [http(429, Retry_After=3), b"HTTP/1.1 429 X\r\nRetry-After: 3\r\n\r\nno"])
async def test_a_limit_on_the_upgrade_is_one_also_if_its_body_has_no_length(refusal):
    async with scripted_server() as server, open_session() as session:
        opening = asyncio.create_task(
            HubConnection.open(session, server.url, headers={}, listener=Recorder(), settings=HubSettings())
        )
        (peer := await server.accept()).write(refusal)
        peer.writer.close()
        with pytest.raises(ConnectFailed) as failure:
            await opening
    assert failure.value.limit == Limit(429, 3)


async def test_patience_waits_for_a_limit_that_lifts_in_time_and_says_so():
    waits, notices = iter(["0", None, "3600"]), []

    async def handle(_):
        wait = next(waits)
        return web.Response() if wait is None else web.Response(status=429, headers={"Retry-After": wait})

    async with api_at(handle, patience=Patience(notices.append)) as api:
        await api.health()
        with pytest.raises(Refused, match="429"):
            await api.health()
    assert len(notices) == 1 and "rate limit" in notices[0]
