"""Line charts as inline SVG. They hold no script and no style: `base.css` gives their looks."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pygal
from markupsafe import Markup
from pygal.style import Style

from botclients.text import printable
from harness.outputs.report.templating import render_html

_WIDTH, _HEIGHT = 480, 220
_FONT_SIZE = 13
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
) -> Markup:
    """A `<figure>` with its legend. `x` ascends from 0 or more; None leaves a gap in a series.

    `x_ticks` are the only places at which the x axis is labelled, for an axis that counts things.
    """
    lines = {
        name: [(at, _height(value, logarithmic)) for at, value in zip(x, values, strict=True)]
        for name, values in series.items()
    }
    heights = [y for points in lines.values() for _, y in points if y is not None]
    svg = None
    if heights:
        chart = _blank_chart(x_label, [*x, *(mark.x for mark in marks)])
        chart.x_labels = list(x_ticks) or None
        levels = {it.label: y for it in limits if (y := _height(it.y, logarithmic)) is not None}
        heights += levels.values()
        _scale(chart, min(heights), max(heights), logarithmic)
        chart.add_xml_filter(lambda root: _draw_limits(chart, root, levels))
        for name, points in lines.items():
            chart.add(printable(name), points, allow_interruptions=True)
        chart.add_xml_filter(lambda root: _finish(chart, root, title, list(lines.values()), marks))
        chart.add_xml_filter(lambda root: _dash(root, [n for n, name in enumerate(lines) if name in dashed]))
        svg = Markup(chart.render(is_unicode=True))
    unit = f"{y_label}, log scale" if logarithmic else y_label
    return Markup(render_html("chart.html.j2", title=title, unit=unit, names=list(lines), svg=svg))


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
        margin_right=18,
        x_title=printable(x_label),
        xrange=(left, right) if right / 2 < left < right else (0, right or 1),
        min_scale=3,
        max_scale=7,
        value_formatter=_tick_label,
        x_value_formatter=_tick_label,
        truncate_label=-1,
        show_legend=False,
        show_dots=False,
        style=Style(label_font_size=_FONT_SIZE, title_font_size=_FONT_SIZE),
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
    chart: Any, root: Any, title: str, lines: Sequence[Sequence[_Point]], marks: Sequence[Mark]
) -> Any:
    for child in [it for it in root if it.tag != "g"]:  # pygal's script, style and dated comments
        root.remove(child)
    del root.attrib["id"]
    root.set("role", "img")
    root.set("aria-label", printable(title))
    _draw_marks(chart, marks)
    for number, points in enumerate(lines):
        for x, y in map(chart.view, _dotted(points)):
            chart.svg.node(chart.nodes["overlay"], "circle", cx=x, cy=y, r=2.5, class_=f"color-{number}")
    return root


def _draw_limits(chart: Any, root: Any, levels: Mapping[str, float]) -> Any:
    view, node = chart.view, chart.svg.node
    for label, level in levels.items():
        group = node(chart.nodes["overlay"], class_="mark bad limit")
        node(group, "rect", x=0, y=view.y(level), width=view.width, height=1.5)
        node(group, "text", x=4, y=view.y(level) - 4).text = printable(label)
    return root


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


def _draw_marks(chart: Any, marks: Sequence[Mark]) -> None:
    view, node = chart.view, chart.svg.node
    row_ends = [-math.inf] * _MARK_ROWS
    for mark in sorted(marks, key=lambda it: it.x):
        label, left = printable(mark.label), view.x(mark.x)
        right = left if mark.until is None else min(view.x(mark.until), view.width)
        group = node(
            chart.nodes["overlay"], class_=f"mark {mark.tone} {'band' if right - left > 4 else 'rule'}"
        )
        if label:
            node(group, "title").text = label
        node(group, "rect", x=left, y=0, width=max(right - left, 1.5), height=view.height)
        width = len(label) * _FONT_SIZE * 0.55
        start = left + 4 if left + 4 + width < view.width else max(left - 4 - width, 0)
        row = next((row for row, end in enumerate(row_ends) if end < start), None)
        if label and row is not None:  # a label with no room is left to the tooltip
            row_ends[row] = start + width
            node(group, "text", x=start, y=(row + 1) * _FONT_SIZE).text = label
