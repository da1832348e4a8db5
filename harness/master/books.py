"""Keeps a run's books: the tally, the timeline, the evidence and the summary."""

import platform
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from importlib import metadata

import msgspec
import psutil
from msgspec.structs import replace

from botclients.games import game_named
from harness.base.version import VERSION
from harness.checks.catalog import ALWAYS_PROMISED, WARN_BY_DEFAULT, Check
from harness.engine.ledger import EVIDENCE_PER_CHECK
from harness.formats.folder import RunFolder
from harness.formats.messages import Batch, Evidence, Plan, Ready
from harness.formats.summary import DeployRecord, Generator, ServerSample, Summary, Tables, Tick, Violation
from harness.master.fleet import Envelope
from harness.master.venue import Venue
from harness.verdict.figures import with_figures
from harness.verdict.judgement import judge
from harness.verdict.tally import Tally
from harness.verdict.thresholds import Threshold, evaluate

MOST_EVIDENCE_FILES = 50
MIB = 2**20


class Books:
    def __init__(
        self,
        plan: Plan,
        venue: Venue,
        thresholds: Sequence[Threshold],
        folder: RunFolder,
        command: str,
        own_pids: Sequence[int],
    ) -> None:
        """`own_pids` are the generator's processes that no batch speaks for: the master and the CLI."""
        self.tally = Tally()
        self.folder = folder
        self.origin: float | None = None  # when the clock started
        self.deploys: list[DeployRecord] = []
        self.warnings: list[str] = [] if plan.live_checks else ["the live checks were off"]
        self.misgivings: list[str] = []
        self.crashed = False
        self.disk_failed = False
        self.sample_server: Callable[[], ServerSample | None] = lambda: None
        self._thresholds = thresholds
        self._base = _blank_summary(plan, venue, command)
        self._own = [psutil.Process(pid) for pid in own_pids]
        self._use: dict[object, tuple[float, int]] = {}  # CPU seconds and resident bytes, by process
        self._evidence: dict[str, Violation] = {}
        self._ticked_at = self._stopped_at = 0.0
        self._cpu_at_start = self._cpu_at_tick = self._peak_rss = 0.0

    @property
    def elapsed_s(self) -> float:
        return 0.0 if self.origin is None else (self._stopped_at or time.monotonic()) - self.origin

    @property
    def cpu_s(self) -> float:
        return sum(cpu for cpu, _ in self._use.values())

    @property
    def rss_bytes(self) -> int:
        return sum(rss for _, rss in self._use.values())

    def note_ready(self, ready: Ready) -> None:
        self._base.generator.profiles_made += ready.profiles_made
        self._base.generator.profiles_reused += ready.profiles_reused

    def start_clock(self) -> None:
        self.origin = self._ticked_at = time.monotonic()
        self._base.started_at = datetime.now(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
        self._measure_own_use()
        self._cpu_at_start = self._cpu_at_tick = self.cpu_s
        psutil.cpu_percent()

    def stop_clock(self) -> None:
        self._stopped_at = time.monotonic()

    def add(self, envelope: Envelope, batch: Batch) -> None:
        self.tally.add(envelope.engine, batch)
        self._use["engine", envelope.engine] = (batch.cpu_s, batch.rss_bytes)
        self._use["worker", envelope.engine] = (envelope.worker_cpu_s, envelope.worker_rss_bytes)
        self._peak_rss = max(self._peak_rss, self.rss_bytes)
        for evidence in batch.evidence:
            self._file(evidence)

    def _file(self, evidence: Evidence) -> None:
        alike = sum(kept.check == evidence.check for kept in self._evidence.values())
        has_room = not alike or (alike < EVIDENCE_PER_CHECK and len(self._evidence) < MOST_EVIDENCE_FILES)
        if has_room or evidence.id in self._evidence:
            with self.writing():
                name = self.folder.write_evidence(evidence)
                self._evidence[evidence.id] = Violation(evidence.check, evidence.message, name)

    def _measure_own_use(self) -> None:
        for process in self._own:
            with suppress(psutil.Error):
                times = process.cpu_times()
                self._use[process.pid] = (times.user + times.system, process.memory_info().rss)

    def tick(self, tables_wanted: int) -> Tick:
        now = time.monotonic()
        self._measure_own_use()
        tick = self.tally.take_tick(self.elapsed_s, now - self._ticked_at)
        tick.tables_wanted = tables_wanted
        tick.generator_cpu_s = round(self.cpu_s - self._cpu_at_tick, 4)
        tick.generator_rss_mb = round(self.rss_bytes / MIB, 1)
        tick.machine_cpu = round(psutil.cpu_percent() / 100, 3)
        tick.server = self.sample_server()
        self._ticked_at, self._cpu_at_tick = now, self.cpu_s
        with self.writing():
            self.folder.append_tick(tick)
        return tick

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not self.disk_failed:
                self.disk_failed = True
                self.misgivings.append(f"the results could not be written: {error.strerror}")

    def summary(self, complete: bool = False) -> Summary:
        """The run so far. Until it is complete it cannot pass."""
        generator = replace(
            self._base.generator,
            cpu_s=round(self.cpu_s, 3),
            play_cpu_s=round(self.cpu_s - self._cpu_at_start, 3),
            peak_rss_mb=round(max(self._peak_rss, self.rss_bytes) / MIB, 1),
        )
        summary = replace(
            self._base,
            complete=complete,
            duration_s=round(self.elapsed_s, 2),
            deploys=list(self.deploys),
            evidence=list(self._evidence.values()),
            warnings=list(dict.fromkeys(self.warnings)),
            generator=generator,
        )
        summary = with_figures(summary, self.tally)
        summary.thresholds = [
            evaluate(it, summary, self.tally.all, self.tally.calm) for it in self._thresholds
        ]
        unfinished = [] if complete else ["the run had not ended when this was written"]
        return judge(summary, [*unfinished, *self.misgivings, *self.tally.misgivings], self.crashed)


def _blank_summary(plan: Plan, venue: Venue, command: str) -> Summary:
    scenario, game = plan.scenario, game_named(plan.scenario.game)
    promised = [*scenario.promises, *(ALWAYS_PROMISED if plan.live_checks else ())]
    if scenario.audit == 1:
        promised.append(Check.REPLAY)
    return Summary(
        scenario=scenario.name,
        seed=plan.seed,
        target=venue.url,
        target_kind=venue.kind,
        tables=Tables(wanted=scenario.tables),
        promised=sorted(set(map(str, promised))),
        allowed=sorted(set(map(str, [*WARN_BY_DEFAULT, *scenario.allow]))),
        rules_covered=dict.fromkeys(game.rare_rules, 0),
        generator=Generator(engines=plan.engines),
        settings={
            **msgspec.to_builtins(scenario),
            "timers": msgspec.to_builtins(plan.timers),
            "recovery_deadline": plan.recovery_s,
            "live_checks": plan.live_checks,
            "engines": plan.engines,
            "defect": venue.defect,
        },
        versions={
            "rooms-harness": VERSION,
            "server": venue.version,
            "referee": f"{game.id} {game.versions[-1]}",
            "python": platform.python_version(),
            "locust": metadata.version("locust"),
            "system": f"{platform.system()} {platform.machine()}, {psutil.cpu_count()} cores",
        },
        command=command,
    )
