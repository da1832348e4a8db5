"""One connection of a table to the server: feeds the record, and accounts for every drop and return."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

from msgspec import Raw

from botclients.rooms import (
    ClosedPush,
    ContractMismatch,
    Identity,
    ReactionPush,
    Refused,
    Room,
    RoomsHub,
    Seat,
    SeatListener,
    SeatState,
    ViewPush,
)
from botclients.signalr import CallLost, ConnectFailed, ConnectionEnd, EndReason, HubError
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.record import Breach, Viewpoint
from harness.checks.rooms import judge_entry, note_room
from harness.checks.views import note_view
from harness.engine.blame import blame_disconnect, blame_error
from harness.engine.caller import NOT_FOUND
from harness.engine.shared import TableLost

if TYPE_CHECKING:
    from harness.engine.table import Table

T = TypeVar("T")
_OUR_ENDS = (EndReason.CLOSED, EndReason.ABANDONED)


class Unanswered(Exception):
    """A hub call got no usable answer. Whoever is to blame for that has been told."""


class Presence(SeatListener):
    """A watcher, or a second connection of a player. `Player` adds playing."""

    __slots__ = (
        *("_blamed", "_faults_seen", "_heard_at", "_resuming", "_slow", "_tried_at", "at", "entries"),
        *("expects_drop", "lost_at", "seat", "shared", "table", "who"),
    )

    def __init__(self, table: "Table", who: Identity, watching: bool = False) -> None:
        self.table = table
        self.who = who
        shared = self.shared = table.shared
        self.at = Viewpoint(who.profile_id, watching, last_prompt_at=shared.clock())
        self.seat = Seat(shared.seats, who, table.room_id, self, table.rng, self._watch if watching else None)
        self.entries = 0
        self.lost_at = self._heard_at = self._tried_at = shared.clock()
        self.expects_drop = False  # our own silence may make the server end the connection
        self._slow = False
        self._resuming: str | None = None  # who cut the socket: "phone" or "server"
        self._blamed = False  # for this outage
        self._faults_seen = shared.disturbances.faults
        shared.bot_states[self.seat.state] += 1
        table.presences.append(self)
        table.record.viewpoints.append(self.at)
        self.seat.connect()

    @property
    def seated(self) -> bool:
        return self.seat.state is SeatState.SEATED

    def set_slow(self, slow: bool) -> None:
        """While slow, when a message arrives here says nothing about the server."""
        self._slow = slow
        self._update_promptness()

    def _update_promptness(self) -> None:
        at, now = self.at, self.shared.clock()
        if self.seated and not self._slow:
            at.prompt_since = at.prompt_since or now
        elif at.prompt_since is not None:
            # A silent connection may have been dead to the server for a while already.
            at.prompt_since, at.last_prompt_at = None, min(now, self._heard_at)
        self.table.fanouts.clear()

    async def call(self, operation: str, method: Callable[[RoomsHub], Awaitable[T]]) -> T:
        """Makes and times one hub call other than Act."""
        connection, began = self.seat.connection, self.shared.clock()
        if connection is None or connection.ended:
            raise Unanswered
        try:
            answer = await method(RoomsHub(connection))
        except (HubError, ContractMismatch) as error:
            blame_error(self.shared, self.table.findings, error, began, self.at)
            raise Unanswered from error
        except CallLost as lost:
            if lost.end.reason is EndReason.CALL_TIMEOUT:
                self._time(operation, self.shared.clock() - began)
            raise Unanswered from lost
        self._time(operation, self.shared.clock() - began)
        return answer

    async def enter_again(self) -> None:
        self.table.record.nudged_at = self.shared.clock()
        await self.call("enter", lambda hub: hub.enter(self.table.room_id))

    async def close(self) -> None:
        if self in self.table.presences:
            self.table.presences.remove(self)
            self.table.record.viewpoints.remove(self.at)
            await self.seat.close()

    def _time(self, operation: str, seconds: float) -> None:
        if not self._slow:
            self.shared.meter.time(operation, seconds)

    async def _watch(self) -> None:
        try:
            await self.table.caller.ask(
                lambda: self.shared.api.watch(self.who, self.table.room_id), {NOT_FOUND}
            )
        except Refused:
            await asyncio.sleep(1)  # not loaded yet; if it never is, the recovery deadline says so
        except TableLost as lost:
            self.table.lose(str(lost))

    def on_state(self, state: SeatState, before: SeatState) -> None:
        shared, now = self.shared, self.shared.clock()
        shared.bot_states[before] -= 1
        if state is not SeatState.CLOSED:
            shared.bot_states[state] += 1
        if before in (SeatState.SEATED, SeatState.AWAY):
            self.lost_at = self._tried_at = now
        if state is SeatState.STRANDED:
            shared.meter.count(Family.RECONNECTS, "stranded")
        elif state is SeatState.SEATED:
            if before in (SeatState.RECONNECTING, SeatState.STRANDED) and self.entries:
                self._count_return(now)
            self.entries += before is not SeatState.RESUMING
            self._blamed = False
        self._update_promptness()
        self.table.changed()

    def _count_return(self, now: float) -> None:
        self.shared.meter.count(Family.RECONNECTS, "fresh")
        self.table.findings.ran(Check.RECOVERY)
        self._time("reconnect", now - self.lost_at)
        self.table.caller.note_wait(self.lost_at, now)
        if self.shared.recovery is not None:
            self.shared.recovery.note_reconnect(now)

    def on_connecting(self) -> None:
        self._tried_at = self.shared.clock()
        if self.shared.recovery is not None:
            self.shared.recovery.attempts += 1

    def on_connected(self, connection_id: str, seconds: float) -> None:
        at, record = self.at, self.table.record
        self._time("connect", seconds)
        self._heard_at = self._tried_at
        at.connection_id, at.position, at.floor, at.displaced_at = connection_id, None, record.position, None

    def on_entered(self, room: Room, seconds: float, got_view: bool) -> None:
        record = self.table.record
        self._time("enter", seconds)
        record.nudged_at = self.shared.clock()
        if record.live_checks and not self.table.leaving:
            judge_entry(record, self.at, room, got_view, returning=self.entries > 0)

    def on_room(self, room: Room, raw: Raw) -> None:
        table = self.table
        now = self._heard_at = self.shared.clock()
        if not table.leaving:
            note_room(table.record, self.at, room, raw, now, table.calm_since(now))
            table.changed()

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        table, at = self.table, self.at
        if table.leaving:
            return
        now = self._heard_at = self.shared.clock()
        if push.seq < at.seq or at.position is None:
            self._judge_seq(push.seq)
        if note_view(table.record, at, hand, push, raw, now, table.calm_since(now)):
            table.on_move(push, now)
        if table.fanouts and at.prompt_since is not None and not at.watching:
            table.note_delivery(push.view.moves, self, now)

    def _judge_seq(self, seq: int) -> None:
        """`seq` lives in the server's memory, so only a restart makes it fall."""
        disturbances = self.shared.disturbances
        planned = disturbances.down or disturbances.faults != self._faults_seen
        # A seat that came back to a dying process has the restart still ahead of it.
        self._faults_seen = disturbances.faults - disturbances.down
        if self.at.seq >= 0 and not planned and self.table.record.live_checks:
            self.table.findings.ran(Check.SERVER_STAYS_UP)
            if seq < self.at.seq:
                problem = (
                    f"seq fell from {self.at.seq} to {seq}: the server restarted outside a planned fault"
                )
                self.table.findings.broke(Breach(Check.SERVER_STAYS_UP, problem, viewpoint=self.at))

    def on_notice(self, push: ReactionPush | ClosedPush) -> None:
        if isinstance(push, ReactionPush):
            self.table.on_reaction(self, push)
        elif not self.table.leaving:
            problem = f"the server closed the room under its players: {push.reason}"
            self.table.fail(Breach(Check.TABLE_MOVES, problem, viewpoint=self.at))

    def on_socket_lost(self, by_us: bool) -> None:
        self._resuming = "phone" if by_us or self.expects_drop else "server"
        self._tried_at = self.shared.clock()
        self._count_disconnect(None, by_us)

    def on_resumed(self, seconds: float) -> None:
        self._resuming = None
        self._time("resume", seconds)
        self.shared.meter.count(Family.RECONNECTS, "resumed")

    def on_ended(self, end: ConnectionEnd) -> None:
        resuming, self._resuming = self._resuming, None
        shared, now = self.shared, self.shared.clock()
        if end.reason is EndReason.CLOSED or self.table.leaving:
            return
        self.table.findings.ran(Check.CONNECTION_KEPT)
        if resuming is None:
            if self.seat.state is SeatState.AWAY or end.reason is not EndReason.ABANDONED:
                self._count_disconnect(end, end.reason in _OUR_ENDS)
        elif end.reason not in _OUR_ENDS:
            shared.meter.count(Family.RECONNECTS, "resume_failed")
            calm = shared.disturbances.calm_since(now) < self._tried_at
            if resuming == "phone" and calm and not self.expects_drop:
                problem = f"a stateful resume straight after a blip failed: {end.detail}"
                self.table.findings.broke(Breach(Check.CONNECTION_KEPT, problem, viewpoint=self.at))

    def _count_disconnect(self, end: ConnectionEnd | None, by_us: bool) -> None:
        if by_us or self.expects_drop:
            self.shared.meter.count(Family.DISCONNECTS, "phone")
        elif not self.table.leaving:
            blame_disconnect(self.shared, self.table.findings, end, self._heard_at, self.at)

    def on_trouble(self, error: Exception) -> None:
        table = self.table
        if isinstance(error, ConnectFailed):
            if error.timed_out:
                self._time("connect", self.shared.clock() - self._tried_at)
            if self._blamed and error.status != 401:
                return
        if table.leaving:
            return
        began = self._heard_at if self.seated else self._tried_at
        blamed = blame_error(self.shared, table.findings, error, began, self.at)
        self._blamed |= blamed
        if isinstance(error, ContractMismatch):
            table.lose(str(error))
        elif isinstance(error, ConnectFailed) and error.status == 401 and blamed:
            table.caller.identities_died = True
            table.lose("the server no longer knows the bots' devices")

    def on_stray_completion(self) -> None:
        problem = "the server completed a call twice, or one that was never made"
        self.table.findings.broke(Breach(Check.ACTION_ONCE, problem, viewpoint=self.at))
