"""One deploy, with proof from the target's address that the service went away and came back."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.base.errors import CannotStart
from harness.deploys.driver import UNKNOWN, CommandFailed, Driver, Steps
from harness.deploys.kinds import Kind, Place
from harness.deploys.watch import HealthWatch
from harness.formats.summary import Proof
from harness.scenario import API
from harness.target.probe import HEALTH_PATH, probe
from harness.target.processes import wait_until

_LEAST_HOLD_S = 0.3  # room for a poll to go unanswered
_SIGNAL_LAG_S = 0.05
_POLLS_BEFORE = 3  # They show whether the target keeps a connection at all.
_POLLS_AFTER = 10  # A connection that ends within these ended with the command.
_DYING_S = 6.0  # a stopping ASP.NET Core server drops idle connections, yet can accept new ones for 5 s
_AFTER_FAILED_COMMAND_S = 2.0  # the run ends, so a server that is down is not waited for
_NO_SOCKET = "this machine had no socket left with which to ask for the server's health"
_VERSION_TIMEOUT_S = 5.0
_VERSION_INTERVAL_S = 1.0


@dataclass(frozen=True)
class Outcome:
    """Times are `time.monotonic`."""

    kind: Kind
    happened: bool = False  # it provably went away
    problem: str | None = None
    began: float | None = None  # None if nothing was struck
    down_at: float | None = None
    up_at: float | None = None  # None unless it went away, noticed or not, and health then answered
    exit: str = UNKNOWN.exit
    ended_in_kill: bool | None = UNKNOWN.in_kill
    stop_s: float | None = None  # of a graceful stop, where the driver stops and starts the server apart
    failed_output: bytes | None = None  # what was written by the commands that failed, if any did
    version_before: str | None = None
    version_after: str | None = None
    proof: Proof | None = None
    # For how long a service behind the API was held while health did not notice. The tables may have.
    unnoticed_s: float | None = None
    # The last moment at which it was surely away. Play may go on before a poll has found it back.
    away_until: float | None = None


def perform(
    driver: Driver,
    kind: Kind,
    *,
    url: str,
    ca_file: Path | None,
    hold_s: float,
    timeout_s: float,
    service: str = API,
    before_strike: Callable[[], None] = lambda: None,
) -> Outcome:
    """Never raises for a failed deploy: see `Outcome.problem`.

    `hold_s` is how long the server stays away, where the driver has a say. `timeout_s` bounds a command,
    the wait for a person, and the wait for health, each apart. `before_strike` may block: all is ready by
    then, and the strike follows at once.
    """
    if kind not in driver.kinds:
        return Outcome(kind, problem=f"{driver.description} cannot do a {kind} deploy")
    deploy = _Deploy(kind, service, url, ca_file, timeout_s)
    try:
        steps = driver.prepare(kind, hold_s, timeout_s)
        version = probe(url, ca_file).api_version
        version_before = version if service == API else None
        watch = HealthWatch(url, ca_file, Place.of(service))
    except (CannotStart, OSError) as error:
        return Outcome(kind, problem=f"before the deploy, {error}")
    with closing(watch):
        wait_until(lambda: (watch.up_at and watch.answers >= _POLLS_BEFORE) or watch.cannot_ask, timeout_s)
        if not watch.up_at:
            why = _NO_SOCKET if watch.cannot_ask else f"{url} was not healthy"
            return Outcome(kind, problem=f"before the deploy, {why}")
        before_strike()
        return deploy.run(steps, watch, hold_s, version_before)


class _Deploy:
    def __init__(self, kind: Kind, service: str, url: str, ca_file: Path | None, timeout_s: float) -> None:
        self._kind = kind
        self._service = service
        self._place = Place.of(service)
        self._swapped = False
        self._url = url
        self._ca_file = ca_file
        self._timeout_s = timeout_s
        self._problems: list[str] = []
        self._failed_output: bytes | None = None

    def run(self, steps: Steps, watch: HealthWatch, hold_s: float, version_before: str | None) -> Outcome:
        watch.begin()
        began, ending = time.monotonic(), UNKNOWN
        with self._noting_problems():
            ending = steps.strike()
        stopped = self._kind is Kind.GRACEFUL and steps.restore and not self._problems
        stop_s = time.monotonic() - began if stopped else None
        struck_at, held_until = time.monotonic(), 0.0
        if steps.restore:
            behind = self._place is Place.BEHIND
            down_at = self._hold_behind(watch, hold_s) if behind else self._hold(watch, hold_s)
            watch.expect_return()
            held_until = time.monotonic()
            with self._noting_problems():
                steps.restore()
        else:
            down_at = self._await_going(watch, steps.patience_s, version_before)
        unproved = down_at is None and not self._problems
        if self._failed_output is not None:
            if not wait_until(lambda: watch.up_at, min(_AFTER_FAILED_COMMAND_S, self._timeout_s)):
                self._problems.append(f"{self._url} is left down")
        elif not wait_until(lambda: watch.up_at or watch.cannot_ask, self._timeout_s):
            self._problems.append(f"{self._url} did not come back within {self._timeout_s:g} s")
        elif watch.cannot_ask:
            self._problems.append(_NO_SOCKET)
        up_at = watch.up_at if down_at else None
        unnoticed_s = None
        if unproved:
            if self._place is Place.BEHIND and steps.restore and not (self._problems or watch.other_failures):
                up_at, unnoticed_s = held_until, held_until - struck_at
            self._problems.insert(0, self._lack_of_proof(watch))
        return Outcome(
            self._kind,
            happened=down_at is not None,
            problem="; ".join(self._problems) or None,
            began=began,
            down_at=down_at,
            up_at=up_at,
            exit=ending.exit,
            ended_in_kill=ending.in_kill,
            stop_s=stop_s,
            failed_output=self._failed_output,
            version_before=version_before,
            version_after=self._version() if watch.up_at else None,
            proof=None if down_at is None else self._proof(watch),
            unnoticed_s=unnoticed_s,
            away_until=max(held_until - _SIGNAL_LAG_S, watch.last_failure_at) or None,
        )

    def _proof(self, watch: HealthWatch) -> Proof:
        if self._swapped:
            return Proof.NEW_VERSION
        return Proof.HEALTH_FAILED if watch.failures > watch.long_waits else Proof.HEALTH_SILENT

    def _lack_of_proof(self, watch: HealthWatch) -> str:
        if watch.limited:
            return f"a rate limit hid whether {self._url} went away: exempt {HEALTH_PATH} from it"
        if self._place is Place.API:
            return f"{self._url} never stopped answering: is that the server that is deployed?"
        if not watch.other_failures:
            seen = "stayed healthy"
        elif self._place is Place.BEHIND:
            seen = "went away itself, and never said that it was unhealthy"
        else:
            seen = "was unhealthy, and never out of reach"
        return f"{self._url} {seen}: does the driver deploy that server's {self._service}?"

    def _hold_behind(self, watch: HealthWatch, hold_s: float) -> float | None:
        """An answer does not end this hold, since a lock may reach health late, or never."""
        if self._problems:
            return None
        struck_at, hold_s = time.monotonic(), max(hold_s, _LEAST_HOLD_S)
        time.sleep(hold_s)
        since = watch.unanswered_since
        silent = since is not None and time.monotonic() - since >= hold_s / 2 and not watch.other_failures
        # A slow answer that came while the service was held shows only that the server is busy.
        unhealthy = watch.failures > watch.long_waits
        return min(struck_at, watch.first_failure_at or struck_at) if unhealthy or silent else None

    def _hold(self, watch: HealthWatch, hold_s: float) -> float | None:
        """When the target went away, if it did. The driver's word is not enough: it may have hit another."""
        if self._problems:
            return None
        struck_at, hold_s = time.monotonic(), max(hold_s, _LEAST_HOLD_S)

        def answered() -> bool:
            return watch.last_healthy_sent_at > struck_at + _SIGNAL_LAG_S

        def silent_for(seconds: float) -> bool:
            since = watch.unanswered_since
            return since is not None and time.monotonic() - since >= seconds

        wait_until(lambda: answered() or silent_for(_LEAST_HOLD_S / 2), self._timeout_s)
        # An answer ends the hold: the wrong server was hit, or a restart policy has brought it back.
        came_back = wait_until(answered, struck_at + hold_s - time.monotonic())
        only_limited = watch.limited and not silent_for(_LEAST_HOLD_S / 2)
        if (came_back or watch.other_failures or only_limited) and not watch.failures:
            return None
        return min(struck_at, watch.first_failure_at or struck_at)

    def _await_going(self, watch: HealthWatch, patience_s: float, version_before: str | None) -> float | None:
        """When the target went away, if it did, for a strike that leaves the rest to somebody else."""
        # A command may fail just after it has stopped the server, before a poll has seen that.
        deadline = time.monotonic() + (_LEAST_HOLD_S if self._problems else patience_s)
        if self._place is Place.IN_FRONT and not self._problems:
            # A proxy can restart or reload between two polls, which shows only as their connection's end.
            enough = watch.answers + _POLLS_AFTER
            wait_until(lambda: watch.failures or watch.answers >= enough, patience_s)
            watch.count_only_closure()
        # A closed connection may be the start of a slow stop.
        dying_s = min(_DYING_S, self._timeout_s) if self._place is Place.API else 0.0
        while not watch.failures:
            if self._version() not in (None, version_before) and not watch.failures:
                # Swapped behind a proxy without a poll failing.
                swapped_at, self._swapped = time.monotonic(), True
                watch.expect_return()
                return swapped_at
            if (left_s := deadline + dying_s * bool(watch.only_closure_at) - time.monotonic()) <= 0:
                break
            wait_until(lambda: watch.failures, min(_VERSION_INTERVAL_S, left_s))
        if watch.failures:
            # One failed poll is a very quick restart, or only the start of a slow one.
            wait_until(lambda: watch.failures > 1, dying_s)
        return watch.first_failure_at

    def _version(self) -> str | None:
        """Errors are excused while we ask, so a server that hangs is not asked unless it was replaced."""
        if self._place is Place.API:
            with suppress(CannotStart):
                return probe(self._url, self._ca_file, min(_VERSION_TIMEOUT_S, self._timeout_s)).api_version
        return None

    @contextmanager
    def _noting_problems(self) -> Iterator[None]:
        try:
            yield
        except (CannotStart, OSError) as error:
            self._problems.append(str(error))
            if isinstance(error, CommandFailed):
                self._failed_output = (self._failed_output or b"") + error.output
