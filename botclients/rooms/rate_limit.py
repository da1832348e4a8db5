"""Waits out one of the platform's limits by address."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from botclients.rooms.errors import Refused
from botclients.rooms.pacer import WINDOW_SECONDS

T = TypeVar("T")

# Windows waited out in a row, with no call let through, before we give up.
_MAX_FRUITLESS_WAITS = 3


class RateLimit:
    """On a 429 every call under the limit stops for a whole window.

    Its size is a setting of the server, so we learn it from the calls it lets through. `say` is given
    that size before each wait.
    """

    def __init__(
        self, per_minute: int, say: Callable[[int], None], sleep: Callable[[float], Awaitable[None]]
    ) -> None:
        self._per_minute = per_minute
        self._say = say
        self._sleep = sleep
        self._passed = self._waits = self._fruitless_waits = 0
        self._gate = asyncio.Lock()

    async def within(self, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            async with self._gate:
                waits = self._waits
            try:
                answer = await call()
            except Refused as refusal:
                if refusal.limit is None or self._fruitless_waits >= _MAX_FRUITLESS_WAITS:
                    raise
                async with self._gate:
                    if self._waits == waits:
                        await self._wait_out(refusal.limit.retry_after)
            else:
                self._passed += 1
                self._fruitless_waits = 0
                return answer

    async def _wait_out(self, retry_after: float) -> None:
        # The first window may have been partly used by someone else; later ones show the limit's true size.
        self._say(self._passed if self._waits and self._passed else max(self._passed, self._per_minute))
        await self._sleep(retry_after or WINDOW_SECONDS + 1)
        self._passed = 0
        self._waits += 1
        self._fruitless_waits += 1
