"""A comparison for a terminal, and as Markdown."""

import math

from rich.console import Console
from rich.table import Table
from rich.text import Text

from botclients.text import printable
from harness.base.errors import ExitCode
from harness.commands.compare.changes import Change, Judgement
from harness.commands.compare.comparison import Comparison
from harness.outputs.report.templating import markdown_text
from harness.outputs.terminal import say

_HEADINGS = ("Figure", "Old", "New", "Change", "Noise", "Verdict")
_ROW_STYLES = {Judgement.WORSE: "red", Judgement.BETTER: "green", Judgement.CANNOT_TELL: "yellow"}
_VERDICTS = {
    ExitCode.PASS: ("PASS: NEW is no worse than OLD", "bold green"),
    ExitCode.FAIL: ("FAIL: NEW is worse than OLD", "bold red"),
    ExitCode.INCONCLUSIVE: ("INCONCLUSIVE: these runs cannot tell", "bold yellow"),
}


def print_comparison(console: Console, comparison: Comparison) -> None:
    for line in _runs(comparison):
        say(console, line)
    table = Table(box=None, pad_edge=False)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right" if heading in _HEADINGS[1:-1] else "left", overflow="fold")
    for change in comparison.changes:
        cells = (Text(printable(cell)) for cell in _cells(change))
        table.add_row(*cells, style=_ROW_STYLES.get(change.judgement))
    console.print(table)
    for warning in comparison.warnings:
        say(console, f"Warning: {warning}", "yellow")
    say(console, *_VERDICTS[comparison.exit_code])
    for reason in _reasons(comparison):
        say(console, f"  - {reason}")


def as_markdown(comparison: Comparison) -> str:
    rows = [_HEADINGS, ("---", *["---:"] * 4, "---")]
    rows += [tuple(map(markdown_text, _cells(change))) for change in comparison.changes]
    remarks = [*_reasons(comparison), *(f"Warning: {warning}" for warning in comparison.warnings)]
    blocks = [
        [f"## {_VERDICTS[comparison.exit_code][0]}"],
        [f"- {markdown_text(remark)}" for remark in remarks],
        [f"| {' | '.join(row)} |" for row in rows],
        [f"- {markdown_text(line)}" for line in _runs(comparison)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def _runs(comparison: Comparison) -> list[str]:
    lines = [
        f"{name}: {run.path}: {run.summary.scenario} for {run.summary.duration_s:.0f} s against version "
        f"{run.summary.versions.get('server', 'unknown')} ({run.summary.verdict})"
        for name, run in (("OLD", comparison.old), ("NEW", comparison.new))
    ]
    return [*lines, f"Tolerance: {comparison.tolerance * 100:g}%"]


def _reasons(comparison: Comparison) -> list[str]:
    worse = [f"{it.figure} went from {_number(it.old)} to {_number(it.new)}" for it in comparison.regressions]
    return worse + comparison.doubts


def _cells(change: Change) -> tuple[str, ...]:
    old, new = change.old, change.new
    share = f"{(new - old) / old:+z.0%}" if old and new is not None and math.isfinite(old + new) else ""
    noise = f"±{_number(change.noise)}" if change.noise else ""
    return change.figure, _number(old), _number(new), share, noise, change.judgement.value


def _number(value: float | None) -> str:
    if value is None:
        return "none"
    if math.isinf(value):
        return "never"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.{2 if value < 10 else 1}f}"
