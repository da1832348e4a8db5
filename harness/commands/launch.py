"""Runs Locust as a child, reads its updates, and makes sure that it ends."""

import operator
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from harness.base.errors import CannotStart, ExitCode, MachineLimit
from harness.formats.folder import RunFolder
from harness.formats.summary import Summary
from harness.master.updates import LAUNCH_VARIABLE, Began, Ended, Launch, NotStarted, Update, decode_update
from harness.outputs.files import write_outputs

# After a second Ctrl-C, for the master to write what it has.
IMPATIENT_S = 3.0
# From the verdict, or a first signal, to Locust's exit, which includes the wait for a last scrape.
EXIT_S = 60.0
LOG_TAIL_BYTES = 200_000


def locust_command(locustfile: Path, *flags: str) -> list[str]:
    return [
        sys.executable,
        "-P",
        "-m",
        "harness.bridge.run_locust",
        "-f",
        str(locustfile),
        "--only-summary",
        *flags,
    ]


def locust_environment() -> dict[str, str]:
    """Without the variables by which Locust would override our flags."""
    return {name: value for name, value in os.environ.items() if not name.startswith("LOCUST_")}


def launch(
    command: Sequence[str],
    flags: Mapping[str, Any],
    scenario: str,
    extra_flags: tuple[str, ...],
    show: Callable[[Update], None],
) -> Ended:
    """Raises CannotStart if no run began. A master that was killed ends its run at the last checkpoint."""
    updates_in, updates_out = os.pipe()
    passed = Launch(dict(flags), scenario, extra_flags, updates_out, os.getpid())
    with tempfile.TemporaryFile() as log, os.fdopen(updates_in, "rb", buffering=0) as updates:
        # The master ends the run when its input closes or gets a byte, so it does not outlive this process.
        locust = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=[updates_out],
            env=locust_environment() | {LAUNCH_VARIABLE: msgspec.json.encode(passed).decode()},
            start_new_session=True,
        )
        os.close(updates_out)
        heard: dict[type, Any] = {}
        with _passing_signals_to(locust) as signals:
            try:
                for item in _hear(locust, updates, signals):
                    heard[type(item)] = item
                    show(item)
            finally:
                _end(locust)
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            return _outcome(heard, log.read(), interrupted=bool(signals))


@contextmanager
def _passing_signals_to(locust: subprocess.Popen[bytes]) -> Iterator[list[float]]:
    """Yields the times of the signals so far."""
    times: list[float] = []

    def pass_on(*_: object) -> None:
        times.append(time.monotonic())
        if locust.stdin is not None:
            with suppress(OSError, ValueError):
                os.write(locust.stdin.fileno(), b"!")

    before = {
        number: signal.signal(number, pass_on) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield times
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _hear(locust: subprocess.Popen[bytes], updates: IO[bytes], signals: list[float]) -> Iterator[Update]:
    unread, give_up_at = b"", float("inf")
    while time.monotonic() < min([give_up_at, *map(operator.add, signals, (EXIT_S, IMPATIENT_S))]):
        # Forked workers hold the pipe open too, so its end does not mark the master's.
        exited = locust.poll() is not None
        chunk = updates.read(65536) if select.select([updates], [], [], 0 if exited else 0.2)[0] else None
        if exited and not chunk:
            return
        if chunk == b"":
            with suppress(subprocess.TimeoutExpired):
                locust.wait(0.2)
        *lines, unread = (unread + (chunk or b"")).split(b"\n")
        for item in map(decode_update, lines):
            if isinstance(item, Ended | NotStarted):
                give_up_at = time.monotonic() + EXIT_S
            yield item


def _end(locust: subprocess.Popen[bytes]) -> None:
    """Engines and the guardian have sessions of their own, and end when their pipes close."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(locust.pid, signal.SIGKILL)
    locust.communicate()


def _outcome(heard: Mapping[type, Any], log: bytes, interrupted: bool) -> Ended:
    if (ended := heard.get(Ended)) is None and (began := heard.get(Began)) is not None:
        ended = Ended(began.folder, _close_killed_run(RunFolder(Path(began.folder))))
    if isinstance(ended, Ended):
        with suppress(OSError):
            RunFolder(Path(ended.folder)).log("locust.log").write_bytes(log)
        return ended
    text = log.decode(errors="replace").strip()
    if (refusal := heard.get(NotStarted)) is not None:
        if refusal.exit_code == ExitCode.CRASHED:
            raise RuntimeError(f"{refusal.message}\n{text}")
        raise (MachineLimit if refusal.machine_limit else CannotStart)(refusal.message)
    if interrupted:
        raise CannotStart("the run did not start: it was interrupted")
    # A locustfile that does not load is the user's to mend.
    lines = text.splitlines() or ["it said nothing"]
    where = [line.strip() for line in lines if line.lstrip().startswith('File "')][-1:]
    raise CannotStart(f"Locust did not start the run: {' at '.join([lines[-1], *where])}")


def _close_killed_run(folder: RunFolder) -> Summary:
    summary = folder.read_summary()
    with suppress(OSError):
        folder.write_summary(summary, final=True)
        write_outputs(folder, summary)
    return summary
