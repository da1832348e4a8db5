"""A comparison as a page, with a chart of each figure."""

import math

from markupsafe import Markup

from harness.commands.compare.changes import Change, Judgement
from harness.commands.compare.comparison import Comparison
from harness.commands.compare.show import course, headline, number, reasons, share, shown_changes
from harness.outputs.report.charts import Limit, line_chart
from harness.outputs.report.templating import render_html

_TONES = {Judgement.WORSE: "bad", Judgement.CANNOT_TELL: "warning", Judgement.BETTER: "good"}
_MOST_TICKS = 10
_FIT = "trend"


def as_html(comparison: Comparison) -> str:
    changes = shown_changes(comparison)
    # Those that decided the verdict come first, since a phone shows one chart at a time.
    charted = sorted(changes, key=lambda it: it.judgement not in (Judgement.WORSE, Judgement.CANNOT_TELL))
    return render_html(
        "comparison.html.j2",
        comparison=comparison,
        tone=comparison.exit_code.name.lower(),
        headline=headline(comparison),
        reasons=reasons(comparison),
        changes=changes,
        charts=[(change, _chart(comparison, change)) for change in charted],
        tones=_TONES,
        number=number,
        share=share,
        course=course,
    )


def _chart(comparison: Comparison, change: Change) -> Markup:
    series, count = change.series, len(comparison.entries)
    lines = {"measured": series.values}
    if change.fit and change.judgement in _TONES:
        lines[_FIT] = [change.fit.values.get(place) for place in range(count)]
    limits = []
    start = change.fit.first if change.fit else change.old
    if start and change.noise is not None:
        margin = max(comparison.tolerance * start, change.noise)
        # A line far above the values would flatten them.
        if margin < start or change.judgement in _TONES:
            side, sign = ("below", -1) if series.more_is_better else ("above", 1)
            limit = max(start + sign * margin, 0.0)
            limits.append(Limit(limit, f"worse {side} {number(limit)}"))
    numbers = range(1, count + 1)
    return line_chart(
        change.figure,
        numbers,
        lines,
        x_label=comparison.noun,
        y_label="",
        dashed=[_FIT],
        limits=limits,
        x_ticks=numbers[:: math.ceil(count / _MOST_TICKS)],
    )
