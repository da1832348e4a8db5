"""One connection of a table to its room. It tells the judge all that it hears, and times its returns."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from msgspec import Raw

from botclients.rooms import (
    ClosedPush,
    Identity,
    ReactionPush,
    Refused,
    Room,
    RoomsApi,
    RoomsHub,
    Seat,
    SeatState,
    ViewPush,
)
from botclients.signalr import ConnectFailed
from harness.base.meter import Family
from harness.engine.observed_seat import ObservedSeat
from harness.engine.services import TableLost
from harness.engine.users_behaviours import require_fair_call
from harness.formats.network import TRIPS
from harness.judge import observations as seen
from harness.judge.observations import Link, Role, ViewPushed

if TYPE_CHECKING:
    from harness.engine.table import Table

T = TypeVar("T")


class Client(ObservedSeat):
    """A watcher, or a second connection of a player. `Player` adds playing."""

    __slots__ = (
        *("_closed", "_connecting_at", "_lost_at", "_now", "_recorder", "entries", "link", "number"),
        *("prompt_since", "reactions", "seat", "services", "table", "views", "who"),
        "_waits_for_room",
    )

    def __init__(self, table: "Table", who: Identity, role: Role) -> None:
        self.table = table
        self.who = who
        services = self.services = table.services
        self.number = table.observer.next_number()
        self.link = Link.NORMAL
        self.entries = self.views = self.reactions = 0
        # Since when the time that a message takes to get here is the server's alone.
        self.prompt_since: float | None = None
        self._now = services.clock.now
        self._recorder = table.observer.recorder
        self._closed = self._waits_for_room = False
        self._lost_at = self._connecting_at = self._now()
        readmit = self._watch if role is Role.WATCHER else None
        self.seat = Seat(services.platform.seats, who, table.room_id, self, services.jitter_rng, readmit)
        self._observe(seen.ClientAdded(self._now(), self.number, who.profile_id, role))
        table.clients.append(self)
        self.seat.connect()
        table.note_seat_states()

    @property
    def seated(self) -> bool:
        return self.seat.state is SeatState.SEATED

    def set_link(self, link: Link) -> None:
        self.link = link
        self._observe(seen.LinkChanged(self._now(), self.number, link))
        self._update_promptness()

    async def call(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        running = self.table.behaviours.running
        if running is not None and running.name in self.services.observers.setup.users_behaviours:
            require_fair_call(method, arguments, self.table.room_id)
        timed = self.link is Link.NORMAL
        return await self.table.rest.hub(
            self.number, self.seat.connection, self.who, method, arguments, timed=timed
        )

    async def enter_again(self) -> None:
        await self.call(RoomsHub.enter, self.table.room_id)

    async def close(self) -> None:
        if self._closed:
            return
        self.table.clients.remove(self)
        self.table.note_seat_states()
        if self.seat.sent is not None:
            self._observe(seen.ActionUnanswered(self._now(), self.number))
        self._observe(seen.ClientRemoved(self._now(), self.number))
        self._closed = True
        await self.seat.close()

    def _observe(self, observation: seen.Observation) -> None:
        if not self._closed:
            self._recorder.observe(observation)

    def _took(self, operation: str, seconds: float) -> None:
        if self.link is Link.NORMAL:
            self.services.round_trips.took(operation, seconds)

    def _update_promptness(self) -> None:
        if not self.seated or self.link is not Link.NORMAL:
            self.prompt_since = None
        elif self.prompt_since is None:
            self.prompt_since = self._now()
        self.table.fanouts.clear()

    async def _watch(self) -> None:
        # A restart forgets watchers. If this one cannot get back in, the judge gives the table up.
        with suppress(Refused, TableLost):
            await self.table.rest.ask(RoomsApi.watch, self.who, self.table.room_id)

    def on_state(self, state: SeatState, before: SeatState) -> None:
        now = self._now()
        self.table.note_seat_states()
        super().on_state(state, before)
        if before in (SeatState.SEATED, SeatState.AWAY):
            self._lost_at = now
        recovery = self.services.deploys.recovery
        cut = before is SeatState.SEATED and state not in (SeatState.AWAY, SeatState.CLOSED)
        if cut and recovery is not None and self.table.behaviours.running is None:
            recovery.note_cut(now)
        # A page connects again when it is shown, so one that is locked has not given up.
        locked = self.link is Link.SILENT and before is SeatState.SEATED
        if state is SeatState.STRANDED and not locked:
            self.services.meter.count(Family.RECONNECTS, "stranded")
            if recovery is not None:
                recovery.stranded += 1
        elif state is SeatState.SEATED and before is not SeatState.RESUMING:
            if self.entries:
                self._count_return(now)
            self.table.timing.note_wait(self._lost_at, now, TRIPS["reconnect"])
            self.entries += 1
        self._update_promptness()
        self.table.changed()

    def _count_return(self, now: float) -> None:
        self.services.meter.count(Family.RECONNECTS, "fresh")
        self._took("reconnect", now - self._lost_at)
        if (recovery := self.services.deploys.recovery) is not None:
            recovery.note_reconnect(now)
            if recovery.service is not None:
                # The API has not restarted, so it may still hold the old connection.
                self.table.ease_off(self.table.timers.stateful_hold)

    def on_connecting(self) -> None:
        self._connecting_at = self._now()
        super().on_connecting()
        if (recovery := self.services.deploys.recovery) is not None:
            recovery.attempts += 1

    def on_connected(self, connection_id: str, seconds: float) -> None:
        self._took("connect", seconds)
        super().on_connected(connection_id, seconds)

    def on_entered(self, room: Room, seconds: float, got_view: bool) -> None:
        if self.link is Link.NORMAL:
            now = self._now()
            self.services.round_trips.time_call("enter", self.seat.entry, now - seconds, now)
        super().on_entered(room, seconds, got_view)
        if self._waits_for_room:
            self._waits_for_room = False
            self.services.observers.note_room_loaded()

    def on_not_let_in(self) -> None:
        self._waits_for_room = True
        super().on_not_let_in()

    def on_room(self, room: Room, raw: Raw) -> None:
        super().on_room(room, raw)
        if room is self.table.room:  # The connections that are pushed the same bytes share one Room.
            self.table.changed()
        elif room.is_coherent():
            self.table.take_room(room, self._now())

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        self._take_view(hand, push, raw)

    def _take_view(self, number: int, push: ViewPush, raw: Raw) -> bool:
        """Returns whether the judge accepted it."""
        now, table = self._now(), self.table
        if self._closed or not self._recorder.observe_view(ViewPushed(now, self.number, number, raw), push):
            return False
        self.views += 1
        hand = table.hands.get(number)
        if hand is not None and push.view.moves > hand.moves:
            table.take_move(hand, push, now)
        if table.fanouts:
            table.note_delivery(push.view.moves, self, now)
        return True

    def on_notice(self, push: ReactionPush | ClosedPush) -> None:
        super().on_notice(push)
        if isinstance(push, ReactionPush):
            self.reactions += 1
            self.table.changed()

    def on_resumed(self, seconds: float) -> None:
        self._took("resume", seconds)
        self.services.meter.count(Family.RECONNECTS, "resumed")
        super().on_resumed(seconds)

    def on_trouble(self, error: Exception) -> None:
        if isinstance(error, ConnectFailed) and error.timed_out:
            self._took("connect", self._now() - self._connecting_at)
        super().on_trouble(error)
