"""Keeps as many tables going as Locust wants, and replaces those that end."""

import asyncio
import gc
import itertools
import math

from harness.engine import lifecycle
from harness.engine.mix import mix
from harness.engine.shared import HURRYING_AT_ONCE, Shared
from harness.engine.table import Table
from harness.faults.catalog import needs_outsider
from harness.formats.messages import Plan
from harness.scenario import Scenario, TableKind

# After a table is lost, so that a broken server is not hammered.
REPLACE_AFTER_S = 1.0
# At the end of a run, hands still open after this long are left unfinished.
WIND_DOWN_S = 30.0
SWEEP_AFTER_TABLES = 50
_KIND_CYCLE = 5000


def kind_cycle(scenario: Scenario) -> list[TableKind]:
    """The kind of table 0, 1, 2…, the same in every engine."""
    kinds = scenario.kinds
    length = 1 if len(kinds) == 1 else _KIND_CYCLE // len(kinds) * len(kinds)
    return [kinds[index] for index in itertools.islice(mix([kind.weight for kind in kinds]), length)]


def share_of(total: int, plan: Plan) -> int:
    return len(range(plan.index, total, plan.engines))


def identities_needed(plan: Plan) -> int:
    scenario, cycle = plan.scenario, kind_cycle(plan.scenario)
    # Locust decides which workers get the odd tables, so each engine is ready for one of them.
    slots = min(math.ceil(scenario.tables / plan.engines), scenario.hands or scenario.tables)
    sizes = [kind.players + kind.spectators for kind in cycle]
    if any(kind.hands_per_room for kind in scenario.kinds):
        seated = slots * max(sizes)
    else:
        seated = sum(sizes[(plan.index + slot * plan.engines) % len(cycle)] for slot in range(slots))
    # One outsider, and one spare so that a newcomer is not the player who just left.
    extras = 2 * any(needs_outsider(kind) for kind in scenario.kinds)
    return seated + extras + share_of(scenario.lobby_watchers, plan)


class Slots:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._kinds = kind_cycle(shared.plan.scenario)
        self._wanted = self._ended = 0
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._generations: dict[int, int] = {}

    def want(self, tables: int) -> None:
        shared = self._shared
        self._wanted = tables
        for slot, table in shared.tables.items():
            if table.retiring != (slot >= tables) and not shared.finishing:
                table.retiring = slot >= tables
                table.changed()
        for slot in range(tables):
            if slot not in self._tasks and not shared.budget.exhausted:
                self._tasks[slot] = shared.spawn(self._fill(slot))

    async def _fill(self, slot: int) -> None:
        shared, plan = self._shared, self._shared.plan
        number = plan.index + slot * plan.engines
        try:
            while slot < self._wanted and await shared.budget.take():
                generation = self._generations[slot] = self._generations.get(slot, -1) + 1
                kind = self._kind(number, generation)
                table = shared.tables[slot] = Table(shared, number, generation, kind)
                try:
                    await lifecycle.play(table)
                finally:
                    del shared.tables[slot]
                self._sweep_now_and_then()
                if table.caller.lost is not None and not shared.finishing:
                    await asyncio.sleep(REPLACE_AFTER_S)
        finally:
            del self._tasks[slot]

    def _sweep_now_and_then(self) -> None:
        """Frees ended tables. The pause grows with the live ones, so it comes the more rarely."""
        self._ended += 1
        if self._ended >= max(SWEEP_AFTER_TABLES, 2 * self._wanted) and not self._shared.budget.exhausted:
            self._ended = 0
            gc.collect()

    def _kind(self, number: int, generation: int) -> TableKind:
        kind = self._kinds[number % len(self._kinds)]
        if kind.hands_per_room is None:
            return kind
        return self._kinds[(number + generation * self._shared.plan.scenario.tables) % len(self._kinds)]

    async def wind_down(self) -> None:
        """Plays the open hands out. Every wait of a table has a deadline, so this ends."""
        shared = self._shared
        began = shared.clock()
        shared.winding_down = shared.plan.scenario.think[1] > 0
        hurrying: list[Table] = []
        while self._tasks:
            late = shared.clock() - began > WIND_DOWN_S
            hurrying = [
                table for table in hurrying if not table.leaving and shared.clock() - table.played_at < 1
            ]
            for table in list(shared.tables.values()):
                if len(hurrying) < HURRYING_AT_ONCE and table.think[1] and table.hand_is_live:
                    hurrying.append(table)
                    table.hurry()
                if late and not table.retiring:
                    table.retiring = True
                    table.changed()
            await asyncio.sleep(0.02 + len(shared.tables) / 20_000)

    def cut_short(self) -> None:
        self._shared.cut_short = True
        for slot, task in self._tasks.items():
            table = self._shared.tables.get(slot)
            if table is None or not table.leaving:
                task.cancel()
