"""What hosts do between hands."""

from collections.abc import Awaitable, Callable

from botclients.rooms import Refused, Room
from harness.base.meter import Family
from harness.checks.actions import NO_HAND as HAND_IN_PROGRESS
from harness.checks.catalog import Check
from harness.engine.leaving import leave_seat
from harness.engine.seating import judge_room
from harness.engine.table import Table
from harness.faults.conduct import NotNow, Occasion
from harness.faults.rule_breakers import provoke
from harness.scenario import SERVER_BOT_LEVELS


async def _as_host(table: Table, call: Callable[[], Awaitable[Room]]) -> Room:
    try:
        return await table.caller.ask(call, {HAND_IN_PROGRESS})
    except Refused as refusal:
        if await table.until(lambda: table.record.hands or not table.all_seated, 1.0):
            table.findings.refused(Family.RACED, refusal.code, "the countdown dealt before the host's change")
        else:
            table.caller.unexplained(refusal.code, str(refusal), refusal.trace_id)
        raise NotNow from refusal


async def change_rules(occasion: Occasion) -> None:
    table, shared = occasion.table, occasion.table.shared
    options = occasion.rng.choice(shared.game.option_sets())
    room = await _as_host(
        table, lambda: shared.api.change_room(table.host.who, table.room_id, options=options)
    )
    judge_room(table, room, {"options": options}, "a room with changed rules")


async def lock_room(occasion: Occasion) -> None:
    """An outsider finds the room locked, and then the host opens it again."""
    table, api, outsider = occasion.table, occasion.table.shared.api, occasion.table.shared.outsider
    assert outsider is not None
    room = await _as_host(table, lambda: api.change_room(table.host.who, table.room_id, locked=True))
    judge_room(table, room, {"locked": True}, "a locked room")
    full = all(info.profile_id or info.bot for info in room.seat_list)
    due = ("room_locked", "room_full") if full else ("room_locked",)
    await provoke(table, "an outsider joined a locked room", lambda: api.join(outsider, table.room_id), *due)
    room = await _as_host(table, lambda: api.change_room(table.host.who, table.room_id, locked=False))
    judge_room(table, room, {"locked": False}, "an unlocked room")


async def _set_seat(table: Table, seat: int, bot: str | None) -> None:
    room = await _as_host(table, lambda: table.shared.api.set_seat(table.host.who, table.room_id, seat, bot))
    seen = [(info.profile_id, info.bot) for info in room.seat_list if info.seat == seat]
    problem = f"the host set seat {seat} to {bot or 'empty'}, and the room shows otherwise"
    table.findings.require(seen == [(None, bot)], Check.ROOM_STATE, problem, [(None, bot)], seen)


async def swap_server_bot(occasion: Occasion) -> None:
    """Puts a server bot in a spare seat, or takes one out."""
    table, room = occasion.table, occasion.table.record.room
    spare = [info for info in room.seat_list if info.profile_id is None] if room else []
    if not spare or len(table.players) < max(2, table.kind.players):
        raise NotNow
    info = occasion.rng.choice(spare)
    await _set_seat(table, info.seat, None if info.bot else occasion.rng.choice(SERVER_BOT_LEVELS))


async def remove_player(occasion: Occasion) -> None:
    """The host puts a guest out, and a newcomer takes the seat."""
    table, room = occasion.table, occasion.table.record.room
    guests = [player for player in table.players if player is not table.host]
    if not guests or room is None:
        raise NotNow
    guest = occasion.rng.choice(guests)
    seats = [info.seat for info in room.seat_list if info.profile_id == guest.who.profile_id]
    if not seats:
        raise NotNow
    await guest.close()
    try:
        await _set_seat(table, seats[0], None)
    except NotNow:
        await leave_seat(table, guest.who)
        table.return_identity(guest.who)
        raise
    table.return_identity(guest.who)


async def hand_over(occasion: Occasion) -> None:
    """The host leaves, and the role goes to the lowest seat with a player."""
    table, host = occasion.table, occasion.table.host
    if len(table.players) < 2:
        raise NotNow
    await host.close()
    await leave_seat(table, host.who)
    table.return_identity(host.who)
    room = await table.caller.ask(lambda: table.shared.api.get_room(table.players[0].who, table.room_id))
    heirs = [info.profile_id for info in room.seat_list if info.profile_id not in (None, host.who.profile_id)]
    problem = "the host left, and the role did not go to the lowest seat with a player"
    seen = [room.host_profile_id]
    table.findings.require(heirs[:1] == seen, Check.ROOM_STATE, problem, heirs[:1], seen)
