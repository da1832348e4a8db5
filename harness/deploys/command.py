"""Deploys with the user's own shell commands."""

import os
import signal
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from harness.base.errors import CannotStart
from harness.deploys.driver import FROZEN, UNKNOWN, CommandFailed, DeployFailed, Ending, Steps, ending
from harness.deploys.kinds import Kind
from harness.target.guardian import Guardian
from harness.target.processes import Identity, is_running, kill_group, last_line, spawn, wait_until

THAW = "thaw"
# A command such as `kubectl rollout restart` returns before the server goes.
_PATIENCE_S = 30.0
_KEPT_OUTPUT_BYTES = 2**20


class CommandDriver:
    """Commands are keyed by kind, or THAW. They see ROOMS_DEPLOY_KIND and ROOMS_DEPLOY_HOLD_S.

    Messages name a command by its key and never quote it, since it may hold a token.
    """

    def __init__(self, commands: Mapping[str, str], notify: Callable[[str], None]) -> None:
        self.kinds = frozenset(kind for kind in Kind if kind in commands)
        self.description = f"commands for {', '.join(sorted(self.kinds))}"
        self._commands = commands
        self._notify = notify
        self._guardian: Guardian | None = None
        self._env: dict[str, str] = {}
        self._timeout_s = 0.0
        self._under_way: tuple[Identity, float] | None = None  # and its deadline
        self._thaw_due = False

    def check(self) -> str:
        for key, command in self._commands.items():
            _run(f"the syntax check of the {key} command", ["-n", "-c", command], {}, 10.0, lambda _: None)
        return self.description

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        self._guardian = self._guardian or Guardian()
        self._env = {"ROOMS_DEPLOY_KIND": kind.value, "ROOMS_DEPLOY_HOLD_S": f"{hold_s:g}"}
        self._timeout_s = timeout_s
        if kind is Kind.FREEZE:
            return Steps(self._freeze, self._thaw)
        return Steps(lambda: self._restart(kind), patience_s=min(timeout_s, _PATIENCE_S))

    def save_log(self, path: Path) -> bool:
        return False

    def close(self) -> None:
        if self._guardian is None:
            return
        try:
            _finish(self._under_way, None, self._env, self._timeout_s)
            self._thaw()
        except CannotStart as error:
            self._notify(f"The server may still be frozen: {error}")
        self._guardian.dismiss()

    def _restart(self, kind: Kind) -> Ending:
        self._command(kind)
        return UNKNOWN

    def _freeze(self) -> Ending:
        self._thaw_due = True
        self._command(Kind.FREEZE)
        return FROZEN

    def _thaw(self) -> None:
        if self._thaw_due:
            self._command(THAW)
            self._thaw_due = False
            self._guard(None, then_thaw=False)

    def _command(self, key: str) -> None:
        def announce(process: Identity) -> None:
            self._guard((process, time.monotonic() + self._timeout_s), self._thaw_due and key != THAW)

        try:
            _run(f"the {key} command", ["-c", self._commands[key]], self._env, self._timeout_s, announce)
        except DeployFailed:
            self._guard(None, self._thaw_due)
            raise

    def _guard(self, under_way: tuple[Identity, float] | None, then_thaw: bool) -> None:
        assert self._guardian
        self._under_way = under_way
        thaw = self._commands[THAW] if then_thaw else None
        self._guardian.assign(_finish, under_way, thaw, self._env, self._timeout_s)


def _finish(
    under_way: tuple[Identity, float] | None, thaw: str | None, env: Mapping[str, str], timeout_s: float
) -> None:
    """Lets a command finish, since half a deploy leaves the server down, and then thaws."""
    if under_way:
        process, deadline = under_way
        if not wait_until(lambda: not is_running(process), deadline - time.monotonic()):
            kill_group(process)
    if thaw:
        _run("the thaw command", ["-c", thaw], env, timeout_s, lambda _: None)


def _run(
    what: str,
    shell_arguments: list[str],
    env: Mapping[str, str],
    timeout_s: float,
    announce: Callable[[Identity], None],
) -> None:
    # A file, not a pipe: the command can outlive us, and what it starts can outlive the command.
    with tempfile.TemporaryFile() as output:
        process = spawn(["/bin/sh", *shell_arguments], output, env, announce)
        if not wait_until(lambda: process.poll() is not None, timeout_s):
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            problem = f"did not end within {timeout_s:g} s"
        elif process.returncode:
            problem = f"failed ({ending(process.returncode).exit})"
        else:
            return
        start = max(0, os.fstat(output.fileno()).st_size - _KEPT_OUTPUT_BYTES)
        tail = os.pread(output.fileno(), _KEPT_OUTPUT_BYTES, start)
        raise CommandFailed(f"{what} {problem}: {last_line(output)}", tail)
