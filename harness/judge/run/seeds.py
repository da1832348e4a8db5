"""Tests of whether seeds can be foretold. The platform draws each one anew, uniformly below 2**31.

Each test guesses at a seed from what was known before its deal, and knows how often the guess would be right
by chance.
"""

import math
import re
from bisect import bisect_left, insort
from collections import defaultdict, deque
from collections.abc import Iterator

from botclients.hidden import SEEDS
from harness.formats.deals import Deal
from harness.judge.run.odds import Alarm, Odds, guessed, in_a_share, small

MOST_TESTS = 20
FALSE_ALARMS = 4e-5
SHARES = (0.9, 0.3, 0.03, 0.003)
# Past this many, the seeds and rooms that are remembered are dropped and gathered anew.
MOST_REMEMBERED = 50_000
_PRIME = SEEDS - 1
_TICKS_A_SECOND = {"microseconds": 10**6, "tenths of a microsecond": 10**7, "nanoseconds": 10**9}
_ID_DIGITS = re.compile(r"[0-9a-fA-F]{8}")

_Ratios = Iterator[tuple[str, float]]


class SeedTests:
    def __init__(self) -> None:
        self._odds: defaultdict[str, Odds] = defaultdict(lambda: Odds(FALSE_ALARMS / MOST_TESTS))
        self._recent: deque[tuple[str, int, int]] = deque(maxlen=12)
        self._first: int | None = None
        self._changed_bits = 0
        self._by_engine: dict[int, Deal] = {}
        self._points: defaultdict[str, deque[tuple[int, int]]] = defaultdict(lambda: deque(maxlen=2))
        self._sorted: list[int] = []
        self._by_room: dict[str, Deal] = {}
        self._steps: set[int] = set()

    def take(self, deal: Deal) -> Alarm | None:
        if len(self._sorted) >= MOST_REMEMBERED:
            self._sorted, self._by_room, self._steps = [], {}, set()
        seed, alarm = deal.seed % SEEDS, None
        self._recent.append((deal.room, deal.hand, deal.seed))
        for words, ratio in [*self._crowding(seed), *self._bits(seed), *self._sequences(deal, seed)]:
            odds = self._odds[words]
            if odds.add([in_a_share(ratio, share) for share in SHARES]) and alarm is None:
                latest = [{"room": room, "hand": hand, "seed": it} for room, hand, it in self._recent]
                alarm = Alarm(words, latest)
        assert len(self._odds) <= MOST_TESTS
        insort(self._sorted, seed)
        self._by_engine[deal.engine] = self._by_room[deal.room] = deal
        return alarm

    def has_met(self, seed: int) -> bool:
        at = bisect_left(self._sorted, seed % SEEDS)
        return self._sorted[at : at + 1] == [seed % SEEDS]

    def _crowding(self, seed: int) -> _Ratios:
        if known := len(self._sorted):
            at = bisect_left(self._sorted, seed)
            gap = min(abs(seed - other) for other in self._sorted[max(at - 1, 0) : at + 1])
            yield "seeds repeat", guessed(gap == 0, known / SEEDS)
            yield "seeds lie close to earlier ones", small(known * (2 * gap + 1) / SEEDS)

    def _bits(self, seed: int) -> _Ratios:
        if self._first is None:
            self._first = seed
            return
        fixed, changed = (SEEDS - 1) & ~self._changed_bits, seed ^ self._first
        self._changed_bits |= changed
        # Each bit has its own ratio, or the bits that change early would hide one that never does.
        ratio = math.prod(1.5 if not changed >> bit & 1 else 0.5 for bit in range(31) if fixed >> bit & 1)
        yield "some bits of the seeds never change", ratio

    def _sequences(self, deal: Deal, seed: int) -> _Ratios:
        if (last := self._by_engine.get(deal.engine)) is not None:
            yield "each seed is close to the one before", _near(seed, last.seed)
            yield from self._formula("the one before", last.seed, seed)
            for unit, ticks in _TICKS_A_SECOND.items():
                expected = last.seed + round((deal.dealt_at - last.dealt_at) * ticks)
                yield f"seeds follow a clock in {unit}", _near(seed, expected)
        if (last := self._by_room.get(deal.room)) is not None:
            yield "each seed is close to the room's last", _near(seed, last.seed)
            yield from self._formula("the room's last", last.seed, seed)
            steps = {(seed - last.seed) % SEEDS, SEEDS + (seed ^ last.seed) % SEEDS}
            if known := len(self._steps):
                repeated = not steps.isdisjoint(self._steps)
                yield "rooms go from seed to seed by the same steps", guessed(repeated, known / SEEDS)
            self._steps |= steps
        elif deal.hand == 1:
            if deal.code.isdecimal():
                yield from self._formula("the room's code", int(deal.code), seed)
            if digits := _ID_DIGITS.match(deal.room):
                yield "a room's first seed is close to the start of its id", _near(seed, int(digits[0], 16))

    def _formula(self, source: str, number: int, seed: int) -> _Ratios:
        """Whether seed = a * number + b, for the a and b that the last two hands would give."""
        points = self._points[source]
        if len(points) == 2:
            (x0, y0), (x1, y1) = points
            off = (x1 - x0) * (seed - y0) - (number - x0) * (y1 - y0)
            for modulus in (SEEDS, _PRIME):
                fitting = math.gcd(x1 - x0, modulus) * math.ceil(SEEDS / modulus)
                words = f"each seed is a linear function of {source}, modulo {modulus}"
                yield words, guessed(off % modulus == 0, min(fitting / SEEDS, 1.0))
        points.append((number, seed))


def _near(seed: int, expected: int) -> float:
    gap = min((seed - expected) % SEEDS, (expected - seed) % SEEDS)
    return small((2 * gap + 1) / SEEDS)
