"""The server's own figures in words, for the report, `summary.md` and the terminal."""

from collections.abc import Callable, Iterator

from harness.formats.server import Growth, Level, ServerFigures
from harness.verdict.health import LONG_GAP_S
from harness.verdict.thresholds import CPU, GROWTH, SIZE


def server_rows(server: ServerFigures | None) -> dict[str, str]:
    """By the figure's name. What the server did not say is left out."""
    return {} if server is None else {name: words for name, words in _rows(server) if words}


def _rows(it: ServerFigures) -> Iterator[tuple[str, str]]:
    cpu = it.cpu_cores
    yield "CPU", f"{CPU.show(cpu.mean)} on average, {cpu.max:.0%} at most" if cpu else ""
    yield "Memory", _level(it.memory_mb, SIZE.show, it.memory_limit_mb) + _growth(it.memory_growth_mb_per_h)
    yield "Managed heap", _level(it.heap_mb, SIZE.show) + _growth(it.heap_growth_mb_per_h)
    if it.collections is not None:
        yield "Collections", f"{it.collections:,}, {it.full_collections or 0:,} of them full"
    yield "Thread-pool queue", _level(it.thread_pool_queue, _count)
    yield "Database connections in use", _level(it.db_connections, _count, it.db_connections_limit)
    yield "Open rooms", _level(it.rooms, _count)
    yield "Connections", _level(it.connections, _count)
    if it.database_down_s is not None:
        down = f"reported down for {it.database_down_s:,.0f} s" if it.database_down_s else "up"
        excused = it.database_down_excused_s
        yield "Database", f"{down}; {excused:,.0f} s down around deploys excused" if excused else down
    if it.longest_gap_s > LONG_GAP_S:
        yield "Not sampled", f"for {it.longest_gap_s:,.0f} s in a row, which these figures leave out"
    if it.restarts:
        yield "Restarts seen", f"{it.restarts:,}"


def _count(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0")


def _level(level: Level | None, show: Callable[[float], str], limit: float | None = None) -> str:
    if level is None:
        return ""
    words = f"{show(level.first)} at first, {show(level.mean)} on average, {show(level.max)} at most"
    if limit:
        words += f" of {show(limit)}"
    if level.leaked is not None:
        words += f"; {show(level.leaked)} leaked" if level.leaked else "; back where it was afterwards"
    return words


def _growth(growth: Growth | None) -> str:
    if growth is None:
        return ""
    return f"; growth {GROWTH.show(growth.estimate)} ({growth.low:z,.0f} to {growth.high:z,.0f})"
