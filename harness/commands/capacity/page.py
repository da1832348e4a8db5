"""Writes `capacity.json` and `capacity.html`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from markupsafe import Markup

from harness.base.errors import ExitCode
from harness.commands.capacity.search import deciding_steps
from harness.commands.capacity.show import (
    LOAD_COLUMNS,
    act_ms,
    by_load,
    of_server,
    remarks,
    server_columns,
    short_headline,
)
from harness.formats.capacity import CAPACITY, Capacity, Step
from harness.formats.folder import RunFolder
from harness.outputs.report.charts import Limit, Mark, line_chart
from harness.outputs.report.templating import render_html
from harness.verdict.thresholds import CALM, CPU, FIGURES, RATE, SHARE, SIZE, TIME, Threshold, parse_threshold

PAGE = "capacity.html"
_UNITS = {TIME: ("ms", 1000), SHARE: ("%", 100), RATE: ("a second", 1), SIZE: ("MiB", 1), CPU: ("cores", 1)}
_Measures = Mapping[str, Callable[[Step], float | None]]
# A chart's title, its unit, its lines, and the field of `ServerFigures` that has its limit.
_SERVER_CHARTS: Sequence[tuple[str, str, _Measures, str | None]] = (
    ("Server CPU", "cores", {"mean": of_server("cpu_cores", "mean")}, "cpu_limit_cores"),
    (
        "Server memory",
        "MiB, at most",
        {"process": of_server("memory_mb", "max"), "managed heap": of_server("heap_mb", "max")},
        "memory_limit_mb",
    ),
    ("Thread-pool queue", "items", {"mean": of_server("thread_pool_queue", "mean")}, None),
    ("Database connections", "in use", {"mean": of_server("db_connections", "mean")}, "db_connections_limit"),
)


def write_capacity(folder: RunFolder, capacity: Capacity) -> None:
    """Raises OSError."""
    folder.write_json(CAPACITY, capacity)
    steps = by_load(capacity)
    page = render_html(
        "capacity.html.j2",
        capacity=capacity,
        tone=ExitCode(capacity.answer.exit_code).name.lower(),
        headline=short_headline(capacity.answer),
        remarks=remarks(capacity.answer),
        charts=list(_charts(capacity)),
        steps=steps,
        load_columns=LOAD_COLUMNS,
        server_columns=server_columns(steps),
    )
    folder.write(PAGE, page.encode())


def _charts(capacity: Capacity) -> Iterator[Markup]:
    steps, answer = deciding_steps(capacity.steps), capacity.answer
    marks = [Mark(answer.tables, "held", tone="good")] if answer.tables else []
    marks += [Mark(answer.broke_at, "broke", tone="bad")] if answer.broke_at else []

    def chart(title: str, unit: str, lines: _Measures, limits: Sequence[Limit], log: bool = False) -> Markup:
        values = {name: list(map(measure, steps)) for name, measure in lines.items()}
        return line_chart(
            title,
            [step.tables for step in steps],
            {name: line for name, line in values.items() if any(it is not None for it in line)},
            x_label="tables",
            y_label=unit,
            marks=marks,
            logarithmic=log,
            limits=limits,
        )

    thresholds = list(map(parse_threshold, capacity.thresholds))
    on_act = [it for it in thresholds if it.figure.partition(".")[0].removesuffix(CALM) == "act"]
    yield chart("Load against latency", "act, ms", _act_lines(steps, on_act), list(map(_limit, on_act)), True)
    for it in thresholds:
        if it not in on_act:
            yield chart(it.figure, _unit(it)[0], {it.figure: _measured(it)}, [_limit(it)], it.on_latency)
    yield chart("Throughput", "actions a second", {"accepted": lambda step: step.actions_per_s}, [])
    for title, unit, lines, limit_field in _SERVER_CHARTS:
        if any(measure(step) is not None for measure in lines.values() for step in steps):
            known = filter(None, map(of_server(limit_field), steps)) if limit_field else iter(())
            limit = next(known, None)
            yield chart(title, unit, lines, [Limit(limit, f"its limit, {limit:,g}")] if limit else [])


def _act_lines(steps: Sequence[Step], thresholds: Sequence[Threshold]) -> _Measures:
    """The usual percentiles, and what a threshold judged where that is something else."""
    lines = {name: act_ms(name) for name in ("p50", "p95", "p99")}
    stalled = any(step.act_corrected_ms not in (None, step.act_ms) for step in steps)
    for it in thresholds:
        if (statistic := it.figure.partition(".")[2]) not in lines:
            lines[statistic] = _measured(it)
        elif stalled:
            lines[f"corrected {statistic}"] = act_ms(statistic, corrected=True)
    return lines


def _unit(threshold: Threshold) -> tuple[str, float]:
    """As drawn, and what a stored value is multiplied by to give it."""
    return _UNITS.get(TIME if threshold.on_latency else FIGURES[threshold.figure].unit, ("", 1))


def _measured(threshold: Threshold) -> Callable[[Step], float | None]:
    def measure(step: Step) -> float | None:
        value = step.measured.get(threshold.figure)
        return None if value is None else value * _unit(threshold)[1]

    return measure


def _limit(threshold: Threshold) -> Limit:
    return Limit(threshold.limit * _unit(threshold)[1], threshold.text)
