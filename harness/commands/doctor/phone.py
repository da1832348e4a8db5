"""One hub connection whose pushes are awaited one by one. Unlike a seat it never retries, so faults show."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TypeVar

import msgspec

from botclients.rooms import ClosedPush, ContractMismatch, Identity, PushDecoder, RoomsApi, RoomsHub
from botclients.signalr import ConnectionEnd, HubConnection, HubListener, HubSettings
from harness.commands.doctor.faults import Fault, require

T = TypeVar("T")
_MOST_UNREAD = 200


@dataclass(frozen=True)
class Resumed:
    seconds: float


class Phone(HubListener):
    hub: RoomsHub

    def __init__(self, decoder: PushDecoder, patience_s: float) -> None:
        self.raw = b""  # the message behind what `expect` last gave
        self._decoder = decoder
        self._patience_s = patience_s
        self._unread: asyncio.Queue[tuple[object, bytes]] = asyncio.Queue()
        self._trouble: Exception | None = None

    def on_push(self, target: str, arguments: msgspec.Raw) -> None:
        try:
            push = self._decoder.decode(target, arguments)
        except ContractMismatch as mismatch:
            self._give_up(mismatch)
            return
        if isinstance(push, ClosedPush):
            self._give_up(Fault(f"the server closed the room: {push.reason[:64]}"))
        elif self._unread.qsize() >= _MOST_UNREAD:
            self._give_up(Fault(f"the hub sent over {_MOST_UNREAD} pushes that nothing had caused"))
        else:
            self._unread.put_nowait((push, bytes(arguments)))

    def on_resumed(self, seconds: float) -> None:
        self._unread.put_nowait((Resumed(seconds), b""))

    def on_ended(self, end: ConnectionEnd) -> None:
        self._give_up(Fault(f"the connection ended: {end.detail}"))

    def _give_up(self, trouble: Exception) -> None:
        if self._trouble is None:
            self._trouble = trouble
            self._unread.put_nowait((None, b""))

    async def expect(self, kind: type[T], what: str) -> T:
        """Skips whatever else comes first."""
        try:
            async with asyncio.timeout(self._patience_s):
                while self._trouble is None:
                    item, self.raw = await self._unread.get()
                    if isinstance(item, kind):
                        return item
        except TimeoutError:
            raise Fault(f"{what} did not come within {self._patience_s:g} s") from None
        raise self._trouble


@asynccontextmanager
async def entered(
    api: RoomsApi, who: Identity, room_id: str, decoder: PushDecoder, settings: HubSettings
) -> AsyncIterator[Phone]:
    phone = Phone(decoder, settings.call_timeout)
    connection = await HubConnection.open(
        api.session, api.hub_url, headers=who.headers, listener=phone, settings=settings
    )
    try:
        phone.hub = RoomsHub(connection)
        require(await phone.hub.enter(room_id), "Enter answered null to a player who is in the room")
        yield phone
    finally:
        await connection.close()
