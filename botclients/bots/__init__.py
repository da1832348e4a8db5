"""Bots that play by themselves, and tables of them whose actions can be awaited. Begin with `open_table`."""

from botclients.bots.bot import Bot
from botclients.bots.errors import ActionInDoubt, StrategyFailed, TableEnded
from botclients.bots.opening import open_table
from botclients.bots.table import DealtHand, Table
from botclients.errors import CannotStart

__all__ = [
    "ActionInDoubt",
    "Bot",
    "CannotStart",
    "DealtHand",
    "StrategyFailed",
    "Table",
    "TableEnded",
    "open_table",
]
