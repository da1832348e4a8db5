"""A small process that does one last duty for us if we die, by `kill -9` too.

It sits in its own session and reads a pipe. Each line replaces its duty; the end of the pipe sets it off.
"""

import json
import os
import pkgutil
import select
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec

from harness.base.errors import CannotStart

_Arguments = ParamSpec("_Arguments")
_PARENT_POLL_S = 0.5


class Guardian:
    def __init__(self) -> None:
        self._dismissed = False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            # Whoever reads our output must see it end when we do.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def assign(
        self, duty: Callable[_Arguments, object], *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> None:
        """`duty` is a module-level function, and its arguments must survive JSON."""
        if self._dismissed:
            raise CannotStart("the run is ending")
        self._send([f"{duty.__module__}:{duty.__name__}", args, kwargs])

    def relieve(self) -> None:
        if not self._dismissed:
            self._send(None)

    def dismiss(self) -> None:
        """Ends the guardian with its duty undone. Later `assign` calls fail, so nothing starts unguarded."""
        self._dismissed = True
        self._process.kill()
        self._process.wait()
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.close()

    def _send(self, order: object) -> None:
        assert self._process.stdin
        # If somebody ended the guardian, our own clean-up still works.
        with suppress(BrokenPipeError):
            self._process.stdin.write(json.dumps(order).encode() + b"\n")
            self._process.stdin.flush()


def _last_order(parent: int) -> bytes:
    order, unfinished = b"null", b""
    while True:
        # A fork of the parent can hold the pipe open after the parent has gone.
        orphaned = os.getppid() != parent
        if select.select([0], [], [], 0 if orphaned else _PARENT_POLL_S)[0]:
            chunk = os.read(0, 65536)
            if not chunk:
                return order
            *lines, unfinished = (unfinished + chunk).split(b"\n")
            order = lines[-1] if lines else order
        elif orphaned:
            return order


def _stand_guard(parent: int) -> None:
    if order := json.loads(_last_order(parent)):
        duty, args, kwargs = order
        pkgutil.resolve_name(duty)(*args, **kwargs)


if __name__ == "__main__":
    _stand_guard(int(sys.argv[1]))
