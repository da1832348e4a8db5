"""Wrong servers, to see the checks fail. The stand-in plays one of these, and the bots the right rules:

rooms-harness run deploy --game examples.caro:Caro --defect examples.caro.bugs:MissesDiagonals
"""

from botclients.game import Action, Carry, Event

from .board import FIVE, Board, Cell, cell_of, row_through
from .game import Caro


class MissesDiagonals(Caro):
    """Play goes on after five on a diagonal."""

    def wins(self, view: Board, cell: Cell) -> bool:
        straight = (row_through(view.marks(), cell, view.turn, it)[0] for it in ((1, 0), (0, 1)))
        return max(straight) >= FIVE and super().wins(view, cell)


class WinnerBegins(Caro):
    """Every view of such a hand is right by itself. Only the hand before shows the fault."""

    def carry_out(self, view: Board) -> Carry:
        return {"first": view.result.ranking[0]} if view.result else None


class TakesTakenCells(Caro):
    """A stone on a taken cell goes to the first free one. Only `rule-breakers` would try it."""

    def play(self, view: Board, action: Action) -> tuple[Board, list[Event]]:
        return super().play(view, self.timeout_action(view) if cell_of(action) in view.stones else action)
