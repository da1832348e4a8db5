"""Evidence of a deploy, taken where the players are: health polls at the target's own address.

The polls share one connection, so even a restart between two of them shows, as that connection's end.
"""

import errno
import threading
import time
from pathlib import Path

from harness.target.link import Link
from harness.target.probe import HEALTH_PATH

_INTERVAL_S = 0.03
_POLL_TIMEOUT_S = 3.0
# These come from a server that is there, or from our own machine running short.
_BUSY_STATUSES = (429, 500)
_OUR_SHORTAGES = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.EADDRNOTAVAIL)


class HealthWatch:
    """Times are `time.monotonic`. A slow answer is not a failure: a loaded server gives those too."""

    def __init__(self, url: str, ca_file: Path | None) -> None:
        self._link = Link(url, ca_file)
        self._closed = threading.Event()
        self._counting = False
        self.failures = 0  # polls dropped, refused or answered by a proxy since `begin`
        self.first_failure_at: float | None = None
        self.last_healthy_sent_at = 0.0
        self.unanswered_since: float | None = None  # since when polls have had no healthy answer
        self.up_at: float | None = None  # the first healthy answer since the last failure or `expect_return`
        threading.Thread(target=self._poll_until_closed, daemon=True).start()

    def begin(self) -> None:
        self._counting = True

    def expect_return(self) -> None:
        self.up_at = None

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
        sent_at = time.monotonic()
        self.unanswered_since = self.unanswered_since or sent_at
        try:
            status = self._link.get(HEALTH_PATH, _POLL_TIMEOUT_S).status
        except OSError as error:
            if not isinstance(error, TimeoutError) and getattr(error, "errno", 0) not in _OUR_SHORTAGES:
                self._fail()
            return
        if status == 200:
            self.last_healthy_sent_at, self.unanswered_since = sent_at, None
            self.up_at = self.up_at or time.monotonic()
        elif status not in _BUSY_STATUSES:
            self._fail()

    def _fail(self) -> None:
        self.up_at = None
        if self._counting:
            self.first_failure_at = self.first_failure_at or time.monotonic()
            self.failures += 1
