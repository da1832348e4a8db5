"""What players do besides playing: react, look around and back at their hands, and take a break."""

import asyncio
from contextlib import suppress

from botclients.rooms import RoomsApi, RoomsHub
from botclients.rooms.codes import REACTION_GAP_S, REACTIONS
from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment, Unanswered
from harness.behaviours.hosts import as_host
from harness.judge.tolerances import DELIVERY_S, FOLLOW_UP_S

REACTION_PAUSES_S = ((0,), (0, 0, 0), (0, 0.6 * REACTION_GAP_S, 0.6 * REACTION_GAP_S))  # before each
_LINGER_SHARES = (0, 0.7, 0.7, 0.7)  # of the countdown


@behaviour("react", Moment.OWN_TURN, rest_s=REACTION_GAP_S + 0.1)
async def react(context: Context) -> None:
    """One reaction, a burst that is above the limit, or three of which only the second is too soon."""
    table, player = context.table, context.player
    heard = {client: client.reactions for client in table.clients}
    pauses = context.rng.choice(REACTION_PAUSES_S)
    for name, pause in zip(context.rng.sample(REACTIONS, len(pauses)), pauses, strict=True):
        if pause:
            player.release()
            await asyncio.sleep(pause)
        await player.call(RoomsHub.react, table.room_id, name)
    player.release()
    await table.until(lambda: all(client.reactions > before for client, before in heard.items()), FOLLOW_UP_S)


@behaviour("read-history", Moment.BETWEEN_HANDS)
async def read_history(context: Context) -> None:
    """Statistics, history, and the replay of one old hand, which may be from a room long closed."""
    rest, who, game_id = context.table.rest, context.player.who, context.table.game.id
    await rest.ask(RoomsApi.stats, who, game_id)
    if not (history := await rest.ask(RoomsApi.history, who, game_id)):
        raise Skipped("the player had no history yet")
    entry = context.rng.choice(history)
    await rest.ask(RoomsApi.replay, who, entry.room_id, entry.hand)


@behaviour("look-around", Moment.OWN_TURN)
async def look_around(context: Context) -> None:
    """Reads the room and its lists during a hand, when their answers could give hidden cards away."""
    table, who = context.table, context.player.who
    await table.rest.ask(RoomsApi.get_room, who, table.room_id)
    await table.rest.ask(RoomsApi.my_rooms, who)
    await table.rest.ask(RoomsApi.list_rooms, who, table.game.id)
    if table.room is not None and await table.may_look_up_code():
        await table.rest.ask(RoomsApi.room_by_code, who, table.room.code)


@behaviour("watch-lobby", Moment.BETWEEN_HANDS)
async def watch_lobby(context: Context) -> None:
    """A player has the lobby open across a deal, whose announcement could give hidden cards away."""
    table, finished = context.table, context.table.hand
    await context.player.call(RoomsHub.watch_lobby, table.game.id)
    try:
        for player in list(table.players):
            await player.call(RoomsHub.next, table.room_id)
        await table.until(lambda: table.hand is not finished, DELIVERY_S)
    finally:
        await context.player.call(RoomsHub.unwatch_lobby, table.game.id)


@behaviour("linger", Moment.BETWEEN_HANDS, waits_for_timers=True, timed_by=lambda it: it.next_hand)
async def linger(context: Context) -> None:
    """A player does not ask for the next hand, so the countdown deals it.

    Bots otherwise deal at once, and a deploy would hardly ever meet a table between hands.
    """
    table, finished, timers = context.table, context.table.hand, context.table.timers
    # No deal comes if the countdown ends during a restart or with too few players, so the wait has an end.
    longest = timers.next_hand + timers.poll + 2 * DELIVERY_S
    latest, player, connection = table.now() + longest, context.player, context.player.seat.connection

    def is_over() -> bool:
        return table.hand is not finished or table.run_is_ending

    def has_reconnected() -> bool:
        return player.seat.connection is not connection

    # What must not start the countdown again comes late, so that one which does is plainly late.
    if not await table.until(is_over, timers.next_hand * context.rng.choice(_LINGER_SHARES)):
        with suppress(Unanswered):
            await context.rng.choice((_others_ask, _others_ask, _enter_again, _change_nothing))(context)
    # A restart begins the countdown anew.
    while await table.until(lambda: is_over() or has_reconnected(), latest - table.now()):
        await table.until(lambda: is_over() or player.seated)
        if is_over():
            break
        latest, connection = table.now() + longest, player.seat.connection


async def _others_ask(context: Context) -> None:
    for other in [it for it in context.table.players if it is not context.player]:
        await other.call(RoomsHub.next, context.table.room_id)


async def _enter_again(context: Context) -> None:
    await context.player.enter_again()


async def _change_nothing(context: Context) -> None:
    with suppress(Skipped):
        await as_host(context.table, RoomsApi.change_room, locked=False)
