"""Runs several attempts at once. Each has its own judge and counts, and they share their deploys."""

import asyncio
import itertools
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Protocol

from msgspec import structs

from botclients.rooms import RoomsError
from harness.base.errors import MachineLimit
from harness.base.meter import Family, Meter
from harness.engine.clock import TICK_S
from harness.engine.deploys import DeployWatch, RecoveryWatch
from harness.engine.observer import Observers
from harness.engine.services import Progress, Services, Stage
from harness.engine.table import Table
from harness.formats.evidence import Evidence
from harness.formats.messages import Holding, Report
from harness.formats.script import Deploy
from harness.judge.findings import Counts
from harness.judge.observations import (
    DeployBegan,
    LoopPaused,
    Observation,
    SeatsReturned,
    ServerReturned,
    Tick,
)

TICKS_A_SECOND = round(1 / TICK_S)
# A table cannot hold still for long, so once half of them are ready for a deploy the rest have this long.
LATECOMERS_S = 1.5
LEAVING_S = 8.0


class DeployFailed(Exception):
    """The server was not restarted, or did not come back."""


class Deployer(Protocol):
    async def deploy(self, step: Deploy, before_strike: Callable[[], Awaitable[None]]) -> float | None:
        """Returns once the server is back. Raises DeployFailed.

        If its health showed nothing, the result is how long play must have stood still to prove the deploy.
        """

    def release_times(self, step: Deploy, actions: int) -> list[float]:
        """When each held last action is to go out, in seconds from the strike."""

    def note_delay(self, step: Deploy, delay_s: float) -> None:
        """The server stopped answering this long after a strike."""


class Missed(Exception):
    """The attempt did not go as its script does. The message says where."""


class Attempt:
    """One playing of a script, or of a random sequence."""

    def __init__(self, shared: Services, number: int) -> None:
        self.number = number
        self.missed: str | None = None
        self.table: Table | None = None
        self.holds_last_action = False
        self.waits_until: Callable[[], float] = lambda: math.inf  # for the others, at a deploy
        self._report = shared.report
        base, tell_all_of_pause = shared.observers, shared.clock.on_long_pause
        # Its number keeps the names of its evidence apart from those of the others.
        plan = structs.replace(shared.plan, index=number)
        self.observers = Observers(plan, base.setup, Counts(Meter()), shared.clock)
        shared.clock.on_long_pause = tell_all_of_pause
        self.observers.disturbances = copy(base.disturbances)
        self.services = replace(
            shared, observers=self.observers, deploys=DeployWatch(), progress=Progress(), report=self._hear
        )

    @property
    def evidence(self) -> list[Evidence]:
        """In the order of finding. One that was sent again with its replay is listed once."""
        found = {it.id: it for it in self.observers.evidence}.values()
        # A server that plays another version of the rules is not wrong to disagree with our referee.
        return [
            it
            for it in found
            if self.counted(Family.VIOLATIONS, it.check) > self.counted(Family.OTHER_VERSION, it.check)
        ]

    def broke(self, check: str) -> Evidence | None:
        return next((it for it in self.evidence if it.check == check), None)

    @property
    def checked(self) -> dict[str, int]:
        """How often each check has run."""
        self.observers.counts.flush_checked()
        return dict(self.observers.counts.meter.labels(Family.CHECKED))

    def counted(self, family: Family, label: str) -> int:
        self.observers.counts.flush_checked()
        return self.observers.counts.meter.value(family, label)

    def raise_for_machine_limit(self) -> None:
        if met := self.observers.counts.meter.labels(Family.LOCAL_ERRORS):
            raise MachineLimit(f"the bots ran into a limit of this machine: {', '.join(met)}")

    def wind_down(self) -> None:
        """A walk then closes its rooms, and is judged to its end."""
        self.services.progress.stage = Stage.WINDING_DOWN

    def miss(self, why: str) -> None:
        self.missed = self.missed or why

    def _hear(self, report: Report) -> None:
        if isinstance(report, Holding) and self.table is not None:
            self.holds_last_action = True
            self.table.changed()
        else:
            self._report(report)


