"""A bare client for the stand-in's tests. It shares nothing with botclients, and hides nothing."""

import asyncio
import itertools
import json
import uuid
from collections import deque
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any, NamedTuple

import aiohttp

from tests.support.standin import running_standin

PATIENCE_S = 20
END = "\x1e"
PASS = {"type": "pass"}


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any

    @property
    def refusal(self):
        return self.status, self.body.get("code")


class Pushed(NamedTuple):
    room: str
    view: dict
    events: list
    seq: int
    turn_ms: int | None


async def eventually(probe):
    async with asyncio.timeout(PATIENCE_S):
        while not (value := await probe()):
            await asyncio.sleep(0.02)
    return value


class Client:
    logs = None  # a text that the server is to log as an error

    def __init__(self, server, session):
        self.server = server
        self.session = session
        self.wires = []

    async def request(self, method, path, body=None, headers=None, **more):
        url = self.server.url + path
        async with self.session.request(method, url, json=body, headers=headers, **more) as response:
            is_json = "json" in response.content_type
            value = await response.json(content_type=None) if is_json else await response.text()
            return Reply(response.status, value, response.headers)

    async def device(self):
        reply = await self.request("POST", "/api/devices")
        return reply.headers["Set-Cookie"].split(";")[0]

    async def register(self, cookie, **fields):
        body = {"id": str(uuid.uuid4()), "name": "Bot 17", "avatar": "🦊", "termsVersion": "v1", **fields}
        return await self.request("POST", "/api/devices/profiles", body, {"Cookie": cookie})

    async def player(self):
        cookie = await self.device()
        return Player(self, cookie, (await self.register(cookie)).body["id"])

    async def metrics(self):
        async with self.session.get(self.server.metrics_url) as response:
            lines = (await response.text()).splitlines()
        return {line.rpartition(" ")[0]: float(line.split()[-1]) for line in lines if line[0] != "#"}

    async def restart(self):
        await asyncio.to_thread(self.server.restart)

    async def exit_code(self):
        return await asyncio.to_thread(self.server.process.wait, PATIENCE_S)

    async def table(self, players=2, *, start=True, stateful=False, **setup):
        table = Table([await self.player() for _ in range(players)], stateful)
        table.id = (await table.host.create(**{"seats": max(players, 2), **setup})).body["id"]
        for guest in table.players[1:]:
            await guest.request("POST", f"/api/rooms/{table.id}/join")
        await table.enter_all()
        if start:
            await table.start()
        return table


class Player:
    def __init__(self, client, cookie, profile_id):
        self.client = client
        self.id = profile_id
        self.headers = {"Cookie": cookie, "X-Tohe-Device-Profile": profile_id, "X-Tohe-Terms": "v1"}

    async def request(self, method, path, body=None, headers=None, **more):
        return await self.client.request(method, path, body, {**self.headers, **(headers or {})}, **more)

    async def get(self, path):
        return (await self.request("GET", path)).body

    async def create(self, **setup):
        body = {"gameId": "tien-len", "turnSeconds": 0, "options": {"instantWins": []}, **setup}
        return await self.request("POST", "/api/rooms", body)

    async def negotiate(self, stateful=False):
        flag = "&useStatefulReconnect=true" if stateful else ""
        return (await self.request("POST", f"/api/rooms/hub/negotiate?negotiateVersion=1{flag}")).body

    async def upgrade(self, token):
        url = f"{self.client.server.url}/api/rooms/hub?id={token}"
        wire = Wire(await self.client.session.ws_connect(url, headers=self.headers, autoclose=False), token)
        self.client.wires.append(wire)
        return wire

    async def upgrade_status(self, token):
        try:
            await self.upgrade(token)
        except aiohttp.WSServerHandshakeError as error:
            return error.status
        return 101

    async def connect(self, stateful=False):
        wire = await self.upgrade((await self.negotiate(stateful))["connectionToken"])
        await wire.send({"protocol": "json", "version": 2 if stateful else 1})
        assert await wire.next() == {}
        return wire


