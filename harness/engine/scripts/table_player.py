"""Plays a script that has a table: its bots play as in a run, and the steps disturb them."""

import asyncio
import math
from collections import defaultdict
from collections.abc import Callable, Coroutine
from typing import Any

from harness.behaviours import BEHAVIOURS
from harness.behaviours.behaviour import Behaviour
from harness.behaviours.context import Hand, Moment
from harness.engine import lifecycle
from harness.engine.aim import HURRIED_THINK_S
from harness.engine.behaviour_runner import BehaviourCounts, BehaviourRunner
from harness.engine.lobby import LobbyBots
from harness.engine.player import Player
from harness.engine.scripts.attempts import LEAVING_S, Attempt, Attempts, Missed, status_of
from harness.engine.scripts.walk_player import pause_scale
from harness.engine.seating import Seating
from harness.engine.services import Stage
from harness.engine.table import Table
from harness.engine.users_behaviours import guarded
from harness.formats.script import AnyStep, Behave, Deploy, Pause, Play, Script
from harness.formats.summary import BehaviourCount
from harness.judge.observations import Phase
from harness.judge.tolerances import DELIVERY_S

# Only this many moves before a disturbance are made at the story's pace. The rest just lead up to them.
MOVES_AT_PACE = 4
MOST_TRIES_OF_A_BEHAVIOUR = 3
LOOK_S = 0.05
# A deploy cannot be timed more finely than this, since it waits for the other tables. So one that comes this
# soon after a behaviour's end counts as during it; otherwise a blip could never be staged with its deploy.
JUST_ENDED_S = 0.5


class _OnCue(BehaviourRunner):
    """It draws nothing, and starts the behaviour that is due."""

    def __init__(self, table: Table) -> None:
        self.counts: BehaviourCounts = defaultdict(BehaviourCount)
        super().__init__(table, self.counts)
        self.due: Behave | None = None
        self.stays_between = False  # the table does not ask for its next hand
        self.is_between = False
        self.counts_until = math.inf  # a later deploy did not come during the latest behaviour

    def takes_turn(self, player: Player) -> bool:
        table, due = self._table, self.due
        if due is None or self.running is not None or player.view is self._last_view or not table.all_seated:
            return False
        if due.by_host != (player is table.host) and len(table.players) > 1:
            return False
        player.hold()
        self.start(due, player)
        return True

    def start(self, step: Behave, player: Player) -> None:
        self.due, self.running, services = None, BEHAVIOURS[step.name], self._table.services
        if step.name in services.observers.setup.users_behaviours:
            self.running = guarded(self.running, services)
        self.counts_until = math.inf
        self._task = services.tasks.spawn(self._perform_step(self.running, player, step))
        self._table.changed()

    async def _perform_step(self, behaviour: Behaviour, player: Player, step: Behave) -> None:
        count = self.counts[step.name]
        done = count.done
        await self._perform(behaviour, player, Moment(step.moment), step.seed)
        self.counts_until = self._table.now() + JUST_ENDED_S * (count.done > done or step.may_be_skipped)

    async def between_hands(self) -> None:
        table, self.is_between = self._table, True
        table.changed()
        try:
            await table.until(lambda: not self.stays_between or table.hands or table.retiring)
            await self.wait_until_done()
        finally:
            self.is_between = False


