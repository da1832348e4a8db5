"""Asks a person to restart the server."""

from collections.abc import Callable
from pathlib import Path

from harness.deploys.driver import UNKNOWN, Ending, Steps
from harness.deploys.kinds import Kind
from harness.scenario import API

_REQUESTS = {
    Kind.GRACEFUL: "Restart {} now, in the usual way",
    Kind.KILL: "Kill {} now (SIGKILL), then start it again",
}


class ManualDriver:
    description = "manual"
    kinds = frozenset(_REQUESTS)

    def __init__(self, notify: Callable[[str], None], service: str = API) -> None:
        self._notify = notify
        self._what = "the server" if service == API else service

    def check(self) -> str:
        return f"you will be asked to restart {self._what}"

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        def ask() -> Ending:
            self._notify(f"{_REQUESTS[kind].format(self._what)}. Waiting up to {timeout_s:g} s.")
            return UNKNOWN

        return Steps(ask, patience_s=timeout_s)

    def save_log(self, path: Path) -> bool:
        return False

    def close(self) -> None:
        """Nothing here is ours to undo."""
