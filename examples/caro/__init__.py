"""Cờ caro, or five in a row: a game that is written outside the package.

    rooms-harness run deploy --game examples.caro:Caro

The platform has no such game yet, so its id, views, actions, events and refusal codes are our own guess.
"""

from .game import Caro

__all__ = ["Caro"]
