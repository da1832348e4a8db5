"""The rules, and how they look on the wire and to people."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from botclients.game import Action, Carry, Event, IllegalAction, Options
from botclients.rules import OpenGame, OpenResult

from .board import DIRECTIONS, FIVE, Board, Cell, cell_of, place, row_through
from .bots import easy, normal


class Caro(OpenGame[Board]):
    id = "co-caro"
    versions = ("0.1.0",)
    view_type = Board
    seat_counts = range(2, 3)
    # With `blockedEnds`, a row that the other seat has blocked at both ends does not win.
    house_rules = {"size": (15, 9), "blockedEnds": (False, True)}
    events = {"place": ("seat", "x", "y"), "end": ("winner",)}
    bots = {"easy": easy, "normal": normal}
    rare_rules = ("draw", "six or more")

    # The rules.

    def start(self, seats: int, seed: int, options: Options, carry: Carry) -> Board:
        """The seed says who begins the first hand. After that the loser does."""
        carried = (carry or {}).get("first")
        return _empty_board(int(carried) if carried in (0, 1) else seed % 2, options)

    def play(self, view: Board, action: Action) -> tuple[Board, list[Event]]:
        if (cell := cell_of(action)) is None:
            raise IllegalAction("not_a_move")
        if not view.has(cell):
            raise IllegalAction("off_board")
        if cell in view.stones:
            raise IllegalAction("cell_taken")
        seat, other = view.turn, 1 - view.turn
        board = replace(view, stones=(*view.stones, cell), moves=view.moves + 1, turn=other)
        events: list[Event] = [{**place(cell), "seat": seat}]
        if self.wins(view, cell):
            winner, result = seat, OpenResult((seat, other), (1, -1) if seat == 0 else (-1, 1))
        elif board.moves == board.size**2:
            # The platform ranks every seat, so in a draw the one that began comes last.
            winner, result = None, OpenResult((1 - view.first, view.first), (0, 0))
        else:
            return board, events
        return replace(board, over=True, result=result), [*events, {"type": "end", "winner": winner}]

    def wins(self, view: Board, cell: Cell) -> bool:
        """Whether the seat on turn wins by taking this cell."""
        marks = view.marks()
        for direction in DIRECTIONS:
            length, ends = row_through(marks, cell, view.turn, direction)
            blocked = view.options["blockedEnds"] and all(end in marks for end in ends)
            if length >= FIVE and not blocked:
                return True
        return False

    def timeout_action(self, view: Board) -> Action:
        return place(view.free_cells()[0])

    def carry_out(self, view: Board) -> Carry:
        return {"first": view.result.ranking[-1]} if view.result else None

    # What the checks read from the server's messages. The server may have sent anything.

    def move_of(self, events: Sequence[Event]) -> tuple[int, Action] | None:
        for event in events:
            if (cell := cell_of(event)) is not None and type(event.get("seat")) is int:
                return event["seat"], place(cell)
        return None

    def moves_in(self, view: Board) -> tuple[Board, list[Action]]:
        return _empty_board(view.first, view.options), [place(cell) for cell in view.stones]

    def same_action(self, one: object, other: object) -> bool:
        return cell_of(one) == cell_of(other) if cell_of(one) else one == other

    def illegal_actions(self, view: Board, rng: random.Random) -> list[Action]:
        malformed: list[Action] = [{"type": "pass"}, {"type": "place", "x": "0", "y": 0}]
        off_board = [place((view.size, 0)), place((0, -1))]
        taken = [place(rng.choice(view.stones))] if view.stones else []
        out_of_turn = (
            [place(rng.choice(view.free_cells()))] if view.seat != view.turn and not view.over else []
        )
        return [*malformed, *off_board, *taken, *out_of_turn]

    def rules_met(self, view: Board, events: Sequence[Event]) -> list[str]:
        if view.result is None or not view.stones:
            return []
        if not any(view.result.points):
            return ["draw"]
        rows = (row_through(view.marks(), view.stones[-1], 1 - view.turn, it)[0] for it in DIRECTIONS)
        return ["six or more"] if max(rows) > FIVE else []

    # For `replay` and the report.

    def move_words(self, before: Board, seat: int | None, action: object, events: Sequence[Event]) -> str:
        if (cell := cell_of(action)) is None:
            return super().move_words(before, seat, action, events)
        return f"seat {seat} put {'X' if seat == before.first else 'O'} on {cell}"

    def draw(self, view: Mapping[str, Any]) -> str:
        """The stones and one cell around them, with the last in brackets."""
        try:
            board = msgspec.convert(view, Board)
        except msgspec.ValidationError:
            return ""
        if board.options.get("size") not in self.house_rules["size"]:
            return ""
        faces = {cell: f" {'XO'[n % 2]} " for n, cell in enumerate(board.stones) if board.has(cell)}
        if not faces:
            return ""
        last = list(faces)[-1]
        faces[last] = f"[{faces[last].strip()}]"
        xs, ys = (range(max(min(it) - 1, 0), min(max(it) + 2, board.size)) for it in zip(*faces, strict=True))
        rows = [f"{y:2} " + "".join(faces.get((x, y), " · ") for x in xs) for y in ys]
        return "\n".join(["   " + "".join(f"{x:2} " for x in xs), *rows])


def _empty_board(first: int, options: Options) -> Board:
    return Board(
        seats=2,
        seat=None,
        turn=first,
        moves=0,
        over=False,
        result=None,
        options=options,
        first=first,
        stones=(),
    )
