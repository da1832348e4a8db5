"""When the server is not to be blamed: during a planned fault, and while the generator lags."""

import math

TICK_S = 0.05
# A pause of ours that is this long spoils the deadlines that it falls in.
LAG_S = 0.25
# A health check can pass a moment before a proxy, or a thawed server, has dropped its old connections.
AFTERSHOCK_S = 1.0
# How long a room of which no seat has news may take to load after a restart.
LOADING_S = 10.0


class Disturbances:
    def __init__(self, now: float, fatal_lag_s: float) -> None:
        """A pause of `fatal_lag_s` can make a healthy connection, or call, time out."""
        self.down = False
        self.faults = 0
        self.up_at = -math.inf
        self._fatal_lag_s = fatal_lag_s
        self._seats_returning = False
        self._calm_since = now
        self._ticked_at = now
        self._stalled_at = -math.inf

    def fault_begins(self) -> None:
        self.down = self._seats_returning = True
        self.faults += 1

    def server_is_back(self, now: float) -> None:
        self.down = False
        self.up_at = now

    def seats_are_back(self, now: float) -> None:
        """No timer of a restarted server runs before every room is loaded, so deadlines start here."""
        self._seats_returning = False
        self._calm_since = now

    def tick(self, now: float) -> float:
        """Called every TICK_S. Answers how late this call is."""
        lag = max(0.0, now - self._ticked_at - TICK_S)
        self._ticked_at = now
        if lag > LAG_S:
            self._calm_since = now
        if lag > self._fatal_lag_s:
            self._stalled_at = now
        return lag

    def calm_since(self, now: float) -> float:
        if self._seats_returning:
            return math.inf
        # A message can be read before the tick that would have noticed the pause.
        return now if now - self._ticked_at > TICK_S + LAG_S else self._calm_since

    def excuses(self, began: float) -> bool:
        """Whether a planned fault explains the failure of something last known to be well at `began`."""
        return self.down or began <= self.up_at + AFTERSHOCK_S

    def we_stalled(self, now: float) -> bool:
        return now - self._ticked_at > self._fatal_lag_s or now - self._stalled_at < self._fatal_lag_s

    def rooms_may_be_loading(self, now: float) -> bool:
        return self._seats_returning or now < self.up_at + LOADING_S

    def waited(self, since: float, now: float) -> float:
        """How much of the time since then counts against a recovery deadline."""
        return 0.0 if self.down else now - max(since, self.up_at, self._stalled_at)
