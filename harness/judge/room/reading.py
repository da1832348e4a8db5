"""Reads calls and their answers in the model's terms."""

from collections.abc import Callable
from functools import cache
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from botclients.rooms import HistoryEntry, Invitation, Room, RoomSettings, RoomSummary, Stats
from botclients.rooms.codes import NOT_FOUND, ROOM_NOT_FOUND
from botclients.rooms.models import ReplaySeat
from harness.judge.observations import Call
from harness.judge.room import reads
from harness.judge.room.log import Claim, Op
from harness.judge.room.shown import (
    ACCEPTED,
    Answer,
    Count,
    HistoryShown,
    InvitationShown,
    InvitationsShown,
    Listing,
    Refusal,
    ReplayShown,
    listing,
)
from harness.judge.room.step import Rules

_NAMES = {it.encode_name: it.name for it in msgspec.structs.fields(RoomSettings)}
# The names of each call's arguments. `fields` is a mapping of further ones.
_PARAMETERS = {
    "create_room": ("game_id", "fields"),
    "change_room": ("room", "fields"),
    "set_seat": ("room", "seat", "bot"),
    "invite": ("room", "guest"),
    "change_profile": ("target", "fields"),
    "replay": ("room", "hand"),
    "act": ("room", "action"),
    "react": ("room", "name"),
    "room_by_code": ("code",),
    **dict.fromkeys(("list_rooms", "history", "stats", "watch_lobby", "unwatch_lobby"), ("game_id",)),
    **dict.fromkeys(("my_rooms", "invites", "delete_profile"), ()),
}
ROOM_ANSWERS = frozenset({"create_room", "get_room", "room_by_code", "enter"})
ROOM_BODIES = frozenset({"join", "watch", "change_room", "set_seat", "start"})
RECORDS = frozenset({"replay", "history", "stats"})

_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = cache(msgspec.json.Decoder)


class _Replay(Struct, rename="camel"):
    room_id: str
    hand: int
    options: dict[str, Any]
    seats: list[ReplaySeat]
    my_seat: int | None


def decode(body: Raw, shape: Any) -> Any:
    return _decoder(shape).decode(body)


def op_of(call: Call, after: int, line: int | None, claim: Claim | None) -> Op:
    given = dict(zip(_PARAMETERS.get(call.name, ("room",)), call.arguments, strict=False))
    fields = given.pop("fields", {})
    given |= {
        _NAMES.get(name, name): it for name, it in fields.items() if it is not None and name != "gameId"
    }
    if "action" in given:
        given["length"] = len(msgspec.json.encode(given.pop("action")).decode())
    return Op(call.name, call.profile, call.sent_at, after, given.pop("room", None), given, line, claim)


def body_reading(op: Op, number: int) -> Op:
    """The reading of the room that ends a change, whose event has this number."""
    return replace(op, name=reads.ANSWER_BODY, arguments={"of": op.name, **op.arguments}, follows=number)


def answer_of(op: Op, body: Raw, rules: Rules, rooms: Callable[[str], bool]) -> Answer:
    """For an answer that holds no Room. Only what concerns our `rooms` is kept."""
    match op.name:
        case "list_rooms" | "my_rooms":
            ours = [it for it in decode(body, list[RoomSummary]) if rooms(it.id)]
            return listing(ours if op.name == "list_rooms" else sorted(ours, key=lambda it: it.id))
        case "history":
            entries = [it for it in decode(body, list[HistoryEntry]) if rooms(it.room_id)]
            entries.sort(key=lambda it: it.room_id)
            return HistoryShown(tuple((it.room_id, it.hand, it.seat, it.players) for it in entries))
        case "stats":
            return Count(decode(body, Stats).all_time.hands)
        case "invites":
            return Count(len(decode(body, list[Any])))
        case "replay":
            # The client reads a replay only as an object, since its shape is partly the game's.
            try:
                it = decode(body, _Replay)
            except msgspec.ValidationError:
                return ACCEPTED
            seats = tuple((seat.profile_id, seat.bot and str(seat.bot)) for seat in it.seats)
            return ReplayShown(it.room_id, it.hand, seats, it.my_seat, rules.options_text(it.options))
    return ACCEPTED


def invitations_in(body: Raw, rooms: Callable[[str], bool]) -> InvitationsShown:
    ours = sorted(
        (it for it in decode(body, list[Invitation]) if rooms(it.room_id)), key=lambda it: it.room_id
    )
    return InvitationsShown(tuple(InvitationShown(*msgspec.structs.astuple(it)) for it in ours))


def room_in(op: Op, body: Raw) -> Room | None:
    room: Room | None = decode(body, Room | None) if op.name in ROOM_ANSWERS | ROOM_BODIES else None
    return room


def may_lack_a_room(op: Op) -> bool:
    """Whether a room that a restarted server has yet to load could give this answer."""
    if isinstance(op.answer, Refusal):
        return op.answer.code in (NOT_FOUND, ROOM_NOT_FOUND) and op.name != "replay"
    return isinstance(op.answer, Listing) or (op.name == "enter" and op.answer == ACCEPTED)
