"""Whether `repro` and `explore` do what the manual says, against the stand-in's defects.

python benchmarks/repro_and_explore.py repro [DEFECT…]     three tries of each defect, and one honest
python benchmarks/repro_and_explore.py explore [DEFECT…]   ten seeds for each of three defects
python benchmarks/repro_and_explore.py honest              twenty minutes, in which nothing may be found
"""

import argparse
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from no_false_alarm import STAGED_BY

from harness.standin.options import DEFECTS

LONGEST_S = 3600
REPRO_S, EXPLORE_S, MOST_STEPS = 60, 120, 8
# A kill must fall between two writes, or the deal must give an easy bot certain cards.
BY_LUCK = {"stuck-hand", "series-drift", "easy-bot-holds-timer"}
FOUND_BY = {
    "options-replayed": "room-kept",
    "watcher-keeps-seat": "leave-frees-seat",
    "child-admitted": "child-apart-after-opening",
}


def harness(log: Path, *arguments: object) -> tuple[int, float]:
    """Its exit code and how long it took."""
    log.parent.mkdir(parents=True, exist_ok=True)
    began, command = time.monotonic(), [sys.executable, "-m", "harness", *map(str, arguments)]
    with log.open("w") as output:
        code = subprocess.run(command, stdout=output, stderr=output, timeout=LONGEST_S).returncode
    return code, time.monotonic() - began


def repro(defect: str, flags: argparse.Namespace) -> bool:
    """The evidence is the first of a run that stops at it. A run that is already in --out is used again."""
    out = flags.out / defect
    if not (out / "run" / "summary.json").exists():
        scenario = STAGED_BY.get(defect, ["release"])
        harness(out / "run.log", "run", *scenario, "--fail-fast", "--defect", defect, "--out", out / "run")
    listed = json.loads((out / "run" / "summary.json").read_text())["evidence"]
    if not listed:
        print(f"{defect}: the run broke no check", flush=True)
    reached = bool(listed)
    for evidence in listed if flags.every_file else listed[:1]:
        file = out / "run" / evidence["file"]
        logs = [out / f"{file.stem}-{it}.log" for it in (*range(1, flags.tries + 1), "honest")]
        tries = [harness(log, "repro", file, "--defect", defect) for log in logs[:-1]]
        honest, honest_s = harness(logs[-1], "repro", file, "--stand-in")
        right = all(code == 1 and seconds <= REPRO_S for code, seconds in tries) and honest == 0
        told = ", ".join(f"{code} in {seconds:.0f} s" for code, seconds in tries)
        note = "" if right else "; exempt" if defect in BY_LUCK and honest != 1 else "; NOT reached"
        print(f"{defect}, {file.name}: exit {told}; honest {honest} in {honest_s:.0f} s{note}", flush=True)
        reached &= "NOT" not in note
    return reached


def explore(defect: str, seed: int, flags: argparse.Namespace) -> bool:
    out = flags.out / f"explore-{defect}-{seed}-{time.time_ns()}"
    log, script = out.with_suffix(".log"), out / "script.json"
    _, seconds = harness(
        log, "explore", "--defect", defect, "--duration", EXPLORE_S, "--seed", seed, "--out", out
    )
    if not script.exists():
        print(f"{defect}, seed {seed}: nothing found; see {log}", flush=True)
        return False
    found, after = json.loads(script.read_text()), re.search(r"broke after (\d+ s)", log.read_text())
    steps = len(found["steps"])
    told = f"{found['check']} after {after and after[1]}, {steps} steps after {seconds:.0f} s in all"
    print(f"{defect}, seed {seed}: {told}", flush=True)
    return found["check"] == FOUND_BY.get(defect, found["check"]) and steps <= MOST_STEPS


def honest(seed: int, flags: argparse.Namespace) -> bool:
    out = flags.out / f"honest-{seed}-{time.time_ns()}"
    log = out.with_suffix(".log")
    code, _ = harness(
        log, "explore", "--stand-in", "--duration", flags.duration, "--seed", seed, "--out", out
    )
    told = re.findall(r"^(?:Covered|Judged|Not judged|FAIL|INCONCLUSIVE).*", log.read_text(), re.MULTILINE)
    print(f"seed {seed}: exit {code}. {'. '.join(told)}", flush=True)
    return code == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("which", choices=["repro", "explore", "honest"])
    parser.add_argument("defects", nargs="*", metavar="DEFECT", help="only these")
    parser.add_argument("--at-once", type=int, default=1, help="commands side by side")
    parser.add_argument("--tries", type=int, default=3, help="of `repro` against the defect")
    parser.add_argument(
        "--every-file", action="store_true", help="all of a run's evidence, not only the first"
    )
    parser.add_argument("--seeds", type=int, help="from 1 to this; 10 by default, and 1 for `honest`")
    parser.add_argument("--duration", default="20m", help="of each honest search")
    parser.add_argument("--out", type=Path, default=Path("runs/repro-and-explore"))
    flags = parser.parse_args()
    if unknown := set(flags.defects) - set(DEFECTS):
        parser.error(f"no such defect: {min(unknown)}")
    seeds = range(1, 1 + (flags.seeds or (1 if flags.which == "honest" else 10)))
    with ThreadPoolExecutor(flags.at_once) as pool:
        if flags.which == "repro":
            return int(not all(list(pool.map(lambda it: repro(it, flags), flags.defects or DEFECTS))))
        if flags.which == "honest":
            return int(not all(list(pool.map(lambda it: honest(it, flags), seeds))))
        defects = flags.defects or list(FOUND_BY)
        played = {it: [pool.submit(explore, it, seed, flags) for seed in seeds] for it in defects}
        found = {defect: sum(it.result() for it in runs) for defect, runs in played.items()}
    for defect, times in found.items():
        print(f"{defect}: found and shrunk to at most {MOST_STEPS} steps on {times} of {len(seeds)} seeds")
    return int(any(times < 0.9 * len(seeds) for times in found.values()))


if __name__ == "__main__":
    sys.exit(main())