async def play_table(attempts: Attempts, attempt: Attempt, script: Script) -> None:
    assert script.table is not None
    services = attempt.services
    lobby = LobbyBots(services)
    beside = script.beside and lobby.start_one(script.beside, attempt.number)
    table = attempt.table = Table(services, str(attempt.number), script.table, defaultdict(BehaviourCount))
    runner = table.behaviours = _OnCue(table)
    playing = services.tasks.spawn(_live(table, Seating(lobby)))
    following = services.tasks.spawn(_Player(attempts, attempt, script, table, runner).follow())
    try:
        while not (following.done() or playing.done() or attempt.missed or attempt.broke(script.check)):
            await asyncio.sleep(LOOK_S)
        if table.lost is not None:
            attempt.miss(f"the table was lost: {table.lost.reason}")
        elif not following.done():
            attempt.miss("the table ended before its script did")
    finally:
        following.cancel()
        services.progress.stage = Stage.CUT_SHORT
        # The table's own task takes its bots out of the room.
        if not table.leaving:
            playing.cancel()
        await asyncio.wait([playing], timeout=LEAVING_S)
        playing.cancel()
        await lobby.finish(LEAVING_S / 2)
        if beside and not beside.done():
            attempt.miss(f"its {script.beside} bot did not get through")


async def _live(table: Table, seating: Seating) -> None:
    await lifecycle.play(table, seating)


