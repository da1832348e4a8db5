"""Line charts as inline SVG. `base.css` gives their looks, and `charts.js` their values at the pointer."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

import pygal
from markupsafe import Markup
from pygal.style import Style

from botclients.text import printable
from harness.outputs.report.chart_labels import FONT_SIZE, Space, clock_ticks, width_of
from harness.outputs.report.templating import render_html

_WIDTH, _HEIGHT = 480, 220
_MOST_DOTS = 20
_MARK_ROWS = 3
_Point = tuple[float, float | None]


@dataclass(frozen=True)
class Mark:
    """A labelled upright line at `x`, or a band from `x` to `until`."""

    x: float
    label: str
    until: float | None = None
    tone: Literal["note", "deploy", "bad", "good"] = "note"


@dataclass(frozen=True)
class Limit:
    """A labelled level line at `y`, such as a threshold. The scale always reaches it."""

    y: float
    label: str


def line_chart(
    title: str,
    x: Sequence[float],
    series: Mapping[str, Sequence[float | None]],
    *,
    x_label: str,
    y_label: str,
    marks: Sequence[Mark] = (),
    logarithmic: bool = False,
    dashed: Collection[str] = (),
    limits: Sequence[Limit] = (),
    x_ticks: Sequence[float] = (),
    began: float | None = None,
) -> Markup:
    """A `<figure>` with its legend. `x` ascends from 0 or more; None leaves a gap in a series.

    `x_ticks` are the only places at which the x axis is labelled, for an axis that counts things.
    With the Unix time `began`, `x` is in seconds after it, and the axis shows the time of day.
    """
    lines = {
        name: [(at, _height(value, logarithmic)) for at, value in zip(x, values, strict=True)]
        for name, values in series.items()
    }
    heights = [y for points in lines.values() for _, y in points if y is not None]
    svg = points_json = None
    if heights:
        chart = _blank_chart(x_label, [*x, *(mark.x for mark in marks)])
        chart.x_labels = list(x_ticks) or None
        if began is not None:
            _show_clock(chart, began)
        levels = {it.label: y for it in limits if (y := _height(it.y, logarithmic)) is not None}
        heights += levels.values()
        _scale(chart, min(heights), max(heights), logarithmic)
        for name, points in lines.items():
            chart.add(printable(name), points, allow_interruptions=True)
        chart.add_xml_filter(lambda root: _finish(chart, root, title, list(lines.values()), marks, levels))
        chart.add_xml_filter(lambda root: _dash(root, [n for n, name in enumerate(lines) if name in dashed]))
        svg = Markup(chart.render(is_unicode=True))
        points_json = _points_json(x, series, marks, x_label, began)
    unit = f"{y_label}, log scale" if logarithmic else y_label
    return Markup(
        render_html("chart.html.j2", title=title, unit=unit, names=list(lines), svg=svg, points=points_json)
    )


def _points_json(
    x: Sequence[float],
    series: Mapping[str, Sequence[float | None]],
    marks: Sequence[Mark],
    unit: str,
    began: float | None,
) -> str:
    """What `charts.js` needs to find the point under the pointer, and to say what it is."""

    def short(value: float | None) -> float | None:
        return None if _height(value, logarithmic=False) is None else float(f"{value:.4g}")

    points = {
        "x": [round(at, 3) for at in x],
        "unit": printable(unit),
        "began": began,
        "series": [(printable(name), list(map(short, values))) for name, values in series.items()],
        "marks": [(it.x, it.until or it.x, printable(it.label)) for it in marks if it.label],
    }
    return json.dumps(points, separators=(",", ":"))


def _show_clock(chart: Any, began: float) -> None:
    left, right = chart.config.xrange
    # A run of under a second may hold no round time, and then its start is shown.
    ticks = clock_ticks(began, left, right) or {left: f"{datetime.fromtimestamp(began + left, UTC):%H:%M:%S}"}
    chart.x_labels = [{"value": at, "label": label} for at, label in ticks.items()]
    chart.x_title = f"UTC, from {datetime.fromtimestamp(began + left, UTC):%Y-%m-%d}"


def _height(value: float | None, logarithmic: bool) -> float | None:
    """pygal's own logarithmic view would bend the x axis too."""
    if value is None or not math.isfinite(value) or (logarithmic and value <= 0):
        return None
    return math.log10(value) if logarithmic else value


def _tick_label(value: float) -> str:
    return f"{value:,.6g}" if abs(value) < 1e5 else f"{value:,.0f}"


