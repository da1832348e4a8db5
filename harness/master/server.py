"""Finds, or starts, the server of a run, and the means to deploy it."""

import os
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.behaviours import behaviour_named
from harness.config.games import named_game
from harness.config.settings import Settings
from harness.deploys.choose import choose_drivers
from harness.deploys.driver import Driver
from harness.deploys.process import ProcessDriver
from harness.formats.folder import RunFolder
from harness.formats.summary import Ground, Reason
from harness.scenario import API, DATABASE, PROXY, Scenario, Timers
from harness.target.accounts import usable_mailpit
from harness.target.embedded import EmbeddedStandIn, reserve_port
from harness.target.own_process import EmbeddedService, OwnProcess
from harness.target.probe import ServerInfo, probe

PLATFORM_CODE_LOOKUPS_PER_MINUTE = 20
PROBE_TIMEOUT_S = 8.0
STAND_IN_DISK = Reason(
    Ground.GENERATOR, "the run was cut short: the disk under the embedded stand-in is full or has failed"
)
_SHORT_TIMERS = "--short-timers"
_WRITE_GAP = "StandIn__WriteGapMs"
# An embedded stand-in is given the timers that the harness is told.
_TIMER_VARIABLES = {
    "grace": "Rooms__GraceSeconds",
    "next_hand": "Rooms__NextHandSeconds",
    "keep_alive": "Hub__KeepAliveSeconds",
    "client_timeout": "Hub__ClientTimeoutSeconds",
    "stateful_hold": "Hub__StatefulHoldSeconds",
}


class _StandInConfig(msgspec.Struct, rename="camel"):
    timers: Timers = Timers()
    code_lookups_per_minute: int = PLATFORM_CODE_LOOKUPS_PER_MINUTE
    max_rooms_per_host: int | None = None
    defect: str | None = None
    game: str | None = None


@dataclass(frozen=True)
class Server:
    url: str
    kind: str  # "server", "stand-in" or "embedded stand-in"
    version: str
    defect: str | None
    timers: Timers
    code_lookups_per_minute: int
    metrics_url: str | None
    drivers: Mapping[str, Driver]  # by service
    ca_file: Path | None = None
    rooms_per_host: int | None = None
    # What has stopped an embedded stand-in through no fault of a server's, if anything has.
    failure: Callable[[], Reason | None] = lambda: None
    mailpit: str | None = None  # set if the run uses accounts

    @property
    def description(self) -> str:
        defect = f" with the defect {self.defect}" if self.defect else ""
        return f"the {self.kind}{defect} at {self.url} (version {self.version})"


def check_intent(scenario: Scenario, settings: Settings) -> None:
    """Refuses, before anything is sent or started, a run that names its server too loosely."""
    if scenario.needs_named_target and settings.target is None and not settings.stand_in:
        raise CannotStart(f"{scenario.name} approves a server, so name one: --target URL, or --stand-in")
    if settings.deploy and not scenario.deploys:
        raise CannotStart(
            f"{scenario.name} plans no deploy, so --deploy would do nothing: try the deploy scenario"
        )
    if settings.target is not None:
        settings.require_local()
        _named_drivers(scenario, settings, notify=lambda _: None)
    elif lacking := _services(scenario) - {API, DATABASE, PROXY}:
        raise CannotStart(
            f"the stand-in has no {min(lacking)} to deploy, only {DATABASE} and {PROXY}: "
            f"name a server with --target, and add --deploy {min(lacking)}=…"
        )


def _services(scenario: Scenario) -> set[str]:
    return {deploy.service for deploy in scenario.deploys}


def _named_drivers(
    scenario: Scenario,
    settings: Settings,
    notify: Callable[[str], None],
    warn: Callable[[str], None] | None = None,
) -> dict[str, Driver]:
    return choose_drivers(
        settings.deploy,
        notify=notify,
        warn=warn,
        allow_remote=settings.allow_remote,
        wanted=_services(scenario),
    )


