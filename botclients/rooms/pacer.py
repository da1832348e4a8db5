"""Keeps calls under one of the platform's limits, which are counted in fixed one-minute windows."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

WINDOW_SECONDS = 60.0
# A call reaches the server a little after it leaves us, and not always equally so.
_MARGIN_SECONDS = 1.0


class Pacer:
    """We cannot see where the server's windows start, so no minute at all holds more than `per_minute`."""

    def __init__(
        self,
        per_minute: int,
        *,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        if per_minute < 1:
            raise ValueError("per_minute must be at least 1")
        self._starts: deque[float] = deque(maxlen=per_minute)
        self._clock = clock
        self._sleep = sleep
        self._turn = asyncio.Lock()

    @property
    def delay(self) -> float:
        """Seconds until the next call may go, for a caller with something better to do than wait."""
        if len(self._starts) != self._starts.maxlen:
            return 0.0
        return max(0.0, self._starts[0] + WINDOW_SECONDS + _MARGIN_SECONDS - self._clock())

    async def take_if_free(self) -> bool:
        """For a call that can be left out. It leaves half of each minute to those that cannot."""
        half = max(1, (self._starts.maxlen or 0) // 2)
        if (
            len(self._starts) >= half
            and self._starts[-half] + WINDOW_SECONDS + _MARGIN_SECONDS > self._clock()
        ):
            return False
        await self.wait()
        return True

    async def wait(self) -> None:
        """Return when one more call may go. Callers go in the order in which they came."""
        async with self._turn:
            if delay := self.delay:
                await self._sleep(delay)
            self._starts.append(self._clock())
