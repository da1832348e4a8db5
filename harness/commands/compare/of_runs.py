"""Compares runs."""

import random
from collections.abc import Sequence

from harness.commands.compare.changes import unjudged
from harness.commands.compare.comparison import Comparison, Entry
from harness.commands.compare.run_figures import (
    recovery_series,
    steady_series,
    unjudged_series,
    wrong_answers,
)
from harness.commands.compare.runs import StoredRun
from harness.commands.compare.windows import FEWEST_TICKS, estimates


def compare_runs(runs: Sequence[StoredRun], tolerance: float) -> Comparison:
    comparison = Comparison("run", [_entry(run) for run in runs], tolerance)
    # A fixed seed, so that the same folders always get the same answer.
    steady = [estimates(run.steady_ticks(), run.steady_count, random.Random(0)) for run in runs]
    comparison.judge([*steady_series(steady), *recovery_series(runs)])
    comparison.changes += [*map(unjudged, unjudged_series(runs)), *wrong_answers(runs, tolerance)]
    if (last := runs[-1].summary).verdict == "fail":
        comparison.warnings.append(f"{comparison.names[-1]} failed by itself: {'; '.join(last.reasons[:3])}")
    if len({run.summary.generator.timed_by_kernel for run in runs}) > 1:
        comparison.warnings.append(
            "only some of the runs were timed by the kernel, so the others' round trips include their "
            "generator's own delay"
        )
    return comparison


def _entry(run: StoredRun) -> Entry:
    summary, doubts = run.summary, list(run.doubts)
    if summary.generator.saturated:
        spoilt = "pace is" if summary.generator.timed_by_kernel else "timings are"
        doubts.append(f"the generator was saturated, so its {spoilt} not the server's")
    if run.steady_count < FEWEST_TICKS:
        doubts.append(
            f"too little was measured: {run.steady_count} s of steady play, and {FEWEST_TICKS} s are needed"
        )
    words = (
        f"{summary.scenario} for {summary.duration_s:.0f} s against version "
        f"{summary.versions.get('server', 'unknown')} ({summary.verdict})"
    )
    return Entry(
        run.path, words, summary.started_at, summary.settings, summary.target_kind, summary.versions, doubts
    )
