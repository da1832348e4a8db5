"""Background tasks whose failures are heard of."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any


def start_task(
    work: Coroutine[Any, Any, None], message: str, after_failure: Callable[[asyncio.Task[None]], None]
) -> asyncio.Task[None]:
    """Runs `work`, which nobody awaits. An exception from it goes to the loop's exception handler at once.

    Left to itself, asyncio would report it only when the task is freed, and its owner holds on to it.
    """

    def report(task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()) is not None:
            task.get_loop().call_exception_handler({"message": message, "exception": error})
            after_failure(task)

    task = asyncio.create_task(work)
    task.add_done_callback(report)
    return task
