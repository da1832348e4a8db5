"""A walk whose cast has two accounts: it keeps rooms for a deploy to meet, and follows the routines first."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict

from botclients.rooms import Room
from harness.engine.walker.cast import Cast
from harness.engine.walker.choosing import Chooser
from harness.engine.walker.family_routines import FAMILY_ROUTINES
from harness.engine.walker.family_scene import Scene, Spoilt
from harness.engine.walker.family_tries import change_profile, is_in
from harness.engine.walker.relatives import MEMBERS
from harness.engine.walker.walk import ROOMS_A_WALK, Walk

ACROSS_A_DEPLOY = "invitations across a deploy"


class Agenda:
    """What the walks with accounts of one engine have yet to stage."""

    def __init__(self) -> None:
        self.chooser = Chooser(accounts=True)
        self.waiting = list(FAMILY_ROUTINES)  # those that no walker has taken
        self.staged: set[str] = set()
        self.spoilt: dict[str, str] = {}  # why each last was

    def unstaged(self, deployed: bool) -> Iterator[str]:
        for name in (*FAMILY_ROUTINES, *[ACROSS_A_DEPLOY] * deployed):
            if name not in self.staged:
                yield f"{name} ({self.spoilt[name]})" if name in self.spoilt else name


class FamilyWalk(Walk):
    def __init__(self, cast: Cast, agenda: Agenda) -> None:
        super().__init__(cast, agenda.chooser)
        self._agenda, self._scene = agenda, Scene(self, cast)
        self._disturbances = cast.services.observers.disturbances
        self._staged: set[str] = set()  # by this walk, and by no earlier one
        self._invited_after: int | None = None  # this many deploys
        self._deploys_at_first = self._deploys

    async def run(self) -> None:
        cast = self._cast
        await self._begin()
        with suppress(Spoilt):
            await self._keep_rooms()
        while not cast.over and self._opened < ROOMS_A_WALK:
            for _ in range(len(self._agenda.waiting)):
                await self._look_after_deploy()
                if not self._agenda.waiting or cast.over:
                    break
                refused = await self._follow(self._agenda.waiting.pop(0))
                # A deploy can leave rooms open that the walk does not know of, and they count against the
                # hosting limit. The next walk begins with everybody out of every room.
                if refused and self._deploys != self._deploys_at_first:
                    return
            await self._look_after_deploy()
            await self._use(await self._next_room())

    def disown(self) -> None:
        """For a walk that was given up: the judge may not have got as far as what it staged."""
        self._agenda.staged -= self._staged
        self._agenda.waiting += [it for it in FAMILY_ROUTINES if it in self._staged]

    def _note_staged(self, name: str) -> None:
        self._staged |= {name} - self._agenda.staged
        self._agenda.staged.add(name)

    async def _follow(self, name: str) -> bool:
        """One that does not get through, or that a deploy meets, is left for the next walker who is free.

        Returns whether a refusal spoilt it although no deploy met it.
        """
        deploys, refused = self._disturbances.deploys_over, False
        try:
            await self._clear()
            await FAMILY_ROUTINES[name](self._scene)
            await self._cast.catch_up()
            if deploys == self._disturbances.deploys:
                self._note_staged(name)
        except Spoilt as spoilt:
            if refused := deploys == self._disturbances.deploys:
                self._agenda.spoilt[name] = str(spoilt)
        finally:
            if name not in self._agenda.staged:
                self._agenda.waiting.append(name)
        await self._look_after_deploy()
        await self._clear()
        return refused

    async def _clear(self) -> None:
        """Closes all rooms but the kept ones, and puts each profile's settings back."""
        cast = self._cast
        for room_id in [it for it in cast.rooms if it not in self._kept]:
            await self._close(room_id)
        for actor, relative in [(it, it.relative) for it in cast.actors if it.relative is not None]:
            for setting, first in asdict(MEMBERS[relative]).items():
                if getattr(actor.member, setting) != first:
                    await change_profile(cast, actor, **{setting: first})

    async def _keep_rooms(self) -> None:
        """One is locked and has invitations. Two hold a restricted child, and one of those stays `own`."""
        it = self._scene
        room = await it.open(it.home.adult, "named", is_public=False)
        self._kept.append(room.id)
        await it.change(room, locked=True)
        await self._invite(room)
        # A switch that has been off from the start would not show whether a change of it is stored.
        for on in (True, False):
            await change_profile(self._cast, it.away.child, play_with_others=on)
        for entry in ("own", "account"):
            room = await it.open(it.away.adult, "own")
            self._kept.append(room.id)
            await it.come(room, [it.away.child])
            await it.change(room, entry=entry)

    async def _invite(self, room: Room) -> None:
        it, deploys = self._scene, self._disturbances.deploys_over
        await it.invite(room, it.home.adult, it.home.permitted)
        self._invited_after = deploys if deploys == self._disturbances.deploys else None
        await it.invite(room, it.home.adult, it.away.adult)

    async def _look_after_deploy(self) -> None:
        """A restart must forget the invitations, and keep every room's entry, every switch and the board."""
        it, cast, before = self._scene, self._cast, self._deploys
        await super()._look_after_deploy()
        # Once that has been seen to, routines that are still waiting come first.
        seen_to = ACROSS_A_DEPLOY in self._agenda.staged and self._agenda.waiting
        if before == self._deploys or cast.over or seen_to:
            return
        await it.read_invitations()
        await it.read_boards()
        kept = [cast.rooms[room_id] for room_id in self._kept if room_id in cast.rooms]
        for room in kept:
            await it.knock(room, it.home.permitted, it.away.child, it.away.parent, it.away.adult, it.device)
        # The server must also know which of the rooms that it has loaded a child is in.
        for child in (it.home.child, it.home.permitted, it.away.permitted):
            if not child.restricted and any(is_in(child, room) for room in cast.rooms.values()):
                await it.switch(child, on=False)
                await it.switch(child, on=True)
        if kept and kept[0].id == self._kept[0]:
            if self._invited_after == before:
                self._note_staged(ACROSS_A_DEPLOY)
            with suppress(Spoilt):
                await self._invite(kept[0])
