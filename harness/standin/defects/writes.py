"""The platform's faults A and C: a kill may come between the writes that store a hand's end."""

import asyncio
import math
from collections.abc import Callable, Sequence
from functools import partial

from aiohttp import web

from botclients.game import Event
from harness.standin.hub.calls import RoomCalls
from harness.standin.hub.connection import Connection, hold_completion
from harness.standin.model import Move
from harness.standin.rest.conventions import Handler
from harness.standin.rest.rooms import RoomHandler, RoomRoutes
from harness.standin.table import Table
from harness.standin.turns import Turns

_Write = Callable[[], None]


class _TurnsOfStuckHand(Turns):
    """The platform times the first seat of a hand that is over, and then finds no move to make for it."""

    def rearm(self, seat: int) -> None:
        limit = self._room.setup.turn_seconds
        self._turn_ends = self._context.clock() + limit if limit and not self._bot_at(0) else math.inf

    def poll(self, now: float) -> None:
        if now >= self._turn_ends:
            self.stop()


class _SeparateWrites(Table):
    """The last views, the completion and the room's timers wait for the last write."""

    gap_before_record = False
    gap_before_scores = False
    writing: asyncio.Future[None] | None = None

    def finish(self, last_move: Move | None, events: Sequence[Event]) -> None:
        if last_move is None:
            super().finish(last_move, events)
            return
        transactions: list[list[_Write]] = [[partial(self.store.add_move, self.room, last_move)]]
        for gap, write in ((self.gap_before_record, self.record_hand), (self.gap_before_scores, self.settle)):
            if gap:
                transactions.append([])
            transactions[-1].append(write)
        self._commit(transactions[0])
        self.writing = asyncio.create_task(self._write_later(transactions[1:], events))
        hold_completion(self.writing)

    def _commit(self, writes: list[_Write]) -> None:
        with self.store.transaction():
            for write in writes:
                write()

    async def _write_later(self, transactions: list[list[_Write]], events: Sequence[Event]) -> None:
        try:
            for writes in transactions:
                await asyncio.sleep(self.context.settings.write_gap)
                if not self.playing:  # The room has closed.
                    return
                self._commit(writes)
            self.announce_end(events)
        finally:
            self.writing = None

    def poll(self, now: float) -> None:
        if self.writing is None:
            super().poll(now)

    def restore(self) -> None:
        super().restore()
        if self.playing and self.hand.over:
            self.turns = _TurnsOfStuckHand(self.context, self.presence, self.hand, self.play)
            self.turns.restart()


class StuckHand(_SeparateWrites):
    gap_before_record = True


class SeriesDrift(_SeparateWrites):
    gap_before_scores = True


async def _written(table: Table | None) -> None:
    """Other calls on the room wait too, as they would behind its lock."""
    if isinstance(table, _SeparateWrites) and table.writing:
        await asyncio.shield(table.writing)


class CallsBehindWrites(RoomCalls):
    async def find(self, connection: Connection, room_id: str) -> tuple[str, Table | None]:
        profile_id, table = await super().find(connection, room_id)
        await _written(table)
        return profile_id, self._lobby.tables.get(room_id)


class RoutesBehindWrites(RoomRoutes):
    def _signed_in(self, handler: RoomHandler) -> Handler:
        served = super()._signed_in(handler)

        async def waiting(request: web.Request) -> web.StreamResponse:
            await _written(self._lobby.tables.get(request.match_info.get("id", "").lower()))
            return await served(request)

        return waiting
