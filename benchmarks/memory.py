"""Is the generator's memory flat? One flat-out run, read after N hands and after ten times as many."""

import argparse
import sys
from itertools import accumulate

from measuring import goal, open_bench


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hands", type=int, default=300, metavar="N", help="default: %(default)s")
    parser.add_argument("--tables", type=int, default=20, help="default: %(default)s")
    flags = parser.parse_args()
    with open_bench() as bench:
        # The eleventh part keeps every table open at the second reading.
        load = f"--tables {flags.tables} --hands {11 * flags.hands} --think 0 --duration 15m"
        command, folder = bench.steady(*load.split())
        bench.play(command, folder)
        ticks = list(folder.read_timeline())
    progress = list(zip(accumulate(tick.hands for tick in ticks), ticks, strict=True))
    readings = []
    for wanted in (flags.hands, 10 * flags.hands):
        hands, tick = next((hands, tick) for hands, tick in progress if hands >= wanted)
        readings.append(tick.generator_rss_mb)
        print(f"After {hands} hands and {tick.at_s:.0f} s: {tick.generator_rss_mb:.1f} MiB")
    return int(not goal("Growth in percent", (readings[1] / readings[0] - 1) * 100, most=10))


if __name__ == "__main__":
    sys.exit(main())
