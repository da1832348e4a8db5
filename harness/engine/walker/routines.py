"""Steps in a fixed order, for situations that chance meets too seldom in a short run.

Each has a new room of its own, and returns whether it got through. A deploy may spoil one.
"""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Protocol

from botclients.rooms import Room, RoomsApi, RoomSettings
from harness.engine.walker import tries
from harness.engine.walker.cast import Actor, Cast

_MOST_TRIES_TO_PLAY_OUT = 10
_SIGN_UP_S = 1.0  # The profile that may be deleted is made while the walk begins.


class Walking(Protocol):
    async def await_takeover(self, room: Room, who: Actor | None = None) -> None: ...
    async def play_out(self, room: Room, players: list[Actor]) -> None: ...


Routine = Callable[[Walking, Cast, Room], Awaitable[bool]]


def small_room(cast: Cast) -> RoomSettings:
    """If the game takes more than a host and a guest, server bots make up the number."""
    seats = cast.seats_near(2)
    return RoomSettings(seats, is_public=False, bots_fill=seats > 2, bot_level="easy", turn_seconds=0)


def _host_and_guest(cast: Cast, room: Room) -> tuple[Actor, Actor]:
    host = cast.host(room)
    return host, cast.rng.choice([it for it in cast.actors if it is not host and not it.disposable])


async def _known_faults(walk: Walking, cast: Cast, room: Room) -> bool:
    """A refused change of size, a watching player who leaves, and the removal of one who is taken over."""
    host, guest = _host_and_guest(cast, room)
    await tries.change_badly({"bot_level": "no such level"})(cast, host, room)
    for method in (RoomsApi.join, RoomsApi.watch):
        await cast.rest(guest, method, room.id)
    await tries.leave(cast, guest, room)
    await cast.rest(guest, RoomsApi.join, room.id)
    await walk.await_takeover(cast.rooms.get(room.id, room), guest)
    for _ in range(_MOST_TRIES_TO_PLAY_OUT):
        room = cast.rooms.get(room.id, room)
        if room.status != "playing" or not tries.has_takeover(room) or cast.over:
            break
        await walk.play_out(room, [host])
    if room.status != "between" or not tries.has_takeover(room):
        return False
    return await cast.rest(host, RoomsApi.set_seat, room.id, room.seat_of(guest.id), None) is not None


async def _ends_of_membership(walk: Walking, cast: Cast, room: Room) -> bool:
    """A watcher is shut out and another sits down, a player is removed, and another's profile is deleted."""
    host, guest = _host_and_guest(cast, room)
    for spectators in (True, False, True):
        await cast.rest(host, RoomsApi.change_room, room.id, spectators=spectators)
        await cast.rest(guest, RoomsApi.watch, room.id)
    await cast.rest(guest, RoomsApi.join, room.id)
    await cast.rest(host, RoomsApi.set_seat, room.id, 1, None)
    await cast.rest(guest, RoomsApi.my_rooms)
    if not any(it.disposable for it in cast.actors):
        await asyncio.sleep(_SIGN_UP_S)
    for actor in [it for it in cast.actors if it.disposable and not it.deleted]:
        # It must leave every room, as a guest and as a host, and its open connection must stop working.
        await cast.rest(actor, RoomsApi.join, room.id)
        if (own := await cast.rest(actor, RoomsApi.create_room, cast.game.id, small_room(cast))) is not None:
            cast.rooms[own.id] = own
            await cast.rest(guest, RoomsApi.join, own.id)
        await cast.enter(await cast.line_of(actor), room.id)
        await tries.delete_profile(cast, actor)
        await tries.exit_room(cast, actor, room)
    return room.id in cast.rooms


async def _takeover_turned_off(walk: Walking, cast: Cast, room: Room) -> bool:
    host, guest = _host_and_guest(cast, room)
    await cast.rest(guest, RoomsApi.join, room.id)
    await cast.rest(host, RoomsApi.change_room, room.id, bots_take_over=False)
    await walk.await_takeover(cast.rooms.get(room.id, room), guest)
    return room.id in cast.rooms


async def _empty_first_seat(walk: Walking, cast: Cast, room: Room) -> bool:
    """Only in a hand with an empty seat below a player do game seats and room seats differ."""
    if not {2, 3} <= set(cast.game.seat_counts):
        return True
    host = cast.host(room)
    guests = cast.rng.sample([it for it in cast.actors if it is not host and not it.disposable], 2)
    await cast.rest(host, RoomsApi.change_room, room.id, seats=3)
    for guest in guests:
        await cast.rest(guest, RoomsApi.join, room.id)
    await tries.leave(cast, host, room)
    if (playing := await cast.rest(guests[0], RoomsApi.start, room.id)) is None:
        return False
    for guest in guests:
        await cast.enter(await cast.line_of(guest), room.id)
    await tries.everybody_reacts(cast, host, playing)
    await walk.play_out(playing, guests)
    return True


# The longest comes first, so that it has the most time.
ROUTINES: tuple[Routine, ...] = (_known_faults, _takeover_turned_off, _ends_of_membership, _empty_first_seat)
