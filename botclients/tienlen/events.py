"""Reduces what a server sent to the parts that the rules know, so that additions raise no alarm."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from botclients.game import Event
from botclients.tienlen.combos import Combo
from botclients.tienlen.scoring import LINE_KINDS
from botclients.tienlen.view import Line, Result, View, plain


class _Play(msgspec.Struct, tag="play", rename="camel"):
    seat: int
    combo: Combo
    chop: int
    chain: int
    out_of_turn: bool


class _Pass(msgspec.Struct, tag="pass"):
    seat: int


class _Out(msgspec.Struct, tag="out"):
    seat: int
    place: int


class _Cong(msgspec.Struct, tag="cong"):
    seats: list[int]


class _Paid(msgspec.Struct, tag="paid"):
    line: Line


class _Round(msgspec.Struct, tag="round"):
    winner: int
    leader: int


class _End(msgspec.Struct, tag="end"):
    result: Result


class _Any(msgspec.Struct):
    type: str


EVENT_SHAPES: dict[str, type[msgspec.Struct]] = {
    str(shape.__struct_config__.tag): shape for shape in (_Play, _Pass, _Out, _Cong, _Paid, _Round, _End)
}


def known_events(events: Sequence[Event]) -> list[Event]:
    """The known fields of the known events. Raises msgspec.ValidationError for a malformed one."""
    known = []
    for header, raw in zip(msgspec.convert(events, list[_Any]), events, strict=True):
        if header.type not in EVENT_SHAPES:
            continue
        event = msgspec.convert(raw, EVENT_SHAPES[header.type])
        if isinstance(event, _End):
            event.result = known_result(event.result)
        if not isinstance(event, _Paid) or _matters(event.line):
            known.append(plain(event))
    return known


def known_result(result: Result) -> Result:
    return replace(result, lines=tuple(filter(_matters, result.lines)))


def public_state(view: View) -> View:
    """What a watcher would see of this view."""
    result = view.result and known_result(view.result)
    return replace(view, seat=None, hand=(), lines=tuple(filter(_matters, view.lines)), result=result)


def _matters(line: Line) -> bool:
    """A line of an unknown kind is harmless only if it moves no points."""
    return line.kind in LINE_KINDS or bool(line.points)
