"""One set of protocol tests for a real ASP.NET Core hub and for the stand-in, so that they cannot drift."""

import asyncio
import dataclasses
import json
import uuid
from contextlib import AsyncExitStack, asynccontextmanager

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosedOK, InvalidStatus

from botclients.rooms import IdentityMaker, RoomsApi, RoomSettings, RoomsHub, open_session
from botclients.signalr import CallLost, ConnectFailed, EndReason, HubConnection, HubError, HubSettings
from tests.support.badserver import Recorder, poller_in, records, until
from tests.support.dotnet import running_hub
from tests.support.standin import running_standin

SERVERS = {"aspnet": running_hub, "stand-in": running_standin}
NO_ROOM = str(uuid.UUID(int=1))
CLOSED_WITH_ERROR = {"type": 7, "error": "Connection closed with an error.", "allowReconnect": True}


def act(invocation_id, action=None):
    return {"type": 1, "invocationId": invocation_id, "target": "Act", "arguments": [NO_ROOM, action or {}]}


def act_of_size(size):
    return act("0", {"pad": "x" * (size - len(records(act("0", {"pad": ""}))))})


class RawClient:
    """A WebSocket that shares no code with our client, to see exactly what a server sends."""

    def __init__(self, socket):
        self.socket = socket
        self._records = []

    async def send(self, *values):
        await self.socket.send(records(*values).decode())

    async def receive(self, skip=(6, 8)):
        async with asyncio.timeout(20):
            while True:
                while self._records:
                    if (record := self._records.pop(0)).get("type") not in skip:
                        return record
                self._records += map(json.loads, (await self.socket.recv()).split("\x1e")[:-1])


class Phone:
    """One profile, with the connections that it opens."""

    def __init__(self, api, who, stack):
        self.api, self.who, self._stack = api, who, stack

    async def new_room(self):
        return (await self.api.create_room(self.who, "tien-len", RoomSettings(is_public=False))).id

    async def connect(self, headers=None, **settings):
        heard = Recorder()
        connection = await HubConnection.open(
            self.api.session,
            self.api.hub_url,
            headers=self.who.headers if headers is None else headers,
            listener=heard,
            settings=HubSettings(**settings, poller=poller_in(self._stack)),
        )
        self._stack.callback(connection.abandon)
        return connection, heard

    async def negotiate(self, query="negotiateVersion=1&useStatefulReconnect=true"):
        url = f"{self.api.hub_url}/negotiate?{query}"
        async with self.api.session.post(url, headers=self.who.headers) as response:
            return await response.json()

    async def upgrade(self, token):
        url = f"ws{self.api.hub_url.removeprefix('http')}?id={token}"
        socket = await connect(url, additional_headers=self.who.headers, proxy=None)
        self._stack.callback(socket.transport.abort)
        return RawClient(socket)

    async def raw(self, token=None):
        client = await self.upgrade(token or (await self.negotiate())["connectionToken"])
        await client.send({"protocol": "json", "version": 2})
        assert await client.receive() == {}
        return client


@asynccontextmanager
async def phone_of(server):
    async with open_session() as session, AsyncExitStack() as stack:
        api = RoomsApi(session, server.url)
        (who,) = await IdentityMaker(api, notify=print).make(1)
        yield Phone(api, who, stack)


@pytest.fixture(scope="module", params=SERVERS)
def running(request):
    return SERVERS[request.param]


@pytest.fixture(scope="module")
def server(running, tmp_path_factory):
    with running(tmp_path_factory.mktemp("server")) as server:
        yield server


@pytest.fixture
async def phone(server):
    async with phone_of(server) as phone:
        yield phone


async def test_negotiate_offers_resume_only_when_asked(phone):
    stateful, plain = await phone.negotiate(), await phone.negotiate("negotiateVersion=1")
    assert stateful["useStatefulReconnect"] is True
    assert "useStatefulReconnect" not in plain
    assert plain["connectionToken"] != plain["connectionId"]
    assert "connectionToken" not in await phone.negotiate("")


async def test_no_cookie_is_a_401(phone):
    with pytest.raises(ConnectFailed) as failure:
        await phone.connect(headers={})
    assert failure.value.status == 401


async def test_the_connection_id_is_no_token(phone):
    with pytest.raises(InvalidStatus, match="404"):
        await phone.upgrade((await phone.negotiate())["connectionId"])


