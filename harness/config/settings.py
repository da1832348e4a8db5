"""Reads a run's flags, and lays them over its scenario."""

import re
import secrets
import shlex
import ssl
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from msgspec.structs import replace

from botclients.address import parse_target
from botclients.games import game_named
from botclients.user_code import is_users
from harness.base.errors import CannotStart
from harness.base.parsing import choose, parse_count, parse_duration, parse_share, parse_think
from harness.config.narrowing import narrowed
from harness.config.network import allowing_for, parse_network
from harness.config.scenario_rules import check_name, strategy_name
from harness.formats.network import Network
from harness.judge import CHECKS
from harness.scenario import MOST_ARRIVALS, Scenario, Timers
from harness.standin.options import read_defects
from harness.verdict.thresholds import Threshold, of_known_kind, parse_threshold

T = TypeVar("T")
MOST_TABLES = 100_000
MOST_HANDS = 10**9
LONGEST_THINK_S = 60.0
# The flags that say which server a run meets, and so are those of its repro too.
SERVER_FLAGS = (
    "target",
    "stand-in",
    "defect",
    "deploy",
    "allow-remote",
    "ca-file",
    "game",
    "timer",
    "recovery-deadline",
    "same-rules",
    "network",
)


@dataclass(frozen=True)
class Settings:
    """A run's flags, read. None means that the scenario or the target decides."""

    typed: Mapping[str, Any]
    target: str | None
    stand_in: bool
    defects: tuple[str, ...]
    allow_remote: bool
    ca_file: Path | None
    game: str | None
    tables: int | None
    arrivals: float | None  # 0 takes the scenario's own away
    hands: int | None
    duration: float | None
    think: tuple[float, float] | None
    ramp: float | None
    strategy: str | None
    only: tuple[str, ...]
    seed: int
    deploy: tuple[str, ...]
    network: Network
    timers: Mapping[str, float]
    recovery_deadline: float | None
    thresholds: tuple[Threshold, ...]
    allow: tuple[str, ...]
    same_rules: bool
    fail_fast: bool
    audit: float | None
    live_checks: bool
    every_history: bool
    out: Path | None
    metrics_port: int | None
    bind: str
    server_metrics: str | None
    server_log: Path | None

    def command(self, scenario: str, extra: tuple[str, ...] = ()) -> str:
        """The command that repeats the run, into a folder of its own."""
        flags = {flag: value for flag, value in self.typed.items() if flag != "out"} | {
            "seed": str(self.seed)
        }
        return shlex.join(["rooms-harness", "run", scenario, *extra, *_words(flags)])

    def repro_flags(self, scenario: Scenario | None = None) -> list[str]:
        """A file never makes `repro` import anything, so the scenario's own code is named too."""
        flags = {flag: value for flag, value in self.typed.items() if flag in SERVER_FLAGS}
        if scenario is not None:
            behaviours = {name for kind in scenario.kinds for name in kind.behaviours if is_users(name)}
            flags |= {"check": list(scenario.checks), "behaviour": sorted(behaviours)}
            flags |= {"game": scenario.game} if is_users(scenario.game) else {}
        return _words(flags if self.target or self.stand_in else {"stand-in": True, **flags})


def _words(flags: Mapping[str, Any]) -> list[str]:
    words: list[str] = []
    for flag, value in flags.items():
        for one in value if isinstance(value, list) else [value]:
            words += [f"--{flag}"] if one is True else [f"--{flag}", one]
    return words


def read_settings(typed: Mapping[str, Any], *, users_checks: bool = False) -> Settings:
    """`typed` is what `typed_flags` gives.

    With `users_checks`, `--allow` may name a scenario's own check, so only `apply_settings` refuses a name.
    """

    def many(flag: str, read: Callable[[str], T]) -> tuple[T, ...]:
        values = typed.get(flag, [])
        try:
            return tuple(read(value) for value in (values if isinstance(values, list) else [values]))
        except CannotStart as error:
            raise CannotStart(f"--{flag}: {error}") from error

    def one(flag: str, read: Callable[[str], T]) -> T | None:
        return next(iter(many(flag, read)), None)

    seed = one("seed", lambda text: parse_count(text, 0, 2**63 - 1))
    settings = Settings(
        typed=typed,
        target=one("target", parse_target),
        stand_in="stand-in" in typed or "defect" in typed,
        defects=read_defects(sum(many("defect", lambda text: read_defects([text])), ())),
        allow_remote="allow-remote" in typed,
        ca_file=one("ca-file", read_ca_file),
        game=one("game", str.strip),
        tables=one("tables", lambda text: parse_count(text, 1, MOST_TABLES)),
        arrivals=one("arrivals", _rate),
        hands=one("hands", lambda text: parse_count(text, 1, MOST_HANDS)),
        duration=one("duration", _positive_duration),
        think=one("think", _think),
        ramp=one("ramp", parse_duration),
        strategy=one("strategy", str.strip),
        only=sum(many("only", lambda text: tuple(text.split(","))), ()),
        seed=secrets.randbelow(10**9) if seed is None else seed,
        deploy=many("deploy", str),
        network=one("network", parse_network) or Network(),
        timers=dict(many("timer", _timer)),
        recovery_deadline=one("recovery-deadline", _positive_duration),
        thresholds=many("threshold", parse_threshold),
        allow=sum(many("allow", lambda text: _checks(text, users_checks)), ()),
        same_rules="same-rules" in typed,
        fail_fast="fail-fast" in typed,
        audit=one("audit", parse_share),
        live_checks="no-live-checks" not in typed,
        every_history=one("history", lambda text: choose(text, ("failed", "all"), "choice")) == "all",
        out=one("out", _path),
        metrics_port=one("metrics-port", lambda text: parse_count(text, 1, 65535)),
        bind=one("bind", str.strip) or "127.0.0.1",
        server_metrics=one("server-metrics", str.strip),
        server_log=one("server-log", _log_file),
    )
    if settings.target is not None and settings.stand_in:
        raise CannotStart("--target cannot be combined with --stand-in or --defect: a run has one server")
    if settings.deploy and settings.target is None:
        raise CannotStart("--deploy needs --target, the address of the server that it restarts")
    return settings


