"""Negotiate, the upgrade, the heartbeat of all connections, and what a stopping server does to them."""

import asyncio
import itertools
from collections.abc import Callable

from aiohttp import WSMsgType, web

from harness.standin.context import Context
from harness.standin.hub.connection import Connection, Methods
from harness.standin.hub.wire import CLOSE_WAIT_S, Socket
from harness.standin.identity import Claim, Identities
from harness.standin.refusals import Problem
from harness.standin.rest.conventions import Route, claim_of, json_response

PATH = "/api/rooms/hub"
_GROUPS = 20  # the heartbeat visits one group at a time, so that 10,000 Acks never leave at once
_CHECK_PERIOD_S = 0.02


async def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    loop = asyncio.get_running_loop()
    deadline = loop.time() + seconds
    while not condition():
        if loop.time() >= deadline:
            return False
        await asyncio.sleep(_CHECK_PERIOD_S)
    return True


class Hub:
    def __init__(
        self, context: Context, identities: Identities, methods: Methods, connection_type: type[Connection]
    ) -> None:
        self.sockets: set[Socket] = set()
        self._context = context
        self._identities = identities
        self._methods = methods
        self._connection_type = connection_type
        self._groups: list[dict[str, Connection]] = [{} for _ in range(_GROUPS)]
        self._upgrading: set[Connection] = set()

    def routes(self) -> list[Route]:
        return [("POST", f"{PATH}/negotiate", self._negotiate), ("GET", PATH, self._upgrade)]

    def _group(self, token: str) -> dict[str, Connection]:
        return self._groups[hash(token) % _GROUPS]

    def _open(self, claim: Claim, *, stateful: bool, by_id: bool = False) -> Connection:
        connection = self._connection_type(self._context, self._methods, claim, stateful, self._forget)
        if by_id:
            connection.token = connection.id
        self._group(connection.token)[connection.token] = connection
        return connection

    def _forget(self, connection: Connection) -> None:
        self._group(connection.token).pop(connection.token, None)

    def _admit(self, request: web.Request) -> Claim:
        origin = request.headers.get("Origin")
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            raise Problem(403)
        return claim_of(request, self._identities, request.query)

    async def _negotiate(self, request: web.Request) -> web.Response:
        claim = self._admit(request)
        version = 0 if request.query.get("negotiateVersion", "0") == "0" else 1
        stateful = request.query.get("useStatefulReconnect", "").lower() == "true"
        connection = self._open(claim, stateful=stateful, by_id=version == 0)
        return json_response(
            {
                **({"useStatefulReconnect": True} if stateful else {}),
                "negotiateVersion": version,
                "connectionId": connection.id,
                **({"connectionToken": connection.token} if version else {}),
                "availableTransports": [{"transport": "WebSockets", "transferFormats": ["Text", "Binary"]}],
            }
        )

    async def _upgrade(self, request: web.Request) -> web.StreamResponse:
        claim = self._admit(request)
        response = web.WebSocketResponse(autoclose=False, compress=False)
        if not response.can_prepare(request):
            return web.Response(status=400, text="Only WebSockets are served here")
        token = request.query.get("id")
        connection = self._group(token).get(token) if token else self._open(claim, stateful=False)
        if connection is None or connection.ended:
            return _unknown_id()
        if connection in self._upgrading or (connection.socket and connection.ledger is None):
            return web.Response(status=409)
        self._upgrading.add(connection)
        try:
            old_socket_gone = await self._evict(connection)
            if connection.ended:
                return _unknown_id()
            if (transport := request.transport) is None:
                return web.Response(status=400)
            await response.prepare(request)
        finally:
            self._upgrading.discard(connection)
        socket = Socket(transport)
        if old_socket_gone and not connection.ended:
            if connection.ledger is None:
                connection.claim = claim
            connection.attach(socket)
        else:
            socket.close()
        await self._listen(response, socket, connection)
        return response

    async def _evict(self, connection: Connection) -> bool:
        """Closes a socket that a resume would replace. If the client answers that, the connection ends."""
        if (old := connection.socket) is None:
            return True
        began = self._context.clock()
        old.close()
        await wait_until(lambda: connection.socket is None, 2 * CLOSE_WAIT_S)
        return connection.socket is None and self._context.clock() - began < CLOSE_WAIT_S - _CHECK_PERIOD_S

    async def _listen(self, response: web.WebSocketResponse, socket: Socket, connection: Connection) -> None:
        self.sockets.add(socket)
        closed = False
        try:
            while (message := await response.receive()).type in (WSMsgType.TEXT, WSMsgType.BINARY):
                if connection.socket is socket:
                    data = message.data
                    connection.receive(data.encode() if isinstance(data, str) else data)
                    while connection.congested and not socket.transport.is_closing():
                        await asyncio.sleep(_CHECK_PERIOD_S)
            closed = message.type is WSMsgType.CLOSE
        finally:
            self.sockets.discard(socket)
            socket.close()
            socket.transport.close()
            if connection.socket is socket:
                connection.detach(closed=closed)

    async def beat(self) -> None:
        """Visits each connection once a second, or more often where the timers are only seconds long."""
        settings = self._context.settings
        shortest = min(
            settings.keep_alive, settings.client_timeout, settings.stateful_hold, settings.handshake
        )
        pause = max(0.1, min(1.0, shortest / 4)) / _GROUPS
        due = self._context.clock()
        for group in itertools.cycle(self._groups):
            now = self._context.clock()
            for connection in list(group.values()):
                connection.tick(now)
            due = max(due + pause, now - 1)
            await asyncio.sleep(due - self._context.clock())

    def begin_stopping(self) -> set[Socket]:
        """Resets plain connections, and returns the stateful ones' sockets, which live on for now."""
        lingering = set()
        for connection in [each for group in self._groups for each in group.values()]:
            if connection.socket and connection.ledger:
                connection.doomed = True
                lingering.add(connection.socket)
                continue
            if connection.socket:
                connection.socket.reset()
            connection.end()
        return lingering


def _unknown_id() -> web.Response:
    return web.Response(status=404, text="No Connection with that ID")
