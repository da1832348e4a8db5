"""Asks a person to restart the server."""

from collections.abc import Callable
from pathlib import Path

from harness.deploys.driver import UNKNOWN, Ending, Steps
from harness.deploys.kinds import Kind

_REQUESTS = {
    Kind.GRACEFUL: "Restart the server now, in the usual way",
    Kind.KILL: "Kill the server now (SIGKILL), then start it again",
}


class ManualDriver:
    description = "manual"
    kinds = frozenset(_REQUESTS)

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify

    def check(self) -> str:
        return "you will be asked to restart the server"

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        def ask() -> Ending:
            self._notify(f"{_REQUESTS[kind]}. Waiting up to {timeout_s:g} s.")
            return UNKNOWN

        return Steps(ask, patience_s=timeout_s)

    def save_log(self, path: Path) -> bool:
        return False

    def close(self) -> None:
        """Nothing here is ours to undo."""
