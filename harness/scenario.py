"""A scenario is plain data, so that it can be sent to engines, which cannot import a locustfile."""

import math
from collections.abc import Sequence
from typing import Any

from msgspec import Struct, field

from botclients.games import DEFAULT_GAME

SERVER_BOT_LEVELS = ("easy", "normal", "hard")
MOST_NAMED_KINDS = 20
MOST_ARRIVALS = 1000.0
RESTING_STATES = ("waiting", "between", "changed")
# Names for `Deploy.service`. Any other is also taken to be a service behind the API, as the database is.
API, DATABASE, PROXY = "api", "postgres", "proxy"
# Walkers with accounts promise these, and nothing else stages them.
ACCOUNT_CHECKS = ("account-board", "child-apart", "child-apart-after-opening", "invitations")

# Mixes for `TableKind.behaviours`.
FLAKY_PHONES = {
    "blip": 4.0,
    "network-change": 2.0,
    "locked-screen": 1.5,
    "absence": 1.5,
    "second-connection": 1.0,
    "leave": 1.0,
    "oversleep": 1.5,
    "slow-link": 1.0,
}
RULE_BREAKERS = {"illegal-action": 40.0, "guest-as-host": 10.0, "outsider": 10.0}
BUSY_HOSTS = dict.fromkeys(
    ("change-rules", "lock-room", "swap-server-bot", "remove-player", "host-leaves"), 2.0
)


class Timers(Struct, frozen=True, kw_only=True, rename="camel"):
    """The target's timers in seconds. The defaults are the platform's."""

    grace: float = 30.0
    next_hand: float = 30.0
    keep_alive: float = 15.0
    client_timeout: float = 30.0
    stateful_hold: float = 15.0
    poll: float = 0.2
    bot_think_max: float = 1.3
    idle: float = 1800.0

    @property
    def longest_absence(self) -> float:
        """How long a phone can be silent before a server bot has to take its seat."""
        return self.client_timeout + self.stateful_hold + self.grace


class TableKind(Struct, frozen=True, kw_only=True):
    """One sort of table. A scenario mixes them by `weight`."""

    name: str | None = None  # with one, its tables also have figures, thresholds and metrics of their own
    weight: float = 1.0
    seats: int = 4
    clients: int | None = None  # our bots; None fills every seat
    server_bots: str | None = None  # the level that fills the other seats; None leaves them empty
    strategies: Sequence[str] = ("normal",)  # shipped names or `module:name`, dealt out in turn
    options: dict[str, Any] = {}  # house rules
    turn_seconds: int | None = None  # None follows the target's timers and the thinking time
    ways_in: dict[str, float] = field(default_factory=lambda: {"id": 1.0})  # also `code` and `quick-play`
    public: bool = False
    spectators: int = 0
    behaviours: dict[str, float] = {}  # by name or `module:name`: how often a table starts it, a minute
    hands_per_room: int | None = None  # then the table moves to a new room, of the next kind
    # The table plays without thinking, and spends its time in one of the `RESTING_STATES` instead.
    rests: str | None = None

    @property
    def players(self) -> int:
        return self.seats if self.clients is None else self.clients


class Deploy(Struct, frozen=True):
    """A planned restart or freeze of the server, or of a service that it depends on."""

    kind: str  # graceful, kill or freeze
    at: float  # the share of the run that has passed, from 0 to 1
    hold: float = 0.0  # seconds to stay down or frozen
    scatter: float = 0.0  # the seed moves `at` by up to this much either way
    aim_at_last_action: bool = False
    service: str = API


class Stage(Struct, frozen=True):
    """From the share `at` of the run on, the share `load` of the tables plays, or of the arrivals comes."""

    at: float
    load: float


class Scenario(Struct, frozen=True, kw_only=True):
    """What a run does. With neither `hands` nor `duration` it goes on until it is stopped."""

    name: str
    tables: int = 10
    # New tables a second, whatever the server does. `tables` is then the ceiling on those open at once.
    arrivals: float | None = None
    tables_flag_holds: bool = False  # `--tables` alone keeps that many playing, with no `arrivals` or `stay`
    stay: tuple[int, int] | None = None  # the least and the most hands that a table plays before it goes
    hands: int | None = None
    duration: float | None = None
    absences: float = 0.0  # lengthens `duration` by this many of the target's longest absences
    think: tuple[float, float] = (0.6, 1.5)
    think_follows_timers: bool = False  # `think` shrinks as the target's absence is below the platform's
    ramp: float = 0.0  # seconds over which the tables open
    stages: Sequence[Stage] = ()
    kinds: Sequence[TableKind] = (TableKind(),)
    lobby_watchers: int = 0
    visitors: int = 0  # profiles that sign up during the run, look around and delete themselves
    walkers: int = 0  # groups of profiles that try every call in every role, in rooms of their own
    families: int = 0  # further walkers, of two accounts each; they walk only where accounts can be made
    deploys: Sequence[Deploy] = ()
    reconnect_jitter: float = 0.0  # each retry delay grows by up to this share
    audit: float = 1.0  # the share of hands whose replay is fetched and refereed
    thresholds: Sequence[str] = ()
    checks: Sequence[str] = ()  # your own, as `module:name`; each is promised
    promises: Sequence[str] = ()  # checks that must run, beside those of any hand
    allow: Sequence[str] = ()  # checks that only warn
    needs_named_target: bool = False
    needs_accounts: bool = False  # it does not start where none can be made
    game: str = DEFAULT_GAME

    @property
    def endless(self) -> bool:
        return self.hands is None and self.duration is None

    @property
    def first_tables(self) -> int:
        return next((self.tables_at(stage) for stage in self.stages if not stage.at), self.tables)

    def tables_at(self, stage: Stage) -> int:
        return self.tables if self.arrivals else math.ceil(stage.load * self.tables)

    @property
    def kind_names(self) -> list[str]:
        return list(dict.fromkeys(kind.name for kind in self.kinds if kind.name is not None))
