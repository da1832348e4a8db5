"""Samples the server's own /metrics in the background, for the timeline."""

import math
import re
import threading
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, urlsplit

from prometheus_client.parser import text_string_to_metric_families

from harness.base.errors import CannotStart
from harness.formats.summary import ServerSample
from harness.target.address import parse_target
from harness.target.guard import require_local
from harness.target.link import MAX_BODY_BYTES, Link

FIRST_TIMEOUT_S = 3.0
# Under a tick, so that a sample is from the tick's start or is missing.
TIMEOUT_S = 0.8
# As Prometheus's clients, prometheus-net and OpenTelemetry name them; the first that is there counts.
_CPU = (
    "process_cpu_seconds_total",
    "process_cpu_time_seconds_total",
    "dotnet_process_cpu_time_seconds_total",
)
_MEMORY = (
    *("process_resident_memory_bytes", "process_working_set_bytes", "process_memory_usage_bytes"),
    "dotnet_process_memory_working_set_bytes",
)
_ROOMS = ("tohe_rooms_open",)
_WANTED = (*_CPU, *_MEMORY, *_ROOMS)


class _Unusable(Exception):
    """The answer holds no sample."""


def metrics_address(text: str, allow_remote: bool) -> str:
    """`localhost:9464` gives `http://localhost:9464/metrics`; a path that was typed is kept."""
    try:
        base = urlsplit(parse_target(text))
        require_local(base.geturl(), allow_remote)
    except CannotStart as error:
        raise CannotStart(f"--server-metrics: {str(error).replace('the target', 'the address')}") from error
    # A target loses its path from /api on, which is wrong here.
    typed = re.match(r"[^?#]*?[^/:\s'\"?#]/+([^?#\s'\"]*)", text)
    path = quote(typed[1].rstrip("/"), safe="/%") if typed else ""
    return f"{base.scheme}://{base.netloc}/{path or 'metrics'}"


def read_sample(body: bytes) -> ServerSample:
    """Sums each series over its labels. A line that is cut off or malformed counts for nothing."""
    lines = body.decode(errors="replace").split("\n")
    totals: defaultdict[str, float] = defaultdict(float)
    for line in lines[:-1] if len(body) > MAX_BODY_BYTES else lines:
        if line.startswith(_WANTED):
            with suppress(ValueError, IndexError, OverflowError):
                for family in text_string_to_metric_families(line):
                    for sample in family.samples:
                        totals[sample.name] += sample.value

    def first(names: tuple[str, ...]) -> float | None:
        return next((totals[name] for name in names if 0 <= totals.get(name, -1) < math.inf), None)

    memory = first(_MEMORY)
    return ServerSample(first(_CPU), None if memory is None else round(memory / 2**20, 1), first(_ROOMS))


class ServerSampler:
    """Each `take` asks for the next sample, so samples are as far apart as the ticks that hold them."""

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._url = url
        self._link = Link(url, ca_file)
        self._sample: ServerSample | None = None
        self._asked = threading.Event()
        self._closed = False

    def start(self, warn: Callable[[str], None]) -> None:
        """Tries once and warns if that fails, then goes on trying: the server may be on its way up."""
        try:
            self._sample = self._fetch(FIRST_TIMEOUT_S)
        except (_Unusable, OSError) as error:
            why = getattr(error, "strerror", None) or str(error)[:200] or "no answer in time"
            warn(f"the server's metrics at {self._url} could not be read at the start: {why}")
        threading.Thread(target=self._serve, daemon=True).start()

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
            with suppress(_Unusable, OSError):
                self._sample = self._fetch(TIMEOUT_S)
            if self._closed:
                break
        self._link.close()

    def _fetch(self, timeout_s: float) -> ServerSample:
        answer = self._link.get("", timeout_s)
        if answer.status != 200:
            redirect = ", a redirect, which is not followed" if 300 <= answer.status < 400 else ""
            raise _Unusable(f"it answered {answer.status}{redirect}")
        if (sample := read_sample(answer.body)) == ServerSample():
            raise _Unusable(
                f"its first {MAX_BODY_BYTES // 1024} KiB hold no series for CPU, memory or open rooms"
            )
        return sample
