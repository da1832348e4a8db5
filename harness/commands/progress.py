"""Shows a run as it goes: a live display on a terminal, and a line now and then anywhere else."""

import math

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from harness.base.words import counted
from harness.formats.messages import Notice
from harness.master.updates import Began, Left, Progress, Update, Warned
from harness.outputs.terminal import say

LINE_EVERY_S = 10.0
BAR_COLUMNS = 36


class ProgressDisplay:
    def __init__(self, console: Console, warned: set[str] | None = None) -> None:
        """Displays that share `warned` show each warning once."""
        self._console = console
        self._warned = set[str]() if warned is None else warned
        self._live = (
            Live(console=console, auto_refresh=False, transient=True) if console.is_terminal else None
        )
        self._next_line_at = LINE_EVERY_S

    def show(self, update: Update) -> None:
        match update:
            case Notice(text) | Began(_, text):
                say(self._console, text)
            case Warned(text) if text not in self._warned:
                self._warned.add(text)
                say(self._console, text)
            case Progress() if self._live is not None:
                self._live.start()
                self._console.show_cursor()  # Ctrl-Z or a kill would leave it hidden.
                self._live.update(Group(*map(Text, _halves(update)), _bar(update)), refresh=True)
            case Progress() if update.elapsed_s >= self._next_line_at:
                # Ever rarer, so that a run of days writes a short log.
                self._next_line_at += max(LINE_EVERY_S, update.elapsed_s // 10)
                say(self._console, ", ".join(filter(None, (*_halves(update), _left(update.left)))))

    def close(self) -> None:
        if self._live is not None:
            self._live.stop()


def _halves(now: Progress) -> tuple[str, str]:
    """Each fits a terminal of 80 columns."""
    act = f"act p50 {now.act.p50:.1f} p99 {now.act.p99:.1f} ms" if now.act.count else "no round trips"
    return (
        f"{now.elapsed_s:.0f} s {now.stage}: {counted(now.tables, 'table')}, {counted(now.hands, 'hand')}, "
        f"{now.actions:,} actions ({now.actions_per_s:,.0f}/s)",
        f"{act}, {now.refused:,} refused, {counted(now.violations, 'violation')}",
    )


def _bar(now: Progress) -> Table:
    row = Table.grid(padding=(0, 1))
    total = None if now.share is None else 1.0
    row.add_row(ProgressBar(total, now.share or 0, width=BAR_COLUMNS), Text(_left(now.left)))
    return row


def _left(left: Left) -> str:
    if left.hands is None:
        return f"{_time(left.seconds)} left" if left.seconds else ""
    estimate = f" (about {_time(left.seconds)})" if left.seconds else ""
    return f"{counted(left.hands, 'hand')} left{estimate}"


def _time(seconds: float) -> str:
    minutes, seconds = divmod(math.ceil(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours:,} h {minutes} min"
    return f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
