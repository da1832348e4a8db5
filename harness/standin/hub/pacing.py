"""The waits that make the stand-in a server of known latency or known capacity."""


class Pacing:
    def __init__(self, service_time: float, delay: float) -> None:
        self._service_time = service_time
        self._delay = delay
        self._queue_free_at = 0.0

    def backlog(self, now: float) -> float:
        """How long a call that takes no slot of its own waits behind those that have one."""
        return max(0.0, self._queue_free_at - now)

    def wait(self, now: float) -> float:
        """Slots follow on from each other, not from when a sleeper woke, so the capacity cannot drift."""
        if not self._service_time:
            return self._delay
        self._queue_free_at = max(self._queue_free_at, now) + self._service_time
        return self._queue_free_at - now + self._delay
