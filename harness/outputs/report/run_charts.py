"""The charts of a run over time, with its deploys and violations marked."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from markupsafe import Markup

from harness.base.histogram import Histogram
from harness.formats.summary import DeployRecord
from harness.outputs.report.charts import Mark, line_chart
from harness.outputs.report.timeline import Point

_Series = Mapping[str, Sequence[float | None]]
# Round trips that span more than this would lie flat on a linear scale.
_LOGARITHMIC_SPREAD = 50
# So few points make no line, so each is drawn across the stretch that it sums up.
_MOST_STEPS = 4
# These lie on top of the open tables when all is well.
_DASHED = ("wanted", "server's open rooms")


def run_charts(points: Sequence[Point], deploys: Sequence[DeployRecord]) -> list[Markup]:
    if not points:
        return []
    unit, per = _time_unit(points[-1].end_s)
    x = [point.end_s / per for point in points]
    began_s = points[0].start_s  # an endless run drops its oldest hours
    marks = [
        *(Mark(start, "", end, "deploy") for start, end, _ in _spans(points, per, "around_deploy")),
        *(
            Mark(it.at_s / per, it.kind, tone="deploy")
            for it in deploys
            if it.happened and it.at_s >= began_s
        ),
        *(Mark(start, label, end, "bad") for start, end, label in _spans(points, per, "violations")),
    ]

    def chart(title: str, y_label: str, series: _Series, *more: Mark, logarithmic: bool = False) -> Markup:
        at = x
        if len(points) <= _MOST_STEPS:
            at = [edge / per for point in points for edge in (point.start_s, point.end_s)]
            series = {name: [it for it in values for _ in range(2)] for name, values in series.items()}
        return line_chart(
            title, at, series, x_label=unit, y_label=y_label, marks=[*marks, *more], logarithmic=logarithmic
        )

    def levels(title: str, y_label: str, series: _Series) -> Markup:
        """As they stood at each point's end."""
        return line_chart(title, x, series, x_label=unit, y_label=y_label, marks=marks, dashed=_DASHED)

    def means(names: Mapping[str, str], scale: float = 1) -> _Series:
        """Leaves out a series that was never known."""
        found = {label: [point.mean(name) for point in points] for label, name in names.items()}
        return {
            label: [None if value is None else value * scale for value in values]
            for label, values in found.items()
            if any(value is not None for value in values)
        }

    def percentiles(
        title: str, histograms: Sequence[Histogram], held_back: Sequence[Histogram] = ()
    ) -> Markup:
        series = {
            f"p{percent}": [it.percentile(percent) * 1000 if it.count else None for it in histograms]
            for percent in (50, 95, 99)
        }
        if any(it.count for it in held_back):
            corrected = map(Histogram.plus, histograms, held_back)
            series["corrected p95"] = [it.percentile(95) * 1000 if it.count else None for it in corrected]
        known = [value for values in series.values() for value in values if value] or [1.0]
        lagging = (Mark(a, label, b) for a, b, label in _spans(points, per, "generator_saturated"))
        return chart(title, "ms", series, *lagging, logarithmic=max(known) > _LOGARITHMIC_SPREAD * min(known))

    # The open hands are played out at full speed, which would dwarf the rate of the run itself.
    paced = means({"accepted": "paced"})
    last_hands = [Mark(a, label, b) for a, b, label in _spans(points, per, "winding_down")] if paced else []
    tables = {"open": "tables_open", "playing": "tables_playing", "wanted": "tables_wanted"}
    refusals = {cause: f"refused.{cause}" for cause in ("provoked", "raced", "unexplained")}
    cpu = {"generator": "generator_cpu", "server": "server_cpu"}
    charts = [
        percentiles("Act round trip", [point.act for point in points], [it.act_held_back for it in points]),
        percentiles("Fan-out to the last seat", [point.fanout for point in points]),
        chart("Actions", "a second", paced or means({"accepted": "accepted"}), *last_hands),
        levels("Tables", "at once", means(tables | {"server's open rooms": "server_rooms"})),
        chart("Refusals", "a second", means(refusals)),
        chart(
            "Reconnects and behaviours", "a second", means({it: it for it in ("reconnects", "behaviours")})
        ),
    ]
    busy = {**means(cpu, 100), **means({"whole machine, % of all cores": "machine_cpu"}, 100)}
    memory = means({"generator": "generator_rss", "server": "server_rss"})
    return [*charts, chart("CPU", "% of one core", busy), levels("Memory", "MiB resident", memory)]


def _time_unit(length_s: float) -> tuple[str, float]:
    if length_s > 4 * 3600:
        return "hours", 3600
    return ("minutes", 60) if length_s > 600 else ("seconds", 1)


def _spans(points: Sequence[Point], per: float, name: str) -> list[tuple[float, float, str]]:
    """Each stretch in which a figure was above zero. Only the first has the label."""
    stretches = [list(run) for found, run in groupby(points, lambda it: bool(it.mean(name))) if found]
    return [
        (run[0].start_s / per, run[-1].end_s / per, "" if number else name.replace("_", " "))
        for number, run in enumerate(stretches)
    ]
