"""Plays one script at a few tables, again and again, until its check breaks or the time is up."""

import asyncio
import math
from collections import Counter
from collections.abc import Callable
from functools import partial

from harness.base.meter import Family
from harness.engine.scripts.attempts import Attempt, Attempts
from harness.engine.scripts.table_player import play_table
from harness.engine.scripts.walk_player import play_walk
from harness.formats.script import Script
from harness.judge import CHECKS
from harness.judge.room.blame import MODELS_CHECKS

# These hold when nothing happens, so a try that goes well need never count them as run.
_HOLD_UNCOUNTED = ("refusal-explained", "connection-kept", "server-stays-up", "access")


async def play(attempts: Attempts, script: Script, until: float = math.inf) -> Attempt:
    player = play_walk if script.table is None else play_table
    return await attempts.run(partial(player, attempts, script=script), until)


def why_not_staged(attempt: Attempt, check: str) -> str | None:
    """For an attempt in which the check did not break: why that shows nothing, if it does not."""
    # A narrow check takes in one known fault, and leaves the others to be judged as before.
    if other := next((it for it in attempt.evidence if not CHECKS[it.check].narrow), None):
        return f"{other.check} broke first"
    # The room model judges every answer of a walk, and names the check only once one is wrong.
    uncounted = check in _HOLD_UNCOUNTED or (attempt.table is None and check in MODELS_CHECKS)
    if attempt.missed is None and not (uncounted or attempt.counted(Family.CHECKED, check)):
        return f"the situation that {check} judges did not come about"
    return attempt.missed


class Repeating:
    """Its counts hold at any time, so it can be stopped."""

    def __init__(self, script: Script, keep: Callable[[Attempt], None]) -> None:
        """`keep` is given each attempt that broke a check."""
        self.script = script
        self.broke = self.held = 0
        self.not_staged: Counter[str] = Counter()  # by why
        self.others: Counter[str] = Counter()  # attempts, by the other checks that broke in them
        self.messages: list[str] = []  # of the first violations
        self._keep = keep

    async def run(self, attempts: Attempts, tables: int, seconds: float, enough: float = math.inf) -> None:
        """It also ends after `enough` tries."""
        until, took = attempts.now() + seconds, 0.0
        while not self.broke and self.held + self.not_staged.total() < enough and attempts.failure is None:
            # A round that has no time to end would only be cut off.
            if (began := attempts.now()) + took >= until:
                break
            for attempt in await asyncio.gather(*(play(attempts, self.script, until) for _ in range(tables))):
                self._count(attempt)
            took = attempts.now() - began

    def _count(self, attempt: Attempt) -> None:
        check = self.script.check
        self.others.update({it.check for it in attempt.evidence} - {check})
        if attempt.evidence:
            self._keep(attempt)
        if (evidence := attempt.broke(check)) is not None:
            self.broke += 1
            self.messages.append(evidence.message)
        elif (why := why_not_staged(attempt, check)) is not None:
            self.not_staged[why] += 1
        else:
            self.held += 1
