"""The charts of a run over time, with its deploys and violations marked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import groupby

from markupsafe import Markup

from harness.base.histogram import Histogram
from harness.formats.summary import Summary
from harness.formats.timeline import TICK_OPERATIONS
from harness.outputs.report.charts import Mark, line_chart
from harness.outputs.report.timeline import Point

_Series = Mapping[str, Sequence[float | None]]
# Round trips that span more than this would lie flat on a linear scale.
_LOGARITHMIC_SPREAD = 50
# So few points make no line, so each is drawn across the stretch that it sums up.
_MOST_STEPS = 4
# These lie on top of the open tables when all is well.
_DASHED = ("wanted", "ceiling", "server's open rooms")


@dataclass(frozen=True)
class RunCharts:
    main: list[Markup] = field(default_factory=list)
    other_operations: list[Markup] = field(default_factory=list)


def run_charts(points: Sequence[Point], summary: Summary) -> RunCharts:
    if not points:
        return RunCharts()
    draw = partial(line_chart, x_label="seconds", began=_unix_start(summary))
    x = [point.end_s for point in points]
    began_s = points[0].start_s  # an endless run drops its oldest hours
    marks = [
        *(Mark(start, "", end, "deploy") for start, end in _outages(points, summary)),
        *(
            Mark(it.at_s, it.name, tone="deploy")
            for it in summary.deploys
            if it.happened and it.at_s >= began_s
        ),
        *(Mark(start, label, end, "bad") for start, end, label in _spans(points, "violations")),
    ]

    def chart(title: str, y_label: str, series: _Series, *more: Mark, logarithmic: bool = False) -> Markup:
        at = x
        if len(points) <= _MOST_STEPS:
            at = [edge for point in points for edge in (point.start_s, point.end_s)]
            series = {name: [it for it in values for _ in range(2)] for name, values in series.items()}
        return draw(title, at, series, y_label=y_label, marks=[*marks, *more], logarithmic=logarithmic)

    def levels(title: str, y_label: str, series: _Series) -> Markup:
        """As they stood at each point's end."""
        return draw(title, x, series, y_label=y_label, marks=marks, dashed=_DASHED)

    def means(names: Mapping[str, str], scale: float = 1) -> _Series:
        """Leaves out a series that was never known."""
        found = {label: [point.mean(name) for point in points] for label, name in names.items()}
        return {
            label: [None if value is None else value * scale for value in values]
            for label, values in found.items()
            if any(value is not None for value in values)
        }

    def percentiles(title: str, operation: str, held_back: Sequence[Histogram] = ()) -> Markup:
        histograms = [point.round_trips.get(operation, Histogram()) for point in points]
        series = {
            f"p{percent}": [it.percentile(percent) * 1000 if it.count else None for it in histograms]
            for percent in (50, 95, 99)
        }
        if any(it.count for it in held_back):
            corrected = map(Histogram.plus, histograms, held_back)
            series["corrected p95"] = [it.percentile(95) * 1000 if it.count else None for it in corrected]
        known = [value for values in series.values() for value in values if value] or [1.0]
        lagging = (Mark(a, label, b) for a, b, label in _spans(points, "generator_saturated"))
        return chart(title, "ms", series, *lagging, logarithmic=max(known) > _LOGARITHMIC_SPREAD * min(known))

    # The open hands are played out at full speed, which would dwarf the rate of the run itself.
    paced = means({"accepted": "paced"})
    last_hands = [Mark(a, label, b) for a, b, label in _spans(points, "winding_down")] if paced else []
    tables = {
        "open": "tables_open",
        "playing": "tables_playing",
        "wanted": "tables_wanted",
        "ceiling": "ceiling",
    }
    refusals = {cause: f"refused.{cause}" for cause in ("provoked", "raced", "unexplained")}
    cpu = {"generator": "generator_cpu", "server": "server_cpu"}
    charts = [
        percentiles("Act round trip", "act", [it.act_held_back for it in points]),
        percentiles("Fan-out to the last seat", "fanout"),
        chart("Actions", "a second", paced or means({"accepted": "accepted"}), *last_hands),
        levels("Tables", "at once", means(tables | {"server's open rooms": "server_rooms"})),
        chart("Refusals", "a second", means(refusals)),
        chart(
            "Reconnects and behaviours", "a second", means({it: it for it in ("reconnects", "behaviours")})
        ),
    ]
    busy = {**means(cpu, 100), **means({"whole machine, % of all cores": "machine_cpu"}, 100)}
    memory = means({"generator": "generator_rss", "server": "server_rss"})
    others = {name for point in points for name in point.round_trips}.difference(TICK_OPERATIONS)
    if arrivals := means(
        {"asked for": "arrivals_asked", "admitted": "admitted", "turned away": "turned_away"}
    ):
        charts[:0] = [percentiles("First card", "first_card"), chart("Arrivals", "a second", arrivals)]
        others.discard("first_card")
    return RunCharts(
        [*charts, chart("CPU", "% of one core", busy), levels("Memory", "MiB resident", memory)],
        [percentiles(name, name) for name in sorted(others)],
    )


def _unix_start(summary: Summary) -> float | None:
    """Release 0.1.0 stored its start in whole seconds."""
    if summary.started_unix_s is None and summary.started_at:
        return datetime.fromisoformat(summary.started_at).timestamp()
    return summary.started_unix_s


def _outages(points: Sequence[Point], summary: Summary) -> list[tuple[float, float]]:
    """A band for each deploy. Where the tables never recovered, the timeline says how long they tried."""
    bands = [
        (it.at_s, it.down_at_s + it.outage_s)
        for it in summary.deploys
        if it.down_at_s is not None and it.outage_s is not None and it.at_s >= points[0].start_s
    ]
    return bands + [
        (start, end)
        for start, end, _ in _spans(points, "around_deploy")
        if not any(start <= until and since <= end for since, until in bands)
    ]


def _spans(points: Sequence[Point], name: str) -> list[tuple[float, float, str]]:
    """Each stretch in which a figure was above zero. Only the first has the label."""
    stretches = [list(run) for found, run in groupby(points, lambda it: bool(it.mean(name))) if found]
    return [
        (run[0].start_s, run[-1].end_s, "" if number else name.replace("_", " "))
        for number, run in enumerate(stretches)
    ]
