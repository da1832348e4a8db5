"""A search's results as words and as two tables, for the terminal and for the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rich.console import Console
from rich.table import Table

from harness.base.errors import ExitCode
from harness.base.words import counted
from harness.formats.capacity import Answer, Capacity, Step
from harness.outputs.terminal import say

_STYLES: dict[int, str] = {
    ExitCode.PASS: "bold green",
    ExitCode.FAIL: "bold red",
    ExitCode.INCONCLUSIVE: "bold yellow",
}


@dataclass(frozen=True)
class Column:
    heading: str
    measure: Callable[[Step], float | None]
    decimals: int = 1
    wide: bool = False  # a phone has no room for it

    def cell(self, step: Step) -> str:
        return "" if (value := self.measure(step)) is None else f"{value:,.{self.decimals}f}"


def act_ms(percentile: str, corrected: bool = False) -> Callable[[Step], float | None]:
    def measure(step: Step) -> float | None:
        act = step.act_corrected_ms if corrected else step.act_ms
        return getattr(act, percentile) if act and act.count else None

    return measure


def of_server(name: str, statistic: str | None = None) -> Callable[[Step], float | None]:
    """A field of `ServerFigures`, or that statistic of it if it is a `Level`."""

    def measure(step: Step) -> float | None:
        value = getattr(step.server, name, None)
        return getattr(value, statistic, None) if statistic else value

    return measure


LOAD_COLUMNS = (
    Column("Players", lambda step: step.players, 0),
    Column("Actions/s", lambda step: step.actions_per_s, wide=True),
    Column("act p50 (ms)", act_ms("p50"), wide=True),
    Column("act p95 (ms)", act_ms("p95")),
    Column("act p99 (ms)", act_ms("p99"), wide=True),
    Column("corrected p95", act_ms("p95", corrected=True), wide=True),
)
_SERVER_COLUMNS = (
    Column("CPU (cores)", of_server("cpu_cores", "mean"), 2),
    Column("Memory (MiB)", of_server("memory_mb", "max"), 0),
    Column("Heap (MiB)", of_server("heap_mb", "max"), 0, wide=True),
    Column("Collections", of_server("collections"), 0, wide=True),
    Column("Thread queue", of_server("thread_pool_queue", "mean")),
    Column("DB in use", of_server("db_connections", "mean")),
    Column("Rooms", of_server("rooms", "max"), 0, wide=True),
    Column("Machine busy (%)", lambda step: step.machine_cpu and 100 * step.machine_cpu, 0, wide=True),
)


def server_columns(steps: Sequence[Step]) -> list[Column]:
    """Those for which a step has a figure; none if the server was never sampled."""
    sampled = [step for step in steps if step.server]
    return [it for it in _SERVER_COLUMNS if any(it.measure(step) is not None for step in sampled)]


def by_load(capacity: Capacity) -> list[Step]:
    return sorted(capacity.steps, key=lambda step: step.tables)


def short_headline(answer: Answer) -> str:
    if answer.tables is None:
        return "No capacity was found"
    players = "" if answer.players is None else f", {counted(answer.players, 'player')}"
    return f"{'At least ' if answer.at_least else ''}{counted(answer.tables, 'table')}{players}"


def remarks(answer: Answer) -> list[str]:
    broke = [f"At {answer.broke_at:,}: {reason}" for reason in answer.broke_first]
    return [f"{answer.headline}.", *broke, *([f"{answer.why}."] if answer.why else [])]


def print_capacity(console: Console, capacity: Capacity) -> None:
    steps = by_load(capacity)
    if columns := server_columns(steps):
        say(console, "The server in each step:")
        console.print(_table(columns, steps))
        console.print()
    console.print(_table(LOAD_COLUMNS, steps))
    say(console, short_headline(capacity.answer), _STYLES[capacity.answer.exit_code])
    for remark in remarks(capacity.answer):
        say(console, f"  - {remark}")


def _table(columns: Sequence[Column], steps: Sequence[Step]) -> Table:
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for heading in ("Tables", *(it.heading for it in columns)):
        table.add_column(heading, justify="right", overflow="fold")
    table.add_column("Outcome", no_wrap=True)
    for step in steps:
        table.add_row(f"{step.tables:,}", *(it.cell(step) for it in columns), step.outcome.value)
    return table
