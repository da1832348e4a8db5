"""What the speed benchmarks share: a stand-in, a generator as a process, intervals and goals."""

import math
import os
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from harness.formats.folder import RunFolder
from harness.formats.summary import Summary
from harness.target.embedded import EmbeddedStandIn

STOP_S = 70
LONGEST_RUN_S = 900
POLL_S = 0.25
# Student's t for a 95% interval, by degrees of freedom. One in between takes the wider value before it.
T_95 = {1: 12.71, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57, 6: 2.45, 7: 2.36, 9: 2.26, 11: 2.2, 15: 2.13, 30: 2.04}


@contextmanager
def started(
    command: Sequence[str], folder: Path, log: Path, variables: Mapping[str, str]
) -> Iterator[subprocess.Popen[bytes]]:
    """Runs the command with an identity cache of its own, and ends it as Ctrl-C would."""
    env = os.environ | {"ROOMS_HARNESS_CACHE": str(folder / "cache"), **variables}
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    try:
        yield process
    finally:
        process.send_signal(signal.SIGINT)
        try:
            process.wait(STOP_S)
        finally:
            process.kill()


@dataclass(frozen=True)
class Bench:
    server: EmbeddedStandIn
    scratch: Path

    def steady(self, *flags: str, target: str | None = None) -> tuple[list[str], RunFolder]:
        """The command of a `steady` run, and where its results will be."""
        out = Path(tempfile.mkdtemp(prefix="run-", dir=self.scratch))
        places = ["--target", target or self.server.url, "--out", str(out)]
        return [sys.executable, "-m", "harness", "run", "steady", *places, *flags], RunFolder(out)

    @property
    def _log(self) -> Path:
        return self.scratch / "generator.log"

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Ends a failed measurement with the output of this bench's generator."""
        try:
            yield
        except RuntimeError as error:
            raise SystemExit(f"{error}\n{self._log.read_text(errors='replace')[-4000:]}") from None

    @contextmanager
    def running(
        self, command: Sequence[str], variables: Mapping[str, str] | None = None
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Shows the command's output if the measurement fails."""
        with started(command, self.scratch, self._log, variables or {}) as process, self.explaining():
            yield process

    def play(self, command: Sequence[str], folder: RunFolder) -> Summary:
        """Runs to the end. A run that does not pass measures nothing."""
        with self.running(command) as process:
            if code := process.wait(LONGEST_RUN_S):
                raise RuntimeError(f"the run ended with exit {code}")
        return folder.read_summary()


@contextmanager
def open_bench(*stand_in_flags: str) -> Iterator[Bench]:
    # A shell's background job ignores Ctrl-C. Its children would inherit that, and could not be stopped.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(EmbeddedStandIn(list(stand_in_flags), Path(scratch, "stand-in.log"))) as server,
    ):
        server.start()
        yield Bench(server, Path(scratch))


def watch(process: subprocess.Popen[bytes], done: Callable[[], bool], timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    while not done():
        if process.poll() is not None:
            raise RuntimeError(f"the generator ended early, with exit {process.returncode}")
        if time.monotonic() > deadline:
            raise RuntimeError(f"the generator was not ready after {timeout_s:g} s")
        time.sleep(POLL_S)


@dataclass(frozen=True)
class Ratio:
    """The geometric mean of some ratios, and its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, ratios: Sequence[float]) -> "Ratio":
        """Needs two or more. Logarithms make the answer the same whichever side is the numerator."""
        logs = [math.log(it) for it in ratios]
        t = T_95[max(freedom for freedom in T_95 if freedom < len(logs))]
        mean, margin = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
        return cls(math.exp(mean), math.exp(mean - margin), math.exp(mean + margin))

    def __str__(self) -> str:
        return f"{self.mean:.3f}, 95% interval {self.low:.3f} to {self.high:.3f}"


def goal(what: str, value: float, least: float | None = None, most: float | None = None) -> bool:
    """Prints a figure beside its goal, and answers whether it was reached."""
    reached = (least is None or value >= least) and (most is None or value <= most)
    bounds = [f"{words} {it:g}" for words, it in (("at least", least), ("at most", most)) if it is not None]
    print(f"{what}: {value:.2f} (goal: {' and '.join(bounds)}; {'reached' if reached else 'NOT reached'})")
    return reached
