"""Lets the CLI tell a master that is quiet from one that has stopped, and never waits for a stopped CLI."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import psutil

from harness.master.updates import Alive, Progress, Update

BEAT_S = 2.0


@dataclass(frozen=True)
class Heartbeat:
    send: Callable[[Update], None]
    pids: Sequence[int]  # The CLI is among them, if there is one.

    def tell(self, update: Update) -> None:
        """After Ctrl-Z the CLI reads nothing, and a full pipe would hold up the run."""
        if not (isinstance(update, Alive | Progress) and any(map(_is_stopped, self.pids))):
            self.send(update)

    def beat_until(self, done: threading.Event) -> None:
        self.tell(Alive())
        while not done.wait(BEAT_S):
            self.tell(Alive())


def _is_stopped(pid: int) -> bool:
    with suppress(psutil.Error, OSError):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False
