"""Our bots in one room: seating them, dealing, waiting for hands, and leaving."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self, TypeVar

from botclients.bots.bot import Bot
from botclients.bots.errors import BotsRemoved, TableEnded
from botclients.bots.joining import explained_refusals, room_with_code
from botclients.bots.waiting import Waiting
from botclients.game import Game, Result, Strategy
from botclients.rooms import (
    Identity,
    Refused,
    Room,
    RoomsApi,
    RoomsError,
    RoomSettings,
    SeatInfo,
    SeatSetup,
    ServerFault,
    Unreachable,
    ViewPush,
)
from botclients.rooms.codes import HAND_IN_PROGRESS, PROXY_STATUSES
from botclients.signalr import CallLost, HubError

T = TypeVar("T")

RETRY_S = 0.5
# For answers that are on their way as the table ends, and then for leaving.
LEAVING_S = 5.0
# The platform allows an address 20 look-ups by code in a minute, and the person at this machine needs some.
LOOK_UP_GAP_S = 5.0
_PLAYING = 1  # in `Room.progress`


def usual_strategy(game: Game) -> str:
    return "normal" if "normal" in game.strategies else game.strategies[0]


@dataclass(eq=False)
class DealtHand:
    """A hand that one of our bots was dealt into."""

    number: int
    profiles: list[str | None]  # by game seat; None for a server bot
    moves: int = -1
    result: Result | None = None  # also None if no bot was there to see the end
    closed: bool = False  # the room has moved on


class Table(Waiting):
    """`open_table` makes one. As a context manager it ends with its bots out of the room.

    With `ride_out` the bots come back after a restart or a lost connection. Without it, any such trouble is
    raised. `timeout` bounds each wait: for a hand, it is the wait for each move.
    """

    def __init__(
        self,
        api: RoomsApi,
        setup: SeatSetup,
        *,
        strategy: str | Strategy | None = None,
        think: tuple[float, float] = (0.0, 0.0),
        manual: bool = False,
        timeout: float | None = 60.0,
        ride_out: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(timeout)
        self.api, self.setup, self.game = api, setup, setup.game
        strategy = strategy or usual_strategy(self.game)
        self.strategy = self.game.strategy(strategy) if isinstance(strategy, str) else strategy
        self.think, self.manual, self.ride_out = think, manual, ride_out
        self.rng = random.Random(seed)
        self.room_id = self.code = ""
        self.room: Room | None = None  # the furthest that any bot has heard
        self.hand: DealtHand | None = None  # the latest
        self.bots: list[Bot] = []
        self.members: list[Identity] = []  # those who may hold a seat, in the order of their coming
        self._profiles: set[str] = set()  # ours, now or before
        self._looked_up_at = -math.inf
        self._closing: list[asyncio.Task[None]] = []  # the seats of bots that were removed

    @property
    def people(self) -> list[SeatInfo]:
        """The seats of players who are not ours."""
        seats = self.room.seat_list if self.room else []
        return [it for it in seats if it.profile_id and it.profile_id not in self._profiles]

    @property
    def host(self) -> Bot | None:
        return next(
            (it for it in self.bots if self.room and it.who.profile_id == self.room.host_profile_id), None
        )

    @property
    def all_seated(self) -> bool:
        return all(bot.seated for bot in self.bots)

    async def create(self, identities: Sequence[Identity], settings: RoomSettings) -> None:
        """The first creates a room, and all are seated in it."""
        await self._adopt(identities[0])
        room = await self.call(RoomsApi.create_room, identities[0], self.game.id, settings)
        self.room_id, self.code = room.id, room.code
        for who in identities[1:]:
            await self._admit(who)
        await self.connect(identities)

    async def join(self, identities: Sequence[Identity], code: str) -> None:
        """Seats all in somebody else's room, or raises CannotStart with the cause."""
        room = await room_with_code(self.api, identities[0], code, self.game.id, len(identities))
        self.room_id, self.code = room.id, room.code
        with explained_refusals(room.code):
            for who in identities:
                await self._admit(who)
        await self.connect(identities)

    async def connect(self, identities: Sequence[Identity]) -> list[Bot]:
        """Makes a bot of each of these members of the room, and returns when they have entered."""
        bots = [self._new_bot(who) for who in identities]
        self.bots += bots
        self._profiles.update(who.profile_id for who in identities)
        for bot in bots:
            bot.seat.connect()
        await self.until(lambda: all(bot.seated or bot.gone for bot in bots), "the bots' entry to the room")
        return bots

    async def deal(self) -> DealtHand:
        """Returns the hand that is being played, or else has the next one dealt.

        A bot that is the host starts the first hand. After that the bots press Next, and a person in the room
        must do the same or wait for the countdown.
        """
        last = self.hand
        if last is not None and not last.closed:
            return last

        def occasion() -> object:
            """A restart forgets who was ready, so the bots say it again after any entry."""
            return self.room and self.room.progress(), self.host, sum(bot.entries for bot in self.bots)

        while self.hand is last:
            await self.until(lambda: self.all_seated, "the return of the bots")
            before = occasion()
            if self.hand is last:
                await self._ask_for_deal()
            await self.until(lambda: self.hand is not last or occasion() != before, "a deal")  # noqa: B023
        assert self.hand is not None
        return self.hand

    async def next_turn(self) -> Bot | None:
        """Waits until one of the manual bots is on turn. Returns None once the hand is over."""

        def on_turn() -> Bot | None:
            return next((bot for bot in self.bots if bot.manual and bot.on_turn), None)

        hand = self._latest_hand()
        await self._follow(hand, lambda: on_turn() or self._is_done(hand))
        return None if hand.closed else on_turn()

    async def finish_hand(self, hand: DealtHand | None = None) -> DealtHand:
        """Waits until every bot has heard the end of a hand, by default the latest."""
        awaited = hand or self._latest_hand()
        await self._follow(awaited, lambda: self._is_done(awaited))
        return awaited

    async def play_hand(self) -> DealtHand:
        return await self.finish_hand(await self.deal())

    async def replay(self, hand: DealtHand) -> dict[str, Any]:
        if not (readers := self.dealt_into(hand)):
            raise TableEnded(f"no bot that played hand {hand.number} is still at the table")
        return await self.call(RoomsApi.replay, readers[0], self.room_id, hand.number)

    def dealt_into(self, hand: DealtHand) -> list[Identity]:
        return [bot.who for bot in self.bots if bot.who.profile_id in hand.profiles]

    async def call(
        self, method: Callable[..., Awaitable[T]], who: Identity, *arguments: object, **fields: Any
    ) -> T:
        """Calls a method of `RoomsApi`. While the server is away it is tried again, within `timeout`."""
        give_up_at = self._loop.time() + (self.timeout or math.inf)
        while True:
            try:
                return await method(self.api, who, *arguments, **fields)
            except (Unreachable, ServerFault) as error:
                away = isinstance(error, Unreachable) or error.status in PROXY_STATUSES
                if not (away and self.ride_out and self._loop.time() < give_up_at):
                    raise
            await asyncio.sleep(RETRY_S)

    async def refusal_of(
        self, method: Callable[..., Awaitable[object]], who: Identity, *arguments: object, **fields: Any
    ) -> str | None:
        """Makes a call that is meant to be refused. Returns the code, or None if it was accepted."""
        try:
            await self.call(method, who, *arguments, **fields)
        except Refused as refusal:
            return refusal.code
        return None

    async def dismiss(self, bot: Bot) -> None:
        self._detach(bot)
        await bot.seat.close()
        await self._leave(bot.who)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await self.close()
        if error is None:
            self.raise_unheard_failure()

    async def close(self) -> None:
        """Disconnects the bots, and leaves the room if the table seated them. `members` are those left."""
        bots = list(self.bots)
        for bot in bots:
            bot.stop()
        await self._wait_briefly(lambda: not any(bot.seated and bot.seat.sent for bot in bots))
        for bot in bots:
            self._detach(bot)
        await asyncio.gather(*self._closing, *(bot.seat.close() for bot in bots))
        await self._end_tasks()
        with suppress(RoomsError, TableEnded, TimeoutError):
            async with asyncio.timeout(LEAVING_S):
                for who in self.members[::-1]:
                    await self._leave(who)

    def take_room(self, room: Room, heard_by: Bot) -> None:
        before = self.room
        # Each connection gets every push, and a slow one gets them late.
        if before is None or room.progress() >= before.progress():
            self.room = room
        hand = self.hand
        if hand is not None and room.progress() > (hand.number, _PLAYING):
            hand.closed = True
        # A hand that was over when we came is none of ours, although a bot may have inherited a seat of it.
        is_new = room.status == "playing" if before is None else room.hand > before.hand
        if is_new and room.is_coherent():
            profiles = [room.seat_list[seat].profile_id for seat in room.hand_seats]
            if self._profiles.intersection(profiles):
                self._take_hand(DealtHand(room.hand, profiles, closed=room.status != "playing"))
        if room.seat_of(heard_by.who.profile_id) is None:
            self._lose_seat(heard_by)
        self.changed()

    def take_view(self, number: int, push: ViewPush) -> None:
        hand = self.hand
        if hand is not None and hand.number == number and push.view.moves > hand.moves:
            hand.moves, hand.result = push.view.moves, push.view.result
        self.changed()

    def meet_trouble(self, error: Exception) -> None:
        if not self.ride_out:
            self.fail(error)

    async def look_for_lost_seats(self) -> None:
        """Enter gives null while a room is loading, and also to a bot that was removed while it was away."""
        if self.code and self.bots and self._loop.time() >= self._looked_up_at + LOOK_UP_GAP_S:
            self._looked_up_at = self._loop.time()
            with suppress(RoomsError):
                self._take_look_up(await self.api.room_by_code(self.bots[0].who, self.code))

    def _take_look_up(self, room: Room) -> None:
        for bot in [it for it in self.bots if room.seat_of(it.who.profile_id) is None]:
            self._lose_seat(bot)

    def _new_bot(self, who: Identity) -> Bot:
        return Bot(self, who)

    def _take_hand(self, hand: DealtHand) -> None:
        self.hand = hand

    async def _adopt(self, who: Identity) -> None:
        self.members.append(who)

    async def _admit(self, who: Identity) -> None:
        await self._adopt(who)
        await self.call(RoomsApi.join, who, self.room_id)

    async def _leave(self, who: Identity) -> None:
        if self.room_id:
            with suppress(Refused):  # It holds no seat.
                await self.call(RoomsApi.leave, who, self.room_id)
            self.members.remove(who)

    def _detach(self, bot: Bot) -> None:
        if not bot.gone:
            bot.detach()
            self.bots.remove(bot)
            self.changed()

    def _lose_seat(self, bot: Bot) -> None:
        self._detach(bot)
        if bot.who in self.members:
            self.members.remove(bot.who)
        self._closing.append(asyncio.create_task(bot.seat.close()))
        if not self.bots:
            self.fail(BotsRemoved("every bot has been removed from the room"))

    async def _ask_for_deal(self) -> None:
        assert self.room is not None
        if self.room.status == "between":
            await asyncio.gather(*(self._say_ready(bot) for bot in self.bots))
        elif self.room.status == "waiting" and (host := self.host) is not None:
            try:
                await self.call(RoomsApi.start, host.who, self.room_id)
            except Refused as refusal:
                if refusal.code != HAND_IN_PROGRESS:  # An earlier try had dealt.
                    raise

    async def _say_ready(self, bot: Bot) -> None:
        """If the call is lost, it is made again after the bot's next entry, or the countdown deals."""
        last = self.hand
        await bot.pause()
        if bot.seated and not bot.gone and self.hand is last:
            try:
                await bot.press_next()
            except (CallLost, HubError) as error:
                self.meet_trouble(error)

    async def _wait_briefly(self, condition: Callable[[], object]) -> None:
        """For a table that is ending, so it raises nothing."""
        with suppress(TimeoutError):
            async with asyncio.timeout(LEAVING_S):
                while self.failure is None and not condition():
                    await self._change.wait()

    def _latest_hand(self) -> DealtHand:
        if self.hand is None:
            raise RuntimeError("no hand has been dealt yet: call deal first")
        return self.hand

    def _is_done(self, hand: DealtHand) -> bool:
        def has_heard(bot: Bot) -> bool:
            room, sent = bot.seat.room, bot.seat.sent
            answered = sent is None or sent.hand != hand.number
            return bot.seated and answered and room is not None and room.progress() > (hand.number, _PLAYING)

        return hand.closed and all(map(has_heard, self.bots))

    async def _follow(self, hand: DealtHand, condition: Callable[[], object]) -> None:
        """Each move of the hand starts the timeout again."""
        moves = None
        while moves is None or not condition():
            moves = hand.moves
            what = f"the end of hand {hand.number}" if hand.result else "a seat's next View push"
            await self.until(lambda: condition() or hand.moves != moves, what)  # noqa: B023
