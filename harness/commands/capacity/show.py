"""A search's results: `capacity.json`, `capacity.html` and a table for the terminal."""

from markupsafe import Markup
from rich.console import Console
from rich.table import Table

from harness.base.errors import ExitCode
from harness.formats.capacity import Capacity, Step
from harness.formats.folder import RunFolder
from harness.formats.summary import Latency
from harness.outputs.report.charts import Mark, line_chart
from harness.outputs.report.templating import render_html
from harness.outputs.terminal import say

JSON = "capacity.json"
PAGE = "capacity.html"
_PERCENTILES = ("p50", "p95", "p99")
_HEADINGS = ("Tables", "Actions/s", *(f"act {name} (ms)" for name in _PERCENTILES), "corrected p95")
_TONES: dict[int, tuple[str, str]] = {
    ExitCode.PASS: ("pass", "bold green"),
    ExitCode.FAIL: ("fail", "bold red"),
    ExitCode.INCONCLUSIVE: ("inconclusive", "bold yellow"),
}


def write_capacity(folder: RunFolder, capacity: Capacity) -> None:
    """Raises OSError."""
    folder.write_json(JSON, capacity)
    page = render_html(
        "capacity.html.j2",
        capacity=capacity,
        tone=_TONES[capacity.answer.exit_code][0],
        charts=_charts(capacity),
        headings=_HEADINGS,
        rows=[(step, _figures(step)) for step in _by_load(capacity)],
    )
    folder.write(PAGE, page.encode())


def print_capacity(console: Console, capacity: Capacity) -> None:
    table = Table(box=None, pad_edge=False)
    for heading in _HEADINGS:
        table.add_column(heading, justify="right")
    table.add_column("Outcome")
    for step in _by_load(capacity):
        table.add_row(*_figures(step), step.outcome.value)
    console.print(table)
    answer = capacity.answer
    say(console, f"{answer.headline}.", _TONES[answer.exit_code][1])
    for reason in answer.broke_first:
        say(console, f"  - at {answer.broke_at:,}: {reason}")


def _by_load(capacity: Capacity) -> list[Step]:
    return sorted(capacity.steps, key=lambda step: step.tables)


def _latency(act: Latency | None, percentile: str) -> float | None:
    return getattr(act, percentile) if act and act.count else None


def _figures(step: Step) -> list[str]:
    values = [step.actions_per_s, *(_latency(step.act_ms, name) for name in _PERCENTILES)]
    values.append(_latency(step.act_corrected_ms, "p95"))
    return [f"{step.tables:,}", *("" if value is None else f"{value:,.1f}" for value in values)]


def _charts(capacity: Capacity) -> list[Markup]:
    steps, answer = _by_load(capacity), capacity.answer
    tables = [step.tables for step in steps]
    marks = [Mark(answer.tables, "held", tone="good")] if answer.tables else []
    marks += [Mark(answer.broke_at, "broke", tone="bad")] if answer.broke_at else []
    latencies = {name: [_latency(step.act_ms, name) for step in steps] for name in _PERCENTILES}
    if any(step.act_corrected_ms not in (None, step.act_ms) for step in steps):
        latencies["corrected p95"] = [_latency(step.act_corrected_ms, "p95") for step in steps]
    rates = {"accepted": [step.actions_per_s for step in steps]}
    return [
        line_chart(
            "Load against latency",
            tables,
            latencies,
            x_label="tables",
            y_label="act, ms",
            marks=marks,
            logarithmic=True,
        ),
        line_chart("Throughput", tables, rates, x_label="tables", y_label="actions a second", marks=marks),
    ]
