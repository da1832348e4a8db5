"""The stored format of `capacity.json`. Within a format number, fields are only ever added."""

from enum import StrEnum

from msgspec import Struct

from harness.formats.summary import Latency

FORMAT = 1


class StepOutcome(StrEnum):
    HELD = "held"
    BROKE = "broke"  # a threshold, a deadline or a timeout
    GENERATOR = "generator"  # the harness's machine gave out, so the server's limit is not known
    WRONG = "wrong"  # the server broke a check that no load excuses
    UNKNOWN = "unknown"  # cut short, or too little was measured


class Step(Struct):
    """The figures are those of the settled part."""

    tables: int
    outcome: StepOutcome
    reasons: list[str] = []
    folder: str | None = None  # beside capacity.json; None if the run did not start
    actions_per_s: float | None = None
    act_ms: Latency | None = None
    act_corrected_ms: Latency | None = None  # with the waits of the actions that a stall held back


class Answer(Struct):
    tables: int | None  # the most that held; None if none did, or if the server was wrong
    at_least: bool  # the server's own limit was not found
    headline: str
    exit_code: int
    broke_at: int | None = None
    broke_first: list[str] = []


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
