"""What a game is written with: `OpenGame` if every seat sees everything, and `BaseGame` for any other."""

from botclients.rules.base import BaseGame
from botclients.rules.open_game import OpenGame, OpenResult, OpenView

__all__ = ["BaseGame", "OpenGame", "OpenResult", "OpenView"]