@dataclass
class _Meeting:
    """The attempts that wait for the others."""

    waiting: dict[Attempt, asyncio.Future[bool]] = field(default_factory=dict)
    deploy: Deploy | None = None
    ends_at: float = math.inf  # whether or not all have come


class Attempts:
    def __init__(self, services: Services, deployer: Deployer) -> None:
        self.services = services
        self.deployer = deployer
        self.now = services.clock.now
        self.failure: DeployFailed | None = None
        self.deploys = 0  # that went well
        self.on_strike: dict[Attempt, Callable[[], None]] = {}
        self.live: dict[Attempt, asyncio.Task[None]] = {}
        self._meeting = _Meeting()
        self._deploying: asyncio.Task[None] | None = None
        self._numbers = itertools.count()

    @asynccontextmanager
    async def ticking(self) -> AsyncIterator["Attempts"]:
        self.services.clock.on_long_pause = lambda now, seconds: self._tell(LoopPaused(now, seconds))
        ticker = self.services.tasks.spawn(self._tick())
        try:
            yield self
        finally:
            ticker.cancel()
            # A server that has been struck must not be left down.
            if self._deploying is not None:
                await asyncio.wait([self._deploying])
            # An interrupted round ends with its first attempt, while the others still leave their rooms.
            if self.live:
                await asyncio.wait(list(self.live.values()), timeout=LEAVING_S)
            with suppress(RoomsError, TimeoutError):
                async with asyncio.timeout(LEAVING_S):
                    await self.services.platform.identities.tidy()
                    if self.services.families is not None:
                        await self.services.families.tidy()

    async def run(self, job: Callable[[Attempt], Awaitable[None]], until: float = math.inf) -> Attempt:
        """A job that has not ended by `until` is cancelled, and gets a little time to leave its rooms."""
        attempt = Attempt(self.services, next(self._numbers))

        async def work() -> None:
            try:
                await job(attempt)
            except Missed as missed:
                attempt.miss(str(missed))

        task = self.live[attempt] = self.services.tasks.spawn(work())
        try:
            await asyncio.wait([task], timeout=None if until == math.inf else max(0.0, until - self.now()))
        finally:
            if not task.done():
                attempt.miss("the time ran out first")
                attempt.services.progress.stage = Stage.CUT_SHORT
                task.cancel()
                await asyncio.wait([task], timeout=LEAVING_S)
                task.cancel()
            del self.live[attempt]
            self.on_strike.pop(attempt, None)
            for observer in list(attempt.observers.open):
                observer.close()
        if any(attempt.counted(Family.EXCUSED, name) for name in ("not-followed", "stranger")):
            attempt.miss("the room model lost track of it")
        attempt.raise_for_machine_limit()
        for doubt in attempt.observers.counts.doubts:
            attempt.miss(doubt.text)
        return attempt

    def wind_down(self) -> None:
        for attempt in self.live:
            attempt.wind_down()

    async def meet(
        self, attempt: Attempt, deploy: Deploy | None = None, patience_s: float = math.inf
    ) -> None:
        """Waits until the others are here too or have ended, and then for the deploy. Raises Missed.

        Those who take longer than `patience_s` are told to end.
        """
        meeting = self._meeting
        meeting.ends_at = min(meeting.ends_at, self.now() + patience_s)
        meeting.deploy = meeting.deploy or deploy
        came = meeting.waiting[attempt] = asyncio.get_running_loop().create_future()
        try:
            if not await came:
                raise Missed(str(self.failure))
        finally:
            meeting.waiting.pop(attempt, None)

    async def _tick(self) -> None:
        self.services.clock.tick()
        for tick in itertools.count(1):
            await asyncio.sleep(TICK_S)
            self.services.clock.tick()
            for attempt in self.live:
                if (tick + attempt.number) % TICKS_A_SECOND == 0:
                    for observer in list(attempt.observers.open):
                        observer.observe(Tick(self.now()))
                    attempt.raise_for_machine_limit()
                self._follow_recovery(attempt)
            if self._meeting.waiting and self._deploying is None:
                self._look_at_meeting(self._meeting)

    def _look_at_meeting(self, meeting: _Meeting) -> None:
        meeting.ends_at = min(meeting.ends_at, *(it.waits_until() for it in meeting.waiting))
        # A table that has missed its script only leaves.
        awaited = [it for it in self.live if it not in meeting.waiting and not (it.table and it.missed)]
        if len(meeting.waiting) >= len(awaited) and any(it.table for it in awaited):
            meeting.ends_at = min(meeting.ends_at, self.now() + LATECOMERS_S)
        for late in awaited if self.now() >= meeting.ends_at else ():
            if late.table is None:
                late.wind_down()
            else:
                late.miss("it was not ready when the other tables were")
        # A walk is never struck in the middle of a call, so one that winds down is waited for.
        if any(it.table is None or not it.missed for it in awaited):
            return
        self._meeting = _Meeting()
        if meeting.deploy is None:
            _dismiss(meeting, True)
        else:
            self._deploying = self.services.tasks.spawn(self._deploy(meeting, meeting.deploy))

    async def _deploy(self, meeting: _Meeting, step: Deploy) -> None:
        struck, proof_s = False, None

        async def before_strike() -> None:
            nonlocal struck
            struck = True
            await self._announce(step, list(meeting.waiting))

        try:
            for attempt in meeting.waiting:
                self.on_strike.pop(attempt, lambda: None)()
            if self.failure is None:
                proof_s = await self.deployer.deploy(step, before_strike)
        except DeployFailed as failure:
            self.failure = failure
        finally:
            self._deploying = None
        # After a deploy that failed the judges are told nothing, or they would blame a server that is down.
        if struck and self.failure is None:
            self.deploys += 1
            self._tell(ServerReturned(self.now()))
            if step.service is None:
                self.services.observers.tell_all(SeatsReturned(self.now(), 0.0))
            for attempt in self.live:
                if (recovery := attempt.services.deploys.recovery) is not None:
                    recovery.server_is_back(self.now())
                    if (delay_s := recovery.report().strike_delay_s) is not None and attempt.table:
                        self.deployer.note_delay(step, delay_s)
                    self._follow_recovery(attempt)
                    seen = recovery.report()
                    if proof_s is not None and not (seen.actions_held_up and seen.stood_still_s >= proof_s):
                        attempt.miss(f"neither health nor play showed the deploy of {step.service}")
        _dismiss(meeting, self.failure is None)

    async def _announce(self, step: Deploy, ready: list[Attempt]) -> None:
        self._tell(DeployBegan(self.now(), step.kind, step.hold_s, step.aimed, step.service))
        holding = [it for it in ready if it.services.deploys.aiming.stop_gathering()]
        times = self.deployer.release_times(step, len(holding))
        in_s = max([0.0, *(TICK_S - it for it in times)])
        for attempt, offset in zip(holding, times, strict=True):
            attempt.services.deploys.aiming.release([in_s + offset])
        for attempt in self.live:
            recovery = RecoveryWatch(self.deploys, [attempt.table] if attempt.table else [], (), step.service)
            recovery.strike_at, attempt.services.deploys.recovery = self.now() + in_s, recovery
            if attempt.table and attempt in ready and step.meets not in (None, status_of(attempt.table)):
                attempt.miss(f"the room was not {step.meets} at the deploy")
        await asyncio.sleep(in_s)

    def _follow_recovery(self, attempt: Attempt) -> None:
        deploys = attempt.services.deploys
        if (recovery := deploys.recovery) is not None:
            recovery.look(self.now())
            if recovery.seats_are_back:
                deploys.recovery = None
                if recovery.service is None:
                    attempt.observers.tell_all(SeatsReturned(self.now(), recovery.seated_s))

    def _tell(self, seen: Observation) -> None:
        for observers in (self.services.observers, *(it.observers for it in self.live)):
            observers.tell_all(seen)


def status_of(table: Table) -> str:
    return "waiting" if table.hand is None else "between" if table.hand.closed else "playing"


def _dismiss(meeting: _Meeting, went_well: bool) -> None:
    for came in meeting.waiting.values():
        with suppress(asyncio.InvalidStateError):
            came.set_result(went_well)
