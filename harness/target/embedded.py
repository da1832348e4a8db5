"""The stand-in as a process of this run, at an address that outlives its restarts."""

import random
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from types import MappingProxyType

from harness.base.errors import STAND_IN_DISK_FAILED, CannotStart
from harness.target.guardian import Guardian
from harness.target.link import Link
from harness.target.probe import HEALTH_PATH
from harness.target.processes import Identity, kill_group, last_line, spawn, wait_until

_HOST = "127.0.0.1"
_START_TIMEOUT_S = 60.0
_CLOSE_TIMEOUT_S = 2.0
# Below the ports that Linux and macOS give to outgoing connections by default.
_PORTS = range(20000, 32768)
_PORT_TRIES = 200


class EmbeddedStandIn:
    """`start` again after the process has ended brings it back on the same ports and data."""

    def __init__(
        self, arguments: Sequence[str], log: Path, env: Mapping[str, str] = MappingProxyType({})
    ) -> None:
        self.log = log
        self._env = env
        self._process: subprocess.Popen[bytes] | None = None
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
        self.url = f"http://{_HOST}:{port}"
        self.metrics_url = f"http://{_HOST}:{metrics_port}/metrics"
        self._command = [sys.executable, "-P", "-m", "harness.standin", *arguments, "--host", _HOST]
        self._command += ["--port", str(port), "--metrics-port", str(metrics_port), "--data", str(self.data)]

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process, "the stand-in has not been started"
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    @property
    def disk_failed(self) -> bool:
        """Whether its process has ended because the disk was full, failing or read-only."""
        return self._process is not None and self._process.poll() == STAND_IN_DISK_FAILED

    def start(self) -> None:
        """Returns once it is healthy."""
        if self.running:
            return
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            output = self.log.open("a+b")
        except OSError as error:
            raise CannotStart(f"the stand-in's log {self.log} cannot be written: {error.strerror}") from None
        with output, closing(Link(self.url, None)) as link:
            self._process = spawn(self._command, output, self._env, self._guard)
            if not wait_until(lambda: not self.running or _is_healthy(link), _START_TIMEOUT_S):
                self.stop(0)
                raise CannotStart(
                    f"the stand-in was not healthy after {_START_TIMEOUT_S:g} s: see {self.log}"
                )
            if self.disk_failed:
                # Its own line may be missing, if the log is on the same disk.
                raise CannotStart(
                    f"the stand-in cannot write its database in {self.data}: the disk is full, failing or "
                    "read-only; free some space, or set TMPDIR to a folder on another disk"
                )
            if not self.running:
                raise CannotStart(f"the stand-in did not start: {last_line(output)}")

    def stop(self, timeout_s: float) -> bool:
        """SIGTERM, then SIGKILL after the timeout, as Docker does. False if it came to the kill."""
        self.process.terminate()
        self.process.send_signal(signal.SIGCONT)
        if wait_until(lambda: not self.running, timeout_s):
            return True
        self.process.kill()
        self.process.wait()
        return False

    def close(self) -> None:
        if self.running:
            self.stop(_CLOSE_TIMEOUT_S)
        self._held.close()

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
            holder.bind((_HOST, port))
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
