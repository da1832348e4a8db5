"""What the master tells whoever shows the run: the CLI through a pipe, or Locust's log."""

import msgspec
from msgspec import Struct

from harness.formats.messages import Notice
from harness.formats.summary import Latency, Summary

# The CLI passes a Launch to the Locust master in its environment.
LAUNCH_VARIABLE = "ROOMS_HARNESS_LAUNCH"


class Launch(Struct):
    flags: dict[str, str | bool | list[str]]
    scenario: str  # as it was typed
    extra_flags: tuple[str, ...]  # for the command that repeats the run
    updates_fd: int
    cli_pid: int


class Began(Struct, tag=True):
    folder: str
    headline: str


class Warned(Struct, tag=True):
    """A warning about a run's values, which is the same for each step of a search."""

    text: str


class Left(Struct, frozen=True):
    """What is still to be played. Neither is known in a run with no end, or once play is over."""

    seconds: float | None = None  # with `hands`, an estimate from the pace so far
    hands: int | None = None  # only if the run looks set to end by its hands


class Progress(Struct, tag=True, kw_only=True):
    elapsed_s: float
    share: float | None  # None in a run with no end
    left: Left
    stage: str
    tables: int
    hands: int
    actions: int
    actions_per_s: float
    refused: int
    violations: int
    act: Latency  # in the last tick


class Alive(Struct, tag=True):
    """The master still answers."""


class Ended(Struct, tag=True):
    folder: str
    summary: Summary


class NotStarted(Struct, tag=True):
    message: str
    exit_code: int
    machine_limit: bool = False


Update = Notice | Warned | Began | Progress | Alive | Ended | NotStarted
decode_update = msgspec.json.Decoder(Update).decode
