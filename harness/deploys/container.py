"""Deploys one Compose service through the Docker engine, and reads what its container uses."""

import math
import os
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException
from docker.models.containers import Container
from urllib3.exceptions import HTTPError

from botclients.text import QUOTE_LIMIT, printable
from harness.base.errors import CannotStart
from harness.base.redaction import without_secrets
from harness.deploys.docker_engine import DockerEngine
from harness.deploys.driver import (
    DEFAULT_STOP_TIMEOUT_S,
    FROZEN,
    UNKNOWN,
    DeployFailed,
    Ending,
    Steps,
    ending,
)
from harness.deploys.kinds import Kind
from harness.formats.server import ServerSample
from harness.target.guardian import Guardian
from harness.target.metrics import NoSample
from harness.target.metrics_page import MIB

_LABEL = "com.docker.compose."
_CHECK_TIMEOUT_S = 10
_ENGINE_TIMEOUT_S = 60
_LOG_LINES = 100_000
_NAMES_SHOWN = 20
_SIGNAL_EXIT_BASE = 128


class DockerDriver:
    """The container is looked up for each deploy, since Compose may have replaced it."""

    kinds = frozenset(Kind)

    def __init__(
        self, engine: DockerEngine, project: str, service: str, notify: Callable[[str], None]
    ) -> None:
        self._engine = engine
        self._name = f"{project}/{service}"
        self.description = f"docker:{self._name}"
        self._notify = notify
        self._guardian: Guardian | None = None
        self._struck: tuple[str | None, str, str, str] | None = None  # the arguments of a `_revive` now due

    def check(self) -> str:
        try:
            with _client(self._engine.context, _CHECK_TIMEOUT_S) as client:
                container = self._find_running(client)
        except DeployFailed as failure:
            raise DeployFailed(f"{failure}; this is {self._engine}") from None
        return f"container {container.name} on {self._engine}, stop timeout {_stop_timeout_s(container)} s"

    def prepare(self, kind: Kind, hold_s: float, timeout_s: float) -> Steps:
        guardian = self._guardian = self._guardian or Guardian()
        with _client(self._engine.context) as client:
            container = self._find_running(client)
        due = (self._engine.context, str(container.id), _started_at(container), kind.value)

        def strike() -> Ending:
            guardian.assign(_revive, *due)
            self._struck = due
            # The client connects again by itself, and has already agreed on an API version.
            with _explained(), closing(client):
                return _strike(container, kind)

        return Steps(strike, self._restore)

    def save_log(self, path: Path) -> bool:
        try:
            with _client(self._engine.context) as client:
                lines = self._find(client).logs(stream=True, follow=False, timestamps=True, tail=_LOG_LINES)
                # Docker's pieces need not be whole lines, and a secret is known only by its line.
                text = b"".join(lines).decode(errors="replace")
            path.write_text("\n".join(map(without_secrets, text.split("\n"))), encoding="utf-8")
        except DeployFailed:
            return False
        return True

    def source(self) -> "ContainerUsage":
        return ContainerUsage(self._name, self._engine, self._find)

    def close(self) -> None:
        try:
            self._restore()
        except CannotStart as error:
            self._notify(f"{self._name} may be left stopped or frozen: {error}")
        if self._guardian:
            self._guardian.dismiss()

    def _restore(self) -> None:
        if self._guardian and self._struck:
            _revive(*self._struck)
            self._struck = None
            self._guardian.relieve()

    def _find(self, client: docker.DockerClient) -> Container:
        services: dict[str, list[str]] = {}
        for found in client.api.containers(all=True, filters={"label": f"{_LABEL}service"}):
            labels = found["Labels"]
            if labels.get(f"{_LABEL}oneoff") != "True":
                name = f"{labels.get(f'{_LABEL}project')}/{labels[f'{_LABEL}service']}"
                services.setdefault(name.lower(), []).append(found["Id"])
        ids = services.get(self._name.lower())
        if not ids:
            project = self._name.lower().partition("/")[0] + "/"
            names = sorted(services, key=lambda name: (not name.startswith(project), name))[:_NAMES_SHOWN]
            known = ", ".join(printable(name, QUOTE_LIMIT) for name in names) or "none"
            raise DeployFailed(f"Docker has no Compose service {self._name}; it has {known}")
        if len(ids) > 1:
            raise DeployFailed(f"{self._name} has {len(ids)} containers, not one: use --deploy command:…")
        return client.containers.get(ids[0])

    def _find_running(self, client: docker.DockerClient) -> Container:
        container = self._find(client)
        if container.status != "running":
            raise DeployFailed(f"{self._name} is {container.status}, not running")
        if container.attrs["HostConfig"].get("AutoRemove"):
            raise DeployFailed(f"{self._name} would be removed when stopped: use --deploy command:…")
        return container


