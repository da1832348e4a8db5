"""Random sequences for `explore`: a short walk in one room, with a walker's operations and a few more."""

import itertools
import math
from collections import Counter
from collections.abc import Iterable

from botclients.rooms import Room, RoomsApi, RoomsHub
from botclients.rooms.codes import REACTIONS
from harness.engine.scripts.attempts import Attempt, Attempts, Missed
from harness.engine.scripts.casting import ScriptCast, cast_for
from harness.engine.walker.calls import ACCOUNT_CALLS, HUB_CALLS, REST_CALLS
from harness.engine.walker.cast import Actor, Cast, limits_are_raised
from harness.engine.walker.choosing import Chooser
from harness.engine.walker.family_routines import FAMILY_ROUTINES
from harness.engine.walker.family_scene import Scene, Spoilt
from harness.engine.walker.moves import be_in, illegal_action
from harness.engine.walker.tries import Try
from harness.engine.walker.walk import LIMITED_EVERY_S, Walk
from harness.engine.walker.walkers import PROFILES, PROFILES_BESIDE_ACCOUNTS
from harness.engine.walker.writer import Entry
from harness.formats.script import ACCOUNTS, AnyStep, Await, Call, Deploy, HangUp, Play
from harness.judge.room.blame import MODELS_CHECKS

STATUSES = ("waiting", "playing", "between", "closed")
CHANGES_BEFORE_A_DEPLOY = 4
# Between hands a room has the most that can be changed, and a finished hand besides.
_AT_A_DEPLOY = (
    "between",
    "playing",
    "between",
    "waiting",
    "between",
    "playing",
    "between",
    "closed",
    "waiting",
)
DISPOSABLE_SHARE = 0.25
Pair = tuple[str, str]  # an operation, and the status of the room

_NOT_CALLS: dict[str, tuple[str, ...]] = {
    "hang up": STATUSES,
    "cut and resume": STATUSES,
    "impersonate": STATUSES,
    "play": ("playing",),
    "takeover": ("playing",),
    "countdown": ("between",),
}
_BY_ANYBODY = ("join", "watch", "leave", "act", "next", "exit", "hang up", "react", "switch", "invite")


async def _act_illegally(cast: Cast, actor: Actor, room: Room) -> None:
    line, action = await cast.line_of(actor, room.id), illegal_action(cast, actor, room)
    await cast.hub(line, RoomsHub.act, room.id, action, arguments=["illegal"])


async def _call_across_a_cut(cast: Cast, actor: Actor, room: Room) -> None:
    """Its line is the only one that can resume. It is closed again, since a silent one stalls its room."""
    if (line := await cast.connect(actor, stateful=True)) is None:
        return
    method, arguments = cast.rng.choice(((RoomsHub.enter, ()), (RoomsHub.react, REACTIONS[:1])))
    await cast.hub(line, method, room.id, *arguments, cut=True)
    await cast.hang_up(actor, line)


MORE_TRIES = (Try("illegal action", _act_illegally, 1.5), Try("cut", _call_across_a_cut, ends_waits=True))


def possible_pairs(deploys: bool, accounts: bool = False) -> set[Pair]:
    calls = REST_CALLS | HUB_CALLS | (ACCOUNT_CALLS if accounts else set())
    operations = dict.fromkeys(calls, STATUSES) | _NOT_CALLS
    operations |= {"restart": STATUSES} if deploys else {}
    return {(name, status) for name, statuses in operations.items() for status in statuses}


def _operation(step: AnyStep) -> str | None:
    match step:
        case Call():
            return "impersonate" if step.role else "cut and resume" if step.cut else step.name
        case Await():
            return "countdown" if step.takeover_of is None else "takeover"
    return {HangUp: "hang up", Play: "play", Deploy: "restart"}.get(type(step))


def pairs_in(entries: Iterable[Entry]) -> Counter[Pair]:
    return Counter((name, it.status) for it in entries if (name := _operation(it.step)) and it.status)


class Sequences:
    """What all the sequences of one search have in common, so that each tries what the others have not."""

    def __init__(self, attempts: Attempts, covered: Counter[Pair], accounts: bool = False) -> None:
        self._covered, self._accounts = covered, accounts
        self._attempts = attempts
        self._chooser = Chooser(MORE_TRIES, accounts)
        self._rng = attempts.services.rng("sequences", *["with accounts"] * accounts)
        # Chance would take too long over the rules of accounts, so each of their routines is a sequence too.
        self._routines = list(FAMILY_ROUTINES) if accounts else []
        self._statuses = itertools.cycle(_AT_A_DEPLOY)
        self._signed_up_at = self._looked_up_at = -math.inf

    async def play(self, attempt: Attempt, deploy: Deploy | None) -> None:
        """Its pairs count as covered only if the model followed it to its end."""
        wanted = next(self._statuses) if deploy else ""
        # The limits on signing up and on codes are left to the sequences without accounts.
        on_devices = (
            [False] * PROFILES_BESIDE_ACCOUNTS
            if self._accounts
            else [False] * PROFILES + [True] * self._may_sign_up()
        )
        async with cast_for(attempt, on_devices, ACCOUNTS if self._accounts else ()) as cast:
            sequence = _Sequence(cast, self._chooser, not self._accounts and self._may_look_up())
            await sequence.begin()
            if self._routines and deploy is None:
                await sequence.follow(self._routines.pop(0))
            else:
                await sequence.open_room()
                if deploy is not None:
                    await sequence.prepare_for_deploy(wanted)
                if deploy is not None and not cast.over:
                    await self._attempts.meet(attempt, deploy, cast.patience_s)
                    await sequence.come_back()
                await sequence.go_on(briefly=deploy is not None)
        for check in [it.check for it in attempt.evidence if it.check in MODELS_CHECKS]:
            attempt.miss(f"the room model goes no further once {check} has broken")
        if attempt.missed is None:
            self._covered.update(pairs_in(cast.writer.entries))

    def _may_sign_up(self) -> bool:
        now, raised = self._attempts.now(), limits_are_raised(self._attempts.services)
        if self._rng.random() >= DISPOSABLE_SHARE or not (
            raised or now > self._signed_up_at + LIMITED_EVERY_S
        ):
            return False
        self._signed_up_at = now
        return True

    def _may_look_up(self) -> bool:
        """Under the platform's limit a walk looks up a code every 30 s, and a sequence is shorter."""
        if may := self._attempts.now() > self._looked_up_at + LIMITED_EVERY_S / 6:
            self._looked_up_at = self._attempts.now()
        return may


