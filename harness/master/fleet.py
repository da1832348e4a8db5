"""The engines of a run, as the master reaches them."""

from dataclasses import dataclass
from typing import Protocol

from harness.formats.messages import Command, Report


@dataclass(frozen=True)
class Envelope:
    """A report, with the use of the Locust worker that passed it on. None means that the engine exited."""

    engine: int
    report: Report | None
    worker_cpu_s: float = 0.0
    worker_rss_bytes: int = 0


class Fleet(Protocol):
    @property
    def size(self) -> int: ...

    def send(self, engine: int, command: Command) -> None:
        """A Plan starts the engine."""

    def take(self, timeout_s: float) -> Envelope | None:
        """Returns the next report, or None if none comes in time."""

    @property
    def has_unread(self) -> bool: ...

    def is_missing(self, engine: int) -> bool:
        """Whether its worker has stopped answering."""

    def set_tables(self, tables: int, per_second: float) -> None:
        """Asks Locust for this many users."""

    @property
    def tables_wanted(self) -> int:
        """Locust's target."""

    @property
    def tables_started(self) -> int:
        """The users that Locust's ramp has started so far."""

    @property
    def set_by_user(self) -> bool:
        """Whether the target comes from Locust's page or a load shape, and not from the scenario."""


def broadcast(fleet: Fleet, command: Command) -> None:
    for engine in range(fleet.size):
        fleet.send(engine, command)
