"""What a check is. Each is declared beside the code that evaluates it, in `checks/`."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from enum import Enum

from botclients.game import Game


class Kind(Enum):
    CORRECTNESS = "correctness"  # no load explains a violation
    DEADLINE = "deadline"  # a right server that is too slow breaks it
    STRAIN = "strain"  # load explains a violation only if the server was also slow


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    promise: str
    kind: Kind = Kind.CORRECTNESS
    warns: bool = False  # a violation does not fail the run
    # It stands for one known fault of the platform, so allowing it also accounts for the tables lost to it.
    narrow: bool = False
    always_promised: bool = False  # any run that plays a hand with the live checks on must have run it
    # For any other game it is neither run, nor promised, nor listed as not met.
    applies_to: Callable[[Game], bool] = lambda _: True

    def __post_init__(self) -> None:
        if CHECKS.setdefault(self.name, self) is not self:
            raise ValueError(f"two checks are named {self.name}")


class Together:
    """Checks that run together on every view or action, so that one addition counts them all."""

    def __init__(self, *checks: Check) -> None:
        self.checks = checks


CHECKS: dict[str, Check] = {}


def has_secrets(game: Game) -> bool:
    return game.has_secrets


def not_applicable(game: Game) -> list[str]:
    return [name for name, check in CHECKS.items() if not check.applies_to(game)]


def expected_losses(allowed: Collection[str]) -> set[str]:
    """The checks to which a table may be lost. A wide one can break for any cause, so it is never such."""
    return {name for name, check in CHECKS.items() if check.narrow and (check.warns or name in allowed)}
