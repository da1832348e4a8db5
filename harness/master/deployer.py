"""Carries out one deploy at a time, and gathers its recovery figures."""

import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from msgspec.structs import replace

from harness.deploys.kinds import Kind
from harness.deploys.perform import Outcome, perform
from harness.formats.folder import LOGS
from harness.formats.messages import (
    Aim,
    Batch,
    DeployBegins,
    DeployEnds,
    Holding,
    ReadyForDeploy,
    Recovery,
    Strike,
)
from harness.formats.summary import DeployRecord, Ground, Proof, Reason
from harness.master.aim import StrikeDelays, release_times
from harness.master.clock import Clock
from harness.master.fleet import Fleet, broadcast
from harness.master.recorder import Recorder
from harness.master.server import Server
from harness.scenario import API, Deploy
from harness.verdict.generator import time_paused

DEPLOY_TIMEOUT_S = 300.0
READY_TIMEOUT_S = 10.0
AIM_TIMEOUT_S = 60.0
# An aimed deploy holds the last actions of at most this many tables.
AIM_TABLES = 32
# After the first is held, the others get this long to join it. The stand-in's short turn lasts 4 s.
AIM_GATHER_S = 2.5
# The first held action goes out no sooner than this after the engines have been told when.
AIM_NOTICE_S = 0.05
# Moves that were under way at the strike may still arrive, so play need not stop for quite the whole hold.
STILL_SHARE = 0.8


class _CalledOff(Exception):
    """The run is ending, and the server has not been touched yet."""


