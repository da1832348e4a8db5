"""Groups a check's violations by the circumstance that they share, where chance would not give that.

The test is Fisher's exact one, one-sided. It sets the violations that came apart against the occasions of the
same kind on which nothing broke.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache

from harness.formats.causes import Broke, Circumstance, Held, Occasion, Shared, Situation

# The chance that any circumstance is named for violations which come regardless of circumstances.
FALSE_NAMINGS = 0.001
# In a long run a slight excess is beyond chance too, and it would point to no cause.
LEAST_SHARE = 0.5
LEAST_RATIO = 3.0
LEAST_OF_A_CALL = 3
MOST_GROUPS = 4
MOST_SHARED = 2
MOST_SITUATIONS = 300  # of one check


@dataclass
class Group:
    times: int
    situations: set[Situation]
    shared: list[Shared]
    call: str | None = None


def fisher(hits: int, trials: int, others_with: int, others: int) -> float:
    """The chance of this many hits or more, if the trials are like the others."""

    def log_choose(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    everything, with_it, chance = trials + others, hits + others_with, 0.0
    for k in range(hits, min(trials, with_it) + 1):
        ways = log_choose(with_it, k) + log_choose(everything - with_it, trials - k)
        term = math.exp(ways - log_choose(everything, trials))
        chance += term
        if term <= chance * 1e-9 and k * everything > trials * with_it:
            break
    return min(1.0, chance)


class CauseTally:
    def __init__(self) -> None:
        self._broke: defaultdict[str, dict[Situation, Broke]] = defaultdict(dict)
        self._held: Counter[tuple[Occasion, Circumstance | None]] = Counter()

    def add(self, broke: Iterable[Broke], held: Iterable[Held]) -> None:
        for it in broke:
            known, situation = self._broke[it.check], it.situation
            if situation not in known and len(known) >= MOST_SITUATIONS:
                # Only the nearest circumstances are kept, so the others can only seem rarer than they were.
                situation = Situation(situation.occasion, situation.call, situation.circumstances[:2])
            sums = known.setdefault(situation, Broke(it.check, situation, 0, 0))
            sums.times += it.times
            sums.apart += it.apart
        for one in held:
            for circumstance in one.circumstance.and_wider() if one.circumstance else [None]:
                self._held[one.occasion, circumstance] += one.times

    def groups(self, check: str) -> list[Group]:
        """Those with something in common come first. The rest are grouped by the call that broke it."""
        left, groups = list(self._broke.get(check, {}).values()), list[Group]()
        while left and len(groups) < MOST_GROUPS - 1 and (found := list(self._far_from_chance(left))):
            # One that came just too late for the window has the same cause, and is no group of its own.
            roughly = set(found[0].circumstance.and_wider()[:2])
            members = [it for it in left if roughly & _implied(it.situation)]
            # A second circumstance is named only if it is of another kind, and the whole group had it.
            also = [
                it
                for it in found
                if it.circumstance.subject is not found[0].circumstance.subject
                and all(it.circumstance in _implied(member.situation) for member in members)
            ]
            group = _group(members, [found[0], *also][:MOST_SHARED])
            groups.append(group)
            left = [it for it in left if it.situation not in group.situations]
        while left:
            calls = Counter[str | None]()
            for it in left:
                calls[it.situation.call] += it.times
            ((call, times),) = calls.most_common(1)
            last = len(groups) == MOST_GROUPS - 1 or times < LEAST_OF_A_CALL
            groups.append(_group([it for it in left if last or it.situation.call == call], []))
            left = [it for it in left if it.situation not in groups[-1].situations]
        return groups

    def _far_from_chance(self, broke: list[Broke]) -> Iterator[Shared]:
        """The least likely subject first, each with the narrowest window that covers most violations."""
        trials, times = Counter[Occasion](), Counter[Circumstance]()
        hits: defaultdict[Circumstance, Counter[Occasion]] = defaultdict(Counter)
        for it in broke:
            trials[it.situation.occasion] += it.apart
            for circumstance in _implied(it.situation):
                times[circumstance] += it.times
                hits[circumstance][it.situation.occasion] += it.apart
        # Every circumstance that the run met could have come out, so each counts as a test.
        tests = len({*hits, *(circumstance for _, circumstance in self._held if circumstance)})
        by_subject: defaultdict[tuple[str, str], list[tuple[float, Shared]]] = defaultdict(list)
        for circumstance, by_occasion in hits.items():
            occasion, hit = by_occasion.most_common(1)[0]
            others, others_with = self._held[occasion, None], self._held[occasion, circumstance]
            if not hit or not 0 <= others_with <= others or not others:
                continue
            share = hit / trials[occasion]
            if share >= max(LEAST_SHARE, LEAST_RATIO * others_with / others):
                chance = fisher(hit, trials[occasion], others_with, others)
                if chance * tests <= FALSE_NAMINGS:
                    shared = Shared(circumstance, times[circumstance], occasion, others_with, others)
                    by_subject[circumstance.subject, circumstance.name].append((chance, shared))
        for windows in sorted(by_subject.values(), key=lambda found: min(chance for chance, _ in found)):
            yield min(
                (it for _, it in windows),
                key=lambda it: (-it.times, it.others_with / it.others, it.circumstance.within_s),
            )


@lru_cache(10 * MOST_SITUATIONS)
def _implied(situation: Situation) -> frozenset[Circumstance]:
    return frozenset(wider for it in situation.circumstances for wider in it.and_wider())


def _group(members: list[Broke], shared: list[Shared]) -> Group:
    calls = {it.situation.call for it in members}
    call = calls.pop() if len(calls) == 1 else None
    return Group(sum(it.times for it in members), {it.situation for it in members}, shared, call)
