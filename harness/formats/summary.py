"""The stored format of a run folder's `summary.json`.

Within a format number, fields are only ever added, each with a default.
"""

from enum import StrEnum
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from harness.base.histogram import Histogram
from harness.base.words import counted
from harness.formats.causes import Cause
from harness.formats.other_users import OtherUsers
from harness.formats.server import Change, ServerFigures
from harness.scenario import API

FORMAT = 1
MOST_SKIP_REASONS = 20
Verdict = Literal["pass", "fail", "inconclusive"]


class Ground(StrEnum):
    """What kind of thing stands against a pass."""

    CHECK = "check"
    THRESHOLD = "threshold"
    LOAD = "load"
    BEHAVIOUR = "behaviour"
    DEPLOY = "deploy"
    COVERAGE = "coverage"  # too little was played, audited or checked
    TABLES_LOST = "tables-lost"
    RULES_VERSION = "rules-version"
    RATE_LIMIT = "rate-limit"
    SCENARIO = "scenario"  # a mistake in the user's scenario or code
    LOCUSTFILE = "locustfile"  # its other users' requests failed, or it asked for an exit code
    GENERATOR = "generator"  # the harness's machine, disk or workers
    CUT_SHORT = "cut-short"
    CRASH = "crash"


class Reason(Struct, frozen=True):
    """One thing against a pass. It fails the run if `fails`, and else makes it inconclusive."""

    ground: Ground
    text: str
    fails: bool = False


class Obstacle(StrEnum):
    """What kept a behaviour from being done."""

    SERVER = "server"  # the server lacks what it needs
    TABLE = "table"  # this kind of table can never do it
    MOMENT = "moment"  # it may work the next time


class Skip(Struct):
    obstacle: Obstacle
    reason: str
    times: int = 1


class BehaviourCount(Struct):
    """Each that is drawn ends as done or as skipped."""

    planned: float = 0.0  # its rate, times the table-time of the tables that have it
    drawn: int = 0
    done: int = 0
    skipped: list[Skip] = []

    def merge(self, other: "BehaviourCount") -> None:
        self.planned += other.planned
        self.drawn += other.drawn
        self.done += other.done
        for skip in other.skipped:
            # A user's behaviour may word its reason anew each time.
            if len(self.skipped) >= MOST_SKIP_REASONS and all(
                it.reason != skip.reason for it in self.skipped
            ):
                skip = Skip(skip.obstacle, "other reasons", skip.times)
            if (same := next((it for it in self.skipped if it.reason == skip.reason), None)) is None:
                self.skipped.append(Skip(skip.obstacle, skip.reason, skip.times))
            else:
                same.times += skip.times


class Shortfall(StrEnum):
    """Why fewer tables were open than the run asked for. Only the first fails the run."""

    SERVER = "server"
    GENERATOR = "generator"
    PACING = "pacing"
    RAMP = "ramp"
    LOST = "lost"
    TOO_SHORT = "too-short"
    TARGET = "target"
    CEILING = "ceiling"


class Arrivals(Struct, kw_only=True):
    """What became of the tables that arrived. Each is in one count."""

    rate: float = 0.0  # asked for, a second; in a run's summary, before the ramp and the stages scale it
    admitted: int = 0
    turned_away: int = 0
    turned_away_by_us: int = 0  # while our own pacing or pause kept a table under the ceiling waiting

    @property
    def arrived(self) -> int:
        return self.admitted + self.turned_away + self.turned_away_by_us


class LoadDelivered(Struct, kw_only=True):
    """The tables that were open while Locust's target was at its highest."""

    asked: int  # by the scenario's highest stage, or by the user in Locust; never more than the run's hands
    wanted: int  # Locust's highest target; never more than the run's hands
    by_hands: bool = False  # the run ended by its hands, so a table that had played and left counts as open
    most_open: int = 0
    mean_open: float | None = None  # outside deploys, and from when the load was first reached if it was
    judged_s: float = 0.0
    reached_s: float = 0.0  # the part of that time with at least 90% of `wanted` open
    shortfall: Shortfall | None = None
    arrivals: Arrivals | None = None  # with these, `asked` and `wanted` are the ceiling
    only_shares_filled: bool = False  # a worker turned tables away, while the whole ceiling was never near

    @property
    def words(self) -> str:
        if (it := self.arrivals) is not None:
            return (
                f"{counted(it.arrived, 'arrival')}, {it.arrived - it.admitted:,} turned away, "
                f"at most {counted(self.most_open, 'table')} open under a ceiling of {self.wanted:,}"
            )
        tables = f"{self.most_open:,} of {counted(self.asked, 'table')}"
        if self.shortfall is None:
            return tables
        mean = "" if self.by_hands or self.mean_open is None else f", {self.mean_open:,.1f} on average"
        return f"at most {tables}{mean}"


