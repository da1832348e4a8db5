"""What a behaviour is. Each is declared by `@behaviour` on the function that does it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from harness.behaviours.context import Context, Moment, Player, Table
from harness.formats.summary import Obstacle

Perform = Callable[[Context], Awaitable[None]]
Cue = Callable[[Table, Player], bool]


@dataclass(frozen=True)
class Behaviour:
    name: str
    perform: Perform
    moments: tuple[Moment, ...]  # one is drawn each time
    waits_for_timers: bool  # it holds play up until a timer of the server has run
    needs_outsider: bool  # or a spare profile
    outlasts_hands: bool  # the next hand is dealt without waiting for it
    rest_s: float  # the table starts no behaviour for this long afterwards
    at_first_turn: bool  # it is also done at a room's first turn, whatever its rate
    cue: Cue | None  # it is also done at every turn for which this holds, since such turns are rare


BEHAVIOURS: dict[str, Behaviour] = {}


def behaviour(
    name: str,
    *moments: Moment,
    waits_for_timers: bool = False,
    needs_outsider: bool = False,
    outlasts_hands: bool = False,
    rest_s: float = 0.0,
    at_first_turn: bool = False,
    cue: Cue | None = None,
) -> Callable[[Perform], Perform]:
    def declare(perform: Perform) -> Perform:
        BEHAVIOURS[name] = Behaviour(
            name,
            perform,
            moments,
            waits_for_timers,
            needs_outsider,
            outlasts_hands,
            rest_s,
            at_first_turn,
            cue,
        )
        return perform

    return declare


class Skipped(Exception):
    """The behaviour could not be done. `reason` is a fixed sentence, since skips are counted by it."""

    def __init__(self, reason: str, obstacle: Obstacle = Obstacle.MOMENT) -> None:
        super().__init__(reason)
        self.reason = reason
        self.obstacle = obstacle
