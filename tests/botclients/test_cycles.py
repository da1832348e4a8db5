"""However a connection or a call ends, reference counting alone frees it: the engine rarely collects."""

import asyncio
import gc
import random
import socket
from collections import Counter
from contextlib import AsyncExitStack, suppress

import pytest
import uvloop
from websockets.frames import Opcode

from botclients.rooms import (
    IdentityMaker,
    PushDecoder,
    RoomsApi,
    RoomsError,
    RoomSettings,
    Seat,
    SeatListener,
    SeatSetup,
    SeatState,
    open_session,
)
from botclients.signalr import CallLost, ConnectFailed, HubConnection, HubError, HubListener, HubSettings
from tests.support.badserver import NEGOTIATED, frame, http, poller_in, records, scripted_server, until
from tests.support.standin import running_standin
from tests.support.vectors import GAME

SHORT_S = 0.2
CUT_SHORT = b"HTTP/1.1 200 X\r\nContent-Length: 9\r\n\r\n{"


def garbage_after(play):
    """Runs `play(session, held)` on the engine's loop, and counts by type what only the collector can free.

    The session and all in `held` outlive the count, so a scripted server's own objects are not in it.
    """

    async def main():
        errors = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
        async with open_session() as session, AsyncExitStack() as held:
            gc.collect()
            gc.disable()
            try:
                await asyncio.create_task(play(session, held))
                await until(lambda: len(asyncio.all_tasks()) == 1)
                for _ in range(10):  # A closed socket takes a few turns of the loop to go.
                    await asyncio.sleep(0)
                gc.set_debug(gc.DEBUG_SAVEALL)
                gc.collect()
                assert errors == []
                return Counter(type(each).__qualname__ for each in gc.garbage)
            finally:
                gc.set_debug(0)
                gc.garbage.clear()
                gc.enable()

    # A library may leave a few cycles on its first use, and never again.
    return dict(uvloop.run(main()) and uvloop.run(main()))


def refusing_url(held, host="127.0.0.1"):
    port = held.enter_context(socket.socket())
    port.bind(("127.0.0.1", 0))
    return f"http://{host}:{port.getsockname()[1]}"


class Owner(HubListener):
    """Holds its connection, as real listeners do."""

    connection = None

    async def open(self, session, url, **settings):
        self.connection = await HubConnection.open(
            session, url, headers={}, listener=self, settings=HubSettings(**settings)
        )


async def close(connection, peer, server):
    closing = asyncio.create_task(connection.close())
    await peer.receive()
    peer.writer.close()
    await closing


async def abandon(connection, peer, server):
    call = connection.call("A")
    connection.abandon()
    assert isinstance(call.exception(), CallLost)


async def abandon_on_a_bad_link(connection, peer, server):
    connection.slow_down(lambda: 60)
    connection.call("A").cancel()
    connection.suspend()
    connection.abandon()
    connection.slow_down(None)


async def resume(connection, peer, server):
    connection.drop_socket()
    (await server.accept()).upgrade(frame(records({"type": 9, "sequenceId": 1})))
    await until(lambda: connection.connected)
    connection.abandon()


async def abandon_while_resuming(connection, peer, server):
    connection.drop_socket()
    await server.accept()
    connection.abandon()


async def resume_refused(connection, peer, server):
    connection.drop_socket()
    (await server.accept()).write(http(404))


async def resume_turned_away(connection, peer, server):
    peer.writer.transport.abort()
    for _ in range(2):
        (await server.accept()).upgrade(frame(b"\x03\xe8", Opcode.CLOSE))


async def resume_unanswered(connection, peer, server):
    connection.drop_socket()


async def closed_by_the_server(connection, peer, server):
    peer.send({"type": 3, "invocationId": "0", "error": "no"}, {"type": 7})
    with suppress(HubError):
        await connection.call("A")
    with suppress(CallLost):
        await connection.call("B")


async def bad_frame(connection, peer, server):
    peer.write(b"\xff\xff\xff\xff")


async def bad_record(connection, peer, server):
    peer.write(frame(b"{\x1e"))


