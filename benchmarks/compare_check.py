"""Does `compare` pass like runs, and flag 30% added latency? Each run has a stand-in with a fixed delay."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from harness.formats.folder import RunFolder
from harness.target.embedded import EmbeddedStandIn

CLI = (sys.executable, "-m", "harness")
BASE_MS = 20
SLOWER_MS = 26
PAIRS = 5


def play(folder: Path, delay_ms: int, duration: str) -> Path:
    with closing(EmbeddedStandIn(["--delay", str(delay_ms)], folder.with_suffix(".log"))) as server:
        server.start()
        target = ["--target", server.url, "--server-metrics", server.metrics_url]
        load = ["--tables", "10", "--think", "100ms-300ms", "--duration", duration]
        subprocess.run(
            [*CLI, "run", "steady", *target, *load, "--out", str(folder)],
            env=os.environ | {"ROOMS_HARNESS_CACHE": str(folder.parent / "cache")},
            stdout=subprocess.DEVNULL,
            check=True,
        )
    return folder


def compares_as(expected: int, old: Path, new: Path) -> bool:
    done = subprocess.run([*CLI, "compare", str(old), str(new)], capture_output=True, text=True)
    before, after = (RunFolder(run).read_summary().latency_ms["act"].p50 for run in (old, new))
    print(
        f"{old.name} to {new.name}: act p50 {before:.1f} to {after:.1f} ms, "
        f"exit {done.returncode} (expected {expected})",
        flush=True,
    )
    if done.returncode != expected:
        print(done.stdout, done.stderr)
    return done.returncode == expected


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--duration", default="30s", help="of each run (default: %(default)s)")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        out = flags.out or Path(scratch)
        slower = play(out / "slower", SLOWER_MS, flags.duration)
        results = []
        for pair in range(1, PAIRS + 1):
            old, new = (play(out / f"like-{pair}{half}", BASE_MS, flags.duration) for half in "ab")
            results += [compares_as(0, old, new), compares_as(1, old, slower)]
    print(f"{sum(results)} of {len(results)} comparisons came out as expected")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
