"""The engines of a run, as the master reaches them."""

import queue
from dataclasses import dataclass
from typing import Protocol

from harness.formats.messages import Command, Report

MOST_QUEUED_REPORTS = 10_000


@dataclass(frozen=True)
class Envelope:
    """A report, with the use of the Locust worker that passed it on. None means that the engine exited."""

    engine: int
    report: Report | None
    worker_cpu_s: float = 0.0
    worker_rss_bytes: int = 0


class Fleet(Protocol):
    inbox: queue.Queue[Envelope]

    @property
    def size(self) -> int: ...

    def send(self, engine: int, command: Command) -> None:
        """A Plan starts the engine."""

    def is_missing(self, engine: int) -> bool:
        """Whether its worker has stopped answering."""

    def set_tables(self, tables: int, per_second: float) -> None:
        """Asks Locust for this many users."""

    @property
    def tables_wanted(self) -> int: ...


def broadcast(fleet: Fleet, command: Command) -> None:
    for engine in range(fleet.size):
        fleet.send(engine, command)
