"""Holds a user's scenario to what an engine can play, and names the first thing that is wrong."""

import math
import re

import msgspec
from msgspec.structs import replace

from botclients.game import Game, InvalidOption
from botclients.user_code import is_users
from harness.base.errors import CannotStart
from harness.base.parsing import choose
from harness.behaviours import BEHAVIOURS, behaviour_named
from harness.config.games import playable_game, promises_for, with_defaults_of
from harness.deploys.kinds import SERVICE_NAME, Kind
from harness.judge import CHECKS, use_checks
from harness.scenario import (
    MOST_ARRIVALS,
    MOST_NAMED_KINDS,
    RESTING_STATES,
    SERVER_BOT_LEVELS,
    Deploy,
    Scenario,
    TableKind,
)
from harness.verdict.thresholds import of_known_kind, parse_threshold

WAYS_IN = ("id", "code", "quick-play")


def checked(scenario: Scenario) -> Scenario:
    """The scenario with every name in its one spelling."""
    try:
        scenario = msgspec.convert(msgspec.to_builtins(scenario), Scenario)
        return _checked(scenario)
    except (msgspec.ValidationError, TypeError, LookupError, InvalidOption, CannotStart) as error:
        raise CannotStart(f"scenario {getattr(scenario, 'name', '')}: {error}") from error


def strategy_name(typed: str, game: Game) -> str:
    """A `module:name` stays as it is: only an engine can import it."""
    return typed if ":" in typed else choose(typed, game.strategies, "strategy")


def check_name(typed: str, scenario: Scenario) -> str:
    """A user's check may also be named as the scenario lists it."""
    users = use_checks(scenario.checks)
    return users[typed].name if typed in users else choose(typed, CHECKS, "check")


def _behaviour_name(typed: str) -> str:
    name = typed.strip() if is_users(typed) else choose(typed, BEHAVIOURS, "behaviour")
    behaviour_named(name)
    return name


def _require(holds: object, problem: str) -> None:
    if not holds:
        raise CannotStart(problem)


def _checked(scenario: Scenario) -> Scenario:
    game = playable_game(scenario.game)
    _require(scenario.tables >= 1, "tables must be 1 or more")
    _require(scenario.hands is None or scenario.hands >= 1, "hands must be 1 or more")
    _require(scenario.duration is None or scenario.duration > 0, "duration must be above 0")
    _require(0 <= scenario.think[0] <= scenario.think[1] < math.inf, "think must be (shortest, longest)")
    _require(0 <= scenario.audit <= 1, "audit must be a share from 0 to 1")
    _require(scenario.kinds, "kinds must hold at least one TableKind")
    _require(
        scenario.arrivals is None or 0 < scenario.arrivals <= MOST_ARRIVALS,
        f"arrivals must be above 0 and at most {MOST_ARRIVALS:g} tables a second",
    )
    _require(
        not scenario.stay or 1 <= scenario.stay[0] <= scenario.stay[1], "stay must be (least, most) hands"
    )
    _check_kind_names(scenario.kind_names)
    timed = [it.at for it in scenario.deploys] + [it.at for it in scenario.stages]
    _require(all(0 <= at <= 1 for at in timed), "`at` is a share of the run, from 0 to 1")
    _require(not (timed and scenario.endless), "deploys and stages need a duration or a number of hands")
    _require(all(0 < stage.load <= 1 for stage in scenario.stages), "a stage's load is above 0 and at most 1")
    for threshold in scenario.thresholds:
        of_known_kind(parse_threshold(threshold), scenario.kind_names)
    kinds = [_checked_kind(with_defaults_of(game, kind), game) for kind in scenario.kinds]
    scenario = replace(scenario, checks=[name.strip() for name in scenario.checks])
    promised = [*use_checks(scenario.checks), *scenario.promises]
    return replace(
        scenario,
        kinds=kinds,
        deploys=[_checked_deploy(it) for it in scenario.deploys],
        promises=promises_for(game, list(dict.fromkeys(check_name(name, scenario) for name in promised))),
        allow=[check_name(name, scenario) for name in scenario.allow],
    )


def _check_kind_names(names: list[str]) -> None:
    """Each becomes a label of metrics, and is typed in thresholds, where letter case does not count."""
    _require(len(names) <= MOST_NAMED_KINDS, f"at most {MOST_NAMED_KINDS} kinds of table may have a name")
    for name in names:
        _require(
            re.fullmatch(r"[\w-]{1,32}", name), f"a kind's name has up to 32 letters, digits and -: {name!r}"
        )
        same = choose(name, names, "kind of table")
        _require(same == name, f"the kinds {name} and {same} must differ in more than their spelling")


def _checked_deploy(deploy: Deploy) -> Deploy:
    service = deploy.service.strip().lower()
    _require(
        re.fullmatch(SERVICE_NAME, service), f"{deploy.service!r} is no name for a service, as postgres is"
    )
    return replace(deploy, kind=choose(deploy.kind, map(str, Kind), "kind of deploy"), service=service)


def _checked_kind(kind: TableKind, game: Game) -> TableKind:
    _require(kind.weight > 0, "a table kind's weight must be above 0")
    fewest, most = game.seat_counts[0], game.seat_counts[-1]
    _require(kind.seats in game.seat_counts, f"seats must be {f'from {fewest} to ' * (fewest < most)}{most}")
    _require(1 <= kind.players <= kind.seats, "clients must be from 1 to the number of seats")
    _require(kind.players > 1 or kind.server_bots, "a table of one client needs server_bots")
    _require(kind.players >= fewest or kind.server_bots, f"a hand takes {fewest} clients, or server_bots")
    _require(kind.strategies, "strategies must name at least one")
    _require(kind.turn_seconds is None or 0 <= kind.turn_seconds <= 120, "turn_seconds must be from 0 to 120")
    _require(kind.hands_per_room is None or kind.hands_per_room >= 1, "hands_per_room must be 1 or more")
    _require(min([0, *kind.behaviours.values(), *kind.ways_in.values()]) == 0, "a weight or rate is negative")
    ways_in = {choose(way, WAYS_IN, "way in"): weight for way, weight in kind.ways_in.items() if weight}
    _require(ways_in, "ways_in must give one way a weight")
    _require(
        "quick-play" not in ways_in or kind.players == kind.seats, "quick play fills every seat with clients"
    )
    _require(not (kind.rests and kind.server_bots), "a table that rests cannot have server_bots")
    # The platform drops an unknown house rule in silence, so a misspelt one would test nothing.
    options = {choose(name, game.options({}), "house rule"): value for name, value in kind.options.items()}
    game.options(options)
    return replace(
        kind,
        options=options,
        strategies=[strategy_name(name, game) for name in kind.strategies],
        ways_in=ways_in,
        server_bots=kind.server_bots and choose(kind.server_bots, SERVER_BOT_LEVELS, "server bot level"),
        rests=kind.rests and choose(kind.rests, RESTING_STATES, "resting state"),
        behaviours={_behaviour_name(name): rate for name, rate in kind.behaviours.items()},
    )
