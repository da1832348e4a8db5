"""`report.html` and `summary.md`, from a run's summary, timeline and evidence."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.base.words import counted
from harness.formats.evidence import Evidence
from harness.formats.summary import Latency, Summary, Verdict
from harness.outputs.report.exhibits import grouped
from harness.outputs.report.rows import (
    behaviour_rows,
    check_rows,
    excuse_rows,
    kind_latency_rows,
    kind_words,
    latency_rows,
    refusal_rows,
    timing_words,
)
from harness.outputs.report.run_charts import run_charts
from harness.outputs.report.server_rows import server_rows
from harness.outputs.report.templating import render_html, render_markdown
from harness.outputs.report.timeline import Point
from harness.outputs.story.causes import CAUSES_IN_FULL, told_causes
from harness.verdict.figures import ALWAYS_LISTED
from harness.verdict.judgement import not_met

_LIVE_REFRESH_S = 10
# Each reload reads the whole timeline, so a long run's page reloads less often.
_RELOADS_IN_A_RUNS_LENGTH = 360


@dataclass(frozen=True)
class Headline:
    words: str
    tone: Verdict


def headline(summary: Summary, live: bool = False) -> Headline:
    """A run that has not ended is never a pass, whatever its file says."""
    if summary.complete:
        return Headline(summary.verdict.upper(), summary.verdict)
    state = "STILL RUNNING" if live else "DID NOT END"
    return (
        Headline(f"FAIL, {state}", "fail") if summary.verdict == "fail" else Headline(state, "inconclusive")
    )


def report_html(
    summary: Summary,
    points: Sequence[Point],
    evidence: Sequence[Evidence],
    live: bool = False,
    folder: Path = Path(),
) -> str:
    return render_html(
        "report.html.j2",
        **_shared(summary, live),
        other_latencies=_latencies(summary, [it for it in summary.latency_ms if it not in _listed(summary)]),
        refresh_s=max(_LIVE_REFRESH_S, round(summary.duration_s / _RELOADS_IN_A_RUNS_LENGTH)),
        charts=run_charts(points, summary),
        point_s=max((point.ticks for point in points[:-1]), default=1),
        exhibits=grouped(summary.violations, told_causes(summary, folder, absolute=True), evidence),
        settings={name: json.dumps(value, ensure_ascii=False) for name, value in summary.settings.items()},
    )


def summary_markdown(summary: Summary, folder: Path = Path()) -> str:
    return render_markdown(
        "summary.md.j2",
        in_full=CAUSES_IN_FULL,
        causes=told_causes(summary, folder),
        **_shared(summary, live=False),
    )


def _shared(summary: Summary, live: bool) -> dict[str, object]:
    tables = summary.tables
    return {
        "run": summary,
        "live": live,
        "headline": headline(summary, live),
        "warnings": summary.warnings,
        "latencies": _latencies(summary, _listed(summary)),
        "kinds": kind_words(summary),
        "kind_latencies": kind_latency_rows(summary),
        "threshold_words": {
            "pass": "held" if summary.complete else "held so far",
            "fail": "broke",
            "inconclusive": "cannot be judged",
        },
        "load": summary.load.words if summary.load else f"an aim of {counted(tables.wanted, 'table')}",
        "behaviours": behaviour_rows(summary),
        "server": server_rows(summary.server),
        "excuses": excuse_rows(summary),
        "checks": check_rows(summary),
        "not_met": not_met(summary),
        "refusals": refusal_rows(summary),
        "stalled_share": f"{tables.stalled_s / tables.open_s:.1%}" if tables.open_s else "0%",
        "timing": timing_words(summary),
    }


def _listed(summary: Summary) -> tuple[str, ...]:
    return (*ALWAYS_LISTED, "first_card") if summary.load and summary.load.arrivals else ALWAYS_LISTED


def _latencies(summary: Summary, names: Sequence[str]) -> dict[str, Latency]:
    return latency_rows(summary, names, split=names)
