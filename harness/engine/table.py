"""One room of bots: what they need to know for playing, and the means to wait on it."""

import asyncio
import math
import random
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Any

from botclients.game import Game
from botclients.rooms import Identity, Refused, Room, RoomsApi, SeatState, SentAction, ViewPush
from botclients.signalr import Bounds
from harness.base.meter import Family
from harness.behaviours.context import Hand, Unanswered
from harness.engine.behaviour_runner import BehaviourCounts, BehaviourRunner
from harness.engine.caller import Caller
from harness.engine.client import Client
from harness.engine.hub_client import HubClient
from harness.engine.observer import Observer
from harness.engine.player import Player
from harness.engine.round_trips import STALL_S, FirstCard, TableTiming
from harness.engine.services import Services, TableLost
from harness.judge.findings import EnterAgain, GiveUp, ReadRoom, Request
from harness.judge.observations import BotAssigned, Link, Phase, PhaseChanged, Role, TableGivenUp
from harness.judge.tolerances import DELIVERY_S, FOLLOW_UP_S
from harness.scenario import TableKind, Timers

# With the 32 kB that may be unacknowledged already, and the pushes between hands, this stays under 100 kB.
MOVES_UNACKNOWLEDGED = 35
MOST_OPEN_HANDS = 64
# Thinking times come from Park and Miller's generator, whose state is one number. A `Random` takes 3 kB.
_LUCK_FACTOR, _LUCK_MODULUS = 48271, 2**31 - 1

# `lifecycle.play` moves a table through these. One that rests before its first deal does so in `BETWEEN`.
NEXT_PHASES = {
    Phase.OPENING: (Phase.DEALING, Phase.BETWEEN, Phase.LEAVING),
    Phase.DEALING: (Phase.PLAYING, Phase.LEAVING),
    Phase.PLAYING: (Phase.BETWEEN, Phase.LEAVING),
    Phase.BETWEEN: (Phase.DEALING, Phase.LEAVING),
    Phase.LEAVING: (),
}


