"""What the rooms hub pushes. Each shape is the push's array of arguments; extra ones are ignored."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import msgspec
from msgspec.structs import astuple

from botclients.rooms.decoding import mismatch
from botclients.rooms.models import Room
from botclients.signalr.records import DECODE_ERRORS

# What one change pushes to a room's connections arrives together, so few pushes need to be remembered.
_KEPT_PUSHES = 8
# A seat's views start with the same bytes until it plays a card.
_KEPT_STARTS = 1024
_LONGEST_START = 256
_encode = msgspec.json.Encoder().encode


class RoomPush(msgspec.Struct, array_like=True):
    room: Room


class ViewPush(msgspec.Struct, array_like=True, gc=False):
    room_id: str
    view: Any  # of the decoder's `view_type`
    events: list[dict[str, Any]]
    # Kept in memory only, so it starts again after a restart.
    seq: int
    turn_ms: int | float | None


class WholeViewPush(ViewPush):
    """One of which decoding ignored nothing. It may share its `events` with the other views of its move."""


class ReactionPush(msgspec.Struct, array_like=True):
    room_id: str
    seat: int
    name: str


class ClosedPush(msgspec.Struct, array_like=True):
    room_id: str
    reason: str


class LobbyChangedPush(msgspec.Struct, array_like=True):
    game_id: str


Push = RoomPush | ViewPush | ReactionPush | ClosedPush | LobbyChangedPush


class _ViewDecoder:
    """Decodes only once what the views of one move have in common, which is all but their first fields.

    Any push that does not end in the very bytes of a recent one is decoded in full.
    """

    __slots__ = ("_decode_all", "_decode_start", "_ends", "_own", "_seam", "_starts", "_view_type")

    def __init__(self, view_type: Any, own: int, decode_all: Callable[[bytes], ViewPush]) -> None:
        fields = msgspec.structs.fields(view_type)
        start: Any = msgspec.defstruct(
            "Start",
            [(it.name, it.type) for it in fields[:own]],
            rename={it.name: it.encode_name for it in fields[:own]},
            forbid_unknown_fields=True,
            gc=False,
        )
        self._view_type, self._own, self._decode_all = view_type, own, decode_all
        self._decode_start = msgspec.json.Decoder(tuple[str, start]).decode
        self._seam = b",%b:" % _encode(fields[own].encode_name)
        self._ends: dict[bytes, tuple[tuple[Any, ...], ViewPush]] = {}
        self._starts = lru_cache(_KEPT_STARTS)(self._read_start)

    def _read_start(self, start: bytes) -> tuple[str, tuple[Any, ...]] | None:
        """The room and the view's own fields, or None if there is anything else in it."""
        try:
            room_id, own = self._decode_start(start + b"}]")
            hash(astuple(own))  # Many views get these values, so a list, which one could change, will not do.
        except (*DECODE_ERRORS, TypeError):
            return None
        # Each field has a colon, so with no more colons than fields none is repeated or has fields inside.
        return (room_id, astuple(own)) if start.count(b":") == self._own else None

    def decode(self, text: bytes) -> ViewPush:
        start, _, end = text.partition(self._seam)
        known = self._ends.get(end)
        if known is not None and len(start) <= _LONGEST_START and (own := self._starts(start)) is not None:
            shared, push = known
            view = self._view_type(*(own[1] + shared))
            return WholeViewPush(own[0], view, push.events, push.seq, push.turn_ms)
        push = self._decode_all(text)
        try:
            # Only if the same bytes come back is it certain that no field is unknown, repeated or misplaced.
            if _encode(push) != text:
                return push
        except RecursionError:
            return push
        if len(self._ends) >= _KEPT_PUSHES:
            del self._ends[next(iter(self._ends))]
        self._ends[end] = (astuple(push.view)[self._own :], push)
        return WholeViewPush(*astuple(push))


class PushDecoder:
    """Make one for each game and share it: building it compiles the types.

    With `share`, pushes that are alike share their parts, which saves CPU. Then none may be changed.
    """

    __slots__ = ("_decoders", "_share")

    def __init__(self, view_type: Any, *, share: bool = False) -> None:
        shapes = {
            "Room": RoomPush,
            "View": msgspec.defstruct("ViewPush", [("view", view_type)], bases=(ViewPush,)),
            "Reaction": ReactionPush,
            "Closed": ClosedPush,
            "LobbyChanged": LobbyChangedPush,
        }
        self._decoders: dict[str, Callable[[Any], Any]] = {
            target: msgspec.json.Decoder(shape).decode for target, shape in shapes.items()
        }
        self._share = share
        if share:
            self._decoders["Room"] = lru_cache(_KEPT_PUSHES)(self._decoders["Room"])
        if share and (own := getattr(view_type, "OWN_FIELDS", 0)):
            self._decoders["View"] = _ViewDecoder(view_type, own, self._decoders["View"]).decode

    def decode(self, target: str, arguments: msgspec.Raw) -> Push | None:
        """None for a target that we do not know. Raises `ContractMismatch`."""
        decode = self._decoders.get(target)
        if decode is None:
            return None
        try:
            # Adding to bytes copies a `Raw` in half the time that `bytes` takes.
            push: Push = decode(b"" + arguments if self._share else arguments)
        except DECODE_ERRORS as error:
            raise mismatch(target, arguments, error) from None
        return push
