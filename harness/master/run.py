"""One run, from its settings to its written results."""

import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from botclients.rules.guard import GameMistake
from harness.base.errors import CannotStart, ExitCode, MachineLimit
from harness.base.limits import limit_behind
from harness.base.meter import Family
from harness.base.words import counted
from harness.config.games import with_game
from harness.config.narrowing import only_behaviours
from harness.config.overlay import apply_settings, warnings_about
from harness.config.scenario_rules import checked
from harness.config.settings import Settings
from harness.formats.folder import LOGS, RunFolder
from harness.formats.messages import Batch, Finish, Notice, Plan
from harness.formats.summary import Ground, Reason, Summary
from harness.master.blank_summary import blank_summary
from harness.master.clock import Clock
from harness.master.deployer import Deployer
from harness.master.fleet import Fleet, broadcast
from harness.master.heartbeat import Heartbeat
from harness.master.loop import Hooks, RunLoop
from harness.master.other_users import Others
from harness.master.recorder import Recorder
from harness.master.sampling import ReturnWatch, check_source, choose_source
from harness.master.server import Server, check_intent, open_server
from harness.master.server_log import LogFile
from harness.master.updates import Began, Ended, NotStarted, Update, Warned
from harness.master.usage import Usage
from harness.outputs.files import write_outputs
from harness.scenario import API, Scenario
from harness.target.metrics import ServerSampler
from harness.verdict.load import tables_asked
from harness.verdict.thresholds import combine

# The retry schedule pauses for 20 s at most; the rest is for the server to load its rooms.
LEAST_RECOVERY_S = 30.0


