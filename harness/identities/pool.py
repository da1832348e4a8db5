"""The identities of one process, lent to its bots one at a time."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress

from botclients.rooms import Identity, IdentityMaker, RoomsApi
from botclients.rooms.concurrency import for_each
from botclients.rooms.identity import PROFILES_PER_DEVICE
from harness.identities.cache import DiskTrouble, IdentityCache
from harness.identities.leftovers import CALLS_AT_ONCE, leave_all_rooms


class IdentityPool:
    """`cached=False` is for a server that is thrown away with the run. Call `close` in either case."""

    def __init__(
        self,
        api: RoomsApi,
        *,
        notify: Callable[[str], None],
        cached: bool,
        warn: Callable[[str], None] | None = None,
    ) -> None:
        self.made = 0
        self.reused = 0
        self._api = api
        self._warn = warn or notify
        self._maker = IdentityMaker(api, notify=notify)
        self._free: deque[Identity] = deque()
        self._lent: set[Identity] = set()
        # With the room that each was last in, or None for one that comes from the cache.
        self._unverified: dict[Identity, str | None] = {}
        self._verifying: dict[Identity, str | None] = {}
        # The room of each of these was not found, which is also how one looks that a restart has yet to load.
        self._room_not_found: set[Identity] = set()
        self._verified = 0
        self._stocking = asyncio.Lock()
        self._takers = 0
        self._disk = DiskTrouble(self._warn)
        self._cache: IdentityCache | None = None
        if cached:
            with self._disk.tolerated():
                self._cache = IdentityCache(api.base_url, self._warn)

    async def prepare(self, count: int) -> None:
        """Have `count` live identities that sit in no room: cached ones first, then new ones."""
        async with self._stocking:
            await self._stock(count - len(self._lent), claim_at_least=1)

    async def take(self) -> Identity:
        self._takers += 1
        try:
            while not self._free:
                async with self._stocking:
                    if not self._free:
                        await self._stock(self._takers, claim_at_least=PROFILES_PER_DEVICE)
        finally:
            self._takers -= 1
        who = self._free.popleft()
        self._lent.add(who)
        return who

    def give_back(self, who: Identity) -> None:
        """For one that sits in no room. It goes to the back of the line."""
        self._lent.remove(who)
        self._free.append(who)

    def give_back_unsure(self, who: Identity, room_id: str) -> None:
        """For one that may be dead, or still in a room. It is verified before it is lent again."""
        self._lent.remove(who)
        self._unverified[who] = room_id

    async def tidy(self, identities: Iterable[Identity] | None = None) -> None:
        """Takes these out of their rooms or, as a run ends, all that may be in one. Raises RoomsError."""
        unsure = [who for who, room_id in self._unverified.items() if room_id is not None]
        await for_each(unsure if identities is None else identities, self._verify, CALLS_AT_ONCE)
        if identities is None:
            again = [who for who in self._free if who in self._room_not_found]
            await for_each(again, self._leave_rooms, CALLS_AT_ONCE)

    async def _leave_rooms(self, who: Identity) -> None:
        await leave_all_rooms(self._api, who)

    @property
    def rooms_left_open(self) -> int:
        return len({room_id for room_id in (self._unverified | self._verifying).values() if room_id})

    def close(self) -> None:
        cache, self._cache = self._cache, None
        if cache is not None:
            # If this fails, the next process to look frees our shards.
            with suppress(OSError):
                cache.close()

    async def _stock(self, wanted: int, claim_at_least: int) -> None:
        """Bring the number of free identities up to `wanted`."""
        missing = wanted - len(self._free)
        while missing > 0:
            if not self._unverified and self._cache is not None:
                with self._disk.tolerated():
                    self._unverified |= dict.fromkeys(self._cache.claim(max(missing, claim_at_least)))
            if not self._unverified:
                await self._maker.make(missing, self._keep)
                return
            verified = self._verified
            await for_each(list(self._unverified), self._verify, CALLS_AT_ONCE)
            missing -= self._verified - verified

    async def _verify(self, who: Identity) -> None:
        if who not in self._unverified:
            return
        # It is taken out first, so that nobody else verifies and lends it meanwhile.
        room_id = self._verifying[who] = self._unverified.pop(who)
        try:
            rooms = await leave_all_rooms(self._api, who)
        except BaseException:
            self._unverified[who] = room_id
            raise
        finally:
            del self._verifying[who]
        if room_id and rooms == 0:
            self._room_not_found.add(who)
        if rooms is not None:
            self._verified += 1
            self.reused += room_id is None
            self._free.append(who)
        else:
            self._forget(who)

    def _keep(self, who: Identity) -> None:
        self.made += 1
        self._free.append(who)
        if self._cache is not None:
            with self._disk.tolerated():
                self._cache.add(who)

    def _forget(self, who: Identity) -> None:
        if self._cache is not None:
            with self._disk.tolerated():
                self._cache.remove(who)
