"""Adds tabs for open tables, refusals and checks to Locust's page, and a live report."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import gevent
from flask import Response, request
from locust.runners import STATE_CLEANUP, STATE_RUNNING, STATE_SPAWNING, STATE_STOPPING
from locust.web import WebUI

from botclients.text import printable
from harness.formats.messages import SeatRow, TableRow
from harness.formats.summary import Summary
from harness.formats.timeline import Tick
from harness.master.recorder import Recorder
from harness.master.run import Run
from harness.outputs.report.rows import check_rows, refusal_rows
from harness.outputs.report.timeline import condense

MOST_TABLE_ROWS = 200
LIVE_REPORT = "live-report"
_Row = dict[str, str | float]
_TABS = {
    "open-tables": (
        "Open tables",
        ("Code", "Status", "Hand", "Moves", "Connected", "Seats", "Last move (s)"),
    ),
    "refusals": ("Refusals", ("Cause", "Code", "Times", "For example")),
    "checks": ("Checks", ("Check", "Outcome", "Ran", "Broke", "What should hold")),
}
# Locust's bundle needs inline script and style. Whatever it links to, it can load nothing from elsewhere.
_POLICY = "default-src 'self' 'unsafe-inline' data:; form-action 'self'"
# Locust has no place for a link but its downloads tab.
_LINK = (
    f'<a href="./{LIVE_REPORT}" target="_blank" style="position:fixed;right:16px;bottom:56px;z-index:9;'
    "padding:8px 16px;border-radius:4px;background:#15803d;color:#fff;font:500 14px sans-serif;"
    'text-decoration:none">Live report</a>'
)
_TICKS_BETWEEN_YIELDS = 100


class Page:
    """Locust's page draws each cell as a React text node, so a server's text needs no escaping in it."""

    def __init__(self, ui: WebUI, current_run: Callable[[], Run | None]) -> None:
        self._current_run, self._runner = current_run, ui.environment.runner
        assert ui.app is not None and ui.environment.parsed_options is not None
        ui.template_args["extended_tabs"] = [
            {"key": key, "title": title} for key, (title, _) in _TABS.items()
        ]
        ui.template_args["extended_tables"] = [
            {"key": key, "structure": [{"key": f"c{n}", "title": title} for n, title in enumerate(columns)]}
            for key, (_, columns) in _TABS.items()
        ]
        base = ui.environment.parsed_options.web_base_path or ""
        ui.app.add_url_rule(f"{base}/{LIVE_REPORT}", view_func=ui.auth_required_if_enabled(self._live_report))
        ui.app.after_request(self._extend)

    def _so_far(self) -> tuple[Recorder, Summary] | None:
        run = self._current_run()
        if run is None or run.recorder is None:
            return None
        return run.recorder, run.recorder.summary(complete=run.done.is_set())

    def _extend(self, response: Response) -> Response:
        if response.status_code != 200:
            return response
        if request.endpoint == "locust.index":
            response.headers["Content-Security-Policy"] = _POLICY
            response.set_data(response.get_data(as_text=True).replace("</body>", f"{_LINK}</body>"))
        elif request.endpoint == "locust.request_stats":
            # Locust keeps this response for its next callers, so only its content is replaced.
            ours = {"extended_stats": self._tabs(), "state": self._state()}
            response.set_data(json.dumps(response.get_json() | ours))
        return response

    def _state(self) -> str:
        """The page stops asking for good once it hears a state other than spawning or running."""
        assert self._runner is not None
        run, state = self._current_run(), self._runner.state
        if run is not None and not run.playing.is_set():
            return STATE_SPAWNING  # the bots are signing in
        return STATE_RUNNING if state in (STATE_STOPPING, STATE_CLEANUP) else state

    def _tabs(self) -> list[dict[str, Any]]:
        if (so_far := self._so_far()) is None:
            return []
        recorder, summary = so_far
        tables = [row for rows in recorder.tally.open_tables.values() for row in rows]
        rows = {
            "open-tables": _table_rows(tables),
            "refusals": [_row(it.cause, it.code, it.times, it.words) for it in refusal_rows(summary)],
            "checks": [_row(it.name, it.outcome, it.ran, it.broke, it.promise) for it in check_rows(summary)],
        }
        return [{"key": key, "data": data} for key, data in rows.items()]

    def _live_report(self) -> Response:
        from harness.outputs.report.pages import (
            report_html,  # only a run that is looked at pays for the charts
        )

        if (so_far := self._so_far()) is None:
            return Response("No run has started yet.\n", mimetype="text/plain")
        recorder, summary = so_far
        points = condense(_giving_way(recorder.folder.read_timeline()))
        folder = recorder.folder
        return Response(report_html(summary, points, folder.read_evidence(), live=True, folder=folder.path))


def _giving_way(ticks: Iterable[Tick]) -> Iterator[Tick]:
    """Hours of timeline take seconds to read, and the run must go on meanwhile."""
    for number, tick in enumerate(ticks):
        if number % _TICKS_BETWEEN_YIELDS == 0:
            gevent.sleep(0.001)
        yield tick


def _row(*cells: str | float) -> _Row:
    return {f"c{n}": printable(cell) if isinstance(cell, str) else cell for n, cell in enumerate(cells)}


def _table_rows(tables: list[TableRow]) -> list[_Row]:
    """Of too many to draw, those that have waited longest for a move."""
    shown = sorted(tables, key=lambda it: -it.last_move_s)[:MOST_TABLE_ROWS]
    rows = [
        _row(
            it.code,
            it.status,
            it.hand,
            it.moves,
            f"{sum(seat.connected for seat in it.seats)} of {len(it.seats)}",
            ", ".join(map(_seat_words, it.seats)),
            it.last_move_s,
        )
        for it in sorted(shown, key=lambda it: it.code)
    ]
    left_out = len(tables) - len(shown)
    return [*rows, _row("…", f"{left_out:,} more, which moved more recently")] if left_out else rows


def _seat_words(seat: SeatRow) -> str:
    if seat.bot:
        return f"{seat.name or 'server bot'} ({seat.bot} server bot)"
    if seat.name is None:
        return "empty"
    return seat.name if seat.connected else f"{seat.name} (away)"
