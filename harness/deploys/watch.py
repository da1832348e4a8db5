"""Evidence of a deploy, taken where the players are: health polls at the target's own address.

The polls share one connection, so even a restart between two of them shows, as that connection's end.
"""

import errno
import threading
import time
from pathlib import Path

from harness.deploys.kinds import Place
from harness.target.link import Link
from harness.target.probe import HEALTH_PATH

_INTERVAL_S = 0.03
_POLL_TIMEOUT_S = 3.0
# These come from a server that is there, or from our own machine running short.
_BUSY_STATUSES = (429, 500)
# The API's own word that something behind it is missing. A proxy that misses the API says 502 or 504.
_UNHEALTHY_STATUSES = (500, 503)
# Where health waits for a service behind the API, a wait this long is taken for that service's absence.
_HELD_UP_S = 1.0
LONGEST_SHORTAGE_S = 10.0
_OUR_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)


class HealthWatch:
    """Times are `time.monotonic`. A slow answer is not a failure: a loaded server gives those too.

    A bad poll is a failure only if the absence of a service in that `place` would cause it.
    """

    def __init__(self, url: str, ca_file: Path | None, place: Place = Place.API) -> None:
        self._place = place
        self._link = Link(url, ca_file)
        self._shortages = 0  # polls in a row
        self._closed = threading.Event()
        self._counting = False
        self.failures = 0  # since `begin`
        self.long_waits = 0  # those of the failures that were only a wait
        self.other_failures = 0  # bad polls that point to another service
        self.first_failure_at: float | None = None
        self.last_healthy_sent_at = self.last_failure_at = 0.0
        self.unanswered_since: float | None = None  # since when polls have had no healthy answer
        self.up_at: float | None = None  # the first healthy answer since the last failure or `expect_return`
        threading.Thread(target=self._poll_until_closed, daemon=True).start()

    def begin(self) -> None:
        self._counting = True

    def expect_return(self) -> None:
        self.up_at = None

    @property
    def cannot_ask(self) -> bool:
        """Whether this machine has long had no socket for a poll, so that waiting for one is of no use."""
        return self._shortages * _INTERVAL_S >= LONGEST_SHORTAGE_S

    def close(self) -> None:
        self._counting = False
        self._closed.set()

    def _poll_until_closed(self) -> None:
        try:
            while not self._closed.is_set():
                self._poll()
                self._closed.wait(_INTERVAL_S)
        finally:
            self._link.close()

    def _poll(self) -> None:
        sent_at, behind = time.monotonic(), self._place is Place.BEHIND
        self.unanswered_since = self.unanswered_since or sent_at
        try:
            status = self._link.get(HEALTH_PATH, _POLL_TIMEOUT_S).status
        except TimeoutError:
            status = None
        except OSError as error:
            if error.errno not in _OUR_SHORTAGES:
                self._fail(time.monotonic(), fits=not behind)
            self._shortages = self._shortages + 1 if error.errno in _OUR_SHORTAGES else 0
            return
        self._shortages = 0
        if behind and self._counting and time.monotonic() - sent_at >= _HELD_UP_S:
            self.long_waits += 1
            self._fail(sent_at, fits=True)
        if status == 200:
            self.last_healthy_sent_at, self.unanswered_since = sent_at, None
            self.up_at = self.up_at or time.monotonic()
        elif status in _UNHEALTHY_STATUSES and self._place is not Place.API:
            self._fail(time.monotonic(), fits=behind)
        elif status is not None and status not in _BUSY_STATUSES:
            self._fail(time.monotonic(), fits=not behind)

    def _fail(self, at: float, fits: bool) -> None:
        self.up_at = None
        if self._counting and fits:
            self.first_failure_at = self.first_failure_at or at
            self.last_failure_at = at
            self.failures += 1
        elif self._counting:
            self.other_failures += 1
