"""What the stand-in stores. Everything else about a room is forgotten by a restart."""

import re
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct

from botclients.game import Carry, Options

BOT_LEVELS = ("easy", "normal", "hard")
AGE_BANDS = {"3-5": 3, "6-8": 6, "9-12": 9, "13-17": 13}  # The age filter goes by the lower end.
_GUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def as_guid(text: str) -> str | None:
    """The id in its lower-case form, or None if the text is not one."""
    lower = text.lower()
    return lower if _GUID.fullmatch(lower) else None


class Profile(NamedTuple):
    """A device's profile has no `account`, and an account's has neither `device` nor `terms`."""

    id: str
    device: str
    name: str
    avatar: str
    terms: str
    deleted: bool = False
    account: str | None = None
    number: int = 0  # This orders an account's profiles, oldest first.
    public_id: str | None = None
    age_band: str | None = None
    play_with_others: bool = True
    invites: str = "anyone"
    pin: str | None = None

    @property
    def is_child(self) -> bool:
        return self.age_band is not None

    @property
    def restricted(self) -> bool:
        """Whether it is a child whose parent's switch is off."""
        return not self.play_with_others


class Account(NamedTuple):
    id: str
    email: str
    name: str
    terms: str
    password: str
    pin: str | None = None
    delete_after: float | None = None


class Session(NamedTuple):
    """What one cookie holds."""

    account: str
    profile: str | None
    unlocked_until: float = 0  # Profiles can be changed until then.
    secure_until: float = 0  # The account itself can be changed until then.


class Attempt(NamedTuple):
    """A registration that waits for its code. It has none if the address was taken."""

    id: str
    email: str
    name: str
    terms: str
    password: str
    code: str | None
    made_at: float
    tries_left: int


class Mail(NamedTuple):
    id: str
    recipient: str
    subject: str
    text: str
    sent_at: float


class Setup(Struct, rename="camel"):
    """What a host chooses, with the platform's defaults."""

    seats: int = 4
    is_public: bool = True
    entry: str = "named"
    locked: bool = False
    bots_fill: bool = True
    bot_level: str = "normal"
    bots_take_over: bool = True
    turn_seconds: int = 20
    options: Options = {}
    spectators: bool = False


class Seat(Struct, frozen=True):
    profile_id: str | None = None
    name: str | None = None
    avatar: str | None = None
    bot: str | None = None
    filling_in: bool = False  # a bot that the host did not put there, which gives way to a person

    @property
    def empty(self) -> bool:
        return self.profile_id is None and self.bot is None


class Deal(Struct):
    seed: int
    options: Options
    carry: Carry


class Room(Struct):
    id: str
    code: str
    game_id: str
    game_version: str
    opened_at: float
    host: str
    setup: Setup
    seats: list[Seat]
    scores: list[int]  # longer than `seats` once the room has shrunk, since they return if it grows
    status: Literal["waiting", "playing", "between", "closed"] = "waiting"
    hand: int = 0
    hand_seats: tuple[int, ...] = ()
    deal: Deal | None = None
    was_own: bool = False  # Its `entry` is `own`, or has been.

    def players(self) -> list[str]:
        return [seat.profile_id for seat in self.seats if seat.profile_id]

    def seat_of(self, profile_id: str | None) -> int | None:
        if profile_id is not None:
            for number, seat in enumerate(self.seats):
                if seat.profile_id == profile_id:
                    return number
        return None

    def game_seat_of(self, profile_id: str) -> int | None:
        number = self.seat_of(profile_id)
        return self.hand_seats.index(number) if number in self.hand_seats else None


class Mover(IntEnum):
    CLIENT = 0
    TIMER = 1
    BOT = 2


class Move(NamedTuple):
    number: int  # from 1: the view's `moves` after it
    seat: int
    action: object
    mover: Mover


class Placing(NamedTuple):
    """One player's line of history."""

    profile_id: str
    seat: int
    place: int
    points: int
