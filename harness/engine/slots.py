"""Holds an engine's tables, whether they replace each other or arrive, and says how many are really open."""

import asyncio
import gc
import itertools
import math
from collections import Counter, defaultdict
from dataclasses import dataclass

from harness.base.meter import Family
from harness.behaviours import behaviour_named
from harness.engine import lifecycle
from harness.engine.behaviour_runner import BehaviourCounts
from harness.engine.clock import LONG_PAUSE_S
from harness.engine.kinds import NamedKinds
from harness.engine.lobby import LobbyBots
from harness.engine.mix import mix
from harness.engine.seating import Seating
from harness.engine.services import Services
from harness.engine.table import Table
from harness.engine.walker.walkers import PROFILES, PROFILES_BESIDE_ACCOUNTS, families_of
from harness.formats.messages import Load, Plan
from harness.formats.network import TRIPS
from harness.formats.summary import BehaviourCount
from harness.judge.findings import LONGEST_TEXT, GiveUp
from harness.judge.observations import Phase, RoomLeft
from harness.scenario import Scenario, TableKind

# After a table is lost, so that a broken server is not hammered.
REPLACE_AFTER_S = 1.0
# At the end of a run, hands still open after this long are left unfinished.
WIND_DOWN_S = 30.0
# Meanwhile this many tables at a time finish their hand without thinking, which is a light load.
HURRYING_AT_ONCE = 4
# Then this many at a time are sent away. Thousands at once would take much memory, and flood the server.
LEAVING_AT_ONCE = 100
# A healthy server opens a room and seats its players in well under a second.
SLOW_OPENING_S = 3.0
# Making thousands of tables in one turn of the loop would pause it, so this many are made in this long.
BEGUN_AT_ONCE, BEGINNING_S = 20, 0.02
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
    if scenario.arrivals or any(kind.hands_per_room for kind in scenario.kinds):
        seated = slots * max(sizes)
    else:
        seated = sum(sizes[(plan.index + slot * plan.engines) % len(cycle)] for slot in range(slots))
    # One outsider, and one spare so that a newcomer is not the player who just left.
    extras = 2 * needs_outsider(scenario)
    extras += PROFILES * len(range(plan.index, scenario.walkers, plan.engines))
    extras += PROFILES_BESIDE_ACCOUNTS * len(families_of(plan))
    return seated + extras + len(range(plan.index, scenario.lobby_watchers, plan.engines))


@dataclass(eq=False)
class Slot:
    """The place of one of Locust's users, which one table after another fills; or that of one arrival."""

    task: asyncio.Task[None] | None = None
    table: Table | None = None
    generation: int = -1
    served: bool = False  # its last table played and was not lost
    was_slow: bool = False  # in its latest opening