class _Player:
    def __init__(
        self, attempts: Attempts, attempt: Attempt, script: Script, table: Table, runner: _OnCue
    ) -> None:
        self._attempts, self._attempt, self._script = attempts, attempt, script
        self._table, self._runner = table, runner
        self._scale = pause_scale(script.timers, table.timers)
        self._think = table.think
        self._played_out: Hand | None = None
        self._until_deploy: Behave | None = None  # the behaviour that the next deploy must come in
        self._ended_too_soon: Behave | None = None

    async def follow(self) -> None:
        table, steps = self._table, self._script.steps
        try:
            for place, step in enumerate(steps):
                self._stay_between(steps[place + isinstance(step, Play) :])
                match step:
                    case Play():
                        await self._play(step)
                    case Pause() if self._until_deploy is not None:
                        await self._pause_in(self._until_deploy, step.seconds)
                    case Pause():
                        await table.until(lambda: False, step.seconds * min(1.0, self._scale))
                    case Behave():
                        await self._behave(step)
                    case Deploy():
                        await self._deploy(step)
            await self._see_it_through()
            # Such a try is played to its end, since the deploy alone may break the check.
            if self._ended_too_soon is not None:
                raise Missed(f"{self._ended_too_soon.name} had ended before the deploy")
        except Missed as missed:
            self._attempt.miss(str(missed))

    def _stay_between(self, coming: list[AnyStep]) -> None:
        """A table that rests by its kind has calls of its own to make first."""
        step = next((it for it in coming if not isinstance(it, Pause)), None)
        behaves = isinstance(step, Behave) and step.moment == Moment.BETWEEN_HANDS.value
        deployed = isinstance(step, Deploy) and step.meets == "between" and not self._table.kind.rests
        self._runner.stays_between = behaves or deployed
        self._table.changed()

    async def _hurried(self, until: Callable[[], object], at_once: bool = False) -> None:
        """With `at_once`, a player who is already thinking is hurried too."""
        table = self._table
        table.think = (min(self._think[0], HURRIED_THINK_S[0]), min(self._think[1], HURRIED_THINK_S[1]))
        try:
            for player in list(table.players) if at_once else ():
                player.hurry()
            await table.until(until)
        finally:
            table.think = self._think

    async def _play(self, step: Play) -> None:
        """Moves that a shorter hand has no room for are made in the next."""
        table = self._table
        if step.moves is None:
            await self._hurried(lambda: table.hand is not self._played_out and status_of(table) == "between")
            self._played_out = table.hand
            return
        made, hand, counted = 0, table.hand, max(table.hand.moves, 0) if table.hand else 0

        def moves() -> int:
            nonlocal made, hand, counted
            if table.hand is not hand:
                hand, counted = table.hand, 0
            if hand is not None and hand.moves > counted:
                made, counted = made + hand.moves - counted, hand.moves
            return made

        await self._hurried(lambda: moves() >= (step.moves or 0) - MOVES_AT_PACE)
        await table.until(lambda: moves() >= (step.moves or 0))

    async def _behave(self, step: Behave) -> None:
        table, runner = self._table, self._runner
        self._until_deploy, count = step if step.until_deploy else None, runner.counts[step.name]
        for _ in range(MOST_TRIES_OF_A_BEHAVIOUR):
            done = count.done
            await self._start(step, with_the_others=step.until_deploy)
            if step.until_deploy:
                return
            await table.until(lambda: runner.running is None)
            if count.done > done or step.may_be_skipped:
                return
        raise Missed(f"{step.name} could not be done: {count.skipped[-1].reason}")

    async def _start(self, step: Behave, with_the_others: bool) -> None:
        table, runner = self._table, self._runner
        if between := step.moment == Moment.BETWEEN_HANDS.value:
            runner.stays_between = True
            await self._hurried(lambda: runner.is_between and not table.hands and table.all_seated)
        if with_the_others:
            await self._held(self._attempts.meet(self._attempt))
        if between:
            guests = [it for it in table.players if it is not table.host]
            runner.start(step, table.host if step.by_host or not guests else table.rng.choice(guests))
        else:
            runner.due = step
            # The tables share the deploy, so each must come to the right player's turn at much the same time.
            if step.until_deploy:
                await self._hurried(lambda: runner.due is None, at_once=True)
            await table.until(lambda: runner.due is None)

    async def _pause_in(self, step: Behave, seconds: float) -> None:
        """If the behaviour ends too soon here, it is done again with a pause that ends just before it."""
        table, runner = self._table, self._runner
        if (timed_by := BEHAVIOURS[step.name].timed_by) and (then := timed_by(self._script.timers)) > 0:
            seconds *= timed_by(table.timers) / then
        began = table.now()
        await table.until(lambda: runner.running is None, seconds)
        if JUST_ENDED_S < (took := table.now() - began) < seconds - JUST_ENDED_S:
            await self._start(step, with_the_others=False)
            began, seconds = table.now(), took - JUST_ENDED_S
            await table.until(lambda: runner.running is None, seconds)
        if table.now() - began >= seconds - JUST_ENDED_S:
            # It is ready, and would not be staged if it waited past its behaviour's end for slower tables.
            self._attempt.waits_until = lambda: runner.counts_until - JUST_ENDED_S / 2

    async def _held(self, meeting: Coroutine[Any, Any, None]) -> None:
        """No move is made while the other tables catch up, unless a behaviour has the players."""
        players = [] if self._runner.running else list(self._table.players)

        def release() -> None:
            while players:
                players.pop().release()

        for player in players:
            player.hold()
        self._attempts.on_strike[self._attempt] = release
        try:
            await meeting
        finally:
            release()

    async def _deploy(self, step: Deploy) -> None:
        table, attempt = self._table, self._attempt
        if step.aimed:
            attempt.holds_last_action = False
            table.services.deploys.aiming.begin(1, [table])
            await table.until(lambda: attempt.holds_last_action)
        elif self._runner.running is None:
            await self._hurried(lambda: table.phase is not Phase.OPENING and self._is_ready_for(step))
        await self._held(self._attempts.meet(attempt, step))
        during, self._until_deploy, attempt.waits_until = self._until_deploy, None, lambda: math.inf
        began = attempt.observers.latest_deploy
        if during and began and began.at > self._runner.counts_until:
            self._ended_too_soon = during
        await table.until(lambda: table.all_seated and self._runner.running is None)

    def _is_ready_for(self, step: Deploy) -> bool:
        table = self._table
        return step.meets in (None, status_of(table)) and not (
            table.hand and table.hand_is_live and table.hand.over
        )

    async def _see_it_through(self) -> None:
        """With other cards, what went wrong may show only later in the hand, or in its audit."""
        table = self._table
        self._runner.stays_between = not table.kind.rests
        if table.hand is not None and (number := table.hand.number) > table.last_audited:
            await self._hurried(lambda: table.last_audited >= number)
        await table.until(lambda: table.all_seated)
        await table.until(lambda: False, DELIVERY_S / 3)
