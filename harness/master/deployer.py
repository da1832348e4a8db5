"""Carries out a scenario's deploys, one at a time, and gathers each one's recovery figures."""

import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from msgspec.structs import replace

from harness.deploys.kinds import Kind
from harness.deploys.perform import perform
from harness.formats.folder import RunFolder
from harness.formats.messages import Aim, Braced, FaultBegins, FaultEnds, Holding, Recovery
from harness.formats.summary import DeployRecord
from harness.master.fleet import Fleet, broadcast
from harness.master.venue import Venue
from harness.scenario import Deploy

DEPLOY_TIMEOUT_S = 300.0
BRACE_TIMEOUT_S = 10.0
AIM_TIMEOUT_S = 60.0
# After the first last action is held, others get this long to join it.
AIM_GATHER_S = 0.3
# From the first held action going out to the kill. The rest go out around the kill.
AIM_DELAY_S = 0.1
REST_BETWEEN_S = 1.0


def schedule(deploys: Sequence[Deploy], seed: int) -> list[Deploy]:
    rng = random.Random(f"{seed}/deploys")
    moved = [
        replace(it, at=min(1.0, max(0.0, it.at + rng.uniform(-it.scatter, it.scatter)))) for it in deploys
    ]
    return sorted(moved, key=lambda deploy: deploy.at)


class Deployer:
    def __init__(
        self,
        planned: list[Deploy],
        venue: Venue,
        ca_file: Path | None,
        fleet: Fleet,
        folder: RunFolder,
        notify: Callable[[str], None],
    ) -> None:
        self.planned = planned
        self.records: list[DeployRecord] = []
        self.warnings: list[str] = []
        self.error: Exception | None = None
        self._venue, self._ca_file, self._fleet, self._folder, self._notify = (
            venue,
            ca_file,
            fleet,
            folder,
            notify,
        )
        self._thread: threading.Thread | None = None
        self._holding = threading.Event()
        self._braced = threading.Semaphore(0)
        self._recoveries: list[Recovery] = []
        self._awaits_recovery = False
        self._rested_at = 0.0
        self._called_off = False

    @property
    def busy(self) -> bool:
        return self._awaits_recovery or (self._thread is not None and self._thread.is_alive())

    def step(self, share: float, hands_are_live: bool, origin: float) -> None:
        """Starts the next deploy if it is due. `origin` is when the run's clock started."""
        if self.busy:
            self._rested_at = time.monotonic() + REST_BETWEEN_S
        elif (
            self.planned
            and self.planned[0].at <= share
            and hands_are_live
            and time.monotonic() > self._rested_at
        ):
            self._thread = threading.Thread(
                target=self._guarded, args=(self.planned.pop(0), origin), daemon=True
            )
            self._thread.start()

    def call_off(self, wait_s: float) -> None:
        self._called_off = True
        self._holding.set()
        if self._thread is not None:
            self._thread.join(wait_s)

    def save_log(self, name: str) -> None:
        if self._venue.driver is not None and self._venue.kind != "embedded stand-in":
            self._venue.driver.save_log(self._folder.log(name))

    def hear(self, report: Holding | Braced | Recovery) -> None:
        if isinstance(report, Holding):
            self._holding.set()
        elif isinstance(report, Braced):
            self._braced.release()
        elif report.number == len(self.records) - 1:
            self._recoveries.append(report)
            self.records[-1] = _with_recoveries(self.records[-1], self._recoveries)
            if len(self._recoveries) == self._fleet.size:
                self._awaits_recovery = False
                record = self.records[-1]
                self._notify(f"{record.hands_resumed} of {record.hands_live} live hands resumed")

    def _guarded(self, deploy: Deploy, origin: float) -> None:
        try:
            self._carry_out(deploy, origin)
        except Exception as error:
            self.error = error

    def _carry_out(self, deploy: Deploy, origin: float) -> None:
        driver, number = self._venue.driver, len(self.records)
        assert driver is not None
        kind = Kind(deploy.kind)
        if kind not in driver.kinds:
            kind = next(it for it in Kind if it in driver.kinds)
            self.warnings.append(
                f"{driver.description} cannot do a {deploy.kind} deploy, so a {kind} one was done"
            )
        self.save_log(f"server-before-deploy-{number + 1}.log")
        self._recoveries = []
        at_s = round(time.monotonic() - origin, 2)
        self.records.append(DeployRecord(kind=kind.value, at_s=at_s, problem="the run ended during it"))
        self._notify(f"Deploy {number + 1}: {kind}")
        outcome = perform(
            driver,
            kind,
            url=self._venue.url,
            ca_file=self._ca_file,
            hold_s=deploy.hold,
            timeout_s=DEPLOY_TIMEOUT_S,
            before_strike=lambda: self._brace(number, deploy.aim_at_last_action),
        )
        down_at, up_at = outcome.down_at, outcome.up_at
        self.records[number] = replace(
            self.records[number],
            at_s=at_s if outcome.began is None else round(outcome.began - origin, 2),
            downtime_s=round(up_at - down_at, 3) if down_at is not None and up_at is not None else None,
            happened=outcome.happened,
            problem=outcome.problem,
            exit=outcome.exit,
            ended_in_kill=outcome.ended_in_kill,
            version_before=outcome.version_before,
            version_after=outcome.version_after,
        )
        if outcome.problem:
            self._notify(f"Deploy {number + 1} went wrong: {outcome.problem}")
        if self._awaits_recovery:
            up_for_s = 0.0 if up_at is None else time.monotonic() - up_at
            broadcast(self._fleet, FaultEnds(number, outcome.version_after, up_for_s))

    def _brace(self, number: int, aim: bool) -> None:
        """Tells the engines, so that they blame the server for nothing that we do to it."""
        aimed = False
        if aim and not self._called_off:
            self._holding.clear()
            broadcast(self._fleet, Aim())
            aimed = self._holding.wait(AIM_TIMEOUT_S)
            time.sleep(AIM_GATHER_S)
            if not aimed:
                self.warnings.append(f"no hand came to its last action in time for deploy {number + 1}")
        self.records[number] = replace(self.records[number], aimed_at_last_action=aimed)
        self._awaits_recovery = True
        broadcast(self._fleet, FaultBegins(number))
        for _ in range(self._fleet.size):
            self._braced.acquire(timeout=BRACE_TIMEOUT_S)
        if aimed:
            time.sleep(AIM_DELAY_S)


def _with_recoveries(record: DeployRecord, recoveries: Sequence[Recovery]) -> DeployRecord:
    def slowest(times: list[float | None]) -> float | None:
        known = [seconds for seconds in times if seconds is not None]
        return round(max(known), 3) if len(known) == len(times) else None

    by_second = sum((Counter(it.reconnects_by_second) for it in recoveries), Counter[int]())
    return replace(
        record,
        hands_live=sum(it.hands_live for it in recoveries),
        hands_resumed=sum(it.hands_resumed for it in recoveries),
        views_back_s=slowest([it.views_back_s for it in recoveries]),
        recovery_s=slowest([it.tables_moved_s for it in recoveries]),
        reconnects=sum(it.reconnects for it in recoveries),
        reconnect_attempts=sum(it.attempts for it in recoveries),
        peak_reconnects_per_s=max(by_second.values(), default=0),
        in_doubt=sum(it.in_doubt for it in recoveries),
        settled=dict(sum((Counter(it.settled) for it in recoveries), Counter[str]())),
    )
