"""Obeys the master's commands, and reports a batch every quarter of a second."""

import asyncio
import gc
import itertools
import time

import psutil
from msgspec.structs import replace

from harness.base.histogram import Histogram
from harness.base.meter import Family
from harness.engine import watchdog
from harness.engine.disturbances import TICK_S
from harness.engine.leaving import leave_abandoned_rooms
from harness.engine.lobby import LobbyWatcher, visit
from harness.engine.recovery import RecoveryWatch
from harness.engine.shared import Shared
from harness.engine.slots import Slots, share_of
from harness.formats.messages import (
    BATCH_S,
    Aim,
    Batch,
    Braced,
    Command,
    FaultBegins,
    FaultEnds,
    Finish,
    Grant,
    SeatRow,
    TableRow,
    Want,
)

TICKS_A_SECOND = round(1 / TICK_S)
TICKS_A_BATCH = round(BATCH_S / TICK_S)
MOST_TABLE_ROWS = 200
# Held last actions go out over this long, so that the kill falls among them.
RELEASE_SPREAD_S = 0.15
# How long leaving may take once the run is cut short.
CUT_SHORT_S = 12.0


class Engine:
    def __init__(self, shared: Shared) -> None:
        self._shared = shared
        self._slots = Slots(shared)
        self._process = psutil.Process()
        self._lag = Histogram()
        self._batch_began = shared.clock()
        self._started = False
        self._bystanders: list[asyncio.Task[None]] = []
        self._done = asyncio.Event()

    async def run(self) -> None:
        """Returns when every table has left."""
        ticker = self._shared.spawn(self._tick())
        self._send_batch()
        await self._done.wait()
        ticker.cancel()
        if self._shared.recovery is not None:
            self._end_recovery(self._shared.recovery)

    def send_last_batch(self, descriptors: tuple[int, int], tasks: tuple[int, int]) -> None:
        self._shared.report(replace(self._batch(), last=True, descriptors=descriptors, tasks=tasks))

    def obey(self, command: Command) -> None:
        shared = self._shared
        match command:
            case Want(tables) if not shared.finishing:
                self._start_bystanders()
                self._slots.want(tables)
            case Grant(hands):
                shared.budget.grant(hands)
            case Aim():
                shared.held_actions = []
            case FaultBegins(number):
                self._brace(number)
            case FaultEnds(_, version, up_for_s):
                shared.ledger.server_version = version or shared.ledger.server_version
                shared.disturbances.server_is_back(shared.clock())
                if shared.recovery is not None:
                    shared.recovery.server_is_back(shared.clock() - up_for_s)
            case Finish(at_once):
                self._finish(at_once)

    def _start_bystanders(self) -> None:
        shared, scenario = self._shared, self._shared.plan.scenario
        if not self._started:
            self._started = True
            watchers = range(shared.plan.index, scenario.lobby_watchers, shared.plan.engines)
            self._bystanders += [shared.spawn(LobbyWatcher(shared, number).run()) for number in watchers]
            self._bystanders += [
                shared.spawn(visit(shared)) for _ in range(share_of(scenario.visitors, shared.plan))
            ]

    def _brace(self, number: int) -> None:
        shared = self._shared
        if shared.recovery is not None:
            self._end_recovery(shared.recovery)
        self._send_batch()  # so that calm round trips stay apart
        shared.disturbances.fault_begins()
        shared.recovery = RecoveryWatch(number, shared.tables.values())
        held, shared.held_actions = shared.held_actions or [], None
        for position, release in enumerate(held):
            if position:
                asyncio.get_running_loop().call_later(RELEASE_SPREAD_S * position / len(held), release)
            else:
                release()
        shared.report(Braced(number))

    def _finish(self, at_once: bool) -> None:
        shared = self._shared
        if not shared.finishing:
            self._send_batch()
            shared.finishing = True
            shared.budget.close()
            for table in shared.tables.values():
                table.changed()
            shared.spawn(self._leave())
        if at_once and not shared.cut_short:
            self._slots.cut_short()
            asyncio.get_running_loop().call_later(CUT_SHORT_S, self._done.set)

    async def _leave(self) -> None:
        await self._slots.wind_down()
        await leave_abandoned_rooms(self._shared)
        if self._bystanders:
            await asyncio.wait(self._bystanders, timeout=CUT_SHORT_S / 2)
        self._done.set()

    async def _tick(self) -> None:
        shared = self._shared
        shared.disturbances.tick(shared.clock())
        for tick in itertools.count(1):
            await asyncio.sleep(TICK_S)
            now = shared.clock()
            lag = shared.disturbances.tick(now)
            if self._started:
                self._lag.record(lag)
            # A twentieth of the tables at a time, so that the inspection causes no lag of its own.
            for table in list(
                itertools.islice(shared.tables.values(), tick % TICKS_A_SECOND, None, TICKS_A_SECOND)
            ):
                watchdog.inspect(table, now)
            # Python collects on net growth, so in steady play young objects pile up for one long pause.
            gc.collect(1)
            if shared.recovery is not None:
                self._follow_recovery(shared.recovery, now)
            if tick % TICKS_A_BATCH == 0:
                self._send_batch(list_tables=shared.plan.list_tables and tick % TICKS_A_SECOND == 0)

    def _follow_recovery(self, recovery: RecoveryWatch, now: float) -> None:
        waiting_for_seats = recovery.views_back_s is None
        over = recovery.look(now)
        if waiting_for_seats and recovery.views_back_s is not None:
            self._shared.disturbances.seats_are_back(now)
        if over:
            self._end_recovery(recovery)

    def _end_recovery(self, recovery: RecoveryWatch) -> None:
        recovery.look(self._shared.clock())
        self._send_batch()
        self._shared.recovery = None
        self._shared.report(recovery.report())

    def _send_batch(self, list_tables: bool = False) -> None:
        self._shared.report(self._batch(list_tables))

    def _batch(self, list_tables: bool = False) -> Batch:
        shared, ledger = self._shared, self._shared.ledger
        now = shared.clock()
        seconds, self._batch_began = now - self._batch_began, now
        ledger.flush_counts()
        shared.meter.count(Family.MILLISECONDS, "open", round(seconds * 1000 * len(shared.tables)))
        batch = Batch(
            meter=shared.meter.drain(),
            lag=self._lag,
            seconds=seconds,
            cpu_s=time.process_time(),
            rss_bytes=self._process.memory_info().rss,
            tables=dict(shared.table_states),
            bots=dict(shared.bot_states),
            around_fault=shared.recovery is not None,
            winding_down=shared.winding_down,
            evidence=ledger.evidence,
            refusal_examples=ledger.refusal_examples,
            misgivings=ledger.misgivings,
            losses=ledger.losses,
            open_tables=self._table_rows(now) if list_tables else None,
        )
        self._lag = Histogram()
        ledger.evidence, ledger.refusal_examples, ledger.misgivings, ledger.losses = [], [], [], []
        return batch

    def _table_rows(self, now: float) -> list[TableRow]:
        records = (table.record for table in itertools.islice(self._shared.tables.values(), MOST_TABLE_ROWS))
        return [
            TableRow(
                code=record.room.code,
                status=record.room.status,
                hand=record.room.hand,
                moves=record.position[1],
                seats=[SeatRow(info.name, info.bot, info.connected) for info in record.room.seat_list],
                last_move_s=round(now - record.moved_at, 1),
            )
            for record in records
            if record.room is not None
        ]
