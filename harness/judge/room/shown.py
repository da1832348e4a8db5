"""What a client is shown, in the form in which the model predicts it.

Names, avatars and scores are left to `details`, since no order of events changes them.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec import Struct

from botclients.rooms import Room, RoomSummary


class Value(Struct, frozen=True, gc=False):
    pass


class Shown(Value, frozen=True, tag=True):
    pass


class Settings(Value, frozen=True):
    is_public: bool
    entry: str
    locked: bool
    bots_fill: bool
    bot_level: str
    bots_take_over: bool
    turn_seconds: int
    spectators: bool
    options: str


class SeatShown(Value, frozen=True):
    profile: str | None
    bot: str | None
    connected: bool
    ready: bool


class RoomShown(Shown, frozen=True):
    id: str
    code: str
    game_id: str
    status: str
    host: str
    settings: Settings
    seats: int
    seat_list: tuple[SeatShown, ...]
    hand: int
    hand_seats: tuple[int, ...]
    watchers: tuple[str, ...]  # sorted
    my_seat: int | None


class ViewShown(Shown, frozen=True):
    seat: int | None
    moved: bool  # it has events
    over: bool
    options: str


class ReactionShown(Shown, frozen=True):
    seat: int
    name: str


class ClosedShown(Shown, frozen=True):
    reason: str


class Summary(Value, frozen=True):
    id: str
    game_id: str
    status: str
    host_name: str | None
    host_avatar: str | None
    taken: int
    seats: int
    locked: bool
    turn_seconds: int
    mine: bool
    spectators: bool


class Listing(Shown, frozen=True):
    rooms: tuple[Summary, ...]


class ReplayShown(Shown, frozen=True):
    room: str
    hand: int
    seats: tuple[tuple[str | None, str | None], ...]  # the profile and the bot of each game seat
    my_seat: int | None
    options: str


class HistoryShown(Shown, frozen=True):
    hands: tuple[tuple[str, int, int, int], ...]  # the room, hand, game seat and number of players


class InvitationShown(Value, frozen=True):
    room: str
    game_id: str
    code: str
    from_name: str | None
    from_avatar: str | None
    expires_at: str


class InvitationsShown(Shown, frozen=True):
    invitations: tuple[InvitationShown, ...]


class Count(Shown, frozen=True):
    number: int


class Refusal(Shown, frozen=True):
    status: int | None  # None from the hub
    code: str


class Accepted(Shown, frozen=True):
    """Null, no content, or a 200 whose body is judged as a reading of its own."""


Push = RoomShown | ViewShown | ReactionShown | ClosedShown
Answer = RoomShown | Listing | ReplayShown | HistoryShown | InvitationsShown | Count | Refusal | Accepted
ACCEPTED = Accepted()


def options_text(options: Mapping[str, Any], known: Iterable[str]) -> str:
    """The house rules that we know, in a form that can be compared. A list of them is a set."""
    values = {key: options.get(key) for key in known}
    return msgspec.json.encode(
        {key: sorted(set(map(str, it))) if isinstance(it, list | tuple) else it for key, it in values.items()}
    ).decode()


def room_shown(room: Room, options: str) -> RoomShown:
    return RoomShown(
        room.id,
        room.code,
        room.game_id,
        room.status,
        room.host_profile_id,
        Settings(
            room.is_public,
            room.entry,
            room.locked,
            room.bots_fill,
            room.bot_level,
            room.bots_take_over,
            room.turn_seconds,
            room.spectators,
            options,
        ),
        room.seats,
        tuple([SeatShown(it.profile_id, it.bot, it.connected, it.ready) for it in room.seat_list]),
        room.hand,
        tuple(room.hand_seats),
        tuple(sorted(room.watchers)),
        room.my_seat,
    )


def listing(rooms: Iterable[RoomSummary]) -> Listing:
    return Listing(tuple(Summary(**msgspec.structs.asdict(it)) for it in rooms))
