"""The hub's methods: binding their arguments, and wording their errors as ASP.NET Core does."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import msgspec

from harness.standin.context import Context
from harness.standin.hub.connection import Connection
from harness.standin.hub.wire import Kind, Record
from harness.standin.identity import Identities
from harness.standin.lobby import Lobby
from harness.standin.model import as_guid
from harness.standin.refusals import Refused
from harness.standin.store_link import StoreAway
from harness.standin.table import Table

MAX_ACTION_CHARACTERS = 4096
_TOO_LONG = object()
_Binder = Callable[[msgspec.Raw], Any]
_Method = tuple[str, Callable[..., Awaitable[object]], Sequence[_Binder]]
_text: _Binder = msgspec.json.Decoder(str | None).decode
_log = logging.getLogger(__name__)


def _room_id(raw: msgspec.Raw) -> str:
    if (room_id := as_guid(_text(raw) or "")) is None:
        raise ValueError("not a Guid")
    return room_id


def _action(raw: msgspec.Raw) -> object:
    if len(raw) > MAX_ACTION_CHARACTERS and len(bytes(raw).decode()) > MAX_ACTION_CHARACTERS:
        return _TOO_LONG
    return msgspec.json.decode(raw)


class RoomCalls:
    def __init__(self, context: Context, identities: Identities, lobby: Lobby) -> None:
        self._context = context
        self._identities = identities
        self._lobby = lobby
        self._entered: dict[Connection, set[Table]] = {}
        methods: list[_Method] = [
            ("Enter", self._enter, [_room_id]),
            ("Act", self._act, [_room_id, _action]),
            ("Next", self._next, [_room_id]),
            ("React", self._react, [_room_id, _text]),
            ("Exit", self._exit, [_room_id]),
            ("WatchLobby", self._watch_lobby, [_text]),
            ("UnwatchLobby", self._unwatch_lobby, [_text]),
        ]
        self._methods = {method[0].lower(): method for method in methods}
        context.usage.calls.update({f"hub {name}": 0 for name, _, _ in methods})

    async def invoke(self, connection: Connection, call: Record) -> dict[str, object]:
        target = call.target or ""
        if (method := self._methods.get(target.lower())) is None:
            return {"error": f"{_unbound(target)} HubException: Method does not exist."}
        name, run, binders = method
        self._context.usage.calls[f"hub {name}"] += 1
        try:
            arguments = [bind(raw) for bind, raw in zip(binders, call.arguments or (), strict=True)]
        except (ValueError, msgspec.DecodeError, RecursionError):
            return {"error": _unbound(target)}
        if call.type == Kind.STREAM_INVOCATION:
            how = f"the non-streaming '{target}' method with a streaming invocation"
            return {"error": f"The client attempted to invoke {how}."}
        try:
            if self._context.store_link.address:
                await self.reach_store(name)
            return {"result": await run(connection, *arguments)}
        except Refused as refused:
            return {"error": f"{_failed(target)} HubException: {refused.code}"}
        except StoreAway:
            return {"error": _failed(target)}
        except Exception:
            _log.exception("the hub method %s failed", name)
            return {"error": _failed(target)}

    async def reach_store(self, method: str) -> None:
        await self._context.store_link.reach()

    def disconnected(self, connection: Connection) -> None:
        self._lobby.listeners.discard(connection)
        for table in self._entered.pop(connection, ()):
            table.exit(connection)

    async def find(self, connection: Connection, room_id: str) -> tuple[str, Table | None]:
        """The caller's profile id, and the room if it is open and loaded."""
        return self._identities.caller(connection.claim).id, self._lobby.tables.get(room_id)

    async def _enter(self, connection: Connection, room_id: str) -> object:
        profile_id, table = await self.find(connection, room_id)
        if table is None or not table.has_member(profile_id):
            return None
        still_open = {each for each in self._entered.get(connection, ()) if each.room.status != "closed"}
        self._entered[connection] = still_open | {table}
        table.enter(connection, profile_id)
        return table.describe(profile_id)

    async def _act(self, connection: Connection, room_id: str, action: object) -> str | None:
        if wait := self._context.pacing.wait(self._context.clock()):
            await asyncio.sleep(wait)
        profile_id, table = await self.find(connection, room_id)
        if action is _TOO_LONG:
            return "action_invalid"
        return "room_not_found" if table is None else table.act(profile_id, action)

    async def _next(self, connection: Connection, room_id: str) -> str | None:
        profile_id, table = await self.find(connection, room_id)
        return "room_not_found" if table is None else table.mark_ready(profile_id)

    async def _react(self, connection: Connection, room_id: str, name: str | None) -> None:
        profile_id, table = await self.find(connection, room_id)
        if table is not None:
            table.presence.react(profile_id, name, self._context.clock())

    async def _exit(self, connection: Connection, room_id: str) -> None:
        _, table = await self.find(connection, room_id)
        if table is not None and table in self._entered.get(connection, ()):
            self._entered[connection].remove(table)
            table.exit(connection)

    async def _watch_lobby(self, connection: Connection, game_id: str | None) -> None:
        if game_id == self._context.game.id:
            self._lobby.listeners.add(connection)

    async def _unwatch_lobby(self, connection: Connection, game_id: str | None) -> None:
        if game_id == self._context.game.id:
            self._lobby.listeners.discard(connection)


def _unbound(target: str) -> str:
    return f"Failed to invoke '{target}' due to an error on the server."


def _failed(target: str) -> str:
    return f"An unexpected error occurred invoking '{target}' on the server."