async def test_an_unknown_handshake_version_is_refused(phone):
    client = await phone.upgrade((await phone.negotiate())["connectionToken"])
    await client.send({"protocol": "json", "version": 3})
    assert await client.receive() == {
        "error": "The server does not support version 3 of the 'json' protocol."
    }
    with pytest.raises(ConnectionClosedOK):
        await client.receive()


@pytest.mark.parametrize("stateful", [True, False])
async def test_pushes_come_before_their_completion(phone, stateful):
    room_id = await phone.new_room()
    connection, heard = await phone.connect(stateful=stateful)
    room = await RoomsHub(connection).enter(room_id)
    assert connection.stateful is stateful
    assert room.seat_of(phone.who.profile_id) == 0
    assert heard.order == ["push Room", "completion Enter"]


async def test_results(phone):
    hub = RoomsHub((await phone.connect())[0])
    results = await asyncio.gather(hub.enter(NO_ROOM), hub.act(NO_ROOM, {}), hub.exit(NO_ROOM))
    assert results == [None, "room_not_found", None]


async def test_error_completions_leave_the_connection_up(phone):
    room_id = await phone.new_room()
    connection, _ = await phone.connect(dataclasses.replace(phone.who, terms="other").headers)
    calls = [connection.call("Enter", room_id), connection.call("Enter", 7), connection.call("Nope")]
    errors = await asyncio.gather(*calls, return_exceptions=True)
    assert [error.code for error in errors] == ["terms_required", None, None]
    assert [error.message for error in errors] == [
        "An unexpected error occurred invoking 'Enter' on the server. HubException: terms_required",
        "Failed to invoke 'Enter' due to an error on the server.",
        "Failed to invoke 'Nope' due to an error on the server. HubException: Method does not exist.",
    ]
    assert connection.connected


async def test_a_reply_longer_than_a_frame_is_put_together(phone):
    connection, _ = await phone.connect()
    with pytest.raises(HubError, match="Failed to invoke 'xxx"):
        await connection.call("x" * 10_000)


async def test_records_may_be_batched_split_fragmented_or_binary(phone):
    client = await phone.raw()
    await client.send(act("0"), act("1"))
    split, fragmented = records(act("2")).decode(), records(act("3")).decode()
    await client.socket.send(split[:20])
    await client.socket.send(split[20:])
    await client.socket.send([fragmented[:20], fragmented[20:]])
    await client.socket.send(records(act("4")))
    assert [(await client.receive())["invocationId"] for _ in range(5)] == list("01234")


async def test_the_size_limit_is_per_record(phone):
    client = await phone.raw()
    await client.send(act_of_size(16384), act_of_size(10_000))
    assert [(await client.receive())["result"] for _ in range(2)] == ["action_invalid"] * 2
    await client.send(act_of_size(16385))
    assert await client.receive() == CLOSED_WITH_ERROR


async def test_a_close_record_ends_the_connection_with_no_resume(phone):
    connection, heard = await phone.connect()
    with pytest.raises(CallLost) as lost:
        await connection.call("Act", NO_ROOM, "x" * 20_000)
    assert lost.value.sent
    assert (lost.value.end.reason, lost.value.end.allow_reconnect) == (EndReason.SERVER_CLOSED, True)
    assert (heard.losses, heard.ends) == ([], [lost.value.end])


async def test_the_server_answers_a_polite_close(phone):
    connection, heard = await phone.connect(close_timeout=60)
    await asyncio.wait_for(connection.close(), 20)
    assert (await heard.end()).reason is EndReason.CLOSED


async def test_the_server_acks_and_replays_what_we_have_not_acked(phone):
    token = (await phone.negotiate())["connectionToken"]
    client = await phone.raw(token)
    await client.send(act("0"), act("1"))
    while await client.receive(skip=(3, 6)) != {"type": 8, "sequenceId": 2}:
        pass
    await client.send({"type": 8, "sequenceId": 1}, act("2"))
    while (await client.receive())["invocationId"] != "2":
        pass
    client.socket.transport.abort()
    await phone.negotiate()  # a round trip, in which the server notices
    client = await phone.upgrade(token)
    await client.send({"type": 9, "sequenceId": 3}, act("2"), act("3"))
    assert await client.receive() == {"type": 9, "sequenceId": 2}
    assert [(await client.receive())["invocationId"] for _ in range(3)] == list("123")


