"""Bots that sit at no table: lobby watchers, walkers, and those who sign up, look around and go."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from botclients.rooms import Identity, IdentityMaker, Refused, RoomsApi, RoomsHub, retry_delays
from botclients.rooms.pushes import LobbyChangedPush
from harness.base.meter import Meter
from harness.behaviours.context import Unanswered
from harness.engine.caller import Caller
from harness.engine.hub_client import HubClient
from harness.engine.observer import Observer
from harness.engine.round_trips import TableTiming
from harness.engine.services import Services, Stage, TableLost
from harness.engine.walker.choosing import Chooser
from harness.engine.walker.family_walk import Agenda
from harness.engine.walker.sign_ups import try_sign_ups
from harness.engine.walker.walkers import FamilyWalker, Walker, families_of
from harness.formats.messages import Notice
from harness.formats.script import Bot
from harness.formats.summary import Ground
from harness.judge.findings import GiveUp, Request
from harness.judge.observations import Observation, Role
from harness.scenario import API

T = TypeVar("T")

LOOK_S = 0.5
REFETCH_S = 15.0
REPLACE_AFTER_S = 1.0


@asynccontextmanager
async def judged(services: Services, name: str) -> AsyncIterator[tuple[Observer, Caller]]:
    """Ends quietly if the judge gives the bot up, as it has then said why."""

    def on_request(request: Request) -> None:
        if isinstance(request, GiveUp):
            caller.lost = request

    observer = Observer(services.observers, name, on_request)
    # Its waits are no table's, so they go to a meter that nobody reads.
    caller = Caller(services, observer, TableTiming(Meter(), services.clock, 0))
    try:
        with suppress(TableLost, Refused):
            yield observer, caller
    finally:
        observer.close()


class LobbyBots:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._judged = partial(judged, services)
        self._watchers: set[Observer] = set()
        self._signing_in = 0
        self._agenda: Agenda | None = None
        self._signing_up: asyncio.Task[None] | None = None
        self._tasks: list[asyncio.Task[None]] = []

    def start(self) -> None:
        plan, spawn = self._services.plan, self._services.tasks.spawn
        self._tasks += [
            spawn(self._watch(n)) for n in range(plan.index, plan.scenario.lobby_watchers, plan.engines)
        ]
        self._tasks += [
            spawn(self._visit(n)) for n in range(plan.index, plan.scenario.visitors, plan.engines)
        ]
        chooser = Chooser()
        self._tasks += [
            spawn(Walker(self._services, self._judged, chooser, n).run())
            for n in range(plan.index, plan.scenario.walkers, plan.engines)
        ]
        for number in families_of(plan):
            self._agenda = self._agenda or Agenda()
            walker = FamilyWalker(self._services, self._judged, self._agenda, plan.scenario.walkers + number)
            self._tasks.append(spawn(walker.run()))
        if plan.scenario.walkers and not plan.index:
            self._signing_up = spawn(self._try_sign_ups())

    def start_one(self, bot: Bot, number: int) -> asyncio.Task[None]:
        works = {"lobby-watcher": partial(self._watch, number), "visitor": partial(self._visit, number)}
        self._tasks.append(self._services.tasks.spawn(works.get(bot, self._try_sign_ups)()))
        return self._tasks[-1]

    async def finish(self, timeout_s: float) -> None:
        # A rate limit may hold it up for longer than the run, which needs nothing of it.
        if self._signing_up is not None:
            self._signing_up.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=timeout_s)
        if self._signing_in:
            never = f"{self._signing_in} of the visitors and lobby watchers never got a profile"
            self._services.observers.counts.doubt(Ground.COVERAGE, never)
        if self._agenda is not None:
            self._tell_unstaged(self._agenda)
        # A watcher may still be waiting for its next try, and would be counted as a task that we leaked.
        for task in self._tasks:
            task.cancel()

    def _tell_unstaged(self, agenda: Agenda) -> None:
        services, scenario = self._services, self._services.plan.scenario
        if lacking := "; ".join(agenda.unstaged(any(it.service == API for it in scenario.deploys))):
            never = f"the walkers with accounts did not get to stage {lacking}"
            if scenario.needs_accounts:
                services.observers.counts.doubt(Ground.COVERAGE, never)
            elif services.progress.stage is not Stage.CUT_SHORT:
                services.report(Notice(never, warns=True))

    def tell(self, seen: Observation) -> None:
        for observer in self._watchers:
            observer.observe(seen)

    async def _sign_in(self, caller: Caller, take: Callable[[], Awaitable[T]]) -> T:
        self._signing_in += 1
        try:
            return await caller.sign_in(take)
        finally:
            self._signing_in -= 1

    async def _watch(self, number: int) -> None:
        services, pool = self._services, self._services.platform.identities
        while not services.progress.ending:
            async with self._judged(f"lobby-watcher-{number}") as (observer, caller):
                who = await self._sign_in(caller, pool.take)
                self._watchers.add(observer)
                try:
                    await self._stay_in_lobby(observer, caller, who, number)
                finally:
                    self._watchers.discard(observer)
                    pool.give_back_unsure(who, "")
            if not services.progress.ending:
                await asyncio.sleep(REPLACE_AFTER_S)

    async def _stay_in_lobby(self, observer: Observer, caller: Caller, who: Identity, number: int) -> None:
        services, rng = self._services, self._services.rng("lobby", number)
        client = HubClient(services, observer, caller, who, Role.LOBBY_WATCHER)
        delays = retry_delays(services.platform.seats.jitter, rng)
        while not services.progress.ending and caller.lost is None:
            await asyncio.sleep(next(delays))
            with suppress(Unanswered):
                async with client.connected():
                    await self._follow_lobby(client, caller, who)
                delays = retry_delays(services.platform.seats.jitter, rng)

    async def _follow_lobby(self, client: HubClient, caller: Caller, who: Identity) -> None:
        """Fetches the list whenever the lobby changes, and 15 s after the last fetch, one at a time.

        After a Close without `allowReconnect` the page stays off the hub, and only goes on fetching.
        """
        game_id, changed, now = self._services.game.id, asyncio.Event(), self._services.clock.now
        client.on_pushed = lambda push: changed.set() if isinstance(push, LobbyChangedPush) else None
        await client.call(RoomsHub.watch_lobby, game_id)
        due_at = now()
        while not self._services.progress.ending and not (client.end and client.end.allow_reconnect):
            if changed.is_set() or now() >= due_at:
                changed.clear()
                await caller.ask(RoomsApi.list_rooms, who, game_id)
                due_at = now() + REFETCH_S
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), LOOK_S)
        if client.end is None:
            await client.call(RoomsHub.unwatch_lobby, game_id)

    async def _try_sign_ups(self) -> None:
        async with self._judged("sign-ups") as (_, caller):
            await try_sign_ups(self._services, caller)

    async def _visit(self, number: int) -> None:
        services = self._services
        maker = IdentityMaker(services.platform.api, notify=lambda text: services.report(Notice(text)))
        async with self._judged(f"visitor-{number}") as (_, caller):
            (who,) = await self._sign_in(caller, lambda: maker.make(1))
            await caller.ask(RoomsApi.my_rooms, who, role=Role.NEW_PROFILE)
            await caller.ask(RoomsApi.invites, who, role=Role.NEW_PROFILE)
            await caller.ask(RoomsApi.history, who, services.game.id, role=Role.NEW_PROFILE)
            with suppress(Refused):
                await caller.ask(RoomsApi.delete_profile, who)
            await caller.try_as(Role.DELETED_PROFILE, RoomsApi.my_rooms, who)
