"""What the rooms hub pushes. Each shape is the push's array of arguments; extra ones are ignored."""

from typing import Any

import msgspec

from botclients.rooms.decoding import mismatch
from botclients.rooms.models import Room
from botclients.signalr.records import DECODE_ERRORS


class RoomPush(msgspec.Struct, array_like=True):
    room: Room


class ViewPush(msgspec.Struct, array_like=True, gc=False):
    room_id: str
    view: Any  # of the decoder's `view_type`
    events: list[dict[str, Any]]
    # Kept in memory only, so it starts again after a restart.
    seq: int
    turn_ms: int | float | None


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


class PushDecoder:
    """Make one for each game and share it: building it compiles the types."""

    __slots__ = ("_decoders",)

    def __init__(self, view_type: Any) -> None:
        shapes = {
            "Room": RoomPush,
            "View": msgspec.defstruct("ViewPush", [("view", view_type)], bases=(ViewPush,)),
            "Reaction": ReactionPush,
            "Closed": ClosedPush,
            "LobbyChanged": LobbyChangedPush,
        }
        self._decoders = {target: msgspec.json.Decoder(shape).decode for target, shape in shapes.items()}

    def decode(self, target: str, arguments: msgspec.Raw) -> Push | None:
        """None for a target that we do not know. Raises `ContractMismatch`."""
        decode = self._decoders.get(target)
        if decode is None:
            return None
        try:
            push: Push = decode(arguments)
        except DECODE_ERRORS as error:
            raise mismatch(target, arguments, error) from None
        return push
