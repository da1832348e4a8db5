"""Puts the parts together, serves until a signal, and stops as ASP.NET Core does."""

import asyncio
import gc
import signal
import socket
from dataclasses import dataclass

from harness.base.signals import ending_signals
from harness.standin.context import Context
from harness.standin.hub.calls import RoomCalls
from harness.standin.hub.connection import Connection
from harness.standin.hub.endpoint import Hub, wait_until
from harness.standin.identity import Identities
from harness.standin.listener import Listener
from harness.standin.lobby import Lobby
from harness.standin.rest.accounts import AccountRoutes
from harness.standin.rest.conventions import make_app, needing_store
from harness.standin.rest.mailpit import MailpitRoutes
from harness.standin.rest.rooms import RoomRoutes
from harness.standin.rest.service import ServiceRoutes
from harness.standin.table import Table

_ACCEPTS_WHILE_STOPPING_S = 5.0


@dataclass(frozen=True, slots=True)
class Parts:
    table: type[Table] = Table
    connection: type[Connection] = Connection
    calls: type[RoomCalls] = RoomCalls
    lobby: type[Lobby] = Lobby
    routes: type[RoomRoutes] = RoomRoutes


class Server:
    def __init__(self, context: Context, parts: Parts) -> None:
        self._context = context
        identities = Identities(context)
        self._lobby = lobby = parts.lobby(context, parts.table)
        self._hub = Hub(context, identities, parts.calls(context, identities, lobby), parts.connection)
        routes = [
            *self._hub.routes(),
            *ServiceRoutes(context, identities, lobby).routes(),
            *AccountRoutes(context, identities, lobby).routes(),
            *parts.routes(context, identities, lobby).routes(),
        ]
        routes = needing_store(routes, context.store_link) + MailpitRoutes(context).routes()
        self._app = make_app(routes, context.usage)
        self._stopping = asyncio.Event()
        self._hurried = False

    async def run(self, sock: socket.socket, metrics_sock: socket.socket | None) -> None:
        loop = asyncio.get_running_loop()
        # A deploy stops it with SIGTERM, whatever the run itself was told to ignore.
        for number in {signal.SIGTERM, *ending_signals()}:
            loop.add_signal_handler(number, self._on_signal, number)
        listeners = [Listener(self._app, sock)]
        line = f"stand-in listening on {listeners[0].url}"
        if metrics_sock:
            from harness.standin.metrics import make_metrics_app  # slow to import, and seldom wanted

            listeners.append(Listener(make_metrics_app(self._context, self._lobby), metrics_sock))
            line += f" metrics on {listeners[1].url}/metrics"
        await self._lobby.prepare()
        for listener in listeners:
            await listener.open()
        # With thousands of sockets, full collections at the default rate would show in the latencies.
        gc.freeze()
        gc.set_threshold(20_000, 20, 100)
        print(line, flush=True)
        async with asyncio.TaskGroup() as group:
            chores = [group.create_task(self._lobby.run()), group.create_task(self._hub.beat())]
            await self._stopping.wait()
            await self._drain(listeners[0])
            for chore in chores:
                chore.cancel()
        for listener in listeners:
            await listener.close()

    def _on_signal(self, number: int) -> None:
        """Only a first SIGTERM waits for clients."""
        self._hurried = number != signal.SIGTERM or self._stopping.is_set()
        self._stopping.set()

    async def _drain(self, listener: Listener) -> None:
        clock, patience = self._context.clock, self._context.settings.shutdown
        deadline = clock() + patience
        sockets = self._hub.sockets
        lingering = self._hub.begin_stopping()
        accepting = min(_ACCEPTS_WHILE_STOPPING_S, patience)
        await wait_until(lambda: self._hurried or lingering.isdisjoint(sockets), accepting)
        await listener.stop_accepting()
        for transport in listener.transports() - {each.transport for each in sockets}:
            transport.close()
        await wait_until(lambda: self._hurried or not sockets, deadline - clock())
        for each in list(sockets):
            each.reset()
