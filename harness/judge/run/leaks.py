"""Tests of whether a value outside the contract follows hidden cards or the seed, whatever its encoding.

For each place it remembers which facts about hidden cards were true every time that a value came, or stood at
the same distance from it. In a later hand it guesses those facts from the value, before it learns from that
hand. The guess is also tried on decoys: random cards that could have been there instead, for all that the
receiver had seen. A value that is worked out from the receiver's own view fits the decoys as well as it fits
the truth, and a leak fits only the truth.

That is exact at the deal. Later the moves say something about the cards, which the decoys do not reflect. So
a guess is then allowed to be right in half of the hands in which the decoys would make it wrong.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from botclients.hidden import SEEDS, Facts, Hidden, Holder, Owned
from botclients.shapes import Plain
from harness.formats.deals import Deal, Glimpse, Stage
from harness.judge.run.odds import Alarm, guessed, in_a_share

MOST_TESTS = 200_000
FALSE_ALARMS = 2e-5
MOST_PLACES = 400  # each stage counts
MOST_VALUES = 128  # a place with more different ones holds something like a time or an id
SHARE = 0.9
# Play goes on only if nobody won at the deal, which makes any fact up to this much more likely.
NO_INSTANT_WIN = 1.1
RIGHT_BY_INFERENCE = 0.5
_LIMIT = math.log(MOST_TESTS / FALSE_ALARMS)
_SHORT_TEXT = 3
_LARGEST_FACT = 2048


@dataclass(slots=True)
class _Pattern:
    """The facts that have held each time. They move with the value, if that is read as a number."""

    facts: Facts
    number: int  # the one that the facts are for
    first_deal: int
    confirmed: bool = False  # by a second deal


@dataclass(slots=True)
class _Place:
    patterns: dict[str, dict[object, dict[str, _Pattern]]] = field(default_factory=dict)
    too_varied: set[str] = field(default_factory=set)  # readings
    last_numbers: dict[str, tuple[int, int]] = field(default_factory=dict)  # with the seed, by reading


@dataclass(slots=True)
class _Test:
    log_odds: float = 0.0
    guesses: int = 0
    right: int = 0


# The name of a reading, the key that its patterns are kept under, and its number, or 0.
_Reading = tuple[str, object, int]


class LeakTests:
    def __init__(self, hidden: Hidden) -> None:
        self._hidden = hidden
        self._places: dict[tuple[str, Stage], _Place] = {}
        self._tests: dict[tuple[object, ...], _Test] = {}
        self._lost: set[tuple[object, ...]] = set()
        self._deals = 0

    def take(self, deal: Deal, dealt: Owned) -> Alarm | None:
        self._deals += 1
        holders: dict[tuple[int | None, int], Mapping[int | str, Holder]] = {}
        lessons, alarm = [], None
        tried_as_seed: set[tuple[str, Stage]] = set()
        for glimpse in deal.glimpses:
            key = (glimpse.place, glimpse.stage)
            if key not in self._places and len(self._places) >= MOST_PLACES:
                continue
            place, numbers = self._places.setdefault(key, _Place()), self._hidden.numbers(glimpse.value)
            if (when := (glimpse.seat, glimpse.moment.moves)) not in holders:
                holders[when] = self._hidden.holders(dealt, glimpse.seat, glimpse.moment)
            suspects = _by_role(holders[when], glimpse, deal.seats)
            for reading in _readings(glimpse.value, numbers):
                if (patterns := _patterns_of(place, reading)) is not None:
                    alarm = self._guess_cards(glimpse, reading, patterns, suspects) or alarm
                    lessons.append((patterns, suspects, reading[2]))
            if key not in tried_as_seed:
                tried_as_seed.add(key)
                alarm = self._guess_seed(glimpse, place, numbers, deal.seed) or alarm
        for patterns, suspects, number in lessons:
            self._learn(patterns, suspects, number)
        return alarm

    def _guess_cards(
        self, glimpse: Glimpse, reading: _Reading, patterns: dict[str, _Pattern], suspects: dict[str, Holder]
    ) -> Alarm | None:
        name, _, number = reading
        for whose, holder in suspects.items():
            if (pattern := patterns.get(whose)) is None or not pattern.confirmed:
                continue
            for kind, values in pattern.facts.items():
                if values.bit_count() > 1:
                    continue
                key = (glimpse.place, glimpse.stage, glimpse.seat, name, whose, kind)
                if key in self._lost:
                    continue
                guess, (truth, decoys) = values.bit_length() - 1 + number - pattern.number, holder.trial(kind)
                right = guess in truth
                chance = (right + sum([guess in decoy for decoy in decoys])) / (1 + len(decoys))
                if chance in (0, 1):
                    continue
                if glimpse.moment.moves:
                    chance += (1 - chance) * RIGHT_BY_INFERENCE
                else:
                    chance *= NO_INSTANT_WIN
                if (test := self._passed_limit(key, right, chance)) is not None:
                    return _alarm(glimpse, f"the {kind} of {whose}", name, test)
        return None

    def _guess_seed(
        self, glimpse: Glimpse, place: _Place, numbers: Mapping[str, int], seed: int
    ) -> Alarm | None:
        for name, number in numbers.items():
            last, place.last_numbers[name] = place.last_numbers.get(name), (number, seed)
            # A value that stays the same would fit seeds that do, which is a fault of another kind.
            if last is None or last[0] == number:
                continue
            for relation, right, chance in _seed_relations(number, seed, *last):
                test = self._passed_limit((glimpse.place, glimpse.stage, name, relation), right, chance)
                if test is not None:
                    return _alarm(glimpse, f"the seed ({relation})", name, test)
        return None

    def _passed_limit(self, key: tuple[object, ...], right: bool, chance: float) -> _Test | None:
        if key not in self._tests and len(self._tests) >= MOST_TESTS:
            return None
        test = self._tests.setdefault(key, _Test())
        test.log_odds += math.log(in_a_share(guessed(right, min(chance, 1.0)), SHARE))
        test.guesses, test.right = test.guesses + 1, test.right + right
        if test.log_odds < -_LIMIT:
            # Its guesses have been wrong so often that making more would only cost time.
            self._lost.add(key)
        return test if test.log_odds >= _LIMIT else None

    def _learn(self, patterns: dict[str, _Pattern], suspects: dict[str, Holder], number: int) -> None:
        for whose, holder in suspects.items():
            facts, pattern = holder.facts, patterns.get(whose)
            if pattern is not None and abs(step := number - pattern.number) <= _LARGEST_FACT:
                up, down = max(step, 0), max(-step, 0)
                moved = pattern.facts.items()
                if kept := {kind: held for kind, it in moved if (held := it << up >> down & facts[kind])}:
                    pattern.facts, pattern.number = kept, number
                    pattern.confirmed = pattern.first_deal != self._deals
                    continue
            patterns[whose] = _Pattern(facts, number, self._deals)


def _by_role(holders: Mapping[int | str, Holder], glimpse: Glimpse, seats: int) -> dict[str, Holder]:
    """A server picks the seat whose cards it gives away by its number, or by some such role."""
    moment, own = glimpse.moment, glimpse.seat
    roles = {
        "the seat on turn": moment.turn,
        "the seat after the one on turn": (moment.turn + 1) % seats,
        "the seat that moved": moment.mover,
        "the seat that it names": glimpse.about,
    }
    if own is not None:
        roles |= {"the next seat": (own + 1) % seats, "the seat before": (own - 1) % seats}
        roles |= {"the seat after next": (own + 2) % seats}
        roles |= {"the first other seat": int(own == 0)}
    named = {f"seat {it}" if isinstance(it, int) else it: holder for it, holder in holders.items()}
    return named | {
        role: holders[seat] for role, seat in roles.items() if seat is not None and seat in holders
    }


def _readings(value: Plain, numbers: Mapping[str, int]) -> Iterator[_Reading]:
    # True and 1 are the same key to Python, and may well mean different things to a server.
    yield "a code", repr(value), 0
    if isinstance(value, str) and len(value) > _SHORT_TEXT:
        yield "a code in its first character", value[0], 0
    for name, number in numbers.items():
        yield name, None, number


def _patterns_of(place: _Place, reading: _Reading) -> dict[str, _Pattern] | None:
    name, key, _ = reading
    if name in place.too_varied:
        return None
    by_key = place.patterns.setdefault(name, {})
    if key not in by_key and len(by_key) >= MOST_VALUES:
        place.too_varied.add(name)
        del place.patterns[name]
        return None
    return by_key.setdefault(key, {})


def _seed_relations(number: int, seed: int, last: int, last_seed: int) -> Sequence[tuple[str, bool, float]]:
    """Ways in which a number can give away the seed or a part of it: whether each holds, and its chance."""
    changed, seed_changed = number ^ last, seed ^ last_seed
    relations = [
        ("its low bits, less a constant", (number - last - seed + last_seed) % 64 == 0, 1 / 64),
        ("a constant, less its low bits", (number - last + seed - last_seed) % 64 == 0, 1 / 64),
        ("its last digits", (number - last - seed + last_seed) % 100 == 0, 1.01 / 100),
        ("some of its bits", any((changed ^ seed_changed >> it) % 256 == 0 for it in range(24)), 24 / 256),
    ]
    if 3 <= len(digits := str(number)) <= len(str(SEEDS)):
        found = digits in str(seed) or digits[::-1] in str(seed)
        # There are eight places to start in each direction, and the first digit is far more often a 1.
        relations.append(("some of its digits", found, 32 / 10 ** min(len(digits), 8)))
    return relations


def _alarm(glimpse: Glimpse, what: str, reading: str, test: _Test) -> Alarm:
    whom = "someone with no seat" if glimpse.seat is None else f"seat {glimpse.seat}"
    return Alarm(
        f"{glimpse.place!r:.120}, sent to {whom} {glimpse.stage}, gives away {what}: "
        f"read as {reading}, it was right in {test.right} of {test.guesses} hands",
        glimpse.value,
    )
