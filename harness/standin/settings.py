"""Flags and the platform's environment variables, read once into one value."""

import argparse
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from botclients.games import DEFAULT_GAME
from harness.base.errors import CannotStart
from harness.base.parsing import LONGEST_S, parse_count, parse_duration, parse_host_and_port
from harness.base.version import VERSION
from harness.standin.options import read_defects

RAISED_LIMIT = 1_000_000
_MOST = 2**31 - 1


@dataclass(frozen=True, slots=True)
class Settings:
    """Every time is in seconds."""

    host: str
    port: int
    metrics_port: int | None
    data: Path | None
    store_at: tuple[str, int] | None
    game: str
    defects: tuple[str, ...]
    variants: bool
    proof_of_work: bool
    api_version: str
    seed: int | None
    service_time: float
    delay: float
    device_requests_per_minute: int
    auth_requests_per_minute: int
    code_lookups_per_minute: int
    max_rooms_per_host: int
    grace: float
    next_hand: float
    idle: float
    bot_think_min: float
    bot_think_max: float
    bot_chop: float
    room_load: float
    write_gap: float
    keep_alive: float
    client_timeout: float
    stateful_hold: float
    handshake: float
    ack_wait: float
    shutdown: float


def read_settings(args: argparse.Namespace, environ: Mapping[str, str]) -> Settings:
    # As in .NET, letter case does not matter; an empty variable, which Compose makes easily, is unset.
    variables = {name.lower(): text for name, text in environ.items() if text.strip()}

    def count(name: str, default: int) -> int:
        return _count(name, variables.get(name.lower(), default), 1, _MOST)

    def limit(name: str, real: int) -> int:
        return count(name, real if args.platform_limits else RAISED_LIMIT)

    def timer(name: str, unit: float, real: float, short: float | None = None) -> float:
        default = short if args.short_timers and short is not None else real
        return _seconds(name, variables.get(name.lower(), default), unit)

    def hub_timer(name: str, real: float, short: float | None = None) -> float:
        if (seconds := timer(name, 1, real, short)) == 0:
            raise CannotStart(f"{name} must be more than 0")
        return seconds

    metrics_port = args.metrics_port
    settings = Settings(
        host=args.host.strip().strip("[]"),
        port=_count("--port", args.port, 0, 65535),
        metrics_port=None if metrics_port is None else _count("--metrics-port", metrics_port, 0, 65535),
        data=None if args.data is None else Path(args.data).expanduser(),
        store_at=None if args.store_at is None else parse_host_and_port(args.store_at),
        game=DEFAULT_GAME if args.game is None else args.game.strip(),
        defects=read_defects(args.defect or ()),
        variants=not args.platform_limits,
        proof_of_work=args.proof_of_work,
        api_version=args.api_version or variables.get("standin__apiversion", f"stand-in {VERSION}"),
        seed=None if args.seed is None else _count("--seed", args.seed, 0, 2**64 - 1),
        service_time=_seconds("--service-time", args.service_time or 0, 0.001),
        delay=_seconds("--delay", args.delay or 0, 0.001),
        device_requests_per_minute=limit("Identity__DeviceRequestsPerMinute", 20),
        auth_requests_per_minute=limit("Identity__AuthRequestsPerMinute", 10),
        code_lookups_per_minute=limit("Rooms__CodeLookupsPerMinute", 20),
        max_rooms_per_host=count("Rooms__MaxRoomsPerHost", 2),
        grace=timer("Rooms__GraceSeconds", 1, 30, 3),
        next_hand=timer("Rooms__NextHandSeconds", 1, 30, 5),
        idle=timer("Rooms__IdleMinutes", 60, 30),
        bot_think_min=timer("Rooms__BotThinkMinMs", 0.001, 600, 40),
        bot_think_max=timer("Rooms__BotThinkMaxMs", 0.001, 1300, 90),
        bot_chop=timer("Rooms__BotChopMs", 0.001, 450, 30),
        room_load=timer("StandIn__RoomLoadMs", 0.001, 0),
        write_gap=timer("StandIn__WriteGapMs", 0.001, 2000),
        keep_alive=hub_timer("Hub__KeepAliveSeconds", 15, 2),
        client_timeout=hub_timer("Hub__ClientTimeoutSeconds", 30, 6),
        stateful_hold=hub_timer("Hub__StatefulHoldSeconds", 15, 2),
        handshake=hub_timer("Hub__HandshakeSeconds", 15),
        ack_wait=hub_timer("Hub__AckWaitSeconds", 300),
        shutdown=timer("Hub__ShutdownSeconds", 1, 30, 3),
    )
    if not settings.host:
        raise CannotStart("--host is empty: name an address, such as 127.0.0.1")
    if args.data is not None and not str(args.data).strip():
        raise CannotStart("--data is empty: name a folder")
    if settings.bot_think_min > settings.bot_think_max:
        raise CannotStart("Rooms__BotThinkMinMs is more than Rooms__BotThinkMaxMs")
    return settings


def _count(name: str, typed: object, least: int, most: int) -> int:
    try:
        return parse_count(str(typed), least, most)
    except CannotStart as error:
        raise CannotStart(f"{name}: {error}") from None


def _seconds(name: str, typed: str | float, unit: float) -> float:
    """A bare number is in the setting's own unit; `250ms` and the like say theirs."""
    try:
        seconds = round(float(typed) * unit, 9)
    except ValueError:
        try:
            seconds = parse_duration(str(typed))
        except CannotStart as error:
            raise CannotStart(f"{name}: {error}") from None
    if math.isnan(seconds) or not 0 <= seconds <= LONGEST_S:
        raise CannotStart(f"{name}: {typed!r} is not a time from 0 to a year")
    return seconds
