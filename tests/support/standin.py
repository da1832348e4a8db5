"""Runs the real stand-in process for a test."""

import os
import re
import select
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from tests.support.cli import seeded

ROOT = Path(__file__).parents[2]
START_TIMEOUT_S = 60
LISTENING = re.compile(r"stand-in listening on (\S+:(\d+)) metrics on (\S+:(\d+)/metrics)\n")


class StandIn:
    """`url`, `metrics_url`, `data` and `process` describe the server; `errors()` is its stderr so far."""

    def __init__(self, tmp_path, args, env):
        folder = Path(tempfile.mkdtemp(prefix="standin-", dir=tmp_path))
        self.data = folder / "data"
        self.process = None
        self._log = folder / "stderr.txt"
        self._args = seeded(args)
        self._env = {**os.environ, **{name: str(value) for name, value in (env or {}).items()}}
        self._port = self._metrics_port = "0"

    def restart(self):
        """Starts the server on the same ports and data. One that still runs is killed first."""
        self.kill()
        own = ["--port", self._port, "--metrics-port", self._metrics_port, "--data", str(self.data)]
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "harness.standin", *own, *self._args],
                cwd=ROOT,
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        readable, _, _ = select.select([self.process.stdout], [], [], START_TIMEOUT_S)
        listening = LISTENING.fullmatch(self.process.stdout.readline() if readable else "")
        assert listening, f"the stand-in did not start: {self.errors()}"
        self.url, self._port, self.metrics_url, self._metrics_port = listening.groups()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait(START_TIMEOUT_S)
            self.process.stdout.close()

    def errors(self):
        return self._log.read_text()


@contextmanager
def running_standin(tmp_path, *args, env=None):
    standin = StandIn(tmp_path, args, env)
    try:
        standin.restart()
        yield standin
    finally:
        standin.kill()
