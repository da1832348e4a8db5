"""One walk: a few rooms are opened, tried, moved on through their hands, left to their timers, and closed."""

import asyncio
from collections.abc import Callable

from botclients.rooms import Room, RoomsApi, RoomsHub
from harness.engine.walker import routines, tries
from harness.engine.walker.cast import Actor, Cast, limits_are_raised
from harness.engine.walker.choosing import Chooser
from harness.engine.walker.family_tries import belongs, with_some_entry
from harness.engine.walker.moves import be_in, make_move
from harness.formats.script import Relative
from harness.judge.observations import Role
from harness.judge.tolerances import DELIVERY_S

PACE_S = 0.015
LOOK_S = 0.25
# Rooms that are left alone meet restarts and timers in whatever state they were left.
OPEN_ROOMS = 6
ROOMS_A_WALK = 17
KEPT_ROOMS = 3  # the first of a walk, which are only looked at until its end
KEPT_ROOM = {"turn_seconds": 0, "bots_take_over": True, "bots_fill": False}
TRIES_BETWEEN_LOOKS = 12
TRIES_BETWEEN_CATCHING_UP = 5
MOST_MOVES = 400
PLAYING_OUT_S = 6.0
WAITING_SHARE = 0.4
LOCKED_SHARE = 0.25
LEAVING_SHARE = 0.25  # of the hands that are played out
# On a server with the platform's rate limits, the tables need nearly all that those allow.
LIMITED_EVERY_S = 30.0


