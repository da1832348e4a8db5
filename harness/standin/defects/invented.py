"""Defects that the platform is not known to have."""

import msgspec

from harness.standin.hub.connection import Connection
from harness.standin.hub.ledger import Ledger
from harness.standin.model import Mover
from harness.standin.table import Table

_EVERY = 7


def _drop_moves(table: Table, first: int) -> None:
    query = "DELETE FROM actions WHERE room = ? AND hand = ? AND move >= ?"
    table.store.db.execute(query, (table.room.id, table.room.hand, first))


class LoseAction(Table):
    def restore(self) -> None:
        acknowledged = [move for move in self.store.moves(self.room) if move.mover is Mover.CLIENT]
        if self.playing and acknowledged:
            _drop_moves(self, acknowledged[-1].number)
        super().restore()


class Redeal(Table):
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


class DoubleApply(Connection):
    def new_ledger(self) -> Ledger:
        return _ForgetfulLedger()


class LeakHand(Table):
    def view_of(self, seat: int | None) -> object:
        other = 0 if seat is None else (seat + 1) % len(self.room.hand_seats)
        theirs = msgspec.to_builtins(self.hand.view(other))
        return {**msgspec.to_builtins(self.hand.view(seat)), "hint": theirs.get("hand", theirs)}


class AcceptIllegal(Table):
    def judge(self, seat: int, action: object) -> str | None:
        super().judge(seat, action)
        return None


class RefuseLegal(Table):
    _legal_actions = 0

    def judge(self, seat: int, action: object) -> str | None:
        if self.hand.refusal(seat, action) is None:
            self._legal_actions += 1
            if self._legal_actions % _EVERY == 0:
                return "must_beat"
        return super().judge(seat, action)


class WrongScore(Table):
    def settle(self) -> None:
        room, ranking = self.room, self.result.ranking
        room.scores[room.hand_seats[ranking[0]]] += 1
        room.scores[room.hand_seats[ranking[-1]]] -= 1
        super().settle()


class SkipView(Table):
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


class NoTakeover(Table):
    def take_over(self, profile_id: str) -> None:
        pass
