"""Takes a table's bots out of their room, so that no room stays open."""

import asyncio
from contextlib import suppress

from botclients.rooms import Refused, RoomsApi, RoomsError, RoomsHub
from harness.behaviours.context import Unanswered
from harness.engine.client import Client
from harness.engine.services import Stage, TableLost
from harness.engine.table import Table

# For answers that are on their way, so that the count of accepted actions is the server's own.
LAST_ANSWERS_S = 3.0
# A table that is lost, or cut short, tries this long.
HASTY_S = 5.0


async def leave_room(table: Table) -> None:
    services, pool, left = table.services, table.services.platform.identities, False
    try:
        for player in table.players:
            player.stop_thinking()
        await table.behaviours.stop()
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_ANSWERS_S):
                await asyncio.gather(*(_exit(it) for it in table.clients if it.seated and table.lost is None))
        await asyncio.gather(*(client.close() for client in list(table.clients)))
        with suppress(RoomsError, TimeoutError):
            async with asyncio.timeout(HASTY_S):
                await _fetch_replays_for_evidence(table)
        if table.room_id:
            with suppress(TableLost, Refused, TimeoutError):
                async with asyncio.timeout(HASTY_S if services.progress.stage is Stage.CUT_SHORT else None):
                    left = await _leave_one_by_one(table)
    finally:
        unsure, table.identities = table.identities, []
        for who in unsure:
            if left:
                pool.give_back(who)
            else:
                pool.give_back_unsure(who, table.room_id)
    # A room that is not loaded yet looks like one that is gone, so the pool tries those later.
    if not left and not services.observers.rooms_may_be_loading(table.now()):
        with suppress(RoomsError, TimeoutError):
            async with asyncio.timeout(HASTY_S):
                await pool.tidy(unsure)


async def _exit(client: Client) -> None:
    with suppress(Unanswered):
        # Calls on a connection go in order, so this also waits for the last action's answer.
        await client.call(RoomsHub.exit, client.table.room_id)


async def _leave_one_by_one(table: Table) -> bool:
    """Returns whether the host, who leaves last, then sits in no room."""
    for who in list(reversed(table.identities)):
        await table.leave(who)
    return not await table.rest.ask(RoomsApi.my_rooms, table.identities[0])


async def _fetch_replays_for_evidence(table: Table) -> None:
    """These only make the evidence fuller, so the judge is not told. An unfinished hand has none."""
    for hand in {evidence.hand for evidence in table.observer.awaiting_replay if evidence.hand}:
        with suppress(Refused):
            replay = await table.services.platform.api.replay(table.identities[0], table.room_id, hand)
            table.observer.attach_replay(hand, replay)
