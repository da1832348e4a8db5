"""The played part of a run: from the engines' plans to their last batches."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from harness.base.errors import CannotStart, MachineLimit
from harness.base.meter import CAUSES, Family
from harness.base.words import counted
from harness.formats.findings import without_findings
from harness.formats.messages import (
    Arrive,
    Batch,
    Failed,
    Finish,
    Grant,
    Halt,
    HandsWanted,
    Notice,
    Plan,
    Ready,
)
from harness.formats.summary import Ground, Latency, Reason
from harness.master.clock import Clock
from harness.master.deploy_schedule import DeploySchedule
from harness.master.deployer import Deployer
from harness.master.ending import Ending
from harness.master.fleet import Envelope, Fleet, broadcast
from harness.master.recorder import Recorder
from harness.master.updates import Left, Progress, Update
from harness.scenario import API
from harness.verdict.load import Demand

STEP_S = 0.1
# In play a batch wakes the loop four times a second, and waking between batches would only cost CPU.
STEP_IN_PLAY_S = 0.3
SHORTEST_STEP_S = 0.01
TICK_S = 1.0
CHECKPOINT_TICKS = 2
# An engine sends a batch four times a second, so one silent for this long is lost.
SILENCE_S = 20.0
CUT_SHORT_S = 15.0
# Rooms can be left only once the server is back, so a run that fails fast waits this long for a deploy.
SERVER_RETURN_S = 60.0
LARGEST_GRANT = 200


@dataclass(frozen=True)
class Hooks:
    """How the loop reaches the rest of the master."""

    tell: Callable[[Update], None]
    on_batch: Callable[[Batch], None]
    why_stopped: Callable[[], str | None]  # returns None until the user or Locust has stopped the run
    stand_in_failure: Callable[[], Reason | None]
    shape_ended: Callable[[], bool] = lambda: False


class RunLoop:
    def __init__(
        self, plan: Plan, fleet: Fleet, recorder: Recorder, deployer: Deployer, hooks: Hooks, clock: Clock
    ) -> None:
        self._plan, self._fleet, self._recorder, self._deployer = plan, fleet, recorder, deployer
        self._hooks, self._clock = hooks, clock
        self._scenario = scenario = plan.scenario
        self._deploys = DeploySchedule(scenario.deploys, plan.seed)
        self._ending = Ending(plan, recorder.tally, recorder.allowed)
        self._hands_left = scenario.hands or 0
        self._stages = sorted(scenario.stages, key=lambda stage: stage.at)
        self._stage_load = 1.0
        self._arrive: Arrive | None = None  # as the engines were last told
        self._playing = set(range(fleet.size))  # engines whose last batch is still to come
        self._heard_at: dict[int, float] = {}
        self._lost_engine: str | None = None
        self._halted = self._stand_in_failed = self._finishing = False
        self._ticks = 0
        self._named: set[str] = set()  # the checks whose breaking has been told

    def prepare(self) -> None:
        """Returns when every engine has its identities, which a rate limit can make slow."""
        for engine in self._playing:
            self._fleet.send(engine, replace(self._plan, index=engine))
        while len(self._heard_at) < self._fleet.size and not self._halted:
            if why := self._lost_engine or self._hooks.why_stopped():
                raise CannotStart(f"the run did not start: {why}")
            self._listen()
        self._recorder.start_clock()

    def play(self) -> None:
        fleet = self._fleet
        while not (at_once := self._must_stop()) and not self._is_over():
            self._listen(min(STEP_IN_PLAY_S, max(self._until_tick_s, SHORTEST_STEP_S)))
            self._keep_time()
            self._recorder.note_load(Demand(fleet.tables_wanted, fleet.tables_started, fleet.set_by_user))
            if not self._halted:
                self._follow_scenario()
        self._finish(at_once)

    def _follow_scenario(self) -> None:
        now_s = self._recorder.elapsed_s
        share = self._ending.share(now_s)
        expected = self._recorder.tally.load.open if self._scenario.arrivals else self._fleet.tables_wanted
        live = self._recorder.tally.tables["playing"] >= max(1, expected / 2)
        if (deploy := self._deploys.take_due(now_s, share, live, self._deployer.busy)) is not None:
            self._deployer.start(deploy)
        while self._stages and self._stages[0].at <= share:
            stage = self._stages.pop(0)
            self._stage_load, tables = stage.load, self._scenario.tables_at(stage)
            if tables != self._fleet.tables_wanted and not self._scenario.arrivals:
                self._fleet.set_tables(tables, self._scenario.tables)
        if self._scenario.arrivals:
            self._pace_arrivals(now_s)

    def _pace_arrivals(self, now_s: float) -> None:
        """Locust's target is the ceiling, so its page and a load shape can move that."""
        ramped = min(1.0, now_s / self._scenario.ramp) if self._scenario.ramp else 1.0
        order = Arrive(self._stage_load * ramped, self._fleet.tables_wanted)
        if order != self._arrive and order.ceiling:
            self._arrive, self._recorder.arrival_share = order, order.share
            broadcast(self._fleet, order)

    def _is_over(self) -> bool:
        elapsed_s, done, left = self._recorder.elapsed_s, self._recorder.deploys, self._deploys.remaining
        return not self._deployer.busy and (
            self._hooks.shape_ended() or self._ending.is_over(elapsed_s, len(done), len(left))
        )

    def _halt(self, reason: Reason) -> None:
        self._recorder.doubt(reason)
        self._halted = self._recorder.cut_short = True

    def _must_stop(self) -> bool:
        """Returns whether the run has to end at once, and records why."""
        self._look_at_stand_in()
        if self._deployer.error is not None and not self._stand_in_failed:
            raise self._deployer.error
        if self._recorder.write_failure is not None:
            self._halt(self._recorder.write_failure)
        if self._deployer.halt is not None:
            self._halt(self._deployer.halt)
        if self._halted:
            return True
        failed = [
            it for it in self._recorder.tally.all.checks_broken_for_sure() if it not in self._recorder.allowed
        ]
        if self._plan.fail_fast and failed and self._playing:
            self._recorder.stopped_early = True
            text = f"the run stopped early, at the first violation of {failed[0]} (--fail-fast)"
            self._halt(Reason(Ground.CUT_SHORT, text))
            return True
        stopped = self._hooks.why_stopped()
        if stopped and self._scenario.endless:
            return True  # a run with no end is meant to be stopped
        if why := stopped or self._ending.why_give_up(self._recorder.elapsed_s, self._deployer.busy):
            self._halt(Reason(Ground.CUT_SHORT, f"the run was cut short: {why}"))
        return self._halted

    def _look_at_stand_in(self) -> None:
        if not self._stand_in_failed and (reason := self._hooks.stand_in_failure()) is not None:
            self._stand_in_failed = True
            self._halt(reason)
            # Nothing counts from here on, so more time would only lower the rates.
            self._recorder.stop_clock()

    def _finish(self, at_once: bool) -> None:
        recorder, clock, self._finishing = self._recorder, self._clock, True
        self._end_deploy()
        broadcast(self._fleet, Finish(at_once))
        # Unless the run is cut short, every wait of a table has its own deadline and a silent engine is lost.
        give_up_at = clock.now() + CUT_SHORT_S if at_once else math.inf
        while self._playing and clock.now() < give_up_at:
            self._listen()
            self._keep_time()
            recorder.load.add_while_finishing(recorder.tally.load)
            if not at_once and (at_once := self._must_stop()):
                broadcast(self._fleet, Finish(at_once=True))
                give_up_at = clock.now() + CUT_SHORT_S
        if self._playing:
            recorder.doubt(
                Reason(
                    Ground.GENERATOR, f"the last batch of {counted(len(self._playing), 'engine')} never came"
                )
            )
        if self._deploys.remaining and not recorder.stopped_early:
            left = self._deploys.remaining
            kinds = ", ".join(it.kind if it.service == API else f"{it.service} {it.kind}" for it in left)
            recorder.doubt(Reason(Ground.DEPLOY, f"the run ended before these planned deploys: {kinds}"))
        recorder.stop_clock()
        recorder.tick(0)

    def _end_deploy(self) -> None:
        began = self._clock.now()
        self._deployer.call_off()
        while self._deployer.under_way:
            patient = self._recorder.stopped_early and not self._hooks.why_stopped()
            if self._clock.now() - began >= (SERVER_RETURN_S if patient else CUT_SHORT_S):
                break
            self._listen()
            self._keep_time()
        self._deployer.note_end_of_play()

    def _listen(self, timeout_s: float = STEP_S) -> None:
        envelope = self._fleet.take(timeout_s)
        self._look_at_stand_in()
        if envelope is not None:
            self._receive(envelope)
        self._name_broken_checks()
        if self._fleet.has_unread:  # silence can only be judged once all is read
            return
        for engine in list(self._playing):
            silent = self._clock.now() - self._heard_at.get(engine, math.inf) > SILENCE_S
            if silent or self._fleet.is_missing(engine):
                self._lose(engine, f"worker {engine + 1} or its engine stopped answering")

    def _name_broken_checks(self) -> None:
        recorder = self._recorder
        for check in recorder.broken_checks:
            if check not in self._named:
                self._named.add(check)
                what = "Allowed check" if check in recorder.allowed else "Check"
                message = f": {first}" if (first := recorder.first_message(check)) else ""
                self._hooks.tell(Notice(f"{what} {check} broke at {recorder.elapsed_s:.0f} s{message}"))

    def _lose(self, engine: int, why: str) -> None:
        if engine not in self._playing:
            return
        self._playing.remove(engine)
        if self._recorder.origin is None:
            self._lost_engine = self._lost_engine or why
        elif not self._halted:  # an engine that has halted or crashed goes too, which is no second reason
            self._halt(Reason(Ground.GENERATOR, f"the run was cut short: {why}"))

    def _receive(self, envelope: Envelope) -> None:
        engine, recorder = envelope.engine, self._recorder
        match report := envelope.report:
            case None:
                self._lose(engine, f"the engine of worker {engine + 1} died")
            case Batch():
                self._take_batch(envelope, without_findings(report) if self._stand_in_failed else report)
            case Ready():
                recorder.note_ready(report)
            case Notice():
                self._hooks.tell(report)
                if report.warns:
                    recorder.warn(report.text)
            case HandsWanted():
                self._fleet.send(engine, Grant(self._grant()))
            case Halt(reason):
                self._halt(replace(reason, fails=False))
            case Failed(message, None):
                if not self._stand_in_failed:
                    raise (MachineLimit if report.machine_limit else CannotStart)(message)
            case Failed(message, traceback):
                if not recorder.crashed:
                    self._halt(Reason(Ground.CRASH, f"the harness crashed: {message}"))
                    with recorder.writing():
                        recorder.folder.log("crash.log").write_text(traceback or "", encoding="utf-8")
            case _:
                self._deployer.receive(engine, report)

    def _take_batch(self, envelope: Envelope, batch: Batch) -> None:
        engine = envelope.engine
        self._heard_at[engine] = self._clock.now()
        self._recorder.add(envelope, batch)
        self._deployer.receive(engine, batch)
        self._hooks.on_batch(batch)
        if batch.last:
            if not self._finishing:
                self._lose(engine, f"the engine of worker {engine + 1} was stopped")
            self._playing.discard(engine)

    def _grant(self) -> int:
        """Returns ever smaller shares, so that all the engines run out at about the same time."""
        hands = min(self._hands_left, LARGEST_GRANT, max(1, self._hands_left // (4 * self._fleet.size)))
        self._hands_left -= hands
        return hands

    @property
    def _until_tick_s(self) -> float:
        return (self._ticks + 1) * TICK_S - self._recorder.elapsed_s

    def _keep_time(self) -> None:
        recorder = self._recorder
        if self._until_tick_s > 0:
            return
        self._ticks = int(recorder.elapsed_s / TICK_S)
        tick, meter = recorder.tick(self._fleet.tables_wanted), recorder.tally.all
        if self._ticks % CHECKPOINT_TICKS == 0 or tick.violations:
            recorder.write_checkpoint()
        self._hooks.tell(
            Progress(
                elapsed_s=tick.at_s,
                share=None if self._scenario.endless else min(1.0, self._ending.share(tick.at_s)),
                left=Left() if self._finishing else self._ending.left(tick.at_s),
                stage="deploying" if self._deployer.busy else "finishing" if self._finishing else "playing",
                tables=recorder.tally.load.open,
                hands=meter.value(Family.HANDS, "finished"),
                actions=meter.value(Family.ACTIONS, "accepted"),
                actions_per_s=tick.accepted / (tick.seconds or TICK_S),
                refused=sum(meter.total(cause) for cause in CAUSES),
                violations=meter.total(Family.VIOLATIONS),
                act=Latency.of(tick.act),
            )
        )
