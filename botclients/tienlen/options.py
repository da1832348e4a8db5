"""The house rules."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import msgspec

from botclients.game import InvalidOption, Options

PLATFORM_WINS = ("dragon", "fourTwos", "fivePairs", "sixPairs", "threeTriples")
VARIANT_WINS = ("fourThrees", "threePairsWithLowest")
PLATFORM_POINTS = ("full", "places")
VARIANT_POINTS = ("cards",)


class HouseRules(msgspec.Struct, rename="camel", frozen=True, gc=False):
    first_lead_three: bool
    chop_out_of_turn: bool
    chop_chain: bool
    leftovers: bool
    cong: bool
    instant_wins: tuple[str, ...]
    end_at_first_out: bool
    points: str
    pairs_beat_two_pair: bool

    @property
    def stops_at_first_out(self) -> bool:
        return self.end_at_first_out or self.points == "cards"


DEFAULTS: Mapping[str, Any] = {
    "firstLeadThree": True,
    "chopOutOfTurn": True,
    "chopChain": True,
    "leftovers": True,
    "cong": True,
    "instantWins": list(PLATFORM_WINS[:-1]),
    "endAtFirstOut": False,
    "points": "full",
    "pairsBeatTwoPair": False,
}


def complete(given: Mapping[str, Any], *, variants: bool = True) -> Options:
    """Fills in defaults and drops unknown keys, or raises InvalidOption."""
    options = {key: given.get(key, default) for key, default in DEFAULTS.items()}
    known_wins = PLATFORM_WINS + VARIANT_WINS if variants else PLATFORM_WINS
    known_points = PLATFORM_POINTS + VARIANT_POINTS if variants else PLATFORM_POINTS
    for key, value in options.items():
        if key == "instantWins":
            valid = isinstance(value, list | tuple) and all(win in known_wins for win in value)
        elif key == "points":
            valid = value in known_points
        else:
            valid = isinstance(value, bool)
        if not valid:
            raise InvalidOption(key)
    options["instantWins"] = list(options["instantWins"])
    return options


def house_rules(given: Mapping[str, Any]) -> HouseRules:
    """As a view shows them: its instant wins are in order of priority, however the host listed them."""
    options = complete(given)
    options["instantWins"] = [win for win in PLATFORM_WINS + VARIANT_WINS if win in options["instantWins"]]
    return msgspec.convert(options, HouseRules)


def option_sets() -> list[Options]:
    """Six sets in which every two house rules take every pair of values.

    Each rule leaves its default in a different three of the last five sets. Two such triples always
    overlap and neither holds the other, and the first set has every rule at its default.
    """
    changes: Options = {key: not value for key, value in DEFAULTS.items() if isinstance(value, bool)}
    changes |= {"instantWins": [], "points": "places"}
    sets: list[Options] = [{} for _ in range(5)]
    for key, chosen in zip(changes, combinations(sets, 3), strict=False):
        for options in chosen:
            options[key] = changes[key]
    # The list of instant wins counts as on or off, and on means all of them.
    return [complete({"instantWins": PLATFORM_WINS} | options) for options in ({}, *sets)]


def differing_rules(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """The house rules on which two sets of options disagree. The order of instant wins means nothing."""

    def meaning(value: object) -> object:
        return sorted(set(map(str, value))) if isinstance(value, list | tuple) else value

    return [
        key
        for key, default in DEFAULTS.items()
        if meaning(one.get(key, default)) != meaning(other.get(key, default))
    ]