@dataclass(eq=False)
class Run:
    scenario: Scenario
    settings: Settings
    fleet: Fleet
    tell: Callable[[Update], None]
    command: str
    own_pids: Sequence[int]
    list_tables: bool = False
    on_batch: Callable[[Batch], None] = lambda _: None
    others: Others | None = None
    clock: Clock = field(default_factory=Clock)
    recorder: Recorder | None = None  # once the target is known
    exit_code: int = ExitCode.CRASHED
    playing: threading.Event = field(default_factory=threading.Event)  # or done
    done: threading.Event = field(default_factory=threading.Event)
    _why_stopped: str | None = None
    _shape_ended: bool = False
    _concluded: Summary | None = None

    def stop(self, reason: str) -> None:
        self._why_stopped = self._why_stopped or reason

    def end(self) -> None:
        """Ends the play as its duration would."""
        self._shape_ended = True

    def doubt(self, reason: Reason) -> None:
        """Also after the end, when the results are written and told again."""
        if self.recorder is not None:
            self.recorder.doubt(reason)
            if self._concluded is not None and reason not in self._concluded.typed_reasons:
                self._conclude()

    def warn(self, text: str) -> None:
        if self.recorder is not None:
            self.recorder.warn(text)
            if self._concluded is not None and text not in self._concluded.warnings:
                self._conclude()

    def execute(self) -> None:
        """Never raises: the outcome is told, and left in `exit_code`."""
        folder, heartbeat = None, Heartbeat(self.tell, self.own_pids)
        self.tell = heartbeat.tell
        try:
            self.clock.spawn(lambda: heartbeat.beat_until(self.done))
            with ExitStack() as held:
                self.scenario = checked(with_game(self.scenario, self.settings.game))
                check_intent(self.scenario, self.settings)
                check_source(self.settings)
                folder = RunFolder.claim(self.settings.out, self.scenario.name)
                self._play(folder, held)
            self._conclude()
        except CannotStart as error:
            self._refuse(error, folder)
        except GameMistake as mistake:
            self._break_off(Reason(Ground.SCENARIO, str(mistake)), ExitCode.CANNOT_START)
        except Exception as error:
            if (limit := limit_behind(error)) is None:
                with suppress(OSError):  # The log's disk may be full.
                    traceback.print_exc()
                crash = Reason(Ground.CRASH, f"the harness crashed: {type(error).__name__}: {error}")
                self._break_off(crash, ExitCode.CRASHED)
            elif self.playing.is_set():
                cut_short = Reason(Ground.GENERATOR, f"the run was cut short: {limit}")
                self._break_off(cut_short, ExitCode.INCONCLUSIVE)
            else:
                self._refuse(limit, folder)
        finally:
            self.playing.set()
            self.done.set()

    def _refuse(self, error: CannotStart, folder: RunFolder | None) -> None:
        if folder is not None:
            folder.release()
        self._fail(NotStarted(str(error), ExitCode.CANNOT_START, isinstance(error, MachineLimit)))

    def _fail(self, refusal: NotStarted) -> None:
        self.exit_code = refusal.exit_code
        self.tell(refusal)

    def _break_off(self, reason: Reason, exit_code: ExitCode) -> None:
        if self.recorder is not None and not self.recorder.crashed:
            self.recorder.cut_short = True
            self.recorder.doubt(reason)
            with suppress(Exception):
                return self._conclude()
        return self._fail(NotStarted(reason.text, exit_code))

    def _play(self, folder: RunFolder, held: ExitStack) -> None:
        settings, clock = self.settings, self.clock

        def notify(text: str) -> None:
            self.tell(Notice(text))

        def warn(text: str) -> None:
            """Told at once too, since a run that does not start has no summary."""
            notify(text)
            self.warn(text)

        server = open_server(self.scenario, settings, folder, held, notify, warn)
        planned = self.scenario.deploys
        drivable = replace(self.scenario, deploys=[it for it in planned if it.service in server.drivers])
        self.scenario = scenario = apply_settings(drivable, settings, server.timers)
        plan = replace(
            plan_for(scenario, settings, server), engines=self.fleet.size, list_tables=self.list_tables
        )
        thresholds = combine(scenario.thresholds, settings.thresholds, scenario.kind_names)
        blank = blank_summary(plan, server, self.command)
        blank.settings["only"] = only_behaviours(scenario, settings.only)
        if self.others is not None:
            blank.other_users = self.others.figures
        blank.repro_flags = settings.repro_flags(scenario)
        recorder = self.recorder = Recorder(plan, blank, thresholds, folder, Usage(self.own_pids), clock)
        warnings = warnings_about(drivable, settings)
        for service in sorted({it.service for it in planned} - server.drivers.keys()):
            warnings.append(f"{service} was left alone, since no --deploy {service}=… was given")
        for warning in warnings:
            recorder.warn(warning)
            # Told now too, while it costs nothing to start again.
            self.tell(Warned(f"Before the start: {warning}"))
        deployer = Deployer(server, self.fleet, recorder, notify, clock)
        hooks = Hooks(
            self.tell, self.on_batch, lambda: self._why_stopped, server.failure, lambda: self._shape_ended
        )
        loop = RunLoop(plan, self.fleet, recorder, deployer, hooks, clock)
        held.callback(broadcast, self.fleet, Finish(at_once=True))
        loop.prepare()
        before = None
        if (source := choose_source(server.metrics_url, server.drivers.get(API), settings)) is not None:
            sampler = held.enter_context(closing(ServerSampler(source)))
            before = sampler.start(warn=recorder.warn)
            recorder.sample_server = sampler.take
        log = LogFile(settings.server_log or folder.path / LOGS / "stand-in.log")
        if settings.server_log or server.kind == "embedded stand-in":
            recorder.follow_log(log)
        recorder.write_checkpoint()
        load = counted(tables_asked(scenario), "table")
        if scenario.arrivals:
            load = f"{scenario.arrivals:.3g} arrivals a second, and at most {load},"
        aim = f"aiming for {load} against {server.description}"
        self.tell(Began(str(folder.path), f"{scenario.name}: {aim}, seed {settings.seed}"))
        self.playing.set()
        with self.others.playing(server, recorder, lambda: deployer.busy) if self.others else nullcontext():
            loop.play()
        if not recorder.cut_short:
            ReturnWatch(before, thresholds, recorder.server, clock).wait(
                recorder.sample_server,
                rooms_not_left=recorder.tally.all.value(Family.TABLES, "rooms_left_open"),
                gauges_are_live=settings.target is None and settings.server_metrics is None,
                stopped=hooks.why_stopped,
                notify=notify,
            )
        with recorder.writing():
            deployer.save_logs("at-end")
        recorder.add_last_server_lines(sorted((folder.path / LOGS).glob("server-*.log")))
        if settings.server_log and not log.grew and recorder.broken_checks:
            recorder.warn(f"nothing was written to {settings.server_log} (--server-log) during the run")

    def _conclude(self) -> None:
        recorder = self.recorder
        assert recorder is not None
        summary = recorder.summary(complete=True)
        with recorder.writing():
            recorder.folder.write_summary(summary, final=True)
            write_outputs(recorder.folder, summary)
        if recorder.write_failure is not None:
            summary = recorder.summary(complete=True)
            with recorder.writing():
                recorder.folder.write_summary(summary, final=True)
        self.exit_code, self._concluded = summary.exit_code, summary
        self.tell(Ended(str(recorder.folder.path), summary))


def plan_for(scenario: Scenario, settings: Settings, server: Server) -> Plan:
    """For one engine."""
    return Plan(
        scenario=scenario,
        target=server.url,
        mailpit=server.mailpit,
        ca_pem=settings.ca_file.read_text(encoding="ascii", errors="ignore") if settings.ca_file else None,
        timers=server.timers,
        recovery_s=settings.recovery_deadline or LEAST_RECOVERY_S + server.timers.grace,
        code_lookups_per_minute=server.code_lookups_per_minute,
        rooms_per_host=server.rooms_per_host,
        server_version=server.version,
        seed=settings.seed,
        live_checks=settings.live_checks,
        cache_identities=server.kind != "embedded stand-in",
        every_history=settings.every_history,
        fail_fast=settings.fail_fast,
        same_rules=settings.same_rules,
        network=settings.network,
    )