def apply_settings(scenario: Scenario, settings: Settings, timers: Timers) -> Scenario:
    scenario = narrowed(scenario, settings.only)
    if scenario.think_follows_timers:
        share = min(1.0, timers.longest_absence / Timers().longest_absence)
        shortest, longest = (round(share * seconds, 3) for seconds in scenario.think)
        scenario = replace(scenario, think=(shortest, longest), think_follows_timers=False)
    if scenario.tables_flag_holds and settings.tables is not None and not settings.arrivals:
        scenario = replace(scenario, arrivals=None, stay=None)
    elif settings.arrivals is not None:
        scenario = replace(scenario, arrivals=settings.arrivals or None)
    try:
        for threshold in settings.thresholds:
            of_known_kind(threshold, scenario.kind_names)
    except CannotStart as error:
        raise CannotStart(f"--threshold: {error}") from error
    changes = {name: getattr(settings, name) for name in ("tables", "think", "ramp", "audit")}
    scenario = replace(scenario, **{name: value for name, value in changes.items() if value is not None})
    # Either flag replaces both of the scenario's ends; with both, the run stops at the first.
    if settings.hands is not None or settings.duration is not None:
        scenario = replace(scenario, hands=settings.hands, duration=settings.duration)
    elif scenario.duration is not None:
        scenario = replace(scenario, duration=scenario.duration + scenario.absences * timers.longest_absence)
    if settings.ramp is None and scenario.duration is not None:
        scenario = replace(scenario, ramp=min(scenario.ramp, scenario.duration / 4))
    if settings.strategy is not None:
        strategy = strategy_name(settings.strategy, game_named(scenario.game))
        kinds = [replace(kind, strategies=(strategy,)) for kind in scenario.kinds]
        scenario = replace(scenario, kinds=kinds)
    scenario = replace(
        scenario, thresholds=[allowing_for(settings.network, it) for it in scenario.thresholds]
    )
    try:
        allowed = [check_name(name, scenario) for name in settings.allow]
    except CannotStart as error:
        raise CannotStart(f"--allow: {error}") from error
    return replace(scenario, absences=0.0, allow=(*scenario.allow, *allowed))


def read_ca_file(text: str) -> Path:
    path = _path(text)
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(path)
    except ssl.SSLError as error:
        raise CannotStart(f"{text!r} holds no PEM certificate") from error
    except OSError as error:
        raise CannotStart(f"{text!r} cannot be read: {error.strerror}") from error
    return path


def _log_file(text: str) -> Path:
    path = _path(text)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise CannotStart(f"{text!r} is not a plain file: send the server's output to one, and name that")
        path.open("rb").close()
    except OSError as error:
        raise CannotStart(f"{text!r} cannot be read: {error.strerror}") from error
    return path


def _path(text: str) -> Path:
    if not text.strip():
        raise CannotStart("the path is empty")
    return Path(text).expanduser().absolute()


def _positive_duration(text: str) -> float:
    if not (seconds := parse_duration(text)):
        raise CannotStart(f"{text!r} is no time at all")
    return seconds


def _rate(text: str) -> float:
    """A second, from `2`, `0.5/s` or `30/min`."""
    typed = re.fullmatch(r"(\d{1,9}(?:\.\d{1,9})?|\.\d{1,9})\s*(?:/\s*([a-z]+))?", text.strip().lower())
    if not typed or (rate := float(typed[1]) / parse_duration(f"1{typed[2] or 's'}")) > MOST_ARRIVALS:
        raise CannotStart(
            f"{text!r} is not a rate of up to {MOST_ARRIVALS:g} a second, such as 0.5 or 30/min"
        )
    return rate


def _think(text: str) -> tuple[float, float]:
    think = parse_think(text)
    if think[1] > LONGEST_THINK_S:
        raise CannotStart(
            f"{text!r} is over {LONGEST_THINK_S:g} s, half the longest turn; for milliseconds add ms"
        )
    return think


def _timer(text: str) -> tuple[str, float]:
    name, equals, value = text.partition("=")
    if not equals:
        raise CannotStart(f"{text!r} is not NAME=TIME, such as grace=10s")
    return choose(name, Timers.__struct_fields__, "timer"), _positive_duration(value)


def _checks(text: str, users_too: bool) -> tuple[str, ...]:
    return tuple(name.strip() if users_too else choose(name, CHECKS, "check") for name in text.split(","))
