"""One run, from its settings to its written results."""

import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field

from harness.base.errors import CannotStart, ExitCode
from harness.config.scenario_rules import checked
from harness.config.settings import Settings, apply_settings
from harness.formats.folder import RunFolder
from harness.formats.messages import Batch, Finish, Notice, Plan
from harness.master.books import Books
from harness.master.deployer import Deployer, schedule
from harness.master.fleet import Fleet, broadcast
from harness.master.news import Began, Ended, News, NotStarted
from harness.master.performance import Performance
from harness.master.venue import Venue, check_intent, open_venue
from harness.outputs.files import write_outputs
from harness.scenario import Scenario
from harness.target.metrics import ServerSampler, metrics_address
from harness.verdict.thresholds import combine

# The retry schedule pauses for 20 s at most; the rest is for the server to load its rooms.
LEAST_RECOVERY_S = 30.0


@dataclass(eq=False)
class Run:
    scenario: Scenario
    settings: Settings
    fleet: Fleet
    tell: Callable[[News], None]
    command: str
    own_pids: Sequence[int]
    list_tables: bool = False
    on_batch: Callable[[Batch], None] = lambda _: None
    books: Books | None = None  # once the target is known
    exit_code: int = ExitCode.CRASHED
    playing: threading.Event = field(default_factory=threading.Event)  # or done
    done: threading.Event = field(default_factory=threading.Event)
    _stop_reason: str | None = None

    def stop(self, reason: str) -> None:
        self._stop_reason = self._stop_reason or reason

    def conduct(self) -> None:
        """Never raises: the outcome is told, and left in `exit_code`."""
        folder = None
        try:
            with ExitStack() as held:
                self.scenario = checked(self.scenario)
                check_intent(self.scenario, self.settings)
                if self.settings.server_metrics is not None:
                    metrics_address(self.settings.server_metrics, self.settings.allow_remote)
                folder = RunFolder.claim(self.settings.out, self.scenario.name)
                self._play(folder, held)
            self._conclude()
        except CannotStart as error:
            if folder is not None:
                folder.release()
            self._fail(str(error), ExitCode.CANNOT_START)
        except Exception as error:
            traceback.print_exc()
            self._crash(f"the harness crashed: {type(error).__name__}: {error}")
        finally:
            self.playing.set()
            self.done.set()

    def _fail(self, message: str, exit_code: ExitCode) -> None:
        self.exit_code = exit_code
        self.tell(NotStarted(message, int(exit_code)))

    def _crash(self, message: str) -> None:
        if self.books is not None and not self.books.crashed:
            self.books.crashed = True
            self.books.misgivings.append(message)
            with suppress(Exception):
                return self._conclude()
        return self._fail(message, ExitCode.CRASHED)

    def _play(self, folder: RunFolder, held: ExitStack) -> None:
        settings = self.settings

        def notify(text: str) -> None:
            self.tell(Notice(text))

        venue = open_venue(self.scenario, settings, folder, held, notify)
        self.scenario = scenario = apply_settings(self.scenario, settings, venue.timers)
        plan = self._plan(venue)
        thresholds = combine(scenario.thresholds, settings.thresholds)
        books = self.books = Books(plan, venue, thresholds, folder, self.command, self.own_pids)
        planned = schedule(scenario.deploys, settings.seed)
        deployer = Deployer(planned, venue, settings.ca_file, self.fleet, folder, notify)
        books.deploys, deployer.warnings = deployer.records, books.warnings
        performance = Performance(plan, self.fleet, books, deployer, self.tell)
        performance.on_batch, performance.stop_reason = self.on_batch, lambda: self._stop_reason
        held.callback(broadcast, self.fleet, Finish(at_once=True))
        performance.prepare()
        if venue.metrics_url is not None:
            address = metrics_address(venue.metrics_url, settings.allow_remote)
            sampler = held.enter_context(closing(ServerSampler(address, settings.ca_file)))
            sampler.start(warn=books.warnings.append)
            books.sample_server = sampler.take
        with books.writing():
            folder.write_summary(books.summary(), final=False)
        headline = (
            f"{scenario.name}: {scenario.tables} tables against {venue.description}, seed {settings.seed}"
        )
        self.tell(Began(str(folder.path), headline))
        self.playing.set()
        performance.play()
        with books.writing():
            deployer.save_log("server-at-end.log")

    def _plan(self, venue: Venue) -> Plan:
        settings = self.settings
        return Plan(
            scenario=self.scenario,
            target=venue.url,
            ca_pem=settings.ca_file.read_text(encoding="ascii", errors="ignore")
            if settings.ca_file
            else None,
            timers=venue.timers,
            recovery_s=settings.recovery_deadline or LEAST_RECOVERY_S + venue.timers.grace,
            code_lookups_per_minute=venue.code_lookups_per_minute,
            server_version=venue.version,
            seed=settings.seed,
            engines=self.fleet.size,
            live_checks=settings.live_checks,
            cache_identities=venue.kind != "embedded stand-in",
            list_tables=self.list_tables,
        )

    def _conclude(self) -> None:
        books = self.books
        assert books is not None
        summary = books.summary(complete=True)
        with books.writing():
            books.folder.write_summary(summary, final=True)
            write_outputs(books.folder, summary)
        if books.disk_failed:
            summary = books.summary(complete=True)
            with books.writing():
                books.folder.write_summary(summary, final=True)
        self.exit_code = summary.exit_code
        self.tell(Ended(str(books.folder.path), summary))
