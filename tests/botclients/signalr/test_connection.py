"""A connection over real sockets against scripted servers, good and bad, on both loops and a poller."""

import asyncio
import errno
import logging
import socket
import ssl
from contextlib import AsyncExitStack

import pytest
import trustme
import uvloop
from websockets.frames import Opcode

from botclients.rooms import open_session
from botclients.signalr import CallLost, ConnectFailed, EndReason, HubConnection, HubSettings, TooManyCalls
from botclients.signalr.calls import MAX_QUEUED_CALLS
from botclients.signalr.protocol import ACK_SECONDS
from tests.support.badserver import (
    NEGOTIATED,
    TOKEN,
    Recorder,
    completion,
    frame,
    http,
    poller_in,
    push,
    records,
    scripted_server,
    until,
)

GOODBYE = frame(b"\x03\xe8", Opcode.CLOSE)


def sequence(number):
    return {"type": 9, "sequenceId": number}


class Rig(AsyncExitStack):
    """A scripted server, one connection to it, and what that connection reported."""

    def __init__(self):
        super().__init__()
        self.heard = Recorder()
        self.loop_errors = []
        self.poller = None

    async def serve(self, **options):
        self.server = await self.enter_async_context(scripted_server(**options))

    async def open(self, url=None, **settings):
        session = await self.enter_async_context(open_session())
        connection = await HubConnection.open(
            session,
            url or f"{self.server.url}/hub",
            headers={"Cookie": "device=secret-cookie"},
            listener=self.heard,
            settings=HubSettings(**settings, poller=self.poller),
        )
        self.callback(connection.abandon)
        return connection

    async def connect(self, **settings):
        opening = asyncio.create_task(self.open(**settings))
        peer = await self.server.accept()
        await peer.shake_hands()
        return await opening, peer


@pytest.fixture(params=["asyncio", pytest.param("uvloop", marks=pytest.mark.slow), "poller"])
def run(request):
    """Runs an async function of a rig, which must leave no task behind and raise nothing into the loop."""

    async def main(test):
        async with Rig() as rig:
            asyncio.get_running_loop().set_exception_handler(lambda _, info: rig.loop_errors.append(info))
            if request.param == "poller":
                rig.poller = poller_in(rig)
            await rig.serve()
            await test(rig)
        await until(lambda: len(asyncio.all_tasks()) == 1)
        assert rig.loop_errors == []

    loops = asyncio if request.param == "asyncio" else uvloop
    with asyncio.Runner(loop_factory=loops.new_event_loop) as runner:
        yield lambda test: runner.run(main(test))


