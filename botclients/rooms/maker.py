"""Makes identities, five to a device, within the platform's rate limits."""

import asyncio
import itertools
import math
import uuid
from collections.abc import Awaitable, Callable
from functools import partial

from botclients.rooms.api import RoomsApi
from botclients.rooms.concurrency import for_each
from botclients.rooms.errors import Refused
from botclients.rooms.identity import PROFILES_PER_DEVICE, Device, Identity
from botclients.rooms.proof import solve
from botclients.rooms.rate_limit import RateLimit

_DEVICES_AT_ONCE = 8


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
        say = partial(self._say, "Identity__DeviceRequestsPerMinute", 1 + 1 / PROFILES_PER_DEVICE)
        self._requests = RateLimit(20, say, sleep)
        self._challenges = RateLimit(10, partial(self._say, "Identity__AuthRequestsPerMinute", 1), sleep)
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
            device = device or await self._requests.within(self._api.create_device)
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
        proof = await solve(await self._challenges.within(self._api.challenge)) if needs_proof else None
        # Never from a run's seed: an id can be used only once. The name filter passes any decimal suffix.
        profile_id, name = str(uuid.uuid4()), f"Bot {next(self._numbers)}"
        create = partial(self._api.create_profile, device, profile_id, name, proof=proof)
        return await self._requests.within(create)

    def _say(self, setting: str, calls_per_identity: float, per_minute: int) -> None:
        minutes = math.ceil(self._wanted * calls_per_identity / per_minute)
        self._notify(
            f"The server limits new identities: {self._wanted} still to make, which takes about "
            f"{minutes} min. To skip the wait, raise {setting} on the server."
        )
