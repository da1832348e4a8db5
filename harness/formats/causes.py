"""What violations have in common: as engines count it, and as `summary.json` holds it."""

from enum import StrEnum

from msgspec import Struct

DURING = 0.0
WINDOWS_S = (0.02, 0.2, 2.0, 20.0)


class Occasion(StrEnum):
    """What a table was at when a check broke. A violation is compared with others of its occasion."""

    ACTION = "action"
    CALL = "call"
    DEAL = "deal"  # or the end of a hand
    SECOND = "second"  # a deadline, or the room model, which look once a second
    WALK = "walk"  # a second of a walker's, who does not behave as tables do


class Subject(StrEnum):
    BEHAVIOUR = "behaviour"  # its beginning, or what it last did to a socket
    DEPLOY = "deploy"  # the server's return
    CALL = "call"  # one that changes who sits in a room, or its settings
    SOCKET_LOST = "socket-lost"  # through nothing that we did
    PAUSE = "pause"  # of our own event loop


class Circumstance(Struct, frozen=True):
    subject: Subject
    name: str  # of the behaviour or the call, or the deploy's kind
    within_s: float  # one of WINDOWS_S after it, or DURING

    def and_wider(self) -> list["Circumstance"]:
        """This and all that it implies."""
        if self.within_s == DURING:
            return [self]
        return [Circumstance(self.subject, self.name, it) for it in WINDOWS_S if it >= self.within_s]


class Situation(Struct, frozen=True):
    """In what a check broke."""

    occasion: Occasion
    call: str | None = None  # the one whose answer broke it
    circumstances: tuple[Circumstance, ...] = ()  # each with its narrowest window, the nearest first

    @property
    def sort(self) -> tuple[str | None, str | None]:
        """Each sort has evidence kept, so that a second cause is not hidden behind the first."""
        nearest = self.circumstances[0] if self.circumstances else None
        return self.call, f"{nearest.subject} {nearest.name}" if nearest else None


class Broke(Struct):
    check: str
    situation: Situation
    times: int
    apart: int  # those that were no mere repeat of the one before at their table


class Held(Struct):
    """Occasions on which nothing broke: all of them, or those with a circumstance."""

    occasion: Occasion
    circumstance: Circumstance | None
    times: int


class Shared(Struct):
    """A circumstance that violations had far more often than chance would give."""

    circumstance: Circumstance
    times: int
    occasion: Occasion
    others_with: int  # of the `others` of that occasion, on which nothing broke
    others: int


class Cause(Struct, kw_only=True):
    """Those violations of one check that are likely to have one cause."""

    check: str
    times: int
    call: str | None = None
    shared: list[Shared] = []
    files: list[str] = []  # the evidence that was kept of them
    # The rest is from the first of those files.
    message: str = ""
    time: str = ""
    at_s: float | None = None  # from the start of the run
    lead_up: list[str] = []
    server_log: list[str] = []
    has_story: bool = False
