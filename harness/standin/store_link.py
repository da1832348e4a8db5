"""The round trip to the store's process that comes before each call, as a query does on the platform."""

import asyncio
from collections import deque
from contextlib import closing, suppress

_TIMEOUT_S = 30.0  # that of a command in Npgsql


class StoreAway(Exception):
    """The store's process is down, or has been frozen for too long."""


class StoreLink:
    """With no address there is no such process, and the store is always there."""

    def __init__(self, address: tuple[str, int] | None = None) -> None:
        self.address = address
        self.lost = False  # the latest round trip failed
        self._waiting: deque[asyncio.Future[bool]] = deque()
        self._writer: asyncio.StreamWriter | None = None
        self._reading: asyncio.Task[None] | None = None

    async def reach(self) -> None:
        if not await self.answers():
            raise StoreAway

    async def answers(self) -> bool:
        if self.address is None:
            return True
        answer: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._waiting.append(answer)
        if self._reading is None:
            self._reading = asyncio.create_task(self._read(*self.address))
        elif self._writer is not None:
            self._writer.write(b"?")
        await asyncio.wait([answer], timeout=_TIMEOUT_S)
        self.lost = not (answer.done() and answer.result())
        return not self.lost

    async def _read(self, host: str, port: int) -> None:
        try:
            with suppress(OSError):
                reader, writer = await asyncio.wait_for(asyncio.open_connection(host, port), _TIMEOUT_S)
                with closing(writer):
                    self._writer = writer
                    writer.write(b"?" * len(self._waiting))
                    while await reader.read(1) and self._waiting:
                        self._waiting.popleft().set_result(True)
        finally:
            self._reading = self._writer = None
            while self._waiting:
                self._waiting.popleft().set_result(False)
