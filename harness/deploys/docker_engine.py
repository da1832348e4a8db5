"""Which Docker engine the user has selected. Only variables and files are read, so nothing is sent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from botclients.text import QUOTE_LIMIT, printable
from harness.base.errors import CannotStart

_SOCKET_FILES = ("unix://", "http+unix://", "npipe:////./")


@dataclass(frozen=True)
class DockerEngine:
    address: str
    context: str | None  # None if the address was given directly
    selected_by: str

    @property
    def host(self) -> str | None:
        """None for a socket file, and empty if the address cannot be read."""
        if self.address.startswith(_SOCKET_FILES):
            return None
        try:
            parts = urlsplit(self.address if "://" in self.address else f"//{self.address}")
            # To Docker, a port alone means this machine.
            return parts.hostname or ("localhost" if parts.port else "")
        except ValueError:
            return ""

    def __str__(self) -> str:
        without_user = re.sub(r"[^/]*@", "", self.address)
        return printable(f"the Docker engine at {without_user} ({self.selected_by})", QUOTE_LIMIT)


def selected_engine(environment: Mapping[str, str]) -> DockerEngine:
    """As Docker's own clients choose: DOCKER_HOST, then DOCKER_CONTEXT, then the current context."""
    if address := environment.get("DOCKER_HOST"):
        return DockerEngine(address.strip(), None, "from DOCKER_HOST")
    if name := environment.get("DOCKER_CONTEXT"):
        return engine_of_context(name, "from DOCKER_CONTEXT")
    return engine_of_context(None, "the current one")


def engine_of_context(name: str | None, origin: str) -> DockerEngine:
    """With no name, that of the current context."""
    # The SDK is slow to import, and most runs do not need it.
    from docker.context.api import ContextAPI
    from docker.context.config import get_current_context_name

    name = name or get_current_context_name() or "default"
    described = f"context {printable(str(name), QUOTE_LIMIT)}, {origin}"
    try:
        context = ContextAPI.get_context(name)
        address = context and context.Host
    except Exception as error:  # The SDK raises a bare Exception for a damaged context.
        raise CannotStart(f"Docker's {described}, cannot be read: see `docker context ls`") from error
    if not address or not isinstance(address, str):
        # The SDK would fall back on the default engine, which is not the one that was meant.
        raise CannotStart(f"Docker's {described}, names no engine: see `docker context ls`")
    return DockerEngine(address.strip(), name, described)
