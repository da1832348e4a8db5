"""The verdict on two runs."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from harness.base.errors import ExitCode
from harness.commands.compare.changes import (
    Change,
    Judgement,
    recovery_changes,
    steady_changes,
    unjudged_changes,
    wrong_answers,
)
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.windows import FEWEST_TICKS, estimates

_LONGEST_SETTING = 60
# The server's version is what a comparison is about, so it may differ.
_VERSIONS_THAT_MATTER = ("rooms-harness", "system")


@dataclass(frozen=True)
class Comparison:
    old: StoredRun
    new: StoredRun
    tolerance: float
    changes: list[Change]
    doubts: list[str]
    warnings: list[str]

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.judgement is Judgement.WORSE]

    @property
    def exit_code(self) -> ExitCode:
        return ExitCode.FAIL if self.regressions else ExitCode.INCONCLUSIVE if self.doubts else ExitCode.PASS


def compare_runs(old: StoredRun, new: StoredRun, tolerance: float) -> Comparison:
    # A fixed seed, so that the same two folders always get the same answer.
    before, after = (estimates(run.steady_ticks(), run.ticks, random.Random(0)) for run in (old, new))
    timings = [*steady_changes(before, after, tolerance), *recovery_changes(old, new, tolerance)]
    doubts = [*_doubts("OLD", old), *_doubts("NEW", new)]
    if doubts:
        timings = [replace(change, judgement=Judgement.NOT_JUDGED) for change in timings]
    doubts += [
        f"too little was measured to judge {change.figure}: run for longer"
        for change in timings
        if change.judgement is Judgement.CANNOT_TELL
    ]
    warnings = list(_differences(old, new))
    if new.summary.verdict == "fail":
        warnings.append(f"NEW failed by itself: {'; '.join(new.summary.reasons[:3])}")
    changes = [*timings, *unjudged_changes(old, new), *wrong_answers(old, new, tolerance)]
    return Comparison(old, new, tolerance, changes, doubts, warnings)


def _doubts(name: str, run: StoredRun) -> Iterator[str]:
    """Reasons to trust none of the run's timings."""
    yield from (f"{name}: {doubt}" for doubt in run.doubts)
    if run.summary.generator.saturated:
        yield f"{name}: the generator was saturated, so its timings are not the server's"
    if (seconds := len(run.steady_ticks())) < FEWEST_TICKS:
        yield f"{name}: too little was measured: {seconds} s of steady play, and {FEWEST_TICKS} s are needed"


def _differences(old: StoredRun, new: StoredRun) -> Iterator[str]:
    before, after = _conditions(old), _conditions(new)
    for name in dict.fromkeys([*before, *after]):
        if before.get(name) != after.get(name):
            was, now = str(before.get(name)), str(after.get(name))
            values = f" ({was} in OLD, {now} in NEW)" if max(len(was), len(now)) <= _LONGEST_SETTING else ""
            yield f"the runs' settings differ: {name}{values}"


def _conditions(run: StoredRun) -> dict[str, object]:
    summary = run.summary
    versions = {name: summary.versions.get(name) for name in _VERSIONS_THAT_MATTER}
    return {**summary.settings, "kind of target": summary.target_kind, **versions}
