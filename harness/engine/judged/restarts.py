"""Tells the judge of restarts that no master has planned."""

import math
from collections.abc import Callable

from botclients.rooms.codes import PROXY_STATUSES
from botclients.signalr import EndReason
from harness.engine.observer import Observer, Observers
from harness.judge import observations as seen
from harness.judge.findings import Request
from harness.judge.tolerances import STOPPING_S


class RestartObserver(Observer):
    """If restarts come unannounced, the first sign of one begins a deploy. The judge checks that later."""

    __slots__ = ("_first_sign_at", "_last_sign_at")

    def __init__(self, observers: Observers, on_request: Callable[[Request], None]) -> None:
        super().__init__(observers, "table", on_request)
        self._first_sign_at = self._last_sign_at = -math.inf

    def observe(self, observation: seen.Observation) -> None:
        if self.all.setup.unannounced_restarts:
            if _looks_like_a_stop(observation):
                self._take_sign(observation.at)
            elif isinstance(observation, seen.Entered):
                self.forget_signs()
            elif isinstance(observation, seen.Connected | seen.Resumed):
                self.note_server_back(observation.at)
        super().observe(observation)

    def _take_sign(self, now: float) -> None:
        """A server that fails calls for longer than a stop takes, and stays healthy, is not stopping."""
        if now - self._last_sign_at > STOPPING_S:
            self._first_sign_at = now
        self._last_sign_at = now
        if now - self._first_sign_at <= STOPPING_S:
            self.begin_restart(now)

    def forget_signs(self) -> None:
        self._last_sign_at = -math.inf

    def begin_restart(self, now: float) -> None:
        if not self.all.disturbances.server_down:
            self.all.tell_all(seen.DeployBegan(now))

    def note_server_back(self, now: float) -> None:
        if self.all.disturbances.server_down:
            self.all.tell_all(seen.ServerReturned(now))

    def note_seats_back(self, now: float) -> None:
        it = self.all.disturbances
        if it.seats_returning and not it.server_down:
            self.all.tell_all(seen.SeatsReturned(now, now - it.server_returned_at))


def _looks_like_a_stop(observation: seen.Observation) -> bool:
    match observation:
        case seen.SocketLost(by_us=by_us):
            return not by_us
        case seen.ConnectionEnded(reason=reason):
            return reason in (EndReason.LOST, EndReason.SERVER_CLOSED)
        case seen.ConnectionFailed(failure=failure) | seen.CallFailed(failure=failure):
            unreachable = failure.kind is seen.FailureKind.UNREACHABLE and not failure.on_kept_connection
            return unreachable or failure.status in PROXY_STATUSES
    return False
