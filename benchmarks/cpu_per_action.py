"""The generator's CPU per accepted action, beside plain Locust, k6 and our bare transport.

All are measured from outside and alike: CPU from the system's books for the whole process tree, actions from
the stand-in's database, over a window that begins once every table plays.
"""

import argparse
import re
import shutil
import statistics
import sys
import time
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import psutil
from measuring import Bench, goal, open_bench, watch

from harness.standin.store import stored_actions

RIVALS = Path(__file__).resolve().parent / "rivals"
FLOOR, UNCHECKED, CHECKED, LOCUST, K6 = CONTENDERS = ("floor", "checks-off", "checks-on", "locust", "k6")
# A range, since tables with one fixed time fall into step, and bursts are cheaper than a real load.
THINK_MS = (50, 150)
START_S = 90
SETTLE_S = 3
# A busier process spends less on each action, so only like rates compare.
RATE_TOLERANCE = 0.1


@dataclass(frozen=True)
class Window:
    actions_per_s: float
    cpu_us: float  # an action


def command_of(name: str, bench: Bench, tables: int) -> list[str]:
    url, (low, high) = bench.server.url, THINK_MS
    if name == FLOOR:
        return [sys.executable, str(RIVALS / "floor.py"), url, str(tables), str(low), str(high)]
    if name == LOCUST:
        flags = f"--headless --only-summary -H {url} -u {tables} -r {tables} -t 10m --think-ms {low} {high}"
        return [sys.executable, "-m", "locust", "-f", str(RIVALS / "plain_locust.py"), *flags.split()]
    if name == K6:
        flags = f"--vus {tables} --duration 10m -e TARGET={url} -e THINK_LOW={low} -e THINK_HIGH={high}"
        quiet = ["--quiet", "--no-usage-report", "--address="]
        return ["k6", "run", *quiet, *flags.split(), str(RIVALS / "k6.js")]
    flags = f"--tables {tables} --think {low}ms-{high}ms --duration 10m --strategy easy --audit 0"
    return bench.steady(*flags.split(), *(["--no-live-checks"] if name == UNCHECKED else []))[0]


def rooms_open(bench: Bench) -> float:
    with urlopen(bench.server.metrics_url, timeout=10) as answer:
        return float(re.findall(rb"^tohe_rooms_open (\S+)", answer.read(), re.MULTILINE)[0])


def measure(name: str, bench: Bench, tables: int, seconds: float) -> Window:
    wanted = rooms_open(bench) + tables  # the rivals leave their rooms behind, with no timer running
    with bench.running(command_of(name, bench, tables)) as process:
        watch(process, lambda: rooms_open(bench) >= wanted, START_S)
        time.sleep(SETTLE_S)
        root = psutil.Process(process.pid)
        family = [root, *root.children(recursive=True)]

        def reading() -> tuple[float, float, int]:
            cpu_s = sum(times.user + times.system for times in (it.cpu_times() for it in family))
            return time.monotonic(), cpu_s, stored_actions(bench.server.data)

        before = reading()
        time.sleep(seconds)
        elapsed, cpu_s, actions = (now - then for now, then in zip(reading(), before, strict=True))
        if process.poll() is not None or not actions:
            raise RuntimeError(f"{name} did not play through the window")
    return Window(actions / elapsed, cpu_s / actions * 1e6)


def judge(medians: dict[str, Window]) -> bool:
    reached = []
    for over, under, bound in (
        (LOCUST, UNCHECKED, {"least": 2}),
        (LOCUST, CHECKED, {"least": 1.7}),
        (K6, CHECKED, {"least": 4}),
        (CHECKED, UNCHECKED, {"most": 1.3}),
        (CHECKED, FLOOR, {"most": 1.5}),
    ):
        if over not in medians or under not in medians:
            continue
        what, one, other = f"CPU an action, {over} / {under}", medians[over], medians[under]
        if abs(one.actions_per_s / other.actions_per_s - 1) > RATE_TOLERANCE:
            print(f"{what}: not compared, as their rates differ; try fewer --tables")
            reached.append(False)
        else:
            reached.append(goal(what, one.cpu_us / other.cpu_us, **bound))
    return all(reached)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100, help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=3, help="default: %(default)s")
    parser.add_argument("--seconds", type=float, default=10, help="of a window (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    flags = parser.parse_args()
    if K6 in flags.only and not shutil.which("k6"):
        parser.error("k6 is not on PATH: install it, or name the other contenders with --only")
    windows = defaultdict(list)
    with open_bench() as bench:
        for number in range(1, flags.rounds + 1):
            for name in flags.only if number % 2 else reversed(flags.only):
                windows[name].append(window := measure(name, bench, flags.tables, flags.seconds))
                print(f"round {number}   {row(name, window)}", flush=True)
    medians = {
        name: Window(
            statistics.median(it.actions_per_s for it in taken), statistics.median(it.cpu_us for it in taken)
        )
        for name, taken in windows.items()
    }
    for name, window in medians.items():
        print(f"median    {row(name, window)}")
    return int(not judge(medians))


def row(name: str, window: Window) -> str:
    return f"{name:<11}{window.actions_per_s:6.0f} actions a second {window.cpu_us:6.0f} µs of CPU an action"


if __name__ == "__main__":
    sys.exit(main())
