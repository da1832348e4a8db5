"""Keeps as many tables going as Locust wants, replaces those that end, and says how many are really open."""

import asyncio
import gc
import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from harness.behaviours import behaviour_named
from harness.engine import lifecycle
from harness.engine.behaviour_runner import BehaviourCounts
from harness.engine.lobby import LobbyBots
from harness.engine.mix import mix
from harness.engine.seating import Seating
from harness.engine.services import Services
from harness.engine.table import Table
from harness.engine.walker.walkers import PROFILES
from harness.formats.messages import Load, Plan
from harness.formats.summary import BehaviourCount
from harness.judge.findings import LONGEST_TEXT
from harness.judge.observations import Phase, RoomLeft
from harness.scenario import Scenario, TableKind

# After a table is lost, so that a broken server is not hammered.
REPLACE_AFTER_S = 1.0
# At the end of a run, hands still open after this long are left unfinished.
WIND_DOWN_S = 30.0
# Meanwhile this many tables at a time finish their hand without thinking, which is a light load.
HURRYING_AT_ONCE = 4
# A healthy server opens a room and seats its players in well under a second.
SLOW_OPENING_S = 3.0
# Over a slow link it also takes up to this many round trips, one after another.
TRIPS_TO_OPEN = 12
SWEEP_AFTER_TABLES = 50
MOST_LOSSES = 20
_KIND_CYCLE = 5000


def kind_cycle(scenario: Scenario) -> list[TableKind]:
    """The kind of table 0, 1, 2…, the same in every engine."""
    kinds = scenario.kinds
    length = 1 if len(kinds) == 1 else _KIND_CYCLE // len(kinds) * len(kinds)
    return [kinds[index] for index in itertools.islice(mix([kind.weight for kind in kinds]), length)]


def needs_outsider(scenario: Scenario) -> bool:
    return any(behaviour_named(name).needs_outsider for kind in scenario.kinds for name in kind.behaviours)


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
    extras = 2 * needs_outsider(scenario)
    extras += PROFILES * len(range(plan.index, scenario.walkers, plan.engines))
    return seated + extras + len(range(plan.index, scenario.lobby_watchers, plan.engines))


@dataclass
class Slot:
    """The place of one of Locust's users, which one table after another fills."""

    task: asyncio.Task[None] | None = None
    table: Table | None = None
    generation: int = -1
    served: bool = False  # its last table played and was not lost
    was_slow: bool = False  # in its latest opening


class Slots:
    def __init__(self, services: Services, lobby: LobbyBots) -> None:
        self.behaviours: BehaviourCounts = defaultdict(BehaviourCount)
        self.losses: list[str] = []
        self._services, self._lobby = services, lobby
        self._seating = Seating(lobby)
        self._kinds = kind_cycle(services.plan.scenario)
        self._slots: list[Slot] = []
        self._wanted = self._ended = 0

    @property
    def tables(self) -> list[Table]:
        return [slot.table for slot in self._slots if slot.table is not None]

    def want(self, tables: int) -> None:
        self._wanted = tables
        self._slots += [Slot() for _ in range(tables - len(self._slots))]
        for index, slot in enumerate(self._slots):
            if slot.table is not None:
                slot.table.retire(index >= tables)
            if index < tables and slot.task is None and not self._services.budget.exhausted:
                slot.served = False
                slot.task = self._services.tasks.spawn(self._fill(index, slot))

    async def _fill(self, index: int, slot: Slot) -> None:
        services = self._services
        number = services.plan.index + index * services.plan.engines
        try:
            while index < self._wanted and await services.budget.take():
                slot.generation, slot.was_slow = slot.generation + 1, False
                kind = self._kind(number, slot.generation)
                table = slot.table = Table(services, f"{number}-{slot.generation}", kind, self.behaviours)
                try:
                    lost = await lifecycle.play(table, self._seating)
                finally:
                    slot.table = None
                    table.observer.close()
                    self._lobby.tell(RoomLeft(table.now(), table.room_id))
                slot.served = lost is None and table.hand is not None
                del table
                self._sweep_now_and_then()
                if lost is not None:
                    if lost.reason not in self.losses and len(self.losses) < MOST_LOSSES:
                        self.losses.append(lost.reason[:LONGEST_TEXT])
                    await asyncio.sleep(0 if services.progress.ending else REPLACE_AFTER_S)
        finally:
            slot.task = None
        if index >= self._wanted and not services.progress.ending:
            # A table that retires gives its hand back, and the others may have ended for want of one.
            self.want(self._wanted)

    def _sweep_now_and_then(self) -> None:
        """Frees ended tables, which have cycles. The pause grows with the live ones, so it is the rarer."""
        self._ended += 1
        if self._ended >= max(SWEEP_AFTER_TABLES, 2 * self._wanted) and not self._services.budget.exhausted:
            self._ended = 0
            gc.collect()

    def _kind(self, number: int, generation: int) -> TableKind:
        kind = self._kinds[number % len(self._kinds)]
        if kind.hands_per_room is None:
            return kind
        return self._kinds[(number + generation * self._services.plan.scenario.tables) % len(self._kinds)]

    def load(self, now: float) -> Load:
        load, openings = Load(), self._seating.openings
        slow_s = SLOW_OPENING_S + TRIPS_TO_OPEN * self._services.plan.network.round_trip_s
        for slot in itertools.islice(self._slots, self._wanted):
            table = slot.table
            if table is None:
                load.done += slot.served and not slot.was_slow
            elif table.phase is not Phase.OPENING:
                load.open += table.rest.lost is None and (table.hand is not None or not table.leaving)
            elif (opening := openings.get(table)) and (opening.held or now < table.rest.limited_until):
                load.held += 1
            elif opening and now - max(opening.asking_since, table.rest.limited_until) > slow_s:
                slot.was_slow = True
                load.slow += 1
            else:
                load.open += slot.served
        return load

    def plan_behaviours(self, seconds: float) -> None:
        """Adds what the rates ask of the tables that have been playing for this long."""
        playing = [it.kind for it in self.tables if it.kind.behaviours and it.hand and not it.leaving]
        kinds = {id(kind): kind for kind in playing}
        for key, tables in Counter(map(id, playing)).items():
            for name, rate in kinds[key].behaviours.items():
                self.behaviours[behaviour_named(name).name].planned += tables * rate * seconds / 60

    async def wind_down(self) -> None:
        """Plays the open hands out. Every wait of a table has a deadline, so this ends."""
        now, began = self._services.clock.now, self._services.clock.now()
        hurrying: list[Table] = []
        # A task that is cancelled before its first step never clears its slot.
        while any(slot.task and not slot.task.done() for slot in self._slots):
            tables, late = self.tables, now() - began > WIND_DOWN_S
            hurrying = [table for table in hurrying if not table.leaving and now() - table.played_at < 1]
            for table in tables:
                if len(hurrying) < HURRYING_AT_ONCE and table.think[1] and table.hand_is_live:
                    hurrying.append(table)
                    table.hurry()
                if late:
                    table.retire(True)
            await asyncio.sleep(0.02 + len(tables) / 20_000)

    def cut_short(self) -> None:
        for slot in self._slots:
            if slot.task is not None and (slot.table is None or not slot.table.leaving):
                slot.task.cancel()
