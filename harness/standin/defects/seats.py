"""The platform's faults H, K and L: calls that leave a room's seats wrong."""

from collections.abc import Callable, Sequence
from typing import Any

from aiohttp import web
from msgspec.structs import replace

from botclients.game import Event, InvalidOption
from harness.standin.context import Context
from harness.standin.lobby import Lobby
from harness.standin.model import Profile, Room, Seat
from harness.standin.refusals import Refused
from harness.standin.rest.conventions import read_body
from harness.standin.rest.rooms import RoomRoutes
from harness.standin.table import Table


class WatcherKeepsSeat(Lobby):
    """A seated player can be a watcher too, and a leave then ends only the watching."""

    def watch(self, table: Table, profile_id: str) -> None:
        if profile_id in table.room.players() and profile_id not in table.presence.watchers:
            table.presence.watchers.append(profile_id)
            table.push_room()
        else:
            super().watch(table, profile_id)

    def leave(self, table: Table, profile_id: str) -> None:
        presence = table.presence
        if profile_id in table.room.players() and profile_id in presence.watchers:
            presence.watchers.remove(profile_id)
            for connection in presence.counted_for(profile_id):
                del presence.counted[connection]
            table.push_room()
        else:
            super().leave(table, profile_id)


class ViewsTwice(Table):
    """A player who is a watcher too is sent the seat's view in each role."""

    def push_views(self, events: Sequence[Event]) -> None:
        super().push_views(events)
        for connection, profile_id in self.presence.connections.items():
            seat = self.room.game_seat_of(profile_id)
            if seat is not None and profile_id in self.presence.watchers:
                connection.send(self._view_push(seat, events))


class TakeoverBySeat(Table):
    """Holds what removed players left on their room seats, until the next person to sit there inherits it."""

    def __init__(self, context: Context, room: Room, lobby_changed: Callable[[], None]) -> None:
        super().__init__(context, room, lobby_changed)
        self._grace_ends: dict[int, float] = {}
        self._taken_over: set[int] = set()

    def leave_behind(self, number: int, profile_id: str) -> None:
        if profile_id in self.presence.grace_ends:
            self._grace_ends[number] = self.presence.grace_ends[profile_id]
        if profile_id in self.presence.taken_over:
            self._taken_over.add(number)

    def publish(self) -> None:
        for number, seat in enumerate(self.room.seats):
            if seat.profile_id and number in self._grace_ends:
                self.presence.grace_ends[seat.profile_id] = self._grace_ends.pop(number)
                if number in self._taken_over:
                    self._taken_over.remove(number)
                    self.presence.taken_over.add(seat.profile_id)
        super().publish()

    def describe(self, profile_id: str | None) -> dict[str, Any]:
        room = super().describe(profile_id)
        for seat in room["seatList"]:
            if seat["seat"] in self._taken_over:
                seat["bot"] = seat["bot"] or self.room.setup.bot_level
        return room

    def poll(self, now: float) -> None:
        if self.playing and self.room.setup.bots_take_over:
            for number, ends in self._grace_ends.items():
                if now >= ends and number in self.room.hand_seats and number not in self._taken_over:
                    self._taken_over.add(number)
                    self.push_room()
        super().poll(now)


class KickKeepsTakeover(Lobby):
    def set_seat(self, table: Table, number: int, bot: str | None) -> None:
        assert isinstance(table, TakeoverBySeat)
        for player in table.room.players():
            if table.room.seat_of(player) == number and player != table.room.host:
                table.leave_behind(number, player)
        super().set_seat(table, number, bot)


class RefusedPatchResizes(RoomRoutes):
    """The new size is neither pushed nor stored, until some later change is."""

    async def _change(self, request: web.Request, caller: Profile) -> object:
        try:
            return await super()._change(request, caller)
        except Refused as refused:
            if isinstance(cause := refused.__context__, InvalidOption) and cause.option == "botLevel":
                room = self._table(request).room
                size = (await read_body(request, dict[str, Any])).get("seats") or room.setup.seats
                if not any(seat.profile_id for seat in room.seats[size:]):
                    room.seats = [*room.seats, *[Seat()] * size][:size]
                    room.scores += [0] * (size - len(room.scores))
                    room.setup = replace(room.setup, seats=size)
            raise
