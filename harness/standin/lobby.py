"""All open rooms: opening, seating, closing, loading after a restart, and the poll of their timers."""

import asyncio
import logging
import secrets
import uuid

from botclients.game import IllegalAction
from harness.standin.context import Context
from harness.standin.door import Door, is_too_young, require_age
from harness.standin.hub.connection import Connection
from harness.standin.hub.wire import push
from harness.standin.invitations import Invitations
from harness.standin.model import Profile, Room, Seat, Setup
from harness.standin.refusals import Problem, Refused
from harness.standin.table import Table

POLL_S = 0.2
_log = logging.getLogger(__name__)


class Lobby:
    door_type = Door

    def __init__(self, context: Context, table_type: type[Table]) -> None:
        self.tables: dict[str, Table] = {}
        self.listeners: set[Connection] = set()
        self.door = self.door_type(context.store)
        self.invitations = Invitations(context, self.tables)
        self._context = context
        self._table_type = table_type
        self._changed_push = push("LobbyChanged", context.game.id)
        self._ids_by_code = context.store.room_ids_by_code()
        self._stored_ids = list(self._ids_by_code.values())
        self._seated: dict[str, set[Table]] = {}

    def _changed(self) -> None:
        for connection in self.listeners:
            connection.send(self._changed_push)

    def find(self, room_id: str | None) -> Table:
        if room_id not in self.tables:
            raise Problem(404)
        return self.tables[room_id]

    def find_by_code(self, code: str) -> Table:
        return self.find(self._ids_by_code.get(code))

    def tables_of(self, profile_id: str) -> list[Table]:
        return _newest_first(list(self._seated.get(profile_id, ())))

    def listed_for(self, profile: Profile) -> list[Table]:
        if is_too_young(profile):
            return []
        own = self.tables_of(profile.id)
        public = [table for table in self.tables.values() if table.room.setup.is_public and table not in own]
        public = [table for table in public if not self.door.refusal(table, profile)]
        return own + _newest_first(public)

    def open(self, host: Profile, setup: Setup) -> Table:
        hosted = sum(table.room.host == host.id for table in self._seated.get(host.id, ()))
        if hosted >= self._context.settings.max_rooms_per_host:
            raise Refused("too_many_rooms")
        while (code := f"{secrets.randbelow(1_000_000):06d}") in self._ids_by_code:
            pass
        game = self._context.game
        room = Room(
            id=str(uuid.uuid4()),
            code=code,
            game_id=game.id,
            game_version=game.versions[-1],
            opened_at=self._context.wall_clock(),
            host=host.id,
            setup=setup,
            seats=[Seat(host.id, host.name, host.avatar), *[Seat()] * (setup.seats - 1)],
            scores=[0] * setup.seats,
            was_own=setup.entry == "own",
        )
        table = self._add(room)
        table.publish()
        return table

    def _add(self, room: Room) -> Table:
        table = self.tables[room.id] = self._table_type(self._context, room, self._changed)
        self._ids_by_code[room.code] = room.id
        for player in room.players():
            self._seated.setdefault(player, set()).add(table)
        return table

    def _unindex(self, profile_id: str, table: Table) -> None:
        self._seated[profile_id].discard(table)
        if not self._seated[profile_id]:
            del self._seated[profile_id]

    def _close(self, table: Table, reason: str) -> None:
        del self.tables[table.room.id], self._ids_by_code[table.room.code]
        for player in table.room.players():
            self._unindex(player, table)
        table.close(reason)

    def join(self, table: Table, profile: Profile) -> None:
        room = table.room
        require_age(profile)
        if room.seat_of(profile.id) is not None:
            return
        self.door.admit(table, profile)
        if room.setup.locked and not self.invitations.holds(table, profile.id):
            raise Refused("room_locked")
        free = [number for number, seat in enumerate(room.seats) if seat.empty]
        if not table.playing:
            free += [number for number, seat in enumerate(room.seats) if seat.filling_in]
        if not free:
            raise Refused("room_full")
        room.seats[free[0]] = Seat(profile.id, profile.name, profile.avatar)
        self._seated.setdefault(profile.id, set()).add(table)
        self.invitations.use(table, profile.id)
        if profile.id in table.presence.watchers:
            table.presence.watchers.remove(profile.id)
        table.publish()

    def watch(self, table: Table, profile_id: str) -> None:
        require_age(profile := self._context.store.known_profile(profile_id))
        if table.has_member(profile_id):
            return
        if not table.room.setup.spectators:
            raise Refused("spectators_off")
        self.door.admit(table, profile)
        table.presence.watchers.append(profile_id)
        table.push_room()

    def leave(self, table: Table, profile_id: str) -> None:
        room = table.room
        if profile_id in table.presence.watchers:
            table.presence.watchers.remove(profile_id)
            table.presence.forget(profile_id)
            table.push_room()
        elif (number := room.seat_of(profile_id)) is None:
            raise Refused("not_seated")
        elif len(room.players()) == 1:
            self._close(table, "empty")
        else:
            self._unindex(profile_id, table)
            table.vacate(number)
            if room.host == profile_id:
                room.host = room.players()[0]
            table.publish()

    def leave_all(self, profile_id: str) -> None:
        """For a deleted profile. Its counted connections are told of the leave, and of nothing after it."""
        self.invitations.withdraw(profile_id)
        for table in [table for table in self.tables.values() if table.has_member(profile_id)]:
            counted = table.presence.counted_for(profile_id)
            self.leave(table, profile_id)
            for connection in counted:
                table.exit(connection)

    def restrict(self, profile_id: str) -> None:
        """For a child whose parent turns the switch off."""
        for table in list(self.tables.values()):
            if table.has_member(profile_id) and table.room.setup.entry != "own":
                self.leave(table, profile_id)

    def change_setup(self, table: Table, setup: Setup) -> None:
        room = table.room
        if any(seat.profile_id for seat in room.seats[setup.seats :]):
            raise Refused("options_invalid")
        room.seats = [*room.seats, *[Seat()] * setup.seats][: setup.seats]
        room.scores += [0] * (setup.seats - len(room.scores))
        room.setup = setup
        room.was_own |= setup.entry == "own"
        if not setup.spectators:
            table.presence.watchers.clear()
        for member in self.door.shut_out(table):
            self._remove(table, member)
        table.publish()

    def _remove(self, table: Table, profile_id: str) -> None:
        """Nothing is stored here, so that a new `entry` and its removals are one write."""
        if profile_id in table.presence.watchers:
            table.presence.watchers.remove(profile_id)
            table.presence.forget(profile_id)
        if (number := table.room.seat_of(profile_id)) is not None:
            self._unindex(profile_id, table)
            table.vacate(number)

    def set_seat(self, table: Table, number: int, bot: str | None) -> None:
        room = table.room
        if not 0 <= number < len(room.seats) or room.seats[number].profile_id == room.host:
            raise Refused("options_invalid")
        if removed := room.seats[number].profile_id:
            self._unindex(removed, table)
        table.vacate(number)
        room.seats[number] = Seat(bot=bot)
        table.publish()

    def loading_pause(self) -> float:
        """The seconds before each stored room is loaded."""
        return self._context.settings.room_load

    async def prepare(self) -> None:
        """Comes before the server answers. Rooms that load slowly are left to `run`."""
        if not self.loading_pause():
            await self._load_all()

    async def run(self) -> None:
        """No timer runs until every stored room is loaded."""
        await self._load_all()
        clock = self._context.clock
        due = clock()
        while True:
            if await self._context.store_link.answers():
                self._poll(clock())
            due = max(due + POLL_S, clock())
            await asyncio.sleep(due - clock())

    async def _load_all(self) -> None:
        pause, began = self.loading_pause(), self._context.clock()
        for number, room_id in enumerate(self._stored_ids, 1):
            if pause:
                await asyncio.sleep(began + number * pause - self._context.clock())
            self._load(self._context.store.room(room_id))
        self._stored_ids.clear()

    def _load(self, room: Room) -> None:
        table = self._add(room)
        try:
            table.restore()
        except IllegalAction:
            self._close(table, "unavailable")
            return
        for player in room.players():
            # A profile may have been deleted or restricted while its room waited to be loaded.
            profile = self._context.store.live_profile(player)
            if profile is None or not self.door.may_stay(table, profile):
                self.leave(table, player)

    def _poll(self, now: float) -> None:
        for table in list(self.tables.values()):
            try:
                if table.is_idle(now):
                    self._close(table, "idle")
                else:
                    table.poll(now)
            except Exception:
                _log.exception("a timer of room %s failed", table.room.id)


def _newest_first(tables: list[Table]) -> list[Table]:
    return sorted(tables, key=lambda table: table.room.opened_at, reverse=True)
