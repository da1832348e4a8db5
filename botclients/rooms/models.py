"""What the rooms API sends and takes. Unknown fields are ignored; the documented ones are required."""

from typing import Any

import msgspec

from botclients.room_settings import RoomSettings as RoomSettings

_STATUS_ORDER = {"waiting": 0, "playing": 1, "between": 2, "closed": 3}


class _Wire(msgspec.Struct, rename="camel"):
    pass


class Config(_Wire):
    api_version: str | int
    proof_of_work: bool
    # Sent only by the harness's stand-in server.
    stand_in: dict[str, Any] | None = None
    # A server that leaves these out is taken to allow accounts, until it refuses one.
    email: bool = True
    password_sign_in: bool = True
    registration: str = "open"  # or "invite", or "closed"


class Challenge(_Wire):
    algorithm: str
    challenge: str
    salt: str
    max_number: int
    token: str

    def __repr__(self) -> str:
        return f"Challenge(max_number={self.max_number})"


class Proof(_Wire):
    token: str
    number: int

    def __repr__(self) -> str:
        return f"Proof(number={self.number})"


class SeatInfo(_Wire, gc=False):
    seat: int
    profile_id: str | None
    name: str | None
    avatar: str | None
    # A level while a server bot plays the seat, also in place of a player who dropped.
    bot: str | None
    connected: bool
    ready: bool


class Room(_Wire):
    id: str
    code: str
    game_id: str
    game_version: str
    status: str
    host_profile_id: str
    is_public: bool
    entry: str
    locked: bool
    seats: int
    bots_fill: bool
    bot_level: str
    bots_take_over: bool
    turn_seconds: int
    options: dict[str, Any]
    seat_list: list[SeatInfo]
    scores: list[int]
    hand: int
    # The room seat of each game seat.
    hand_seats: list[int]
    # Always None in a push: use `seat_of`.
    my_seat: int | None
    spectators: bool
    watchers: list[str]

    def seat_of(self, profile_id: str) -> int | None:
        """The profile's room seat."""
        return next((seat.seat for seat in self.seat_list if seat.profile_id == profile_id), None)

    def progress(self) -> tuple[int, int]:
        """Orders two states of one room: it grows with each deal and each end of a hand."""
        return self.hand, _STATUS_ORDER.get(self.status, 1)

    def is_coherent(self) -> bool:
        """Whether the room's lists can be indexed by its own seat numbers."""
        seats = range(len(self.seat_list))
        return (
            [info.seat for info in self.seat_list] == list(seats)
            and all(seat in seats for seat in self.hand_seats)
            and self.hand >= 0
            and (self.status != "playing" or (self.hand > 0 and len(self.hand_seats) > 1))
        )


class RoomSummary(_Wire, gc=False):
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


class HistoryEntry(_Wire, gc=False):
    room_id: str
    hand: int
    finished_at: str
    seat: int  # a game seat
    place: int  # 0 is first
    points: int
    players: int


class ReplaySeat(_Wire, gc=False):
    profile_id: str | None
    name: str | None
    avatar: str | None
    bot: Any


class ReplayMove(_Wire):
    seat: int
    action: dict[str, Any]


class ReplayResult(_Wire):
    """The part of a result that every game has, by game seat."""

    ranking: list[int]
    points: list[int]


class Replay(_Wire):
    """What the platform stores of any game's hand. `Game.audit` reads the game's own part from the JSON."""

    room_id: str
    hand: int
    game_id: str
    game_version: str
    seed: int
    options: dict[str, Any]
    carry: dict[str, Any] | None
    seats: list[ReplaySeat]
    actions: list[ReplayMove]
    result: ReplayResult
    my_seat: int | None
    finished_at: str


class Totals(_Wire):
    hands: int
    firsts: int
    points: int


class BoardEntry(_Wire):
    profile_id: str
    name: str
    avatar: str
    hands: int
    firsts: int
    points: int


class Stats(_Wire, omit_defaults=True):
    all_time: Totals
    week: Totals
    # The account's profiles that have played this week, best first. A device has none.
    account: list[BoardEntry] | None = []


class Invitation(_Wire):
    room_id: str
    game_id: str
    code: str
    from_name: str
    from_avatar: str
    expires_at: str


class Profile(_Wire):
    """One of an account's profiles."""

    id: str
    name: str
    avatar: str
    kind: str  # "adult" or "child"
    age_band: str | None
    play_with_others: bool  # the parent's switch; always on for an adult
    invites: str | None = None  # who may invite it: "anyone", "played-with" or "account"


class AccountInfo(_Wire):
    id: str


class Me(_Wire):
    """What a session knows of its account. The profiles are in the order in which they were made."""

    account: AccountInfo
    profiles: list[Profile]
    active_profile_id: str | None

    def profile(self, profile_id: str | None) -> Profile | None:
        return next((it for it in self.profiles if it.id == profile_id), None)
