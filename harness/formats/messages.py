"""What the master and its engines say to each other, one JSON line a message."""

import msgspec
from msgspec import Struct, field

from harness.base.histogram import Histogram
from harness.base.meter import Meter
from harness.formats.causes import Broke, Held
from harness.formats.deals import Deal
from harness.formats.evidence import Evidence
from harness.formats.network import Network
from harness.formats.summary import BehaviourCount, Reason
from harness.scenario import Scenario, Timers

BATCH_S = 0.25


class Plan(Struct, tag=True, kw_only=True, frozen=True):
    """The first command. Engine `index` of `engines` plays the tables numbered index, index + engines, …"""

    scenario: Scenario
    target: str
    mailpit: str | None = None  # without one, no bot has an account
    ca_pem: str | None = None
    timers: Timers = Timers()
    recovery_s: float = 60.0
    call_timeout_s: float = 30.0
    code_lookups_per_minute: int = 20
    rooms_per_host: int | None = None  # only the stand-in tells its limit
    server_version: str | None = None
    seed: int = 0
    index: int = 0
    engines: int = 1
    live_checks: bool = True
    cache_identities: bool = True
    list_tables: bool = False
    every_history: bool = False  # else only those of tables that broke a check
    fail_fast: bool = False
    same_rules: bool = False
    network: Network = Network()


class Want(Struct, tag=True):
    tables: int


class Arrive(Struct, tag=True, frozen=True):
    """Takes the place of Want in a scenario with arrivals. Both numbers are for all the engines together."""

    share: float  # of the scenario's rate
    ceiling: int


class Grant(Struct, tag=True):
    """Hands from the run's budget; 0 means that it is spent."""

    hands: int


class Aim(Struct, tag=True):
    """Hurry this many tables, and hold back as many actions that would end a hand."""

    tables: int


class DeployBegins(Struct, tag=True):
    number: int
    kind: str = ""
    hold_s: float = 0.0
    aimed: bool = False  # at a hand's last action
    service: str | None = None  # None for the API


class Strike(Struct, tag=True):
    """When the driver strikes, and when each held action is to go out. Both count from now."""

    in_s: float
    release_s: list[float] = []


class DeployEnds(Struct, tag=True):
    """The server answers again, or the master has stopped waiting for it."""

    number: int
    server_version: str | None = None
    up_for_s: float = 0.0  # how long ago it first answered
    away_s_ago: float = 0.0  # how long ago it was last known to be away, if that is longer


class Finish(Struct, tag=True):
    """Play the open hands out and leave; with `at_once`, just leave."""

    at_once: bool = False


Command = Plan | Want | Arrive | Grant | Aim | DeployBegins | Strike | DeployEnds | Finish


class Ready(Struct, tag=True):
    profiles_made: int
    profiles_reused: int


class Failed(Struct, tag=True):
    """The engine cannot go on. With a traceback, the fault is the harness's own."""

    message: str
    traceback: str | None = None
    machine_limit: bool = False


class Halt(Struct, tag=True):
    """The run must end and cannot pass, through no fault of the server or of the harness."""

    reason: Reason


class Notice(Struct, tag=True):
    text: str
    warns: bool = False  # whether the summary keeps it too


class HandsWanted(Struct, tag=True):
    pass


class Holding(Struct, tag=True):
    """A hand's last action is held back."""


class ReadyForDeploy(Struct, tag=True):
    """The engine knows of the deploy, and holds this many last actions."""

    number: int
    held: int = 0


class Recovery(Struct, tag=True, kw_only=True):
    """How one engine's tables came through a deploy. Times count from the server's return."""

    number: int
    hands_live: int
    hands_resumed: int
    hands_lost_to: dict[str, int]  # live hands whose table was given up because a check broke, by its name
    views_back_s: float | None
    tables_moved_s: float | None
    reconnects: int
    attempts: int
    reconnects_by_second: dict[int, int]
    in_doubt: int
    settled: dict[str, int]
    stranded: int = 0
    # From the strike until a socket was lost, or an action was sent that got no answer.
    strike_delay_s: float | None = None
    cutting_s: float | None = None  # from the first socket that the old server cut until the last
    actions_held_up: int = 0  # they failed, or waited long
    stood_still_s: float = 0.0  # the longest time, begun before the return, in which no table moved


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


class Load(Struct):
    """How the tables that Locust asked this engine for stand now. Each is in one count at most."""

    # Its bots are seated, or it is moving to its next room and that has not been slow.
    open: int = 0
    # It has been waiting for the server to open its room for longer than any healthy server takes.
    slow: int = 0
    # It is waiting for us: for the pace of code look-ups, for new profiles, or for its turn to move on.
    held: int = 0
    # It opened promptly, played, and has left because the run's hands are all given out.
    done: int = 0


class HistoryPart(Struct):
    """Gzip members to append to one table's history file."""

    file: str  # from the run folder, such as history/table-3-0.jsonl.gz
    data: bytes
    has_evidence: bool = False  # an evidence file names it, so it is kept even when the folder is full


class Batch(Struct, tag=True, kw_only=True):
    """All that happened since the last batch, and how things stand now."""

    meter: Meter
    lag: Histogram
    seconds: float
    cpu_s: float  # since the process began
    rss_bytes: int
    tables: dict[str, int]
    bots: dict[str, int]
    timed_by_kernel: bool = False
    held_up_s: float = 0.0  # by how much our own delays stretched the bots' thinking, in all
    around_deploy: bool = False
    winding_down: bool = False
    last: bool = False
    evidence: list[Evidence] = []
    broke: list[Broke] = []
    held: list[Held] = []
    refusal_examples: list[tuple[str, str, str]] = []  # cause, code, words
    doubts: list[Reason] = []  # why the run cannot pass, though the server broke no check
    load: Load = field(default_factory=Load)
    behaviours: dict[str, BehaviourCount] = {}
    histories: list[HistoryPart] = []
    deals: list[Deal] = []  # in the order in which they were dealt
    losses: list[str] = []  # why tables were lost
    open_tables: list[TableRow] | None = None
    # In the last batch: the counts before the engine opened anything, and after it has closed it all.
    descriptors: tuple[int, int] = (0, 0)
    tasks: tuple[int, int] = (0, 0)


Report = Ready | Failed | Halt | Notice | HandsWanted | Holding | ReadyForDeploy | Recovery | Batch

decode_command = msgspec.json.Decoder(Command).decode
decode_report = msgspec.json.Decoder(Report).decode


def encode(message: Command | Report) -> bytes:
    return msgspec.json.encode(message) + b"\n"
