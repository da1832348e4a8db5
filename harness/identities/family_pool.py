"""The accounts of one process, each lent whole to one borrower at a time."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from botclients.rooms import Account, Accounts, Identity, Mailpit, RoomsApi
from botclients.rooms.concurrency import for_each
from harness.identities.cache import AccountCache, DiskTrouble
from harness.identities.family import AccountGone, Family, Member, NoParent, new_name, require_possible

FAMILIES_AT_ONCE = 4


class FamilyPool:
    """`cached=False` is for a server that is thrown away with the run. Call `close` in either case."""

    def __init__(
        self,
        api: RoomsApi,
        mailpit: Mailpit,
        *,
        notify: Callable[[str], None],
        cached: bool,
        warn: Callable[[str], None] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self.made = 0
        self.reused = 0
        self._api, self._mailpit, self._clock = api, mailpit, clock
        self._accounts = Accounts(api, notify=notify)
        self._free: list[Family] = []
        self._lent: set[Family] = set()
        self._from_cache: set[Family] = set()  # and not yet seen to be alive
        self._disk = DiskTrouble(warn or notify)
        self._cache: AccountCache | None = None
        if cached:
            with self._disk.tolerated():
                self._cache = AccountCache(api.base_url, warn or notify)

    async def prepare(self, wanted: Sequence[Sequence[Member]]) -> None:
        """Has these families ready, so that taking them later meets no rate limit. Raises RoomsError."""
        taken: list[Family] = []

        async def take(members: Sequence[Member]) -> None:
            taken.append(await self.take(members))

        try:
            await for_each(wanted, take, FAMILIES_AT_ONCE)
        finally:
            for family in taken:
                self.give_back(family)

    async def take(self, wanted: Sequence[Member]) -> Family:
        """A free account, else a cached one, else a new one, with just these profiles. Raises RoomsError."""
        require_possible(wanted)
        while (family := self._take_free(tuple(wanted)) or self._claim(len(wanted))) is not None:
            try:
                return await self._lend(family, wanted)
            except AccountGone:
                self._forget(family.account)
            except NoParent:
                pass  # Its file stays, for `cleanup`.
        return await self._lend(await self._sign_up(), wanted)

    def give_back(self, family: Family) -> None:
        """In any state: the next `take` reads it from the server, and puts it right."""
        self._lent.remove(family)
        self._free.append(family)

    async def tidy(self) -> None:
        """Takes the members of every family that is not lent out of their rooms. Raises RoomsError."""
        await for_each(list(self._free), Family.leave_rooms, FAMILIES_AT_ONCE)

    def close(self) -> None:
        cache, self._cache = self._cache, None
        if cache is not None:
            # If this fails, the next process to look frees our files.
            with suppress(OSError):
                cache.close()

    def _take_free(self, wanted: tuple[Member, ...]) -> Family | None:
        family = min(self._free, key=lambda it: it.wanted != wanted, default=None)
        if family is not None:
            self._free.remove(family)
        return family

    def _claim(self, profiles: int) -> Family | None:
        with self._disk.tolerated():
            if self._cache is not None and (claimed := self._cache.claim(profiles)) is not None:
                self._from_cache.add(family := self._family(*claimed))
                return family
        return None

    async def _sign_up(self) -> Family:
        account = Account.random()
        attempt_id = await self._accounts.register(account, new_name())
        code = await self._mailpit.code_for(account.email)
        # The next call makes the account, even if its answer is lost, so the password is stored first.
        self._save(account, {})
        family = self._family(account, {})
        try:
            family.keep(await self._accounts.confirm(account, attempt_id, code))
        except BaseException:
            self._free.append(family)
            raise
        self.made += 1
        return family

    async def _lend(self, family: Family, wanted: Sequence[Member]) -> Family:
        try:
            await family.arrange(wanted)
        except (AccountGone, NoParent):
            raise
        except BaseException:
            self._free.append(family)
            raise
        self.reused += family in self._from_cache
        self._from_cache.discard(family)
        self._lent.add(family)
        return family

    def _family(self, account: Account, sessions: Mapping[str, Identity]) -> Family:
        return Family(self._api, self._accounts, account, sessions, self._save, self._clock)

    def _save(self, account: Account, sessions: Mapping[str, Identity]) -> None:
        if self._cache is not None:
            with self._disk.tolerated():
                self._cache.save(account, sessions)

    def _forget(self, account: Account) -> None:
        if self._cache is not None:
            with self._disk.tolerated():
                self._cache.remove(account)
