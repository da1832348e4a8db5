"""Borrows accounts for one walk."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial

from botclients.rooms import RoomsError
from harness.engine.caller import Caller
from harness.engine.services import Services
from harness.engine.walker.relatives import HOUSEHOLD
from harness.identities import Family

TIDYING_S = 5.0


@asynccontextmanager
async def borrowed_families(services: Services, caller: Caller, count: int) -> AsyncIterator[list[Family]]:
    """They are given back out of every room, as far as the server answers.

    A task that is cancelled makes no more calls, since its engine may be closing. The pool then takes them
    out of their rooms before it lends them again.
    """
    pool, families, cancelled = services.families, list[Family](), False
    with ExitStack() as lent:
        try:
            for _ in range(count):
                assert pool is not None
                families.append(await caller.sign_in(partial(pool.take, HOUSEHOLD)))
                lent.callback(pool.give_back, families[-1])
            yield families
        except asyncio.CancelledError:
            cancelled = True
            raise
        finally:
            with suppress(RoomsError, TimeoutError):
                async with asyncio.timeout(TIDYING_S):
                    for family in () if cancelled else families:
                        await family.leave_rooms()
