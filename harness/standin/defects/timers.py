"""The platform's faults B and E: the turn timer starts again, and nobody is told."""

from botclients.game import Action
from harness.standin.hub.connection import Connection
from harness.standin.model import Deal
from harness.standin.table import Table
from harness.standin.turns import Turns


class TimerReset(Table):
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


class _HeldTurns(Turns):
    """A bot's luck is fixed for each move, so one that declines a chop does so each time it is asked."""

    def _move(self, seat: int, action: Action | None) -> None:
        if action is None and self._bot_at(seat) == "easy" and not self._bot_at(self._hand.turn):
            self.restart()
        else:
            super()._move(seat, action)


class EasyBotHoldsTimer(Table):
    def _take_up(self, deal: Deal) -> None:
        super()._take_up(deal)
        self.turns = _HeldTurns(self.context, self.presence, self.hand, self.play)
