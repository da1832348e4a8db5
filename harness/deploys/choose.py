"""A driver for each service, from the `--deploy` values."""

import os
import re
from collections.abc import Callable, Collection, Sequence

from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.deploys.command import THAW, CommandDriver
from harness.deploys.docker_engine import selected_engine
from harness.deploys.driver import Driver
from harness.deploys.guard import guard_command, guard_engine, guard_project
from harness.deploys.kinds import SERVICE_NAME, Kind
from harness.deploys.manual import ManualDriver
from harness.deploys.process import ProcessDriver
from harness.scenario import API
from harness.target.own_process import OwnProcess

_FORMS = "--deploy docker:PROJECT/SERVICE, --deploy command:'…' or --deploy manual"
_NAMES = ("docker", "manual", "command", *(f"command.{key}" for key in (*Kind, THAW)))


def choose_drivers(
    specs: Sequence[str],
    *,
    notify: Callable[[str], None],
    warn: Callable[[str], None] | None = None,
    allow_remote: bool = False,
    wanted: Collection[str] | None = None,
) -> dict[str, Driver]:
    """By service, for a named target. A value is the API's unless it begins with `SERVICE=`.

    `wanted` are the services that a scenario deploys. The API among them must have a driver, and of the rest
    any one will do.
    """
    by_service: dict[str, list[str]] = {API: []} if wanted and API in wanted else {}
    for spec in specs:
        service, how = service_of(spec)
        if wanted is not None and service not in wanted:
            raise CannotStart(f"this scenario does not deploy {service}, but {_ways_to_name(wanted)}")
        by_service.setdefault(service, []).append(how)
    if wanted and not by_service:
        raise CannotStart(f"this scenario deploys {_ways_to_name(wanted)}")
    return {
        service: choose_driver(
            own, stand_in=None, notify=notify, warn=warn, allow_remote=allow_remote, service=service
        )
        for service, own in by_service.items()
    }


def service_of(spec: str) -> tuple[str, str]:
    """The service that a value is for, and the rest of the value."""
    named = re.fullmatch(rf"\s*({SERVICE_NAME})\s*=(.*)", spec, re.IGNORECASE | re.DOTALL)
    # `docker=tohe/api` is a slip for `docker:tohe/api`, and is answered as one.
    return (named[1].lower(), named[2]) if named and named[1].lower() not in _NAMES else (API, spec)


def _ways_to_name(services: Collection[str]) -> str:
    ways = [f"--deploy {'' if it == API else f'{it}='}docker:PROJECT/SERVICE" for it in sorted(services)]
    return f"{' and '.join(sorted(services))}: say how, such as with {' or '.join(ways)}"


def choose_driver(
    specs: Sequence[str],
    *,
    stand_in: OwnProcess | None,
    notify: Callable[[str], None],
    warn: Callable[[str], None] | None = None,
    allow_remote: bool = False,
    service: str = API,
) -> Driver:
    """Reads and guards the values, and touches nothing. With none, the embedded stand-in is deployed."""
    if not specs:
        if stand_in is None:
            raise CannotStart(f"this scenario restarts the server: say how, with {_FORMS}")
        return ProcessDriver(stand_in)
    values = _by_name(specs)
    if all(name.startswith("command") for name in values):
        if not allow_remote:
            for command in values.values():
                guard_command(command)
        return CommandDriver(_commands(values), warn or notify)
    if len(values) > 1:
        raise CannotStart(f"--deploy {' and '.join(values)} cannot be combined")
    if "manual" in values:
        if values["manual"]:
            raise CannotStart("--deploy manual takes no value")
        return ManualDriver(notify, service)
    name = re.fullmatch(r"([\w.-]+)\s*/\s*([\w.-]+)/?", values["docker"])
    if not name:
        raise CannotStart(
            f"--deploy docker: needs PROJECT/SERVICE, such as tohe/api, not {values['docker']!r}"
        )
    engine = selected_engine(os.environ)
    if not allow_remote:
        guard_project(name[1])
        guard_engine(engine)
    # The SDK is slow to import, and only this driver needs it.
    from harness.deploys.container import DockerDriver

    return DockerDriver(engine, name[1], name[2], warn or notify)


def _by_name(specs: Sequence[str]) -> dict[str, str]:
    values: dict[str, str] = {}
    for spec in specs:
        typed, _, value = spec.partition(":")
        if len(typed.split()) != 1:
            raise CannotStart(f"--deploy must begin with a driver's name: {_FORMS}")
        name = choose(typed, _NAMES, "deploy driver")
        if name in values:
            raise CannotStart(f"--deploy {name} is given twice")
        values[name] = value.strip()
    return values


def _commands(values: dict[str, str]) -> dict[str, str]:
    for name, command in values.items():
        if not command:
            raise CannotStart(f"--deploy {name}: needs a command after the colon")
    commands = {name.removeprefix("command."): text for name, text in values.items() if name != "command"}
    if "command" in values:
        # Not for a freeze: one command cannot hold the server and then release it on our word.
        commands = dict.fromkeys((Kind.GRACEFUL, Kind.KILL), values["command"]) | commands
    if (Kind.FREEZE in commands) != (THAW in commands):
        raise CannotStart("--deploy command.freeze:… and --deploy command.thaw:… go together")
    return commands
