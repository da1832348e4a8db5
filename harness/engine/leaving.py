"""Takes a table's bots out of their room, so that no room stays open."""

import asyncio
from contextlib import suppress

from botclients.rooms import Identity, Refused, RoomsError
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.deadlines import FOLLOW_UP_S
from harness.engine.caller import NOT_FOUND, RETRY_S
from harness.engine.presence import Presence, Unanswered
from harness.engine.shared import Shared, TableLost
from harness.engine.table import Table

# For answers that are on their way, so that the count of accepted actions is the server's own.
LAST_ANSWERS_S = 3.0
# A table that is lost, or cut short, tries this long.
HASTY_LEAVE_S = 5.0
_GONE = frozenset({NOT_FOUND, "not_seated", "room_closed"})


async def leave_room(table: Table) -> None:
    table.leaving = True
    table.conduct.stop()
    for player in table.players:
        player.stop_thinking()
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_ANSWERS_S):
                await _say_goodbye(table)
        await asyncio.gather(*(presence.close() for presence in list(table.presences)))
        if table.room_id or table.may_have_stray_rooms:
            hasty = table.caller.lost is not None or table.shared.cut_short
            if not await (_leave_hastily(table) if hasty else _leave_surely(table)):
                table.shared.abandoned |= {who.profile_id: (who, table.room_id) for who in table.identities}
    finally:
        for who in list(table.identities):
            table.return_identity(who)


async def leave_abandoned_rooms(shared: Shared) -> None:
    """A last try, at the end of the run."""
    with suppress(RoomsError, TimeoutError):
        async with asyncio.timeout(HASTY_LEAVE_S):
            for who, _ in list(shared.abandoned.values()):
                await shared.leave_abandoned_rooms(who)
    rooms = {room_id for _, room_id in shared.abandoned.values() if room_id}
    shared.meter.count(Family.TABLES, "rooms_left_open", len(rooms))


async def _say_goodbye(table: Table) -> None:
    async def exit_hub(presence: Presence) -> None:
        with suppress(Unanswered):
            # Calls on a connection go in order, so this also waits for the last action's answer.
            await presence.call("exit", lambda hub: hub.exit(table.room_id))

    if table.caller.lost is None:
        await asyncio.gather(*(exit_hub(presence) for presence in table.presences if presence.seated))


async def _leave_surely(table: Table) -> bool:
    shared, caller = table.shared, table.caller
    try:
        await _fetch_missing_replays(table)
        for who in reversed(table.identities):
            await leave_seat(table, who)
        mine = await caller.ask(lambda: shared.api.my_rooms(table.identities[0]))
        for stray in mine:
            if stray.id != table.room_id:
                await caller.ask(lambda: shared.api.leave(table.identities[0], stray.id))  # noqa: B023
    except TableLost:
        return False
    still_there = [summary.id for summary in mine if summary.id == table.room_id]
    problem = "a player who left still sits in the room"
    return table.findings.require(not still_there, Check.ROOM_STATE, problem, [], still_there)


async def leave_seat(table: Table, who: Identity) -> None:
    """A repeat after a try that got no answer finds the player gone, and a watcher may be forgotten."""
    shared = table.shared
    while True:
        try:
            await table.caller.ask(lambda: shared.api.leave(who, table.room_id), _GONE)
        except Refused as refusal:
            if refusal.code == NOT_FOUND and shared.disturbances.rooms_may_be_loading(shared.clock()):
                await asyncio.sleep(RETRY_S)
                continue
        break
    # Pushes may lag behind, and the next host's call must not come from the one who has just left.
    if not table.leaving:
        await table.until(lambda: not table.seats(who) or not table.all_seated, FOLLOW_UP_S)
        await table.until(lambda: table.all_seated)


async def _leave_hastily(table: Table) -> bool:
    """Whatever is wrong has been reported, so failures here are not reported again."""
    try:
        async with asyncio.timeout(HASTY_LEAVE_S):
            await _fetch_missing_replays(table)
            for who in reversed(table.identities):
                with suppress(Refused):
                    if table.room_id:
                        await table.shared.api.leave(who, table.room_id)
                    else:
                        await table.shared.leave_abandoned_rooms(who)
    except (RoomsError, TimeoutError):
        return False
    # A room that is not loaded yet answers as one that is gone.
    return not table.shared.disturbances.rooms_may_be_loading(table.shared.clock())


async def _fetch_missing_replays(table: Table) -> None:
    for hand in {evidence.hand for evidence in table.findings.awaiting_replay if evidence.hand}:
        with suppress(RoomsError):
            table.findings.attach_replay(
                hand, await table.shared.api.replay(table.identities[0], table.room_id, hand)
            )
