"""The profiles of one attempt that has no table: it borrows them, and gives them back out of every room."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from msgspec.structs import replace

from botclients.rooms import Identity, IdentityMaker, Refused, Room, RoomsApi, RoomsError
from harness.engine.lobby import judged
from harness.engine.scripts.attempts import Attempt, Missed
from harness.engine.walker.borrowing import borrowed_families
from harness.engine.walker.cast import Actor, Cast
from harness.engine.walker.walk import LOOK_S
from harness.formats.script import Relative
from harness.identities.leftovers import leave_all_rooms
from harness.judge.observations import Role

T = TypeVar("T")


class ScriptCast(Cast):
    """It keeps track of leaves, which no answer shows.

    Deploys are frequent here, and after each one a room that has closed unnoticed would be waited for.
    """

    async def rest(
        self, actor: Actor, method: Callable[..., Awaitable[T]], *arguments: object, **fields: Any
    ) -> T | None:
        answer = await super().rest(actor, method, *arguments, **fields)
        if actor.role is Role.WALKER and method in (RoomsApi.leave, RoomsApi.delete_profile):
            for room in [it for it in self.rooms.values() if arguments in ((), (it.id,))]:
                if room.seat_of(actor.id) is not None:
                    self._vacate(room, actor)
        return answer

    def _vacate(self, room: Room, actor: Actor) -> None:
        seats = [replace(it, profile_id=None) if it.profile_id == actor.id else it for it in room.seat_list]
        self.rooms[room.id] = replace(room, seat_list=seats)
        if not any(it.profile_id for it in seats):
            self.note_closed(room.id)

    @property
    def patience_s(self) -> float:
        """How long it can wait for a deploy before a countdown would spoil its plan."""
        between = any(it.status == "between" for it in self.rooms.values())
        return self.services.plan.timers.next_hand / 3 if between else math.inf

    async def find(self, room: Room) -> None:
        """Reads the room as a player, for as long as a restarted server may still be loading it."""
        while room.id in self.rooms and not self.over:
            loading = self.services.observers.rooms_may_be_loading(self.services.clock.now())
            for actor in self.players(self.rooms[room.id]):
                if await self.rest(actor, RoomsApi.get_room, room.id) is not None:
                    return
            if not loading:
                self.note_closed(room.id)
            await asyncio.sleep(LOOK_S * loading)


@asynccontextmanager
async def cast_for(
    attempt: Attempt, disposable: list[bool], accounts: Sequence[int] = ()
) -> AsyncIterator[ScriptCast]:
    """With a profile on a device for each item of `disposable`, and the profiles of these accounts.

    One that is disposable is signed up for this attempt, and deleted.
    """
    services, pool = attempt.services, attempt.services.platform.identities
    maker = IdentityMaker(services.platform.api, notify=lambda text: None)
    borrowed, made = list[Identity](), list[Identity]()
    rooms: dict[str, Room] = {}  # The pool looks for one that is not loaded yet once more, at the very end.
    try:
        async with judged(services, f"walk-{attempt.number}") as (observer, caller):
            cast = ScriptCast(services, observer, caller, services.rng("walk", attempt.number))
            rooms = cast.rooms
            for new in disposable:
                who = (
                    (await caller.sign_in(lambda: maker.make(1)))[0]
                    if new
                    else await caller.sign_in(pool.take)
                )
                (made if new else borrowed).append(who)
                cast.add(who).disposable = new
            async with borrowed_families(services, caller, len(accounts)) as families:
                for family, account in zip(families, accounts, strict=True):
                    cast.add_family(family, account)
                try:
                    yield cast
                finally:
                    await cast.hang_up_all(*cast.actors, cast.idler)
        if caller.lost is not None:
            raise Missed(caller.lost.reason)
        if len(cast.actors) < len(disposable) + len(accounts) * len(Relative):
            raise Missed("it got no profiles")
    finally:
        try:
            with suppress(RoomsError):
                await _clear_away(services.platform.api, borrowed, made)
        finally:
            for who in borrowed:
                pool.give_back_unsure(who, next(iter(rooms), ""))
        # This leaves once more, since the platform may have taken a first leave for that of a watcher.
        with suppress(RoomsError):
            await pool.tidy(borrowed)


async def _clear_away(api: RoomsApi, borrowed: list[Identity], made: list[Identity]) -> None:
    for who in made:
        with suppress(Refused):
            await api.delete_profile(who)
    await asyncio.gather(*(leave_all_rooms(api, who) for who in borrowed))