class Latency(Struct):
    """Milliseconds."""

    count: int
    p50: float
    p95: float
    p99: float
    max: float

    @classmethod
    def of(cls, histogram: Histogram) -> "Latency":
        p50, p95, p99, longest = (round(it * 1000, 4) for it in histogram.percentiles(50, 95, 99, 100))
        return cls(histogram.count, p50, p95, p99, longest)


class Hands(Struct):
    finished: int = 0
    audited: int = 0


class Actions(Struct):
    accepted: int = 0
    in_doubt: int = 0
    refused: dict[str, dict[str, int]] = {}  # by cause, then by code; REST calls count too
    settled: dict[str, int] = {}  # what became of those in doubt


class Reconnects(Struct):
    resumed: int = 0
    fresh: int = 0
    failed: int = 0  # not back by the recovery deadline
    stranded: int = 0  # ran out of the platform client's retries
    resume_failed: int = 0  # so a fresh connection followed


class Tables(Struct):
    wanted: int = 0
    opened: int = 0
    lost: int = 0
    rooms_left_open: int = 0
    open_s: float = 0.0  # table-time
    stalled_s: float = 0.0
    losses: list[str] = []
    lost_to: dict[str, int] = {}  # those given up because a check broke, by its name
    open_calm_s: float = 0.0  # outside deploys
    stalled_calm_s: float = 0.0


class Proof(StrEnum):
    """What showed, at the target's address, that a deploy happened."""

    HEALTH_FAILED = "health-failed"
    HEALTH_SILENT = "health-silent"
    NEW_VERSION = "new-version"
    PLAY_STOPPED = "play-stopped"  # actions were held up and no table moved, while health stayed good


class KindFigures(Struct, kw_only=True):
    """The tables of one named kind. They also count in the run's own figures."""

    tables: Tables
    hands: int
    actions: int  # accepted
    arrivals: Arrivals | None
    latency_ms: dict[str, Latency]


class DeployRecord(Struct, kw_only=True):
    """`views_back_s` and `recovery_s` count from the server's return; None means never."""

    kind: str
    at_s: float
    downtime_s: float | None = None
    hands_live: int = 0
    hands_resumed: int = 0
    recovery_s: float | None = None  # until every table had moved
    views_back_s: float | None = None  # until every seat had its view again
    outage_s: float | None = None  # from the server's going until every table had moved
    happened: bool = False
    problem: str | None = None
    exit: str = "unknown"
    ended_in_kill: bool | None = None  # None if the driver cannot know
    stop_s: float | None = None  # how long a graceful stop took
    aimed_at_last_action: bool = False
    last_actions_held: int = 0
    strike_delay_s: float | None = None  # from the strike until the server was seen to stop answering
    version_before: str | None = None
    version_after: str | None = None
    reconnects: int = 0
    reconnect_attempts: int = 0
    peak_reconnects_per_s: int = 0
    stranded: int = 0  # seats at which a real phone would have given up
    in_doubt: int = 0
    settled: dict[str, int] = {}
    hands_lost_to: dict[str, int] = {}  # live hands given up because a check broke, by its name
    generator_paused_s: float = 0.0  # from the strike to the recovery
    cut_short: bool = False  # the run ended first, so None means "not yet"
    called_off: bool = False  # the run ended before the server was touched
    service: str = API
    proof: Proof | None = None
    down_at_s: float | None = None  # when it went, which may be well after the strike at `at_s`

    @property
    def name(self) -> str:
        return self.kind if self.service == API else f"{self.service} {self.kind}"

    def with_outage(self) -> "DeployRecord":
        if self.downtime_s is None or self.recovery_s is None:
            return replace(self, outage_s=None)
        return replace(self, outage_s=round(self.downtime_s + self.recovery_s, 3))


