"""What a behaviour is. Each is declared by `@behaviour` on the function that does it."""

import inspect
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache

from botclients.user_code import CannotLoad, is_users, load
from harness.base.shipped import is_shipped
from harness.behaviours.context import Context, Moment, Player, Table
from harness.formats.summary import Obstacle
from harness.scenario import Timers

Perform = Callable[[Context], Awaitable[None]]
Cue = Callable[[Table, Player], bool]
TimedBy = Callable[[Timers], float]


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
    timed_by: TimedBy | None  # the time that its length is in proportion to, by which a script scales a pause


# The shipped ones, and those of a user that a run has named.
BEHAVIOURS: dict[str, Behaviour] = {}
_DECLARED: dict[object, Behaviour] = {}  # by their functions
_NAME = re.compile(r"[A-Za-z0-9][\w-]{0,47}", re.ASCII)


def behaviour(
    name: str,
    *moments: Moment,
    waits_for_timers: bool = False,
    needs_outsider: bool = False,
    outlasts_hands: bool = False,
    rest_s: float = 0.0,
    at_first_turn: bool = False,
    cue: Cue | None = None,
    timed_by: TimedBy | None = None,
) -> Callable[[Perform], Perform]:
    if not (isinstance(name, str) and _NAME.fullmatch(name)):
        raise ValueError("a behaviour needs a name of up to 48 letters, digits and -")
    if not moments or not all(isinstance(it, Moment) for it in moments):
        raise TypeError("a behaviour needs a moment after its name, such as Moment.OWN_TURN")

    def declare(perform: Perform) -> Perform:
        if not inspect.iscoroutinefunction(perform):
            raise TypeError("a behaviour must be an async function")
        declared = _DECLARED[perform] = Behaviour(
            name,
            perform,
            moments,
            waits_for_timers,
            needs_outsider,
            outlasts_hands,
            rest_s,
            at_first_turn,
            cue,
            timed_by,
        )
        if is_shipped(perform):
            BEHAVIOURS[name] = declared
        return perform

    return declare


@cache
def behaviour_named(name: str) -> Behaviour:
    """A shipped behaviour, or a user's `module:name`. Raises CannotLoad."""
    if not is_users(name):
        return BEHAVIOURS[name]
    perform = load(name, "behaviour")
    if not inspect.isfunction(perform) or (declared := _DECLARED.get(perform)) is None:
        raise CannotLoad(f"{name!r} is not a behaviour: declare it with @behaviour")
    if BEHAVIOURS.setdefault(declared.name, declared) is not declared:
        raise CannotLoad(f"two behaviours are named {declared.name}; one is {name!r}")
    return declared


class Skipped(Exception):
    """The behaviour could not be done. `reason` is a fixed sentence, since skips are counted by it."""

    def __init__(self, reason: str, obstacle: Obstacle = Obstacle.MOMENT) -> None:
        super().__init__(reason)
        self.reason = str(reason)
        self.obstacle = obstacle
