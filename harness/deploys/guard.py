"""Keeps deploys off real players' servers: the platform's UAT, and Docker engines on other machines."""

import os
import re
from collections.abc import Iterator

from botclients.guard import THIS_MACHINE, UAT_PROJECT, Machine, is_local, uat_refusal
from harness.base.errors import CannotStart
from harness.deploys.docker_engine import DockerEngine, engine_of_context, selected_engine

# The project, its Compose file, and the folder of the script that deploys it.
_NAMES_UAT = re.compile(rf"{UAT_PROJECT}|compose\.uat\.ya?ml|deploy/uat\b", re.IGNORECASE)
_DOCKER = r"(?<![\w.-])docker(?:-compose)?(?=\s)"
_VALUE = r"""['"]?([^\s'";&|)]+)"""
_VARIABLE = re.compile(rf"\b(DOCKER_HOST|DOCKER_CONTEXT)={_VALUE}")
# Only before the subcommand do these options select an engine.
_OPTION = re.compile(rf"{_DOCKER}(?:\s+-\S+(?:\s+[^-\s]\S*)?)*?\s+(-H|--host|-c|--context)[=\s]*{_VALUE}")


def guard_project(project: str) -> None:
    if project.lower() == UAT_PROJECT:
        raise uat_refusal(f"the project {UAT_PROJECT}")


def guard_engine(engine: DockerEngine, machine: Machine = THIS_MACHINE) -> None:
    try:
        local = engine.host is None or is_local(engine.host, machine)
    except CannotStart:  # The name does not resolve.
        local = False
    if not local:
        raise CannotStart(
            f"{engine} is not on this machine, and real players may be on what it runs: "
            "select a local engine or, if it is yours to restart, add --allow-remote"
        )


def guard_command(command: str, machine: Machine = THIS_MACHINE) -> None:
    """Goes by the command's text and our environment, and cannot see into a script that the command runs."""
    text = os.path.expandvars(command)
    runs_docker = re.search(_DOCKER, text)
    inherited = [os.environ.get(name, "") for name in ("COMPOSE_PROJECT_NAME", "COMPOSE_FILE") if runs_docker]
    if any(_NAMES_UAT.search(it) for it in (text, *inherited)):
        raise uat_refusal("what the deploy command names")
    if runs_docker:
        for engine in _engines_of(text):
            guard_engine(engine, machine)


def _engines_of(command: str) -> Iterator[DockerEngine]:
    """Ours is among them, since a command may select another for only one of its parts."""
    yield selected_engine(os.environ)
    for selector, value in (*_VARIABLE.findall(command), *_OPTION.findall(command)):
        origin = f"from {selector} in the deploy command"
        if selector in ("DOCKER_HOST", "-H", "--host"):
            yield DockerEngine(value, None, origin)
        else:
            yield engine_of_context(value, origin)
