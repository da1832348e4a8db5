"""One engine at 2,500 tables that open with no ramp, at a human pace, with every check and audit on."""

import argparse
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from measuring import LONGEST_RUN_S, goal, started

from harness.formats.folder import RunFolder
from harness.formats.summary import Summary
from harness.formats.timeline import Tick

BOTS_A_TABLE = 4


def play(tables: int, duration: str) -> tuple[Summary, list[Tick]]:
    """Runs the command as a user would, to its end. A run that does not pass measures nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, log = RunFolder(Path(scratch, "run")), Path(scratch, "generator.log")
        flags = [
            "--tables",
            str(tables),
            "--duration",
            duration,
            "--think",
            "2s-4s",
            "--out",
            str(folder.path),
        ]
        command = [sys.executable, "-m", "harness", "run", "steady", *flags]
        with started(command, Path(scratch), log, {}) as process, suppress(subprocess.TimeoutExpired):
            process.wait(LONGEST_RUN_S)
        if process.returncode:
            raise SystemExit(f"the run did not pass\n{log.read_text(errors='replace')[-4000:]}")
        return folder.read_summary(), list(folder.read_timeline())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=2500, help="default: %(default)s")
    parser.add_argument("--duration", default="150s", help="default: %(default)s")
    flags = parser.parse_args()
    summary, timeline = play(flags.tables, flags.duration)
    generator, full = summary.generator, [it for it in timeline if it.tables_open >= flags.tables]
    if not full:
        raise SystemExit("the run ended before all its tables were open: give a longer --duration")
    print(
        f"All {flags.tables} tables were open after {full[0].at_s:.0f} s. From then on: a median of "
        f"{statistics.median(it.accepted / it.seconds for it in full):.0f} actions a second, and the machine "
        f"{statistics.fmean(it.machine_cpu for it in full):.0%} busy.\n"
        f"Peak RSS of the command, Locust and the engine: {generator.peak_rss_mb:.0f} MiB"
    )
    reached = [
        goal("Loop lag p99 in ms", generator.loop_lag_p99_ms, most=20),
        goal("KiB a bot", generator.peak_rss_mb * 1024 / (flags.tables * BOTS_A_TABLE), most=40),
    ]
    return int(not all(reached))


if __name__ == "__main__":
    sys.exit(main())
