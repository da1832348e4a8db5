"""The games that this library can play: the shipped ones, and those that the user has named."""

import inspect
from collections.abc import Mapping, Sequence
from typing import cast

from botclients.game import Game
from botclients.rules import BaseGame
from botclients.rules.guard import GameMistake, GuardedGame, gives, mistake_in
from botclients.tienlen import TienLen
from botclients.user_code import MISTAKES, CannotLoad, is_users, load

DEFAULT_GAME = "tien-len"
# The platform takes no room with fewer or more seats, whatever its game.
_SEAT_COUNTS = range(2, 9)
_NEEDED = ("id", "versions", "view_type", "strategies", "options", "follow", "move_of", "audit")

_GAMES: Mapping[str, Game] = {game.id: game for game in (TienLen(),)}
# By id and by `module:name`. One of these takes the place of a shipped game with the same id.
_LOADED: dict[str, Game] = {}


class UnknownGame(LookupError):
    """The message is one line for the user."""


def game_named(game_id: str) -> Game:
    """Imports nothing, so the id may come from a stored file or a server. See `load_game`."""
    if game_id in _LOADED:
        return _LOADED[game_id]
    if game_id not in _GAMES:
        known = ", ".join(dict.fromkeys([*_GAMES, *(it.id for it in _LOADED.values())]))
        raise UnknownGame(
            f"unknown game {game_id!r:.60}; the games are: {known}; name your own with --game module:name"
        )
    game = _GAMES[game_id]
    # A class that was written for an earlier `Game` lacks members, which the guard makes up for.
    return game if isinstance(game, BaseGame) else _LOADED.setdefault(game_id, _guarded(game, game_id))


def require_loaded(game_id: str, name: str) -> None:
    """For a file that the user's game `name` made. A shipped game with the same id may have other rules."""
    if game_id not in _LOADED:
        raise UnknownGame(f"it was played with the game {name!r:.80}: name that with --game module:name")


def load_game(name: str) -> Game:
    """A game by its id, or a class or an instance as `module:name`. From then on `game_named` knows it.

    This runs the module's code, so the name must come from the user. Raises LookupError with one line.
    """
    if not is_users(name):
        return game_named(name)
    if name not in _LOADED:
        _LOADED[name] = _guarded(load(name, "game"), name)
    game = _LOADED[_LOADED[name].id] = _LOADED[name]
    return game


def _guarded(found: object, name: str) -> Game:
    try:
        inner = found() if inspect.isclass(found) else found
    except MISTAKES as error:
        raise CannotLoad(str(mistake_in(name, error, found))) from error
    if missing := [it for it in _NEEDED if not gives(inner, it)]:
        raise CannotLoad(f"{name!r} is not a game: it has no {', '.join(missing)}")
    try:
        game = GuardedGame(inner, name)
        if problem := _problem(game):
            raise game.mistake(problem, None)
    except GameMistake as error:
        raise CannotLoad(str(error)) from error
    return cast(Game, game)


def _problem(game: GuardedGame) -> str | None:
    if not isinstance(game.id, str) or not game.id or is_users(game.id):
        return "its id must be a text without a colon, in the class"
    for member in ("versions", "strategies"):
        names = getattr(game, member)
        if isinstance(names, str) or not names or not all(isinstance(it, str) for it in names):
            return f"its {member} must be one or more texts in a tuple, in the class"
    rules = game.house_rules if isinstance(game.unguarded, BaseGame) else {}
    if wrong := [
        name for name, it in rules.items() if isinstance(it, str) or not isinstance(it, Sequence) or not it
    ]:
        return f"its house rule {wrong[0]} must have a tuple of values, the default first, in the class"
    counts = game.seat_counts
    if not isinstance(counts, range) or counts.step != 1 or not counts or set(counts) - set(_SEAT_COUNTS):
        return "its seat_counts must be a range within range(2, 9), in the class"
    return None if game.shapes else "it has no shapes"
