"""What players do besides playing: react, and look back at their hands."""

from botclients.rooms import RoomsApi, RoomsHub
from botclients.rooms.codes import REACTION_GAP_S
from harness.behaviours.behaviour import Skipped, behaviour
from harness.behaviours.context import Context, Moment
from harness.judge.tolerances import FOLLOW_UP_S

REACTIONS = ("wave", "laugh", "wow", "clap", "hurry", "gg", "sad", "heart")
BURST = 3


@behaviour("react", Moment.OWN_TURN, rest_s=REACTION_GAP_S + 0.1)
async def react(context: Context) -> None:
    """One reaction, or a burst that is above the limit."""
    table, player = context.table, context.player
    heard = {client: client.reactions for client in table.clients}
    for name in context.rng.sample(REACTIONS, context.rng.choice((1, BURST))):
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
