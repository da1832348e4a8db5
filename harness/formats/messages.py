"""What the master and its engines say to each other, one JSON line a message."""

from typing import Any

import msgspec
from msgspec import Struct

from harness.base.histogram import Histogram
from harness.base.meter import Meter
from harness.scenario import Scenario, Timers

BATCH_S = 0.25


class Plan(Struct, tag=True, kw_only=True, frozen=True):
    """The first command. Engine `index` of `engines` plays the tables numbered index, index + engines, …"""

    scenario: Scenario
    target: str
    ca_pem: str | None = None
    timers: Timers = Timers()
    recovery_s: float = 60.0
    call_timeout_s: float = 30.0
    code_lookups_per_minute: int = 20
    server_version: str | None = None
    seed: int = 0
    index: int = 0
    engines: int = 1
    live_checks: bool = True
    cache_identities: bool = True
    list_tables: bool = False


class Want(Struct, tag=True):
    tables: int


class Grant(Struct, tag=True):
    """Hands from the run's budget; 0 means that it is spent."""

    hands: int


class Aim(Struct, tag=True):
    """Hold back each action that would end a hand, until the fault begins."""


class FaultBegins(Struct, tag=True):
    number: int


class FaultEnds(Struct, tag=True):
    """The server answers again, or the master has stopped waiting for it."""

    number: int
    server_version: str | None = None
    up_for_s: float = 0.0  # how long ago it first answered


class Finish(Struct, tag=True):
    """Play the open hands out and leave; with `at_once`, just leave."""

    at_once: bool = False


Command = Plan | Want | Grant | Aim | FaultBegins | FaultEnds | Finish


class Ready(Struct, tag=True):
    profiles_made: int
    profiles_reused: int


class Failed(Struct, tag=True):
    """The engine cannot go on. With a traceback, the fault is the harness's own."""

    message: str
    traceback: str | None = None


class Notice(Struct, tag=True):
    text: str


class HandsWanted(Struct, tag=True):
    pass


class Holding(Struct, tag=True):
    """A hand's last action is held back."""


class Braced(Struct, tag=True):
    """The engine knows of the fault, and has sent the first action that it held."""

    number: int


class Recovery(Struct, tag=True, kw_only=True):
    """How one engine's tables came through a fault. Times count from the server's return."""

    number: int
    hands_live: int
    hands_resumed: int
    views_back_s: float | None
    tables_moved_s: float | None
    reconnects: int
    attempts: int
    reconnects_by_second: dict[int, int]
    in_doubt: int
    settled: dict[str, int]


class Message(Struct):
    at_s: float  # before the violation, so negative
    seat: int | None  # the room seat; None for a watcher
    direction: str
    text: str


class Evidence(Struct, kw_only=True):
    """One violation, as its file holds it. It is sent again under the same id once its replay exists."""

    format: int = 1
    id: str
    check: str
    message: str
    time: str
    room: str | None = None
    hand: int | None = None
    move: int | None = None
    profile_id: str | None = None
    connection_id: str | None = None
    trace_id: str | None = None
    server_version: str | None = None
    game: str | None = None
    game_version: str | None = None
    expected: Any = None
    seen: Any = None
    messages: list[Message] = []
    replay: dict[str, Any] | None = None


class SeatRow(Struct):
    name: str | None
    bot: str | None
    connected: bool


class TableRow(Struct):
    """An open table, as an operator would look at it."""

    code: str
    status: str
    hand: int
    moves: int
    seats: list[SeatRow]
    last_move_s: float


class Batch(Struct, tag=True, kw_only=True):
    """All that happened since the last batch, and how things stand now."""

    meter: Meter
    lag: Histogram
    seconds: float
    cpu_s: float  # since the process began
    rss_bytes: int
    tables: dict[str, int]
    bots: dict[str, int]
    around_fault: bool = False
    winding_down: bool = False
    last: bool = False
    evidence: list[Evidence] = []
    refusal_examples: list[tuple[str, str, str]] = []  # cause, code, words
    misgivings: list[str] = []  # reasons why the run cannot pass that are not the server's fault
    losses: list[str] = []  # why tables were lost
    open_tables: list[TableRow] | None = None
    # In the last batch: the counts before the engine opened anything, and after it has closed it all.
    descriptors: tuple[int, int] = (0, 0)
    tasks: tuple[int, int] = (0, 0)


Report = Ready | Failed | Notice | HandsWanted | Holding | Braced | Recovery | Batch

decode_command = msgspec.json.Decoder(Command).decode
decode_report = msgspec.json.Decoder(Report).decode


def encode(message: Command | Report) -> bytes:
    return msgspec.json.encode(message) + b"\n"
