"""Does `capacity` find the limit of a stand-in whose every action holds one queue for a fixed time?

A table has one action under way at a time. Once the queue is always busy it serves 1/S actions a second, so
by Little's law N tables that think for Z see a mean round trip of N·S − Z. That reaches R at N = (R + Z) / S.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.target.embedded import EmbeddedStandIn

THINK_MS = (200, 400)
ROUND_TRIP_MS = 150
ALLOWED_ERROR = 0.2


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--service-time", type=float, default=10, metavar="MS", help="default: %(default)s")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out, arguments = flags.out or Path(scratch), ["--service-time", str(flags.service_time)]
        with closing(EmbeddedStandIn(arguments, out / "stand-in.log")) as server:
            server.start()
            load = ["--think", "{}ms-{}ms".format(*THINK_MS), "--threshold", f"act.mean<{ROUND_TRIP_MS}ms"]
            steps = ["--settle", "6s", "--hold", "15s", "--most", "400", "--out", str(out)]
            subprocess.run(
                [sys.executable, "-m", "harness", "capacity", "--target", server.url, *load, *steps],
                env=os.environ | {"ROOMS_HARNESS_CACHE": str(Path(scratch, "cache"))},
                check=True,
            )
        answer = json.loads((out / "capacity.json").read_bytes())["answer"]
    expected = (ROUND_TRIP_MS + sum(THINK_MS) / 2) / flags.service_time
    error = answer["tables"] / expected - 1
    print(f"Found {answer['tables']} tables; the arithmetic gives {expected:g}: {error:+.0%}")
    return 0 if abs(error) <= ALLOWED_ERROR and not answer["at_least"] else 1


if __name__ == "__main__":
    sys.exit(main())
