"""Bots that sit at no table: those who watch the lobby, and those who pass through."""

import asyncio
import math
from contextlib import suppress

from msgspec import Raw

from botclients.rooms import (
    ContractMismatch,
    Identity,
    IdentityMaker,
    LobbyChangedPush,
    RoomsError,
    RoomsHub,
    retry_delays,
)
from botclients.signalr import (
    CallLost,
    ConnectFailed,
    ConnectionEnd,
    EndReason,
    HubConnection,
    HubError,
    HubListener,
)
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.deadlines import FOLLOW_UP_S
from harness.checks.record import Breach
from harness.engine.blame import blame_disconnect, blame_error
from harness.engine.caller import Caller
from harness.engine.ledger import TableFindings
from harness.engine.shared import Shared, TableLost
from harness.formats.messages import Notice

LOOK_S = 0.5


class LobbyWatcher(HubListener):
    """Fetches the list whenever the lobby changes, with one fetch in flight."""

    def __init__(self, shared: Shared, number: int) -> None:
        self._shared = shared
        self._findings = TableFindings(shared.ledger)
        self._caller = Caller(shared, self._findings)
        self._rng = shared.rng("lobby", number)
        self._changed = asyncio.Event()
        self._heard_at = self._told_at = self._judged_change = -math.inf

    async def run(self) -> None:
        shared = self._shared
        who = await shared.identities.take()
        delays = retry_delays(shared.seats.jitter, self._rng)
        try:
            while not shared.finishing:
                await asyncio.sleep(next(delays))
                began = self._heard_at = shared.clock()
                try:
                    connection = await HubConnection.open(
                        shared.seats.session,
                        shared.seats.hub_url,
                        headers=who.headers,
                        listener=self,
                        settings=shared.seats.settings,
                    )
                    try:
                        await self._watch(connection, who)
                    finally:
                        await connection.close()
                    delays = retry_delays(shared.seats.jitter, self._rng)
                except (ConnectFailed, HubError) as error:
                    blame_error(shared, self._findings, error, began)
                except (CallLost, TableLost):
                    pass  # reported where it happened
        finally:
            shared.identities.give_back(who)

    async def _watch(self, connection: HubConnection, who: Identity) -> None:
        shared, hub = self._shared, RoomsHub(connection)
        began = shared.clock()
        await hub.watch_lobby(shared.game.id)
        watching_since = shared.clock()
        shared.meter.time("watch_lobby", watching_since - began)
        self._changed.set()
        while not shared.finishing and not connection.ended:
            if self._changed.is_set():
                self._changed.clear()
                await self._fetch(who)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), LOOK_S)
            self._judge_announcement(watching_since)
        if not connection.ended:
            began = shared.clock()
            await hub.unwatch_lobby(shared.game.id)
            shared.meter.time("unwatch_lobby", shared.clock() - began)

    async def _fetch(self, who: Identity) -> None:
        shared = self._shared
        listed = {
            room.id for room in await self._caller.ask(lambda: shared.api.list_rooms(who, shared.game.id))
        }
        rooms = [table.record.room for table in shared.tables.values() if table.record.room]
        private = [room.id for room in rooms if not room.is_public and room.id in listed]
        self._findings.require(not private, Check.LOBBY, "the lobby lists a private room", [], private)

    def _judge_announcement(self, watching_since: float) -> None:
        now, change = self._shared.clock(), self._shared.lobby_changed_at
        if change <= max(watching_since, self._judged_change, self._shared.disturbances.calm_since(now)):
            return
        if self._told_at >= change or now - change > 2 * FOLLOW_UP_S:
            self._judged_change = change
            problem = "a public room was created, and no LobbyChanged came"
            self._findings.require(self._told_at >= change, Check.LOBBY, problem, "LobbyChanged", None)

    def on_push(self, target: str, arguments: Raw) -> None:
        self._heard_at = self._shared.clock()
        try:
            if isinstance(self._shared.seats.decoder.decode(target, arguments), LobbyChangedPush):
                self._told_at = self._heard_at
                self._changed.set()
        except ContractMismatch as error:
            self._findings.broke(Breach(Check.CONTRACT, str(error)))

    def on_socket_lost(self, by_us: bool) -> None:
        blame_disconnect(self._shared, self._findings, None, self._heard_at)

    def on_ended(self, end: ConnectionEnd) -> None:
        if end.reason not in (EndReason.CLOSED, EndReason.LOST):
            blame_disconnect(self._shared, self._findings, end, self._heard_at)


async def visit(shared: Shared) -> None:
    """A new profile looks at its empty lists, and deletes itself."""
    api, findings = shared.api, TableFindings(shared.ledger)
    caller = Caller(shared, findings)
    began = shared.clock()
    try:
        (who,) = await IdentityMaker(api, notify=lambda text: shared.report(Notice(text))).make(1)
    except RoomsError as error:
        blame_error(shared, findings, error, began)
        return
    seen = [
        *await caller.ask(lambda: api.my_rooms(who)),
        *await caller.ask(lambda: api.invites(who)),
        *await caller.ask(lambda: api.history(who, shared.game.id)),
    ]
    findings.require(not seen, Check.PROFILES, "a new profile already has rooms, invites or hands", [], seen)
    await caller.refusal_of(lambda: api.delete_profile(who))
    refusal = await caller.refusal_of(lambda: api.my_rooms(who))
    if findings.require(
        refusal is not None, Check.PROFILES, "a deleted profile still works", "a refusal", None
    ):
        assert refusal is not None
        findings.refused(Family.PROVOKED, refusal.code, "a deleted profile asked for its rooms")
