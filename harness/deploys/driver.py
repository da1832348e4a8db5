"""What every way of deploying offers. Drivers disturb the server; `perform` judges what came of it."""

import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from harness.base.errors import CannotStart
from harness.deploys.kinds import Kind

DEFAULT_STOP_TIMEOUT_S = 10  # Docker's


class DeployFailed(CannotStart):
    """A step of a deploy went wrong."""


class CommandFailed(DeployFailed):
    """One of the user's commands failed or hung. Nobody knows what state it left the server in."""

    def __init__(self, message: str, output: bytes) -> None:
        super().__init__(message)
        self.output = output


@dataclass(frozen=True)
class Ending:
    """How the old server went."""

    exit: str
    in_kill: bool | None = False  # None if the driver cannot know


UNKNOWN = Ending("unknown", in_kill=None)
FROZEN = Ending("frozen")


def ending(returncode: int, overran_s: float | None = None) -> Ending:
    """From a return code as `subprocess` gives it, and the stop timeout if that ran out."""
    killed = returncode == -signal.SIGKILL
    if killed and overran_s is not None:
        return Ending(f"killed after the {overran_s:g} s stop timeout", in_kill=True)
    if -returncode in set(signal.Signals):
        return Ending(f"killed by {signal.Signals(-returncode).name}", in_kill=killed)
    return Ending(f"exit code {returncode}")


@dataclass(frozen=True)
class Steps:
    """One deploy, ready to go. Either step may raise DeployFailed."""

    strike: Callable[[], Ending]
    # None where the strike also brings the server back. Otherwise the server is away until this is called.
    restore: Callable[[], None] | None = None
    # How long after such a strike the server may still begin to go.
    patience_s: float = 0.0


class Driver(Protocol):
    description: str
    kinds: frozenset[Kind]

    def check(self) -> str:
        """Says what would be deployed, or raises CannotStart. Changes nothing."""

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        """Does the slow look-ups, so that the strike is quick. Changes nothing."""

    def save_log(self, path: Path) -> bool:
        """False if the server's log cannot be had or written."""

    def close(self) -> None:
        """Leaves a named server running and unfrozen."""
