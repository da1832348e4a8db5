"""What a game tells the checks about its hidden cards. The checks hold the statistics, and know no rules."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple, Protocol

import msgspec

from botclients.shapes import Added, Plain
from botclients.shapes import GameShapes as GameShapes

SEEDS = 2**31
# Hidden cards or a seed in a message are no accident once chance would give them this seldom.
BEYOND_CHANCE = 5e-9

# By seat, the cards known to have been dealt to it, played or not.
Owned = Sequence[Set[int]]
# What is true of some cards, by kind, such as "ranks" or "lowest card". Each has a bit set for each value.
Facts = Mapping[str, int]


class Moment(msgspec.Struct, frozen=True, array_like=True):
    """What everyone knows about the cards after some moves."""

    moves: int
    played: tuple[int, ...]
    counts: tuple[int, ...]
    turn: int
    mover: int | None = None


class Match(NamedTuple):
    """One way to read a value as secrets. `chance` is that of being this right, or None if it is wrong."""

    reading: str
    chance: float | None
    secrets: frozenset[int] = frozenset()
    words: str = ""


class Trial(NamedTuple):
    """The values of one kind of fact, for the cards that are really there and for each of some decoys.

    A decoy is random cards that could be there instead, for all that the client has seen.
    """

    truth: Collection[int]
    decoys: Sequence[Collection[int]]


class Holder(Protocol):
    """Cards that one client cannot see: another seat's, all the other seats', or the undealt ones."""

    @property
    def facts(self) -> Facts:
        """Those that hold now, and those that held at the deal."""

    def trial(self, kind: str) -> Trial: ...


class Hidden(Protocol):
    """`seat` is that of the client who is sent a value, or None if it has none."""

    @property
    def shapes(self) -> GameShapes: ...

    def moment(self, view: Any, events: Sequence[dict[str, Any]]) -> Moment: ...

    def is_all_known(self, owned: Owned, moment: Moment) -> bool:
        """Whether `owned` has every card that the seats held at the moment."""

    def matches(
        self, added: Added, seat: int | None, moment: Moment, owned: Owned, counted: Mapping[str, Set[int]]
    ) -> Iterator[Match]:
        """Reads a value as several cards, and as a seed. Secrets that a reading has `counted` add nothing."""

    def numbers(self, value: Plain) -> Mapping[str, int]:
        """The numbers that a value may stand for, by the name of the reading."""

    def dealt(self, seats: int, seed: int) -> Owned: ...

    def holders(self, dealt: Owned, seat: int | None, moment: Moment) -> Mapping[int | str, Holder]:
        """Seats by their number, and any other holder by words for it."""

    def strengths(self, dealt: Owned) -> Mapping[str, Sequence[float]]:
        """For each measure of good cards, each seat's score, in standard deviations of a fair deal."""