class Wire:
    """Reads only when asked. `log` has every record read; the socket's end reads as `{"closed": code}`."""

    def __init__(self, socket, token):
        self.socket = socket
        self.token = token
        self.log = []
        self.numbered_sent = 0
        self._unread = deque()
        self._ids = itertools.count()

    async def send(self, *records):
        self.numbered_sent += sum(record.get("type") == 1 for record in records)
        await self.socket.send_str("".join(json.dumps(record) + END for record in records))

    async def next(self):
        if not self._unread:
            message = await self.socket.receive(PATIENCE_S)
            if message.type is not aiohttp.WSMsgType.TEXT:
                return {"closed": message.data if message.type is aiohttp.WSMsgType.CLOSE else 1006}
            assert message.data.endswith(END)
            self._unread.extend(json.loads(text) for text in message.data.split(END)[:-1])
        self.log.append(self._unread.popleft())
        return self.log[-1]

    async def until(self, wanted):
        async with asyncio.timeout(PATIENCE_S):
            while not wanted(record := await self.next()):
                assert "closed" not in record, record
        return record

    async def rest(self):
        """All but Pings and Acks, up to and including the socket's end."""
        records = []
        while not records or "closed" not in records[-1]:
            records.append(await self.until(lambda record: record.get("type") not in (6, 8)))
        return records

    def invocation(self, target, *arguments):
        return {"type": 1, "invocationId": str(next(self._ids)), "target": target, "arguments": arguments}

    async def completion(self, call):
        return await self.until(lambda record: record.get("invocationId") == call["invocationId"])

    async def invoke(self, target, *arguments):
        await self.send(call := self.invocation(target, *arguments))
        return await self.completion(call)

    async def call(self, target, *arguments):
        return (await self.invoke(target, *arguments))["result"]

    async def catch_up(self):
        """Reads all that was pushed before now."""
        await self.call("UnwatchLobby", "no-such-game")

    async def push(self, target, wanted=lambda *_: True):
        record = await self.until(lambda each: each.get("target") == target and wanted(*each["arguments"]))
        return record["arguments"]

    async def room(self, wanted):
        return (await self.push("Room", wanted))[0]

    def pushes(self, target):
        return [record["arguments"] for record in self.log if record.get("target") == target]

    @property
    def views(self):
        return [Pushed(*arguments) for arguments in self.pushes("View")]

    async def view(self, wanted):
        return Pushed(*await self.push("View", lambda _, view, *__: wanted(view)))

    async def ack(self):
        await self.send({"type": 8, "sequenceId": sum(each.get("type") in (1, 3) for each in self.log)})

    def abort(self):
        if (connection := self.socket._response.connection) and connection.transport:
            connection.transport.abort()


def simplest_action(view):
    if view["table"]:
        return PASS
    lowest = view["hand"][0] if view["mustInclude"] is None else view["mustInclude"]
    return {"type": "play", "cards": [lowest]}


class Table:
    """Players sit in order from seat 0, and the first leader plays out every card while the rest pass."""

    def __init__(self, players, stateful):
        self.players = players
        self.host = players[0]
        self.stateful = stateful

    async def enter_all(self):
        self.wires = [await player.connect(self.stateful) for player in self.players]
        for wire in self.wires:
            await eventually(lambda wire=wire: wire.call("Enter", self.id))

    async def start(self):
        await self.host.request("POST", f"/api/rooms/{self.id}/start")
        await self.catch_up()

    async def catch_up(self):
        for wire in self.wires:
            await wire.catch_up()

    async def room(self):
        return await self.host.get(f"/api/rooms/{self.id}")

    def view(self, seat):
        return Pushed(*self.wires[seat].pushes("View")[-1]).view

    @property
    def turn(self):
        return self.view(0)["turn"]

    @property
    def action(self):
        return simplest_action(self.view(self.turn))

    async def step(self, times=1):
        for _ in range(times):
            answer = await self.wires[self.turn].call("Act", self.id, self.action)
            await self.catch_up()
        return answer

    async def play_to_last_action(self):
        while not (self.action != PASS and len(self.view(self.turn)["hand"]) == 1):
            assert await self.step() is None

    async def play_out(self):
        await self.play_to_last_action()
        assert await self.step() is None
        return self.view(0)["result"]


@asynccontextmanager
async def client_of(server):
    async with AsyncExitStack() as stack:
        connector = aiohttp.TCPConnector(limit=0, force_close=True)
        session = aiohttp.ClientSession(connector=connector, cookie_jar=aiohttp.DummyCookieJar())
        client = Client(server, await stack.enter_async_context(session))
        yield client
        for wire in client.wires:
            wire.abort()
    assert (client.logs in server.errors()) if client.logs else server.errors() == ""


@asynccontextmanager
async def serving(tmp_path, *args, **env):
    with running_standin(tmp_path, *args, env=env) as server:
        async with client_of(server) as client:
            yield client
