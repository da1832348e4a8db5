"""The life of a table: open a room, play hand after hand, leave."""

import asyncio
from contextlib import suppress

from botclients.rooms import Refused
from harness.base.meter import Family
from harness.checks.actions import NO_HAND, ROOM_NOT_LOADED
from harness.checks.record import HandRecord
from harness.engine.closing import close_hand
from harness.engine.leaving import leave_room
from harness.engine.player import Player
from harness.engine.presence import Unanswered
from harness.engine.seating import fill_empty_seats, open_room
from harness.engine.shared import TableLost
from harness.engine.table import Phase, Table


async def play(table: Table) -> None:
    """The caller has taken the first hand from the budget."""
    shared = table.shared
    try:
        async with shared.opening:
            if shared.finishing:
                return
            await open_room(table)
        shared.meter.count(Family.TABLES, "opened")
        await _play_hands(table)
    except TableLost as lost:
        table.lose(str(lost))
        shared.meter.count(Family.TABLES, "lost")
        shared.ledger.remark(shared.ledger.losses, str(lost))
    finally:
        if table.holds_a_hand:
            shared.budget.give_back()
        table.enter_phase(Phase.LEAVING)
        try:
            await leave_room(table)
        finally:
            table.enter_phase(None)


async def _play_hands(table: Table) -> None:
    shared = table.shared
    while True:
        table.enter_phase(Phase.DEALING)
        hand = await _deal(table)
        table.enter_phase(Phase.PLAYING)
        if not await _see_through(table, hand):
            return
        table.enter_phase(Phase.BETWEEN)
        table.holds_a_hand = False
        await close_hand(table, hand)
        if (
            table.retiring
            or table.hands_closed == table.kind.hands_per_room
            or not await shared.budget.take()
        ):
            return
        table.holds_a_hand = True
        await table.conduct.between_hands()
        await fill_empty_seats(table)


async def _deal(table: Table) -> HandRecord:
    record = table.record
    if not record.hands:
        record.moved_at = table.shared.clock()
    while not record.hands:
        await table.until(lambda: record.hands or all(player.seated for player in table.players))
        # A restart forgets who was ready, so whenever someone has entered again, everyone says it again.
        entries = _entries(table)
        if not record.hands and record.room is not None and record.room.status == "waiting":
            await _start(table)
        elif not record.hands:
            await asyncio.gather(*(_say_ready(table, player) for player in table.players))
        await table.until(lambda: record.hands or _entries(table) != entries)  # noqa: B023
    return record.hands[min(record.hands)]


def _entries(table: Table) -> int:
    return sum(player.entries for player in table.players)


async def _start(table: Table) -> None:
    async def start_once() -> None:
        if not table.record.hands:
            await table.shared.api.start(table.host.who, table.room_id)

    faults, began = table.shared.disturbances.faults, table.shared.clock()
    try:
        await table.caller.ask(start_once, {NO_HAND})
    except Refused as refusal:
        disturbances = table.shared.disturbances
        if disturbances.faults == faults and not disturbances.excuses(began):
            table.caller.unexplained(refusal.code, str(refusal), refusal.trace_id)
        else:
            table.findings.refused(Family.RACED, refusal.code, "a start that a deploy cut off had dealt")


async def _say_ready(table: Table, player: Player) -> None:
    with suppress(Unanswered):
        code = await player.call("next", lambda hub: hub.next(table.room_id))
        if code == ROOM_NOT_LOADED and table.shared.disturbances.rooms_may_be_loading(table.shared.clock()):
            table.findings.refused(Family.RACED, code, "Next came before the restarted server had the room")
        elif code is not None:
            table.caller.unexplained(code, f"a seated player's Next was refused: {code}")


async def _see_through(table: Table, hand: HandRecord) -> bool:
    """Answers False if the table is to leave before the end of the hand."""
    await table.until(lambda: hand.closed or table.retiring)
    if not hand.closed:
        # Only a table that still moves may leave: a stuck one has to be reported first.
        moves = hand.moves
        await table.until(lambda: hand.closed or (hand.moves > moves and not hand.over))
    if not hand.closed:
        return False
    await table.conduct.wait_until_done()
    await table.until(lambda: all(_has_caught_up(player, hand) for player in table.players))
    return True


def _has_caught_up(player: Player, hand: HandRecord) -> bool:
    room, attempt = player.seat.room, player.at.attempt
    if not player.seated or room is None or (attempt is not None and attempt.hand is hand):
        return False
    return room.hand > hand.number or (room.hand == hand.number and room.status != "playing")
