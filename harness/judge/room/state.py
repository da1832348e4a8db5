"""One state that the server may be in. It never changes, so the search can keep many."""

from msgspec.structs import replace

from harness.judge.room.faults import Fault
from harness.judge.room.shown import RoomShown, SeatShown, Settings, Value

WAITING, PLAYING, BETWEEN, CLOSED = "waiting", "playing", "between", "closed"


class Span(Value, frozen=True, eq=False):
    """When something may have happened.

    A later step only has later deadlines, so states that differ only in `latest` count as equal. The search
    tries such a state again only if `World.latest_times` shows that it allows more.
    """

    earliest: float
    latest: float

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Span) and self.earliest == other.earliest

    def __hash__(self) -> int:
        return hash(self.earliest)


class Seat(Value, frozen=True):
    profile: str | None = None
    bot: str | None = None
    filler: bool = False  # a deal or a leaver put the bot there, so it yields to a join
    ready: bool = False
    gone: Span | None = None  # when the player's grace period began
    taken_over: bool = False

    @property
    def empty(self) -> bool:
        return self.profile is None and self.bot is None


EMPTY = Seat()


class Entry(Value, frozen=True, order=True):
    """A connection that has entered a room, and so gets its pushes."""

    line: int
    profile: str
    counted: bool  # it makes its profile `connected`


class FinishedHand(Value, frozen=True):
    room: str
    hand: int
    seats: tuple[tuple[str | None, str | None], ...]  # the profile and the bot of each game seat, at its end
    options: str

    def seat_of(self, profile: str) -> int | None:
        return next((number for number, seat in enumerate(self.seats) if seat[0] == profile), None)


class Member(Value, frozen=True):
    """A profile of an account."""

    account: str
    age_band: str | None  # None for an adult
    play_with_others: bool  # a child without it is restricted
    invites: str
    was_restricted: bool = False


class Invitation(Value, frozen=True):
    guest: str
    sender: str
    sent: Span
    sure: bool  # otherwise it may have ended
    expires_at: str | None = None  # as it was listed
    renews: str | None = None  # the `expires_at` of the one that it replaced


class RoomState(Value, frozen=True, cache_hash=True):
    id: str
    code: str
    game_id: str
    host: str
    settings: Settings
    seats: tuple[Seat, ...]
    # The hand cannot have changed before `earliest`, and no takeover was due before `latest`.
    moved: Span
    status: str = WAITING
    hand: int = 0
    hand_seats: tuple[int, ...] = ()
    hand_options: str = ""
    watchers: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    countdown: Span | None = None  # when it began
    reactions: tuple[tuple[int, Span], ...] = ()  # the last of each room seat
    invitations: tuple[Invitation, ...] = ()  # by guest
    # The rest matters only on a server with one of the known faults.
    interrupted: FinishedHand | None = None  # the hand that a restart met, until it is seen to go on
    stuck: bool = False  # that hand has been shown as over
    replayed_under: str | None = None  # the changed options that a restart met between hands
    left_graces: tuple[tuple[int, Span], ...] = ()  # those of removed players, by room seat
    left_takeovers: tuple[int, ...] = ()  # room seats
    refused_size: int | None = None  # what a refused change asked for, until the room is next pushed
    stored_seats: tuple[Seat, ...] | None = None  # if they differ from `seats`

    def seat_of(self, profile: str) -> int | None:
        for number, seat in enumerate(self.seats):
            if seat.profile == profile:
                return number
        return None

    def game_seat_of(self, profile: str) -> int | None:
        seat = self.seat_of(profile)
        return self.hand_seats.index(seat) if seat in self.hand_seats else None

    def has_member(self, profile: str) -> bool:
        return profile in self.watchers or self.seat_of(profile) is not None

    @property
    def players(self) -> list[str]:
        return [seat.profile for seat in self.seats if seat.profile is not None]

    @property
    def members(self) -> list[str]:
        return [*self.players, *self.watchers]

    @property
    def connected(self) -> set[str]:
        return {entry.profile for entry in self.entries if entry.counted}

    def with_seat(self, number: int, seat: Seat) -> "RoomState":
        return replace(self, seats=(*self.seats[:number], seat, *self.seats[number + 1 :]))

    def resized(self, size: int) -> "RoomState":
        return replace(self, seats=(*self.seats, *[EMPTY] * size)[:size])

    def ending_takeover(self, number: int, grace_too: bool = True) -> "RoomState":
        seat = self.seats[number]
        return replace(
            self.with_seat(number, replace(seat, gone=None if grace_too else seat.gone, taken_over=False)),
            left_graces=tuple([it for it in self.left_graces if it[0] != number or not grace_too]),
            left_takeovers=tuple([it for it in self.left_takeovers if it != number]),
        )

    def is_taken_over(self, number: int) -> bool:
        return self.seats[number].taken_over or number in self.left_takeovers

    def record(self) -> FinishedHand:
        seats = tuple((self.seats[it].profile, self.seats[it].bot) for it in self.hand_seats)
        return FinishedHand(self.id, self.hand, seats, self.hand_options)

    def uncounting(self, profile: str) -> "RoomState":
        entries = (replace(it, counted=False) if it.profile == profile else it for it in self.entries)
        return replace(self, entries=tuple(entries))

    def shown(self, viewer: str | None = None) -> RoomShown:
        connected, level = self.connected, self.settings.bot_level
        seats = [
            SeatShown(
                it.profile,
                it.bot or (level if it.taken_over or number in self.left_takeovers else None),
                it.bot is not None or it.profile in connected,
                it.ready,
            )
            for number, it in enumerate(self.seats)
        ]
        return RoomShown(
            self.id,
            self.code,
            self.game_id,
            self.status,
            self.host,
            self.settings,
            len(seats),
            tuple(seats),
            self.hand,
            self.hand_seats,
            self.watchers,
            None if viewer is None else self.seat_of(viewer),
        )


class World(Value, frozen=True):
    rooms: tuple[RoomState, ...] = ()  # oldest first, closed ones too
    lobby_lines: tuple[int, ...] = ()  # the connections that watch our game's lobby
    deleted: tuple[str, ...] = ()  # profiles
    finished: tuple[FinishedHand, ...] = ()
    # The room, hand and profile of each seat that was lost when nobody had seen whether its hand had ended.
    maybe_credited: tuple[tuple[str, int, str], ...] = ()
    earlier_hands: tuple[tuple[str, int], ...] = ()  # what each profile had played before the model began
    met: tuple[tuple[Fault, int], ...] = ()  # how often the situation of each known fault has come
    changed_members: tuple[tuple[str, Member], ...] = ()  # by profile; the log has how each began

    def room(self, room_id: str | None) -> RoomState | None:
        """None for a closed room too, which the platform treats as unknown."""
        for room in self.rooms:
            if room.id == room_id and room.status != CLOSED:
                return room
        return None

    def times_met(self, fault: Fault) -> int:
        return dict(self.met).get(fault, 0)

    def latest_times(self) -> list[float]:
        """The end of every span that a deadline is counted from. Equal worlds give them in one order."""
        spans: list[Span | None] = []
        for room in self.rooms:
            spans += (room.moved, room.countdown, *(it.gone for it in room.seats))
            spans += (span for _, span in (*room.reactions, *room.left_graces))
            spans += (it.sent for it in room.invitations)
        return [it.latest for it in spans if it is not None]

    @property
    def open_rooms(self) -> list[RoomState]:
        return [room for room in self.rooms if room.status != CLOSED]
