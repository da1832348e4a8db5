"""The stored format of `capacity.json`. Within a format number, fields are only ever added."""

from enum import StrEnum
from pathlib import Path
from typing import Any

from msgspec import Struct

from harness.formats.folder import read_numbered
from harness.formats.server import ServerFigures
from harness.formats.summary import Latency

FORMAT = 1
CAPACITY = "capacity.json"


class StepOutcome(StrEnum):
    HELD = "held"
    BROKE = "broke"  # a threshold, a deadline or a timeout
    GENERATOR = "generator"  # the harness's machine gave out, so the server's limit is not known
    WRONG = "wrong"  # the server broke a check that no load excuses
    UNKNOWN = "unknown"  # cut short, or too little was measured


class Resource(StrEnum):
    """What the server can run out of. Of two that give out together, the earlier is the likelier cause."""

    MEMORY = "memory"
    PROCESS = "process"  # it started again
    DATABASE = "database"
    CPU = "cpu"
    MACHINE = "machine"  # the CPU that it shares with the generator
    DB_CONNECTIONS = "db-connections"
    THREAD_POOL = "thread-pool"
    COLLECTIONS = "collections"


class Step(Struct):
    """The figures are those of the settled part."""

    tables: int
    outcome: StepOutcome
    reasons: list[str] = []
    folder: str | None = None  # beside capacity.json; None if the run did not start
    actions_per_s: float | None = None
    act_ms: Latency | None = None
    act_corrected_ms: Latency | None = None  # with the waits of the actions that a stall held back
    players: int | None = None  # our bots in seats; spectators and server bots do not count
    noisy: bool = False  # the outcome may be chance, so the load is tried again
    measured: dict[str, float] = {}  # each threshold's figure, a time in seconds and a share from 0 to 1
    server: ServerFigures | None = None
    machine_cpu: float | None = None  # the busy share of the generator's machine, if the server is on it too


class Answer(Struct):
    tables: int | None  # the most that held; None if none did, or if the server was wrong
    at_least: bool  # the server's own limit was not found
    headline: str
    exit_code: int
    broke_at: int | None = None
    broke_first: list[str] = []
    players: int | None = None  # at those tables
    gave_out: Resource | None = None  # None if nothing broke, or none of the server's figures was at a limit
    why: str | None = None  # the same in words


class Capacity(Struct, kw_only=True):
    format: int = FORMAT
    answer: Answer
    scenario: str
    target: str
    target_kind: str
    seed: int
    thresholds: list[str]
    settle_s: float
    hold_s: float
    steps: list[Step]  # in the order in which they ran
    # These three are those of the first step's run, without the settings that a search changes.
    started_at: str = ""
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    warnings: list[str] = []  # how any ambiguous flag was read

    @property
    def best_step(self) -> Step | None:
        held = (it for it in reversed(self.steps) if it.outcome is StepOutcome.HELD)
        return next((it for it in held if it.tables == self.answer.tables), None)


def read_capacity(path: Path) -> Capacity:
    return read_numbered(path, Capacity, FORMAT)
