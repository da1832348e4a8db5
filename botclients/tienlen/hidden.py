"""What is true of the cards that a client cannot see, what else could have been, and how good a hand is."""

import random
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from functools import cached_property

from botclients.hidden import Facts, Holder, Moment, Owned, Trial
from botclients.tienlen import leaks, readings
from botclients.tienlen.cards import DECK, LOWEST_TWO, longest_run, rank_counts
from botclients.tienlen.deal import deal_hands
from botclients.tienlen.shapes import SHAPES

DECOYS = 15
_TWOS = frozenset(DECK[LOWEST_TWO:])
# The standard deviation of each measure, over fairly dealt hands.
_SPREADS = {"2s": 0.84, "high cards": 11.8, "bombs": 0.32}


def _has_bomb(counts: list[int]) -> bool:
    return 4 in counts or len(longest_run(counts, 2)) >= 3


# Each kind of fact, and its values for some cards.
_FACTS: Mapping[str, Callable[[Collection[int]], Collection[int]]] = {
    "cards": lambda cards: cards,
    "ranks": lambda cards: [card >> 2 for card in cards],
    "lowest card": lambda cards: (min(cards),),
    "highest card": lambda cards: (max(cards),),
    "lowest rank": lambda cards: (min(cards) >> 2,),
    "highest rank": lambda cards: (max(cards) >> 2,),
    "number of 2s": lambda cards: (len(_TWOS.intersection(cards)),),
    "number of pairs": lambda cards: (sum([count > 1 for count in rank_counts(cards)]),),
    "bombs": lambda cards: (int(_has_bomb(rank_counts(cards))),),
    "sum of cards": lambda cards: (sum(cards),),
    "sum of ranks": lambda cards: (sum([card >> 2 for card in cards]),),
}


class _Holder:
    """Its decoys draw from `shuffles` of the cards that could be anywhere, and keep any other where it is."""

    def __init__(self, dealt: Set[int], played: Set[int], shuffles: Sequence[list[int]]) -> None:
        self._dealt, self._cards, self._shuffles = dealt, dealt - played, shuffles
        self._tried: dict[str, Trial] = {}

    @cached_property
    def facts(self) -> Facts:
        times = [self._cards] if self._cards == self._dealt else [self._cards, self._dealt]
        return {kind: sum({1 << it for cards in times for it in of(cards)}) for kind, of in _FACTS.items()}

    @cached_property
    def _decoys(self) -> list[list[int]]:
        kept = list(self._cards - set(self._shuffles[0]))
        return [kept + shuffle[: len(self._cards) - len(kept)] for shuffle in self._shuffles]

    def trial(self, kind: str) -> Trial:
        if kind not in self._tried:
            self._tried[kind] = Trial(_FACTS[kind](self._cards), list(map(_FACTS[kind], self._decoys)))
        return self._tried[kind]


class HiddenCards:
    shapes = SHAPES
    moment = staticmethod(leaks.moment_of)
    is_all_known = staticmethod(leaks.is_all_known)
    matches = staticmethod(leaks.matches)
    numbers = staticmethod(readings.numbers_in)

    def dealt(self, seats: int, seed: int) -> Owned:
        return [set(cards) for cards in deal_hands(seats, seed)]

    def holders(self, dealt: Owned, seat: int | None, moment: Moment) -> dict[int | str, Holder]:
        played = set(moment.played)
        others = {other: cards for other, cards in enumerate(dealt) if other != seat}
        anyones = set[int]().union(*others.values())
        undealt = set(DECK).difference(*dealt)
        # The first lead can show who has the lowest card dealt, and so that no lower one was dealt.
        lowest = min(map(min, dealt))
        free = sorted(card for card in (anyones | undealt) - played if card > lowest)
        groups: dict[int | str, Set[int]] = {"the undealt cards": undealt}
        groups.update(others.items())
        if len(others) > 1:
            groups["the other seats"] = anyones
        # The same deal gives the same decoys, so that a stored run is judged as the live one was.
        rng = random.Random(repr((sorted(dealt[0]), seat, moment.moves)))
        shuffles = [sorted(free, key=lambda _: rng.random()) for _ in range(DECOYS)]
        return {name: _Holder(cards, played, shuffles) for name, cards in groups.items() if cards - played}

    def strengths(self, dealt: Owned) -> dict[str, list[float]]:
        scores = {
            "2s": [sum(card >= LOWEST_TWO for card in cards) for cards in dealt],
            "high cards": [sum(card >> 2 for card in cards) for cards in dealt],
            "bombs": [int(_has_bomb(rank_counts(cards))) for cards in dealt],
        }
        return {name: [score / _SPREADS[name] for score in scores[name]] for name in scores}
