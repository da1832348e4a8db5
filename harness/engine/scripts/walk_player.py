"""Plays a script that has no table: its calls one by one, under the room model."""

import asyncio
import math
from collections.abc import Callable

from msgspec.structs import replace

from botclients.rooms import Room, RoomsApi, RoomsHub
from botclients.rooms.codes import LONGEST_ACTION
from harness.engine.scripts.attempts import Attempt, Attempts
from harness.engine.scripts.casting import ScriptCast, cast_for
from harness.engine.walker.calls import HUB_CALLS, ON_A_ROOM
from harness.engine.walker.cast import Actor, Line
from harness.engine.walker.choosing import impostor
from harness.engine.walker.moves import be_in, illegal_action, legal_action, make_move
from harness.engine.walker.walk import LOOK_S, PACE_S
from harness.engine.walker.walkers import PROFILES
from harness.formats.script import (
    AnyStep,
    Await,
    Call,
    Deploy,
    HangUp,
    Pause,
    Play,
    Script,
    account_of,
    accounts_in,
    people_in,
)
from harness.judge.observations import Role
from harness.judge.tolerances import DELIVERY_S, HARD_BOT_S
from harness.scenario import Timers

# The answers to these last steps show whether the story's situation came about. Before them a deal, or the
# order of two calls, may have led another way to it.
DECISIVE_STEPS = 12
MOST_UNSEEN_MOVES = 80


def pause_scale(found_with: Timers, target: Timers) -> float:
    """A pause that outlasted a timer where the script was found must outlast it here too."""
    return max(target.grace / found_with.grace, target.next_hand / found_with.next_hand)


async def play_walk(attempts: Attempts, attempt: Attempt, script: Script) -> None:
    calls = [it for it in script.steps if isinstance(it, Call)]
    people = 1 + max(
        (who for step in script.steps for who in people_in(step) if not account_of(who)), default=0
    )
    if any(it.role == Role.OTHER_DEVICE for it in calls):
        people = max(people, PROFILES)
    # Even an impostor's deletion could go through, and the pool's profiles must outlive the attempt.
    deleted = {it.who for it in calls if it.name == "delete_profile"}
    async with cast_for(
        attempt, [number in deleted for number in range(people)], accounts_in(script.steps)
    ) as cast:
        await _Player(attempts, attempt, cast, script).play()


