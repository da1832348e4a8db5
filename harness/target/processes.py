"""Child processes that a guardian can find again, and never mistakes for a later owner of the same id."""

import os
import signal
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import IO

import psutil

from botclients.text import QUOTE_LIMIT, printable

Identity = tuple[int, float]  # a process id, and when that process began

_POLL_S = 0.01
_KILL_WAIT_S = 10.0
_TAIL_BYTES = 4096
_GATE = ("/bin/sh", "-c", 'read -r go && exec "$@" </dev/null', "sh")


def wait_until(condition: Callable[[], object], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(_POLL_S)
    return True


def spawn(
    command: Sequence[str], output: IO[bytes], env: Mapping[str, str], announce: Callable[[Identity], None]
) -> subprocess.Popen[bytes]:
    """Starts `command` in its own session, but only after `announce`: if we die first, it never runs."""
    process = subprocess.Popen(
        [*_GATE, *command],
        stdin=subprocess.PIPE,
        stdout=output,
        stderr=subprocess.STDOUT,
        env={**os.environ, **env},
        start_new_session=True,
    )
    assert process.stdin
    with process.stdin as gate:
        announce(identify(process.pid))
        gate.write(b"\n")
    return process


def last_line(output: IO[bytes], limit: int = QUOTE_LIMIT) -> str:
    """Returns the last line that a process wrote to `output`, fit for a message."""
    size = os.fstat(output.fileno()).st_size
    tail = os.pread(output.fileno(), _TAIL_BYTES, max(0, size - _TAIL_BYTES))
    lines = tail.decode(errors="replace").strip().splitlines()
    return printable(lines[-1].strip(), limit) if lines else "no output"


def identify(pid: int) -> Identity:
    began = psutil.Process(pid).create_time()
    # Linux counts from boot, so this form holds still when the wall clock is set.
    return pid, round(began - psutil.boot_time() if psutil.LINUX else began, 2)


def is_running(identity: Identity) -> bool:
    pid, began = identity
    try:
        return identify(pid)[1] == began and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def kill_process(identity: Identity) -> None:
    if is_running(identity):
        with suppress(ProcessLookupError):
            os.kill(identity[0], signal.SIGKILL)


def kill_group(identity: Identity) -> None:
    """Kills a spawned process, frozen or not, with its children."""
    if is_running(identity):
        with suppress(ProcessLookupError):
            os.killpg(identity[0], signal.SIGKILL)
        wait_until(lambda: not is_running(identity), _KILL_WAIT_S)
