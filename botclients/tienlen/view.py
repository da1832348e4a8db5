"""A view and its parts, in the platform's field order. All parts are immutable, so views share them."""

from typing import ClassVar

import msgspec

from botclients.rules.findings import plain as plain
from botclients.tienlen.cards import Cards
from botclients.tienlen.combos import Combo
from botclients.tienlen.options import HouseRules


class Line(
    msgspec.Struct, frozen=True, gc=False, omit_defaults=True, rename={"payer": "from", "payee": "to"}
):
    """A payment between two seats or, for the kind `place`, one seat's points."""

    kind: str
    payer: int | None = None
    payee: int | None = None
    seat: int | None = None
    points: int | None = None


class Chop(msgspec.Struct, frozen=True, gc=False):
    by: int
    victim: int
    value: int
    paid: bool


class InstantWin(msgspec.Struct, frozen=True, gc=False):
    seat: int
    win: str


class Result(msgspec.Struct, frozen=True, gc=False):
    ranking: tuple[int, ...]
    points: tuple[int, ...]
    lines: tuple[Line, ...]
    instant: InstantWin | None
    cong: tuple[int, ...]


class View(msgspec.Struct, rename="camel", gc=False):
    OWN_FIELDS: ClassVar[int] = 3  # Those after `hand` are the same in every view of one move.

    seats: int
    seat: int | None
    hand: Cards
    counts: tuple[int, ...]
    options: HouseRules
    first: bool
    played: Cards
    has_played: tuple[bool, ...]
    turn: int
    table: Combo | None
    table_by: int
    passed: tuple[bool, ...]
    finished: tuple[int, ...]
    cong: tuple[int, ...]
    must_include: int | None
    chain: tuple[Chop, ...]
    lines: tuple[Line, ...]
    instant: InstantWin | None
    over: bool
    result: Result | None
    revealed: tuple[Cards, ...] | None
    moves: int


def in_hand(view: View, seat: int) -> bool:
    return view.counts[seat] > 0 and seat not in view.cong


def seats_from(seat: int, seats: int) -> list[int]:
    """Every seat in turn order, starting with this one."""
    return [*range(seat, seats), *range(seat)]