def _blank_chart(x_label: str, x: Sequence[float]) -> Any:
    left, right = min(x), max(x)
    return pygal.XY(
        width=_WIDTH,
        height=_HEIGHT,
        margin=6,
        margin_right=24,
        x_title=printable(x_label),
        xrange=(left, right) if right / 2 < left < right else (0, right or 1),
        min_scale=3,
        max_scale=7,
        value_formatter=_tick_label,
        x_value_formatter=_tick_label,
        truncate_label=-1,
        show_legend=False,
        show_dots=False,
        style=Style(label_font_size=FONT_SIZE, title_font_size=FONT_SIZE),
        css=(),
        js=(),
        disable_xml_declaration=True,
    )


def _scale(chart: Any, lowest: float, highest: float, logarithmic: bool) -> None:
    if logarithmic:
        powers = range(math.floor(lowest), math.floor(highest) + 2)
        chart.y_labels = [{"value": power, "label": _tick_label(10.0**power)} for power in powers]
        chart.range = (powers[0], powers[-1])
    else:
        # The space above the lines is for the marks' labels.
        chart.range = (min(lowest, 0), highest * 1.2 if highest > 0 else 1)


def _finish(
    chart: Any,
    root: Any,
    title: str,
    lines: Sequence[Sequence[_Point]],
    marks: Sequence[Mark],
    levels: Mapping[str, float],
) -> Any:
    for child in [it for it in root if it.tag != "g"]:  # pygal's script, style and dated comments
        root.remove(child)
    del root.attrib["id"]
    root.set("role", "img")
    root.set("aria-label", printable(title))
    _thin_axes(root)
    space = Space()
    _draw_limits(chart, levels, space)
    _draw_marks(chart, marks, space)
    view = chart.view
    cursor = chart.svg.node(chart.nodes["overlay"], "rect", width=1, height=view.height, class_="cursor")
    cursor.attrib.update({"data-origin": str(view.x(0)), "data-scale": str(view.x(1) - view.x(0))})
    for number, points in reversed(list(enumerate(lines))):  # the first line's dots lie on top
        for x, y in map(chart.view, _dotted(points)):
            chart.svg.node(chart.nodes["overlay"], "circle", cx=x, cy=y, r=2.5, class_=f"color-{number}")
    return root


def _thin_axes(root: Any) -> None:
    """Leaves out a tick's label that would touch the one before it, and pygal's own tooltips."""
    for axis in root.iter("g"):
        classes = axis.get("class", "").split()
        space = Space()
        for tick in axis if "axis" in classes else ():
            for it in tick.findall("title"):
                tick.remove(it)
            for it in tick.findall("text"):
                left = float(it.get("x")) - width_of(it.text or "") / (2 if "x" in classes else 1)
                if not space.take(it.text or "", left, float(it.get("y"))):
                    tick.remove(it)


def _draw_limits(chart: Any, levels: Mapping[str, float], space: Space) -> None:
    view, node = chart.view, chart.svg.node
    for label, level in levels.items():
        group = node(chart.nodes["overlay"], class_="mark bad limit")
        node(group, "rect", x=0, y=view.y(level), width=view.width, height=1.5)
        label, baseline = printable(label), max(view.y(level) - 4, FONT_SIZE)
        node(group, "title").text = label
        starts = range(4, round(view.width - width_of(label)), FONT_SIZE)
        if (start := next((it for it in starts if space.take(label, it, baseline)), None)) is not None:
            node(group, "text", x=start, y=baseline).text = label


def _dash(root: Any, numbers: Sequence[int]) -> Any:
    for group in root.iter("g"):
        if any(f"serie-{number}" in group.get("class", "").split() for number in numbers):
            group.set("stroke-dasharray", "3 6")
    return root


def _dotted(points: Sequence[_Point]) -> list[_Point]:
    """Every point of a short series. Of a long one, those between two gaps, which no line shows."""
    drawn = [False, *(y is not None for _, y in points), False]
    return [
        point
        for point, before, here, after in zip(points, drawn, drawn[1:], drawn[2:], strict=False)
        if here and (len(points) <= _MOST_DOTS or not (before or after))
    ]


def _draw_marks(chart: Any, marks: Sequence[Mark], space: Space) -> None:
    view, node = chart.view, chart.svg.node
    rows = [FONT_SIZE + row * (FONT_SIZE + 2) for row in range(_MARK_ROWS)]
    for mark in sorted(marks, key=lambda it: it.x):
        label, left = printable(mark.label), view.x(mark.x)
        right = left if mark.until is None else min(view.x(mark.until), view.width)
        group = node(
            chart.nodes["overlay"], class_=f"mark {mark.tone} {'band' if right - left > 4 else 'rule'}"
        )
        if label:
            node(group, "title").text = label
        node(group, "rect", x=left, y=0, width=max(right - left, 1.5), height=view.height)
        width = width_of(label)
        start = left + 4 if left + 4 + width < view.width else max(left - 4 - width, 0)
        # A label that has no room is left to the tooltip.
        if label and (baseline := next((it for it in rows if space.take(label, start, it)), None)):
            node(group, "text", x=start, y=baseline).text = label
