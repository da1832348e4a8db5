"""A comparison in words, for a terminal and as Markdown."""

import math
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

from botclients.text import printable
from harness.base.errors import ExitCode
from harness.commands.compare.changes import Change, Judgement
from harness.commands.compare.comparison import Comparison
from harness.outputs.report.templating import markdown_text
from harness.outputs.terminal import say

_ROW_STYLES = {Judgement.WORSE: "red", Judgement.BETTER: "green", Judgement.CANNOT_TELL: "yellow"}
_STYLES = {ExitCode.PASS: "bold green", ExitCode.FAIL: "bold red", ExitCode.INCONCLUSIVE: "bold yellow"}
_TEXT_COLUMNS = ("Figure", "Trend", "Verdict")
_BARS = "▁▂▃▄▅▆▇█"
_MOST_BARS = 20
# The bars span at least this share of the largest value, so that a flat series looks flat.
_LEAST_SPAN = 0.25


def print_comparison(console: Console, comparison: Comparison) -> None:
    for line in _entries(comparison):
        say(console, line)
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for heading in _headings(comparison):
        table.add_column(heading, justify="left" if heading in _TEXT_COLUMNS else "right", overflow="fold")
    for change in shown_changes(comparison):
        cells = (Text(printable(cell)) for cell in _cells(comparison, change))
        table.add_row(*cells, style=_ROW_STYLES.get(change.judgement))
    console.print(table)
    for warning in comparison.warnings:
        say(console, f"Warning: {warning}", "yellow")
    say(console, headline(comparison), _STYLES[comparison.exit_code])
    for reason in reasons(comparison):
        say(console, f"  - {reason}")


def as_markdown(comparison: Comparison) -> str:
    headings = _headings(comparison)
    rows = [headings, ["---" if it in _TEXT_COLUMNS else "---:" for it in headings]]
    rows += [list(map(markdown_text, _cells(comparison, it))) for it in shown_changes(comparison)]
    remarks = [*reasons(comparison), *(f"Warning: {warning}" for warning in comparison.warnings)]
    blocks = [
        [f"## {headline(comparison)}"],
        [f"- {markdown_text(remark)}" for remark in remarks],
        [f"| {' | '.join(row)} |" for row in rows],
        [f"- {markdown_text(line)}" for line in _entries(comparison)],
    ]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


def headline(comparison: Comparison) -> str:
    last, earlier = comparison.names[-1], "those before it" if comparison.is_trend else "OLD"
    return {
        ExitCode.PASS: f"PASS: {last} is no worse than {earlier}",
        ExitCode.FAIL: f"FAIL: {last} is worse than {earlier}",
        ExitCode.INCONCLUSIVE: "INCONCLUSIVE: these results cannot tell",
    }[comparison.exit_code]


def reasons(comparison: Comparison) -> list[str]:
    worse = [f"{it.figure} {course(comparison, it)}" for it in comparison.regressions]
    return [*comparison.failures, *worse, *comparison.doubts]


def course(comparison: Comparison, change: Change) -> str:
    words, fit, names = (
        f"went from {number(change.old)} to {number(change.new)}",
        change.fit,
        comparison.names,
    )
    if fit is None:
        return words
    if fit.step_at is None:
        return f"{words}, little by little since {names[min(fit.values)]}"
    return f"{words} at {names[fit.step_at]}"


def shown_changes(comparison: Comparison) -> list[Change]:
    return [change for change in comparison.changes if change.series.points]


def share(change: Change) -> str:
    old, new = change.old, change.new
    return f"{(new - old) / old:+z.0%}" if old and new is not None and math.isfinite(old + new) else ""


def number(value: float | None) -> str:
    if value is None:
        return "none"
    if math.isinf(value):
        return "never"
    return f"{value:,}" if isinstance(value, int) else f"{value:,.{2 if value < 10 else 1}f}"


def _entries(comparison: Comparison) -> list[str]:
    named = zip(comparison.names, comparison.entries, strict=True)
    lines = [f"{name}: {entry.path}: {entry.words}" for name, entry in named]
    return [*lines, f"Tolerance: {comparison.tolerance * 100:g}%"]


def _headings(comparison: Comparison) -> list[str]:
    ends = ("Trend", "From", "To") if comparison.is_trend else ("Old", "New")
    return ["Figure", *ends, "Change", "Noise", "Verdict"]


def _cells(comparison: Comparison, change: Change) -> list[str]:
    bars = [_bars(change.series.values[-_MOST_BARS:])] if comparison.is_trend else []
    noise = f"±{number(change.noise)}" if change.noise else ""
    ends = number(change.old), number(change.new)
    return [change.figure, *bars, *ends, share(change), noise, change.judgement.value]


def _bars(values: Sequence[float | None]) -> str:
    finite = [it for it in values if it is not None and math.isfinite(it)]
    lowest, highest = min(finite, default=0), max(finite, default=0)
    span = max(highest - lowest, _LEAST_SPAN * highest) or 1
    return "".join(
        "·" if it is None else _BARS[round(min((it - lowest) / span, 1) * (len(_BARS) - 1))] for it in values
    )
