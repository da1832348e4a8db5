"""Planted faults, which prove that the harness's checks can fail. Each replaces an honest part."""

import asyncio
from collections.abc import Callable, Sequence

import msgspec

from botclients.game import Event
from harness.standin.hub.calls import RoomCalls
from harness.standin.hub.connection import Connection, hold_completion
from harness.standin.hub.ledger import Ledger
from harness.standin.model import Move, Mover
from harness.standin.server import Parts
from harness.standin.table import Table

_EVERY = 7
_SECOND_WRITE_DELAY_S = 2.0


def _drop_moves(table: Table, first: int) -> None:
    query = "DELETE FROM actions WHERE room = ? AND hand = ? AND move >= ?"
    table.store.db.execute(query, (table.room.id, table.room.hand, first))


class _LoseAction(Table):
    def restore(self) -> None:
        acknowledged = [move for move in self.store.moves(self.room) if move.mover is Mover.CLIENT]
        if self.playing and acknowledged:
            _drop_moves(self, acknowledged[-1].number)
        super().restore()


class _Redeal(Table):
    """Plays the new deal as far as the old one had come, so that the move count does not give it away."""

    def restore(self) -> None:
        room, game = self.room, self.context.game
        if self.playing and (deal := room.deal):
            while True:
                deal.seed = self.context.deal_rng.getrandbits(31)
                hand = game.deal(len(room.hand_seats), deal.seed, deal.options, deal.carry)
                if not hand.over:
                    break
            with self.store.transaction():
                old_moves = self.store.moves(room)
                _drop_moves(self, 1)
                for old in old_moves:
                    seat, action = hand.turn, hand.timeout_action()
                    hand.apply(seat, action)
                    if hand.over:
                        break
                    self.store.add_move(room, old._replace(seat=seat, action=action))
                self.store.save_room(room)
        super().restore()


class _ForgetfulLedger(Ledger):
    def admit(self) -> bool:
        super().admit()
        return True


class _DoubleApply(Connection):
    def new_ledger(self) -> Ledger:
        return _ForgetfulLedger()


class _LeakHand(Table):
    def view_of(self, seat: int | None) -> object:
        other = 0 if seat is None else (seat + 1) % len(self.room.hand_seats)
        cards = msgspec.to_builtins(self.hand.view(other))["hand"]
        return {**msgspec.to_builtins(self.hand.view(seat)), "hint": cards}


class _AcceptIllegal(Table):
    def judge(self, seat: int, action: object) -> str | None:
        super().judge(seat, action)
        return None


class _RefuseLegal(Table):
    _legal_actions = 0

    def judge(self, seat: int, action: object) -> str | None:
        if self.hand.refusal(seat, action) is None:
            self._legal_actions += 1
            if self._legal_actions % _EVERY == 0:
                return "must_beat"
        return super().judge(seat, action)


class _WrongScore(Table):
    def settle(self) -> None:
        room, ranking = self.room, self.result.ranking
        room.scores[room.hand_seats[ranking[0]]] += 1
        room.scores[room.hand_seats[ranking[-1]]] -= 1
        super().settle()


class _SkipView(Table):
    """Never the seat on turn, nor the last view: the table plays on, so only the gap can tell."""

    def viewers(self) -> dict[str | None, int | None]:
        viewers, hand = super().viewers(), self.hand
        if hand.moves and hand.moves % _EVERY == 0 and not hand.over:
            seats = len(self.room.hand_seats)
            waiting = {
                (seat - hand.turn) % seats: player
                for player, seat in viewers.items()
                if seat is not None and seat != hand.turn and self.presence.is_connected(player)
            }
            if waiting:
                del viewers[waiting[min(waiting)]]
        return viewers


class _NoTakeover(Table):
    def take_over(self, profile_id: str) -> None:
        pass


class _TimerReset(Table):
    def _restart_timer(self) -> None:
        if self.playing:
            self.turns.rearm(self.hand.turn)

    def enter(self, connection: Connection, profile_id: str) -> None:
        super().enter(connection, profile_id)
        self._restart_timer()

    def vacate(self, number: int) -> None:
        super().vacate(number)
        self._restart_timer()

    def take_over(self, profile_id: str) -> None:
        super().take_over(profile_id)
        self._restart_timer()


class _TwoWrites(Table):
    """Ends a hand in two transactions. The last views and the completion wait for the second."""

    second_write: asyncio.Future[None] | None = None

    def write_later(self, writes: Sequence[Callable[[], None]], events: Sequence[Event]) -> None:
        self.second_write = asyncio.create_task(self._write(writes, events))
        hold_completion(self.second_write)

    async def _write(self, writes: Sequence[Callable[[], None]], events: Sequence[Event]) -> None:
        await asyncio.sleep(_SECOND_WRITE_DELAY_S)
        self.second_write = None
        if self.playing:
            with self.store.transaction():
                for write in writes:
                    write()
            self.announce_end(events)


class _CallsBehindSecondWrite(RoomCalls):
    """Other calls on the room wait too, as they would behind its lock."""

    async def find(self, connection: Connection, room_id: str) -> tuple[str, Table | None]:
        _, table = await super().find(connection, room_id)
        if isinstance(table, _TwoWrites) and table.second_write:
            await asyncio.shield(table.second_write)
        return await super().find(connection, room_id)


class _StuckHand(_TwoWrites):
    def finish(self, last_move: Move | None, events: Sequence[Event]) -> None:
        if last_move is None:
            super().finish(last_move, events)
            return
        self.store.add_move(self.room, last_move)
        self.write_later([self.record_hand, self.settle], events)


class _SeriesDrift(_TwoWrites):
    def finish(self, last_move: Move | None, events: Sequence[Event]) -> None:
        if last_move is None:
            super().finish(last_move, events)
            return
        with self.store.transaction():
            self.store.add_move(self.room, last_move)
            self.record_hand()
        self.write_later([self.settle], events)


PLANTED: dict[str, Parts] = {
    "lose-action": Parts(table=_LoseAction),
    "redeal": Parts(table=_Redeal),
    "double-apply": Parts(connection=_DoubleApply),
    "leak-hand": Parts(table=_LeakHand),
    "accept-illegal": Parts(table=_AcceptIllegal),
    "refuse-legal": Parts(table=_RefuseLegal),
    "wrong-score": Parts(table=_WrongScore),
    "skip-view": Parts(table=_SkipView),
    "no-takeover": Parts(table=_NoTakeover),
    "stuck-hand": Parts(table=_StuckHand, calls=_CallsBehindSecondWrite),
    "timer-reset": Parts(table=_TimerReset),
    "series-drift": Parts(table=_SeriesDrift, calls=_CallsBehindSecondWrite),
}
