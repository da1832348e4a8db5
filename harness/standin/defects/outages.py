"""A defect that shows only while the store is away."""

from harness.standin.hub.calls import RoomCalls
from harness.standin.model import Mover
from harness.standin.table import Table


class ActsWithoutStore(RoomCalls):
    async def reach_store(self, method: str) -> None:
        if method == "Act":
            await self._context.store_link.answers()
        else:
            await super().reach_store(method)


class LosesWrites(Table):
    """The move is made and shown, so only the stored hand lacks it."""

    def play(self, seat: int, action: object, mover: Mover) -> None:
        super().play(seat, action, mover)
        if self.context.store_link.lost:
            query = "DELETE FROM actions WHERE room = ? AND hand = ? AND move = ?"
            self.store.db.execute(query, (self.room.id, self.room.hand, self.hand.moves))
