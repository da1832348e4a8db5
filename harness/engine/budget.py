"""An engine's share of the run's hands, drawn from the master as it is needed."""

import asyncio
from collections.abc import Callable


class HandBudget:
    def __init__(self, limited: bool, ask: Callable[[], None]) -> None:
        self._limited = limited
        self._ask = ask
        self._hands = 0
        self._spent = False
        self._closed = False
        self._granted: asyncio.Event | None = None

    @property
    def exhausted(self) -> bool:
        return self._closed or (self._spent and not self._hands)

    async def take(self) -> bool:
        """The right to play one hand. The wait ends with the master's answer, or with `close`."""
        while self._limited and not self._hands and not self.exhausted:
            if self._granted is None:
                self._granted = asyncio.Event()
                self._ask()
            await self._granted.wait()
        if self.exhausted:
            return False
        self._hands -= self._limited
        return True

    def give_back(self) -> None:
        self._hands += self._limited

    def grant(self, hands: int) -> None:
        self._hands += hands
        self._spent = not hands
        self._wake()

    def close(self) -> None:
        self._closed = True
        self._wake()

    def _wake(self) -> None:
        if self._granted is not None:
            self._granted.set()
            self._granted = None
