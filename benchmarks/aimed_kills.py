"""The share of `crash` runs that meet the platform's faults A and C, when each lasts only one quick write.

python benchmarks/aimed_kills.py                      ten runs through each driver
python benchmarks/aimed_kills.py --driver command --processes 2 --runs 5 --whole
"""

import argparse
import random
import resource
import shlex
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
from measuring import LONGEST_RUN_S, POLL_S, goal, started

from harness.base.errors import CannotStart
from harness.formats.folder import RunFolder
from harness.formats.summary import Summary
from harness.target.embedded import EmbeddedStandIn

CHECK_OF = {"stuck-hand": "hand-closes", "series-drift": "series-kept"}
DRIVERS = ("process", "command")
DELAYS_S = (0.05, 0.3)
JITTER_S = 0.01
SUPERVISOR_POLL_S = 0.1


@contextmanager
def commanded(
    planted: list[str], env: dict[str, str], folder: Path, delay_s: float, rng: random.Random
) -> Iterator[list[str]]:
    """Gives the flags for a stand-in that a command kills late, and that is started again once it is dead."""
    order, over = folder / "next-kill", threading.Event()

    def start() -> None:
        server.start()
        order.write_text(f"{delay_s + rng.uniform(-JITTER_S, JITTER_S):.4f} {server.pid}\n")

    def supervise() -> None:
        while not over.wait(SUPERVISOR_POLL_S):
            if not server.running:
                start()

    with closing(EmbeddedStandIn(["--short-timers", *planted], folder / "stand-in.log", env)) as server:
        start()
        supervisor = threading.Thread(target=supervise)
        supervisor.start()
        kill = f"read delay pid < {shlex.quote(str(order))} && sleep $delay && kill -9 $pid"
        try:
            yield ["--target", server.url, "--deploy", f"command:{kill}"]
        finally:
            over.set()
            supervisor.join()


def crash(flags: list[str], env: dict[str, str], folder: Path, enough: set[str] | None) -> Summary:
    """Interrupts the run once it has broken all the checks in `enough`, since the rest cannot undo that."""
    results, deadline = RunFolder(folder / "run"), time.monotonic() + LONGEST_RUN_S
    command = [sys.executable, "-m", "harness", "run", "crash", "--out", str(results.path), *flags]
    log = folder / "output.log"
    with started(command, folder, log, env) as process:
        while process.poll() is None and time.monotonic() < deadline:
            time.sleep(4 * POLL_S)
            with suppress(CannotStart):
                if enough is not None and enough <= results.read_summary().violations.keys():
                    break
    try:
        return results.read_summary()
    except CannotStart as error:
        raise SystemExit(f"{error}\n{log.read_text(errors='replace')[-4000:]}") from None


def others_cpu_s() -> float:
    """The machine's busy time, less that of this process and of the children that it has waited for."""
    times = psutil.cpu_times()
    ours = (resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return times.user + times.nice + times.system - sum(it.ru_utime + it.ru_stime for it in ours)


def measure(driver: str, seed: int, args: argparse.Namespace, out: Path) -> Summary:
    rng, folder = random.Random(seed), Path(tempfile.mkdtemp(prefix=f"{driver}-{seed}-", dir=out))
    checks, planted = [CHECK_OF[it] for it in args.defect], [f"--defect={it}" for it in args.defect]
    env, enough = {"StandIn__WriteGapMs": str(args.gap_ms)}, None if args.whole else set(checks)
    flags = ["--seed", str(seed), *(f"--allow={it}" for it in checks)]
    flags += ["--processes", str(args.processes)] * (args.processes > 1)
    began, others_s, name = time.monotonic(), others_cpu_s(), f"{driver}, seed {seed}"
    if driver == "process":
        summary = crash([*flags, *planted], env, folder, enough)
    else:
        name += f", delay {(delay_s := rng.uniform(*DELAYS_S)) * 1000:.0f} ms"
        with commanded(planted, env, folder, delay_s, rng) as target:
            summary = crash([*flags, *target], env, folder, enough)
    seconds = time.monotonic() - began
    aimed = [it for it in summary.deploys if it.aimed_at_last_action and not it.cut_short]
    met = ", ".join(f"{it} by {sum(it in kill.hands_lost_to for kill in aimed)}" for it in checks)
    print(
        f"{name}: {summary.violations}; of {len(aimed)} aimed kills seen through, {met}; {seconds:.0f} s, "
        f"while other work took {max(0.0, others_cpu_s() - others_s) / seconds:.1f} cores"
        + (f"; exit {summary.exit_code}" if args.whole else ""),
        flush=True,
    )
    return summary


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--driver", nargs="+", choices=DRIVERS, default=DRIVERS)
    parser.add_argument("--defect", nargs="+", choices=CHECK_OF, default=list(CHECK_OF))
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--gap-ms", type=float, default=2)
    parser.add_argument("--processes", type=int, default=1)
    parser.add_argument("--whole", action="store_true", help="play on after every fault has been met")
    parser.add_argument("--out", type=Path, help="keep the run folders here")
    args = parser.parse_args()
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    # A shell's background job ignores Ctrl-C. Its children would inherit that, and could not be stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    checks, seeds = [CHECK_OF[it] for it in args.defect], range(args.first_seed, args.first_seed + args.runs)
    reached = []
    with tempfile.TemporaryDirectory() as scratch:
        out = (args.out or Path(scratch)).resolve()
        out.mkdir(parents=True, exist_ok=True)
        for driver in args.driver:
            runs = [measure(driver, seed, args, out) for seed in seeds]
            for check in checks:
                share = sum(check in it.violations for it in runs) / len(runs)
                reached.append(goal(f"{driver}: share of {len(runs)} runs that broke {check}", share, 0.9))
            others = sum(bool(it.violations.keys() - {*it.allowed}) for it in runs)
            reached.append(goal(f"{driver}: runs that broke another check", others, most=0))
    return 0 if all(reached) else 1


if __name__ == "__main__":
    sys.exit(main())
