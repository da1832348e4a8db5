"""What all the tables of one engine share."""

import asyncio
import math
import random
from collections import Counter
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from botclients.game import Game
from botclients.rooms import Identity, Pacer, Refused, RoomsApi, SeatSetup
from harness.base.meter import Meter
from harness.engine.budget import HandBudget
from harness.engine.disturbances import Disturbances
from harness.engine.ledger import Ledger
from harness.formats.messages import Plan, Report
from harness.identities import IdentityPool

if TYPE_CHECKING:
    from harness.engine.recovery import RecoveryWatch
    from harness.engine.table import Table

# More tables opening at once would only measure our own queue.
OPENING_AT_ONCE = 6
# At the end of a run this many tables at a time finish their hand without thinking: a light load.
HURRYING_AT_ONCE = 4


class TableLost(Exception):
    """The table cannot go on. Whatever check this breaks has been reported."""


@dataclass(eq=False)
class Shared:
    plan: Plan
    game: Game
    api: RoomsApi
    seats: SeatSetup
    identities: IdentityPool
    meter: Meter
    ledger: Ledger
    disturbances: Disturbances
    budget: HandBudget
    code_lookups: Pacer
    clock: Callable[[], float]
    report: Callable[[Report], None]
    crash: Callable[[BaseException], None]
    outsider: Identity | None = None  # sits at no table
    tables: dict[int, "Table"] = field(default_factory=dict)
    waiting_rooms: dict[str, "Table"] = field(default_factory=dict)  # those open to quick play
    # Bots that may still sit in a room, as the server was away when their table ended; with that room's id.
    abandoned: dict[str, tuple[Identity, str]] = field(default_factory=dict)
    lobby_changed_at: float = -math.inf  # when we last began to make a public room that came to exist
    table_states: Counter[str] = field(default_factory=Counter)
    bot_states: Counter[str] = field(default_factory=Counter)
    recovery: "RecoveryWatch | None" = None
    held_actions: list[Callable[[], None]] | None = None  # while a kill is being aimed
    hit_local_limit_at: float = -math.inf
    finishing: bool = False
    cut_short: bool = False
    winding_down: bool = False  # the pace is no longer the scenario's
    opening: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(OPENING_AT_ONCE))
    # One slow strategy at a time, so that a turn of the loop holds one slice of thought at most.
    deliberating: asyncio.Lock = field(default_factory=asyncio.Lock)
    _tasks: set[asyncio.Task[Any]] = field(default_factory=set)

    def rng(self, *purpose: object) -> random.Random:
        """A stream of the run's seed that does not depend on timing."""
        return random.Random("/".join(map(str, (self.plan.seed, *purpose))))

    async def leave_abandoned_rooms(self, who: Identity) -> None:
        """Raises RoomsError. A host may have only two rooms open, abandoned ones too."""
        for room in await self.api.my_rooms(who):
            with suppress(Refused):
                await self.api.leave(who, room.id)
        self.abandoned.pop(who.profile_id, None)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Runs a task whose failure would be the harness's own fault."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, TableLost):
            self.crash(error)
