"""The parts that an engine's tables have in common. Each keeps its own state."""

import asyncio
import math
import random
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from enum import Enum
from typing import Any

from botclients.game import Game
from botclients.rooms import Identity, Pacer, RoomsApi, SeatSetup
from harness.base.meter import Meter
from harness.engine.budget import HandBudget
from harness.engine.clock import LoopClock
from harness.engine.deploys import DeployWatch
from harness.engine.observer import Observers
from harness.engine.pace import Pace
from harness.engine.round_trips import RoundTrips
from harness.formats.messages import Plan, Report
from harness.identities import FamilyPool, IdentityPool


class TableLost(Exception):
    """The table has been given up."""


@dataclass(frozen=True)
class Platform:
    """The ways to the server under test."""

    api: RoomsApi
    seats: SeatSetup
    identities: IdentityPool
    code_lookups: Pacer
    outsider: Identity | None  # sits at no table


class Stage(Enum):
    PLAYING = "playing"
    WINDING_DOWN = "winding down"  # the open hands are played out
    CUT_SHORT = "cut short"


class Progress:
    """How far the run is. Only the engine moves it on."""

    def __init__(self) -> None:
        self.stage = Stage.PLAYING
        self.hurried_since = math.inf  # from then on the pace is no longer the scenario's

    @property
    def ending(self) -> bool:
        return self.stage is not Stage.PLAYING


class Tasks:
    """Runs tasks whose failure would be the harness's own fault."""

    def __init__(self, crash: Callable[[BaseException], None]) -> None:
        self._crash = crash
        self._running: set[asyncio.Task[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()) and not isinstance(error, TableLost):
            self._crash(error)


@dataclass(frozen=True, slots=True)
class Services:
    plan: Plan
    game: Game
    platform: Platform
    clock: LoopClock
    meter: Meter
    round_trips: RoundTrips
    pace: Pace
    observers: Observers
    deploys: DeployWatch
    budget: HandBudget
    progress: Progress
    tasks: Tasks
    # One slow strategy thinks at a time, so that a turn of the loop holds one slice of thought at most.
    deliberating: asyncio.Lock
    report: Callable[[Report], None]
    jitter_rng: random.Random  # One serves all seats, as the order of their reconnects depends on timing.
    families: FamilyPool | None = None  # None without a Mailpit

    def rng(self, *purpose: object) -> random.Random:
        """A stream of the run's seed that does not depend on timing."""
        return random.Random("/".join(map(str, (self.plan.seed, *purpose))))
