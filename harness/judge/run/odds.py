"""Tests that may be looked at after every hand.

Each hand gives a test a likelihood ratio: a number that is at least 0, and whose mean is at most 1 if the
server is honest, whatever came before. By Ville's inequality the product of such numbers ever reaches 1/r in
at most the share r of honest runs, however long they are. So r is the test's false-alarm rate.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Alarm(NamedTuple):
    words: str
    seen: object = None


class Odds:
    """The odds against an honest server, averaged over some guesses at how strong its fault is."""

    __slots__ = ("_limit", "_logs", "hands")

    def __init__(self, false_alarms: float) -> None:
        self.hands = 0
        self._limit = 1 / false_alarms
        self._logs: list[float] = []

    def add(self, ratios: Sequence[float]) -> bool:
        """Takes one hand's ratio under each guess. Returns whether the odds have reached the limit."""
        self.hands += 1
        logs = self._logs or [0.0] * len(ratios)
        self._logs = [log + math.log(ratio) for log, ratio in zip(logs, ratios, strict=True)]
        enough = self._limit * len(ratios)
        return max(self._logs) >= math.log(enough) or sum(map(math.exp, self._logs)) >= enough


def guessed(right: bool, chance: float) -> float:
    """The ratio for a guess that is right by accident with at most this chance."""
    return 1 / chance if right else 0.0


def small(p_value: float) -> float:
    """The ratio for a figure that is this small or smaller with at most this chance."""
    return 0.5 / math.sqrt(min(p_value, 1.0))


def in_a_share(ratio: float, share: float) -> float:
    """The ratio for a fault that shows in only this share of the hands."""
    return 1 - share + share * ratio
