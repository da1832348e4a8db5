"""The platform's faults D, G and I: what goes wrong while a new process takes up the stored rooms."""

import asyncio

from botclients.game import Hand
from harness.standin.hub.connection import Connection
from harness.standin.lobby import Lobby
from harness.standin.table import Table

# Loading all the rooms takes this long, so that phones on the page's retry schedule come back during it.
_LOADING_S = 3.0


class ListensBeforeLoading(Lobby):
    def loading_pause(self) -> float:
        return super().loading_pause() or _LOADING_S / max(1, len(self._stored_ids))


class EnterWithoutView(Table):
    """Until `rebuild`, it acts as if it had no hand."""

    rebuilt = True

    def restore(self) -> None:
        super().restore()
        self.rebuilt = self.room.deal is None

    def rebuild(self) -> None:
        """This starts the grace period of every player, also of those who have entered meanwhile."""
        if not self.rebuilt and self.playing:
            in_hand = [it for it in self.room.players() if self.room.game_seat_of(it) is not None]
            self.presence.grace_ends = dict.fromkeys(
                in_hand, self.context.clock() + self.context.settings.grace
            )
            self.turns.restart()
        self.rebuilt = True

    def deal(self) -> None:
        super().deal()
        self.rebuilt = True

    def enter(self, connection: Connection, profile_id: str) -> None:
        deal = self.room.deal
        self.room.deal = deal if self.rebuilt else None
        super().enter(connection, profile_id)
        self.room.deal = deal

    def act(self, profile_id: str, action: object) -> str | None:
        return super().act(profile_id, action) if self.rebuilt else "hand_in_progress"


class RebuildsLate(Lobby):
    async def run(self) -> None:
        await self._load_all()
        late = [it for it in self.tables.values() if isinstance(it, EnterWithoutView) and not it.rebuilt]
        began = self._context.clock()
        for number, table in enumerate(late, 1):
            await asyncio.sleep(began + _LOADING_S * number / len(late) - self._context.clock())
            table.rebuild()
        await super().run()


class OptionsReplayed(Table):
    _as_played: Hand | None = None

    def restore(self) -> None:
        super().restore()
        room = self.room
        if room.deal and room.deal.options != room.setup.options:
            self._as_played = self.hand
            self.hand = self.context.game.deal(
                len(room.hand_seats), room.deal.seed, room.setup.options, room.deal.carry
            )
            for move in self.store.moves(room):
                self.hand.apply(move.seat, move.action)

    def deal(self) -> None:
        # The platform stores what a hand carries over, so the next deal does not suffer.
        if self._as_played and self._can_deal():
            self.hand, self._as_played = self._as_played, None
        super().deal()