class _Player:
    def __init__(self, attempts: Attempts, attempt: Attempt, cast: ScriptCast, script: Script) -> None:
        self._attempts, self._attempt, self._cast, self._script = attempts, attempt, cast, script
        self._now, self._timers = cast.services.clock.now, cast.services.plan.timers
        self._rooms: dict[int, Room] = {}  # as they were opened
        self._played_out: dict[int, int] = {}  # the latest hand of each room that was
        self._impostors: dict[tuple[int, str], Actor] = {}
        self._done: list[tuple[AnyStep, float, float]] = []  # with when each began and ended
        cast.observer.keeper.steps = self._as_played

    async def play(self) -> None:
        cast, steps = self._cast, self._script.steps
        try:
            if any(isinstance(it, Call) and it.name == "stats" for it in steps):
                # The model judges a player's statistics by how they change.
                await asyncio.gather(*(cast.rest(it, RoomsApi.stats, cast.game.id) for it in cast.actors))
            await cast.connect(cast.idler)
            place = 0
            while place < len(steps) and not (cast.over or self._attempt.broke(self._script.check)):
                end = place + 1
                while end < len(steps) and isinstance(step := steps[end], Call) and step.together:
                    end += 1
                await self._take_all(range(place, end))
                place = end
            if not (cast.over or self._attempt.broke(self._script.check)):
                await self._look_at_the_end()
            if cast.services.progress.ending:
                self._attempt.miss("it was not ready when the others were")
        finally:
            await cast.hang_up_all(*self._impostors.values())

    async def _take_all(self, places: range) -> None:
        # Every call must have ended before a lost walk ends the attempt.
        for outcome in await asyncio.gather(*map(self._take, places), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome
        await self._cast.catch_up(lobby_only=True)

    async def _take(self, place: int) -> None:
        steps, began = self._script.steps, self._now()
        step, mine = steps[place], len(self._done)
        self._done.append((step, began, math.inf))
        went_so = True
        match step:
            case Call():
                answer = await self._call(step)
                raced = step.together or any(
                    isinstance(it, Call) and it.together for it in steps[place + 1 :][:1]
                )
                # A server that wrongly lets an account's profile into a room first lets it read that room.
                only_looks = step.name == "get_room" and account_of(step.who) > 0
                decisive = place >= len(steps) - DECISIVE_STEPS and not (raced or only_looks)
                went_so = step.answer in (None, answer) or not decisive
                step = replace(step, answer=answer)
            case HangUp():
                await self._hang_up(step)
            case Play():
                went_so = await self._play(step)
            case Await():
                went_so = await self._await(step)
            case Pause():
                until = began + step.seconds * pause_scale(self._script.timers, self._timers)
                while self._now() < until and not self._cast.over:
                    await asyncio.sleep(min(LOOK_S, until - self._now()))
            case Deploy():
                await self._attempts.meet(self._attempt, step, self._cast.patience_s)
                for room in list(self._cast.rooms.values()):
                    await self._cast.find(room)
        self._done[mine] = (step, began, self._now())
        if not went_so:
            self._attempt.miss(f"step {place + 1} went another way")

    def _as_played(self, room_id: str | None, until: float) -> list[AnyStep]:
        """For a violation's story: the steps up to it, with the answers that they got here."""
        return [
            replace(step, answer=None) if isinstance(step, Call) and ended >= until else step
            for step, began, ended in self._done
            if began <= until
        ]

    def _room(self, number: int | None) -> Room | None:
        opened = self._rooms.get(-1 if number is None else number)
        return opened and self._cast.rooms.get(opened.id, opened)

    def _actor(self, step: Call | HangUp) -> Actor:
        actor = self._cast.person(step.who)
        if step.role is None:
            return actor
        if (key := (step.who, step.role)) not in self._impostors:
            self._impostors[key] = impostor(self._cast, actor, Role(step.role))
        return self._impostors[key]

    async def _line(self, actor: Actor, step: Call) -> Line | None:
        for line in [it for it in actor.lines if it.number == step.line]:
            if line.alive and not step.cut:
                return line
            await self._cast.hang_up(actor, line)
        if (opened := await self._cast.connect(actor, stateful=step.cut)) is not None:
            opened.number = step.line
        return opened

    async def _hang_up(self, step: HangUp) -> None:
        actor = self._actor(step)
        for line in [it for it in actor.lines if it.number == step.line]:
            if step.abruptly and line.client.connection is not None:
                line.client.connection.abandon()
            await self._cast.hang_up(actor, line)

    async def _call(self, step: Call) -> str | None:
        """Returns its answer, as a script has it."""
        cast, actor, room = self._cast, self._actor(step), self._room(step.room)
        arguments = list(step.arguments)
        if step.name in ON_A_ROOM or step.name == "room_by_code":
            if room is None:
                return None
            arguments = await self._on_a_room(step, actor, room)
        if step.name in ("invite", "change_profile"):
            arguments.append(actor.id if step.whom is None else cast.person(step.whom).id)
        written = len(cast.writer.entries)
        if step.name in HUB_CALLS:
            await self._call_hub(step, actor, arguments)
        elif step.name == "create_room":
            opened = await cast.rest(actor, RoomsApi.create_room, *arguments, step.fields)
            if opened is not None:
                cast.rooms[opened.id] = self._rooms[-1 if step.room is None else step.room] = opened
        else:
            await cast.rest(actor, getattr(RoomsApi, step.name), *arguments, **step.fields)
            actor.deleted |= step.name == "delete_profile"
        calls = (it.step for it in list(cast.writer.entries)[written:] if isinstance(it.step, Call))
        return next(
            (it.answer for it in calls if (it.name, it.who) == (step.name, cast.number_of(actor.id))), None
        )

    async def _on_a_room(self, step: Call, actor: Actor, room: Room) -> list[object]:
        cast = self._cast
        if step.name == "room_by_code":
            await cast.services.platform.code_lookups.wait()
            digits = iter(room.code)
            return ["".join(next(digits, "") if it == "#" else " " for it in step.arguments[0])]
        if step.name != "act":
            return [room.id, *step.arguments]
        if step.arguments == ["illegal"]:
            return [room.id, illegal_action(cast, actor, room)]
        action = next(filter(None, (legal_action(cast, it, room) for it in cast.players(room))), {})
        return [room.id, action | ({"padding": "x" * LONGEST_ACTION} if step.arguments == ["long"] else {})]

    async def _call_hub(self, step: Call, actor: Actor, arguments: list[str]) -> None:
        if (line := await self._line(actor, step)) is None:
            return
        if step.name == "enter":
            await self._cast.enter(line, arguments[0], step.cut)
            return
        if step.name == "exit":
            line.rooms.discard(arguments[0])
        line.in_lobby = {"watch_lobby": True, "unwatch_lobby": False}.get(step.name, line.in_lobby)
        await self._cast.hub(line, getattr(RoomsHub, step.name), *arguments, cut=step.cut)

    async def _play(self, step: Play) -> bool:
        """Returns False if a hand that was to be played out was not."""
        cast, timers = self._cast, self._timers
        if (room := self._room(step.room)) is None or room.hand == self._played_out.get(step.room, 0):
            return step.moves is not None
        players = [it for it in cast.players(room) if it.number not in step.away]
        for actor in players if room.status == "playing" else ():
            await be_in(cast, actor, room)
        hand, left, moved_at = room.hand, step.moves or math.inf, self._now()
        # Some moves need not wait for a seat that stands still. The end of the hand has to.
        patience = timers.bot_think_max + HARD_BOT_S if step.moves else timers.longest_absence
        # Server bots may be playing where nobody sees it.
        patience += 0 if players else MOST_UNSEEN_MOVES * timers.bot_think_max
        seen = None
        while left and not cast.over and self._now() - moved_at < patience:
            room = cast.rooms.get(room.id)
            if room is None or (room.hand, room.status) != (hand, "playing"):
                if step.moves is None:
                    self._played_out[step.room] = hand
                return True
            if await make_move(cast, room, players):
                left, moved_at = left - 1, self._now()
                continue
            if seen != (
                seen := max((it.views[room.id].moves for it in players if room.id in it.views), default=0)
            ):
                moved_at = self._now()
            await self._let_time_pass(room)
        return step.moves is not None

    async def _await(self, step: Await) -> bool:
        who = None if step.takeover_of is None else self._cast.person(step.takeover_of).id

        def has_come(room: Room) -> bool:
            if who is None:
                return room.hand > self._played_out.get(step.room, 0)
            return any(it.bot for it in room.seat_list if it.profile_id == who)

        timer = self._timers.next_hand if who is None else self._timers.grace
        return await self._wait(step.room, has_come, timer + self._timers.poll + DELIVERY_S)

    async def _wait(self, number: int, has_come: Callable[[Room], bool], seconds: float) -> bool:
        until = self._now() + seconds
        while (room := self._room(number)) is not None and room.id in self._cast.rooms:
            if has_come(room) or room.status == "waiting" or self._now() > until or self._cast.over:
                return has_come(room)
            await self._let_time_pass(room)
        return False

    async def _let_time_pass(self, room: Room) -> None:
        if any(room.id in line.rooms and line.alive for it in self._cast.actors for line in it.lines):
            await asyncio.sleep(PACE_S)
        else:
            await asyncio.sleep(LOOK_S)
            await self._cast.find(room)

    async def _look_at_the_end(self) -> None:
        """Much that is wrong with a room shows only to somebody who reads it or comes into it."""
        cast = self._cast
        await cast.catch_up()
        for room in list(cast.rooms.values()):
            await cast.find(room)
            for actor in cast.players(cast.rooms.get(room.id, room))[:1]:
                await cast.enter(await cast.line_of(actor), room.id)
        await cast.catch_up()
