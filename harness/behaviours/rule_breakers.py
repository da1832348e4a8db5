"""Bots that try what they may not."""

from botclients.rooms import Room, RoomsApi, RoomsHub
from botclients.rooms.codes import LONGEST_ACTION
from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment, Table
from harness.formats.summary import Obstacle
from harness.judge.observations import Role
from harness.judge.tolerances import FOLLOW_UP_S

OVERSIZED_SHARE = 0.1
# The table makes no move meanwhile, which must not look like a stuck server.
LONGEST_TRYING_S = 0.5


@behaviour("illegal-action", Moment.OWN_TURN, at_first_turn=True)
async def act_illegally(context: Context) -> None:
    """Any seat tries each way of being refused, while the table holds still."""
    table, rng, hand = context.table, context.rng, context.table.hand
    assert hand is not None
    for player in table.players:
        player.hold()
    # The opening lead has rules of its own, which only the player on turn can break.
    offender = rng.choice([context.player, *table.players]) if hand.moves else context.player

    def is_current() -> bool:
        seat, view = offender.seat, offender.view
        dealt_in = view is not None and view.seat is not None
        return seat.can_act and dealt_in and (seat.hand, view.moves) == (hand.number, hand.moves)

    if not await table.until(is_current, 1.0) or not is_current() or hand.over or hand.closed:
        raise Skipped("the table did not hold still")
    view, enough_at = offender.view, table.now() + LONGEST_TRYING_S
    actions = list(table.game.illegal_actions(view, rng))
    if rng.random() < OVERSIZED_SHARE:
        actions.insert(0, {**rng.choice(actions), "padding": "x" * LONGEST_ACTION})
    # A slow link leaves time for few, and the last ones are those that only the opening lead can show.
    for action in rng.sample(actions, len(actions)) if hand.moves else reversed(actions):
        offender.send(action, provoked=True)
        await table.until(lambda: offender.seat.sent is None, FOLLOW_UP_S)
        if offender.view is not view or not offender.seat.can_act or table.now() > enough_at:
            break


async def _read_room(table: Table) -> Room:
    """A room is read before and after forbidden calls, to show whether they changed it."""
    return await table.rest.ask(RoomsApi.get_room, table.host.who, table.room_id)


@behaviour("guest-as-host", Moment.OWN_TURN, Moment.BETWEEN_HANDS)
async def act_as_host(context: Context) -> None:
    """A guest makes one of the host's calls, or the host invites without an account."""
    table, rest, room_id = context.table, context.table.rest, context.table.room_id
    context.player.release()
    room = await _read_room(table)
    guests = [
        (player.who, seat)
        for player in table.players
        if player.who.profile_id != room.host_profile_id
        and (seat := room.seat_of(player.who.profile_id)) is not None
    ]
    if not guests:
        raise Skipped("the table has no guest", Obstacle.TABLE if table.kind.players < 2 else Obstacle.MOMENT)
    guest, seat = context.rng.choice(guests)
    match context.rng.choice(("lock", "seat", "start", "invite")):
        case "lock":
            await rest.try_as(Role.GUEST, RoomsApi.change_room, guest, room_id, locked=True)
        case "seat":
            await rest.try_as(Role.GUEST, RoomsApi.set_seat, guest, room_id, seat, "easy")
        case "start":
            await rest.try_as(Role.GUEST, RoomsApi.start, guest, room_id)
        case _:
            await rest.try_as(Role.NO_ACCOUNT, RoomsApi.invite, table.host.who, room_id, guest.profile_id)
    await _read_room(table)


@behaviour("outsider", Moment.OWN_TURN, needs_outsider=True)
async def intrude(context: Context) -> None:
    """Someone who does not sit at the table asks for its room and replay, enters it and acts."""
    table, rest, room_id = context.table, context.table.rest, context.table.room_id
    action = table.game.illegal_actions(context.player.view, context.rng)[0]
    context.player.release()
    room = await _read_room(table)
    if not room.is_public:
        await rest.try_as(Role.OUTSIDER, RoomsApi.get_room, table.outsider, room_id)
    if not room.spectators:
        await rest.try_as(Role.OUTSIDER, RoomsApi.watch, table.outsider, room_id)
    if table.last_audited:
        await rest.try_as(Role.OUTSIDER, RoomsApi.replay, table.outsider, room_id, table.last_audited)
    async with table.outsider_hub() as hub:
        await hub.call(RoomsHub.enter, room_id)
        await hub.call(RoomsHub.act, room_id, action)
        await hub.call(RoomsHub.next, room_id)
    await _read_room(table)
