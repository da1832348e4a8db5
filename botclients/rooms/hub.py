"""The rooms hub's methods, typed."""

import asyncio

import msgspec

from botclients.rooms.decoding import decode
from botclients.rooms.models import Room
from botclients.signalr import Call, HubConnection

_ROOM_OR_NULL: msgspec.json.Decoder[Room | None] = msgspec.json.Decoder(Room | None)
_CODE_OR_NULL: msgspec.json.Decoder[str | None] = msgspec.json.Decoder(str | None)


class RoomsHub:
    """Methods raise what `HubConnection.call` raises, and `ContractMismatch` for a misshapen result."""

    __slots__ = ("connection", "last_call")

    def __init__(self, connection: HubConnection) -> None:
        self.connection = connection
        self.last_call: Call | None = None

    def _call(self, target: str, *arguments: object) -> asyncio.Future[msgspec.Raw]:
        self.last_call = self.connection.start_call(target, *arguments)
        return self.last_call.future

    async def enter(self, room_id: str) -> Room | None:
        """Start the room's pushes. None if the room is unknown, not yet loaded, or not the caller's."""
        return decode("Enter", _ROOM_OR_NULL, await self._call("Enter", room_id))

    async def act(self, room_id: str, action: object) -> str | None:
        """None if the action was accepted, else the refusal code."""
        return decode("Act", _CODE_OR_NULL, await self._call("Act", room_id, action))

    async def next(self, room_id: str) -> str | None:
        """Be ready for the next hand. None, or the refusal code."""
        return decode("Next", _CODE_OR_NULL, await self._call("Next", room_id))

    async def react(self, room_id: str, name: str) -> None:
        await self._call("React", room_id, name)

    async def exit(self, room_id: str) -> None:
        """Stop the room's pushes. It counts as a disconnect; the seat stays."""
        await self._call("Exit", room_id)

    async def watch_lobby(self, game_id: str) -> None:
        await self._call("WatchLobby", game_id)

    async def unwatch_lobby(self, game_id: str) -> None:
        await self._call("UnwatchLobby", game_id)
