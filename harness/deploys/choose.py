"""A driver from the `--deploy` values."""

import os
import re
from collections.abc import Callable, Sequence

from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.deploys.command import THAW, CommandDriver
from harness.deploys.docker_engine import selected_engine
from harness.deploys.driver import Driver
from harness.deploys.guard import guard_command, guard_engine, guard_project
from harness.deploys.kinds import Kind
from harness.deploys.manual import ManualDriver
from harness.deploys.process import ProcessDriver
from harness.target.embedded import EmbeddedStandIn

_FORMS = "--deploy docker:PROJECT/SERVICE, --deploy command:'…' or --deploy manual"
_NAMES = ("docker", "manual", "command", *(f"command.{key}" for key in (*Kind, THAW)))


def choose_driver(
    specs: Sequence[str],
    *,
    stand_in: EmbeddedStandIn | None,
    notify: Callable[[str], None],
    allow_remote: bool = False,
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
        return CommandDriver(_commands(values), notify)
    if len(values) > 1:
        raise CannotStart(f"--deploy {' and '.join(values)} cannot be combined")
    if "manual" in values:
        if values["manual"]:
            raise CannotStart("--deploy manual takes no value")
        return ManualDriver(notify)
    service = re.fullmatch(r"([\w.-]+)\s*/\s*([\w.-]+)/?", values["docker"])
    if not service:
        raise CannotStart(
            f"--deploy docker: needs PROJECT/SERVICE, such as tohe/api, not {values['docker']!r}"
        )
    engine = selected_engine(os.environ)
    if not allow_remote:
        guard_project(service[1])
        guard_engine(engine)
    # The SDK is slow to import, and only this driver needs it.
    from harness.deploys.container import DockerDriver

    return DockerDriver(engine, service[1], service[2], notify)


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
