"""Reads a run's flags.

The command's own process does this and then only waits, so what few flags need is imported only for them.
"""

import dataclasses
import random
import shlex
import stat
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from botclients.address import parse_target
from botclients.guard import require_local
from botclients.user_code import is_users
from harness.base.errors import CannotStart
from harness.base.parsing import (
    choose,
    parse_count,
    parse_duration,
    parse_host,
    parse_port,
    parse_rate,
    parse_seed,
    parse_share,
    parse_think,
    plain,
)
from harness.base.questions import collecting_questions, or_default, question, read_value
from harness.config.flags import WARNINGS
from harness.config.network import parse_network
from harness.formats.network import Network
from harness.scenario import MOST_ARRIVALS, Scenario, Timers
from harness.standin.options import read_defects
from harness.target.mailpit_address import parse_mailpit
from harness.verdict.thresholds import Threshold, parse_threshold

T = TypeVar("T")
MOST_TABLES = 100_000
MOST_HANDS = 10**9
LONGEST_THINK_S = 60.0
# Past these, a time whose unit is in doubt is questioned.
_USUAL_THINK_S, _USUAL_RECOVERY_S, _USUAL_RAMP_S, _USUAL_RUN_S = 9.0, 300.0, 3600.0, 86400.0
# The flags that say which server a run meets, and so are those of its repro too.
SERVER_FLAGS = (
    "target",
    "stand-in",
    "defect",
    "deploy",
    "mailpit",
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
    spawn_rate: float | None  # tables a second, from which the ramp follows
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
    mailpit: str | None = None
    warnings: tuple[str, ...] = ()  # how anything ambiguous was read

    def require_local(self) -> None:
        """Refuses a target or a Mailpit that real players may be using. Sends nothing to either."""
        if self.target is not None:
            require_local(self.target, self.allow_remote)
        if self.mailpit is not None:
            try:
                require_local(self.mailpit, self.allow_remote)
            except CannotStart as error:
                raise CannotStart(f"--mailpit: {error}") from error

    def command(self, scenario: str, extra: tuple[str, ...] = ()) -> str:
        """The command that repeats the run, into a folder of its own."""
        flags = {flag: value for flag, value in self.typed.items() if flag not in ("out", WARNINGS)} | {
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
    with collecting_questions() as heard:
        settings = _read_settings(typed, users_checks)
    of_thresholds = (warning for it in settings.thresholds for warning in it.warnings)
    warnings = tuple(dict.fromkeys([*typed.get(WARNINGS, ()), *heard, *of_thresholds]))
    for warning in warnings:
        question(warning)
    return dataclasses.replace(settings, warnings=warnings)


def _read_settings(typed: Mapping[str, Any], users_checks: bool) -> Settings:
    def many(flag: str, read: Callable[[str], T]) -> tuple[T, ...]:
        values = typed.get(flag, [])
        return tuple(
            read_value(f"--{flag}", it, read) for it in (values if isinstance(values, list) else [values])
        )

    def one(flag: str, read: Callable[[str], T]) -> T | None:
        return next(iter(many(flag, read)), None)

    seed = one("seed", parse_seed)
    settings = Settings(
        typed=typed,
        target=one("target", parse_target),
        stand_in="stand-in" in typed or "defect" in typed,
        defects=read_defects(sum(many("defect", lambda text: read_defects([text])), ())),
        allow_remote="allow-remote" in typed,
        ca_file=one("ca-file", read_ca_file),
        game=one("game", str.strip),
        tables=one("tables", parse_tables),
        arrivals=one("arrivals", _rate),
        hands=one("hands", lambda text: parse_count(text, 1, MOST_HANDS)),
        duration=one("duration", lambda text: _positive_duration(text, _USUAL_RUN_S)),
        think=one("think", _think),
        ramp=one("ramp", lambda text: parse_duration(text, _USUAL_RAMP_S)),
        spawn_rate=one("spawn-rate", _spawn_rate),
        strategy=one("strategy", str.strip),
        only=sum(many("only", lambda text: tuple(text.split(","))), ()),
        seed=random.SystemRandom().randrange(10**9) if seed is None else seed,
        deploy=many("deploy", str),
        network=one("network", parse_network) or Network(),
        timers=_timers(many("timer", _timer)),
        recovery_deadline=one("recovery-deadline", lambda text: _positive_duration(text, _USUAL_RECOVERY_S)),
        thresholds=many("threshold", parse_threshold),
        allow=sum(many("allow", lambda text: _checks(text, users_checks)), ()),
        same_rules="same-rules" in typed,
        fail_fast="fail-fast" in typed,
        audit=one("audit", parse_share),
        live_checks="no-live-checks" not in typed,
        every_history=one("history", lambda text: choose(text, ("failed", "all"), "choice")) == "all",
        out=one("out", _path),
        metrics_port=one("metrics-port", parse_port),
        bind=parse_host(or_default("--bind", typed.get("bind"), "127.0.0.1")),
        # Release 0.1.0 let a search have an empty one.
        server_metrics=one("server-metrics", str.strip) if typed.get("server-metrics") else None,
        server_log=one("server-log", _log_file),
        mailpit=one("mailpit", parse_mailpit),
    )
    if settings.target is not None and settings.stand_in:
        raise CannotStart("--target cannot be combined with --stand-in or --defect: a run has one server")
    if settings.ramp is not None and settings.spawn_rate is not None:
        raise CannotStart("--ramp and --spawn-rate both say how fast the tables open: give only one")
    if settings.deploy and settings.target is None:
        raise CannotStart("--deploy needs --target, the address of the server that it restarts")
    if settings.mailpit is not None and settings.target is None:
        raise CannotStart(
            "--mailpit needs --target, the server whose mail it catches: a stand-in has its own"
        )
    return settings


def parse_tables(text: str) -> int:
    return parse_count(text, 1, MOST_TABLES)


def read_ca_file(text: str) -> Path:
    import ssl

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
    return Path(text).expanduser().absolute()


def _positive_duration(text: str, usual_s: float) -> float:
    if not (seconds := parse_duration(text, usual_s)):
        raise CannotStart(f"{text!r} is no time at all")
    return seconds


def _rate(text: str) -> float:
    if (rate := parse_rate(text)) > MOST_ARRIVALS:
        raise CannotStart(
            f"{text!r} is not a rate of up to {MOST_ARRIVALS:g} a second, such as 0.5 or 30/min"
        )
    return rate


def _spawn_rate(text: str) -> float:
    if not (rate := parse_rate(text)):
        raise CannotStart(f"{text!r} would never open a table: to open all at once, write --ramp 0")
    return rate


def _think(text: str) -> tuple[float, float]:
    think = parse_think(text, _USUAL_THINK_S)
    if think[1] > LONGEST_THINK_S:
        typed, most = text.strip().lower(), f"the most is {LONGEST_THINK_S:g} s, half the longest turn"
        in_ms = f"; for milliseconds, write {typed.rstrip('m ')}ms" if typed[-1] in "0123456789m" else ""
        raise CannotStart(f"{text!r} is up to {plain(think[1])} s, and {most}{in_ms}")
    return think


def _timer(text: str) -> tuple[str, float]:
    typed, equals, value = text.partition("=")
    if not equals:
        raise CannotStart(f"{text!r} is not NAME=TIME, such as grace=10s")
    if "=" in value:
        raise CannotStart(f"{text!r} has several timers: give the flag once for each")
    name = choose(typed, Timers.__struct_fields__, "timer")
    seconds = _positive_duration(value, 10 * getattr(Timers(), name))
    if name == "idle" and value.strip()[-1].isdigit():
        question(f"{text!r} was read in seconds, while the platform counts it in minutes: give its unit")
    return name, seconds


def _timers(given: tuple[tuple[str, float], ...]) -> dict[str, float]:
    timers = dict(given)
    for name in (name for name, seconds in given if timers[name] != seconds):
        question(
            f"--timer: {name} was given more than once, and only the last counts: {plain(timers[name])} s"
        )
    return timers


def _checks(text: str, users_too: bool) -> tuple[str, ...]:
    if users_too:
        return tuple(name.strip() for name in text.split(","))
    from harness.judge import CHECKS

    return tuple(choose(name, CHECKS, "check") for name in text.split(","))
