"""Removes what the harness has made on a target."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from botclients.rooms import Identity, RoomsApi
from botclients.rooms.concurrency import for_each
from harness.identities.cache import IdentityCache
from harness.identities.leftovers import CALLS_AT_ONCE, leave_all_rooms


@dataclass
class CleanupReport:
    rooms_left: int = 0  # seats given up: a room counts once for each of its players
    profiles_deleted: int = 0
    profiles_already_gone: int = 0
    shards_in_use: int = 0  # devices that a running process holds, which are not touched


async def clean_up(api: RoomsApi, *, notify: Callable[[str], None]) -> CleanupReport:
    """Leave every room and delete every cached profile. After a failure, the rest are still in the cache."""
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
    return report
