"""The games that this library can play, by the platform's id."""

from collections.abc import Mapping

from botclients.game import Game
from botclients.tienlen import TienLen

DEFAULT_GAME = "tien-len"

_GAMES: Mapping[str, Game] = {game.id: game for game in (TienLen(),)}


def game_named(game_id: str) -> Game:
    if game_id not in _GAMES:
        raise LookupError(f"unknown game {game_id!r:.60}; the games are: {', '.join(_GAMES)}")
    return _GAMES[game_id]
