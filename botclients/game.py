"""What a game gives to the bots, the checks and the stand-in, none of which knows any game's rules.

A game is written with the classes in `botclients.rules`, which give most of this.
Seats here are game seats. Actions, events, options and replays are the JSON values of the wire.
"""

import random
import re
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any, Protocol

import msgspec

from botclients.hidden import Hidden, Owned
from botclients.shapes import GameShapes

Action = dict[str, Any]
Event = dict[str, Any]
Options = dict[str, Any]
Carry = dict[str, Any] | None

_RELEASE = re.compile(r"(\d+\.\d+\.)\d+", re.ASCII)


class Result(Protocol):
    """How a hand ended."""

    @property
    def ranking(self) -> Sequence[int]: ...
    @property
    def points(self) -> Sequence[int]: ...


class View(Protocol):
    """All that one seat, or a watcher (`seat` is None), may know of a hand."""

    @property
    def seats(self) -> int: ...
    @property
    def seat(self) -> int | None: ...
    @property
    def turn(self) -> int: ...
    @property
    def moves(self) -> int: ...
    @property
    def over(self) -> bool: ...
    @property
    def result(self) -> Result | None: ...
    @property
    def options(self) -> object:
        """The house rules of the hand. msgspec encodes them as `Options`."""


def options_of(view: View) -> Options | None:
    """None for a view that does not show its house rules, as `View` once allowed."""
    options: Options | None = msgspec.to_builtins(getattr(view, "options", None))
    return options


Deliberation = Generator[None, None, Action | None]
Strategy = Callable[[Any, random.Random], Action | Deliberation | None]
"""Chooses from one seat's view. None declines to act out of turn. A slow strategy is a generator that
yields every millisecond or so, which lets the other tables of the process go on. One of a game's
own whose attribute `draws` is False never uses the random stream, so its table is spared one."""


def decide(strategy: Strategy, view: View, rng: random.Random) -> Action | None:
    """Runs a strategy to its end without giving way."""
    choice = strategy(view, rng)
    if not isinstance(choice, Generator):
        return choice
    try:
        while True:
            next(choice)
    except StopIteration as done:
        action: Action | None = done.value
        return action


async def deliberate(thinking: Deliberation) -> Action | None:
    """Runs a slow strategy to its end, giving way to the event loop at each of its yields."""
    import asyncio  # It loads OpenSSL too, which those that only need the rules can do without.

    try:
        while True:
            next(thinking)
            await asyncio.sleep(0)
    except StopIteration as done:
        action: Action | None = done.value
        return action


class IllegalAction(Exception):
    """The referee refuses an action; `code` is the platform's refusal code."""

    def __init__(self, code: str) -> None:
        super().__init__(code)
        self.code = code


class InvalidOption(ValueError):
    """A house rule has a value that the game does not take."""

    def __init__(self, option: str) -> None:
        super().__init__(f"the house rule {option} does not take that value")
        self.option = option


class Hand(Protocol):
    """A referee that holds one whole hand."""

    @property
    def turn(self) -> int: ...
    @property
    def moves(self) -> int: ...
    @property
    def over(self) -> bool: ...
    @property
    def result(self) -> Result | None: ...

    def refusal(self, seat: int, action: object) -> str | None:
        """The code that `apply` would refuse with, or None."""

    def apply(self, seat: int, action: object) -> list[Event]:
        """Plays an action, or raises IllegalAction and changes nothing."""

    def view(self, seat: int | None) -> View:
        """A snapshot, which later actions leave as it is. msgspec encodes it as the platform does."""

    def timeout_action(self) -> Action | None: ...

    def carry_out(self) -> Carry:
        """What the next hand is dealt with, once this one is over."""


class Mismatch(Enum):
    """The ways in which what a server showed can be wrong."""

    RULES = "rules"  # not what the referee gives
    VIEWS = "views"  # two views of one move disagree on what is public
    DEAL = "deal"  # not the cards that were dealt
    LEAK = "leak"  # shows what must stay hidden


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Mismatch
    message: str
    expected: object = None
    seen: object = None


@dataclass(frozen=True, slots=True)
class ReplayFault:
    """The first thing wrong in a replay. `action` counts from 0; None means the header or the result."""

    reason: str
    action: int | None = None


@dataclass(frozen=True, slots=True)
class Card:
    label: str
    red: bool


@dataclass(frozen=True, slots=True)
class Step:
    """One moment of a replay, for people: what happened, the cards played, and every hand after it."""

    words: str
    seat: int | None
    played: Sequence[Card]
    hands: Sequence[Sequence[Card]]
    fault: str | None = None
    picture: str = ""  # as `Game.draw` gives it; a game with no cards has no `hands`