class Deployer:
    def __init__(
        self,
        server: Server,
        fleet: Fleet,
        recorder: Recorder,
        notify: Callable[[str], None],
        clock: Clock,
        perform: Callable[..., Outcome] = perform,
    ) -> None:
        self.error: Exception | None = None
        self.halt: Reason | None = None  # why the run cannot go on
        self._server, self._fleet, self._recorder = server, fleet, recorder
        self._notify, self._clock, self._perform = notify, clock, perform
        self._records = recorder.deploys
        self._idle, self._holding, self._all_ready = threading.Event(), threading.Event(), threading.Event()
        self._idle.set()
        self._awaits_recovery = self._called_off = False
        self._all_held = threading.Event()
        self._delays = StrikeDelays()
        # The rest is of the latest deploy.
        self._holds_awaited = 0
        self._held: dict[int, int] = {}  # by engine, once it is ready
        self._recoveries: list[Recovery] = []
        self._unnoticed_s: float | None = None
        self._paused_s: defaultdict[int, float] = defaultdict(float)  # by engine

    @property
    def busy(self) -> bool:
        return self._awaits_recovery or self.under_way

    @property
    def under_way(self) -> bool:
        """Whether the server may be down, or about to go."""
        return not self._idle.is_set()

    def start(self, deploy: Deploy) -> None:
        def guarded() -> None:
            try:
                self._carry_out(deploy)
            except _CalledOff:
                self._amend(called_off=True, problem="the run ended before it")
            except Exception as error:
                self.error = error
            finally:
                self._idle.set()

        self._idle.clear()
        self._clock.spawn(guarded)

    def call_off(self) -> None:
        """A deploy that has not touched the server is dropped. One that has goes on until it is back."""
        self._called_off = True
        self._holding.set()
        self._all_held.set()

    def note_end_of_play(self) -> None:
        if self.busy and self._records:
            self._amend(cut_short=True)

    def save_logs(self, when: str) -> None:
        if self._server.kind != "embedded stand-in":
            for service, driver in self._server.drivers.items():
                driver.save_log(
                    self._recorder.folder.log(f"{'server' if service == API else service}-{when}.log")
                )

    def receive(self, engine: int, report: Batch | Holding | ReadyForDeploy | Recovery) -> None:
        latest = len(self._records) - 1
        match report:
            case Batch(around_deploy=True) if engine in self._held:
                self._paused_s[engine] += time_paused(report.lag)
                self._amend(generator_paused_s=round(max(self._paused_s.values()), 3))
            case Holding():
                self._holding.set()
                self._holds_awaited -= 1
                if self._holds_awaited <= 0:
                    self._all_held.set()
            case ReadyForDeploy(number, held) if number == latest:
                self._held[engine] = held
                if len(self._held) == self._fleet.size:
                    self._all_ready.set()
            case Recovery(number=number) if number == latest:
                self._recoveries.append(report)
                record = self._records[-1] = _with_recoveries(self._records[-1], self._recoveries)
                if len(self._recoveries) == self._fleet.size:
                    self._awaits_recovery = False
                    if self._unnoticed_s is not None:
                        self._ask_the_tables(self._unnoticed_s)
                    if record.strike_delay_s is not None:
                        self._delays.note(record.name, record.aimed_at_last_action, record.strike_delay_s)
                    self._notify(f"{record.hands_resumed} of {record.hands_live} live hands resumed")

    def _ask_the_tables(self, held_s: float) -> None:
        """A lock can stop every write while health stays good. Then the proof is that play stopped."""
        still_s = min(it.stood_still_s for it in self._recoveries)
        if still_s >= STILL_SHARE * held_s and any(it.actions_held_up for it in self._recoveries):
            self._amend(happened=True, proof=Proof.PLAY_STOPPED, problem=None, downtime_s=round(held_s, 3))
            self._records[-1] = replace(self._records[-1].with_outage(), down_at_s=self._records[-1].at_s)
        else:
            self._notify(f"Deploy {len(self._records)} went wrong: {self._records[-1].problem}")

    def _amend(self, **fields: Any) -> None:
        self._records[-1] = replace(self._records[-1], **fields)

    def _carry_out(self, deploy: Deploy) -> None:
        driver, number, origin = (
            self._server.drivers[deploy.service],
            len(self._records),
            self._recorder.origin,
        )
        assert origin is not None
        kind = Kind(deploy.kind)
        if kind not in driver.kinds:
            kind = next(it for it in Kind if it in driver.kinds)
            self._recorder.warn(
                f"{driver.description} cannot do a {deploy.kind} deploy, so a {kind} one was done"
            )
        self.save_logs(f"before-deploy-{number + 1}")
        self._held, self._recoveries, self._unnoticed_s = {}, [], None
        self._paused_s.clear()
        at_s = round(self._clock.now() - origin, 2)
        record = DeployRecord(
            kind=kind.value, service=deploy.service, at_s=at_s, problem="the run ended during it"
        )
        self._records.append(record)
        self._notify(f"Deploy {number + 1}: {record.name}")
        outcome = self._perform(
            driver,
            kind,
            url=self._server.url,
            ca_file=self._server.ca_file,
            hold_s=deploy.hold,
            timeout_s=DEPLOY_TIMEOUT_S,
            service=deploy.service,
            before_strike=lambda: self._announce(number, kind, deploy),
        )
        down_at, up_at = outcome.down_at, outcome.up_at
        self._amend(
            at_s=at_s if outcome.began is None else round(outcome.began - origin, 2),
            downtime_s=round(up_at - down_at, 3) if down_at is not None and up_at is not None else None,
            down_at_s=None if down_at is None else round(down_at - origin, 2),
            happened=outcome.happened,
            proof=outcome.proof,
            problem=outcome.problem,
            exit=outcome.exit,
            ended_in_kill=outcome.ended_in_kill,
            stop_s=None if outcome.stop_s is None else round(outcome.stop_s, 3),
            version_before=outcome.version_before,
            version_after=outcome.version_after,
        )
        self._unnoticed_s = outcome.unnoticed_s
        if outcome.problem and outcome.unnoticed_s is None:
            self._notify(f"Deploy {number + 1} went wrong: {outcome.problem}")
        if outcome.failed_output is not None:
            # The engines are not told that the deploy is over, or they would blame a server that is down.
            self._end_run(f"deploy-{number + 1}-command.log", outcome.failed_output)
        elif self._awaits_recovery:
            up_for_s = 0.0 if up_at is None else self._clock.now() - up_at
            away_s_ago = 0.0 if up_at is None else self._clock.now() - (outcome.away_until or up_at)
            broadcast(self._fleet, DeployEnds(number, outcome.version_after, up_for_s, away_s_ago))

    def _end_run(self, log: str, output: bytes) -> None:
        with self._recorder.writing():
            self._recorder.folder.log(log).write_bytes(output)
        text = f"the run was cut short: a deploy command failed, and its output is in {LOGS}/{log}"
        self.halt = Reason(Ground.CUT_SHORT, text)

    def _announce(self, number: int, kind: Kind, deploy: Deploy) -> None:
        """Tells the engines, so that they blame the server for nothing that we do to it."""
        aim, service = deploy.aim_at_last_action, None if deploy.service == API else deploy.service
        if aim and not self._called_off:
            self._gather_last_actions()
        if self._called_off:
            raise _CalledOff
        self._awaits_recovery = True
        self._all_ready.clear()
        broadcast(self._fleet, DeployBegins(number, kind.value, deploy.hold, aim, service))
        self._clock.wait(self._all_ready, READY_TIMEOUT_S)
        held = [self._held.get(engine, 0) for engine in range(self._fleet.size)]
        self._amend(aimed_at_last_action=any(held), last_actions_held=sum(held))
        if aim and not any(held):
            self._recorder.warn(f"no hand came to its last action in time for deploy {number + 1}")
        times = release_times(held, self._delays.expected_s(self._records[-1].name))
        in_s = max([0.0, *(AIM_NOTICE_S - it for own in times for it in own)])
        strike_at = self._clock.now() + in_s
        for engine, own in enumerate(times):
            self._fleet.send(engine, Strike(in_s, [in_s + it for it in own]))
        self._clock.sleep(max(0.0, strike_at - self._clock.now()))

    def _gather_last_actions(self) -> None:
        tables = self._recorder.tally.tables
        self._holds_awaited = min(AIM_TABLES, sum(tables.values()))
        self._holding.clear()
        self._all_held.clear()
        broadcast(self._fleet, Aim(math.ceil(AIM_TABLES / self._fleet.size)))
        if self._clock.wait(self._holding, AIM_TIMEOUT_S):
            self._clock.wait(self._all_held, AIM_GATHER_S)


