"""A Locust worker's part: runs an engine as a child, and passes lines between it and the master."""

import signal
import subprocess
import sys
import time
from contextlib import suppress
from typing import IO

import gevent
import psutil
from gevent.lock import Semaphore
from locust.env import Environment
from locust.rpc import Message
from locust.runners import Runner, WorkerRunner

from harness.base.shipped import users_folders
from harness.formats.messages import Want, encode

TO_ENGINE = "rooms_harness_command"
FROM_ENGINE = "rooms_harness_report"
ENGINE_EXIT_S = 12.0


class Relay:
    def __init__(self, environment: Environment, runner: Runner) -> None:
        self._runner = runner
        self._engine: subprocess.Popen[bytes] | None = None
        self._tables = 0
        self._want_pending = False
        self._writing = Semaphore()
        self._apart = isinstance(runner, WorkerRunner)
        # A user's strategy may live beside their locustfile.
        self._import_path = users_folders(environment.parsed_locustfiles or [])
        runner.register_message(TO_ENGINE, self._pass_down)
        environment.events.quit.add_listener(self._end_engine)
        options = environment.parsed_options
        if self._apart and options is not None and options.processes:
            # Ctrl-C reaches the whole process group, and the master still needs this worker's last batch.
            signal.signal(signal.SIGINT, signal.SIG_IGN)

    def change_tables(self, change: int) -> None:
        self._tables += change
        if not self._want_pending:  # one command for all the users of a spawning step
            self._want_pending = True
            gevent.spawn_later(0.01, self._send_want)

    def _send_want(self) -> None:
        self._want_pending = False
        self._write(encode(Want(self._tables)))

    def _pass_down(self, msg: Message, **_: object) -> None:
        if msg.data["starts"]:
            self._start_engine(msg.data["run"])
        self._write(msg.data["line"])

    def _write(self, line: bytes) -> None:
        if self._engine is not None and self._engine.stdin is not None:
            with self._writing, suppress(OSError, ValueError):  # the reader reports an engine that is gone
                self._engine.stdin.write(line)
                self._engine.stdin.flush()

    def _start_engine(self, run: str) -> None:
        self._end_engine()
        engine = self._engine = subprocess.Popen(
            # -P: a folder named like one of our packages in the working directory must not replace it.
            [sys.executable, "-P", "-m", "harness.engine", *self._import_path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        gevent.spawn(self._pass_up, engine.stdout, run)

    def _pass_up(self, reports: IO[bytes], run: str) -> None:
        process = psutil.Process()
        with reports:
            while True:
                line = reports.readline()
                whole = line.endswith(b"\n")
                # In one process with the master, the master counts this process's use.
                use = [time.process_time(), process.memory_info().rss] if self._apart else [0.0, 0]
                self._runner.send_message(
                    FROM_ENGINE, {"run": run, "line": line if whole else None, "use": use}
                )
                if not whole:
                    return

    def _end_engine(self, **_: object) -> None:
        engine, self._engine = self._engine, None
        if engine is None or engine.stdin is None:
            return
        with suppress(OSError):
            engine.stdin.close()
        try:
            engine.wait(ENGINE_EXIT_S)
        except subprocess.TimeoutExpired:
            engine.kill()
            engine.wait()