def open_server(
    scenario: Scenario,
    settings: Settings,
    folder: RunFolder,
    held: ExitStack,
    notify: Callable[[str], None],
    warn: Callable[[str], None] | None = None,
) -> Server:
    """`held` ends an embedded stand-in, and leaves a named server running."""
    embedded, url, metrics_url = None, settings.target, settings.server_metrics
    if url is None:
        embedded, own = _start_stand_in(scenario, settings, folder, held)
        url, metrics_url = own.get(PROXY, embedded).url, metrics_url or embedded.metrics_url
        drivers: dict[str, Driver] = {it: ProcessDriver(own[it]) for it in sorted(_services(scenario))}
    else:
        drivers = _named_drivers(scenario, settings, notify, warn)
    probed = probe(url, settings.ca_file, PROBE_TIMEOUT_S)
    for service, driver in drivers.items():
        held.callback(driver.close)
        notify(f"Deploys{'' if service == API else f' of {service}'}: {driver.check()}")
    try:
        said = msgspec.convert(probed.stand_in or {}, _StandInConfig)
    except msgspec.ValidationError as error:
        raise CannotStart(
            f"{url} says that it is a stand-in, but its settings make no sense: {error}"
        ) from error
    if said.game not in (None, game := named_game(scenario.game).id):
        raise CannotStart(
            f"the stand-in at {url} serves {said.game!r:.60}, not {game}: give both commands the same --game"
        )
    return Server(
        url=url,
        kind="embedded stand-in" if embedded else "server" if probed.stand_in is None else "stand-in",
        version=probed.api_version,
        defect=said.defect,
        timers=replace(said.timers, **settings.timers),
        code_lookups_per_minute=said.code_lookups_per_minute,
        rooms_per_host=said.max_rooms_per_host,
        metrics_url=metrics_url,
        drivers=drivers,
        ca_file=settings.ca_file,
        failure=lambda: None if embedded is None else failure_of(embedded),
        mailpit=_mailpit(scenario, settings, url, probed),
    )


def _mailpit(scenario: Scenario, settings: Settings, url: str, probed: ServerInfo) -> str | None:
    if not (scenario.families or scenario.needs_accounts):
        return None
    try:
        return usable_mailpit(url, probed, settings.mailpit, settings.ca_file)
    except CannotStart as error:
        if scenario.needs_accounts:
            raise CannotStart(f"{scenario.name} needs accounts, but {error}") from error
        if settings.mailpit is not None:
            raise CannotStart(f"--mailpit asks for accounts, but {error}") from error
        return None


def failure_of(stand_in: EmbeddedStandIn) -> Reason | None:
    """Why it has ended, if the cause is ours."""
    if (limit := stand_in.limit_met) is not None:
        return Reason(Ground.GENERATOR, f"the run was cut short: the embedded stand-in stopped: {limit}")
    if stand_in.disk_failed:
        return STAND_IN_DISK
    mistake = stand_in.game_mistake
    return None if mistake is None else Reason(Ground.SCENARIO, mistake)


def _start_stand_in(
    scenario: Scenario, settings: Settings, folder: RunFolder, held: ExitStack
) -> tuple[EmbeddedStandIn, dict[str, OwnProcess]]:
    """Also returns its processes by service. It has a store or a relay only if the scenario deploys that."""
    own: dict[str, OwnProcess] = {}

    def start(service: str, process: OwnProcess) -> None:
        own[service] = process
        held.callback(process.close)
        process.start()

    arguments = _stand_in_arguments(scenario, settings)
    if DATABASE in _services(scenario):
        start(DATABASE, store := EmbeddedService("store", reserve_port(held), folder.log("store.log")))
        arguments += ["--store-at", store.address]
    variables = _stand_in_variables(settings, _SHORT_TIMERS in arguments)
    start(API, stand_in := EmbeddedStandIn(arguments, folder.log("stand-in.log"), variables))
    if PROXY in _services(scenario):
        to = stand_in.url.removeprefix("http://")
        start(PROXY, EmbeddedService("relay", reserve_port(held), folder.log("relay.log"), "--to", to))
    return stand_in, own


def _stand_in_variables(settings: Settings, short_timers: bool) -> dict[str, str]:
    timers = {
        name: str(settings.timers[it]) for it, name in _TIMER_VARIABLES.items() if it in settings.timers
    }
    timed_by_user = settings.timers or any(name.lower().startswith("rooms__") for name in os.environ)
    if short_timers and not timed_by_user:
        # It shrinks with the grace period, or a short run could never see a room close too soon.
        timers["Rooms__IdleMinutes"] = "3"
    # The stand-in's own gap of 2 s would stall every hand's end, which the real fault does not.
    return {_WRITE_GAP: os.environ.get(_WRITE_GAP) or "100", **timers}


def _stand_in_arguments(scenario: Scenario, settings: Settings) -> list[str]:
    arguments = ["--seed", str(settings.seed % 2**31), f"--game={scenario.game}"]
    # Short timers mean frequent pings, a load that other runs should not carry.
    waits = any(behaviour_named(name).waits_for_timers for kind in scenario.kinds for name in kind.behaviours)
    if waits or scenario.deploys or any(kind.server_bots for kind in scenario.kinds):
        arguments.append(_SHORT_TIMERS)
    return [*arguments, *(f"--defect={name}" for name in settings.defects)]
