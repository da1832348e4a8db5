"""All that a behaviour may use of its table. Whatever it does through this, the judge is told."""

import random
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol, TypeVar

from botclients.game import Action, Game
from botclients.rooms import Identity, Room, Seat
from harness.judge.observations import Link, Role
from harness.scenario import TableKind, Timers

T = TypeVar("T")


class Moment(Enum):
    OWN_TURN = "own turn"
    IN_FLIGHT = "action in flight"
    BETWEEN_HANDS = "between hands"


class Unanswered(Exception):
    """A hub call got no usable answer."""


@dataclass(slots=True, eq=False)
class Hand:
    """As far as any of the table's connections has heard."""

    number: int
    profiles: list[str | None]  # by game seat, as dealt
    moves: int = -1
    over: bool = False  # its last view has come
    closed: bool = False  # the room has moved on


class Hub(Protocol):
    async def call(self, method: Callable[..., Awaitable[T]], *arguments: object) -> T:
        """Calls a method of `RoomsHub`, or raises Unanswered."""


class Client(Hub, Protocol):
    """One connection that has entered the room, and comes back after a drop."""

    who: Identity
    seat: Seat
    views: int  # how many it has been sent
    reactions: int

    @property
    def seated(self) -> bool: ...
    def set_link(self, link: Link) -> None: ...
    async def enter_again(self) -> None: ...
    async def close(self) -> None: ...


class Player(Client, Protocol):
    view: Any  # the latest, or None if it was rejected
    first_hand: int  # the first that it can have been dealt into

    def hold(self) -> None:
        """It does not act by itself until it is released, or the behaviour ends."""

    def release(self) -> None: ...
    def act_now(self) -> None: ...
    def send(self, action: Action, provoked: bool = False) -> None: ...


class Rest(Protocol):
    async def ask(
        self, method: Callable[..., Awaitable[T]], who: Identity, *arguments: object, **fields: Any
    ) -> T:
        """Calls a method of `RoomsApi` until it is answered. Raises Refused."""

    async def try_as(
        self,
        role: Role,
        method: Callable[..., Awaitable[object]],
        who: Identity,
        *arguments: object,
        **fields: Any,
    ) -> None:
        """Makes a call to see what the role is allowed."""


class Table(Protocol):
    """A wait or a call raises an exception that ends the behaviour if the table is given up."""

    kind: TableKind
    room_id: str
    room: Room | None
    hand: Hand | None
    last_audited: int  # a hand's number
    moved_at: float
    think: tuple[float, float]

    @property
    def game(self) -> Game: ...
    @property
    def timers(self) -> Timers: ...
    @property
    def rest(self) -> Rest: ...
    @property
    def clients(self) -> Sequence[Client]: ...
    @property
    def players(self) -> Sequence[Player]: ...
    @property
    def host(self) -> Player: ...
    @property
    def hosted_by_stranger(self) -> bool: ...
    @property
    def outsider(self) -> Identity: ...
    @property
    def hand_is_live(self) -> bool: ...
    @property
    def run_is_ending(self) -> bool: ...

    def now(self) -> float: ...
    def replay_readers(self, hand: Hand) -> list[Identity]:
        """The players still here who were dealt into the hand."""

    async def may_look_up_code(self) -> bool:
        """Takes a turn under the rate limit, if one is free now."""

    def measure(self, operation: str, seconds: float) -> None: ...
    async def until(self, condition: Callable[[], object], seconds: float | None = None) -> bool: ...
    def ease_off(self, seconds: float) -> None: ...
    def open_second_screen(self, who: Identity) -> Client: ...
    def outsider_hub(self) -> AbstractAsyncContextManager[Hub]: ...
    async def leave(self, who: Identity) -> None:
        """Takes a player whose connection is closed out of the room."""

    def return_identity(self, who: Identity) -> None: ...


@dataclass(frozen=True)
class Context:
    """On a turn, `player` is on turn and held."""

    table: Table
    player: Player
    moment: Moment
    rng: random.Random
