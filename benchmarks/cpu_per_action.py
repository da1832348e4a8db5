"""The generator's CPU per accepted action, beside the release, plain Locust, k6 and our bare transport.

All are measured from outside and alike: CPU from the system's books for the whole process tree, actions from
the stand-in's database, over a window that begins once every table plays. The two sides of a ratio play at
the same time, each against a stand-in of its own, so that what slows the machine slows both.
"""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import psutil
from measuring import Bench, Ratio, goal, open_bench, watch

from harness.standin.store import stored_actions

CHECKOUT = Path(__file__).resolve().parents[1]
RIVALS = CHECKOUT / "benchmarks" / "rivals"
RELEASE = "0ba05d3"  # 0.1.0
CONTENDERS = ("floor", "checks-off", "checks-on", "released", "locust", "locust-refereed", "k6")
FLOOR, UNCHECKED, CHECKED, RELEASED, LOCUST, REFEREED, K6 = CONTENDERS
LOCUSTFILES = {LOCUST: "plain_locust.py", REFEREED: "refereed_locust.py"}
# The ratios that are measured. One with no bound is only shown.
GOALS = {
    (LOCUST, CHECKED): {"least": 1.5},
    (K6, CHECKED): {"least": 3.5},
    (REFEREED, CHECKED): {},
    (CHECKED, RELEASED): {"most": 1.05},
    (CHECKED, UNCHECKED): {"most": 1.3},
    (CHECKED, FLOOR): {"most": 1.5},
    (LOCUST, UNCHECKED): {"least": 2},
}
# A range, since tables with one fixed time fall into step, and bursts are cheaper than a real load.
THINK_MS = (50, 150)
START_S = 90
SETTLE_S = 2
# A busier process spends less on each action, so only like rates compare.
RATE_TOLERANCE = 0.1
# On a full core each side gets half of it whatever it costs, which pulls their ratio towards 1.
FULLEST_CORE = 0.85


@dataclass(frozen=True)
class Window:
    actions_per_s: float
    cpu_us: float  # an action


@dataclass(frozen=True)
class Method:
    tables: int
    seconds: float
    rounds: int
    in_turn: bool
    release: Path  # its unpacked files
    core: int | None  # the one that the generators share


def command_of(name: str, bench: Bench, tables: int) -> list[str]:
    url, (low, high) = bench.server.url, THINK_MS
    if name == FLOOR:
        return [sys.executable, str(RIVALS / "floor.py"), url, str(tables), str(low), str(high)]
    if name in LOCUSTFILES:
        flags = f"--headless --only-summary -H {url} -u {tables} -r {tables} -t 10m --think-ms {low} {high}"
        return [sys.executable, "-m", "locust", "-f", str(RIVALS / LOCUSTFILES[name]), *flags.split()]
    if name == K6:
        flags = f"--vus {tables} --duration 10m -e TARGET={url} -e THINK_LOW={low} -e THINK_HIGH={high}"
        quiet = ["--quiet", "--no-usage-report", "--address="]
        return ["k6", "run", *quiet, *flags.split(), str(RIVALS / "k6.js")]
    flags = f"--tables {tables} --think {low}ms-{high}ms --duration 10m --strategy easy --audit 0"
    return bench.steady(*flags.split(), *(["--no-live-checks"] if name == UNCHECKED else []))[0]


def variables_of(name: str, bench: Bench, release: Path) -> dict[str, str]:
    """The release has a cache of its own, since it would refuse one of a newer format."""
    if name == RELEASED:
        return {"PYTHONPATH": str(release), "ROOMS_HARNESS_CACHE": str(bench.scratch / "released-cache")}
    return {"PYTHONPATH": str(CHECKOUT)}


def unpack(commit: str, folder: Path) -> None:
    archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        raise SystemExit(f"{commit} cannot be unpacked: {archive.stderr.decode(errors='replace').strip()}")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    # Were the installed package to win, the checkout would be compared with itself and always pass.
    ask = [sys.executable, "-P", "-c", "import harness; print(harness.__file__)"]
    found = subprocess.check_output(ask, env=os.environ | {"PYTHONPATH": str(folder)}, text=True).strip()
    if not Path(found).is_relative_to(folder):
        raise SystemExit(f"the release would run from {found}, and not from {folder}")


def set_a_core_aside() -> int | None:
    """Moves this process, and so the stand-ins that it starts, off one core. Only Linux can."""
    if not hasattr(os, "sched_setaffinity") or len(cores := os.sched_getaffinity(0)) < 2:
        return None
    os.sched_setaffinity(0, cores - {max(cores)})
    return max(cores)


@contextmanager
def children_on(core: int | None) -> Iterator[None]:
    """A process inherits its cores from the one that starts it."""
    if core is None:
        yield
        return
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {core})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


def rooms_open(bench: Bench) -> float:
    with urlopen(bench.server.metrics_url, timeout=10) as answer:
        return float(re.findall(rb"^tohe_rooms_open (\S+)", answer.read(), re.MULTILINE)[0])


