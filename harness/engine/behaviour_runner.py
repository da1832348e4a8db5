"""Starts a table's behaviours: drawn from the seed, at their moments, one at a time. It counts each."""

import asyncio
import math
import random
from collections import defaultdict
from functools import cached_property
from typing import TYPE_CHECKING

from botclients.rooms import Refused
from botclients.user_code import is_users
from harness.base.meter import Family
from harness.behaviours import behaviour_named
from harness.behaviours.behaviour import Behaviour, Skipped
from harness.behaviours.context import Context, Moment, Unanswered
from harness.engine.mix import mix
from harness.engine.users_behaviours import guarded
from harness.formats.summary import BehaviourCount, Obstacle, Skip
from harness.judge.observations import BehaviourBegan, BehaviourEnded, Phase

if TYPE_CHECKING:
    from harness.engine.player import Player
    from harness.engine.table import Table

BehaviourCounts = defaultdict[str, BehaviourCount]
_TABLE_ENDED = Skip(Obstacle.MOMENT, "its table ended first")


class BehaviourRunner:
    def __init__(self, table: "Table", counts: BehaviourCounts) -> None:
        self.running: Behaviour | None = None
        self._table, self._counts = table, counts
        rates = {name: rate for name, rate in table.kind.behaviours.items() if rate > 0}
        self._behaviours = [
            guarded(behaviour_named(name), table.services) if is_users(name) else behaviour_named(name)
            for name in rates
        ]
        self._draws = mix(list(rates.values()), self._rng) if rates else iter(())
        self._per_second = sum(rates.values()) / 60
        self._due_at = self._next_due() if rates else math.inf
        self._opening = next((it for it in self._behaviours if it.at_first_turn), None)
        self._cues = [(it.cue, it) for it in self._behaviours if it.cue is not None]
        self._last_view: object = None  # that of the player with whom the last behaviour ended
        self._after_the_hand: list[Behaviour] = []
        self._task: asyncio.Task[None] | None = None

    @cached_property
    def _rng(self) -> random.Random:
        return self._table.services.rng("behaviours", self._table.name)

    def _next_due(self) -> float:
        return self._table.now() + self._rng.uniform(0, 2 / self._per_second)

    def takes_turn(self, player: "Player") -> bool:
        """Asked when a player is about to act on turn. True means that a behaviour has the player now."""
        table = self._table
        # On a slow link a behaviour outlasts the wait for the next, and the player would never get to act.
        if not self._per_second or self.running is not None or player.view is self._last_view:
            return False
        called_for, self._opening = self._opening, None
        for cue, behaviour in self._cues:
            if called_for is None and cue(table, player):
                called_for = behaviour
        if called_for is None and table.now() < self._due_at:
            return False
        if table.run_is_ending or table.retiring or not table.all_seated or table.phase is Phase.BETWEEN:
            return False
        self._due_at = self._next_due()
        drawn = called_for or self._behaviours[next(self._draws)]
        self._counts[drawn.name].drawn += 1
        moment = self._rng.choice(drawn.moments)
        if moment is not Moment.BETWEEN_HANDS:
            player.hold()
            self.running = drawn
            self._task = table.services.tasks.spawn(self._perform(drawn, player, moment))
            return True
        if drawn in self._after_the_hand:
            self._skip(drawn, Skip(Obstacle.MOMENT, "it was already waiting for the hand to end"))
        else:
            self._after_the_hand.append(drawn)
        return False

    async def _perform(
        self, behaviour: Behaviour, player: "Player", moment: Moment, seed: int | None = None
    ) -> None:
        table, self.running = self._table, behaviour
        # With the seed, which the story keeps, the behaviour can be done again in just this way.
        seed = self._rng.getrandbits(31) if seed is None else seed
        skip: Skip | None = _TABLE_ENDED
        table.observer.observe(
            BehaviourBegan(table.now(), behaviour.name, player.who.profile_id, moment.value, seed)
        )
        try:
            if moment is not Moment.BETWEEN_HANDS and (player.view is None or not player.seat.can_act):
                raise Skipped("the player was not connected")
            await behaviour.perform(Context(table, player, moment, random.Random(seed)))
            skip = None
        except Skipped as skipped:
            skip = Skip(skipped.obstacle, skipped.reason)
        except (Unanswered, Refused):
            skip = Skip(Obstacle.MOMENT, "one of its calls did not go through")
        finally:
            self.running = self._task = None
            self._last_view = player.view
            self._due_at = max(self._due_at, table.now() + behaviour.rest_s)
            table.observer.observe(BehaviourEnded(table.now(), behaviour.name, done=skip is None))
            if skip is None:
                self._counts[behaviour.name].done += 1
                table.services.meter.count(Family.BEHAVIOURS, behaviour.name)
            else:
                self._skip(behaviour, skip)
            for seated in list(table.players):
                seated.release()
            table.changed()

    def _skip(self, behaviour: Behaviour, skip: Skip) -> None:
        self._counts[behaviour.name].merge(BehaviourCount(skipped=[skip]))

    async def wait_until_done(self) -> None:
        await self._table.until(lambda: self.running is None or self.running.outlasts_hands)

    async def between_hands(self) -> None:
        table = self._table
        # The countdown deals by itself, and then the rest waits for the end of that hand.
        while self._after_the_hand and self.running is None and not table.hands:
            await table.until(lambda: table.all_seated)
            await self._perform(
                self._after_the_hand.pop(0), self._rng.choice(table.players), Moment.BETWEEN_HANDS
            )

    async def stop(self) -> None:
        while self._after_the_hand:
            self._skip(self._after_the_hand.pop(), _TABLE_ENDED)
        if (task := self._task) is not None:
            await asyncio.sleep(0)  # a task that is cancelled before its first step would not count its end
            task.cancel()
            await asyncio.wait([task])
