"""Serves /metrics, and knows whether its scrapers have had a run's last values."""

import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from prometheus_client import CollectorRegistry, MetricsHandler
from prometheus_client.registry import Collector

from harness.base.errors import CannotStart

# A scraper that comes every five seconds meets an endpoint that lives this long.
SHORTEST_LIFE_S = 6.0
# The CLI gives Locust a minute to exit.
LONGEST_WAIT_S = 45.0
PROMETHEUS_DEFAULT_INTERVAL_S = 60.0
LATE_S = 2.0
MOST_SCRAPERS = 16
MOST_CONNECTIONS = 32
REQUEST_TIMEOUT_S = 10.0


@dataclass(frozen=True)
class _Visit:
    at: float
    next_by: float  # after which the scraper is taken to have gone


class Audience:
    """Who scrapes, and how often."""

    def __init__(self, opened_at: float) -> None:
        self._opened_at = opened_at
        self._visits: dict[object, _Visit] = {}

    def note(self, scraper: object, at: float, periodic: bool) -> None:
        """`periodic` says that it will come again, though its first visit cannot tell when."""
        if (before := self._visits.pop(scraper, None)) is not None:
            next_by = at + 2 * (at - before.at) + LATE_S
        else:
            next_by = at + (PROMETHEUS_DEFAULT_INTERVAL_S + LATE_S if periodic else SHORTEST_LIFE_S)
        self._visits[scraper] = _Visit(at, next_by)
        if len(self._visits) > MOST_SCRAPERS:
            del self._visits[next(iter(self._visits))]

    def awaited_until(self, ended_at: float) -> float:
        """How long to go on serving values that have not changed since `ended_at`."""
        if not self._visits:
            return self._opened_at + SHORTEST_LIFE_S
        due = [visit.next_by for visit in list(self._visits.values()) if visit.at < ended_at]
        return min(max(due, default=ended_at), ended_at + LONGEST_WAIT_S)


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 2 * MOST_CONNECTIONS

    def __init__(self, host: str, port: int, collector: Collector, audience: Audience) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.audience = audience
        self.places = threading.BoundedSemaphore(MOST_CONNECTIONS)
        registry = CollectorRegistry()
        registry.register(collector)
        super().__init__((host, port), _Handler.factory(registry))

    def verify_request(self, *_: object) -> bool:
        return self.places.acquire(blocking=False)


class _Handler(MetricsHandler):
    server: _Server
    timeout = REQUEST_TIMEOUT_S

    def handle(self) -> None:
        try:
            with suppress(ConnectionError):  # the scraper gave up
                super().handle()
        finally:
            self.server.places.release()

    def do_GET(self) -> None:
        if self.path.partition("?")[0].rstrip("/") not in ("", "/metrics"):
            return self.send_error(404, "The metrics are at /metrics")
        began = time.monotonic()
        super().do_GET()
        scraper = (self.client_address[0], self.headers["User-Agent"])
        periodic = "X-Prometheus-Scrape-Timeout-Seconds" in self.headers
        return self.server.audience.note(scraper, began, periodic)


class Endpoint:
    """Serves from the moment that it is made."""

    def __init__(self, collector: Collector, host: str, port: int) -> None:
        self._audience = Audience(time.monotonic())
        self._hurried = threading.Event()
        try:
            self._server = _Server(host, port, collector, self._audience)
        except (OSError, TypeError) as error:  # TypeError: a name that cannot be encoded
            reason = getattr(error, "strerror", error)
            raise CannotStart(f"cannot serve the metrics on {host!r} port {port}: {reason}") from error
        threading.Thread(target=self._server.serve_forever, args=(0.1,), daemon=True).start()

    def await_last_scrape(self, notify: Callable[[str], None]) -> None:
        """Call it once the values are final."""
        ended_at = time.monotonic()
        if (longest_s := self._audience.awaited_until(ended_at) - ended_at) > 1:
            notify(f"The metrics stay up for a last scrape, {longest_s:.0f} s at most")
        while time.monotonic() < self._audience.awaited_until(ended_at) and not self._hurried.wait(0.05):
            pass

    def hurry(self) -> None:
        self._hurried.set()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
