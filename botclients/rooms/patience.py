"""Waits out a proxy's limit, for calls that no judge is watching."""

import asyncio
from collections.abc import Awaitable, Callable

from botclients.rooms.codes import LIMITED_CALLS
from botclients.rooms.errors import RoomsError

PATIENCE_S = 65.0  # Most limits count by the minute.
_FIRST_PAUSE_S = 0.25
_LONGEST_PAUSE_S = 8.0


class Patience:
    """Calls that meet a limit try again one at a time, so that they do not spend it together once more."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._turn = asyncio.Lock()
        self._told = False

    async def carry(self, send: Callable[[], Awaitable[bytes]]) -> bytes:
        """Raises the limit's error if the call would have to wait for more than `PATIENCE_S`."""
        try:
            return await send()
        except RoomsError as error:
            waited = self._pause_after(error, 0.0)
        await asyncio.sleep(waited)
        async with self._turn:
            while True:
                try:
                    return await send()
                except RoomsError as error:
                    pause = self._pause_after(error, waited)
                waited += pause
                await asyncio.sleep(pause)

    def _pause_after(self, error: RoomsError, waited: float) -> float:
        if (limit := error.limit) is None:
            raise error
        # The platform's own limits name no time, and their callers know its windows.
        if error.call in LIMITED_CALLS and limit.status == 429 and not limit.retry_after:
            raise error
        pause = max(limit.retry_after, _FIRST_PAUSE_S, min(waited, _LONGEST_PAUSE_S))
        if waited + pause > PATIENCE_S:
            raise error
        if not self._told:
            self._told = True
            self._notify(f"Waiting for a rate limit in front of the server: {error}")
        return pause
