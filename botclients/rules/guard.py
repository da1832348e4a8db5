"""Stands between the harness and a game of the user's, so that a mistake in it is nobody else's fault.

Unguarded, a game's `KeyError` or `OSError` could be caught as a sign of a bad answer or a lost socket.
"""

import inspect
import random
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import NoneType
from typing import Any

from botclients.errors import GameMistake as GameMistake
from botclients.game import (
    Action,
    Deliberation,
    Finding,
    Game,
    IllegalAction,
    InvalidOption,
    ReplayFault,
    Strategy,
)
from botclients.shapes import shapes_of_view
from botclients.user_code import MISTAKES, describe_mistake, is_users, users_place

_RETURNS: Mapping[str, Any] = {
    "options": dict,
    "option_sets": Sequence,
    "move_of": tuple | NoneType,
    "took_effect": bool | NoneType,
    "refusal": str | NoneType,
    "illegal_actions": Sequence,
    "explain": str,
    "rules_met": Iterable,
    "audit": ReplayFault | NoneType,
    "narrate": Sequence,
    "cards_in": Mapping,
    "draw": str,
    "apply": Sequence,
    "timeout_action": dict | NoneType,
    "carry_out": dict | NoneType,
    **dict.fromkeys(("observe", "leak", "compare"), Finding | NoneType),
}
# These are how a method answers, and no mistake.
_RAISES: Mapping[str, type[Exception]] = {"apply": IllegalAction, "options": InvalidOption}
# `Game` has gained these since its first release, so a class may lack them.
_LATER_MEMBERS: Mapping[str, Callable[[Any], object]] = {
    "seat_counts": lambda _: range(2, 5),
    "has_secrets": lambda _: True,
    "hidden": lambda _: None,
    "shapes": lambda game: (
        game.hidden.shapes if game.hidden else shapes_of_view(game.view_type, game.options({}))
    ),
    "might_interrupt": lambda _: lambda view, seat: False,
    "draw": lambda _: lambda view: "",
}
_SERVER_BOT_LEVELS = ("easy", "normal", "hard")
_listeners: list[Callable[[GameMistake], None]] = []


@contextmanager
def hearing_mistakes(listener: Callable[[GameMistake], None]) -> Iterator[None]:
    """The listener is told of a mistake as it is made, before anything can catch it or follow from it."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


class _Guarded:
    """Has the members of a game, or of a hand or a follower of it."""

    def __init__(self, inner: Any, game: "GuardedGame") -> None:
        self._inner, self._game = inner, game

    def __getattr__(self, name: str) -> Any:
        try:
            member = getattr(self._inner, name)
        except MISTAKES as error:
            raise self._game.mistake(error, type(self._inner)) from error
        if name == "hidden" and member is not None:
            return _Guarded(member, self._game)
        if not callable(member) or inspect.isclass(member):
            return member
        guarded = self.__dict__[name] = self._game.guard(member, name)
        return guarded


class _GuardedHand(_Guarded):
    def timeout_action(self) -> Action | None:
        action: Action | None = self._game.guard(self._inner.timeout_action, "timeout_action")()
        if not self.over and (refusal := self.refusal(self.turn, action)):
            code = getattr(self._game.unguarded, "timeout_action", self._inner.timeout_action)
            raise self._game.mistake(f"its timer plays {action!r:.80}, which is illegal ({refusal})", code)
        return action


class GuardedGame(_Guarded):
    def __init__(self, game: Any, name: str) -> None:
        super().__init__(game, self)
        self.name, self.unguarded = name, game
        for member, default in _LATER_MEMBERS.items():
            if not gives(game, member):
                setattr(self, member, default(self))

    def strategy(self, name: str) -> Strategy:
        """A game need not have a strategy for each level of the server's bots."""
        if name in _SERVER_BOT_LEVELS and name not in (own := self.strategies):
            name = "normal" if "normal" in own else own[0]
        if is_users(name) or name not in self.strategies:
            found: Strategy = self._inner.strategy(name)
            return found
        own_strategy = self.guard(self._inner.strategy, "strategy")(name)
        choose = self.guard(own_strategy, "a strategy")

        def guarded(view: Any, rng: random.Random) -> Any:
            choice = choose(view, rng)
            if isinstance(choice, Generator):
                return self._think(view, choice, own_strategy)
            return self._legal(view, choice, own_strategy)

        return guarded

    def guard(self, function: Callable[..., Any], name: str) -> Callable[..., Any]:
        returns, raises = _RETURNS.get(name, object), _RAISES.get(name, ())
        # A generator runs only as it is read, which would be outside the guard.
        lazy = Generator if name in ("rules_met", "matches") else ()

        def guarded(*arguments: Any, **named: Any) -> Any:
            try:
                value = function(*arguments, **named)
                if not isinstance(value, returns):
                    raise TypeError(f"{name} returned {value!r:.80}")
                value = list(value) if isinstance(value, lazy) else value
            except raises:
                raise
            except MISTAKES as error:
                raise self.mistake(error, function) from error
            if name == "deal":
                return _GuardedHand(value, self)
            return _Guarded(value, self) if name == "follow" else value

        return guarded

    def _think(self, view: Any, thinking: Deliberation, strategy: object) -> Deliberation:
        try:
            choice = yield from thinking
        except MISTAKES as error:
            raise self.mistake(error, strategy) from error
        return self._legal(view, choice, strategy)

    def _legal(self, view: Any, choice: Action | None, strategy: object) -> Action | None:
        """The stand-in's server bots play the game's own strategies, and would leave the table stuck."""
        if choice is None and (view.turn != view.seat or view.over):
            return None
        if refusal := self.refusal(view, choice) if isinstance(choice, dict) else "no action":
            raise self.mistake(f"its strategy chose {choice!r:.80}, which is illegal ({refusal})", strategy)
        return choice

    def mistake(self, error: BaseException | str, code: object) -> GameMistake:
        return mistake_in(self.name, error, code, type(self._inner))


def mistake_in(game: str, error: BaseException | str, *code: object) -> GameMistake:
    """If the error's traceback has no line of the user's, the first of `code` that is theirs is named."""
    if isinstance(error, GameMistake):
        return error
    words = error if isinstance(error, str) else describe_mistake(error)
    if isinstance(error, str) or users_place(error) is None:
        words += next(filter(None, map(_place_of, code)), "")
    mistake = GameMistake(f"the game {game} has a mistake: {words}")
    for listener in _listeners:
        listener(mistake)
    return mistake


def gives(game: object, member: str) -> bool:
    """A class that names `Game` as its base inherits an empty stub for each member that it lacks."""
    stub = vars(Game)[member]
    found = inspect.getattr_static(game, member, None)
    # A class that wraps another game may pass its members on with `__getattr__`.
    return hasattr(game, member) if found is None else found is not stub


def _place_of(code: Any) -> str:
    """Where a function or a class of the user's is defined."""
    if str(getattr(code, "__module__", "")).startswith("botclients."):
        return ""
    try:
        return f" at {inspect.getsourcefile(code)}, line {inspect.getsourcelines(code)[1]}"
    except (OSError, TypeError):
        return ""