class Side:
    """One contender while it plays."""

    def __init__(self, name: str, bench: Bench, method: Method, held: ExitStack) -> None:
        self._name, self._bench = name, bench
        # The rivals leave their rooms behind, with no timer running.
        self._rooms = rooms_open(bench) + method.tables
        command, variables = command_of(name, bench, method.tables), variables_of(name, bench, method.release)
        with children_on(method.core):
            self._process = held.enter_context(bench.running(command, variables))

    def await_play(self) -> None:
        with self._bench.explaining():
            watch(self._process, lambda: rooms_open(self._bench) >= self._rooms, START_S)

    def begin(self) -> None:
        root = psutil.Process(self._process.pid)
        self._family = [root, *root.children(recursive=True)]
        self._before = self._reading()

    def end(self) -> Window:
        with self._bench.explaining():
            if self._process.poll() is not None:
                raise RuntimeError(f"{self._name} did not play through the window")
            elapsed, cpu_s, actions = (a - b for a, b in zip(self._reading(), self._before, strict=True))
            if not actions:
                raise RuntimeError(f"{self._name} had no action accepted")
        return Window(actions / elapsed, cpu_s / actions * 1e6)

    def _reading(self) -> tuple[float, float, int]:
        cpu_s = sum(times.user + times.system for times in (it.cpu_times() for it in self._family))
        return time.monotonic(), cpu_s, stored_actions(self._bench.server.data)


def measure(entries: Sequence[tuple[str, Bench]], method: Method) -> list[Window]:
    """Plays them all at once, in new processes: one process keeps its own luck for as long as it lives."""
    with ExitStack() as held:
        sides = [Side(name, bench, method, held) for name, bench in entries]
        for side in sides:
            side.await_play()
        time.sleep(SETTLE_S)
        for side in sides:
            side.begin()
        time.sleep(method.seconds)
        return [side.end() for side in sides]


def paired_rounds(names: tuple[str, str], method: Method) -> list[list[Window]]:
    """The sides swap their stand-ins and their order of starting after each round."""
    rounds = []
    with open_bench() as first, open_bench() as second:
        for number in range(method.rounds):
            order = -1 if number % 2 else 1
            entries = list(zip(names[::order], (first, second), strict=True))
            groups = [[it] for it in entries] if method.in_turn else [entries]
            over, under = pair = [it for group in groups for it in measure(group, method)][::order]
            rounds.append(pair)
            print(
                f"round {number + 1:<3}{row(names, pair)}ratio {over.cpu_us / under.cpu_us:.3f}", flush=True
            )
    return rounds


def median_of(windows: Sequence[Window]) -> Window:
    return Window(
        statistics.median(it.actions_per_s for it in windows), statistics.median(it.cpu_us for it in windows)
    )


def judge(names: tuple[str, str], rounds: list[list[Window]], shared_core: bool) -> bool:
    one, other = medians = [median_of(side) for side in zip(*rounds, strict=True)]
    print(f"median   {row(names, medians)}")
    what = f"CPU an action, {' / '.join(names)}"
    if abs(one.actions_per_s / other.actions_per_s - 1) > RATE_TOLERANCE:
        print(f"{what}: not compared, as their rates differ; try fewer --tables")
        return False
    if shared_core and (used := sum(it.cpu_us * it.actions_per_s for it in medians) / 1e6) > FULLEST_CORE:
        print(f"{what}: not compared, as the two used {used:.0%} of their core; try fewer --tables")
        return False
    ratio = Ratio.of([over.cpu_us / under.cpu_us for over, under in rounds])
    print(f"{what}: {ratio}")
    if names not in GOALS:
        return ratio.low <= 1 <= ratio.high
    if not GOALS[names]:
        return True
    reached = goal(what, ratio.mean, **GOALS[names])
    if any(ratio.low < bound < ratio.high for bound in GOALS[names].values()):
        print("The goal lies within the interval, so another run may say otherwise; try more --rounds")
    return reached


def row(names: Sequence[str], windows: Sequence[Window]) -> str:
    return "".join(
        f"{name} {it.cpu_us:4.0f} µs at {it.actions_per_s:4.0f} a second   "
        for name, it in zip(names, windows, strict=True)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=30, help="of each side (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=10, help="of each ratio (default: %(default)s)")
    parser.add_argument("--seconds", type=float, default=6, help="of a window (default: %(default)s)")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", nargs="+", choices=CONTENDERS, default=CONTENDERS, help="ratios among these")
    which.add_argument("--same", choices=CONTENDERS, help="one against itself, which shows the noise")
    parser.add_argument("--release", default=RELEASE, metavar="COMMIT", help="default: %(default)s")
    parser.add_argument("--in-turn", action="store_true", help="one side after the other, on any core")
    flags = parser.parse_args()
    pairs = [(flags.same, flags.same)] if flags.same else [it for it in GOALS if set(it) <= set(flags.only)]
    playing = {name for pair in pairs for name in pair}
    if not pairs:
        parser.error(f"--only names no ratio; they are {', '.join(' / '.join(it) for it in GOALS)}")
    if flags.rounds < 2 or flags.tables < 1 or not flags.seconds > 0:
        parser.error("an interval needs 2 or more --rounds, and --tables and --seconds must be above 0")
    if K6 in playing and not shutil.which("k6"):
        parser.error("k6 is not on PATH: install it, or name the other contenders with --only")
    with tempfile.TemporaryDirectory() as release:
        if RELEASED in playing:
            unpack(flags.release, Path(release))
        core = None if flags.in_turn else set_a_core_aside()
        method = Method(flags.tables, flags.seconds, flags.rounds, flags.in_turn, Path(release), core)
        reached = [judge(pair, paired_rounds(pair, method), core is not None) for pair in pairs]
    return int(not all(reached))


if __name__ == "__main__":
    sys.exit(main())
