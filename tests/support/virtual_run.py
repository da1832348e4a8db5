"""The master's run loop on virtual time, with a fleet of scripted engines and a server that is not there."""

import math
from collections import deque
from types import SimpleNamespace

from greenlet import getcurrent, greenlet
from msgspec.structs import replace

from harness.base.meter import Family
from harness.deploys.kinds import Kind
from harness.deploys.perform import Outcome
from harness.formats import messages
from harness.formats.folder import RunFolder
from harness.formats.messages import Load, Plan
from harness.judge import CHECKS
from harness.master.blank_summary import blank_summary
from harness.master.clock import Clock
from harness.master.deployer import Deployer
from harness.master.fleet import Envelope
from harness.master.loop import Hooks, RunLoop
from harness.master.recorder import Recorder
from harness.master.server import STAND_IN_DISK, Server
from harness.master.usage import Usage
from harness.scenario import API, DATABASE, Scenario, Timers
from harness.verdict.thresholds import combine
from tests.support.batches import batch

# A power of two, so that the times in a test are exact.
STEP_S = 1 / 32
DOWN_S = 2.0
RECOVERY_S = 1.0


class SteadyUsage(Usage):
    """How busy the real machine is must not show in a run on virtual time."""

    def __init__(self, busy=0.0):
        super().__init__([])
        self.busy = busy

    def machine_cpu(self):
        return self.busy


class VirtualClock(Clock):
    """Time passes only while the test's own greenlet sleeps. Spawned work gets a turn at each step."""

    def __init__(self):
        self._now, self._main, self._spawned = 0.0, getcurrent(), []

    def now(self):
        return self._now

    def step(self):
        if getcurrent() is not self._main:
            self._main.switch()
            return
        self._now += STEP_S
        self._spawned = [it for it in self._spawned if not it.dead]
        for it in self._spawned:
            it.switch()

    def sleep(self, seconds):
        until = self._now + seconds
        while self._now < until:
            self.step()

    def wait(self, event, timeout_s):
        until = self._now + timeout_s
        while not event.is_set() and self._now < until:
            self.step()
        return event.is_set()

    def spawn(self, work):
        self._spawned.append(greenlet(work))


class FakeFleet:
    """Its engines open their tables at once and finish a hand in each batch.

    `change(now, engine, batch)` may alter a batch, and holds it back by returning False.
    """

    def __init__(self, clock, size, tables, change):
        self.size, self.tables_wanted, self.set_by_user = size, tables, False
        self.sent, self.targets = [], []
        self.missing, self.unstarted = set(), 0
        self._clock, self._change = clock, change
        self._inbox, self._later, self._running = deque(), [], set()
        self._deploying = False
        self.held = 0  # by each engine, at the next deploy
        self.recovery = lambda engine: {}  # the fields of its report that differ from the usual

    @property
    def tables_started(self):
        return self.tables_wanted - self.unstarted

    @property
    def has_unread(self):
        return bool(self._inbox)

    def is_missing(self, engine):
        return engine in self.missing

    def set_tables(self, tables, per_second):
        self.tables_wanted = tables
        self.targets.append((self._clock.now(), tables))

    def at(self, seconds, action):
        self._later.append((seconds, action))

    def report(self, report, engine=0):
        self._inbox.append(Envelope(engine, report))

    def commands(self, kind):
        """Returns the time and the command, for each of this kind that engine 0 was sent."""
        return [(at, it) for at, engine, it in self.sent if engine == 0 and isinstance(it, kind)]

    def send(self, engine, command):
        now = self._clock.now()
        self.sent.append((now, engine, command))
        match command:
            case Plan():
                self._running.add(engine)
                self._send_batch(engine)
            case messages.DeployBegins(number):
                self._deploying = True
                self.report(messages.ReadyForDeploy(number, self.held), engine)
            case messages.DeployEnds(number):
                self.at(now + RECOVERY_S, lambda: self._recover(engine, number))
            case messages.Finish() if engine in self._running:
                self._running.remove(engine)
                self._send_batch(engine, last=True)

    def take(self, timeout_s):
        until = self._clock.now() + timeout_s
        while not self._inbox and self._clock.now() < until:
            self._clock.step()
            now = self._clock.now()
            due, self._later = (
                [it for it in self._later if it[0] <= now],
                [it for it in self._later if it[0] > now],
            )
            for _, action in due:
                action()
            for engine in self._running if now % messages.BATCH_S == 0 else ():
                self._send_batch(engine)
        return self._inbox.popleft() if self._inbox else None

    def _send_batch(self, engine, last=False):
        tables = len(range(engine, self.tables_started, self.size))
        counts = {
            Family.HANDS: {"finished": 1, "audited": 1},
            Family.ACTIONS: {"accepted": 30},
            Family.CHECKED: dict.fromkeys(CHECKS, 1),
        }
        made = batch(
            counts, tables={"playing": tables}, load=Load(tables), around_deploy=self._deploying, last=last
        )
        if self._change(self._clock.now(), engine, made) is not False:
            self.report(made, engine)

    def _recover(self, engine, number):
        self._deploying = False
        recovery = messages.Recovery(
            number=number,
            hands_live=2,
            hands_resumed=2,
            hands_lost_to={},
            views_back_s=0.5,
            tables_moved_s=RECOVERY_S + engine,
            reconnects=8,
            attempts=9,
            reconnects_by_second={0: 8},
            in_doubt=0,
            settled={},
        )
        self.report(replace(recovery, **self.recovery(engine)), engine)


class VirtualRun:
    def __init__(self, path, engines=1, change=lambda *_: None, fail_fast=False, **fields):
        scenario = Scenario(**{"name": "virtual", "tables": 10, "duration": 10} | fields)
        plan = Plan(scenario=scenario, target="http://localhost:1", engines=engines, fail_fast=fail_fast)
        self.clock = clock = VirtualClock()
        self.fleet = FakeFleet(clock, engines, scenario.first_tables, change)
        self.stopped_at = self.disk_fails_at = math.inf
        self.updates, self.batches = [], []
        self.outcome = {}  # the fields of each deploy's outcome that differ from the usual
        self.folder = RunFolder.claim(path, scenario.name)
        driver = SimpleNamespace(kinds={Kind.KILL, Kind.GRACEFUL}, description="the fake")
        server = Server(
            plan.target,
            "embedded stand-in",
            "1",
            None,
            Timers(),
            20,
            None,
            dict.fromkeys((API, DATABASE), driver),
        )
        blank, thresholds = (
            blank_summary(plan, server, ""),
            combine(scenario.thresholds, [], scenario.kind_names),
        )
        self.recorder = Recorder(plan, blank, thresholds, self.folder, SteadyUsage(), clock)
        deployer = Deployer(server, self.fleet, self.recorder, self.updates.append, clock, self._perform)
        hooks = Hooks(
            self.updates.append,
            self.batches.append,
            why_stopped=lambda: "it was interrupted" if clock.now() >= self.stopped_at else None,
            stand_in_failure=lambda: STAND_IN_DISK if clock.now() >= self.disk_fails_at else None,
        )
        self._loop = RunLoop(plan, self.fleet, self.recorder, deployer, hooks, clock)

    def play(self):
        self._loop.prepare()
        self._loop.play()
        return self.recorder.summary(complete=True)

    def _perform(self, driver, kind, *, hold_s, before_strike, **_):
        before_strike()
        began = self.clock.now()
        self.clock.sleep(DOWN_S + hold_s)
        return Outcome(
            kind,
            **{"happened": True, "began": began, "down_at": began, "up_at": self.clock.now()} | self.outcome,
        )
