"""Starts a table's behaviours: drawn from the seed, at their moments, one at a time."""

import asyncio
import importlib
import math
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.base.meter import Family
from harness.engine.mix import mix
from harness.engine.presence import Unanswered
from harness.engine.shared import TableLost
from harness.faults.catalog import BEHAVIOURS, Moment

if TYPE_CHECKING:
    from harness.engine.player import Player
    from harness.engine.table import Table


@dataclass(frozen=True)
class Occasion:
    """What a behaviour is given. On a turn, `player` is on turn and does not act until released."""

    table: "Table"
    player: "Player"
    moment: Moment
    rng: random.Random

    def release(self) -> None:
        self.player.held = False
        self.player.consider()


class NotNow(Exception):
    """The table is in no state for this behaviour, so it does not count as done."""


class Conduct:
    def __init__(self, table: "Table", rng: random.Random) -> None:
        self._table = table
        self._rng = rng
        rates = {name: rate for name, rate in table.kind.behaviours.items() if rate > 0}
        self._names = list(rates)
        self._draws = mix(list(rates.values()), rng) if rates else iter(())
        self._per_second = sum(rates.values()) / 60
        self._due_at = self._next_due()
        self._for_the_interval: list[str] = []
        self._task: asyncio.Task[None] | None = None
        self.holds_play_up = False
        self.outlasts_hands = False  # set by the running behaviour

    def _next_due(self) -> float:
        if not self._per_second:
            return math.inf
        return self._table.shared.clock() + self._rng.uniform(0, 2 / self._per_second)

    def takes_turn(self, player: "Player") -> bool:
        """Asked when a player is about to act on turn. True means that a behaviour has the player now."""
        table = self._table
        if not self._per_second or self._task is not None or table.shared.clock() < self._due_at:
            return False
        if table.shared.finishing or table.retiring or not table.all_seated or table.in_interval:
            return False
        self._due_at = self._next_due()
        name = self._names[next(self._draws)]
        moment = self._rng.choice(BEHAVIOURS[name].moments)
        if moment is Moment.BETWEEN_HANDS:
            if name not in self._for_the_interval:
                self._for_the_interval.append(name)
            return False
        player.held = True
        self.holds_play_up = BEHAVIOURS[name].waits_for_timers
        self._task = table.shared.spawn(self._perform_alone(name, Occasion(table, player, moment, self._rng)))
        return True

    async def _perform_alone(self, name: str, occasion: Occasion) -> None:
        try:
            await self._perform(name, occasion)
        except TableLost as lost:
            self._table.lose(str(lost))
        finally:
            self._task = None
            self.outlasts_hands = self.holds_play_up = False
            self._table.changed()

    async def _perform(self, name: str, occasion: Occasion) -> None:
        module, function = BEHAVIOURS[name].runs.split(":")
        behaviour: Callable[[Occasion], Awaitable[None]]
        behaviour = getattr(importlib.import_module(f"harness.faults.{module}"), function)
        try:
            await behaviour(occasion)
            self._table.shared.meter.count(Family.BEHAVIOURS, name)
        except (NotNow, Unanswered):
            pass
        finally:
            self._table.paused = self._table.wants_answers = occasion.player.held = False
            self._table.carry_on()

    async def wait_until_done(self) -> None:
        await self._table.until(lambda: self._task is None or self.outlasts_hands)

    async def between_hands(self) -> None:
        table = self._table
        # The countdown deals by itself, and then the rest waits for the next interval.
        while self._for_the_interval and self._task is None and not table.record.hands:
            await table.until(lambda: table.all_seated)
            player = self._rng.choice(table.players)
            await self._perform(
                self._for_the_interval.pop(0), Occasion(table, player, Moment.BETWEEN_HANDS, self._rng)
            )

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()
