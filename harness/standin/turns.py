"""The turn timer and the server bots of one hand: the moves that no client makes."""

import asyncio
import math
import random
from collections.abc import Callable, Generator

from botclients.game import Action, Deliberation, Hand, deliberate
from harness.standin.context import Context
from harness.standin.model import Mover
from harness.standin.presence import Presence


class Turns:
    """Seats here are game seats."""

    def __init__(
        self, context: Context, presence: Presence, hand: Hand, play: Callable[[int, object, Mover], None]
    ) -> None:
        self._context = context
        self._presence = presence
        self._room = presence.room
        self._hand = hand
        self._play = play
        self._turn_ends = math.inf
        self._bots_due: dict[int, float] = {}
        self._thinking: dict[int, asyncio.Task[None]] = {}

    def _bot_at(self, seat: int) -> str | None:
        return self._presence.bot_at(self._room.seats[self._room.hand_seats[seat]])

    def stop(self) -> None:
        self._turn_ends = math.inf
        self._bots_due.clear()
        while self._thinking:
            self._thinking.popitem()[1].cancel()

    def restart(self) -> None:
        """After each change of the hand."""
        self.stop()
        for seat in range(len(self._room.hand_seats)):
            self.rearm(seat)

    def rearm(self, seat: int) -> None:
        """After a seat passed between a player and a server bot. The other seats' timers run on."""
        if self._hand.over:
            return
        context, settings = self._context, self._context.settings
        self._bots_due.pop(seat, None)
        if thinking := self._thinking.pop(seat, None):
            thinking.cancel()
        is_bot = self._bot_at(seat) is not None
        if seat == self._hand.turn:
            limit = self._room.setup.turn_seconds
            self._turn_ends = context.clock() + limit if limit and not is_bot else math.inf
            if is_bot:
                think = context.bot_rng.uniform(settings.bot_think_min, settings.bot_think_max)
                self._bots_due[seat] = context.clock() + think
        elif is_bot and context.game.may_act(self._hand.view(seat)):
            self._bots_due[seat] = context.clock() + settings.bot_chop

    def awaits_bot(self, seat: int) -> bool:
        return seat in self._bots_due or seat in self._thinking

    def milliseconds_left(self) -> int | None:
        if self._turn_ends == math.inf:
            return None
        return max(0, round((self._turn_ends - self._context.clock()) * 1000))

    def poll(self, now: float) -> None:
        if now >= self._turn_ends:
            self._play(self._hand.turn, self._hand.timeout_action(), Mover.TIMER)
        elif self._bots_due:
            seat = min(self._bots_due, key=self._bots_due.__getitem__)
            if now >= self._bots_due[seat]:
                del self._bots_due[seat]
                self._think(seat)

    def _think(self, seat: int) -> None:
        strategy = self._context.game.strategy(self._bot_at(seat) or self._room.setup.bot_level)
        # As on the platform, a bot's luck is fixed for each move, so other rooms have no effect on its play.
        assert self._room.deal is not None
        luck = random.Random(f"{self._room.deal.seed}/{self._hand.moves}/{seat}")
        choice = strategy(self._hand.view(seat), luck)
        if isinstance(choice, Generator):
            self._thinking[seat] = asyncio.create_task(self._think_slowly(seat, choice))
        else:
            self._move(seat, choice)

    async def _think_slowly(self, seat: int, thinking: Deliberation) -> None:
        """Any change of the hand or the seat cancels this, so its choice is never stale."""
        action = await deliberate(thinking)
        del self._thinking[seat]
        self._move(seat, action)

    def _move(self, seat: int, action: Action | None) -> None:
        if action is not None:
            self._play(seat, action, Mover.BOT)