class Walk:
    def __init__(self, cast: Cast, chooser: Chooser) -> None:
        self._cast = cast
        self._chooser = chooser
        self._rng = cast.rng
        self._now = cast.services.clock.now
        self._began = self._limited_at = self._now()
        self._waited = 0.0
        self._opened = self._tries = 0
        self._kept: list[str] = []
        self._deploys = cast.services.observers.disturbances.deploys_over

    async def run(self) -> None:
        await self._begin()
        while not self._cast.over and self._opened < ROOMS_A_WALK:
            await self._look_after_deploy()
            if len(self._kept) == KEPT_ROOMS and self._chooser.routines:
                await self._follow_routine()
            room_id = await self._next_room()
            if room_id and len(self._kept) < KEPT_ROOMS:
                await self._keep(room_id)
            else:
                await self._use(room_id)

    async def _begin(self) -> None:
        cast = self._cast
        for actor in list(cast.actors):
            await cast.rest(actor, RoomsApi.stats, cast.game.id)
        # It makes no call, so only the server's pings keep it open.
        await cast.connect(cast.idler)

    async def _next_room(self) -> str:
        in_use = [it for it in self._cast.rooms if it not in self._kept]
        opens = len(self._cast.rooms) < OPEN_ROOMS or not in_use
        return await self._open() if opens else self._rng.choice(in_use)

    async def _follow_routine(self) -> None:
        """One that does not get through is left for the next walker who is free."""
        routine, done = self._chooser.routines.pop(0), False
        try:
            if room_id := await self._open(for_routine=True):
                done = await routine(self, self._cast, self._cast.rooms[room_id])
                await self._close(room_id)
        finally:
            if not done:
                self._chooser.routines.append(routine)

    async def _use(self, room_id: str) -> None:
        cast, rng = self._cast, self._rng
        for _ in range(rng.randint(2, 6)):
            # A lock is the one setting that a room cannot be opened with, so few would ever have it.
            room = cast.rooms.get(room_id)
            if room is not None and room.status != "playing" and room.locked != (rng.random() < LOCKED_SHARE):
                await cast.rest(cast.host(room), RoomsApi.change_room, room_id, locked=not room.locked)
            for _ in range(rng.randint(4, 12)):
                await self._try(room_id)
            if room_id in cast.rooms and not cast.over:
                await self._move_on(cast.rooms[room_id])
        if (room := cast.rooms.get(room_id)) is not None and rng.random() < 0.4:
            await self._close(room_id)
        elif room is not None and len(cast.players(room)) > 1 and rng.random() < 0.5:
            await tries.leave(cast, rng.choice(cast.players(room)), room)
        for _ in range(3 * bool(cast.closed)):
            await self._try(rng.choice(cast.closed[-3:]).id)

    async def _keep(self, room_id: str) -> None:
        """The last stays in a hand, with one player there and one who came late. The others wait, empty."""
        cast, in_hand = self._cast, len(self._kept) == KEPT_ROOMS - 1
        self._kept.append(room_id)
        host = cast.host(room := cast.rooms[room_id])
        guest, late = self._rng.sample([it for it in cast.actors if it is not host and not it.disposable], 2)
        # After this the host does not sit in the first seat.
        await cast.rest(guest, RoomsApi.join, room_id)
        await tries.leave(cast, host, room)
        await cast.rest(late, RoomsApi.join, room_id)
        await cast.rest(guest, RoomsApi.change_room, room_id, seats=cast.seats_near(3), **KEPT_ROOM)
        if in_hand:
            await cast.rest(guest, RoomsApi.start, room_id)
            await cast.enter(await cast.line_of(guest), room_id)
            await cast.rest(host, RoomsApi.join, room_id)
            return
        await cast.rest(host, RoomsApi.join, room_id)
        # A restart shows only whether the last change was stored, since each one stores the whole room.
        last = self._chooser.least_tried("join", "lock", "leave", "remove")
        if last != "join":
            await cast.rest(guest, RoomsApi.change_room, room_id, locked=True)
        if last == "leave":
            await tries.leave(cast, host, room)
        elif last == "remove":
            await cast.rest(guest, RoomsApi.set_seat, room_id, 0, "easy")
        await tries.exit_room(cast, host, room)

    async def end(self) -> None:
        cast = self._cast
        for actor in cast.actors:
            if actor.disposable and not actor.deleted:
                await tries.delete_profile(cast, actor)
        for room_id in list(cast.rooms):
            await self._close(room_id)
        await cast.catch_up()

    async def _open(self, for_routine: bool = False) -> str:
        cast = self._cast
        self._opened += 1
        hosts = [it for it in cast.actors if not it.deleted and it.relative is not Relative.TODDLER]
        if for_routine:
            # A routine's host must not be deleted under it, nor be refused for hosting too many rooms.
            hosting = [it.host_profile_id for it in cast.rooms.values()]
            hosts = [min((it for it in hosts if not it.disposable), key=lambda it: hosting.count(it.id))]
        host = self._rng.choice(hosts)
        watched = any(it.in_lobby and it.alive for actor in cast.actors for it in actor.lines)
        if not watched and (line := await cast.line_of(self._rng.choice(cast.actors))) is not None:
            line.in_lobby = True
            await cast.hub(line, RoomsHub.watch_lobby, cast.game.id)
        settings = routines.small_room(cast) if for_routine else tries.some_settings(cast)
        room = await cast.rest(
            host, RoomsApi.create_room, cast.game.id, with_some_entry(cast, host, settings)
        )
        await cast.catch_up(lobby_only=True)
        if room is None:
            await asyncio.sleep(LOOK_S)
            return ""
        cast.rooms[room.id] = room
        await cast.enter(await cast.line_of(host), room.id)
        return room.id

    async def _try(self, room_id: str, waiting: bool = False) -> None:
        cast = self._cast
        await self._look_after_deploy()
        room = cast.rooms.get(room_id) or next((it for it in cast.closed if it.id == room_id), None)
        if room is None or cast.over:
            return
        within_limits = limits_are_raised(cast.services) or self._now() - self._limited_at > LIMITED_EVERY_S
        looks, due = divmod(self._tries, TRIES_BETWEEN_LOOKS)
        if due == 0 and cast.rooms:
            # Each room is looked at in turn, which shows what its timers did and what a restart kept.
            room = list(cast.rooms.values())[looks % len(cast.rooms)]
            it, actor = (
                self._rng.choice((tries.GET, tries.BY_CODE) if within_limits else (tries.GET,)),
                cast.host(room),
            )
        else:
            it, actor = self._chooser.choose(cast, room, waiting, within_limits)
        self._limited_at = self._now() if it.limited else self._limited_at
        try:
            await it.run(cast, actor, room)
        finally:
            if actor.role is not Role.WALKER:
                await cast.hang_up_all(actor)
        self._tries += 1
        await cast.catch_up(lobby_only=self._tries % TRIES_BETWEEN_CATCHING_UP > 0)
        await asyncio.sleep(PACE_S)

    async def _look_after_deploy(self) -> None:
        """What a restart lost shows best before any call has stored the room again."""
        cast, disturbances = self._cast, self._cast.services.observers.disturbances
        while disturbances.seats_returning and not cast.over:
            await asyncio.sleep(LOOK_S)
        if self._deploys != disturbances.deploys_over and not cast.over:
            self._deploys = disturbances.deploys_over
            for room in list(cast.rooms.values()):
                while not (await tries.look_at(cast, room) or cast.over):
                    await asyncio.sleep(LOOK_S)
            for room in cast.closed[-3:]:
                await cast.rest(cast.host(room), RoomsApi.get_room, room.id)
            for actor in cast.actors:
                history = await cast.rest(actor, RoomsApi.history, cast.game.id) or []
                # The oldest hand of this walk is the likeliest to be from a room that has closed.
                for it in [it for it in history if it.room_id in actor.was_in][-1:]:
                    await cast.rest(actor, RoomsApi.replay, it.room_id, it.hand)

    async def _move_on(self, room: Room) -> None:
        cast, rng = self._cast, self._rng
        may_wait = self._waited <= WAITING_SHARE * (self._now() - self._began) and rng.random() < 0.5
        if room.status == "playing":
            await (self.await_takeover(room) if may_wait else self._play_out_with_most(room))
        elif may_wait and self._chooser.least_tried("grace before a deal", "countdown") != "countdown":
            await self._gather(room)
            await self.await_takeover(cast.rooms.get(room.id, room))
        elif room.status == "between" and may_wait:
            await self._await_countdown(room)
        else:
            await self._gather(room)
            room = cast.rooms.get(room.id, room)
            if room.status == "between" and rng.random() < 0.7:
                players = rng.sample(cast.players(room), len(cast.players(room)))
                if len(players) > 1 and rng.random() < 0.4:
                    await tries.exit_room(cast, players.pop(), room)
                for actor in players:
                    await tries.say_next(cast, actor, room)
            elif room.hand or rng.random() < 0.7:
                await cast.rest(cast.host(room), RoomsApi.start, room.id)
        await cast.catch_up()

    async def _gather(self, room: Room) -> None:
        """Some come to the room at the same moment, and most of those who are in it enter."""
        cast, rng = self._cast, self._rng
        outside = [it for it in cast.actors if room.seat_of(it.id) is None and not it.deleted]
        rng.shuffle(outside)
        outside.sort(key=lambda it: not belongs(cast, it, room))
        if len(cast.players(room)) < 2 or rng.random() < 0.3:
            if room.locked:
                await cast.rest(cast.host(room), RoomsApi.change_room, room.id, locked=False)
            joining = outside[: rng.randint(1, 4)]
            # Every join must have ended before a lost table ends the walk.
            joins = (cast.rest(it, RoomsApi.join, room.id) for it in joining)
            await asyncio.gather(*joins, return_exceptions=True)
        if outside and room.spectators and not room.watchers:
            await cast.rest(outside[-1], RoomsApi.watch, room.id)
        room = cast.rooms.get(room.id, room)
        for actor in cast.actors:
            if (actor.id in room.watchers or room.seat_of(actor.id) is not None) and rng.random() < 0.85:
                await be_in(cast, actor, room)

    async def _play_out_with_most(self, room: Room) -> None:
        cast = self._cast
        if len(cast.players(room)) > 1 and self._rng.random() < LEAVING_SHARE:
            await tries.leave(cast, self._rng.choice(cast.players(room)), room)
            room = cast.rooms.get(room.id, room)
        # A player who has been taken over mostly stays away, so that the hand ends without them.
        away = {it.profile_id for it in room.seat_list if it.bot and self._rng.random() < 0.7}
        await self.play_out(room, [it for it in cast.players(room) if it.id not in away])

    async def play_out(self, room: Room, players: list[Actor]) -> None:
        cast, until, hand = self._cast, self._now() + PLAYING_OUT_S, room.hand
        for actor in players:
            await be_in(cast, actor, room)
        for _ in range(MOST_MOVES):
            room = cast.rooms.get(room.id, room)
            if self._now() > until or cast.over:
                return
            if (room.hand, room.status) != (hand, "playing"):
                # The sooner this is, the fewer changes of other rooms can pass for this one's announcement.
                await cast.catch_up(lobby_only=True)
                await self._read_records(room.id, hand)
                return
            if not await make_move(cast, room, players):
                await asyncio.sleep(PACE_S)

    async def _read_records(self, room_id: str, hand: int) -> None:
        """Everybody who has been in the room looks whether the hand is theirs."""
        cast = self._cast
        for actor in [it for it in cast.actors if room_id in it.was_in and not it.deleted]:
            await cast.rest(actor, self._rng.choice((RoomsApi.history, RoomsApi.stats)), cast.game.id)
            await cast.rest(actor, RoomsApi.replay, room_id, hand)

    async def await_takeover(self, room: Room, who: Actor | None = None) -> None:
        """Outside a hand, the deal comes after the player has gone."""
        cast, players = self._cast, self._cast.players(room)
        if not players:
            return
        self._rng.shuffle(players)
        gone = who or players[0]
        for actor in players[:2]:
            await be_in(cast, actor, room)
        if self._rng.random() < 0.5:
            await cast.hang_up_all(gone)
        for _ in [line for line in gone.lines if room.id in line.rooms]:
            await tries.exit_room(cast, gone, room)
        if who is None and self._rng.random() < 0.2:
            await be_in(cast, gone, room)
        if room.status != "playing":
            await cast.rest(cast.host(room), RoomsApi.start, room.id)

        def is_over(room: Room) -> bool:
            return room.status != "playing" or any(
                it.bot for it in room.seat_list if it.profile_id == gone.id
            )

        await self._wait(room, cast.services.plan.timers.grace, is_over, untouched=who is not None)

    async def _await_countdown(self, room: Room) -> None:
        if self._rng.random() < 0.3:
            await self._cast.hang_up_all(*self._cast.players(room))
        else:
            await self._gather(room)
        await self._wait(room, self._cast.services.plan.timers.next_hand, lambda it: it.hand > room.hand)

    async def _wait(
        self, room: Room, seconds: float, is_over: Callable[[Room], bool], untouched: bool = False
    ) -> None:
        """Until the timer has run out, or is overdue. No other call may start it again or stop it."""
        cast, began = self._cast, self._now()
        until = began + seconds + cast.services.plan.timers.poll + DELIVERY_S + LOOK_S
        while self._now() < until and not cast.over and room.id in cast.rooms:
            if is_over(cast.rooms[room.id]):
                break
            others = [it for it in cast.rooms if it != room.id and it not in self._kept]
            if untouched and not others:
                others = [await self._open()]
            if others and (untouched or self._rng.random() < 0.95):
                await self._try(self._rng.choice(others))
            else:
                await self._try(room.id, waiting=True)
                await asyncio.sleep(0 if others else LOOK_S)
        self._waited += self._now() - began
        await tries.look_at(cast, cast.rooms.get(room.id, room))

    async def _close(self, room_id: str) -> None:
        cast = self._cast
        for actor in self._rng.sample(cast.actors, len(cast.actors)):
            if (room := cast.rooms.get(room_id)) is not None and room.seat_of(actor.id) is not None:
                await tries.leave(cast, actor, room)
                await cast.catch_up(lobby_only=True)
        cast.note_closed(room_id)
