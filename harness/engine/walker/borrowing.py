"""Borrows accounts for one walk."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from botclients.rooms import RoomsError
from harness.engine.caller import Caller
from harness.engine.services import Services
from harness.engine.walker.relatives import HOUSEHOLD
from harness.identities import Family

TIDYING_S = 5.0


@asynccontextmanager
async def borrowed_families(services: Services, caller: Caller, count: int) -> AsyncIterator[list[Family]]:
    """They are given back out of every room, as far as the server answers."""
    pool, families = services.families, list[Family]()
    try:
        for _ in range(count):
            assert pool is not None
            families.append(await caller.sign_in(partial(pool.take, HOUSEHOLD)))
        yield families
    finally:
        try:
            with suppress(RoomsError, TimeoutError):
                async with asyncio.timeout(TIDYING_S):
                    for family in families:
                        await family.leave_rooms()
        finally:
            for family in families:
                assert pool is not None
                pool.give_back(family)
