"""Records a run as it goes, and makes its timeline and its summary."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from harness.base.meter import Family
from harness.formats.folder import RunFolder
from harness.formats.messages import Batch, Plan, Ready
from harness.formats.server import ServerSample
from harness.formats.summary import DeployRecord, Ground, Reason, Summary
from harness.formats.timeline import Tick
from harness.master.archive import Archive
from harness.master.clock import Clock
from harness.master.deals import DealWatch
from harness.master.fleet import Envelope
from harness.master.server_log import LogFile
from harness.master.usage import Usage
from harness.verdict.arrivals import arrivals_in, only_shares_filled, with_arrivals
from harness.verdict.causes import CauseTally
from harness.verdict.evaluation import evaluate
from harness.verdict.figures import with_figures
from harness.verdict.judgement import judge
from harness.verdict.load import Demand, LoadTally
from harness.verdict.machine import MachineTally
from harness.verdict.series import Series, median_act_ms
from harness.verdict.server import ServerTally
from harness.verdict.tally import Tally
from harness.verdict.thresholds import TURNED_AWAY, Threshold

MIB = 2**20
_UNFINISHED = Reason(Ground.CUT_SHORT, "the run had not ended when this was written")


class Recorder:
    def __init__(
        self,
        plan: Plan,
        blank: Summary,
        thresholds: Sequence[Threshold],
        folder: RunFolder,
        usage: Usage,
        clock: Clock,
    ) -> None:
        self.tally = Tally()
        self.server = ServerTally()
        self._act_ms = Series()
        self._machine = MachineTally()
        self.load = LoadTally(plan.scenario)
        self.arrival_share = 0.0  # of the scenario's rate, as the engines were last told
        self._arrivals = plan.scenario.arrivals
        self._most_at_once = 0  # tables under the ceiling, also those that are opening or leaving
        self.folder, self.usage = folder, usage
        self.allowed = blank.allowed
        self.origin: float | None = None  # when the clock started
        self.deploys: list[DeployRecord] = []
        self.cut_short = self.stopped_early = False
        self.write_failure: Reason | None = None
        self.sample_server: Callable[[], ServerSample | None] = lambda: None
        self._blank, self._thresholds, self._clock = blank, thresholds, clock
        self._warnings: list[str] = [] if plan.live_checks else ["the live checks were off"]
        self._doubts: list[Reason] = []
        self._archive = Archive(folder, plan.every_history, self.warn)
        self._causes = CauseTally()
        self._deals = DealWatch(plan)
        self._stopped_at: float | None = None
        self._ticked_at_s = self._load_noted_at_s = 0.0
        self._cpu_at_start = self._cpu_at_tick = 0.0

    @property
    def elapsed_s(self) -> float:
        now = self._clock.now() if self._stopped_at is None else self._stopped_at
        return 0.0 if self.origin is None else now - self.origin

    @property
    def crashed(self) -> bool:
        return any(doubt.ground is Ground.CRASH for doubt in self._doubts)

    @property
    def broken_checks(self) -> list[str]:
        """In the order in which the tally first counted them, whether an engine or the master found them."""
        return list(self.tally.all.labels(Family.VIOLATIONS))

    def first_message(self, check: str) -> str | None:
        return next((it.message for it in self._archive.violations.values() if it.check == check), None)

    def warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.append(text)

    def doubt(self, reason: Reason) -> None:
        if reason not in self._doubts:
            self._doubts.append(reason)

    def note_ready(self, ready: Ready) -> None:
        self._blank.generator.profiles_made += ready.profiles_made
        self._blank.generator.profiles_reused += ready.profiles_reused

    def start_clock(self) -> None:
        self.origin = self._clock.now()
        now = datetime.now(UTC)
        self._blank.started_at = now.isoformat(timespec="seconds").replace("+00:00", "Z")
        self._blank.started_unix_s = round(now.timestamp(), 3)
        self.usage.measure_own()
        self._cpu_at_start = self._cpu_at_tick = self.usage.cpu_s
        self.usage.machine_cpu()

    def stop_clock(self) -> None:
        if self.origin is not None and self._stopped_at is None:
            self._stopped_at = self._clock.now()

    def add(self, envelope: Envelope, batch: Batch) -> None:
        self._deals.judge(envelope.engine, batch, self.elapsed_s)
        self.tally.add(envelope.engine, batch)
        if self._arrivals:
            self._most_at_once = max(self._most_at_once, self.tally.tables.total())
        self._causes.add(batch.broke, batch.held)
        self.usage.add(envelope, batch)
        with self.writing():
            for evidence in batch.evidence:
                self._archive.add_evidence(evidence, self.elapsed_s)
            for part in batch.histories:
                self._archive.add_history(part)
            self._archive.add_server_lines(self.elapsed_s)

    def follow_log(self, log: LogFile) -> None:
        self._archive.log = log
        log.look(self.elapsed_s)

    def add_last_server_lines(self, container_logs: Iterable[Path]) -> None:
        with self.writing():
            self._archive.add_server_lines(self.elapsed_s, ended=True)
            self._archive.add_container_lines(container_logs)

    def note_load(self, demand: Demand) -> None:
        now_s = self.elapsed_s
        self.load.add(now_s - self._load_noted_at_s, demand, self.tally.load, self.tally.is_around_deploy)
        self._load_noted_at_s = now_s

    def tick(self, tables_wanted: int) -> Tick:
        now_s, usage = self.elapsed_s, self.usage
        usage.measure_own()
        rate = round(self._arrivals * self.arrival_share, 6) if self._arrivals else None
        tick = self.tally.take_tick(now_s, now_s - self._ticked_at_s, rate)
        tick.tables_wanted = tables_wanted
        tick.generator_cpu_s = round(usage.cpu_s - self._cpu_at_tick, 4)
        tick.generator_rss_mb = round(usage.rss_bytes / MIB, 1)
        tick.machine_cpu = usage.machine_cpu()
        self._machine.add(tick)
        tick.server = self.sample_server()
        self.server.add(tick)
        self._act_ms.add(tick, median_act_ms(tick))
        self._ticked_at_s, self._cpu_at_tick = now_s, usage.cpu_s
        with self.writing():
            self.folder.append_tick(tick)
        return tick

    def write_checkpoint(self) -> None:
        with self.writing():
            self.folder.write_summary(self.summary(), final=False)

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if self.write_failure is None:
                text = f"the results could not be written: {error.strerror}"
                self.write_failure = Reason(Ground.GENERATOR, text)
                self.doubt(self.write_failure)

    def summary(self, complete: bool = False) -> Summary:
        """Returns the run so far. Until it is complete it cannot pass."""
        generator = replace(
            self._blank.generator,
            cpu_s=round(self.usage.cpu_s, 3),
            play_cpu_s=round(self.usage.cpu_s - self._cpu_at_start, 3),
            peak_rss_mb=round(self.usage.peak_rss_bytes / MIB, 1),
        )
        summary = replace(
            self._blank,
            complete=complete,
            stopped_early=self.stopped_early,
            duration_s=round(self.elapsed_s, 2),
            deploys=list(self.deploys),
            evidence=list(self._archive.violations.values()),
            warnings=[*self._warnings, *self._machine.warnings(self._blank)],
            generator=generator,
            server=self.server.figures(),
            act_drift_ms=self._act_ms.drift(),
        )
        summary = with_figures(summary, self.tally)
        summary.load = self.load.delivered(
            summary.hands.finished,
            summary.tables.lost,
            summary.generator.saturated,
            cut_short=self.cut_short or not complete,
        )
        if self._arrivals:
            limited = any(it.figure in TURNED_AWAY and it.kind is None for it in self._thresholds)
            arrivals = arrivals_in(self.tally.all, self._arrivals)
            summary.load = with_arrivals(summary.load, arrivals, summary.generator.saturated, limited)
            summary.load.only_shares_filled = only_shares_filled(
                summary.load, arrivals, summary.generator.engines, self._most_at_once
            )
        summary.causes = self._archive.causes(summary.violations, self._causes)
        unfinished = [] if complete else [_UNFINISHED]
        summary.typed_reasons = list(dict.fromkeys([*unfinished, *self._doubts, *self.tally.doubts]))
        summary.thresholds = [
            evaluate(it, summary, self.tally.all, self.tally.calm) for it in self._thresholds
        ]
        return judge(summary, summary.typed_reasons)
