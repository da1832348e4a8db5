"""Plays random sequences until one breaks a check, and then shrinks that one."""

import asyncio
import itertools
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import partial

from msgspec.structs import replace

from harness.engine.clock import TICK_S
from harness.engine.scripts.attempts import Attempt, Attempts
from harness.engine.scripts.repeating import play
from harness.engine.scripts.sequences import Pair, Sequences
from harness.engine.scripts.shrinking import Shrinker, Steps, renumbered
from harness.engine.walker.cast import limits_are_raised
from harness.formats.evidence import Evidence
from harness.formats.script import Deploy, Script, accounts_in
from harness.judge.excuses import AFTER_DEPLOY_S, LOADING_S, loading_until

SEQUENCES_AT_ONCE = 4
SCRIPTS_AT_ONCE = 8
# Each takes up to two accounts, which the platform is slow to make and to erase.
SCRIPTS_WITH_ACCOUNTS = 2
# For a while after a deploy no timer is judged, so stretches with deploys and without them take turns.
STRETCH_S = 2.5 * LOADING_S
# Once a smaller script has broken the check, those that are still playing have this long.
AFTER_FIRST_S = 1.0
SHRINKING_ABSENCES = 12  # how long shrinking may take, in the target's longest absences


class Exploring:
    """Its findings hold at any time, so it can be stopped."""

    def __init__(self, allowed: Collection[str], keep: Callable[[Attempt], None]) -> None:
        """`keep` is given each sequence that broke a check."""
        self.followed = 0
        self.not_followed: Counter[str] = Counter()  # by why
        self.allowed_broke: Counter[str] = Counter()
        self.covered: Counter[Pair] = Counter()
        self.ran: Counter[str] = Counter()  # how often each check did
        self.found: Evidence | None = None
        self.shrinker: Shrinker | None = None
        self._allowed, self._keep = allowed, keep
        self._script: Script | None = None
        self._messages: dict[int, tuple[Steps, str]] = {}  # of the scripts that broke the check again

    @property
    def script(self) -> Script | None:
        """The smallest so far."""
        if self._script is None or self.shrinker is None:
            return self._script
        steps = self.shrinker.steps
        _, message = self._messages.get(id(steps), (steps, self._script.message))
        return replace(self._script, steps=renumbered(steps), message=message)

    async def search(self, attempts: Attempts, seconds: float, kinds: Sequence[str]) -> None:
        """`kinds` are those of the deploys that can be made."""
        plain, until = Sequences(attempts, self.covered), attempts.now() + seconds
        # One sequence with accounts plays beside the others, so that it takes no time from them.
        beside = [Sequences(attempts, self.covered, accounts=True)] if attempts.services.families else []

        def goes_on(deadline: float) -> bool:
            return attempts.now() < min(deadline, until) and self.found is None and attempts.failure is None

        async def one(sequences: Sequences, deploy: Deploy | None) -> None:
            self._count(await attempts.run(partial(sequences.play, deploy=deploy)))

        async def one_after_another(sequences: Sequences, deadline: float) -> None:
            while goes_on(deadline):
                await one(sequences, None)

        async def end_in_time() -> None:
            while goes_on(until) and not any(self._breaking(it) for it in attempts.live):
                await asyncio.sleep(TICK_S)
            attempts.wind_down()

        ending, deploys = attempts.services.tasks.spawn(end_in_time()), itertools.cycle(kinds)
        try:
            while goes_on(until):
                deadline = attempts.now() + min(STRETCH_S, seconds / 2)
                while kinds and goes_on(deadline):
                    deploy = Deploy(kind=next(deploys))
                    await asyncio.gather(
                        *(one(it, deploy) for it in [plain] * 2 * SEQUENCES_AT_ONCE + beside)
                    )
                deadline = attempts.now() + STRETCH_S
                await asyncio.gather(
                    *(one_after_another(it, deadline) for it in [plain] * SEQUENCES_AT_ONCE + beside)
                )
        finally:
            ending.cancel()

    def _breaking(self, attempt: Attempt) -> Evidence | None:
        return next((it for it in attempt.evidence if it.check not in self._allowed), None)

    def _count(self, attempt: Attempt) -> None:
        self.ran.update(attempt.checked)
        self.allowed_broke.update({it.check for it in attempt.evidence if it.check in self._allowed})
        if (evidence := self._breaking(attempt)) is not None and self.found is None:
            self.found = evidence
            self._keep(attempt)
            if (story := evidence.story) is not None and story.steps and evidence.game:
                self._script = Script(
                    check=evidence.check,
                    message=evidence.message,
                    game=evidence.game,
                    timers=story.timers,
                    steps=story.steps,
                )
        elif evidence is None and attempt.missed is not None:
            self.not_followed[attempt.missed] += 1
        elif evidence is None:
            self.followed += 1

    async def shrink(self, attempts: Attempts) -> None:
        if (script := self._script) is None or attempts.failure is not None:
            return
        rounds = itertools.count()
        until = attempts.now() + SHRINKING_ABSENCES * script.timers.longest_absence

        async def trial(batch: Sequence[Steps]) -> list[Steps | None]:
            # What is forgiven after an earlier deploy must not hide the fault from a script without one.
            disturbances = attempts.services.observers.disturbances
            if not all(any(isinstance(step, Deploy) for step in it) for it in batch):
                excused_until = disturbances.server_returned_at + AFTER_DEPLOY_S
                if next(rounds) and not shrinker.broke_again:
                    excused_until = loading_until(disturbances)
                await asyncio.sleep(max(0.0, min(excused_until, until) - attempts.now()))
            playing = [asyncio.create_task(play(attempts, replace(script, steps=it), until)) for it in batch]
            stopping = attempts.services.tasks.spawn(stop_the_slow(playing))
            try:
                return [self._result(it, script.check) for it in await asyncio.gather(*playing)]
            finally:
                stopping.cancel()

        async def stop_the_slow(playing: list[asyncio.Task[Attempt]]) -> None:
            while not any(it.done() and it.result().broke(script.check) for it in playing):
                await asyncio.sleep(TICK_S)
            await asyncio.sleep(AFTER_FIRST_S)
            attempts.wind_down()

        sparing = accounts_in(script.steps) and not limits_are_raised(attempts.services)
        shrinker = self.shrinker = Shrinker(
            script.steps, trial, SCRIPTS_WITH_ACCOUNTS if sparing else SCRIPTS_AT_ONCE
        )
        await shrinker.run(lambda: attempts.now() < until and attempts.failure is None)

    def _result(self, attempt: Attempt, check: str) -> Steps | None:
        if (evidence := attempt.broke(check)) is None or evidence.story is None or not evidence.story.steps:
            return None if attempt.services.progress.ending else []
        steps = evidence.story.steps
        self._messages[id(steps)] = steps, evidence.message
        return steps