class Slots:
    def __init__(self, services: Services, lobby: LobbyBots) -> None:
        self.behaviours: BehaviourCounts = defaultdict(BehaviourCount)
        self.losses: list[str] = []
        self.kinds = NamedKinds(services)
        self._services, self._lobby = services, lobby
        self._seating = Seating(lobby)
        self._cycle = kind_cycle(services.plan.scenario)
        self._slots: list[Slot] = []
        self._wanted = self._ended = self._arrived = 0

    @property
    def tables(self) -> list[Table]:
        return [slot.table for slot in self._slots if slot.table is not None]

    def want(self, tables: int) -> None:
        self._wanted = tables
        self._slots += [Slot() for _ in range(tables - len(self._slots))]
        delays = (begun // BEGUN_AT_ONCE * BEGINNING_S for begun in itertools.count())
        for index, slot in enumerate(self._slots):
            if slot.table is not None:
                slot.table.retire(index >= tables)
            if index < tables and slot.task is None and not self._services.budget.exhausted:
                slot.served = False
                slot.task = self._services.tasks.spawn(self._fill(index, slot, next(delays)))

    async def _fill(self, index: int, slot: Slot, delay: float) -> None:
        services = self._services
        number = services.plan.index + index * services.plan.engines
        try:
            if delay:
                await asyncio.sleep(delay)
            while index < self._wanted and await services.budget.take():
                slot.generation, slot.was_slow = slot.generation + 1, False
                kind = self._kind(number, slot.generation)
                if await self._play(slot, f"{number}-{slot.generation}", kind) is not None:
                    await asyncio.sleep(0 if services.progress.ending else REPLACE_AFTER_S)
        finally:
            slot.task = None
        if index >= self._wanted and not services.progress.ending:
            # A table that retires gives its hand back, and the others may have ended for want of one.
            self.want(self._wanted)

    def set_ceiling(self, tables: int) -> None:
        """A lower one sends no table away that has been admitted."""
        self._wanted = tables

    def arrive(self, number: int, due_at: float) -> None:
        """Admits a table, or turns it away. Once the run's hands are all given out, none arrives."""
        services = self._services
        if services.budget.exhausted:
            return
        kind = self._cycle[(services.plan.index + self._arrived) % len(self._cycle)]
        self._arrived += 1
        meter = self.kinds.meter_of(kind.name)
        if len(self._slots) >= self._wanted:
            now = services.clock.now()
            ours = services.clock.paused_since(due_at - LONG_PAUSE_S) > LONG_PAUSE_S or self.load(now).held
            meter.count(Family.ARRIVALS, "turned_away_by_us" if ours else "turned_away")
            return

        async def visit() -> None:
            if await services.budget.take():
                meter.count(Family.ARRIVALS, "admitted")
                await self._play(slot, f"{number}-0", kind, due_at)

        slot = Slot(services.tasks.spawn(visit()))
        assert slot.task is not None
        self._slots.append(slot)
        slot.task.add_done_callback(lambda _: self._slots.remove(slot))

    async def _play(
        self, slot: Slot, name: str, kind: TableKind, arrived_at: float | None = None
    ) -> GiveUp | None:
        table = slot.table = Table(self.kinds.services_of(kind.name), name, kind, self.behaviours)
        table.first_card.due_from(arrived_at)
        try:
            lost = await lifecycle.play(table, self._seating, self._most_hands(name, kind))
        finally:
            slot.table = None
            table.observer.close()
            self._lobby.tell(RoomLeft(table.now(), table.room_id))
        slot.served = lost is None and table.hand is not None
        del table
        self._sweep_now_and_then()
        if lost is not None and lost.reason not in self.losses and len(self.losses) < MOST_LOSSES:
            self.losses.append(lost.reason[:LONGEST_TEXT])
        return lost

    def _most_hands(self, name: str, kind: TableKind) -> int | None:
        scenario = self._services.plan.scenario
        if scenario.stay is None:
            # An arrival that never went would only fill the ceiling.
            return kind.hands_per_room or (1 if scenario.arrivals else None)
        stay = self._services.rng("stay", name).randint(*scenario.stay)
        return min(stay, kind.hands_per_room or stay)

    def _sweep_now_and_then(self) -> None:
        """Frees ended tables, which have cycles. The pause grows with the live ones, so it is the rarer."""
        self._ended += 1
        if self._ended >= max(SWEEP_AFTER_TABLES, 2 * self._wanted) and not self._services.budget.exhausted:
            self._ended = 0
            gc.collect()

    def _kind(self, number: int, generation: int) -> TableKind:
        kind = self._cycle[number % len(self._cycle)]
        if kind.hands_per_room is None:
            return kind
        return self._cycle[(number + generation * self._services.plan.scenario.tables) % len(self._cycle)]

    def load(self, now: float) -> Load:
        load, openings, arrive = Load(), self._seating.openings, self._services.plan.scenario.arrivals
        slow_s = SLOW_OPENING_S + TRIPS["first_card"] * self._services.plan.network.round_trip_s
        for slot in itertools.islice(self._slots, None if arrive else self._wanted):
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
            elif not opening and slot.served and now - table.moved_at > slow_s:
                load.held += 1  # It is still waiting for its turn to open its next room.
            else:
                load.open += slot.served
        return load

    def plan_behaviours(self, seconds: float) -> None:
        """Adds what the rates ask of the tables that have been playing for this long."""
        if not any(kind.behaviours for kind in self._services.plan.scenario.kinds):
            return
        playing = [it.kind for it in self.tables if it.kind.behaviours and it.hand and not it.leaving]
        kinds = {id(kind): kind for kind in playing}
        for key, tables in Counter(map(id, playing)).items():
            for name, rate in kinds[key].behaviours.items():
                self.behaviours[behaviour_named(name).name].planned += tables * rate * seconds / 60

    async def wind_down(self) -> None:
        """Plays the open hands out. Every wait of a table has a deadline, so this ends."""
        now, began = self._services.clock.now, self._services.clock.now()
        hurrying: list[Table] = []
        going: list[Table] = []
        paused_since = self._services.clock.paused_since
        # A task that is cancelled before its first step never clears its slot.
        while any(slot.task and not slot.task.done() for slot in self._slots):
            tables, late = self.tables, now() - began > WIND_DOWN_S
            hurrying = [table for table in hurrying if not table.leaving and now() - table.played_at < 1]
            for table in tables:
                if len(hurrying) < HURRYING_AT_ONCE and table.think[1] and table.hand_is_live:
                    hurrying.append(table)
                    table.hurry()
            if late:
                # A table that the server holds up gives way after a second, not counting our own pauses.
                going = [
                    it
                    for it in going
                    if it.identities and now() - it.played_at - paused_since(it.played_at) < 1
                ]
                for table in [it for it in tables if not it.retiring][: LEAVING_AT_ONCE - len(going)]:
                    going.append(table)
                    table.retire(True)
                    table.hurry()  # It leaves at its next move.
            await asyncio.sleep(0.02 + len(tables) / 20_000)

    def cut_short(self) -> None:
        for slot in self._slots:
            if slot.task is not None and (slot.table is None or not slot.table.leaving):
                slot.task.cancel()
