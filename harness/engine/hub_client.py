"""A hub connection that has no seat and never reconnects: an outsider's, lobby watcher's or walker's."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import TypeVar

from msgspec import Raw

from botclients.rooms import ContractMismatch, Identity
from botclients.rooms.pushes import Push
from botclients.signalr import ConnectFailed, ConnectionEnd, HubConnection, HubListener, HubSettings
from harness.base.meter import LONGEST_LABEL
from harness.behaviours.context import Unanswered
from harness.engine.caller import NULL, Caller, ending_of, failure_of, received
from harness.engine.observer import Observer
from harness.engine.services import Services, TableLost
from harness.judge import observations as seen
from harness.judge.observations import Carrier, Role

T = TypeVar("T")


class HubClient(HubListener):
    def __init__(
        self, services: Services, observer: Observer, caller: Caller, who: Identity, role: Role
    ) -> None:
        self.connection: HubConnection | None = None
        self.end: ConnectionEnd | None = None  # of the latest connection
        self.on_pushed: Callable[[Push | None], None] = lambda push: None
        self._seats, self._now = services.platform.seats, services.clock.now
        self._observe, self._caller, self._who, self._role = observer.observe, caller, who, role
        self._number = observer.next_number()
        self._observe(seen.ClientAdded(self._now(), self._number, who.profile_id, role))

    def remove(self) -> None:
        self._observe(seen.ClientRemoved(self._now(), self._number))

    @asynccontextmanager
    async def connected(self, settings: HubSettings | None = None) -> AsyncIterator["HubClient"]:
        """Raises Unanswered."""
        seats, who = self._seats, self._who
        # The hub takes the profile in either form, so connections that are not a page's try both.
        url, headers = f"{seats.hub_url}?{who.hub_query}", {"Cookie": who.device.cookie}
        if self._number % 2 and self._role is not Role.LOBBY_WATCHER:
            url, headers = seats.hub_url, who.headers
        self.end = None
        self._observe(seen.Connecting(self._now(), self._number))
        try:
            connection = self.connection = await HubConnection.open(
                seats.session,
                url,
                headers=headers,
                listener=self,
                settings=settings or seats.settings,
                cookies=who.cookies,
            )
        except ConnectFailed as error:
            self._observe(seen.ConnectionFailed(self._now(), self._number, failure_of(error)))
            if error.limit is not None:
                with suppress(TableLost):
                    await self._caller.wait_out_limit(error.limit.retry_after)
            raise Unanswered from error
        try:
            self._observe(
                seen.Connected(self._now(), self._number, connection.connection_id, connection.stateful)
            )
            yield self
        finally:
            self.connection = None
            await connection.close()

    async def call(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        # The others' calls are often meant to be refused, so their round trips are not the usual ones.
        role = None if self._role is Role.LOBBY_WATCHER else self._role
        return await self._caller.hub(
            self._number, self.connection, self._who, method, arguments, role, not role
        )

    def on_completion(self, target: str, result: Raw | None, error: str | None) -> None:
        if result is not None and result != NULL:
            self._observe(received(self._now(), self._who, self._number, Carrier.RESULT, target, result))

    def on_push(self, target: str, arguments: Raw) -> None:
        self._observe(received(self._now(), self._who, self._number, Carrier.PUSH, target, arguments))
        try:
            push = self._seats.decoder.decode(target, arguments)
        except ContractMismatch as error:
            self._observe(seen.ConnectionFailed(self._now(), self._number, failure_of(error)))
        else:
            self._observe(seen.Pushed(self._now(), self._number, target[:LONGEST_LABEL]))
            self.on_pushed(push)

    def on_socket_lost(self, by_us: bool) -> None:
        self._observe(seen.SocketLost(self._now(), self._number, by_us))

    def on_resumed(self, seconds: float) -> None:
        self._observe(seen.Resumed(self._now(), self._number))

    def on_ended(self, end: ConnectionEnd) -> None:
        self.end = end
        self._observe(ending_of(end, self._now(), self._number))
