"""What comes out of the judge: violations, counts, doubts, and requests to the table."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from harness.base.meter import LONGEST_LABEL, MOST_CODES, Family, Meter
from harness.formats.deals import Deal
from harness.formats.summary import Ground, Reason
from harness.judge.check import Check, Together

LONGEST_TEXT = 2000
MOST_DOUBTS = 20


@dataclass(frozen=True, slots=True)
class Violation:
    check: Check
    message: str
    expected: object = None
    seen: object = None
    connection: int | None = None
    hand: int | None = None
    move: int | None = None
    trace_id: str | None = None
    of_rules: bool = False  # another version of the game could cause it
    room: str | None = None  # for a judge that has several
    other_version: bool = False  # it is `of_rules`, and the game is at one; only the judge sets this
    shown_at: float | None = None  # when the wrong answer or push came, if it was judged only later


@dataclass(frozen=True)
class GiveUp:
    """The table cannot go on. `check` is the one whose violation says why, if one does."""

    reason: str
    check: Check | None = None


@dataclass(frozen=True)
class EnterAgain:
    """Entering gives the connection the current view."""

    connection: int


@dataclass(frozen=True)
class ReadRoom:
    """Asks for the room and, if it is still playing `hand`, for that hand's replay."""

    hand: int | None = None


Request = GiveUp | EnterAgain | ReadRoom


class Listener(Protocol):
    """One table's side of its judge. Neither method may make an observation before it returns."""

    def on_violation(self, violation: Violation) -> None: ...

    def on_request(self, request: Request) -> None:
        """What comes of a request reaches the judge as observations, so a stored history needs no answer."""


class Counts:
    """What the judges of one engine count together."""

    def __init__(self, meter: Meter, halt: Callable[[Reason], None] = lambda _: None) -> None:
        self.meter = meter
        self._halt = halt
        self._mistaken = False
        # Apart from the meter, because every view adds to it several times.
        self.checked: defaultdict[Check | Together, int] = defaultdict(int)
        self.refusal_examples: list[tuple[str, str, str]] = []
        self.doubts: list[Reason] = []
        self.deals: list[Deal] = []  # for the judge of the whole run
        self._refusals_met: set[tuple[Family, str]] = set()

    def refusal(self, cause: Family, code: str, words: str) -> None:
        code = code[:LONGEST_LABEL]
        self.meter.count(cause, code)
        if (cause, code) not in self._refusals_met and len(self._refusals_met) < 3 * MOST_CODES:
            self._refusals_met.add((cause, code))
            self.refusal_examples.append((cause.value, code, words[:LONGEST_TEXT]))

    def doubt(self, ground: Ground, text: str) -> None:
        reason = Reason(ground, text[:LONGEST_TEXT])
        if reason not in self.doubts and len(self.doubts) < MOST_DOUBTS:
            self.doubts.append(reason)

    def mistake(self, text: str) -> None:
        """For a mistake in a user's code, which ends the run. Only the first is told, as it recurs."""
        if not self._mistaken:
            self._mistaken = True
            self.doubt(Ground.SCENARIO, text)
            self._halt(Reason(Ground.SCENARIO, text[:LONGEST_TEXT]))

    def flush_checked(self) -> None:
        for ran, times in self.checked.items():
            for check in ran.checks if isinstance(ran, Together) else (ran,):
                self.meter.count(Family.CHECKED, check.name, times)
        self.checked.clear()
