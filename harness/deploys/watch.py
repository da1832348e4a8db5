"""Evidence of a deploy, taken where the players are: health polls at the target's own address.

The polls share one connection. Its end alone is no failure, since a proxy may close it at any moment.
"""

import errno
import threading
import time
from pathlib import Path

from botclients.rooms.http import Answer
from harness.deploys.kinds import Place
from harness.target.link import Link
from harness.target.probe import HEALTH_PATH

_INTERVAL_S = 0.03
_POLL_TIMEOUT_S = 3.0
# This comes from a server that is there.
_BUSY_STATUS = 500
# The API's own word that something behind it is missing. A proxy that misses the API says 502 or 504.
_UNHEALTHY_STATUSES = (500, 503)
# Where health waits for a service behind the API, a wait this long is taken for that service's absence.
# So is one for a new connection, where the port is held open while the server is replaced.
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
        self._limited_before = False  # before `begin`, so that no outage was the cause
        self._connected = False
        self._closures = 0  # of kept connections, also before `begin`
        self._closed_at: float | None = None  # the last of those, if it came after `begin`
        self._reopened_at: float | None = None  # the first healthy answer after it
        self.answers = 0
        self.limited = False  # since `begin`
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

    @property
    def only_closure_at(self) -> float | None:
        """A second one shows that the target closes connections with no deploy."""
        return self._closed_at if self._closures == 1 else None

    def count_only_closure(self) -> None:
        """Takes it for a failure after all, if there was no other."""
        if (closed_at := self.only_closure_at) and not self.failures:
            self._fail(closed_at, fits=True)
            self.up_at = self._reopened_at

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
            answer = self._ask()
        except TimeoutError:
            answer = None
        except OSError as error:
            if error.errno not in _OUR_SHORTAGES:
                self._fail(time.monotonic(), fits=not behind)
            self._shortages = self._shortages + 1 if error.errno in _OUR_SHORTAGES else 0
            return
        self._shortages, status = 0, None if answer is None else answer.status
        self._connected = answer is not None
        self.answers += self._connected
        if answer is not None and self._is_limit(answer):
            self.unanswered_since = None
            self.limited = self._counting
            self._limited_before |= not self._counting
            return
        if behind and self._counting and time.monotonic() - sent_at >= _HELD_UP_S:
            self.long_waits += 1
            self._fail(sent_at, fits=True)
        if status == 200:
            self.last_healthy_sent_at, self.unanswered_since = sent_at, None
            self.up_at = self.up_at or time.monotonic()
            self._reopened_at = self._reopened_at or time.monotonic()
        elif status in _UNHEALTHY_STATUSES and self._place is not Place.API:
            self._fail(time.monotonic(), fits=behind)
        elif status is not None and status != _BUSY_STATUS:
            self._fail(time.monotonic(), fits=not behind)

    def _ask(self) -> Answer:
        """If the kept connection has been closed, it is a new one that shows whether anything went away."""
        was_kept, self._connected = self._connected, False
        try:
            return self._link.get(HEALTH_PATH, _POLL_TIMEOUT_S)
        except ConnectionError:
            if not was_kept:
                raise
        closed_at = time.monotonic()
        self._closures += 1
        self._closed_at, self._reopened_at = closed_at if self._counting else None, None
        try:
            return self._link.get(HEALTH_PATH, _POLL_TIMEOUT_S)
        finally:
            if self.only_closure_at and time.monotonic() - closed_at >= _HELD_UP_S:
                self._fail(closed_at, fits=self._place is not Place.BEHIND)

    def _is_limit(self, answer: Answer) -> bool:
        """A 503 with a Retry-After is also a proxy's word for an outage, unless it came before the strike."""
        if answer.limit is None:
            return False
        may_be_outage = answer.status == 503 and answer.limit.retry_after > 0
        return not (may_be_outage and self._counting and not self._limited_before)

    def _fail(self, at: float, fits: bool) -> None:
        self.up_at = None
        if self._counting and fits:
            self.first_failure_at = self.first_failure_at or at
            self.last_failure_at = at
            self.failures += 1
        elif self._counting:
            self.other_failures += 1