async def test_acks_keep_a_busy_connection_flowing(phone):
    room_id = await phone.new_room()
    connection, heard = await phone.connect()
    for _ in range(200):  # about three times the server's buffer
        await connection.call("Enter", room_id)
    assert len(heard.pushes) == 200


async def test_a_client_that_does_not_ack_stalls_its_neighbour_until_it_does(phone):
    room_id = await phone.new_room()
    (stalled, heard), (neighbour, _) = await phone.connect(), await phone.connect()
    stalled.withhold_acks(True)
    await stalled.call("Enter", room_id)
    for _ in range(400):
        call = neighbour.call("Enter", room_id)
        await asyncio.wait([call], timeout=1 if len(json.dumps(heard.pushes)) > 80_000 else 20)
        if not call.done():
            break
    assert not call.done()
    stalled.withhold_acks(False)
    assert json.loads(bytes(await call))["id"] == room_id


@pytest.mark.parametrize("lost", ["call", "completion"])
async def test_a_call_in_flight_runs_once_across_a_resume(phone, lost):
    room_id = await phone.new_room()
    (connection, heard), (witness, seen) = await phone.connect(), await phone.connect()
    await witness.call("Enter", room_id)
    if lost == "call":
        connection.slow_down(lambda: 60)
    call = connection.call("Enter", room_id)
    if lost == "completion":
        connection.suspend()
        await until(lambda: len(seen.pushes) == 2)
    connection.drop_socket()
    connection.slow_down(None)
    connection.wake()
    assert not connection.connected
    await call
    await witness.call("Enter", room_id)
    await connection.call("Act", room_id, {})
    # The last push shows that the connection is still in the room's group.
    assert heard.order == ["push Room", "completion Enter", "push Room", "completion Act"]
    assert len(seen.pushes) == 3
    assert (heard.losses, len(heard.resumes), heard.strays, heard.ends) == ([True], 1, [], [])


async def test_a_fresh_connection_is_in_no_group_until_it_enters(phone):
    room_id = await phone.new_room()
    old, _ = await phone.connect()
    await old.call("Enter", room_id)
    old.abandon()
    (fresh, heard), (other, _) = await phone.connect(), await phone.connect()
    await other.call("Enter", room_id)
    await fresh.call("Enter", room_id)
    assert fresh.connection_id != old.connection_id
    assert heard.order == ["push Room", "completion Enter"]


async def test_pings_keep_a_connection_alive_and_silence_ends_it(running, tmp_path):
    with running(tmp_path, env={"Hub__KeepAliveSeconds": "1", "Hub__ClientTimeoutSeconds": "2"}) as server:
        async with phone_of(server) as phone:
            pinging, _ = await phone.connect(keep_alive=0.2)
            never_pinged = await phone.raw()
            _, heard = await phone.connect(keep_alive=60)
            assert (await heard.end()).reason is EndReason.SERVER_CLOSED
            assert await never_pinged.receive(skip=()) == {"type": 6}
            await never_pinged.send(act("0"))
            assert (await never_pinged.receive())["result"] == "room_not_found"
            assert await RoomsHub(pinging).enter(NO_ROOM) is None


async def test_sigkill_then_sigterm(running, tmp_path):
    with running(tmp_path, env={"Hub__ShutdownSeconds": "3"}) as server:
        async with phone_of(server) as phone:
            asleep, heard_asleep = await phone.connect()
            _, heard = await phone.connect()
            asleep.suspend()
            server.process.kill()
            assert (await heard.end()).reason is EndReason.LOST
            assert heard.losses == [False]
            await asyncio.to_thread(server.restart)
            asleep.wake()
            assert "404" in (await heard_asleep.end()).detail

        async with phone_of(server) as phone:
            _, heard_plain = await phone.connect(stateful=False)
            stateful, heard = await phone.connect()
            await stateful.call("Enter", NO_ROOM)
            stateful.withhold_acks(True)
            server.process.terminate()
            # Nobody gets a Close record, and a stateful connection lasts until it next speaks.
            assert (await heard_plain.end()).reason is EndReason.LOST
            assert stateful.connected
            with pytest.raises(CallLost) as lost:
                for _ in range(1000):
                    await stateful.call("Enter", NO_ROOM)
            assert (lost.value.sent, lost.value.end.reason) == (True, EndReason.LOST)
            assert await asyncio.to_thread(server.process.wait, 20) == 0
