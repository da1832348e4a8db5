"""Are round trips true while the generator is held up? It is stopped for 300 ms of every second.

The stand-in answers each action after 50 ms. Each contender plays once undisturbed and once under that
treatment, and is asked for its own p99.
"""

import argparse
import csv
import json
import shutil
import sys
import time
from dataclasses import dataclass

import psutil
from cpu_per_action import CHECKOUT, K6, LOCUST, START_S, THINK_MS, command_of, rooms_open
from measuring import Bench, goal, open_bench, watch

OURS = "rooms-harness"
CONTENDERS = (OURS, LOCUST, K6)
DELAY_MS = 50
STOPPED_S = 0.3


@dataclass(frozen=True)
class Reported:
    count: int
    p50: float
    p99: float
    remark: str = ""


def play(name: str, bench: Bench, command: list[str], tables: int, seconds: int, stopped_s: float) -> None:
    with bench.running(command, {"PYTHONPATH": str(CHECKOUT)}) as process:
        watch(process, lambda: rooms_open(bench) >= tables, START_S)
        generator = psutil.Process(process.pid)
        if name == OURS:
            (generator,) = [it for it in generator.children(True) if "harness.engine" in it.cmdline()]
        for _ in range(seconds):
            time.sleep(1 - stopped_s)
            if stopped_s:
                generator.suspend()
                try:
                    time.sleep(stopped_s)
                finally:
                    generator.resume()
        time.sleep(0.2)  # The answers that came during the last stop must be counted too.


def measure(name: str, tables: int, seconds: int, stopped_s: float) -> Reported:
    with open_bench("--delay", str(DELAY_MS)) as bench:
        if name == OURS:
            think = "{}ms-{}ms".format(*THINK_MS)
            flags = f"--tables {tables} --think {think} --duration 10m --strategy easy --audit 0"
            command, folder = bench.steady(*flags.split())
            play(name, bench, command, tables, seconds, stopped_s)
            summary = folder.read_summary()
            act, apart = summary.latency_ms["act"], summary.latency_apart_ms.get("act")
            return Reported(act.count, act.p50, act.p99, f", and {apart.count if apart else 0} counted apart")
        command = command_of(name, bench, tables)
        if name == LOCUST:
            play(name, bench, [*command, "--csv", "locust"], tables, seconds, stopped_s)
            with (bench.scratch / "locust_stats.csv").open() as file:
                (row,) = [it for it in csv.DictReader(file) if it["Name"] == "Act"]
            return Reported(int(row["Request Count"]), float(row["50%"]), float(row["99%"]))
        export = ["--summary-export", "k6.json", "--summary-trend-stats", "count,med,p(99)"]
        play(name, bench, [*command, *export], tables, seconds, stopped_s)
        trend = json.loads((bench.scratch / "k6.json").read_text())["metrics"]["act"]
        return Reported(trend["count"], trend["med"], trend["p(99)"])


def rise_of(name: str, tables: int, seconds: int) -> float:
    p99s = []
    for words, stopped_s in (("undisturbed", 0.0), ("stopped", STOPPED_S)):
        it = measure(name, tables, seconds, stopped_s)
        figures = f"act p50 {it.p50:6.1f} ms, p99 {it.p99:6.1f} ms over {it.count:,} actions{it.remark}"
        print(f"{name:<14}{words:<12}{figures}", flush=True)
        p99s.append(it.p99)
    return p99s[1] - p99s[0]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=30, help="default: %(default)s")
    parser.add_argument("--seconds", type=int, default=20, help="of each run (default: %(default)s)")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS)
    flags = parser.parse_args()
    if flags.tables < 1 or flags.seconds < 1:
        parser.error("--tables and --seconds must be above 0")
    if K6 in flags.only and not shutil.which("k6"):
        parser.error("k6 is not on PATH: install it, or name the other contenders with --only")
    rises = {name: rise_of(name, flags.tables, flags.seconds) for name in flags.only}
    for name, rise in rises.items():
        if name != OURS:
            print(f"Change of {name}'s p99 in ms: {rise:.2f}")
    return int(OURS in rises and not goal(f"Change of {OURS}'s p99 in ms", rises[OURS], least=-5, most=5))


if __name__ == "__main__":
    sys.exit(main())
