"""The view that the server sends, and the geometry of the board."""

from collections.abc import Mapping
from itertools import product

from botclients.game import Action
from botclients.rules import OpenView

Cell = tuple[int, int]  # x and y, from 0
Marks = Mapping[Cell, int]  # the seat that holds each cell that is taken

FIVE = 5
DIRECTIONS = ((1, 0), (0, 1), (1, 1), (1, -1))


class Board(OpenView, frozen=True):
    """`OpenView` gives `seats`, `seat`, `turn`, `moves`, `over`, `result` and `options`."""

    first: int  # the seat that began, and plays X
    stones: tuple[Cell, ...]  # in the order of play

    @property
    def size(self) -> int:
        return int(self.options["size"])

    def marks(self) -> dict[Cell, int]:
        return {cell: (self.first + number) % 2 for number, cell in enumerate(self.stones)}

    def free_cells(self) -> list[Cell]:
        taken = set(self.stones)
        return [(x, y) for y, x in product(range(self.size), repeat=2) if (x, y) not in taken]

    def has(self, cell: Cell) -> bool:
        return 0 <= cell[0] < self.size and 0 <= cell[1] < self.size


def place(cell: Cell) -> Action:
    return {"type": "place", "x": cell[0], "y": cell[1]}


def cell_of(action: object) -> Cell | None:
    """None for anything that is not a well-formed action."""
    match action:
        case {"type": "place", "x": x, "y": y} if type(x) is type(y) is int:
            return x, y
    return None


def row_through(marks: Marks, cell: Cell, seat: int, direction: Cell) -> tuple[int, list[Cell]]:
    """The length of the row that the seat would have with this cell, and the two cells just beyond it."""
    length, ends = 1, []
    for sign in (1, -1):
        dx, dy = sign * direction[0], sign * direction[1]
        x, y = cell[0] + dx, cell[1] + dy
        while marks.get((x, y)) == seat:
            length, x, y = length + 1, x + dx, y + dy
        ends.append((x, y))
    return length, ends
