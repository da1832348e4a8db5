"""Waiting for conditions on something that can fail, and the background tasks whose errors fail it."""

import asyncio
from collections.abc import Callable, Coroutine
from types import EllipsisType
from typing import Any, TypeVar

T = TypeVar("T")


class Waiting:
    def __init__(self, timeout: float | None) -> None:
        self.timeout = timeout
        self.failure: Exception | None = None
        self._loop = asyncio.get_running_loop()
        self._change = asyncio.Event()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._failure_was_raised = False

    async def until(
        self,
        condition: Callable[[], T | None],
        what: str = "what was waited for",
        seconds: float | EllipsisType | None = ...,
    ) -> T:
        """Returns the condition's first true value. It is asked again whenever a bot hears anything.

        Raises the table's failure if it has one, and TimeoutError after `seconds`, by default `timeout`.
        """
        if asyncio.get_running_loop() is not self._loop:
            raise RuntimeError("a table can be used only on the event loop that opened it")
        seconds = self.timeout if seconds is ... else seconds
        try:
            async with asyncio.timeout(seconds):
                while self.failure is None:
                    if value := condition():
                        return value
                    await self._change.wait()
        except TimeoutError:
            raise TimeoutError(f"{what} did not come within {seconds:g} s") from None
        self._failure_was_raised |= asyncio.current_task() not in self._tasks
        raise self.failure

    def changed(self) -> None:
        self._change.set()
        self._change.clear()

    def fail(self, error: Exception) -> None:
        """Every wait raises the first such error from now on."""
        if self.failure is None:
            self.failure = error
            self.changed()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Runs `work` until it ends or the table does. An error in it fails the table."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def _reap(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception):
            self.fail(error)

    async def _end_tasks(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def raise_unheard_failure(self) -> None:
        if self.failure is not None and not self._failure_was_raised:
            self._failure_was_raised = True
            raise self.failure