def test_calls_go_one_at_a_time_and_cancelling_is_safe(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect()
        sent, unsent, last = connection.call("A"), connection.call("B"), connection.call("C", 1, "é")
        sent.cancel()
        unsent.cancel()
        assert (await peer.receive())["target"] == "A"
        peer.send(push())
        assert (await peer.receive())["type"] == 8  # and not the next call
        peer.send(completion("0"), completion("0"))
        assert await peer.receive() == {"type": 1, "invocationId": "1", "target": "C", "arguments": [1, "é"]}
        peer.send({"type": 3, "invocationId": "1"})
        assert bytes(await last) == b"null"
        assert rig.heard.strays == ["0"]


def test_an_ack_that_goes_with_a_call_leaves_the_next_ack_and_the_calls_deadline_running(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect(call_timeout=2)
        peer.send(push())
        await until(lambda: rig.heard.pushes)
        half_due = asyncio.get_running_loop().time() + ACK_SECONDS / 2
        await until(lambda: asyncio.get_running_loop().time() > half_due)
        call = connection.call("A")
        assert await peer.receive() == {"type": 8, "sequenceId": 1}
        assert (await peer.receive())["target"] == "A"
        peer.send(push())
        assert await peer.receive() == {"type": 8, "sequenceId": 2}
        with pytest.raises(CallLost) as lost:
            await call
        assert lost.value.end.reason is EndReason.CALL_TIMEOUT


def test_lost_calls_say_whether_they_were_sent(run):
    @run
    async def _(rig):
        connection, _ = await rig.connect(call_timeout=0.05)
        calls = [connection.call("A") for _ in range(MAX_QUEUED_CALLS + 2)]
        first, *queued, extra = await asyncio.gather(*calls, return_exceptions=True)
        assert (first.sent, first.end.reason) == (True, EndReason.CALL_TIMEOUT)
        assert {call.sent for call in queued} == {False}
        assert isinstance(extra, TooManyCalls)
        with pytest.raises(CallLost):
            await connection.call("A")
        await connection.close()
        assert rig.heard.ends == [first.end]


def test_a_listeners_exception_goes_to_the_loop_and_costs_no_record(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect()
        rig.heard.on_push = lambda target, arguments: 1 / 0
        call = connection.call("A")
        peer.send(push(), completion("0", 5))
        assert bytes(await call) == b"5"
        assert isinstance(rig.loop_errors.pop()["exception"], ZeroDivisionError)


def test_a_drop_from_inside_a_batch_loses_and_repeats_nothing(run):
    @run
    async def _(rig):
        connection, old = await rig.connect()
        rig.heard.on_completion = lambda *_: connection.drop_socket()
        first = connection.call("A")
        batch = [push(1), completion("0"), push(2)]
        old.send(*batch)
        await first
        connection.call("B").add_done_callback(asyncio.Future.exception)
        peer = await rig.server.accept()
        assert f"?id={TOKEN} " in peer.head and "secret-cookie" in peer.head
        peer.upgrade(then=frame(records(sequence(1), *batch)))
        assert await peer.receive() == sequence(2)
        assert (await peer.receive(skip=(6, 8)))["target"] == "B"
        assert (rig.heard.pushes, rig.heard.strays, len(rig.heard.resumes)) == ([[1], [2]], [], 1)


def test_a_call_that_crosses_a_close_frame_is_replayed(run):
    @run
    async def _(rig):
        connection, old = await rig.connect()
        calls = asyncio.gather(connection.call("A"), connection.call("B"))
        old.write(frame(records(completion("0"))) + GOODBYE)
        peer = await rig.server.accept()
        peer.upgrade()
        assert await peer.receive() == sequence(2)
        assert (await peer.receive())["target"] == "B"
        peer.send(sequence(2), completion("1"))
        await calls


@pytest.mark.parametrize("recovers", [True, False])
def test_a_bare_close_of_a_resume_gets_one_more_try(run, recovers):
    @run
    async def _(rig):
        connection, peer = await rig.connect()
        peer.writer.transport.abort()
        turned_away = await rig.server.accept()
        turned_away.upgrade(then=GOODBYE)
        (await rig.server.accept()).upgrade(then=frame(records(sequence(1))) if recovers else GOODBYE)
        await until(lambda: rig.heard.resumes or rig.heard.ends)
        assert (connection.connected, connection.ended) == (recovers, not recovers)
        assert await turned_away.receive(skip=(9,)) is None
        assert (turned_away.close_frames, rig.heard.losses) == (0, [False])


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        pytest.param(lambda peer: peer.write(http(404)), EndReason.LOST, id="unknown id"),
        pytest.param(lambda peer: peer.upgrade(), EndReason.LOST, id="no sequence"),
        pytest.param(lambda peer: peer.upgrade(frame(records(sequence(2)))), EndReason.PROTOCOL, id="skips"),
    ],
)
def test_a_failed_resume_ends_the_connection(run, answer, reason):
    @run
    async def _(rig):
        connection, _ = await rig.connect(resume_timeout=0.5 if reason is EndReason.LOST else 20)
        connection.drop_socket()
        answer(await rig.server.accept())
        assert (await rig.heard.end()).reason is reason


def test_a_suspended_connection_runs_no_timeout_and_catches_up(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect(server_timeout=0.4, call_timeout=0.4, keep_alive=0.1)
        call = connection.call("A")
        connection.suspend()
        await peer.receive()
        peer.send(push(1), completion("0"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(peer.receive(skip=()), 0.5)
        assert rig.heard.order == []
        connection.wake()
        await call
        assert (await rig.heard.end()).reason is EndReason.SILENT
        assert rig.heard.pushes == [[1]]


def test_a_slow_link_keeps_the_order_of_records_and_of_the_end(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect(stateful=False)
        delays = [0.1]
        connection.slow_down(lambda: delays.pop() if delays else 0)
        peer.send(push(0))
        await until(lambda: not delays)
        for number in range(1, 40):
            peer.send(push(number, "x" * 20_000))  # more than the link holds back
        peer.write(GOODBYE)
        assert (await rig.heard.end()).reason is EndReason.LOST
        assert [arguments[0] for arguments in rig.heard.pushes] == list(range(40))


def test_close_says_goodbye_and_does_not_wait_for_ever(run):
    @run
    async def _(rig):
        connection, peer = await rig.connect(close_timeout=0.05)
        await connection.close()
        assert [await peer.receive(), await peer.receive()] == [{"type": 7}, None]
        assert peer.close_frames == 1


BAD_STREAMS = {
    "garbage frame": b"\xff\xff\xff\xff",
    "huge frame": b"\x81\x7f\x00\x00\x10\x00\x00\x00\x00\x00",
    "endless record": frame(b"{", fin=False) + frame(b" " * 60_000, Opcode.CONT, fin=False) * 20,
    "not json": frame(b"<html>\x1e"),
    "not utf-8": frame(b'{"type":1,"target":"\xff","arguments":[]}\x1e'),
    "wrong type": frame(records(completion(0))),
    "arguments not an array": frame(records({"type": 1, "target": "A", "arguments": {}})),
    "deep nesting": frame(b'{"type":1,"target":"A","arguments":' + b"[" * 200_000 + b"\x1e"),
    "flood": frame(records(push()) * 1000) * 3,
    "truncated frame": frame(records(push()))[:-5],
    "truncated record": frame(records(push())[:-5]),
}


@pytest.mark.parametrize("name", BAD_STREAMS)
def test_a_bad_stream_is_the_servers_fault(run, name):
    @run
    async def _(rig):
        _, peer = await rig.connect(flood_records=2000, server_timeout=0.3 if "truncated" in name else 60)
        peer.write(BAD_STREAMS[name])
        assert (await rig.heard.end()).reason is EndReason.PROTOCOL
        assert rig.heard.losses == []
        assert await peer.receive(skip=(6, 8)) is None


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        pytest.param(http(body=b"<html>"), "as SignalR does", id="html"),
        pytest.param(http(body=NEGOTIATED | {"connectionToken": 5}), "connectionToken", id="wrong type"),
        pytest.param(http(body=b" " * 100_000), "more than", id="too long"),
        pytest.param(http(302, Location="/elsewhere"), "HTTP 302", id="http redirect"),
        pytest.param(http(body={"url": "/elsewhere"}), "not followed", id="signalr redirect"),
        pytest.param(b"SSH-2.0\r\n\r\n", "negotiate failed", id="not http"),
    ],
)
def test_a_bad_negotiate_fails_to_connect(run, answer, words):
    @run
    async def _(rig):
        rig.server.answer = answer
        with pytest.raises(ConnectFailed, match=words):
            await rig.open()
        assert len(rig.server.peers) == 1


@pytest.mark.parametrize(
    ("answer", "words", "status"),
    [
        pytest.param(lambda peer: peer.write(http(502)), "upgrade failed", 502, id="proxy"),
        pytest.param(lambda peer: peer.write(b"nonsense\r\n"), "upgrade failed", None, id="not http"),
        pytest.param(lambda peer: peer.writer.close(), "hung up", None, id="hang-up"),
        pytest.param(
            lambda peer: peer.upgrade(frame(records({"error": "no"}))), "refused: no", None, id="no"
        ),
        pytest.param(lambda peer: peer.upgrade(frame(b"{}\x1e!\x1e")), "unreadable", None, id="then garbage"),
    ],
)
def test_a_bad_upgrade_fails_to_connect_and_shows_no_secret(run, caplog, answer, words, status):
    caplog.set_level(logging.DEBUG)

    @run
    async def _(rig):
        opening = asyncio.create_task(rig.open())
        answer(await rig.server.accept())
        with pytest.raises(ConnectFailed, match=words) as failure:
            await opening
        assert failure.value.status == status
        assert "secret" not in repr(failure.value) + caplog.text
        assert rig.heard.ends == []


@pytest.mark.parametrize("upgraded", [False, True])
def test_a_cancelled_open_leaves_no_socket(run, upgraded):
    @run
    async def _(rig):
        opening = asyncio.create_task(rig.open())
        peer = await rig.server.accept()
        if upgraded:
            peer.upgrade()
            await peer.receive()
        opening.cancel()
        assert await peer.receive() is None
        assert rig.heard.ends == []


def test_a_mute_or_absent_server_is_told_apart(run):
    @run
    async def _(rig):
        with pytest.raises(ConnectFailed) as mute:
            await rig.open(connect_timeout=0.1)
        with socket.socket() as unheard, pytest.raises(ConnectFailed) as absent:
            unheard.bind(("127.0.0.1", 0))
            await rig.open(f"http://127.0.0.1:{unheard.getsockname()[1]}/hub")
        assert (mute.value.timed_out, absent.value.timed_out) == (True, False)
        assert absent.value.errno == errno.ECONNREFUSED


def test_tls_is_verified_and_carries_a_resume(run):
    authority = trustme.CA()
    server_tls, client_tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server_tls)
    authority.configure_trust(client_tls)

    @run
    async def _(rig):
        await rig.serve(ssl=server_tls)
        connection, _ = await rig.connect(ssl=client_tls)
        call = connection.call("A")
        connection.drop_socket()
        peer = await rig.server.accept()
        peer.upgrade()
        assert [(await peer.receive())["type"] for _ in range(2)] == [9, 1]
        peer.send(sequence(1), completion("0", 5))
        assert bytes(await call) == b"5"
        with pytest.raises(ConnectFailed, match="CERTIFICATE_VERIFY_FAILED"):
            await rig.open()


def test_an_exception_in_a_resume_reaches_the_loop_and_ends_the_connection(run, monkeypatch):
    mistake = ZeroDivisionError()

    async def dial(*_):
        raise mistake

    @run
    async def _(rig):
        connection, _ = await rig.connect()
        monkeypatch.setattr("botclients.signalr.wire.dial", dial)
        connection.drop_socket()
        assert (await rig.heard.end()).reason is EndReason.ABANDONED
        assert rig.loop_errors.pop() == {"message": "A resume raised", "exception": mistake}
