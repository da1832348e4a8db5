"""A table whose every call and push goes to a judge, and whose every hand is audited."""

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

import msgspec

from botclients.bots import Bot, DealtHand, Table, TableEnded
from botclients.rooms import Identity, Refused, Room, RoomsApi, RoomsError, RoomsHub
from botclients.signalr import CallLost, HubError
from harness.engine.caller import Caller
from harness.engine.clock import TICK_S
from harness.engine.judged.bot import JudgedBot
from harness.engine.judged.restarts import RestartObserver
from harness.engine.round_trips import TableTiming
from harness.engine.services import Services, TableLost
from harness.judge import observations as seen
from harness.judge.findings import EnterAgain, GiveUp, ReadRoom, Request
from harness.judge.observations import Phase, Role

T = TypeVar("T")

HEALTH_POLL_S = 0.25
_TICKS_A_SECOND = round(1 / TICK_S)


class JudgedTable(Table):
    """`on_tick` is called twenty times a second, for its owner to take what the judge has found."""

    def __init__(self, services: Services, on_tick: Callable[[], None], **play: Any) -> None:
        super().__init__(services.platform.api, services.platform.seats, **play)
        self.now = services.clock.now
        self.observer = RestartObserver(services.observers, self._on_request)
        self.caller = Caller(services, self.observer, TableTiming(services.meter, services.clock, 0.0))
        self.last_audited = 0
        self._clock, self._on_tick = services.clock, on_tick
        self._auditing = asyncio.Lock()
        self._closed = False
        self.spawn(self._tick())
        if services.observers.setup.unannounced_restarts:
            self.spawn(self._watch_health())

    @property
    def recovering(self) -> bool:
        """From the first sign of a restart until every bot is back."""
        return self.observer.all.disturbances.seats_returning

    @asynccontextmanager
    async def restarting(self) -> AsyncIterator[None]:
        """Restart the server inside this. It ends when the bots are back. Any other restart is a fault."""
        self.observer.begin_restart(self.now())
        yield
        async with asyncio.timeout(self.timeout):
            await self._await_health()
        await self.until(lambda: not self.recovering, "the return of the bots")

    async def call(
        self, method: Callable[..., Awaitable[T]], who: Identity, *arguments: object, **fields: Any
    ) -> T:
        try:
            return await self.caller.ask(method, who, *arguments, **fields)
        except TableLost as lost:
            raise TableEnded(str(lost)) from None

    async def refusal_of(
        self, method: Callable[..., Awaitable[object]], who: Identity, *arguments: object, **fields: Any
    ) -> str | None:
        return await super().refusal_of(method, who, *arguments, role=Role.GUEST, **fields)

    async def connect(self, identities: Sequence[Identity]) -> list[Bot]:
        bots = await super().connect(identities)
        self.observer.observe(seen.PhaseChanged(self.now(), Phase.PLAYING))
        return bots

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        for bot in self.bots:
            bot.stop()
        if (hand := self.hand) is not None and hand.closed and self.all_seated:
            await self._wait_briefly(lambda: self.last_audited >= hand.number)
        self.observer.observe(seen.PhaseChanged(self.now(), Phase.LEAVING))
        await super().close()
        self.observer.close()
        self._on_tick()

    def _new_bot(self, who: Identity) -> Bot:
        return JudgedBot(self, who)

    async def _adopt(self, who: Identity) -> None:
        self.observer.observe(seen.BotAssigned(self.now(), who.profile_id, who.name))
        await self.call(RoomsApi.stats, who, self.game.id)
        await super()._adopt(who)

    def _take_look_up(self, room: Room) -> None:
        now, reader = self.now(), self.bots[0].who.profile_id if self.bots else ""
        call = seen.Call(self.observer.next_number(), "room_by_code", reader, [self.code], now, now)
        self.observer.observe(seen.CallAnswered(now, call, msgspec.Raw(msgspec.json.encode(room))))
        super()._take_look_up(room)

    def _take_hand(self, hand: DealtHand) -> None:
        super()._take_hand(hand)
        self.spawn(self._audit(hand))

    def _is_done(self, hand: DealtHand) -> bool:
        return self.last_audited >= hand.number

    async def _audit(self, hand: DealtHand) -> None:
        observer = self.observer
        async with self._auditing:
            await self.until(lambda: Table._is_done(self, hand), seconds=None)
            observer.observe(seen.HandEnded(self.now(), hand.number))
            readers = self.dealt_into(hand)
            reader = readers[hand.number % len(readers)] if readers else None
            if reader is not None:
                with suppress(Refused):
                    replay = await self.call(RoomsApi.replay, reader, self.room_id, hand.number)
                    observer.attach_replay(hand.number, replay)
            observer.observe(seen.HandAudited(self.now(), hand.number))
            if reader is not None:
                await self.call(RoomsApi.stats, reader, self.game.id)
                await self.call(RoomsApi.history, reader, self.game.id)
            observer.recorder.end_segment_if_at_rest()
            self.last_audited = hand.number
            self.changed()

    async def _tick(self) -> None:
        for tick in itertools.count(1):
            self._clock.tick()
            if tick % _TICKS_A_SECOND == 0:
                self.observer.observe(seen.Tick(self.now()))
            if self.recovering and self.all_seated:
                self.observer.note_seats_back(self.now())
                self.changed()
            self._on_tick()
            await asyncio.sleep(TICK_S)

    async def _watch_health(self) -> None:
        while True:
            await asyncio.sleep(HEALTH_POLL_S)
            if self.observer.all.disturbances.server_down:
                await self._await_health()

    async def _await_health(self) -> None:
        while self.observer.all.disturbances.server_down:
            try:
                await self.api.health()
            except RoomsError:
                self.observer.forget_signs()
                await asyncio.sleep(HEALTH_POLL_S)
            else:
                self.observer.note_server_back(self.now())

    def _on_request(self, request: Request) -> None:
        match request:
            case GiveUp():
                self.caller.lost = request
                self.fail(TableEnded(request.reason))
            case EnterAgain(connection):
                self.spawn(self._enter_again(connection))
            case ReadRoom(hand):
                self.spawn(self._read_room(hand))

    async def _enter_again(self, connection: int) -> None:
        for bot in list(self.bots):
            if isinstance(bot, JudgedBot) and bot.number == connection and bot.seated:
                with suppress(CallLost, HubError):
                    await bot.call(RoomsHub.enter)

    async def _read_room(self, hand: int | None) -> None:
        readers = (self.dealt_into(self.hand) if self.hand else []) or [bot.who for bot in self.bots]
        if readers and not self._closed:
            with suppress(Refused):
                room = await self.call(RoomsApi.get_room, readers[0], self.room_id)
                if (room.hand, room.status) == (hand, "playing"):
                    await self.call(RoomsApi.replay, readers[0], self.room_id, hand)
