"""Runs `release` against each bug, and counts the catches. Results are kept, so a measurement can go on."""

import json
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from harness.base.errors import ExitCode
from planted.bug import Bug
from planted.planting import environment_with

Outcome = Literal["caught", "caught under another check", "missed", "inconclusive"]

_LONGEST_RUN_S = 900
_STOP_S = 70
_POLL_S = 0.1


@dataclass(frozen=True)
class Result:
    name: str
    outcome: Outcome
    broken: list[str]
    exit_code: int
    seconds: float

    def __str__(self) -> str:
        detail = ", ".join(self.broken) or f"exit {self.exit_code}"
        return f"{self.name}: {self.outcome} ({detail}), {self.seconds:.0f} s"


def outcome_of(bug: Bug, exit_code: int, broken: Sequence[str]) -> Outcome:
    if exit_code == ExitCode.FAIL and broken:
        return "caught under another check" if set(broken).isdisjoint(bug.checks) else "caught"
    return "missed" if exit_code == ExitCode.PASS else "inconclusive"


class Measurement:
    def __init__(self, out: Path) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out = out.resolve()
        self._file = out / "results.jsonl"
        lines = self._file.read_text().splitlines() if self._file.exists() else []
        # A later line for the same bug replaces an earlier one.
        self.results = {it["name"]: Result(**it) for it in map(json.loads, lines)}
        self._writing = threading.Lock()
        self._interrupted = threading.Event()

    def take(self, bugs: Sequence[Bug], at_once: int) -> None:
        with ThreadPoolExecutor(at_once) as pool:
            try:
                list(pool.map(self._measure, bugs))
            except BaseException:
                self._interrupted.set()
                raise

    def _measure(self, bug: Bug) -> None:
        folder = self._out / bug.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        began = time.monotonic()
        exit_code = self._run(bug, folder)
        if self._interrupted.is_set():
            return
        broken = _broken_checks(folder / "run" / "summary.json")
        seconds = round(time.monotonic() - began, 1)
        result = Result(bug.name, outcome_of(bug, exit_code, broken), broken, exit_code, seconds)
        with self._writing, self._file.open("a") as file:
            self.results[bug.name] = result
            file.write(f"{json.dumps(asdict(result))}\n")
            print(result, flush=True)

    def _run(self, bug: Bug, folder: Path) -> int:
        """`release` starts a stand-in of its own, at the short timers, which inherits the environment."""
        command = [sys.executable, "-m", "harness", "run", "release", "--fail-fast", "--stand-in"]
        with tempfile.TemporaryDirectory() as cache, (folder / "output.log").open("wb") as output:
            process = subprocess.Popen(
                [*command, "--out", str(folder / "run")],
                cwd=folder,
                env=environment_with(bug, folder / "sources") | {"ROOMS_HARNESS_CACHE": cache},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,  # Ctrl-C must not end a run before it is known not to count.
            )
            deadline = time.monotonic() + _LONGEST_RUN_S
            while process.poll() is None and time.monotonic() < deadline:
                if self._interrupted.wait(_POLL_S):
                    break
            process.send_signal(signal.SIGINT)
            try:
                return process.wait(_STOP_S)
            except subprocess.TimeoutExpired:
                process.kill()
                return process.wait()


def _broken_checks(path: Path) -> list[str]:
    """A check that only warns does not fail a run, so it catches nothing."""
    if not path.exists():
        return []
    summary = json.loads(path.read_text())
    return sorted(summary["violations"].keys() - set(summary["allowed"]))


def score(name: str, bugs: Sequence[Bug], results: Mapping[str, Result]) -> str:
    taken = [results[bug.name] for bug in bugs if bug.name in results]
    times = [result.seconds for result in taken if result.outcome == "caught"]
    words = f"{name}: {len(times)} of {len(taken)} caught ({len(times) / len(taken):.1%})"
    if times:
        words += f", in a median of {statistics.median(times):.0f} s"
    for outcome in ("caught under another check", "missed", "inconclusive"):
        if names := [result.name for result in taken if result.outcome == outcome]:
            words += f"\n  {len(names)} {outcome}: {' '.join(names)}"
    return words
