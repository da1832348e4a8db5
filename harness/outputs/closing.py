"""The closing summary of a run, for a terminal."""

from pathlib import Path

from rich.console import Console
from rich.table import Table

from harness.base.words import counted
from harness.formats.summary import DeployRecord, Latency, Summary
from harness.outputs.report.rows import (
    behaviour_rows,
    kind_latency_rows,
    kind_words,
    latency_rows,
    timing_words,
)
from harness.outputs.report.server_rows import server_rows
from harness.outputs.story.causes import CAUSES_IN_FULL, told_causes
from harness.outputs.terminal import say
from harness.scenario import API
from harness.verdict.judgement import not_met

_STYLES = {"pass": "bold green", "fail": "bold red", "inconclusive": "bold yellow"}
_SHOWN = ("act", "fanout", "connect", "enter", "reconnect", "resume", "neighbour_stall", "replay")


def print_summary(console: Console, summary: Summary, folder: str) -> None:
    shown = (*_SHOWN, "first_card") if summary.load and summary.load.arrivals else _SHOWN
    if rows := latency_rows(summary, shown, split=("act",)) | kind_latency_rows(summary):
        console.print(_latency_table(rows))
    for line in _figures(summary):
        say(console, line)
    for warning in summary.warnings:
        say(console, f"Warning: {warning}", "yellow")
    _print_causes(console, summary, Path(folder))
    verdict = (
        f"{summary.verdict.upper()}: {summary.scenario} against the {summary.target_kind} at {summary.target}"
    )
    say(console, verdict, _STYLES[summary.verdict])
    for reason in summary.reasons:
        say(console, f"  - {reason}")
    say(console, f"Results: {folder}")


def _print_causes(console: Console, summary: Summary, folder: Path) -> None:
    causes = told_causes(summary, folder)
    for place, told in enumerate(causes):
        fails = told.cause.check in summary.failed_checks
        console.print()
        say(console, told.title, "red" if fails else "yellow")
        for line in told.text(brief=place >= CAUSES_IN_FULL):
            say(console, f"  {line}")
    if causes:
        console.print()


def _latency_table(rows: dict[str, Latency]) -> Table:
    table = Table("Round trip (ms)", box=None, pad_edge=False)
    for heading in ("count", "p50", "p95", "p99", "max"):
        table.add_column(heading, justify="right")
    for name, it in rows.items():
        table.add_row(name, f"{it.count:,}", *(f"{value:,.1f}" for value in (it.p50, it.p95, it.p99, it.max)))
    return table


def _seconds(value: float | None) -> str:
    return "never" if value is None else f"{value:.1f} s"


def _deploy(it: DeployRecord) -> str:
    what = f"Deploy ({it.name}) at {it.at_s:.0f} s"
    if it.cut_short and it.recovery_s is None:
        return f"{what}: the run ended before the tables had recovered"
    notes = [f"{counted(hands, 'hand')} lost to {check}" for check, hands in it.hands_lost_to.items()]
    if it.stranded:
        notes.append(f"{counted(it.stranded, 'phone')} gave up")
    if it.ended_in_kill is None:
        notes.append(f"how {'the server' if it.service == API else it.service} ended is unknown")
    figures = (
        f"{what}: down {_seconds(it.downtime_s)}, {it.hands_resumed} of {counted(it.hands_live, 'hand')} "
        f"resumed, all moving after {_seconds(it.recovery_s)}"
    )
    outage = "" if it.outage_s is None else f", an outage of {_seconds(it.outage_s)}"
    return "; ".join([figures + outage, *notes])


def _behaviours(summary: Summary) -> list[str]:
    if not (rows := behaviour_rows(summary)):
        return []
    planned, drawn, done, skipped = (
        sum(getattr(row, name) for row in rows) for name in ("planned", "drawn", "done", "skipped")
    )
    return [
        f"Behaviours: {planned:,.0f} planned, {drawn:,} drawn, {done:,} done, {skipped:,} skipped",
        *(
            f"  {row.name} done {row.done:,} of {row.drawn:,}; skipped: {row.why}"
            for row in rows
            if row.skipped and not summary.stopped_early
        ),
    ]


def _figures(summary: Summary) -> list[str]:
    actions, tables, reconnects = summary.actions, summary.tables, summary.reconnects
    refused = ", ".join(f"{sum(codes.values()):,} {cause}" for cause, codes in actions.refused.items())
    lines = [f"Load: {summary.load.words}"] if summary.load else []
    lines += [
        f"{counted(summary.hands.finished, 'hand')} ({summary.hands.audited:,} audited) and "
        f"{actions.accepted:,} actions in {summary.duration_s:.1f} s; "
        f"stalled for {tables.stalled_s:,.1f} of {tables.open_s:,.0f} table-seconds",
        f"Refused: {refused}; in doubt: {actions.in_doubt:,}",
    ]
    lines += [
        f"  {it.cause} {it.code} x{actions.refused[it.cause].get(it.code, 0):,}, such as: {it.words}"
        for it in summary.refusal_examples
        if it.cause != "provoked"
    ]
    if reconnects.resumed or reconnects.fresh or reconnects.failed:
        lines.append(
            f"Reconnects: {reconnects.resumed:,} resumed, {reconnects.fresh:,} fresh, "
            f"{reconnects.failed:,} failed"
        )
    lines += [f"Kind {name}: {words}" for name, words in kind_words(summary).items()]
    if summary.other_users.took_part:
        lines.append(f"Other users: {summary.other_users.words}")
    lines += [_deploy(it) for it in summary.deploys if it.happened]
    lines += _behaviours(summary)
    if rows := server_rows(summary.server):
        lines += ["The server:", *(f"  {name}: {words}" for name, words in rows.items())]
    if summary.actions.accepted:
        lines.append(timing_words(summary))
    if (own := summary.generator).paused_s:
        lines.append(
            f"The generator paused for {own.paused_s:.2f} s, {own.longest_pause_s:.2f} s at the longest"
        )
    if summary.excused:
        lines.append(f"Excused: {', '.join(f'{name} x{times:,}' for name, times in summary.excused.items())}")
    lines += [
        f"Threshold {it.threshold} held: {it.detail}" for it in summary.thresholds if it.outcome == "pass"
    ]
    broke = counted(sum(summary.violations.values()), "violation")
    lines.append(f"Checks: {len(summary.checked)} ran {sum(summary.checked.values()):,} times, {broke}")
    if unmet := not_met(summary):
        lines.append(f"Not met, so not judged: {', '.join(unmet)}")
    return lines