class Table:
    def __init__(self, services: Services, name: str, kind: TableKind, counts: BehaviourCounts) -> None:
        self.services = services
        self.kind = kind
        self.phase = Phase.OPENING
        self.name = name
        self._luck = services.rng("think", name).randrange(1, _LUCK_MODULUS)
        self.think = (0.0, 0.0) if kind.rests else services.plan.scenario.think
        self.observer = Observer(services.observers, f"table-{name}", self._on_request)
        self.observer.keeper.table = kind, self.think
        self.timing = TableTiming(
            services.meter, services.clock, sum(self.think) / 2, services.plan.network.round_trip_s
        )
        self.first_card = FirstCard(services.round_trips, services.clock, timed=kind.rests != "waiting")
        self.rest = Caller(services, self.observer, self.timing)
        self.behaviours = BehaviourRunner(self, counts)
        self.identities: list[Identity] = []  # borrowed from the pool; the first opened the room
        self.clients: list[Client] = []
        # Those of its clients. Every batch counts them, which takes too long if it has to ask each.
        self.seat_states: tuple[SeatState, ...] = ()
        self.players: list[Player] = []
        self.room_id = ""
        self.room: Room | None = None  # the furthest that any connection has heard
        self.hand: Hand | None = None  # the latest
        self.hands: dict[int, Hand] = {}  # those not yet audited
        self.last_audited = 0
        self.moved_at = self.now()
        self.played_at = -math.inf  # when a move was last seen to be made
        # By move number: its action, and who is still to get its view.
        self.fanouts: dict[int, tuple[SentAction, set[Client], list[Bounds]]] = {}
        self._retiring = False
        self._eased_think = self._eased_until = 0.0
        self._waiters: list[tuple[Callable[[], object], asyncio.Future[None]]] = []

    @cached_property
    def rng(self) -> random.Random:
        return self.services.rng("choices", self.name)

    @cached_property
    def play_rng(self) -> random.Random:
        return self.services.rng("play", self.name)

    @property
    def game(self) -> Game:
        return self.services.game

    @property
    def timers(self) -> Timers:
        return self.services.plan.timers

    @property
    def outsider(self) -> Identity:
        assert self.services.platform.outsider is not None, "the behaviour must declare needs_outsider"
        return self.services.platform.outsider

    @property
    def run_is_ending(self) -> bool:
        return self.services.progress.ending

    @property
    def leaving(self) -> bool:
        return self.phase is Phase.LEAVING

    @property
    def retiring(self) -> bool:
        """It leaves at its next move."""
        return self._retiring

    @property
    def lost(self) -> GiveUp | None:
        return self.rest.lost

    @property
    def host(self) -> Player:
        hosts = [it for it in self.players if self.room and it.who.profile_id == self.room.host_profile_id]
        return (hosts or self.players)[0]

    @property
    def hosted_by_stranger(self) -> bool:
        ours = [who.profile_id for who in self.identities]
        return self.room is not None and self.room.is_public and self.room.host_profile_id not in ours

    @property
    def all_seated(self) -> bool:
        return all(it.seat.state in (SeatState.SEATED, SeatState.AWAY) for it in self.clients)

    @property
    def hand_is_live(self) -> bool:
        return self.hand is not None and not self.hand.closed and not self.leaving

    @property
    def held_up_by_us(self) -> bool:
        return self.behaviours.running is not None and self.behaviours.running.waits_for_timers

    def replay_readers(self, hand: Hand) -> list[Identity]:
        dealt_in = (it.who for it in self.players if it.first_hand <= hand.number)
        return [who for who in dealt_in if who.profile_id in hand.profiles]

    def now(self) -> float:
        return self.services.clock.now()

    def measure(self, operation: str, seconds: float) -> None:
        self.services.round_trips.took(operation, seconds)

    async def may_look_up_code(self) -> bool:
        return await self.services.platform.code_lookups.take_if_free()

    def enter_phase(self, phase: Phase) -> None:
        assert phase in NEXT_PHASES[self.phase], f"a table cannot go from {self.phase} to {phase}"
        self.phase = phase
        self.observer.observe(PhaseChanged(self.now(), phase))

    def note_seat_states(self) -> None:
        self.seat_states = tuple([client.seat.state for client in self.clients])

    def retire(self, retiring: bool) -> None:
        if retiring != self._retiring:
            self._retiring = retiring
            self.changed()

    def give_up(self, reason: str) -> None:
        if self.lost is None:
            self.observer.observe(TableGivenUp(self.now(), reason))
            self._on_request(GiveUp(reason))

    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool:
        """Waits for a condition on the table, and returns whether it came in time.

        With no time given, the judge's deadlines bound the wait. It gives up a stuck or cut-off table,
        which raises TableLost here.
        """
        came = True
        if self.lost is None and not condition():
            waiter = (condition, asyncio.get_running_loop().create_future())
            self._waiters.append(waiter)
            try:
                await (waiter[1] if seconds is None else asyncio.wait([waiter[1]], timeout=seconds))
            finally:
                self._waiters.remove(waiter)
            if came := waiter[1].done():
                waiter[1].result()
        if self.lost is not None:
            raise TableLost(self.lost.reason)
        return came

    def changed(self) -> None:
        for condition, future in self._waiters:
            try:
                if not future.done() and (self.rest.lost is not None or condition()):
                    future.set_result(None)
            except Exception as error:  # It is the waiter's mistake, and a user's behaviour may be waiting.
                future.set_exception(error)

    def take_room(self, room: Room, now: float) -> None:
        # Each connection gets every push, and a slow one gets them late.
        if self.room is None or room.progress() > self.room.progress():
            self.room, self.moved_at = room, now
        elif room.progress() == self.room.progress():
            self.room = room
        if room.hand > (self.hand.number if self.hand else 0):
            if self.hand is not None:
                self.hand.closed = True
            if len(self.hands) >= MOST_OPEN_HANDS:
                del self.hands[min(self.hands)]
            profiles = [room.seat_list[seat].profile_id for seat in room.hand_seats]
            self.hand = self.hands[room.hand] = Hand(room.hand, profiles)
        if room.status == "between" and room.hand in self.hands:
            self.hands[room.hand].closed = True
        self.changed()

    def take_move(self, hand: Hand, push: ViewPush, now: float) -> None:
        hand.moves, hand.over, self.moved_at = push.view.moves, push.view.over, now
        self.first_card.came(now)
        if push.events:
            self.played_at = now
        for rule in self.services.game.rules_met(push.view, push.events):
            self.services.meter.count(Family.RULES, rule)
        self.changed()

    def thinking_time(self) -> float:
        low, high = self.think
        self._luck = self._luck * _LUCK_FACTOR % _LUCK_MODULUS
        seconds = low + (high - low) * self._luck / _LUCK_MODULUS
        if self._eased_think and self.now() > self._eased_until:
            self._eased_think = 0.0
        return max(seconds, self._eased_think)

    def ease_off(self, seconds: float) -> None:
        """Slows play while the server holds a connection that acknowledges nothing.

        A real server blocks the whole table once such a connection is 100 kB behind. People never play fast
        enough for that, and bots that do would raise a false alarm.
        """
        # The server lets go on a timer of its own, and at full speed a moment too long is enough.
        seconds += self.timers.poll + DELIVERY_S
        self._eased_until = max(self._eased_until, self.now() + seconds)
        self._eased_think = max(self._eased_think, seconds / MOVES_UNACKNOWLEDGED)

    def hurry(self) -> None:
        self.think, self.played_at = (0.0, 0.0), self.now()
        for player in list(self.players):
            player.hurry()

    def expect_fanout(self, sent: SentAction) -> None:
        if sent.sent_at < self.services.progress.hurried_since:
            audience: set[Client] = {it for it in self.players if it.prompt_since is not None}
            self.fanouts.setdefault(sent.view.moves + 1, (sent, audience, []))

    def note_delivery(self, moves: int, to: Client, now: float) -> None:
        if (fanout := self.fanouts.get(moves)) is None:
            return
        sent, audience, arrivals = fanout
        if to in audience:
            audience.remove(to)
            if (arrival := to.seat.arrival) is not None:
                arrivals.append(arrival)
        if not audience:
            del self.fanouts[moves]
            if sent.hand == to.seat.hand:
                waited = self.services.round_trips.time_fanout(sent, arrivals, now)
                if waited >= STALL_S:
                    self.note_stall("fanout", waited)

    def note_stall(self, operation: str, waited: float) -> None:
        if (recovery := self.services.deploys.recovery) is not None:
            recovery.stalls += 1
        # A phone that sends no acks stalls its table on purpose, and a stall only shortens a table's rest.
        if not self.kind.rests and all(client.link is not Link.NO_ACKS for client in self.clients):
            self.services.round_trips.held_back(operation, waited, self.timing.gap)

    def adopt(self, who: Identity) -> None:
        self.identities.append(who)
        self.observer.observe(BotAssigned(self.now(), who.profile_id, who.name))

    def return_identity(self, who: Identity) -> None:
        self.identities.remove(who)
        self.services.platform.identities.give_back(who)

    async def leave(self, who: Identity) -> None:
        with suppress(Refused):
            await self.rest.ask(RoomsApi.leave, who, self.room_id)
        if not self.leaving:
            # Pushes may lag behind, and the host's next call must not come from the one who has just left.
            await self.until(lambda: not self._seats(who) or not self.all_seated, FOLLOW_UP_S)
            await self.until(lambda: self.all_seated)
            self.return_identity(who)

    def _seats(self, who: Identity) -> bool:
        return self.room is not None and self.room.seat_of(who.profile_id) is not None

    def open_second_screen(self, who: Identity) -> Client:
        return Client(self, who, Role.SECOND_SCREEN)

    @asynccontextmanager
    async def outsider_hub(self) -> AsyncIterator[HubClient]:
        client = HubClient(self.services, self.observer, self.rest, self.outsider, Role.OUTSIDER)
        try:
            async with client.connected():
                yield client
        finally:
            client.remove()

    def _on_request(self, request: Request) -> None:
        match request:
            case GiveUp():
                self.rest.lost = request
                self.changed()
            case EnterAgain(connection):
                for client in self.clients:
                    if client.number == connection:
                        self.services.tasks.spawn(_quietly(client.enter_again()))
            case ReadRoom(hand):
                self.services.tasks.spawn(_quietly(self._read_room(hand)))

    async def _read_room(self, hand: int | None) -> None:
        if self.players and not self.leaving:
            who = self.host.who
            room = await self.rest.ask(RoomsApi.get_room, who, self.room_id)
            if (room.hand, room.status) == (hand, "playing"):
                await self.rest.ask(RoomsApi.replay, who, self.room_id, hand)


async def _quietly(calls: Coroutine[Any, Any, None]) -> None:
    """The judge asked for these calls, and hears what becomes of them."""
    with suppress(Refused, Unanswered):
        await calls
