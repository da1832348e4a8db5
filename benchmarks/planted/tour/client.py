"""A bare client that writes down every answer and push. It shares nothing with the harness's bots."""

import asyncio
import itertools
import json
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import aiohttp

from planted.tour.server import StandIn

GAME = "tien-len"
PING, ACK, SEQUENCE = 6, 8, 9
_URL = "http://localhost"  # This only fills the Host header: all traffic goes to the Unix socket.
_END = "\x1e"
_MOMENT_S = 0.001
_ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_VARYING = re.compile(r'(?<="code": ")\d{6}|(?<=/code/)\d{6}|(?<="traceId": ")[^"]*|(?<="publicId": ")\d{12}')


class Visit:
    """One tour's server, clients and notes."""

    def __init__(self, server: StandIn, write: Callable[[str, str, object], None]) -> None:
        self.names: dict[str, str] = {}
        self.wires: list[Wire] = []
        self._server = server
        self._write = write
        self._step = ""
        self._noting = True

    async def begin(self) -> None:
        await self._server.start()
        connector = aiohttp.UnixConnector(str(self._server.address), force_close=True, limit=0)
        self.session = aiohttp.ClientSession(_URL, connector=connector, cookie_jar=aiohttp.DummyCookieJar())

    async def end(self) -> None:
        await self._server.stop()
        await self.session.close()
        self.wires.clear()

    async def restart(self) -> None:
        await self.end()
        await self.begin()

    def step(self, words: str) -> None:
        self._step = words

    def note(self, what: str, value: object) -> None:
        if self._noting:
            text = _VARYING.sub("*", json.dumps([self._step, what, value]))
            text = _ID.sub(lambda id_: self.names.setdefault(id_[0], f"id{len(self.names)}"), text)
            self._write(*json.loads(text))

    @contextmanager
    def unnoted(self) -> Iterator[None]:
        self._noting = False
        yield
        self._noting = True

    async def settle(self, seconds: float = _MOMENT_S) -> None:
        """Lets the server finish, then notes what each connection was sent."""
        await asyncio.sleep(seconds)
        for wire in self.wires:
            wire.note_arrivals()

    async def wait(self, seconds: float) -> None:
        self.step(f"{self._step.partition(', then')[0]}, then {seconds:g} s pass")
        await self.settle(seconds)

    async def player(self, name: str) -> "Player":
        player = Player(self, name)
        await player.rest("POST", "/api/devices")
        await player.register()
        return player

    async def players(self, count: int) -> list["Player"]:
        return [await self.player(name) for name in ("Ann", "Bob", "Cat", "Dan", "Eve")[:count]]


class Player:
    def __init__(self, visit: Visit, name: str, cookie: str = "") -> None:
        self.visit = visit
        self.name = name
        self.cookie = cookie
        self.terms = "v1"
        self.id = str(uuid.uuid5(uuid.NAMESPACE_OID, name))
        visit.names[self.id] = name

    @property
    def headers(self) -> dict[str, str]:
        return {"Cookie": self.cookie, "X-Tohe-Device-Profile": self.id, "X-Tohe-Terms": self.terms}

    async def rest(self, method: str, path: str, body: object = None) -> Any:
        self.visit.step(f"{self.name}: {method} {path}" + ("" if body is None else f" {json.dumps(body)}"))
        async with self.visit.session.request(method, path, json=body, headers=self.headers) as response:
            value = await (
                response.json(content_type=None) if "json" in response.content_type else response.text()
            )
        if cookie := response.headers.get("Set-Cookie", "").partition(";")[0]:
            self.visit.note("the cookie is new", cookie != self.cookie)
            self.cookie = cookie
        self.visit.note("the answer", {"status": response.status, "body": value})
        await self.visit.settle()
        return value

    async def get(self, path: str) -> Any:
        return await self.rest("GET", f"/api/rooms{path}")

    async def register(self, **fields: object) -> None:
        body = {"id": self.id, "name": self.name, "avatar": "🦊", "termsVersion": self.terms, **fields}
        await self.rest("POST", "/api/devices/profiles", body)

    async def create(self, **setup: object) -> Any:
        body = {"gameId": GAME, "turnSeconds": 0, "options": {"instantWins": []}, **setup}
        return await self.rest("POST", "/api/rooms", body)

    async def connect(self, *, stateful: bool = False) -> "Wire":
        path = f"/api/rooms/hub/negotiate?negotiateVersion=1&useStatefulReconnect={stateful}"
        async with self.visit.session.post(path, headers=self.headers) as response:
            wire = Wire(self, (await response.json())["connectionToken"])
        self.visit.wires.append(wire)
        await wire.open()
        await wire.send({"protocol": "json", "version": 2 if stateful else 1})
        return wire


class Wire:
    """A hub connection. Pings and Acks are only counted, since their moment depends on a random token."""

    def __init__(self, player: Player, token: str) -> None:
        self.player = player
        self.view: dict[str, Any] = {}
        self.pings = 0
        self.calls: list[dict[str, object]] = []
        self._visit = player.visit
        self._token = token
        self._ids = itertools.count()
        self._arrived: list[dict[str, Any]] = []
        self._results: dict[str, object] = {}

    async def open(self) -> bool:
        self._visit.step(f"{self.player.name} opens a socket")
        try:
            self._socket = await self._visit.session.ws_connect(
                f"/api/rooms/hub?id={self._token}", headers=self.player.headers
            )
        except aiohttp.WSServerHandshakeError as refusal:
            self._visit.note("the upgrade's status", refusal.status)
            return False
        self._visit.note("the upgrade's status", 101)
        self._reading = asyncio.create_task(self._read())
        await self._visit.settle()
        return True

    async def _read(self) -> None:
        async for message in self._socket:
            if message.type is aiohttp.WSMsgType.TEXT:
                self._arrived += map(json.loads, message.data.split(_END)[:-1])

    def note_arrivals(self) -> None:
        arrived, self._arrived = self._arrived, []
        for record in arrived:
            if record.get("target") == "View":
                self.view = record["arguments"][1]
            if "invocationId" in record:
                self._results[record["invocationId"]] = record.get("result")
            self.pings += record.get("type") == PING
            if record.get("type") not in (PING, ACK):
                kind = record.get("target") or ("completion" if "invocationId" in record else "record")
                self._visit.note(f"{self.player.name}'s {kind}", record.get("arguments", record))

    async def send(self, *records: object) -> None:
        if not self._socket.closed:
            await self._socket.send_str("".join(json.dumps(record) + _END for record in records))
        await self._visit.settle()

    async def call(self, target: str, *arguments: object) -> Any:
        self._visit.step(f"{self.player.name}: {target} {json.dumps(arguments)}")
        number = str(next(self._ids))
        self.calls.append({"type": 1, "invocationId": number, "target": target, "arguments": arguments})
        await self.send(self.calls[-1])
        return self._results.pop(number, None)

    async def cut(self) -> None:
        """Loses the socket with no close frame, as a phone does."""
        self._visit.step(f"{self.player.name} loses the socket")
        if (connection := self._socket._response.connection) and connection.transport:
            connection.transport.abort()
        await self._visit.settle()
