"""Deploys the embedded stand-in, its store or its relay, with signals."""

import shutil
import signal
from pathlib import Path

from harness.deploys.driver import DEFAULT_STOP_TIMEOUT_S, FROZEN, DeployFailed, Ending, Steps, ending
from harness.deploys.kinds import Kind
from harness.target.own_process import OwnProcess


class ProcessDriver:
    kinds = frozenset(Kind)

    def __init__(self, own: OwnProcess, stop_timeout_s: float = DEFAULT_STOP_TIMEOUT_S) -> None:
        self.description = f"the process of {own.name}"
        self._own = own
        self._stop_timeout_s = stop_timeout_s

    def check(self) -> str:
        return f"{self.description} at {self._own.url}"

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        return Steps(lambda: self._strike(kind), self._thaw if kind is Kind.FREEZE else self._own.start)

    def save_log(self, path: Path) -> bool:
        try:
            shutil.copyfile(self._own.log, path)
        except shutil.SameFileError:
            pass
        except OSError:
            return False
        return True

    def close(self) -> None:
        # Ending the process is for its owner.
        self._thaw()

    def _strike(self, kind: Kind) -> Ending:
        process = self._own.process
        if not self._own.running:
            raise DeployFailed(f"{self._own.name} had already ended: {ending(process.returncode).exit}")
        if kind is Kind.FREEZE:
            process.send_signal(signal.SIGSTOP)
            return FROZEN
        if kind is Kind.KILL:
            process.kill()
            return ending(process.wait())
        in_time = self._own.stop(self._stop_timeout_s)
        return ending(process.returncode, None if in_time else self._stop_timeout_s)

    def _thaw(self) -> None:
        if self._own.running:
            self._own.process.send_signal(signal.SIGCONT)
