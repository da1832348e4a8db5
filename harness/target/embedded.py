"""The stand-in as a process of this run, at an address that outlives its restarts."""

import os
import random
import shutil
import socket
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from types import MappingProxyType
from typing import IO

from harness.base.errors import (
    EMBEDDED,
    STAND_IN_AT_LIMIT,
    STAND_IN_DISK_FAILED,
    STAND_IN_GAME_FAILED,
    CannotStart,
)
from harness.base.shipped import IMPORT_PATH
from harness.target.guardian import Guardian
from harness.target.link import Link
from harness.target.own_process import HOST, START_TIMEOUT_S, OwnProcess
from harness.target.probe import HEALTH_PATH
from harness.target.processes import Identity, kill_group, last_line, spawn, wait_until

# Below the ports that Linux and macOS give to outgoing connections by default.
_PORTS = range(20000, 32768)
_PORT_TRIES = 200
_LONGEST_MISTAKE = 2000


class EmbeddedStandIn(OwnProcess):
    """`start` again after the process has ended brings it back on the same ports and data."""

    def __init__(
        self, arguments: Sequence[str], log: Path, env: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        super().__init__("the stand-in", log)
        self._env = {IMPORT_PATH: os.pathsep.join(sys.path), EMBEDDED: "1", **env}
        with ExitStack() as held:
            port, metrics_port = reserve_port(held), reserve_port(held)
            self._guardian = Guardian()
            held.callback(self._guardian.dismiss)
            try:
                self.data = Path(tempfile.mkdtemp(prefix="rooms-stand-in-"))
            except OSError as error:
                raise CannotStart(f"the stand-in's data folder cannot be made: {error.strerror}") from None
            held.callback(_clear_away, None, str(self.data))
            self._guard(None)
            self._held = held.pop_all()
        self.url = f"http://{HOST}:{port}"
        self.metrics_url = f"http://{HOST}:{metrics_port}/metrics"
        self._command = [sys.executable, "-P", "-m", "harness.standin", *arguments, "--host", HOST]
        self._command += ["--port", str(port), "--metrics-port", str(metrics_port), "--data", str(self.data)]

    @property
    def disk_failed(self) -> bool:
        """Whether its process has ended because the disk was full, failing or read-only."""
        return self._process is not None and self._process.poll() == STAND_IN_DISK_FAILED

    @property
    def limit_met(self) -> str | None:
        """Its last words, if its process has ended at another limit of this machine."""
        return self._last_words(STAND_IN_AT_LIMIT, "a limit of this machine, which its log would name")

    @property
    def game_mistake(self) -> str | None:
        """Its last words, if its process has ended because a game of the user's made a mistake."""
        return self._last_words(
            STAND_IN_GAME_FAILED, "the game has a mistake, which the stand-in's log would name"
        )

    def _last_words(self, exit_code: int, unread: str) -> str | None:
        if self._process is None or self._process.poll() != exit_code:
            return None
        with suppress(OSError), self.log.open("rb") as output:
            return last_line(output, _LONGEST_MISTAKE)
        return unread

    def close(self) -> None:
        super().close()
        self._held.close()

    def _launch(self, output: IO[bytes]) -> None:
        self._process = spawn(self._command, output, self._env, self._guard)
        with closing(Link(self.url, None)) as link:
            if not wait_until(lambda: not self.running or _is_healthy(link), START_TIMEOUT_S):
                self.stop(0)
                raise CannotStart(f"the stand-in was not healthy after {START_TIMEOUT_S:g} s: see {self.log}")
        if self.disk_failed:
            # Its own line may be missing, if the log is on the same disk.
            raise CannotStart(
                f"the stand-in cannot write its database in {self.data}: the disk is full, failing or "
                "read-only; free some space, or set TMPDIR to a folder on another disk"
            )

    def _guard(self, process: Identity | None) -> None:
        self._guardian.assign(_clear_away, process, str(self.data))


def _clear_away(process: Identity | None, folder: str) -> None:
    if process:
        kill_group(process)
    shutil.rmtree(folder, ignore_errors=True)


def _is_healthy(link: Link) -> bool:
    try:
        return link.get(HEALTH_PATH, 2.0).status == 200
    except OSError:
        return False


def reserve_port(held: ExitStack) -> int:
    """A port that no reconnecting client is given as its own end while the server is down."""
    for port in random.SystemRandom().sample(_PORTS, _PORT_TRIES):
        holder = held.enter_context(socket.socket())
        try:
            holder.bind((HOST, port))
        except OSError:
            holder.close()
            continue
        if sys.platform == "linux":
            # Bound but not listening, it refuses connections and keeps out other runs, and clients too where
            # their port range was widened. Set after the bind, this lets only a server share the port.
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        else:
            holder.close()
        return port
    raise CannotStart(f"no free port for the stand-in from {_PORTS[0]} to {_PORTS[-1]}")
