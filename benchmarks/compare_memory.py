"""How much memory does `compare` need for two timelines of 24 hours? They are written here, not played."""

import argparse
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness.base.histogram import Histogram
from harness.base.meter import OPERATIONS
from harness.formats.folder import RunFolder
from harness.formats.server import ServerSample
from harness.formats.summary import Actions, Hands, Summary
from harness.formats.timeline import TICK_OPERATIONS, Tick

LIMIT_MB = 200
TABLES, ACTIONS_A_SECOND = 500, 500
# Drawing 500 round trips for each of a day's seconds would take longer than the comparison.
DIFFERENT_SECONDS = 600
# Calls a second. Every operation that is not named here has one, which is more than a real soak makes.
OTHER_CALLS = {"next": 48, "replay": 12, "connect": 10, "enter": 10, "get_room": 10}


def round_trips(rng: random.Random, median_s: float, count: int = ACTIONS_A_SECOND) -> Histogram:
    histogram = Histogram()
    for _ in range(count):
        histogram.record(median_s * rng.lognormvariate(0, 0.7))
    return histogram


def write_run(path: Path, seconds: int, seed: int) -> Path:
    rng, folder = random.Random(seed), RunFolder.claim(path, "soak")
    acts, fanouts = ([round_trips(rng, it) for _ in range(DIFFERENT_SECONDS)] for it in (0.02, 0.025))
    names = [name for name in OPERATIONS if name not in TICK_OPERATIONS]
    others = [{name: round_trips(rng, 0.03, OTHER_CALLS.get(name, 1)) for name in names} for _ in acts]
    for second in range(1, seconds + 1):
        tick = Tick(at_s=second, seconds=1, act=rng.choice(acts), fanout=rng.choice(fanouts))
        tick.others = rng.choice(others)
        tick.accepted, tick.hands, tick.refused = ACTIONS_A_SECOND, 12, {"raced": rng.randrange(3)}
        tick.tables_wanted = tick.tables_open = TABLES
        tick.tables, tick.bots = {"playing": TABLES - 20, "between": 20}, {"seated": 4 * TABLES}
        tick.server = ServerSample(0.6 * second, rng.gauss(300, 10), TABLES, rng.gauss(90, 20), 3 * second)
        folder.append_tick(tick)
    summary = Summary(scenario="soak", seed=seed, target="http://localhost:4720", duration_s=seconds)
    summary.verdict, summary.exit_code, summary.complete = "pass", 0, True
    summary.hands, summary.actions = Hands(12 * seconds), Actions(ACTIONS_A_SECOND * seconds)
    folder.write_summary(summary, final=True)
    return path


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=24, help="of each timeline (default: %(default)s)")
    hours = parser.parse_args().hours
    with tempfile.TemporaryDirectory() as scratch:
        runs = [write_run(Path(scratch, str(seed)), round(hours * 3600), seed) for seed in (1, 2)]
        on_disk_mb = sum(it.stat().st_size for it in Path(scratch).glob("*/timeline*")) / 1e6
        began = time.monotonic()
        done = subprocess.run([sys.executable, "-m", "harness", "compare", *map(str, runs)])
        seconds = time.monotonic() - began
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(
        f"Two timelines of {hours:g} h, {on_disk_mb:.0f} MB on disk: "
        f"peak RSS {peak_mb:.0f} MB (limit {LIMIT_MB}), "
        f"{seconds:.0f} s, of which {usage.ru_utime + usage.ru_stime:.0f} s of CPU"
    )
    return 0 if done.returncode == 0 and peak_mb < LIMIT_MB else 1


if __name__ == "__main__":
    sys.exit(main())
