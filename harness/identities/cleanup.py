"""Removes what the harness has made on a target."""

from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass

from botclients.rooms import Account, Accounts, Identity, RoomsApi
from botclients.rooms.concurrency import for_each
from harness.identities.cache import AccountCache, IdentityCache
from harness.identities.family import AccountGone, sign_in_if_known
from harness.identities.leftovers import CALLS_AT_ONCE, leave_all_rooms


@dataclass
class CleanupReport:
    rooms_left: int = 0  # seats given up: a room counts once for each of its players
    profiles_deleted: int = 0
    profiles_already_gone: int = 0
    shards_in_use: int = 0  # devices that a running process holds, which are not touched
    accounts_deleted: int = 0
    accounts_already_gone: int = 0
    accounts_in_use: int = 0


async def clean_up(api: RoomsApi, *, notify: Callable[[str], None]) -> CleanupReport:
    """Leaves every room and deletes all that is cached. After a failure, the rest is still in the cache."""
    report = CleanupReport()
    with closing(IdentityCache(api.base_url, notify)) as cache:

        async def delete(who: Identity) -> None:
            rooms = await leave_all_rooms(api, who)
            if rooms is None:
                report.profiles_already_gone += 1
            else:
                report.rooms_left += rooms
                await api.delete_profile(who)
                report.profiles_deleted += 1
            cache.remove(who)

        await for_each(cache.claim(None), delete, CALLS_AT_ONCE)
        report.shards_in_use = cache.shards_held_by_others()
    with closing(AccountCache(api.base_url, notify)) as cached:
        accounts = Accounts(api, notify=notify)
        while (claimed := cached.claim()) is not None:
            account, sessions = claimed
            try:
                who = await _signed_in(api, accounts, account, sessions.values())
            except AccountGone:
                report.accounts_already_gone += 1
            else:
                await accounts.step_up(who)
                # Other sessions outlive a deletion by minutes. If its answer is lost, the next user of the
                # file must log in, which cancels the deletion, and not play with a session that is ending.
                cached.save(account, {})
                await api.delete_account(who)
                report.accounts_deleted += 1
            # With no password kept, nothing of ours can cancel the deletion.
            cached.remove(account)
        report.accounts_in_use = cached.held_by_others()
    return report


async def _signed_in(
    api: RoomsApi, accounts: Accounts, account: Account, sessions: Iterable[Identity]
) -> Identity:
    for who in sessions:
        if await api.me(who) is not None:
            return who
    return await sign_in_if_known(accounts, account)
