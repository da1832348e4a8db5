"""Runs the real `rooms-harness` command as a process."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

CLI = [sys.executable, "-m", "harness"]


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str
    out: Path

    @property
    def summary(self):
        return json.loads((self.out / "summary.json").read_text())

    def __str__(self):
        return f"exit {self.code}\n{self.stdout}\n{self.stderr}"


def seeded(args):
    """Adds a seed where none is given, or a test would now and then meet a hand won at the deal."""
    words = [str(it) for it in args]
    return words if any(it.startswith("--seed") for it in words) else [*words, "--seed", "1"]


def rooms_harness(*args, cwd, timeout=150, env=None):
    done = subprocess.run(
        [*CLI, *map(str, args)],
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | (env or {}),
    )
    return Finished(done.returncode, done.stdout, done.stderr, Path(cwd, "out"))


def run(tmp_path, *args, out="out", **how):
    """`rooms-harness run`, with its results in `tmp_path / out`."""
    finished = rooms_harness("run", *seeded(args), "--out", tmp_path / out, cwd=tmp_path, **how)
    finished.out = tmp_path / out
    return finished


@dataclass
class Running:
    process: subprocess.Popen
    out: Path

    def ticks(self):
        path = self.out / "timeline.jsonl"
        return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []

    def await_play(self):
        """Until actions are being accepted and a checkpoint says so."""
        wait_for(lambda: any(it["accepted"] for it in self.ticks()[:-2]) or self.process.poll() is not None)
        assert self.process.poll() is None, self.finish()

    def family(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def finish(self, timeout=150):
        stdout, stderr = self.process.communicate(timeout=timeout)
        return Finished(self.process.returncode, stdout, stderr, self.out)


@contextmanager
def running(tmp_path, *args, out="out", env=None):
    """`rooms-harness run` in the background."""
    process = subprocess.Popen(
        [*CLI, "run", *seeded(args), "--out", str(tmp_path / out)],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (env or {}),
    )
    try:
        yield Running(process, tmp_path / out)
    finally:
        process.kill()
        with suppress(ValueError):
            process.communicate()


def locustfile(tmp_path, fields, name="custom"):
    """A user's scenario; `fields` is the source of the Scenario's arguments."""
    path = tmp_path / f"{name}.py"
    path.write_text(
        "from harness.bridge import TableUser\n"
        "from harness.scenario import *\n\n"
        f"class Custom(TableUser):\n    scenario = Scenario(name={name!r}, {fields})\n"
    )
    return path


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
