"""Flags and the platform's environment variables, read once into one value."""

import argparse
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from botclients.games import DEFAULT_GAME
from harness.base.errors import CannotStart
from harness.base.parsing import (
    LONGEST_S,
    NUMBER,
    parse_count,
    parse_duration,
    parse_host,
    parse_host_and_port,
    parse_seed,
    read_number,
)
from harness.base.questions import or_default, read_value
from harness.base.version import VERSION
from harness.standin.options import read_defects

T = TypeVar("T")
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
    registration_open: bool
    password_sign_in: bool
    email: bool
    mailpit: bool
    api_version: str
    seed: int | None
    service_time: float
    delay: float
    device_requests_per_minute: int
    auth_requests_per_minute: int
    code_lookups_per_minute: int
    profile_lookups_per_hour: int
    invitations_per_hour: int
    invitations_waiting: int
    max_rooms_per_host: int
    mail_interval: float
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
        return read_value(
            name, variables.get(name.lower(), str(default)), lambda text: parse_count(text, 1, _MOST)
        )

    def limit(name: str, real: int) -> int:
        return count(name, real if args.platform_limits else RAISED_LIMIT)

    def timer(name: str, unit: float, real: float, short: float | None = None) -> float:
        default = short if args.short_timers and short is not None else real
        return read_value(name, variables.get(name.lower(), str(default)), lambda text: _seconds(text, unit))

    def hub_timer(name: str, real: float, short: float | None = None) -> float:
        if (seconds := timer(name, 1, real, short)) == 0:
            raise CannotStart(f"{name} must be more than 0")
        return seconds

    def time_span(name: str, default: str) -> float:
        return read_value(name, variables.get(name.lower(), default), _time_span)

    def flag(name: str, read: Callable[[str], T]) -> T | None:
        text = getattr(args, name.replace("-", "_"))
        return None if text is None else read_value(f"--{name}", text, read)

    def milliseconds(name: str, text: str | None) -> float:
        return read_value(name, or_default(name, text, "0"), lambda it: _seconds(it, 0.001))

    version = variables.get("standin__apiversion", f"stand-in {VERSION}")
    defects = [read_value("--defect", it, lambda text: read_defects([text])) for it in args.defect or ()]
    settings = Settings(
        host=read_value("--host", args.host, _host),
        port=read_value("--port", args.port, _port),
        metrics_port=flag("metrics-port", _port),
        data=flag("data", lambda text: Path(text).expanduser()),
        store_at=flag("store-at", parse_host_and_port),
        game=flag("game", str.strip) or DEFAULT_GAME,
        defects=read_defects(name for names in defects for name in names),
        variants=not args.platform_limits,
        proof_of_work=args.proof_of_work,
        registration_open=not args.registration_closed,
        password_sign_in=not args.no_password_sign_in,
        email=not args.no_email,
        mailpit=not args.no_mailpit,
        api_version=or_default("--api-version", args.api_version, version),
        seed=flag("seed", parse_seed),
        service_time=milliseconds("--service-time", args.service_time),
        delay=milliseconds("--delay", args.delay),
        device_requests_per_minute=limit("Identity__DeviceRequestsPerMinute", 20),
        auth_requests_per_minute=limit("Identity__AuthRequestsPerMinute", 10),
        code_lookups_per_minute=limit("Rooms__CodeLookupsPerMinute", 20),
        profile_lookups_per_hour=limit("Identity__ProfileLookupsPerHour", 20),
        invitations_per_hour=limit("Rooms__InvitationsPerHour", 20),
        invitations_waiting=limit("Rooms__InvitationsWaitingPerProfile", 10),
        max_rooms_per_host=count("Rooms__MaxRoomsPerHost", 2),
        mail_interval=time_span("Email__PollInterval", "00:00:03" if args.platform_limits else "00:00:00"),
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
    if settings.bot_think_min > settings.bot_think_max:
        raise CannotStart("Rooms__BotThinkMinMs is more than Rooms__BotThinkMaxMs")
    return settings


def _host(text: str) -> str:
    if not (host := parse_host(text)) or "/" in host:
        raise CannotStart(f"{text!r} is not an address to listen on, such as 127.0.0.1")
    return host


def _port(text: str) -> int:
    return parse_count(text, 0, 65535)


def _time_span(text: str) -> float:
    """.NET would read a bare number as days, so only its full form is taken."""
    if not (parts := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d(?:\.\d{1,7})?)", text.strip())):
        raise CannotStart(f"{text!r} is not hours, minutes and seconds, such as 00:00:03")
    return int(parts[1]) * 3600 + int(parts[2]) * 60 + float(parts[3])


def _seconds(text: str, unit: float) -> float:
    """A bare number is in the setting's own unit; `250ms` and the like say theirs."""
    try:
        number = read_number(text.strip()) if re.fullmatch(NUMBER, text.strip()) else float(text)
    except ValueError:
        # In a setting of milliseconds, any number of minutes is unusual.
        return parse_duration(text, usual_s=0 if unit < 1 else LONGEST_S)
    if math.isnan(number) or not 0 <= number * unit <= LONGEST_S:
        raise CannotStart(f"{text!r} is not a time from 0 to a year")
    return round(number * unit, 9)
