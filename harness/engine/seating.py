"""Creates a table's room and gets its bots into it."""

import asyncio
import itertools
import math
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial

from botclients.rooms import Identity, Refused, Room, RoomsApi, RoomSettings
from harness.engine.client import Client
from harness.engine.clock import LoopClock
from harness.engine.lobby import LobbyBots
from harness.engine.mix import mix
from harness.engine.player import Player
from harness.engine.services import TableLost
from harness.engine.table import Table
from harness.identities.leftovers import leave_all_rooms
from harness.judge.observations import Role, RoomOpened

PLATFORM_TURN_S = 20
LONGEST_TURN_S = 120
QUICK_PLAY_ROUNDS = 50
# More tables starting at once would only measure our own queue.
OPENING_AT_ONCE = 6
# After this long a table is waiting for the server and not for us, so the next may start.
OPENING_TURN_S = 0.25
# Unless our own loop is this late. Then more tables would make it later still.
BEHIND_S = 0.01


@dataclass
class Opening:
    """What an opening table is waiting for."""

    asking_since: float  # the server
    held: int = 0  # how many of its bots wait for our own pacing, or for a profile


def turn_seconds(table: Table) -> int:
    """In step with the target's other timers, and long enough that thinking never runs out the clock."""
    if table.kind.turn_seconds is not None:
        return table.kind.turn_seconds
    in_step = min(PLATFORM_TURN_S, math.ceil(table.timers.grace) + 1)
    return min(LONGEST_TURN_S, max(in_step, math.ceil(2 * table.think[1])))


