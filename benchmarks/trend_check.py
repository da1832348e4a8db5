"""How often does `compare` flag a series that is only noise, and how often one that creeps upwards?

The timelines are seeded and made here. Each run's round trips, CPU and memory are off by their own random
shares, as other work on a machine would make them. A series is flagged if any of its figures is.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from harness.base.histogram import Histogram
from harness.commands.compare.changes import Judgement, judge_series
from harness.commands.compare.run_figures import steady_series
from harness.commands.compare.windows import Estimate, estimates
from harness.formats.server import ServerSample
from harness.formats.timeline import Tick

SCATTERS = (0.02, 0.05, 0.1)  # the standard deviation between like runs, as a share
CREEP_MS = (50, 54, 58, 63, 68)
SERIES = {**{f"{count} like runs": (50,) * count for count in (2, 3, 5, 10, 30)}, "50 to 68 ms": CREEP_MS}
SECONDS, ACTIONS_A_SECOND, DIFFERENT_RUNS = 30, 50, 100
RACES_A_SECOND = 0.05
TOLERANCE = 0.1


def measured_run(rng: random.Random) -> dict[str, Estimate]:
    """With a median of 50 ms, and only the noise of its own samples."""
    ticks = []
    for second in range(SECONDS + 1):
        act, fanout = Histogram(), Histogram()
        for _ in range(accepted := round(rng.gauss(ACTIONS_A_SECOND, 3))):
            act.record(seconds := 0.05 * rng.lognormvariate(0, 0.3))
            fanout.record(seconds + rng.expovariate(500))
        tick = Tick(at_s=second, seconds=1, act=act, fanout=fanout, accepted=accepted)
        tick.refused = {"raced": int(rng.random() < RACES_A_SECOND)}
        tick.server = ServerSample(0.1 * second + rng.uniform(0, 0.02), rng.gauss(200, 5))
        ticks.append(tick)
    return estimates(pairwise(ticks), SECONDS, rng)


def scattered(
    run: Mapping[str, Estimate], ms: float, scatter: float, rng: random.Random
) -> dict[str, Estimate]:
    latency, cpu, memory = (rng.lognormvariate(0, scatter) for _ in range(3))
    factors = {
        "act p": latency * ms / 50,
        "fanout p": latency * ms / 50,
        "server CPU": cpu,
        "server m": memory,
    }
    found = {}
    for name, it in run.items():
        factor = next((factor for start, factor in factors.items() if name.startswith(start)), 1)
        found[name] = Estimate(it.value * factor, it.error * factor)
    return found


def verdict(runs: Sequence[Mapping[str, Estimate]]) -> Judgement:
    found = {judge_series(series, TOLERANCE).judgement for series in steady_series(runs)}
    return next((it for it in (Judgement.WORSE, Judgement.CANNOT_TELL) if it in found), Judgement.SAME)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=1000, help="for each figure (default: %(default)s)")
    count, rng = parser.parse_args().series, random.Random(1)
    pool = [measured_run(rng) for _ in range(DIFFERENT_RUNS)]
    print("Flagged (and inconclusive), by the scatter between runs:", *(f"{it:.0%}" for it in SCATTERS))
    for name, medians in SERIES.items():
        cells = []
        for scatter in SCATTERS:
            found: Counter[Judgement] = Counter()
            for _ in range(count):
                drawn = zip(rng.sample(pool, len(medians)), medians, strict=True)
                found[verdict([scattered(run, ms, scatter, rng) for run, ms in drawn])] += 1
            cells.append(f"{found[Judgement.WORSE] / count:.1%} ({found[Judgement.CANNOT_TELL] / count:.1%})")
        print(name, *cells, sep=" | ", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
