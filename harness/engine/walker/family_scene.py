"""The people of a routine with accounts, and the steps that routines are made of."""

from collections.abc import Iterable
from typing import Any

from botclients.rooms import Room, RoomsApi, RoomSettings
from harness.engine.walker import tries
from harness.engine.walker.cast import Actor, Cast
from harness.engine.walker.family_tries import (
    change_profile,
    invite,
    is_in,
    look_from_outside,
    visit,
)
from harness.engine.walker.routines import Walking
from harness.formats.script import Relative

_MOST_TRIES_TO_PLAY_OUT = 20


class Spoilt(Exception):
    """A step on which the rest depends was refused. The message says which."""


class Household:
    def __init__(self, cast: Cast, account: int) -> None:
        self.everybody = [cast.person(it.of(account)) for it in Relative]
        self.parent, self.adult, self.child, self.permitted, self.toddler = self.everybody


class Scene:
    """The people of a routine, and its steps. `home` is the account at whose rooms most of them are taken."""

    def __init__(self, walk: Walking, cast: Cast) -> None:
        self.cast, self._walk = cast, walk
        self.home, self.away = Household(cast, 1), Household(cast, 2)
        self.device, self.other_device = cast.person(0), cast.person(1)

    def now(self, room: Room) -> Room:
        return self.cast.rooms.get(room.id, room)

    async def open(self, host: Actor, entry: str, **settings: Any) -> Room:
        cast, seats = self.cast, self.cast.seats_near(settings.pop("seats", 4))
        plain: dict[str, Any] = {
            "bots_fill": False,
            "bot_level": "easy",
            "turn_seconds": 0,
            "spectators": True,
        }
        asked = RoomSettings(seats, entry=entry, **plain | settings)
        if (room := await cast.rest(host, RoomsApi.create_room, cast.game.id, asked)) is None:
            raise Spoilt("its room could not be opened")
        cast.rooms[room.id] = room
        await cast.enter(await cast.line_of(host), room.id)
        return room

    async def come(self, room: Room, sit: Iterable[Actor] = (), watch: Iterable[Actor] = ()) -> None:
        """Those for whom the game has no seat left watch too."""
        cast = self.cast
        for wants_seat, actors in ((True, sit), (False, watch)):
            for actor in actors:
                sits = wants_seat and not tries.is_full(self.now(room))
                if await cast.rest(actor, RoomsApi.join if sits else RoomsApi.watch, room.id) is None:
                    raise Spoilt("somebody could not come into its room")
                await cast.enter(await cast.line_of(actor), room.id)
                await cast.catch_up()

    async def change(self, room: Room, **settings: Any) -> None:
        await self.cast.rest(self.cast.host(self.now(room)), RoomsApi.change_room, room.id, **settings)
        await self.cast.catch_up()

    async def leave(self, room: Room, *actors: Actor) -> None:
        for actor in actors:
            await tries.leave(self.cast, actor, room)
            await self.cast.catch_up()

    async def close(self, room: Room) -> None:
        await self.leave(room, *self.cast.players(self.now(room)))

    async def switch(self, child: Actor, on: bool) -> None:
        await change_profile(self.cast, child, play_with_others=on)
        await self.cast.rest(child, RoomsApi.my_rooms)

    async def invite(self, room: Room, sender: Actor, guest: Actor) -> None:
        if not await invite(self.cast, sender, room, guest):
            raise Spoilt("an invitation was refused, as it is once an account has sent too many in an hour")
        await self.read_invitations(guest)

    async def read_invitations(self, *actors: Actor) -> None:
        for actor in actors or self.cast.actors:
            await self.cast.rest(actor, RoomsApi.invites)

    async def read_boards(self) -> None:
        for actor in self.cast.actors:
            await self.cast.rest(actor, RoomsApi.stats, self.cast.game.id)

    async def knock(self, room: Room, *actors: Actor) -> None:
        """Those of these, or one of each kind, who are not in the room look at it and try to get in."""
        outside = [
            it for it in actors or self.cast.actors if not (it.disposable or is_in(it, self.now(room)))
        ]
        kinds = {(it.account, it.member and it.member.age_band): it for it in outside}
        for actor in outside if actors else kinds.values():
            await look_from_outside(self.cast, actor, room)
            if await visit(self.cast, actor, room):
                await self.cast.catch_up()

    async def knock_with_code(self, room: Room, actor: Actor) -> None:
        """The code is left out if the rate limit has no look-up to spare."""
        await tries.BY_CODE.run(self.cast, actor, room)
        await self.knock(room, actor)

    async def deal(self, room: Room) -> None:
        if await self.cast.rest(self.cast.host(self.now(room)), RoomsApi.start, room.id) is None:
            raise Spoilt("its hand could not be started")
        await self.cast.catch_up()

    async def play_out(self, room: Room) -> None:
        for _ in range(_MOST_TRIES_TO_PLAY_OUT):
            if (room := self.now(room)).status != "playing" or self.cast.over:
                break
            await self._walk.play_out(room, self.cast.players(room))
        if room.status != "between":
            raise Spoilt("its hand did not end")

    def seats_for(self, players: int) -> dict[str, Any]:
        """Server bots make up the number if the game takes more."""
        return {"seats": players, "bots_fill": self.cast.seats_near(players) > players}
