"""How often something may be done."""

from collections.abc import Callable

HOUR_S = 3600
_MOST_KEYS = 10_000


class Allowance:
    """A fixed window for each key, which a restart forgets."""

    def __init__(self, most: int, window: float, clock: Callable[[], float]) -> None:
        self._most = most
        self._window = window
        self._clock = clock
        self._windows: dict[str, tuple[float, int]] = {}

    def take(self, key: str) -> bool:
        now = self._clock()
        ends, used = self._windows.pop(key, (now, 0))
        if now >= ends:
            ends, used = now + self._window, 0
        if len(self._windows) >= _MOST_KEYS:
            del self._windows[next(iter(self._windows))]
        self._windows[key] = (ends, used + 1)
        return used < self._most
