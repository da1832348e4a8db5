"""How a walk's players make their moves."""

from collections.abc import Sequence
from contextlib import suppress

from botclients.game import Action, decide
from botclients.rooms import Room
from harness.engine.walker.cast import Actor, Cast


def legal_action(cast: Cast, actor: Actor, room: Room) -> Action | None:
    view = actor.views.get(room.id)
    # A wrong view can make a strategy raise. The tables' referee is what judges views.
    with suppress(Exception):
        if view is not None and view.turn == view.seat and not view.over:
            return decide(cast.game.strategy(cast.game.strategies[0]), view, cast.rng)
    return None


def illegal_action(cast: Cast, actor: Actor, room: Room) -> Action:
    """One that the rules refuse, as far as the actor's latest view tells."""
    with suppress(Exception):
        return cast.rng.choice(cast.game.illegal_actions(actor.views[room.id], cast.rng))
    return {}


async def make_move(cast: Cast, room: Room, players: Sequence[Actor]) -> bool:
    """Returns False if none of the players is on turn."""
    for actor in players:
        if (action := legal_action(cast, actor, room)) is not None:
            del actor.views[room.id]
            away = [it.number for it in cast.players(room) if it not in players]
            await cast.move(await cast.line_of(actor, room.id), room.id, action, away)
            return True
    return False


async def be_in(cast: Cast, actor: Actor, room: Room) -> None:
    seat = room.seat_of(actor.id)
    entered = any(room.id in line.rooms and line.alive for line in actor.lines)
    if not entered or (seat is not None and not room.seat_list[seat].connected):
        await cast.enter(await cast.line_of(actor), room.id)
