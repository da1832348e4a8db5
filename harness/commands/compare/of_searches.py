"""Compares the results of `capacity`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from harness.base.errors import ExitCode
from harness.commands.compare.changes import Judgement, Series, unjudged
from harness.commands.compare.comparison import Comparison, Entry
from harness.formats.capacity import Capacity, Step, StepOutcome

_OF_THE_BEST_STEP: dict[str, Callable[[Step], float | None]] = {
    "players held": lambda step: step.players,
    "actions a second at that load": lambda step: step.actions_per_s,
}


def compare_searches(paths: Sequence[Path], searches: Sequence[Capacity], tolerance: float) -> Comparison:
    comparison = Comparison("search", list(map(_entry, paths, searches)), tolerance)
    last, name = searches[-1], comparison.names[-1]
    # The last may hold more than it showed, up to the load that broke. An earlier one cannot hold less.
    gap = _gap(last)
    held = [None if _was_wrong(it) else it.answer.tables or 0 for it in searches]
    comparison.judge([Series("tables held", held, least_noise=gap, more_is_better=True, essential=True)])
    (change,) = comparison.changes
    if _was_wrong(last):
        comparison.failures.append(f"in {name} the server was wrong: {'; '.join(last.answer.broke_first)}")
    elif last.answer.at_least and comparison.regressions:
        comparison.changes[0] = replace(change, judgement=Judgement.CANNOT_TELL)
        comparison.doubts.append(f"{name} held fewer tables, but did not find the limit: raise --most")
    elif change.judgement is Judgement.WITHIN_NOISE and 1 < (change.old or 0) - (change.new or 0) <= gap:
        comparison.changes[0] = replace(change, judgement=Judgement.CANNOT_TELL)
        comparison.doubts.append(f"{name} held fewer tables, but ended with too wide a gap: lower --within")
    best = [it.best_step for it in searches]
    for figure, measure in _OF_THE_BEST_STEP.items():
        comparison.changes.append(
            unjudged(Series(figure, [measure(step) if step else None for step in best]))
        )
    return comparison


def _gap(search: Capacity) -> int:
    answer = search.answer
    return answer.broke_at - answer.tables if answer.broke_at and answer.tables else 0


def _was_wrong(search: Capacity) -> bool:
    return any(step.outcome is StepOutcome.WRONG for step in search.steps)


def _entry(path: Path, search: Capacity) -> Entry:
    answer = search.answer
    asked = {"thresholds": search.thresholds, "settle": search.settle_s, "hold": search.hold_s}
    return Entry(
        path,
        f"{search.scenario} against version {search.versions.get('server', 'unknown')}: {answer.headline}",
        search.started_at,
        {**search.settings, "scenario": search.scenario, **asked},
        search.target_kind,
        search.versions,
        [answer.headline] if answer.exit_code == ExitCode.INCONCLUSIVE or _was_wrong(search) else [],
    )
