"""What a table's judge hands on about an audited hand, for the checks that span the run."""

from enum import StrEnum

from msgspec import Struct

from botclients.hidden import Moment
from botclients.shapes import Plain

FORMAT = 1
FILE = "history/deals.jsonl.gz"


class Stage(StrEnum):
    BEFORE = "before the deal"
    DEAL = "at the deal"
    EARLY = "early in the hand"
    LATE = "later in the hand"


class Glimpse(Struct, frozen=True, array_like=True):
    """The first value outside the contract that one seat was sent in one place and stage of a hand."""

    place: str
    stage: Stage
    seat: int | None
    value: Plain
    about: int | None  # the seat that the message names beside the value
    moment: Moment


class Deal(Struct, kw_only=True, omit_defaults=True):
    """Seats are game seats."""

    room: str
    code: str
    hand: int
    dealt_at: float  # on its engine's clock
    seed: int
    seats: int
    host: int | None = None
    bots: list[int] = []  # the server's own
    winner: int | None = None  # of the room's hand before
    loser: int | None = None
    glimpses: list[Glimpse] = []
    engine: int = 0