class Follower(Protocol):
    """Referees one live hand from the views that its seats and watchers are sent, in any interleaving."""

    def observe(self, view: Any, events: Sequence[Event]) -> Finding | None:
        """Judges one view. `events` is empty for a deal and for the view that answers an Enter."""

    def owned(self) -> Owned:
        """By seat, the cards that it is known so far to have been dealt. Only `Game.hidden` needs it."""

    def leak(self, message: bytes, seat: int | None) -> Finding | None:
        """Searches a raw JSON message sent to `seat` for the seed or for another seat's cards."""

    def compare(self, replay: Mapping[str, Any]) -> Finding | None:
        """Holds a replay that passed `Game.audit` against the deal, moves and result that were seen."""


class Game(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def versions(self) -> Sequence[str]:
        """The `gameVersion`s whose rules the referee is known to match, newest last. See `knows_rules`."""

    @property
    def view_type(self) -> type[Any]:
        """The msgspec type that decodes a view, ignoring unknown fields.

        To save CPU, its class variable `OWN_FIELDS` may count the first fields, up to the last that differs
        between the views of one move. All the others must be immutable.
        It saves nothing if those hold lists or objects.
        """

    @property
    def rare_rules(self) -> Sequence[str]:
        """Every name that `rules_met` can give."""

    @property
    def strategies(self) -> Sequence[str]:
        """The names of the shipped strategies."""

    @property
    def seat_counts(self) -> range:
        """How many can play a hand."""

    @property
    def has_secrets(self) -> bool:
        """False if every seat sees everything. The checks of deals and leaks then do not apply."""

    @property
    def hidden(self) -> Hidden | None:
        """What the statistical tests need. Without it, only `Follower.leak` searches for secrets."""

    @property
    def shapes(self) -> GameShapes:
        """The known fields of the game's messages. Any other is counted as drift."""

    def options(self, given: Mapping[str, Any], *, variants: bool = True) -> Options:
        """Fills in defaults and drops unknown keys, or raises InvalidOption."""

    def option_sets(self) -> Sequence[Options]:
        """A few sets of the platform's house rules that hold every pair of values between them."""

    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> Hand: ...

    def follow(self, options: Options, previous: Any | None) -> Follower:
        """`previous` is a last view of the hand before, if it is known, whoever sat there."""

    def strategy(self, name: str) -> Strategy:
        """A shipped strategy, or a user's `module:name`. Raises LookupError with a message for people."""

    def may_act(self, view: Any) -> bool:
        """Whether the seat has any legal action, in turn or out of it. Cheap: asked of every view."""

    def might_interrupt(self, view: Any, seat: int) -> bool:
        """Whether some cards would let a seat act out of turn now. It goes by what every view shows."""

    def move_of(self, events: Sequence[Event]) -> tuple[int, Action] | None:
        """The seat and the action that caused these events; None if they name none or are malformed."""

    def same_action(self, one: object, other: object) -> bool: ...

    def is_timeout_action(self, view: Any, action: Action) -> bool:
        """Whether the turn timer could play this for the seat on turn, as far as this view tells."""

    def ends_hand(self, view: Any, action: Action) -> bool:
        """Whether this legal action by the view's seat is the last of the hand."""

    def took_effect(self, before: Any, action: Action, after: Any) -> bool | None:
        """From two views of one seat and hand: was the action played in between? None if they can't tell."""

    def refusal(self, view: Any, action: object) -> str | None:
        """The code that the view's seat would be refused with, or None."""

    def illegal_actions(self, view: Any, rng: random.Random) -> Sequence[Action]:
        """One example of each way in which the view's seat can be refused now, malformed ones too."""

    def explain(self, view: Any, action: object, code: str) -> str:
        """A refusal in words."""

    def rules_met(self, view: Any, events: Sequence[Event]) -> Iterable[str]:
        """The rare rules that one move, or a deal, exercised. Cheap: asked of every move."""

    def audit(self, replay: object) -> ReplayFault | None:
        """Referees a stored replay from its seed. Never raises, whatever the value is."""

    def narrate(self, replay: Mapping[str, Any]) -> Sequence[Step]:
        """The deal, each action and the result, up to and including the first step that is wrong."""

    def cards_in(self, view: Mapping[str, Any]) -> Mapping[str, Sequence[Card]]:
        """The labelled groups of cards in a view as plain JSON, for drawing. Never raises."""

    def draw(self, view: Mapping[str, Any]) -> str:
        """What a view as plain JSON has other than cards, such as a board, as lines for a fixed-width font.

        It is empty if there is nothing to draw, or the value is no view. Never raises.
        """


def knows_rules(game: Game, version: str) -> bool:
    """A patch release changes a game's text and looks, so it has the rules of the others of its series."""
    series = _RELEASE.fullmatch(version)
    return any(it == version or (series and it.startswith(series[1])) for it in game.versions)
