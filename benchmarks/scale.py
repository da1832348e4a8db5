"""One engine at 250 and at 2,500 tables, at a human pace, with every check and audit on."""

import argparse
import statistics
import sys
from dataclasses import dataclass

from measuring import goal, open_bench, watch

from harness.formats.folder import TIMELINE

BOTS_A_TABLE = 4
START_S = 120


@dataclass(frozen=True)
class Load:
    bots: int
    actions_per_s: float
    cpu_us: float  # an action
    rss_kib: float
    lag_p99_ms: float


def measure(tables: int, ramp_s: float, settle_s: float, window_s: float) -> Load:
    begins, ends = ramp_s + settle_s, ramp_s + settle_s + window_s
    with open_bench() as bench:
        pace = ["--think", "2s-4s", "--ramp", f"{ramp_s:g}s", "--duration", f"{2 * ends:g}s"]
        command, folder = bench.steady("--tables", str(tables), *pace)
        timeline = folder.path / TIMELINE
        with bench.running(command) as process:
            # Counting lines, at about one a second, takes less from the run than decoding them would.
            watch(
                process,
                lambda: timeline.exists() and timeline.read_bytes().count(b"\n") > ends,
                ends + START_S,
            )
            # The checkpoint, since the final summary has the lag of closing every socket at once in it.
            summary = folder.read_summary()
            ticks = [tick for tick in folder.read_timeline() if begins < tick.at_s <= ends]
            if summary.violations or summary.tables.lost or summary.tables.opened < tables:
                raise RuntimeError(f"the run did not hold its tables: {summary.violations}, {summary.tables}")
    actions = sum(tick.accepted for tick in ticks)
    load = Load(
        bots=tables * BOTS_A_TABLE,
        actions_per_s=actions / sum(tick.seconds for tick in ticks),
        cpu_us=sum(tick.generator_cpu_s for tick in ticks) / actions * 1e6,
        rss_kib=max(tick.generator_rss_mb for tick in ticks) * 1024,
        lag_p99_ms=summary.generator.loop_lag_p99_ms,
    )
    print(
        f"{tables} tables: {load.actions_per_s:.0f} actions a second, {sum(it.hands for it in ticks)} hands, "
        f"{load.cpu_us:.0f} µs of CPU an action, {load.rss_kib / 1024:.0f} MiB, loop lag p99 "
        f"{load.lag_p99_ms:.1f} ms (ramp included), the window's worst "
        f"{max(it.loop_lag_max_ms for it in ticks):.0f} ms, "
        f"machine {statistics.fmean(it.machine_cpu for it in ticks):.0%} busy",
        flush=True,
    )
    return load


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, nargs=2, default=(250, 2500), metavar=("FEW", "MANY"))
    parser.add_argument("--ramp", type=float, default=60, help="seconds (default: %(default)s)")
    parser.add_argument(
        "--settle", type=float, default=70, help="seconds, until hands begin to end (default: %(default)s)"
    )
    parser.add_argument("--window", type=float, default=45, help="seconds (default: %(default)s)")
    flags = parser.parse_args()
    few, many = (measure(tables, flags.ramp, flags.settle, flags.window) for tables in flags.tables)
    print(f"KiB for each further bot: {(many.rss_kib - few.rss_kib) / (many.bots - few.bots):.1f}")
    reached = [
        goal("Actions a second", many.actions_per_s, least=750),
        goal("Loop lag p99 in ms", many.lag_p99_ms, most=20),
        goal("KiB a bot, all processes", many.rss_kib / many.bots, most=40),
        goal("Growth in CPU an action, in percent", (many.cpu_us / few.cpu_us - 1) * 100, most=25),
    ]
    return int(not all(reached))


if __name__ == "__main__":
    sys.exit(main())
