"""Plays the honest stand-in hard, in every way that we know: any violation is a false alarm.

python benchmarks/no_false_alarm.py soak [--busy 2]   20,000 hands, every behaviour, 24 deploys
python benchmarks/no_false_alarm.py short-soaks       `soak` for three minutes, ten seeds; try --at-once 5
python benchmarks/no_false_alarm.py release           `release`, ten seeds
python benchmarks/no_false_alarm.py seeds             `deploy` and `crash` at 100 tables, ten seeds each
python benchmarks/no_false_alarm.py defects           the other way round: `release` must catch each defect
"""

import argparse
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from harness.standin.options import DEFECTS

EVERYTHING = Path(__file__).parent / "scenarios" / "everything.py"
LONGEST_RUN_S = 3600
STAGED_BY = {"easy-bot-holds-timer": ["easy-bots", "--seed", "568"], "ack-without-store": ["dependencies"]}
WARNING = {
    "easy-bot-holds-timer",
    "timer-reset",
    "watcher-keeps-seat",
    "kick-keeps-takeover",
    "refused-patch-resizes",
}


def runs(which: str) -> dict[str, tuple[list[str], int]]:
    """By name: the arguments of `rooms-harness run`, and the exit code that is right."""
    if which == "soak":
        return {"soak": ([str(EVERYTHING)], 0)}
    if which == "short-soaks":
        return {
            f"soak-{seed}": (["soak", "--duration", "3m", "--seed", str(seed)], 0) for seed in range(1, 11)
        }
    if which == "release":
        return {
            f"release-{seed}": (["release", "--stand-in", "--seed", str(seed)], 0) for seed in range(1, 11)
        }
    if which == "seeds":
        return {
            f"{scenario}-{seed}": ([scenario, "--tables", "100", "--seed", str(seed)], 0)
            for seed in range(1, 11)
            for scenario in ("deploy", "crash")
        }
    return {
        name: ([*STAGED_BY.get(name, ["release"]), "--fail-fast", "--defect", name], int(name not in WARNING))
        for name in DEFECTS
    }


def play(out: Path, arguments: list[str], right_exit: int) -> bool:
    command = [sys.executable, "-m", "harness", "run", *arguments, "--out", str(out)]
    code = subprocess.run(command, stdout=subprocess.DEVNULL, timeout=LONGEST_RUN_S).returncode
    summary = json.loads((out / "summary.json").read_text())
    deploys = summary["deploys"]
    print(
        f"{out.name}: exit {code}, {summary['hands']['finished']} hands, {summary['actions']['accepted']} "
        f"actions, {summary['duration_s']:.0f} s, {sum(it['hands_resumed'] for it in deploys)} of "
        f"{sum(it['hands_live'] for it in deploys)} hands resumed over {len(deploys)} deploys, "
        f"violations {summary['violations']}",
        *(f"\n  {it}" for it in (*summary["reasons"], *summary["warnings"])),
        flush=True,
    )
    return code == right_exit and bool(summary["violations"]) == ("--defect" in arguments)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("which", choices=["soak", "short-soaks", "release", "seeds", "defects"])
    parser.add_argument("--busy", type=int, default=0, help="processes that only burn CPU meanwhile")
    parser.add_argument("--at-once", type=int, default=1, help="runs side by side")
    parser.add_argument("--out", type=Path, default=Path("runs/no-false-alarm"))
    flags = parser.parse_args()
    burn = f"import time\nend = time.time() + {LONGEST_RUN_S}\nwhile time.time() < end: pass"
    with ExitStack() as stack, ThreadPoolExecutor(flags.at_once) as pool:
        for _ in range(flags.busy):
            stack.callback(subprocess.Popen([sys.executable, "-c", burn]).kill)
        played = [pool.submit(play, flags.out / name, *run) for name, run in runs(flags.which).items()]
        return int(not all(run.result() for run in played))


if __name__ == "__main__":
    sys.exit(main())
