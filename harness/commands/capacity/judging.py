"""Judges one step: its thresholds on the settled part, and its checks on all of it."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.base.meter import CAUSES, Meter
from harness.checks.catalog import Check
from harness.commands.compare.runs import StoredRun
from harness.formats.capacity import Step, StepOutcome
from harness.formats.summary import Actions, Hands, Latency, Summary, ThresholdResult, Tick
from harness.verdict.tally import SATURATED_SHARE_OF_RUN
from harness.verdict.thresholds import CALM, Threshold, evaluate

# What the timeline keeps, and so what can be judged on a part of a run.
_OPERATIONS = ("act", "fanout")
_FIGURES = ("actions.rate", "hands.rate", "refused.rate", "refused.share")

# A right server that is too slow breaks these.
_DEADLINES = {
    *(Check.ANSWERS_IN_TIME, Check.TABLE_MOVES, Check.TURN_TIMER, Check.TAKEOVER, Check.RECOVERY),
    *(Check.TIMER_NOT_RESET, Check.TIMER_PAST_EASY_BOT),
}
# These are put down to load only in a step that was also slow. Otherwise the server is wrong.
_STRAINS = {
    *(Check.CONNECTION_KEPT, Check.SERVER_ERRORS, Check.SERVER_STAYS_UP),
    *(Check.VIEW_DELIVERY, Check.HAND_CLOSES, Check.ENTER_VIEW),
}
_LEAST_SHARE_OPEN = 0.9
_LEAST_SHARE_OF_HOLD = 0.5


@dataclass(frozen=True)
class Criteria:
    thresholds: Sequence[Threshold]
    settle_s: float
    hold_s: float

    def __post_init__(self) -> None:
        for it in self.thresholds:
            if (
                it.figure not in _FIGURES
                and it.figure.partition(".")[0].removesuffix(CALM) not in _OPERATIONS
            ):
                raise CannotStart(
                    f"--threshold: {it.figure} cannot be judged on a part of a run: "
                    f"use a round trip of {' or '.join(_OPERATIONS)}, or {', '.join(_FIGURES)}"
                )

    def judge(self, tables: int, run: StoredRun) -> Step:
        ticks = run.ticks_after(self.settle_s)
        settled, meter = _summary_of(ticks, run.summary), _round_trips(ticks)
        measured = settled.duration_s >= _LEAST_SHARE_OF_HOLD * self.hold_s
        # A step has no planned fault, so all of it is calm.
        results = [evaluate(it, settled, meter, meter) for it in self.thresholds] if measured else []
        step = Step(tables, *_outcome(tables, run, ticks if measured else [], results), run.path.name)
        if ticks:
            step.actions_per_s = round(settled.actions.accepted / settled.duration_s, 1)
            step.act_ms = Latency.of(meter.latencies["act"])
        return step


def _outcome(
    tables: int, run: StoredRun, ticks: Sequence[Tick], results: Sequence[ThresholdResult]
) -> tuple[StepOutcome, list[str]]:
    broken = set(run.broken_checks)
    slow = [f"{it.threshold} broke: {it.detail}" for it in results if it.outcome == "fail"]
    slow += _check_reasons(run, broken & _DEADLINES)
    if ticks and (playing := statistics.mean(map(_tables_open, ticks))) < _LEAST_SHARE_OPEN * tables:
        slow.append(f"only {playing:.1f} of the {tables} tables were open once the step should have settled")
    limits = _generator_limits(run.summary, ticks)
    if wrong := broken - _DEADLINES - (_STRAINS if slow or limits else set()):
        return StepOutcome.WRONG, _check_reasons(run, wrong)
    if run.summary.settings.get("stages") or run.summary.settings.get("deploys"):
        return StepOutcome.UNKNOWN, ["the scenario has stages or deploys, and a step needs an even load"]
    if limits:
        return StepOutcome.GENERATOR, limits
    if slow:
        return StepOutcome.BROKE, slow + _check_reasons(run, broken & _STRAINS)
    doubts = run.doubts or ([] if ticks else ["too little of the step was measured"])
    doubts += [f"{it.threshold} needs a longer --hold: {it.detail}" for it in results if it.outcome != "pass"]
    return StepOutcome.UNKNOWN if doubts else StepOutcome.HELD, doubts


def _tables_open(tick: Tick) -> int:
    return sum(count for state, count in tick.tables.items() if state not in ("opening", "leaving"))


def _check_reasons(run: StoredRun, checks: set[str]) -> list[str]:
    examples = {it.check: f", such as: {it.message}" for it in reversed(run.summary.evidence)}
    return [f"check {it} broke x{run.broken_checks[it]:,}{examples.get(it, '')}" for it in sorted(checks)]


def _generator_limits(summary: Summary, ticks: Sequence[Tick]) -> list[str]:
    limits = [f"it met the local limit {name}" for name in summary.generator.local_errors]
    busy = sum(tick.generator_saturated for tick in ticks) > SATURATED_SHARE_OF_RUN * len(ticks)
    if busy or summary.generator.saturated:
        limits.append("it was saturated (try more --processes, or another machine for the server)")
    return limits


def _round_trips(ticks: Sequence[Tick]) -> Meter:
    meter = Meter()
    for tick in ticks:
        meter.merge(Meter(latencies={"act": tick.act, "fanout": tick.fanout}))
    return meter


def _summary_of(ticks: Sequence[Tick], whole: Summary) -> Summary:
    refused = {cause.value: {"any": sum(tick.refused.get(cause, 0) for tick in ticks)} for cause in CAUSES}
    return replace(
        whole,
        duration_s=sum(tick.seconds for tick in ticks),
        hands=Hands(sum(tick.hands for tick in ticks)),
        actions=Actions(sum(tick.accepted for tick in ticks), refused=refused),
    )
