"""Do ended connections cost memory? One run in which phones keep changing network, read twice."""

import argparse
import sys
import tempfile
from contextlib import closing
from itertools import accumulate
from pathlib import Path

from measuring import LONGEST_RUN_S, Bench, goal, watch

from harness.formats.folder import RunFolder
from harness.target.embedded import EmbeddedStandIn

SCENARIO = Path(__file__).resolve().parent / "scenarios" / "network_changes.py"
# Caches and the allocator's pools fill first, and that is no leak.
WARM_UP_RECONNECTS = 2000
MB_IN_A_MIB = 2**20 / 10**6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reconnects", type=int, default=10_000, help="default: %(default)s")
    flags = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(EmbeddedStandIn(["--short-timers"], Path(scratch, "stand-in.log"))) as server,
    ):
        server.start()
        out = Path(scratch, "run")
        command = [sys.executable, "-m", "harness", "run", str(SCENARIO), "--duration", "15m"]
        command += ["--target", server.url, "--out", str(out)]
        with Bench(server, Path(scratch)).running(command) as process:
            watch(process, lambda: len(readings(out, flags.reconnects)) == 2, LONGEST_RUN_S)
        first, last = readings(out, flags.reconnects)
    for reconnects, at_s, rss_mib in (first, last):
        print(f"After {reconnects} reconnects and {at_s:.0f} s: {rss_mib:.1f} MiB")
    growth = (last[2] - first[2]) * MB_IN_A_MIB * 10_000 / (last[0] - first[0])
    return int(not goal("Growth in MB over 10,000 reconnects", growth, most=10))


def readings(out: Path, apart: int) -> list[tuple[int, float, float]]:
    """Returns the reconnects, time and RSS after the warm-up and `apart` reconnects later, if reached."""
    ticks = list(RunFolder(out).read_timeline())
    found: list[tuple[int, float, float]] = []
    wanted = WARM_UP_RECONNECTS
    for total, tick in zip(accumulate(tick.reconnects for tick in ticks), ticks, strict=True):
        if total >= wanted and len(found) < 2:
            found.append((total, tick.at_s, tick.generator_rss_mb))
            wanted = total + apart
    return found


if __name__ == "__main__":
    sys.exit(main())