def _with_recoveries(record: DeployRecord, recoveries: Sequence[Recovery]) -> DeployRecord:
    def slowest(times: list[float | None]) -> float | None:
        known = [seconds for seconds in times if seconds is not None]
        return round(max(known), 3) if len(known) == len(times) else None

    by_second = sum((Counter(it.reconnects_by_second) for it in recoveries), Counter[int]())
    delay_s = min((it.strike_delay_s for it in recoveries if it.strike_delay_s is not None), default=None)
    stop_s = record.stop_s
    if record.kind == Kind.GRACEFUL and record.ended_in_kill is None:
        # The driver did not see the process end, but its last sockets were cut when it did.
        seen = [round(it.cutting_s, 3) for it in recoveries if it.cutting_s is not None]
        stop_s = max([*seen, stop_s or 0.0]) if seen else stop_s
    return replace(
        record,
        stop_s=stop_s,
        strike_delay_s=None if delay_s is None else round(delay_s, 4),
        stranded=sum(it.stranded for it in recoveries),
        hands_live=sum(it.hands_live for it in recoveries),
        hands_resumed=sum(it.hands_resumed for it in recoveries),
        hands_lost_to=dict(sum((Counter(it.hands_lost_to) for it in recoveries), Counter[str]())),
        views_back_s=slowest([it.views_back_s for it in recoveries]),
        recovery_s=slowest([it.tables_moved_s for it in recoveries]),
        reconnects=sum(it.reconnects for it in recoveries),
        reconnect_attempts=sum(it.attempts for it in recoveries),
        peak_reconnects_per_s=max(by_second.values(), default=0),
        in_doubt=sum(it.in_doubt for it in recoveries),
        settled=dict(sum((Counter(it.settled) for it in recoveries), Counter[str]())),
    ).with_outage()