class Generator(Struct):
    """All generator processes; the stand-in is not one."""

    cpu_s: float = 0.0
    peak_rss_mb: float = 0.0
    loop_lag_p99_ms: float = 0.0
    play_cpu_s: float = 0.0  # from the start of the clock
    engines: int = 1
    saturated: bool = False
    local_errors: dict[str, int] = {}
    # The engines' counts before they opened anything, and after they had closed it all.
    descriptors: tuple[int, int] = (0, 0)
    tasks: tuple[int, int] = (0, 0)
    profiles_made: int = 0
    profiles_reused: int = 0
    paused_s: float = 0.0  # in all, in the engine that paused most
    longest_pause_s: float = 0.0
    timed_by_kernel: bool = False  # hub calls were timed by when the kernel received the answer
    own_delay_ms: Latency | None = None  # from then until we took the answer; no part of a round trip
    held_up_s: float = 0.0  # table-time by which our own delays stretched the bots' thinking
    held_up_share: float = 0.0  # of the table-time; both leave out the wind-down


class ThresholdResult(Struct):
    threshold: str
    outcome: Verdict
    detail: str
    spoilt_by_generator: bool = False  # inconclusive through our own pauses or saturation
    only_warns: bool = False  # it did not pass, and does not stand against the run's passing


class RefusalExample(Struct):
    cause: str
    code: str
    words: str


class Violation(Struct):
    """The headline of one evidence file."""

    check: str
    message: str
    file: str


class Summary(Struct, kw_only=True):
    format: int = FORMAT
    verdict: Verdict = "inconclusive"
    exit_code: int = 3
    reasons: list[str] = []
    typed_reasons: list[Reason] = []  # the same, for programs
    warnings: list[str] = []
    complete: bool = False  # False in the checkpoint of a run that goes on, or was killed
    stopped_early: bool = False  # by --fail-fast, so what the run did not get to is not held against it
    scenario: str
    seed: int
    target: str
    target_kind: str = "server"  # or "stand-in", "embedded stand-in"
    started_at: str = ""
    started_unix_s: float | None = None  # the same to the millisecond, from which `at_s` counts
    duration_s: float = 0.0
    hands: Hands = field(default_factory=Hands)
    actions: Actions = field(default_factory=Actions)
    latency_ms: dict[str, Latency] = {}
    latency_calm_ms: dict[str, Latency] = {}
    latency_around_fault_ms: dict[str, Latency] = {}
    # With the waits of the actions that a stall held back: `act`, and any other operation that has some.
    latency_corrected_ms: dict[str, Latency] = {}
    latency_calm_corrected_ms: dict[str, Latency] = {}
    # The upper bounds of the answers that are counted apart, and are in none of the above.
    latency_apart_ms: dict[str, Latency] = {}
    load: LoadDelivered | None = None
    tables: Tables = field(default_factory=Tables)
    kinds: dict[str, KindFigures] = {}  # by name
    other_users: OtherUsers = field(default_factory=OtherUsers)
    reconnects: Reconnects = field(default_factory=Reconnects)
    disconnects: dict[str, int] = {}
    deploys: list[DeployRecord] = []
    checked: dict[str, int] = {}
    violations: dict[str, int] = {}
    other_version: dict[str, int] = {}  # how many of those the rules of another version may explain
    excused: dict[str, int] = {}  # by the name of the excuse
    promised: list[str] = []
    not_met: list[str] = []  # checks that were neither evaluated nor promised
    not_applicable: list[str] = []  # checks that mean nothing for the run's game; none is in `not_met`
    allowed: list[str] = []  # checks whose violations only warn
    users_checks: dict[str, str] = {}  # what each of the scenario's own checks promises, by its name
    evidence: list[Violation] = []
    causes: list[Cause] = []
    repro_flags: list[str] = []  # those of the run's flags that say which server it met
    thresholds: list[ThresholdResult] = []
    refusal_examples: list[RefusalExample] = []
    behaviours: dict[str, int] = {}  # those done
    behaviour_counts: dict[str, BehaviourCount] = {}
    rules_covered: dict[str, int] = {}  # every rare rule, with 0 for those never met
    drift: dict[str, int] = {}  # the messages that had each field, event or push that the contract lacks
    generator: Generator = field(default_factory=Generator)
    server: ServerFigures | None = None  # None if it was not sampled
    act_drift_ms: Change | None = None  # of the median; None in a run too short to tell
    settings: dict[str, Any] = {}
    versions: dict[str, str] = {}
    command: str = ""

    @property
    def failed_checks(self) -> dict[str, int]:
        """The violations that fail the run."""
        sure = {name: times - self.other_version.get(name, 0) for name, times in self.violations.items()}
        return {name: times for name, times in sure.items() if times and name not in self.allowed}