class Seating:
    """Opens the rooms of one engine's tables."""

    def __init__(self, lobby: LobbyBots) -> None:
        self.openings: dict[Table, Opening] = {}
        self._lobby = lobby
        self._turns = asyncio.Semaphore(OPENING_AT_ONCE)
        self._quick_play: dict[str, Table] = {}  # the rooms that are open to it, by id
        self._joining: Counter[Table] = Counter()  # quick-play bots on their way in

    async def open_room(self, table: Table) -> bool:
        """Returns False if the run ended first."""
        # An arrival waits for no other table, or a slow server would slow the arrivals down.
        arrived = table.services.plan.scenario.arrivals
        async with nullcontext() if arrived else self._turn(table.services.clock):
            if not arrived:
                table.first_card.due_from(table.now())
            self.openings[table] = Opening(table.now())
            try:
                return not table.run_is_ending and await self._open_room(table)
            finally:
                del self.openings[table]

    @asynccontextmanager
    async def _turn(self, clock: LoopClock) -> AsyncIterator[None]:
        await self._turns.acquire()
        held, loop = [self._turns], asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def release() -> None:
            if held:
                held.pop().release()

        def pass_on() -> None:
            nonlocal timer
            if clock.lag > BEHIND_S:
                timer = loop.call_later(OPENING_TURN_S, pass_on)
            else:
                release()

        timer = loop.call_later(OPENING_TURN_S, pass_on)
        try:
            yield
        finally:
            timer.cancel()
            release()

    @contextmanager
    def _held(self, table: Table) -> Iterator[None]:
        """Keeps a wait of our own making out of the time that the server takes to open the room."""
        opening, began = self.openings.get(table, Opening(0)), table.now()
        opening.held += 1
        try:
            yield
        finally:
            opening.held -= 1
            opening.asking_since = min(table.now(), opening.asking_since + table.now() - began)

    async def _open_room(self, table: Table) -> bool:
        kind, names = table.kind, list(table.kind.ways_in)
        draws = mix([*kind.ways_in.values()], table.services.rng("table", table.name))
        ways = [names[way] for way in itertools.islice(draws, kind.players - 1)]
        room = await self._create(table, public=kind.public or "quick-play" in ways)
        for way in ways:
            if way == "code" and not await self._wait_for_look_up(table):
                return False
            if way != "quick-play":
                await self._admit(table, room.code if way == "code" else None)
        if "quick-play" in ways:
            await self._fill_from_lobby(table)
        for _ in range(kind.spectators):
            watcher = await self._borrow_identity(table)
            await table.rest.ask(RoomsApi.watch, watcher, table.room_id)
            Client(table, watcher, Role.WATCHER)
        await table.until(lambda: table.all_seated)
        if table.services.plan.scenario.audit:
            await _all(
                [partial(table.rest.ask, RoomsApi.stats, it.who, table.game.id) for it in table.players]
            )
        return True

    async def _wait_for_look_up(self, table: Table) -> bool:
        pacer, began = table.services.platform.code_lookups, table.now()
        try:
            with self._held(table):
                while pacer.delay:
                    if await table.until(lambda: table.run_is_ending, pacer.delay):
                        return False
                await pacer.wait()
        finally:
            table.first_card.leave_out(table.now() - began)
        return True

    async def _borrow_identity(self, table: Table) -> Identity:
        with self._held(table):
            who = await table.rest.sign_in(table.services.platform.identities.take)
        table.adopt(who)
        return who

    async def _create(self, table: Table, public: bool) -> Room:
        kind, host = table.kind, await self._borrow_identity(table)
        settings = RoomSettings(
            seats=kind.seats,
            is_public=public,
            bots_fill=kind.server_bots is not None,
            bot_level=kind.server_bots or "normal",
            turn_seconds=turn_seconds(table),
            options=kind.options,
            spectators=kind.spectators > 0,
        )
        asked_at = table.now()
        # A try that got no answer may have made a room.
        leave_strays = partial(leave_all_rooms, table.services.platform.api, host)
        room = await table.rest.ask(
            RoomsApi.create_room, host, table.game.id, settings, before_repeat=leave_strays
        )
        table.room_id = room.id
        _seat(table, host)
        self._lobby.tell(RoomOpened(table.now(), room.id, public, asked_at))
        return room

    async def _admit(self, table: Table, code: str | None = None) -> Player:
        """Seats one more bot, who knows the room's id or its code."""
        guest = await self._borrow_identity(table)
        try:
            if code is not None:
                await table.rest.ask(RoomsApi.room_by_code, guest, code)
            await table.rest.ask(RoomsApi.join, guest, table.room_id)
        except Refused:
            table.return_identity(guest)
            raise
        return _seat(table, guest)

    async def fill_empty_seats(self, table: Table) -> None:
        """Newcomers replace those who left. If the countdown deals first, they come after that hand."""
        with suppress(Refused):
            while table.room and len(table.players) < table.kind.players and not table.hands:
                if table.room.locked:  # a deal came between the host's locking and unlocking
                    await table.rest.ask(RoomsApi.change_room, table.host.who, table.room_id, locked=False)
                newcomer = await self._admit(table)
                await table.until(lambda: newcomer.seated)  # noqa: B023

    async def _fill_from_lobby(self, table: Table) -> None:
        """Sends a bot to the lobby for each empty seat. They race other tables' bots for all such seats."""
        self._quick_play[table.room_id] = table
        try:
            for _ in range(QUICK_PLAY_ROUNDS):
                if not (empty := _empty_seats(table)):
                    return
                await _all([partial(self._join_fullest, table)] * empty)
        finally:
            del self._quick_play[table.room_id]
            await table.until(lambda: table not in self._joining)

    async def _join_fullest(self, sponsor: Table) -> None:
        guest, began = await self._borrow_identity(sponsor), sponsor.now()
        listed = await sponsor.rest.ask(RoomsApi.list_rooms, guest, sponsor.game.id)
        ours = [it for it in listed if it.id in self._quick_play and it.taken < it.seats and not it.locked]
        if not ours:
            sponsor.return_identity(guest)
            await asyncio.sleep(0.1)
            return
        table = self._quick_play[max(ours, key=lambda summary: summary.taken).id]
        # From here it is for that table to give the bot back, whatever becomes of the join.
        sponsor.identities.remove(guest)
        table.adopt(guest)
        self._joining[table] += 1
        try:
            await table.rest.ask(RoomsApi.join, guest, table.room_id)
        except Refused:
            if not table.leaving:
                table.return_identity(guest)
        except TableLost:
            pass  # it is the other table that is lost
        else:
            if not table.leaving:
                table.services.round_trips.time("quick_play", began, table.now())
                _seat(table, guest)
        finally:
            self._joining -= Counter([table])
            table.changed()


async def _all(jobs: list[Callable[[], Awaitable[object]]]) -> None:
    """Lets every job end before the first failure is raised, so that none is left running."""
    for outcome in await asyncio.gather(*(job() for job in jobs), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def _seat(table: Table, who: Identity) -> Player:
    strategies = table.kind.strategies
    return Player(table, who, strategies[len(table.players) % len(strategies)])


def _empty_seats(table: Table) -> int:
    """By our own count, and by the server's, since a person may have walked into a public room."""
    taken = sum(info.profile_id is not None for info in table.room.seat_list) if table.room else 0
    return table.kind.seats - max(taken, len(table.players))
