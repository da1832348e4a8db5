"""The game's strategies. The stand-in's server bots use them too."""

import random
from itertools import product

from botclients.game import Action

from .board import DIRECTIONS, FIVE, Board, Cell, Marks, place, row_through

# A bot that never overlooks a threat fills the board against its like, and nearly every hand is a draw.
CARELESS_SHARE = 0.2


def easy(board: Board, rng: random.Random) -> Action:
    """Any free cell near the last stones."""
    return place(rng.choice(_candidates(board)))


def normal(board: Board, rng: random.Random) -> Action:
    """Makes its own rows longer, and as a rule blocks the other seat's."""
    marks, caution = board.marks(), 0 if rng.random() < CARELESS_SHARE else 0.9

    def worth(cell: Cell) -> float:
        attack, defence = (_strength(board, marks, cell, seat) for seat in (board.turn, 1 - board.turn))
        return attack + caution * defence + rng.random()

    return place(max(_candidates(board), key=worth))


def _candidates(board: Board) -> list[Cell]:
    steps = list(product((-1, 0, 1), repeat=2))
    near = {(x + dx, y + dy) for x, y in board.stones[-6:] for dx, dy in steps} - set(board.stones)
    return sorted(filter(board.has, near)) or board.free_cells()


def _strength(board: Board, marks: Marks, cell: Cell, seat: int) -> int:
    strength = 0
    for direction in DIRECTIONS:
        length, ends = row_through(marks, cell, seat, direction)
        open_ends = sum(board.has(end) and end not in marks for end in ends)
        strength += 10**FIVE if length >= FIVE else 4**length * open_ends
    return strength
