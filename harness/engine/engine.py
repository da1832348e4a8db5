"""Obeys the master's commands, and reports a batch every quarter of a second."""

import asyncio
import gc
import itertools
import math
import time
from collections import Counter
from contextlib import suppress

import psutil
from msgspec.structs import replace

from botclients.rooms import RoomsError
from harness.base.histogram import Histogram
from harness.base.meter import Family
from harness.engine.arrivals import Arrivals
from harness.engine.clock import TICK_S
from harness.engine.deploys import RecoveryWatch
from harness.engine.leaving import HASTY_S
from harness.engine.lobby import LobbyBots
from harness.engine.observer import Observer
from harness.engine.pace import allows_waiting
from harness.engine.services import Services, Stage
from harness.engine.slots import Slots
from harness.engine.table import Table
from harness.formats.messages import (
    BATCH_S,
    Aim,
    Arrive,
    Batch,
    Command,
    DeployBegins,
    DeployEnds,
    Finish,
    Grant,
    ReadyForDeploy,
    SeatRow,
    Strike,
    TableRow,
    Want,
)
from harness.judge.check import expected_losses
from harness.judge.observations import DeployBegan, SeatsReturned, ServerReturned, Tick

TICKS_A_SECOND = round(1 / TICK_S)
TICKS_A_BATCH = round(BATCH_S / TICK_S)
# With this many tables, the young objects of a whole second take long enough to collect to show as loop
# lag, so they are collected on every tick. With fewer, that would only cost CPU.
MANY_TABLES = 300
JUDGES_AT_ONCE = 25
MOST_TABLE_ROWS = 200
# How long leaving may take once the run is cut short.
CUT_SHORT_S = 12.0