class ContainerUsage:
    """A `Source` of a container's CPU and memory."""

    def __init__(
        self, name: str, engine: DockerEngine, find: Callable[[docker.DockerClient], Container]
    ) -> None:
        self.description = f"the CPU and memory of {name} in Docker"
        self._engine, self._find = engine, find
        self._held = ExitStack()
        self._found: tuple[docker.DockerClient, Container] | None = None

    def sample(self, timeout_s: float) -> ServerSample:
        try:
            with _explained():
                if self._found is None:
                    client = self._held.enter_context(_client(self._engine.context, _CHECK_TIMEOUT_S))
                    self._found = client, self._find(client)
                client, container = self._found
                client.api.timeout = math.ceil(timeout_s)
                return usage_in(client.api.stats(str(container.id), stream=False, one_shot=True))
        except (DeployFailed, NoSample) as failure:
            self.close()  # The next sample looks the container up again, since Compose may have replaced it.
            raise NoSample(str(failure)) from None

    def close(self) -> None:
        self._found = None
        self._held.close()


def usage_in(stats: Any) -> ServerSample:
    """As in `docker stats`, memory leaves out the cached files that the kernel can drop."""
    memory = stats.get("memory_stats") or {}
    if not memory.get("usage"):
        raise NoSample("the container is not running, or Docker does not count its memory")
    parts = memory.get("stats") or {}
    cached = parts.get("total_inactive_file", parts.get("inactive_file", 0))  # cgroups v1, then v2
    return ServerSample(
        cpu_s=stats["cpu_stats"]["cpu_usage"]["total_usage"] / 1e9,
        rss_mb=round(max(0, memory["usage"] - cached) / MIB, 1),
        memory_limit_mb=round(memory["limit"] / MIB, 1) if memory.get("limit") else None,
    )


def _strike(container: Container, kind: Kind) -> Ending:
    if kind is Kind.FREEZE:
        container.pause()
        return FROZEN
    began, limit_s = time.monotonic(), _stop_timeout_s(container)
    if kind is Kind.KILL:
        container.kill()
    else:
        container.stop(timeout=limit_s)  # the engine sends the service's own stop signal
    overran = kind is Kind.GRACEFUL and time.monotonic() - began >= limit_s
    container.reload()
    if container.status == "running":  # a restart policy was quicker, and the exit code has gone
        return ending(-signal.SIGKILL) if kind is Kind.KILL else UNKNOWN
    code = container.attrs["State"]["ExitCode"]
    by_signal = code - _SIGNAL_EXIT_BASE in set(signal.Signals)
    return ending(_SIGNAL_EXIT_BASE - code if by_signal else code, limit_s if overran else None)


def _revive(context: str | None, container_id: str, started_at: str, kind: str) -> None:
    """Leaves the container running and unfrozen, however far the strike got."""
    with _client(context) as client:
        container = client.containers.get(container_id)
        if container.status == "paused":
            container.unpause()
        elif kind != Kind.FREEZE and container.status == "running" and _started_at(container) == started_at:
            # A stop may be under way, which would undo a start made now.
            container.stop(timeout=_stop_timeout_s(container))
        container.start()  # does nothing if it runs
        container.reload()
    if kind != Kind.FREEZE and _started_at(container) == started_at:
        raise DeployFailed(f"the container {container.name} was not started anew")


def _started_at(container: Container) -> str:
    return str(container.attrs["State"]["StartedAt"])


def _stop_timeout_s(container: Container) -> int:
    seconds = container.attrs["Config"].get("StopTimeout")
    # Negative means for ever.
    return DEFAULT_STOP_TIMEOUT_S if seconds is None else _ENGINE_TIMEOUT_S if seconds < 0 else int(seconds)


@contextmanager
def _client(context: str | None, timeout_s: int = _ENGINE_TIMEOUT_S) -> Iterator[docker.DockerClient]:
    """The context is the one that the guard saw, whatever `docker context use` has selected since."""
    environment = {**os.environ, "DOCKER_CONTEXT": context or "default"}
    with _explained(), closing(docker.from_env(timeout=timeout_s, environment=environment)) as client:
        yield client


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise DeployFailed(
            f"Docker refused: {printable(str(error.explanation or error), QUOTE_LIMIT)}"
        ) from None
    except (DockerException, HTTPError, OSError) as error:
        raise DeployFailed(
            "the Docker engine cannot be reached (is it running, and is it the right one?): "
            + printable(str(error), QUOTE_LIMIT)
        ) from None
