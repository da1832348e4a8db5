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
from harness.base.signals import handling_signals
from harness.formats.folder import SUMMARY, RunFolder
from harness.formats.summary import Ground, Reason, Summary
from harness.master.updates import LAUNCH_VARIABLE, Began, Ended, Launch, NotStarted, Update, decode_update
from harness.outputs.files import write_outputs

# After a second Ctrl-C, for the master to write what it has.
IMPATIENT_S = 3.0
# From the verdict, or a first signal, to Locust's exit, which includes the wait for a last scrape.
EXIT_S = 60.0
# A master says every two seconds that it is alive, once it has loaded the scenario and has its workers.
SILENCE_S = 30.0
FIRST_WORD_S = 120.0
# After its summary it makes the report, in silence. That of a whole day takes some 20 s of a core.
REPORT_S = 300.0
POLL_S = 0.2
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
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LOCUST_")}
    # What the children print goes to a log, so the terminal's encoding must not make a print fail.
    return kept | {"PYTHONIOENCODING": "utf-8:backslashreplace"}


def launch(
    command: Sequence[str],
    flags: Mapping[str, Any],
    scenario: str,
    extra_flags: tuple[str, ...],
    show: Callable[[Update], None],
    workers_wait_s: float = 0,
    is_pointless: Callable[[], object] = lambda: False,
) -> Ended:
    """Raises CannotStart if no run began. A master that was killed ends its run at the last checkpoint."""
    _require_text([Path.cwd(), scenario, *flags.values()])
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
        silence = None
        with _passing_signals_to(locust) as signals:
            try:
                for item in _hear(locust, updates, signals, FIRST_WORD_S + workers_wait_s):
                    heard[type(item)] = item
                    show(item)
                    if Began in heard and not signals and is_pointless():
                        _interrupt(locust, signals)
            except _Silence as error:
                silence = str(error)
            finally:
                _end(locust)
            log.seek(max(0, log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
            return _outcome(heard, log.read(), bool(signals), silence)


class _Silence(Exception):
    pass


def _require_text(values: Sequence[Any]) -> None:
    """They are stored in the results, which cannot hold bytes that the locale failed to decode."""
    for value in values:
        for text in map(str, value if isinstance(value, list) else [value]):
            try:
                text.encode()
            except UnicodeEncodeError:
                raise CannotStart(
                    f"{text!r} is not text in this locale's encoding ({sys.getfilesystemencoding()}): "
                    "rename it, or set PYTHONUTF8=1"
                ) from None


@contextmanager
def _passing_signals_to(locust: subprocess.Popen[bytes]) -> Iterator[list[float]]:
    """Yields the times of the signals so far."""
    times: list[float] = []
    with handling_signals(lambda _: _interrupt(locust, times)):
        yield times


def _interrupt(locust: subprocess.Popen[bytes], times: list[float]) -> None:
    times.append(time.monotonic())
    if locust.stdin is not None:
        with suppress(OSError, ValueError):
            os.write(locust.stdin.fileno(), b"!")


def chunks_from(child: subprocess.Popen[bytes], pipe: IO[bytes]) -> Iterator[bytes]:
    """What the child writes until it exits, and an empty chunk for each POLL_S in which it wrote nothing."""
    while True:
        # Its own children hold the pipe open too, so the pipe's end does not mark the child's.
        exited = child.poll() is not None
        chunk = pipe.read(65536) if select.select([pipe], [], [], 0 if exited else POLL_S)[0] else None
        if exited and not chunk:
            return
        if chunk == b"":
            with suppress(subprocess.TimeoutExpired):
                child.wait(POLL_S)
        yield chunk or b""


def _hear(
    locust: subprocess.Popen[bytes], updates: IO[bytes], signals: list[float], patience_s: float
) -> Iterator[Update]:
    """Silence is counted in polls, so the time for which Ctrl-Z has stopped us is none of it."""
    unread, silent_polls, started, ended = b"", 0, False, False
    summary: Path | None = None
    for chunk in chunks_from(locust, updates):
        silent_polls = 0 if chunk and not ended else silent_polls + 1
        *lines, unread = (unread + chunk).split(b"\n")
        for item in map(decode_update, lines):
            started, ended = True, ended or isinstance(item, Ended | NotStarted)
            patience_s = EXIT_S if ended else SILENCE_S
            summary = Path(item.folder, SUMMARY) if isinstance(item, Began) else summary
            yield item
        if silent_polls and not ended and summary is not None and summary.exists():
            patience_s = REPORT_S
        if silent_polls * POLL_S >= patience_s:
            raise _Silence(f"Locust's master did not answer for {patience_s:.0f} s")
        # A master that has said nothing yet has nothing to write or to leave.
        waits = (EXIT_S if started else IMPATIENT_S, IMPATIENT_S)
        if any(time.monotonic() >= it for it in map(operator.add, signals, waits)):
            return


def _end(locust: subprocess.Popen[bytes]) -> None:
    """Engines and the guardian have sessions of their own, and end when their pipes close."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(locust.pid, signal.SIGKILL)
    locust.communicate()


def _outcome(heard: Mapping[type, Any], log: bytes, interrupted: bool, silence: str | None) -> Ended:
    if (ended := heard.get(Ended)) is None and (began := heard.get(Began)) is not None:
        ended = Ended(began.folder, _close_killed_run(RunFolder(Path(began.folder)), silence))
    if isinstance(ended, Ended):
        folder = RunFolder(Path(ended.folder))
        with suppress(OSError):
            # A master that was killed, or had no descriptor left, has not written them.
            if not (folder.path / SUMMARY).exists():
                folder.write_summary(ended.summary, final=True)
                write_outputs(folder, ended.summary)
        with suppress(OSError):
            folder.log("locust.log").write_bytes(log)
        return ended
    text = log.decode(errors="replace").strip()
    if (refusal := heard.get(NotStarted)) is not None:
        if refusal.exit_code == ExitCode.CRASHED:
            raise RuntimeError(f"{refusal.message}\n{text}")
        raise (MachineLimit if refusal.machine_limit else CannotStart)(refusal.message)
    if interrupted:
        raise CannotStart("the run did not start: it was interrupted")
    if silence is not None:
        raise CannotStart(f"the run did not start: {silence}")
    # A locustfile that does not load is the user's to mend.
    lines = text.splitlines() or ["it said nothing"]
    where = [line.strip() for line in lines if line.lstrip().startswith('File "')][-1:]
    raise CannotStart(f"Locust did not start the run: {' at '.join([lines[-1], *where])}")


def _close_killed_run(folder: RunFolder, silence: str | None) -> Summary:
    summary = folder.read_summary()
    if silence is not None and not summary.complete:
        summary.typed_reasons.append(reason := Reason(Ground.GENERATOR, f"the run was cut short: {silence}"))
        summary.reasons.append(reason.text)
    if summary.complete:  # It was killed between its summary and its pages.
        with suppress(OSError):
            write_outputs(folder, summary)
    return summary