class Engine:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._now = services.clock.now
        self._lobby = LobbyBots(services)
        self._slots = Slots(services, self._lobby)
        self._arrivals = Arrivals(services, self._slots)
        self._arrived_in_deploy: list[Table] = []
        self._process = psutil.Process()
        self._rss_bytes = 0
        self._lag = Histogram()
        self._batch_began = self._now()
        self._started = False
        self._done = asyncio.Event()

    async def run(self) -> None:
        """Returns when every table has left."""
        services = self._services
        if (poller := services.platform.seats.settings.poller) and allows_waiting(services.plan.scenario):
            # The wind-down is flat out, and a deploy's times are wanted to the millisecond.
            poller.may_wait = lambda: not (services.deploys.under_way or services.progress.ending)
        ticker = services.tasks.spawn(self._tick())
        self._send_batch()
        await self._done.wait()
        ticker.cancel()
        for observer in list(services.observers.open):
            observer.close()
        if services.deploys.recovery is not None:
            self._end_recovery(services.deploys.recovery)
        services.meter.count(Family.TABLES, "rooms_left_open", services.platform.identities.rooms_left_open)

    def send_last_batch(self, descriptors: tuple[int, int], tasks: tuple[int, int]) -> None:
        self._services.report(replace(self._batch(), last=True, descriptors=descriptors, tasks=tasks))

    def obey(self, command: Command) -> None:
        services = self._services
        match command:
            case Want(tables) if not services.progress.ending and not services.plan.scenario.arrivals:
                self._start()
                self._slots.want(tables)
            case Arrive() if not services.progress.ending:
                self._start()
                self._arrivals.follow(command)
            case Grant(hands):
                services.budget.grant(hands)
            case Aim(tables):
                self._send_batch()  # so that calm round trips stay apart
                services.deploys.aiming.begin(tables, [it for it in self._slots.tables if not it.leaving])
            case DeployBegins():
                self._prepare_for_deploy(command)
            case Strike(in_s, release_s):
                services.deploys.aiming.release(release_s)
                if services.deploys.recovery is not None:
                    services.deploys.recovery.strike_at = self._now() + in_s
            case DeployEnds(_, version, up_for_s, away_s_ago):
                services.observers.server_version = version or services.observers.server_version
                services.observers.tell_all(ServerReturned(self._now()))
                if services.deploys.recovery is not None:
                    services.deploys.recovery.server_is_back(self._now() - up_for_s, self._now() - away_s_ago)
            case Finish(at_once):
                self._finish(at_once)

    def _start(self) -> None:
        if not self._started:
            self._started = True
            self._lobby.start()

    def _prepare_for_deploy(self, it: DeployBegins) -> None:
        services, deploys, number = self._services, self._services.deploys, it.number
        if deploys.recovery is not None:
            self._end_recovery(deploys.recovery)
        self._send_batch()  # so that calm round trips stay apart
        services.observers.tell_all(DeployBegan(self._now(), it.kind, it.hold_s, it.aimed, it.service))
        tables = [table for table in self._slots.tables if table.clients]
        deploys.recovery = RecoveryWatch(
            number, tables, expected_losses(services.plan.scenario.allow), it.service
        )
        services.report(ReadyForDeploy(number, deploys.aiming.stop_gathering()))

    def _finish(self, at_once: bool) -> None:
        services, progress = self._services, self._services.progress
        if not progress.ending:
            self._send_batch()
            services.deploys.aiming.stop_gathering()
            services.deploys.aiming.release()
            progress.stage = Stage.WINDING_DOWN
            if services.plan.scenario.think[1] > 0:
                progress.hurried_since = self._now()
            self._arrivals.stop()
            services.budget.close()
            for table in self._slots.tables:
                table.changed()
            services.tasks.spawn(self._leave())
        if at_once and progress.stage is not Stage.CUT_SHORT:
            progress.stage = Stage.CUT_SHORT
            self._slots.cut_short()
            asyncio.get_running_loop().call_later(CUT_SHORT_S, self._done.set)

    async def _leave(self) -> None:
        await self._slots.wind_down()
        with suppress(RoomsError, TimeoutError):
            async with asyncio.timeout(HASTY_S):
                await self._services.platform.identities.tidy()
        await self._lobby.finish(CUT_SHORT_S / 2)
        self._done.set()

    async def _tick(self) -> None:
        services = self._services
        services.clock.tick()
        for tick in itertools.count(1):
            await asyncio.sleep(TICK_S)
            lag = services.clock.tick()
            if self._started:
                self._lag.record(lag)
            # A twentieth of the judges at a time, so that their looking causes no lag of its own.
            self._tick_judges(
                list(itertools.islice(services.observers.open, tick % TICKS_A_SECOND, None, TICKS_A_SECOND))
            )
            if services.deploys.recovery is not None:
                self._follow_recovery(services.deploys.recovery)
            second_is_over = tick % TICKS_A_SECOND == 0
            # Python collects on net growth, so in steady play young objects pile up for one long pause.
            if second_is_over or len(services.observers.open) >= MANY_TABLES:
                gc.collect(1)
            if tick % TICKS_A_BATCH == 0:
                self._send_batch(list_tables=services.plan.list_tables and second_is_over)

    def _tick_judges(self, observers: list[Observer]) -> None:
        """Many take some milliseconds, so they are spread over the time until the next tick."""

        def look(first: int) -> None:
            now = Tick(self._now())
            for observer in observers[first : first + JUDGES_AT_ONCE]:
                observer.observe(now)

        look(0)
        for first in range(JUDGES_AT_ONCE, len(observers), JUDGES_AT_ONCE):
            asyncio.get_running_loop().call_later(TICK_S * first / len(observers), look, first)

    def _follow_recovery(self, recovery: RecoveryWatch) -> None:
        waiting_for_seats, now = not recovery.seats_are_back, self._now()
        over = recovery.look(now)
        if waiting_for_seats and recovery.seats_are_back and recovery.service is None:
            self._services.observers.tell_all(SeatsReturned(now, recovery.seated_s))
        if over:
            self._end_recovery(recovery)

    def _end_recovery(self, recovery: RecoveryWatch) -> None:
        recovery.look(self._now())
        self._send_batch()
        self._services.deploys.recovery = None
        self._services.report(recovery.report())

    def _is_around_deploy(self, tables: list[Table]) -> bool:
        """That lasts until tables that arrived meanwhile are dealt in, so that their waits are not calm."""
        under_way, waiting = self._services.deploys.under_way, self._arrived_in_deploy
        if self._services.plan.scenario.arrivals:
            self._arrived_in_deploy = [
                it
                for it in (tables if under_way else waiting)
                if (it.hand is None or it.hand.moves < 0) and not (it.leaving or it.kind.rests)
            ]
        return under_way or bool(waiting)

    def _send_batch(self, list_tables: bool = False) -> None:
        self._services.report(self._batch(list_tables))

    def _batch(self, list_tables: bool = False) -> Batch:
        services, slots, observers = self._services, self._slots, self._services.observers
        now, tables, counts = self._now(), slots.tables, observers.counts
        seconds, self._batch_began = now - self._batch_began, now
        counts.flush_checked()
        kinds, phases, seats = _census(tables)
        for name, alike in kinds.items():
            slots.kinds.meter_of(name).count(Family.MILLISECONDS, "open", round(seconds * 1000 * alike))
        if not services.progress.ending:
            slots.plan_behaviours(seconds)
        broke, held = observers.circumstances.drain()
        with suppress(OSError):  # The reading needs a descriptor, and without one the last reading stands.
            self._rss_bytes = self._process.memory_info().rss
        poller = services.platform.seats.settings.poller
        held_up_s, services.pace.held_up_s = services.pace.held_up_s, 0.0
        batch = Batch(
            meter=slots.kinds.drain(),
            lag=self._lag,
            timed_by_kernel=poller is not None and poller.stamped is not False,
            held_up_s=held_up_s,
            seconds=seconds,
            cpu_s=time.process_time(),
            rss_bytes=self._rss_bytes,
            tables=phases,
            bots=seats,
            around_deploy=self._is_around_deploy(tables),
            winding_down=services.progress.hurried_since < math.inf,
            evidence=observers.evidence,
            broke=broke,
            held=held,
            refusal_examples=counts.refusal_examples,
            doubts=counts.doubts,
            load=slots.load(now),
            behaviours=dict(slots.behaviours),
            histories=observers.histories,
            # The hands that a run cut short did finish are no fair sample of those that it dealt.
            deals=[] if services.progress.stage is Stage.CUT_SHORT else observers.take_deals(),
            losses=slots.losses,
            open_tables=[_row(it, now) for it in tables[:MOST_TABLE_ROWS] if it.room]
            if list_tables
            else None,
        )
        self._lag = Histogram()
        observers.evidence, observers.histories, slots.losses = [], [], []
        counts.refusal_examples, counts.doubts = [], []
        slots.behaviours.clear()
        return batch


def _census(tables: list[Table]) -> tuple[dict[str | None, int], dict[str, int], dict[str, int]]:
    """The tables by kind and by phase, and their bots by state."""
    kinds, phases, seats = Counter[str | None](), Counter[str](), Counter[str]()
    for (kind, phase, states), alike in Counter(
        [(it.kind.name, it.phase, it.seat_states) for it in tables]
    ).items():
        kinds[kind] += alike
        phases[phase] += alike
        for state in states:
            seats[state] += alike
    return dict(kinds), dict(phases), dict(seats)


def _row(table: Table, now: float) -> TableRow:
    assert table.room is not None
    return TableRow(
        code=table.room.code,
        status=table.room.status,
        hand=table.room.hand,
        moves=max(table.hand.moves, 0) if table.hand else 0,
        seats=[SeatRow(info.name, info.bot, info.connected) for info in table.room.seat_list],
        last_move_s=round(now - table.moved_at, 1),
    )
