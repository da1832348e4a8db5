"""Keeps one walker walking: it has the same profiles throughout, and a new judge for each walk."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import replace

from botclients.rooms import Identity, IdentityMaker, Refused, RoomsError
from botclients.rooms.identity import PROFILES_PER_DEVICE
from harness.engine.caller import Caller
from harness.engine.observer import Observer
from harness.engine.services import Services
from harness.engine.walker.borrowing import TIDYING_S, borrowed_families
from harness.engine.walker.cast import Cast, limits_are_raised
from harness.engine.walker.choosing import Chooser
from harness.engine.walker.family_walk import Agenda, FamilyWalk
from harness.engine.walker.walk import LOOK_S, Walk
from harness.formats.messages import Plan
from harness.formats.script import ACCOUNTS
from harness.identities.leftovers import leave_all_rooms

# More than one device holds, so that one of them can name another's profile.
PROFILES = PROFILES_PER_DEVICE + 1
PROFILES_BESIDE_ACCOUNTS = 2
OTHER_AVATAR = "🐼"  # all the pool's profiles have one avatar, which could hide a mix-up

Judged = Callable[[str], AbstractAsyncContextManager[tuple[Observer, Caller]]]


def families_of(plan: Plan) -> range:
    """The numbers of this engine's walkers with accounts."""
    return range(plan.index, plan.scenario.families if plan.mailpit else 0, plan.engines)


class Walker:
    profiles = PROFILES

    def __init__(self, services: Services, judged: Judged, chooser: Chooser, number: int) -> None:
        self._services = services
        self._judged = judged
        self._chooser = chooser
        self._number = number
        self._rng = services.rng("walker", number)
        self._maker = IdentityMaker(services.platform.api, notify=lambda text: None)
        self._profiles: list[Identity] = []
        self._disposable: Identity | None = None  # until it is known to be deleted
        self._walks = 0

    async def run(self) -> None:
        services, pool = self._services, self._services.platform.identities
        try:
            while not services.progress.ending:
                async with self._judged(f"walker-{self._number}") as (observer, caller):
                    while len(self._profiles) < self.profiles:
                        self._profiles.append(await caller.sign_in(pool.take))
                    await caller.sign_in(self._leave_rooms)
                    cast = Cast(services, observer, caller, self._rng)
                    for who in self._profiles:
                        cast.add(who)
                    await self._begin(cast, caller)
                if not services.progress.ending:
                    await asyncio.sleep(LOOK_S)
        finally:
            for who in self._profiles:
                pool.give_back_unsure(who, "")
        with suppress(RoomsError, TimeoutError):
            async with asyncio.timeout(TIDYING_S):
                await self._delete_disposable()
                await pool.tidy(self._profiles)

    async def _leave_rooms(self) -> None:
        """A walk that was given up, or a create in doubt, leaves rooms that the next judge would not know."""
        services = self._services
        while self._walks and services.observers.rooms_may_be_loading(services.clock.now()):
            if services.progress.ending:
                return
            await asyncio.sleep(LOOK_S)
        await self._delete_disposable()
        for who in self._profiles if self._walks else ():
            # The platform may take a first leave for that of a watcher.
            for _ in range(2):
                if not await leave_all_rooms(services.platform.api, who):
                    break

    async def _delete_disposable(self) -> None:
        """That takes it out of its rooms, which a walk that was given up has not done."""
        if self._disposable is not None:
            try:
                await self._services.platform.api.delete_profile(self._disposable)
            except Refused as refusal:
                if refusal.limit is not None:
                    raise
            self._disposable = None

    async def _begin(self, cast: Cast, caller: Caller) -> None:
        await self._walk(cast, Walk(cast, self._chooser))

    async def _walk(self, cast: Cast, walk: Walk) -> None:
        raised = limits_are_raised(self._services)
        adding = self._services.tasks.spawn(self._add_disposable(cast)) if raised or not self._walks else None
        self._walks += 1
        try:
            await walk.run()
            if adding is not None:
                adding.cancel()
            await walk.end()
        finally:
            if adding is not None:
                adding.cancel()
            await cast.hang_up_all(*cast.actors, cast.idler)

    async def _add_disposable(self, cast: Cast) -> None:
        """The walk does without it for as long as a rate limit or an outage lasts."""
        with suppress(RoomsError):
            (who,) = await self._maker.make(1)
            who = self._disposable = replace(who, name=f"Walker {self._number}")
            api = self._services.platform.api
            await api.create_profile(
                who.device, who.profile_id, who.name, terms=who.terms, avatar=OTHER_AVATAR
            )
            cast.add(who, OTHER_AVATAR).disposable = True


class FamilyWalker(Walker):
    """It borrows its accounts anew for each walk, since that puts their settings back."""

    profiles = PROFILES_BESIDE_ACCOUNTS

    def __init__(self, services: Services, judged: Judged, agenda: Agenda, number: int) -> None:
        super().__init__(services, judged, agenda.chooser, number)
        self._agenda = agenda

    async def _begin(self, cast: Cast, caller: Caller) -> None:
        async with borrowed_families(self._services, caller, len(ACCOUNTS)) as families:
            for family, account in zip(families, ACCOUNTS, strict=True):
                cast.add_family(family, account)
            walk = FamilyWalk(cast, self._agenda)
            try:
                await self._walk(cast, walk)
            finally:
                if caller.lost is not None:
                    walk.disown()
