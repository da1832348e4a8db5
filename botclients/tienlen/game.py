"""Tiến lên behind the interface that the rest of the code knows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from botclients.game import Carry, Options, ReplayFault, Step, Strategy
from botclients.rules import BaseGame
from botclients.tienlen import actions, illegal, inference, plays, replay, search, strategies, words
from botclients.tienlen.follower import HandFollower
from botclients.tienlen.hidden import HiddenCards
from botclients.tienlen.options import complete, house_rules, option_sets
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import View

_STRATEGIES: Mapping[str, Strategy] = {
    "easy": strategies.easy,
    "normal": strategies.normal,
    "hard": search.hard,
    "reckless": strategies.reckless,
}


class _AlsoStatic:
    """A method that may be called on the class too, as it could in the first release."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, game: object, owner: type) -> Any:
        return self._method.__get__(owner() if game is None else game)


class TienLen(BaseGame):
    id = replay.GAME_ID
    versions = ("0.6.2", "0.6.3")
    view_type = View
    bots = _STRATEGIES
    rare_rules = inference.RARE_RULES
    hidden = HiddenCards()

    options = staticmethod(complete)
    option_sets = staticmethod(option_sets)
    may_act = staticmethod(plays.may_act)
    might_interrupt = staticmethod(plays.might_interrupt)
    move_of = staticmethod(actions.move_of)
    same_action = staticmethod(actions.same_action)
    refusal = staticmethod(actions.refusal)
    is_timeout_action = staticmethod(inference.is_timeout_action)
    ends_hand = staticmethod(inference.ends_hand)
    took_effect = staticmethod(inference.took_effect)
    rules_met = staticmethod(inference.rules_met)
    illegal_actions = staticmethod(illegal.illegal_actions)
    explain = staticmethod(words.explain)
    cards_in = staticmethod(words.cards_in)
    move_words = staticmethod(replay.told_move)
    result_words = staticmethod(words.result_words)
    result_fault = staticmethod(replay.result_fault)
    step = staticmethod(replay.step)

    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> Referee:
        return Referee.deal(seats, seed, house_rules(options), carry)

    def follow(self, options: Options, previous: View | None) -> HandFollower:
        return HandFollower(options, previous)

    @_AlsoStatic
    def audit(self, stored: object) -> ReplayFault | None:
        return super().audit(stored)

    @_AlsoStatic
    def narrate(self, stored: Mapping[str, Any]) -> Sequence[Step]:
        return super().narrate(stored)