class _Sequence(Walk):
    _cast: ScriptCast

    def __init__(self, cast: ScriptCast, chooser: Chooser, may_look_up: bool) -> None:
        super().__init__(cast, chooser)
        self._room_id = ""
        self._tries = 1  # A walk's first try is a reading of the room.
        if may_look_up:
            self._limited_at = -math.inf

    @property
    def _room(self) -> Room | None:
        return None if self._cast.over else self._cast.rooms.get(self._room_id)

    async def begin(self) -> None:
        cast = self._cast
        # The model judges a player's statistics by how they change.
        for actor in cast.actors:
            await cast.rest(actor, RoomsApi.stats, cast.game.id)
        cast.writer.entries.clear()
        cast.writer.tells_all = True

    async def follow(self, routine: str) -> None:
        try:
            await FAMILY_ROUTINES[routine](Scene(self, self._cast))
        except Spoilt as spoilt:
            raise Missed(f"{routine}: {spoilt}") from spoilt
        await self.end()

    async def open_room(self) -> None:
        self._room_id = await self._open()
        if not self._room_id:
            raise Missed("its room could not be opened")
        await self._try_some(2, 8)

    async def prepare_for_deploy(self, wanted: str) -> None:
        """A restart can lose what was changed last, so each change comes before one, in each status."""
        await self._reach(wanted)
        for _ in range(CHANGES_BEFORE_A_DEPLOY):
            if room := self._room:
                await self._change(room)
        await self._cast.catch_up()

    async def _reach(self, wanted: str) -> None:
        cast = self._cast
        if room := self._room:
            await self._gather(room)
        if wanted in ("playing", "between") and (room := self._room):
            await cast.rest(cast.host(room), RoomsApi.start, room.id)
            await self._try_some(0, 4)
        if wanted == "between" and (room := self._room) and room.status == "playing":
            await self.play_out(room, cast.players(room))
        if wanted == "closed":
            await self._close(self._room_id)

    async def _change(self, room: Room) -> None:
        cast, rng = self._cast, self._rng
        by_host = ("change", "seat") if room.status != "playing" else ()
        changes = [
            it
            for it in self._chooser.tries
            if it.hosts in by_host or (it.name in _BY_ANYBODY and not it.anywhere)
        ]
        change = self._least_tried(changes, room.status)
        others = cast.actors if change.name in ("join", "watch") else cast.players(room) or cast.actors
        await change.run(cast, cast.host(room) if change.hosts else rng.choice(others), room)

    async def come_back(self) -> None:
        await self._look_after_deploy()
        if room := self._room:
            for actor in self._cast.players(room):
                await be_in(self._cast, actor, room)

    async def go_on(self, briefly: bool) -> None:
        """While the others of its round would have to wait for it, it waits for no timer."""
        self._waited = math.inf if briefly else 0.0
        if not briefly:
            await self._reach(self._rng.choice(("waiting", "playing", "between")))
        for _ in range(0 if briefly else self._rng.randint(2, 4)):
            if room := self._room:
                await self._move_on(room)
            await self._try_some(3, 8)
        await self._try_some(2, 6)
        await self.end()
        await self._try_some(1, 4)
        await self._cast.catch_up()

    async def _try_some(self, fewest: int, most: int) -> None:
        for _ in range(self._rng.randint(fewest, most)):
            await self._try(self._room_id)
        await self._try_aside()

    async def _try_aside(self) -> None:
        """A walker makes the calls that do not depend on a room too seldom for them to meet each status."""
        cast = self._cast
        room = self._room or next((it for it in cast.closed if it.id == self._room_id), None)
        if room is not None and not cast.over:
            it = self._least_tried(
                [it for it in self._chooser.tries if it.anywhere], room.status if self._room else "closed"
            )
            actor = self._rng.choice([it for it in cast.actors if not it.disposable])
            # The second turn at the lobby ends the watching that the first began.
            for _ in range(1 + (it.name == "lobby")):
                await it.run(cast, actor, room)

    def _least_tried(self, among: list[Try], status: str) -> Try:
        named = {f"{it.name} while {status}": it for it in among}
        return named[self._chooser.least_tried(*self._rng.sample(list(named), len(named)))]