@pytest.mark.parametrize(
    "ending",
    [
        *(close, abandon, abandon_on_a_bad_link, resume, abandon_while_resuming, resume_refused),
        *(resume_turned_away, resume_unanswered, closed_by_the_server, bad_frame, bad_record),
    ],
)
@pytest.mark.parametrize("polled", [pytest.param(False, marks=pytest.mark.slow), True])
def test_an_ended_connection(ending, polled):
    async def play(session, held):
        server, owner = await held.enter_async_context(scripted_server()), Owner()
        poller = poller_in(held) if polled else None
        settings = {"resume_timeout": SHORT_S} if ending is resume_unanswered else {}
        opening = asyncio.create_task(owner.open(session, server.url, poller=poller, **settings))
        peer = await server.accept()
        await peer.shake_hands()
        await opening
        await ending(owner.connection, peer, server)
        await until(lambda: owner.connection.ended)

    assert garbage_after(play) == {}


@pytest.mark.parametrize(
    "answer",
    [
        pytest.param(lambda peer: peer.write(http(401)), id="refused"),
        pytest.param(lambda peer: peer.write(b"SSH-2.0\r\n"), id="not http"),
        pytest.param(lambda peer: peer.writer.close(), id="hangs up"),
        pytest.param(lambda peer: peer.upgrade(frame(records({"error": "no"}))), id="handshake refused"),
        pytest.param(lambda peer: peer.upgrade(), id="no handshake"),
        pytest.param(lambda peer: None, id="silence"),
    ],
)
def test_a_failed_upgrade(answer):
    async def play(session, held):
        async def serve():
            answer(await server.accept())

        server = await held.enter_async_context(scripted_server(http(body=NEGOTIATED)))
        serving = asyncio.create_task(serve())
        with suppress(ConnectFailed):
            await Owner().open(session, server.url, connect_timeout=1, poller=poller_in(held))
            pytest.fail("it opened")
        await serving

    assert garbage_after(play) == {}


async def negotiate(session, url):
    await Owner().open(session, url, connect_timeout=SHORT_S)


async def rest_call(session, url):
    await RoomsApi(session, url, timeout=SHORT_S, observer=lambda _: None).config()


async def rest_call_as_a_task(session, url):
    await asyncio.create_task(rest_call(session, url))


@pytest.mark.parametrize("request_", [negotiate, rest_call, rest_call_as_a_task])
@pytest.mark.parametrize(
    "answer",
    [
        pytest.param("127.0.0.1", id="connection refused"),
        pytest.param("localhost", id="connection refused by name"),
        pytest.param(http(401), id="401"),
        pytest.param(http(503), id="503"),
        pytest.param(http(body=b"<html>"), id="html"),
        pytest.param(b"SSH-2.0\r\n", id="not http"),
        pytest.param(b"", id="hangs up"),
        pytest.param(CUT_SHORT, id="cut short"),
        pytest.param(None, id="silence"),
    ],
)
def test_a_failed_request(request_, answer):
    async def play(session, held):
        if isinstance(answer, str):
            url = refusing_url(held, answer)
        else:
            url = (await held.enter_async_context(scripted_server(answer))).url
        with suppress(ConnectFailed, RoomsError):
            await request_(session, url)
            pytest.fail("it succeeded")

    assert garbage_after(play) == {}


class Bot(SeatListener):
    """Holds its seat, as real listeners do."""

    def __init__(self, setup, who, room_id):
        self.troubles = 0
        self.seat = Seat(setup, who, room_id, self, random.Random(1), self.readmit)

    async def readmit(self):
        pass

    def on_trouble(self, error):
        self.troubles += 1


@pytest.mark.parametrize("killed", [False, True], ids=["closed", "server killed"])
def test_a_seat_that_reconnected_and_was_closed(tmp_path, killed):
    async def play(session, held):
        if standin.process.poll() is not None:
            standin.restart()
        api = RoomsApi(session, standin.url)
        bot = Bot(SeatSetup(session, api.hub_url, GAME, decoder, HubSettings()), host, room.id)
        seat = bot.seat
        for disturb in (seat.go_away, seat.go_away, lambda: None):
            seat.connect()
            await until(lambda: seat.state is SeatState.SEATED)
            disturb()
        if killed:
            standin.kill()
            await until(lambda: bot.troubles)
        await seat.close()
        seat.go_away()
        seat.connect()
        assert seat.state is SeatState.CLOSED

    async def open_room():
        async with open_session() as session:
            api = RoomsApi(session, standin.url)
            (host,) = await IdentityMaker(api, notify=print).make(1)
            return host, await api.create_room(host, GAME.id, RoomSettings())

    decoder = PushDecoder(GAME.view_type)
    with running_standin(tmp_path) as standin:
        host, room = asyncio.run(open_room())
        assert garbage_after(play) == {}
