"""Many small jobs, a few at a time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


async def for_each(items: Iterable[T], job: Callable[[T], Awaitable[None]], at_once: int) -> None:
    """Run `job` on every item. The first failure stops the rest and is raised as it is, not in a group."""
    remaining = iter(items)

    async def work() -> None:
        for item in remaining:
            await job(item)

    try:
        async with asyncio.TaskGroup() as group:
            for _ in range(at_once):
                group.create_task(work())
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
