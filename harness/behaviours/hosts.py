"""What hosts do between hands."""

from collections.abc import Awaitable, Callable
from typing import Any

from botclients.rooms import Refused, Room, RoomsApi
from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment, Table
from harness.formats.summary import Obstacle
from harness.judge.observations import Role
from harness.scenario import SERVER_BOT_LEVELS


async def as_host(
    table: Table, method: Callable[..., Awaitable[Room]], *arguments: object, **fields: Any
) -> None:
    if table.hosted_by_stranger:
        raise Skipped("a stranger had become the host")
    try:
        await table.rest.ask(method, table.host.who, table.room_id, *arguments, **fields)
    except Refused as refusal:
        raise Skipped("the next hand was dealt first") from refusal


def _require_guest(table: Table) -> None:
    if len(table.players) < 2:
        raise Skipped("the table has no guest", Obstacle.TABLE if table.kind.players < 2 else Obstacle.MOMENT)


@behaviour("change-rules", Moment.BETWEEN_HANDS)
async def change_rules(context: Context) -> None:
    """Afterwards a player reads the last hand's replay, which must keep the old rules."""
    table, hand = context.table, context.table.hand
    readers = table.replay_readers(hand) if hand else []
    await as_host(table, RoomsApi.change_room, options=context.rng.choice(table.game.option_sets()))
    if hand is not None and hand.number == table.last_audited and readers:
        await table.rest.ask(RoomsApi.replay, readers[0], table.room_id, hand.number)


@behaviour("lock-room", Moment.BETWEEN_HANDS, needs_outsider=True)
async def lock_room(context: Context) -> None:
    """An outsider finds the room locked, and then the host opens it again."""
    table = context.table
    await as_host(table, RoomsApi.change_room, locked=True)
    await table.rest.try_as(Role.OUTSIDER, RoomsApi.join, table.outsider, table.room_id)
    await as_host(table, RoomsApi.change_room, locked=False)


@behaviour("swap-server-bot", Moment.BETWEEN_HANDS)
async def swap_server_bot(context: Context) -> None:
    """Puts a server bot in a spare seat, or takes one out."""
    table, kind = context.table, context.table.kind
    if not 2 <= kind.players < kind.seats:
        raise Skipped("the table has no seat to spare", Obstacle.TABLE)
    spare = [info for info in table.room.seat_list if info.profile_id is None] if table.room else []
    if not spare or len(table.players) < kind.players:
        raise Skipped("the spare seat was needed for a newcomer")
    info = context.rng.choice(spare)
    await as_host(
        table, RoomsApi.set_seat, info.seat, None if info.bot else context.rng.choice(SERVER_BOT_LEVELS)
    )


@behaviour("remove-player", Moment.BETWEEN_HANDS, needs_outsider=True)
async def remove_player(context: Context) -> None:
    """The host puts a guest out, and a newcomer takes the seat."""
    table = context.table
    _require_guest(table)
    guest = context.rng.choice([player for player in table.players if player is not table.host])
    if table.room is None or (seat := table.room.seat_of(guest.who.profile_id)) is None:
        raise Skipped("the guest was not in a seat yet")
    await guest.close()
    try:
        await as_host(table, RoomsApi.set_seat, seat, None)
    except Skipped:
        await table.leave(guest.who)
        raise
    table.return_identity(guest.who)


@behaviour("host-leaves", Moment.BETWEEN_HANDS, needs_outsider=True)
async def hand_over(context: Context) -> None:
    """The host leaves, and another player looks who has the role now."""
    table, host = context.table, context.table.host
    _require_guest(table)
    await host.close()
    await table.leave(host.who)
    await table.rest.ask(RoomsApi.get_room, table.players[0].who, table.room_id)
