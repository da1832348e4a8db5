"""Samples the server in the background, for the timeline."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, runtime_checkable
from urllib.parse import quote, urlsplit

from botclients.address import parse_target
from botclients.guard import require_local
from harness.base.errors import CannotStart
from harness.formats.server import ServerSample
from harness.target.link import Link
from harness.target.metrics_page import MIB, MOST_PAGE_BYTES, read_sample

FIRST_TIMEOUT_S = 3.0
# Under a tick, so that a sample is from the tick's start or is missing.
TIMEOUT_S = 0.8


class NoSample(Exception):
    """A source's answer holds no sample."""


class Source(Protocol):
    description: str

    def sample(self, timeout_s: float) -> ServerSample:
        """Raises NoSample or an OSError."""

    def close(self) -> None: ...


@runtime_checkable
class HasSource(Protocol):
    """A deploy driver that can also tell what its server uses."""

    def source(self) -> Source: ...


def metrics_address(text: str, allow_remote: bool) -> str:
    """`localhost:9464` gives `http://localhost:9464/metrics`; a path that was typed is kept."""
    try:
        base = urlsplit(parse_target(text))
        require_local(base.geturl(), allow_remote)
    except CannotStart as error:
        raise CannotStart(f"--server-metrics: {str(error).replace('the target', 'the address')}") from error
    # A target loses a path such as /api/health, which is wrong here.
    typed = re.match(r"[^?#]*?[^/:\s'\"?#]/+([^?#\s'\"]*)", text)
    path = quote(typed[1].rstrip("/"), safe="/%") if typed else ""
    return f"{base.scheme}://{base.netloc}/{path or 'metrics'}"


class MetricsPage:
    """A `Source` that reads the server's /metrics."""

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self.description = f"the server's metrics at {url}"
        self._link = Link(url, ca_file)

    def sample(self, timeout_s: float) -> ServerSample:
        answer = self._link.fetch("", timeout_s, MOST_PAGE_BYTES)
        if answer.status != 200:
            redirect = ", a redirect, which is not followed" if 300 <= answer.status < 400 else ""
            raise NoSample(f"it answered {answer.status}{redirect}")
        if len(answer.body) > MOST_PAGE_BYTES:
            raise NoSample(f"the page is over {MOST_PAGE_BYTES // MIB} MiB")
        if (sample := read_sample(answer.body)) == ServerSample():
            raise NoSample("it holds no series for CPU, memory or open rooms")
        return sample

    def close(self) -> None:
        self._link.close()


class ServerSampler:
    """Each `take` asks for the next sample, so samples are as far apart as the ticks that hold them."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sample: ServerSample | None = None
        self._asked = threading.Event()
        self._closed = False

    def start(self, warn: Callable[[str], None]) -> ServerSample | None:
        """Returns a first sample, or warns. It goes on trying, since the server may be on its way up."""
        try:
            self._sample = self._source.sample(FIRST_TIMEOUT_S)
        except (NoSample, OSError) as error:
            why = getattr(error, "strerror", None) or str(error)[:200] or "no answer in time"
            warn(f"{self._source.description} could not be read at the start: {why}")
        threading.Thread(target=self._serve, daemon=True).start()
        return self._sample

    def take(self) -> ServerSample | None:
        """Never waits. Gives what the last call asked for, or None if the server did not answer."""
        sample, self._sample = self._sample, None
        self._asked.set()
        return sample

    def close(self) -> None:
        self._closed = True
        self._asked.set()

    def _serve(self) -> None:
        while self._asked.wait() and not self._closed:
            self._asked.clear()
            with suppress(NoSample, OSError):
                self._sample = self._source.sample(TIMEOUT_S)
            if self._closed:
                break
        self._source.close()
