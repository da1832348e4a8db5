"""The processes that a run starts for itself, and may stop, freeze and start again."""

import signal
import socket
import subprocess
import sys
from pathlib import Path
from typing import IO

from harness.base.errors import CannotStart
from harness.target.guardian import Guardian
from harness.target.processes import kill_group, last_line, spawn, wait_until

HOST = "127.0.0.1"
START_TIMEOUT_S = 60.0
_CLOSE_TIMEOUT_S = 2.0


class OwnProcess:
    """`start` again after the process has ended brings it back at the same address."""

    def __init__(self, name: str, log: Path) -> None:
        self.name = name
        self.log = log
        self.url = ""
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def process(self) -> subprocess.Popen[bytes]:
        assert self._process, f"{self.name} has not been started"
        return self._process

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Returns once it answers."""
        if self.running:
            return
        try:
            self.log.parent.mkdir(parents=True, exist_ok=True)
            output = self.log.open("a+b")
        except OSError as error:
            raise CannotStart(f"{self.name}'s log {self.log} cannot be written: {error.strerror}") from None
        with output:
            self._launch(output)
            if not self.running:
                raise CannotStart(f"{self.name} did not start: {last_line(output)}")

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

    def _launch(self, output: IO[bytes]) -> None:
        """Starts the process, and waits until it answers or has ended."""
        raise NotImplementedError


class EmbeddedService(OwnProcess):
    """The stand-in's `store`, or a `relay` in front of it."""

    def __init__(self, service: str, port: int, log: Path, *arguments: str) -> None:
        super().__init__(f"the stand-in's {service}", log)
        self.address = f"{HOST}:{port}"
        self.url = f"http://{self.address}" if service == "relay" else self.address
        self._port = port
        self._command = [sys.executable, "-P", "-m", "harness.standin.services", service, *arguments]
        self._command += ["--host", HOST, "--port", str(port)]
        self._guardian = Guardian()

    def close(self) -> None:
        super().close()
        self._guardian.dismiss()

    def _launch(self, output: IO[bytes]) -> None:
        self._process = spawn(self._command, output, {}, lambda it: self._guardian.assign(kill_group, it))
        if not wait_until(lambda: not self.running or self._listens(), START_TIMEOUT_S):
            self.stop(0)

    def _listens(self) -> bool:
        with socket.socket() as client:
            return client.connect_ex((HOST, self._port)) == 0
