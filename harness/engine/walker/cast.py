"""The profiles and connections of one walk, and what they have heard of its rooms."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

from botclients.game import Action
from botclients.rooms import ClosedPush, Identity, Refused, Room, RoomsApi, RoomsHub, ViewPush
from botclients.rooms.pushes import Push, RoomPush
from botclients.signalr import EndReason
from harness.behaviours.context import Unanswered
from harness.engine.caller import Caller
from harness.engine.hub_client import HubClient
from harness.engine.observer import Observer
from harness.engine.services import Services
from harness.engine.walker.calls import ON_A_ROOM, as_written
from harness.engine.walker.relatives import MEMBERS
from harness.engine.walker.writer import Entry, WalkWriter
from harness.formats.script import ANSWERED, Call, HangUp, Relative, account_of, relative_of
from harness.identities import Family, Member
from harness.judge.observations import BotAssigned, ProfileInAccount, Role

T = TypeVar("T")

NO_GAME = "no-such-game"
# A server that allows this many look-ups of a code a minute is taken to have all its limits raised.
RAISED_LIMIT = 200


def limits_are_raised(services: Services) -> bool:
    return services.plan.code_lookups_per_minute >= RAISED_LIMIT


@dataclass(eq=False)
class Line:
    client: HubClient
    stack: AsyncExitStack
    actor: "Actor"
    number: int  # the lowest that no other line of the actor had
    rooms: set[str] = field(default_factory=set)  # those that it has entered
    in_lobby: bool = False

    @property
    def alive(self) -> bool:
        return self.client.connection is not None and not self.client.connection.ended


@dataclass(eq=False)
class Actor:
    who: Identity
    role: Role = Role.WALKER
    lines: list[Line] = field(default_factory=list)
    views: dict[str, Any] = field(default_factory=dict)  # the latest, by room
    was_in: set[str] = field(default_factory=set)
    disposable: bool = False  # made for this walk, so it may be deleted
    deleted: bool = False
    number: int = 0  # as in a script
    member: Member | None = None  # the settings of an account's profile, as they were last changed

    @property
    def account(self) -> int:
        return account_of(self.number)

    @property
    def relative(self) -> Relative | None:
        return relative_of(self.number)

    @property
    def restricted(self) -> bool:
        return self.member is not None and bool(self.member.age_band) and not self.member.play_with_others

    @property
    def id(self) -> str:
        return self.who.profile_id


class Cast:
    def __init__(self, services: Services, observer: Observer, caller: Caller, rng: random.Random) -> None:
        self.services = services
        self.game = services.game
        self.rng = rng
        self.actors: list[Actor] = []
        self.rooms: dict[str, Room] = {}  # the open ones, as last seen
        self.closed: list[Room] = []
        self.writer = observer.keeper.writer = WalkWriter(services.clock.now, services.plan.timers)
        observer.keeper.steps = self.writer.steps
        self.observer = observer
        self._caller = caller
        self._families: dict[int, Family] = {}  # by account
        self._settings = replace(services.platform.seats.settings, stateful=False)

    @property
    def over(self) -> bool:
        return self.services.progress.ending or self._caller.lost is not None

    @cached_property
    def idler(self) -> Actor:
        return Actor(self.actors[0].who)

    def add(self, who: Identity, avatar: str | None = None) -> Actor:
        now = self.services.clock.now()
        self.observer.observe(BotAssigned(now, who.profile_id, who.name, avatar, Role.WALKER))
        self.actors.append(Actor(who, number=sum(not it.account for it in self.actors)))
        return self.actors[-1]

    def add_family(self, family: Family, account: int) -> None:
        self._families[account], now = family, self.services.clock.now()
        for (relative, member), who, it in zip(MEMBERS.items(), family.members, family.profiles, strict=True):
            self.observer.observe(BotAssigned(now, it.id, it.name, it.avatar, Role.WALKER))
            settings = it.age_band, it.play_with_others, "account" if it.age_band else member.invites
            self.observer.observe(
                ProfileInAccount(now, it.id, family.account_id, *settings, it.name, it.avatar)
            )
            self.actors.append(Actor(who, number=relative.of(account), member=member))

    @property
    def has_accounts(self) -> bool:
        return any(it.account for it in self.actors)

    def person(self, number: int) -> Actor:
        return next(it for it in self.actors if it.number == number)

    def number_of(self, profile_id: str) -> int:
        """One who only names a profile has that profile's number."""
        return next((it.number for it in self.actors if it.id == profile_id), 0)

    def seats_near(self, wanted: int) -> int:
        """The nearest number of seats at which the game is played."""
        return min(self.game.seat_counts, key=lambda seats: abs(seats - wanted))

    def players(self, room: Room) -> list[Actor]:
        return [it for it in self.actors if room.seat_of(it.id) is not None]

    def host(self, room: Room) -> Actor:
        return next((it for it in self.actors if it.id == room.host_profile_id), self.actors[0])

    def note(self, room: Room) -> None:
        """Only for choosing what to do next, so it does no harm if it is out of date."""
        if room.is_coherent():
            self.writer.note_room(room, {it.id: it.number for it in self.actors})
        if room.is_coherent() and room.id in self.rooms:
            self.rooms[room.id] = room
            for actor in self.actors:
                if actor.id in room.watchers or room.seat_of(actor.id) is not None:
                    actor.was_in.add(room.id)

    def note_closed(self, room_id: str) -> None:
        self.writer.note_closed(room_id)
        if (room := self.rooms.pop(room_id, None)) is not None:
            self.closed.append(room)

    async def rest(
        self, actor: Actor, method: Callable[..., Awaitable[T]], *arguments: object, **fields: Any
    ) -> T | None:
        """None if it was refused."""
        if method is RoomsApi.change_profile and actor.relative is Relative.PARENT:
            await self._caller.sign_in(self._families[actor.account].unlock)
        entry, outcome = self._write(actor, method.__name__, arguments, fields), None
        try:
            answer = await self._caller.ask(method, actor.who, *arguments, role=actor.role, **fields)
            outcome = ANSWERED
            if isinstance(answer, Room):
                if method is RoomsApi.create_room:
                    self.writer.note_opened(entry, answer)
                self.note(answer)
            return answer
        except Refused as refusal:
            outcome = refusal.code
            return None
        finally:
            self.writer.end(entry, outcome)

    async def answer_to(
        self, actor: Actor, method: Callable[..., Awaitable[None]], *arguments: object
    ) -> str | None:
        """ANSWERED or the refusal's code, for a call that returns nothing. No other may be under way."""
        await self.rest(actor, method, *arguments)
        calls = (it.step for it in reversed(self.writer.entries) if isinstance(it.step, Call))
        return next(calls).answer

    async def hub(
        self, line: Line | None, method: Callable[..., Awaitable[T]], *given: object, **written: Any
    ) -> T | None:
        """`written` are fields of the call's step. With `cut`, the socket is cut as soon as it is sent."""
        if line is None:
            return None
        entry = self._write(line.actor, method.__name__, given, {}, line=line.number, **written)
        if written.get("cut") and (connection := line.client.connection) and connection.stateful:
            # The call is sent before this task first waits, and the cut comes then.
            asyncio.get_running_loop().call_soon(connection.drop_socket)
        outcome = None
        try:
            answer = await line.client.call(method, *given)
            # What becomes of an action depends on the deal.
            outcome = None if method is RoomsHub.act else answer if isinstance(answer, str) else ANSWERED
            return answer
        except Unanswered:
            return None
        finally:
            self.writer.end(entry, outcome)

    async def move(self, line: Line | None, room_id: str, action: Action, away: list[int]) -> None:
        self.writer.note_move(room_id, away)
        await _quietly(line, RoomsHub.act, room_id, action)

    def _write(
        self, actor: Actor, name: str, given: tuple[Any, ...], fields: dict[str, Any], **written: Any
    ) -> Entry:
        arguments, fields = as_written(name, given, fields)
        room = self.writer.numbers.get(given[0]) if name in ON_A_ROOM else None
        if name == "room_by_code":
            room, arguments[0] = self.writer.look_up(given[0])
        written = {"arguments": arguments, "fields": fields, **written}
        who, role = self.number_of(actor.id), _pretence(actor)
        if name == "change_profile" or (name == "invite" and given[-1] != actor.id):
            written["whom"] = self.number_of(given[-1])
        return self.writer.add(Call(who=who, role=role, name=name, room=room, **written))

    async def connect(self, actor: Actor, stateful: bool = False) -> Line | None:
        client = HubClient(self.services, self.observer, self._caller, actor.who, actor.role)
        client.on_pushed = lambda push: self._hear(actor, push)
        stack = AsyncExitStack()
        stack.callback(client.remove)
        try:
            await stack.enter_async_context(client.connected(None if stateful else self._settings))
        except Unanswered:
            await stack.aclose()
            return None
        number = min(set(range(len(actor.lines) + 1)) - {it.number for it in actor.lines})
        actor.lines.append(Line(client, stack, actor, number))
        return actor.lines[-1]

    async def line_of(self, actor: Actor, room_id: str | None = None) -> Line | None:
        """One that has entered the room, if there is one."""
        for line in [it for it in actor.lines if not it.alive]:
            await self.hang_up(actor, line)
        lines = [it for it in actor.lines if room_id in it.rooms] or actor.lines
        return self.rng.choice(lines) if lines else await self.connect(actor)

    async def enter(self, line: Line | None, room_id: str, cut: bool = False) -> None:
        if (room := await self.hub(line, RoomsHub.enter, room_id, cut=cut)) is not None and line is not None:
            line.rooms.add(room_id)
            self.note(room)
            actor = next((it for it in self.actors if line in it.lines), None)
            view = actor.views.get(room_id) if actor else None
            if room.status == "playing" and view is not None and view.over:
                # Only the replay tells which write a restart cut off.
                for player in [it for it in self.players(room) if room.seat_of(it.id) in room.hand_seats][:1]:
                    await self.rest(player, RoomsApi.replay, room_id, room.hand)

    async def hang_up(self, actor: Actor, line: Line) -> None:
        abruptly = line.client.end is not None and line.client.end.reason is EndReason.ABANDONED
        if (line.alive or abruptly) and actor is not self.idler:
            who, role = self.number_of(actor.id), _pretence(actor)
            self.writer.add(HangUp(who=who, role=role, line=line.number, abruptly=abruptly))
        actor.lines.remove(line)
        await line.stack.aclose()

    async def hang_up_all(self, *actors: Actor) -> None:
        for actor in actors:
            for line in list(actor.lines):
                await self.hang_up(actor, line)

    async def catch_up(self, lobby_only: bool = False) -> None:
        """A call that changes nothing shows the judge that a connection has heard all that was sent to it."""
        lines = [it for actor in self.actors for it in actor.lines if it.in_lobby or not lobby_only]
        await asyncio.gather(*(_quietly(it, RoomsHub.unwatch_lobby, NO_GAME) for it in lines))

    def _hear(self, actor: Actor, push: Push | None) -> None:
        match push:
            case RoomPush(room):
                self.note(room)
            case ViewPush():
                actor.views[push.room_id] = push.view
            case ClosedPush(room_id):
                self.note_closed(room_id)


def _pretence(actor: Actor) -> str | None:
    return None if actor.role is Role.WALKER else actor.role.value


async def _quietly(line: Line | None, method: Callable[..., Awaitable[object]], *arguments: object) -> None:
    """For a call that is no step of its own."""
    if line is not None:
        with suppress(Unanswered):
            await line.client.call(method, *arguments)
