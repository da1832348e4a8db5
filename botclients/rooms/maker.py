"""Makes identities, five to a device, within the platform's rate limits."""

import asyncio
import itertools
import math
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from botclients.rooms.api import RoomsApi
from botclients.rooms.concurrency import for_each
from botclients.rooms.errors import Refused
from botclients.rooms.identity import PROFILES_PER_DEVICE, Device, Identity
from botclients.rooms.pacer import WINDOW_SECONDS
from botclients.rooms.proof import solve

T = TypeVar("T")

_DEVICES_AT_ONCE = 8
# Windows waited out in a row, with no call let through, before we give up.
_MAX_FRUITLESS_WAITS = 3


@dataclass
class _Limit:
    """One rate limit. Its size is a setting of the server, so we learn it from the calls it lets through."""

    setting: str
    per_minute: int
    calls_per_identity: float
    passed: int = 0
    waits: int = 0
    fruitless_waits: int = 0
    gate: asyncio.Lock = field(default_factory=asyncio.Lock)


class IdentityMaker:
    """On a 429 every call under that limit stops for a whole window, and `notify` is told why."""

    def __init__(
        self,
        api: RoomsApi,
        *,
        notify: Callable[[str], None],
        sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
    ) -> None:
        self._api = api
        self._notify = notify
        self._sleep = sleep
        self._requests = _Limit("Identity__DeviceRequestsPerMinute", 20, 1 + 1 / PROFILES_PER_DEVICE)
        self._challenges = _Limit("Identity__AuthRequestsPerMinute", 10, 1)
        self._numbers = itertools.count(1)
        self._wanted = 0
        # Devices with room for more, and how much, so that making one at a time wastes no request.
        self._unfilled: list[tuple[Device, int]] = []

    async def make(self, count: int, on_made: Callable[[Identity], None] | None = None) -> list[Identity]:
        """`on_made` gets each identity at once, so that a caller can keep those made before a failure."""
        made: list[Identity] = []
        if count <= 0:
            return made
        needs_proof = (await self._api.config()).proof_of_work

        async def fill(batch: tuple[Device | None, int, int]) -> None:
            device, room, wanted = batch
            is_old = device is not None
            device = device or await self._within(self._requests, self._api.create_device)
            for done in range(wanted):
                try:
                    who = await self._new_profile(device, needs_proof)
                except Refused as refusal:
                    if is_old and refusal.status == 401:  # the database was reset since we made it
                        await fill((None, PROFILES_PER_DEVICE, wanted - done))
                        return
                    raise
                made.append(who)
                self._wanted -= 1
                if on_made is not None:
                    on_made(who)
            if room > wanted:
                self._unfilled.append((device, room - wanted))

        self._wanted += count
        try:
            await for_each(self._batches(count), fill, _DEVICES_AT_ONCE)
        finally:
            self._wanted -= count - len(made)
        return made

    def _batches(self, count: int) -> list[tuple[Device | None, int, int]]:
        """For each device, old or to be made: the room on it, and the profiles to put there."""
        batches: list[tuple[Device | None, int, int]] = []
        while count > 0:
            device, room = self._unfilled.pop() if self._unfilled else (None, PROFILES_PER_DEVICE)
            batches.append((device, room, min(room, count)))
            count -= room
        return batches

    async def _new_profile(self, device: Device, needs_proof: bool) -> Identity:
        # A token lasts five minutes, longer than we wait for a window.
        proof = (
            await solve(await self._within(self._challenges, self._api.challenge)) if needs_proof else None
        )
        # Never from a run's seed: an id can be used only once. The name filter passes any decimal suffix.
        profile_id, name = str(uuid.uuid4()), f"Bot {next(self._numbers)}"
        create = partial(self._api.create_profile, device, profile_id, name, proof=proof)
        return await self._within(self._requests, create)

    async def _within(self, limit: _Limit, call: Callable[[], Awaitable[T]]) -> T:
        while True:
            async with limit.gate:
                waits = limit.waits
            try:
                answer = await call()
            except Refused as refusal:
                if refusal.limit is None or limit.fruitless_waits >= _MAX_FRUITLESS_WAITS:
                    raise
                async with limit.gate:
                    if limit.waits == waits:
                        await self._wait_out(limit, refusal.limit.retry_after)
            else:
                limit.passed += 1
                limit.fruitless_waits = 0
                return answer

    async def _wait_out(self, limit: _Limit, retry_after: float) -> None:
        # The first window may have been partly used by someone else; later ones show the limit's true size.
        per_minute = limit.passed if limit.waits and limit.passed else max(limit.passed, limit.per_minute)
        minutes = math.ceil(self._wanted * limit.calls_per_identity / per_minute)
        self._notify(
            f"The server limits new identities: {self._wanted} still to make, which takes about "
            f"{minutes} min. To skip the wait, raise {limit.setting} on the server."
        )
        await self._sleep(retry_after or WINDOW_SECONDS + 1)
        limit.passed = 0
        limit.waits += 1
        limit.fruitless_waits += 1
