"""How much of a run has passed, and when it is over or no longer worth going on with."""

import math
from collections.abc import Collection
from typing import NamedTuple

from harness.base.meter import Family
from harness.formats.messages import Plan
from harness.master.updates import Left
from harness.verdict.tally import Tally

LONG_HAND_MOVES = 80
SLOW_MOVE_S = 0.25
NO_TABLE_S = 30.0
# One gap between arrivals in three million is longer than this many mean gaps.
LONGEST_GAP_IN_MEANS = 15


class _LastHand(NamedTuple):
    finished: int
    lost: int
    at_s: float


class Ending:
    def __init__(self, plan: Plan, tally: Tally, allowed: Collection[str]) -> None:
        self._scenario, self._recovery_s = plan.scenario, plan.recovery_s
        self._tally, self._allowed = tally, allowed
        self._last_hand = _LastHand(0, 0, 0.0)
        self._table_seen_at_s = 0.0
        self._no_table_s = NO_TABLE_S
        if rate := plan.scenario.arrivals:
            lowest = rate * min([1.0, *(stage.load for stage in plan.scenario.stages)])
            self._no_table_s += plan.scenario.ramp + LONGEST_GAP_IN_MEANS * plan.engines / lowest

    @property
    def _finished(self) -> int:
        return self._tally.all.value(Family.HANDS, "finished")

    def share(self, elapsed_s: float) -> float:
        dealt = self._finished + self._tally.tables["playing"] / 2
        return max(
            elapsed_s / (self._scenario.duration or math.inf), dealt / (self._scenario.hands or math.inf)
        )

    def left(self, elapsed_s: float) -> Left:
        duration, finished = self._scenario.duration, self._finished
        by_time = None if duration is None else max(0.0, duration - elapsed_s)
        if self._scenario.hands is None:
            return Left(by_time)
        hands = max(0, self._scenario.hands - finished)
        by_pace = elapsed_s * hands / finished if finished else None
        if by_time is not None and (by_pace is None or by_time <= by_pace):
            return Left(by_time)
        return Left(by_pace, hands)

    def is_over(self, elapsed_s: float, deploys_done: int, deploys_left: int) -> bool:
        if self._finished >= (self._scenario.hands or math.inf):
            return True
        overtime = elapsed_s - (self._scenario.duration or math.inf)
        # Deploys that are behind their schedule lengthen the run, for as long as there are hands to meet.
        waits = deploys_left and (self._tally.tables["playing"] or overtime < self._recovery_s)
        return overtime >= 0 and not (waits and overtime < self._recovery_s * (1 + deploys_done))

    def why_give_up(self, elapsed_s: float, deploying: bool) -> str | None:
        """A broken server must not keep a run going for ever."""
        tally, scenario = self._tally, self._scenario
        lost = tally.all.value(Family.TABLES, "lost")
        if self._finished > self._last_hand.finished or deploying:
            self._last_hand = _LastHand(self._finished, lost, elapsed_s)
        if scenario.endless:
            return None
        if tally.tables or not scenario.hands or scenario.duration:
            self._table_seen_at_s = elapsed_s
        if elapsed_s - self._table_seen_at_s > self._no_table_s:
            # The last hands can be left with an engine of which Locust no longer wants any table.
            return f"hands were still to be played, and no table had been open for {self._no_table_s:.0f} s"
        if lost - self._last_hand.lost >= 2 * scenario.tables:
            return "every table and its replacement were lost, with no hand finished meanwhile"
        waited = elapsed_s - self._last_hand.at_s
        patience = self._recovery_s + LONG_HAND_MOVES * (scenario.think[1] + SLOW_MOVE_S)
        broken = tally.all.labels(Family.VIOLATIONS).keys() - self._allowed
        if (broken or tally.doubts) and waited > patience:
            return f"it could no longer pass, and no hand had finished for {waited:.0f} s"
        return None
