"""Loads the game that the user names, and fits a scenario to it."""

from functools import cache
from itertools import cycle

from msgspec.structs import replace

from botclients.bots.table import usual_strategy
from botclients.game import Game, Options
from botclients.games import DEFAULT_GAME, load_game
from botclients.rules.guard import GameMistake, GuardedGame
from botclients.rules.trial import try_out
from harness.base.errors import CannotStart
from harness.judge.check import not_applicable
from harness.scenario import Scenario, TableKind

_USUAL = TableKind()
_NEEDS_SPARE_SEAT = "swap-server-bot"
_try_out_once = cache(try_out)


def named_game(typed: str | None) -> Game:
    """For a command that only reads stored files. The name must come from the user, never from a file."""
    try:
        return load_game(DEFAULT_GAME if typed is None else typed.strip())
    except LookupError as error:
        raise CannotStart(str(error)) from error


def playable_game(typed: str | None) -> Game:
    """A game of the user's first plays a few hands against itself."""
    game = named_game(typed)
    if isinstance(game, GuardedGame):
        try:
            _try_out_once(game)
        except GameMistake as error:
            raise CannotStart(str(error)) from error
    return game


def with_game(scenario: Scenario, typed: str | None) -> Scenario:
    """`--game`: the same tables and behaviours, with this game's seats, house rules and strategies.

    A name that neither game knows is left as it is, to be refused as a misspelling.
    """
    if typed is None or typed == scenario.game:
        return scenario
    game, written_for = playable_game(typed), named_game(scenario.game)
    option_sets = cycle(game.option_sets() or [{}])

    def house_rules(given: Options) -> Options:
        foreign = given.keys() - game.options({}).keys()
        return next(option_sets) if foreign and foreign <= written_for.options({}).keys() else given

    def strategy(name: str) -> str:
        return (
            usual_strategy(game) if name in written_for.strategies and name not in game.strategies else name
        )

    kinds = [
        replace(
            _with_seats(kind, game),
            options=house_rules(kind.options),
            strategies=list(map(strategy, kind.strategies)),
        )
        for kind in scenario.kinds
    ]
    return replace(scenario, game=typed, kinds=kinds)


def with_defaults_of(game: Game, kind: TableKind) -> TableKind:
    """The defaults of `TableKind` are those of Tiến lên, so for another game they stand for its own."""
    if tuple(kind.strategies) == _USUAL.strategies:
        kind = replace(kind, strategies=(usual_strategy(game),))
    if kind.seats == _USUAL.seats and kind.seats not in game.seat_counts:
        kind = replace(kind, seats=game.seat_counts[-1])
    return kind


def promises_for(game: Game, promises: list[str]) -> list[str]:
    return [name for name in promises if name not in not_applicable(game)]


def _with_seats(kind: TableKind, game: Game) -> TableKind:
    """A table that had a server bot keeps one. One that had an empty seat keeps it if it can still play."""
    fewest, most = game.seat_counts[0], game.seat_counts[-1]
    seats = min(max(kind.seats, fewest), most)
    if kind.players >= kind.seats:
        return replace(kind, seats=seats, clients=None)
    clients = min(kind.players, seats - 1)
    kind = replace(kind, seats=seats, clients=clients if kind.server_bots else max(clients, fewest))
    if 2 <= kind.players < seats:
        return kind
    return replace(
        kind, behaviours={it: rate for it, rate in kind.behaviours.items() if it != _NEEDS_SPARE_SEAT}
    )
