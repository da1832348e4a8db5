"""Deploys the embedded stand-in, with signals."""

import shutil
import signal
from pathlib import Path

from harness.deploys.driver import DEFAULT_STOP_TIMEOUT_S, FROZEN, DeployFailed, Ending, Steps, ending
from harness.deploys.kinds import Kind
from harness.target.embedded import EmbeddedStandIn


class ProcessDriver:
    description = "the stand-in's process"
    kinds = frozenset(Kind)

    def __init__(self, stand_in: EmbeddedStandIn, stop_timeout_s: float = DEFAULT_STOP_TIMEOUT_S) -> None:
        self._stand_in = stand_in
        self._stop_timeout_s = stop_timeout_s

    def check(self) -> str:
        return f"{self.description} at {self._stand_in.url}"

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        return Steps(lambda: self._strike(kind), self._thaw if kind is Kind.FREEZE else self._stand_in.start)

    def save_log(self, path: Path) -> bool:
        try:
            shutil.copyfile(self._stand_in.log, path)
        except shutil.SameFileError:
            pass
        except OSError:
            return False
        return True

    def close(self) -> None:
        # Ending the stand-in is for its owner.
        self._thaw()

    def _strike(self, kind: Kind) -> Ending:
        process = self._stand_in.process
        if not self._stand_in.running:
            raise DeployFailed(f"the stand-in had already ended: {ending(process.returncode).exit}")
        if kind is Kind.FREEZE:
            process.send_signal(signal.SIGSTOP)
            return FROZEN
        if kind is Kind.KILL:
            process.kill()
            return ending(process.wait())
        in_time = self._stand_in.stop(self._stop_timeout_s)
        return ending(process.returncode, None if in_time else self._stop_timeout_s)

    def _thaw(self) -> None:
        if self._stand_in.running:
            self._stand_in.process.send_signal(signal.SIGCONT)
