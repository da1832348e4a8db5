"""Judges one step: its thresholds on the settled part, and its checks on all of it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.base.meter import CAUSES, Meter
from harness.commands.compare.runs import StoredRun
from harness.formats.capacity import Step, StepOutcome
from harness.formats.summary import Actions, Ground, Hands, Latency, Shortfall, Summary, ThresholdResult
from harness.formats.timeline import TICK_OPERATIONS, Tick
from harness.judge import CHECKS
from harness.judge.check import Kind
from harness.scenario import TableKind
from harness.verdict.evaluation import evaluate, statistic_of
from harness.verdict.generator import SATURATED_SHARE_OF_RUN
from harness.verdict.load import REACHED_SHARE_OF_TABLES
from harness.verdict.round_trips import RoundTrips
from harness.verdict.server import server_figures
from harness.verdict.thresholds import CALM, FIGURES, SERVER_FIGURES, Threshold

# The timeline keeps these beside its round trips, so they can be judged on a part of a run.
_FIGURES = ("actions.rate", "hands.rate", "refused.rate", "refused.share")
# A step is too short to tell growth, and nothing has been given back in the middle of a run.
_OF_THE_SERVER = [name for name in SERVER_FIGURES if not name.endswith((".growth", ".leaked"))]

# A right server that is too slow breaks these.
_DEADLINES = {name for name, check in CHECKS.items() if check.kind is Kind.DEADLINE}
# These are put down to load only in a step that was also slow. Otherwise the server is wrong.
_STRAINS = {name for name, check in CHECKS.items() if check.kind is Kind.STRAIN}
_LEAST_SHARE_OF_HOLD = 0.5
# Too much load breaks a threshold all the time. If one of this many parts of a step held, it may be chance.
_PARTS = 3
# As in a whole run, where the loop's lag counts by its 99th percentile.
_HARMLESS_SHARE_PAUSED = 0.01


@dataclass(frozen=True)
class Criteria:
    thresholds: Sequence[Threshold]
    settle_s: float
    hold_s: float
    server_is_local: bool = True

    def __post_init__(self) -> None:
        for it in self.thresholds:
            on_a_tick = it.on_latency and it.figure.partition(".")[0].removesuffix(CALM) in TICK_OPERATIONS
            if it.kind is not None or (not on_a_tick and it.figure not in (*_FIGURES, *_OF_THE_SERVER)):
                raise CannotStart(
                    f"--threshold: {it.subject} cannot be judged on a part of a run: "
                    f"use a round trip of {' or '.join(TICK_OPERATIONS)}, {', '.join(_FIGURES)}, "
                    "or a figure of the server such as server.cpu.mean"
                )

    def judge(self, tables: int, run: StoredRun) -> Step:
        ticks = list(run.ticks_after(self.settle_s))
        settled, meter = _summary_of(ticks, run.summary), _round_trips(ticks)
        measured = settled.duration_s >= _LEAST_SHARE_OF_HOLD * self.hold_s
        results = self._results(settled, meter) if measured else []
        step = Step(tables, *_outcome(tables, run, ticks if measured else [], results), run.path.name)
        step.players, step.noisy = _players(tables, run.summary), self._is_noisy(step, run, ticks)
        if ticks:
            step.actions_per_s = round(settled.actions.accepted / settled.duration_s, 1)
            step.act_ms = Latency.of(meter.latencies["act"])
            step.act_corrected_ms = Latency.of(RoundTrips.of(meter, "act").corrected)
            values = {it.figure: _value(it, settled, meter) for it in self.thresholds}
            step.measured = {name: round(value, 6) for name, value in values.items() if value is not None}
            step.server = settled.server
            if self.server_is_local:
                step.machine_cpu = round(statistics.fmean(tick.machine_cpu for tick in ticks), 3)
        return step

    def _results(self, summary: Summary, meter: Meter) -> list[ThresholdResult]:
        # A step has no deploy, so all of it is calm.
        return [evaluate(it, summary, meter, meter) for it in self.thresholds]

    def _is_noisy(self, step: Step, run: StoredRun, ticks: Sequence[Tick]) -> bool:
        if step.outcome is StepOutcome.GENERATOR:
            # Other work on the machine comes and goes. Its limits and our own pacing would be met again.
            lasting = run.summary.generator.local_errors or _held_by_pacing(run.summary)
            # The server's errors were put down to this load, so no second try may say that it held.
            return not (lasting or _STRAINS & run.broken_checks.keys())
        if step.outcome is not StepOutcome.BROKE or run.broken_checks or len(ticks) < _PARTS:
            return False
        if _missing_tables(step.tables, run.summary, ticks):
            return False
        parts = (ticks[len(ticks) * n // _PARTS : len(ticks) * (n + 1) // _PARTS] for n in range(_PARTS))
        judged = (self._results(_summary_of(part, run.summary), _round_trips(part)) for part in parts)
        return any(all(it.outcome == "pass" for it in results) for results in judged)


def _value(threshold: Threshold, summary: Summary, meter: Meter) -> float | None:
    """Of a round trip, the higher of its two forms: as measured, and corrected for stalls."""
    if not threshold.on_latency:
        return FIGURES[threshold.figure].measure(summary)
    operation, _, statistic = threshold.figure.partition(".")
    (needed, measure), trips = statistic_of(statistic), RoundTrips.of(meter, operation.removesuffix(CALM))
    return max((measure(it) for it in (trips.measured, trips.corrected) if it.count >= needed), default=None)


def _players(tables: int, summary: Summary) -> int | None:
    if not (kinds := msgspec.convert(summary.settings.get("kinds", []), list[TableKind])):
        return None
    return round(tables * statistics.fmean([it.players for it in kinds], [it.weight for it in kinds]))


def _held_by_pacing(summary: Summary) -> bool:
    return summary.load is not None and summary.load.shortfall is Shortfall.PACING


def _outcome(
    tables: int, run: StoredRun, ticks: Sequence[Tick], results: Sequence[ThresholdResult]
) -> tuple[StepOutcome, list[str]]:
    broken = set(run.broken_checks)
    slow = [f"{it.threshold} broke: {it.detail}" for it in results if it.outcome == "fail"]
    slow += _check_reasons(run, broken & _DEADLINES)
    slow += [it.text for it in run.summary.typed_reasons if it.ground is Ground.LOCUSTFILE]
    missing = _missing_tables(tables, run.summary, ticks)
    # Checks and missing tables may date from the settling, so there its saturation counts too.
    limits = _generator_limits(run.summary, ticks, whole_run=bool(broken or missing))
    (limits if _held_by_pacing(run.summary) else slow).extend(missing)
    if wrong := broken - _DEADLINES - (_STRAINS if slow or limits else set()):
        return StepOutcome.WRONG, _check_reasons(run, wrong)
    if any(map(run.summary.settings.get, ("stages", "deploys"))):
        return StepOutcome.UNKNOWN, ["the scenario has stages or deploys, and a step needs an even load"]
    if limited := [it.text for it in run.summary.typed_reasons if it.ground is Ground.RATE_LIMIT]:
        return StepOutcome.UNKNOWN, limited
    if limits:
        return StepOutcome.GENERATOR, limits + _check_reasons(run, broken)
    if slow:
        return StepOutcome.BROKE, slow + _check_reasons(run, broken & _STRAINS)
    if paused := [it.detail for it in results if it.spoilt_by_generator]:
        return StepOutcome.GENERATOR, paused
    doubts = run.doubts or ([] if ticks else ["too little of the step was measured"])
    for it in (it for it in results if it.outcome != "pass"):
        lack = "cannot be judged" if it.threshold.startswith("server.") else "needs a longer --hold"
        doubts.append(f"{it.threshold} {lack}: {it.detail}")
    return StepOutcome.UNKNOWN if doubts else StepOutcome.HELD, doubts


def _missing_tables(tables: int, summary: Summary, ticks: Sequence[Tick]) -> list[str]:
    if not ticks:
        return []
    reasons = [it.text for it in summary.typed_reasons if it.ground is Ground.LOAD]
    if (mean := statistics.mean(map(_tables_open, ticks))) < REACHED_SHARE_OF_TABLES * tables:
        return [
            f"only {mean:.1f} of the {tables} tables were open once the step should have settled",
            *reasons,
        ]
    return reasons


def _tables_open(tick: Tick) -> int:
    if tick.tables_open is not None:
        return tick.tables_open
    return sum(count for state, count in tick.tables.items() if state not in ("opening", "leaving"))


def _check_reasons(run: StoredRun, checks: set[str]) -> list[str]:
    examples = {it.check: f", such as: {it.message}" for it in reversed(run.summary.evidence)}
    return [f"check {it} broke x{run.broken_checks[it]:,}{examples.get(it, '')}" for it in sorted(checks)]


def _generator_limits(summary: Summary, ticks: Sequence[Tick], whole_run: bool) -> list[str]:
    limits = [f"it met the local limit {name}" for name in summary.generator.local_errors]
    busy = sum(tick.generator_saturated for tick in ticks) > SATURATED_SHARE_OF_RUN * len(ticks)
    if busy or (summary.generator.saturated if whole_run else _saturated_in(ticks, summary)):
        limits.append("it was saturated (try more --processes, or another machine for the server)")
    return limits


def _saturated_in(ticks: Sequence[Tick], whole: Summary) -> bool:
    """Opening the tables is the generator's hardest work, and says nothing about a calm time after it."""
    paused_s, seconds = sum(it.generator_paused_s for it in ticks), sum(it.seconds for it in ticks)
    calm = paused_s < _HARMLESS_SHARE_PAUSED * seconds and not any(it.generator_saturated for it in ticks)
    return whole.generator.saturated and not calm


def _round_trips(ticks: Sequence[Tick]) -> Meter:
    meter = Meter()
    for tick in ticks:
        meter.merge(tick.round_trips())
    return meter


def _summary_of(ticks: Sequence[Tick], whole: Summary) -> Summary:
    refused = {cause.value: {"any": sum(tick.refused.get(cause, 0) for tick in ticks)} for cause in CAUSES}
    return replace(
        whole,
        duration_s=sum(tick.seconds for tick in ticks),
        hands=Hands(sum(tick.hands for tick in ticks)),
        actions=Actions(sum(tick.accepted for tick in ticks), refused=refused),
        server=server_figures(ticks),
        generator=replace(
            whole.generator,
            saturated=_saturated_in(ticks, whole),
            paused_s=sum(tick.generator_paused_s for tick in ticks),
            longest_pause_s=max((tick.loop_lag_max_ms for tick in ticks), default=0.0) / 1000,
        ),
    )
