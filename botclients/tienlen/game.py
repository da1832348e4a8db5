"""Tiến lên behind the interface that the rest of the code knows."""

from collections.abc import Callable, Mapping

from botclients.game import Carry, Options, Strategy
from botclients.tienlen import actions, illegal, inference, plays, replay, search, strategies, words
from botclients.tienlen.follower import HandFollower
from botclients.tienlen.hidden import HiddenCards
from botclients.tienlen.options import complete, house_rules, option_sets
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import View
from botclients.user_code import is_users, load

_STRATEGIES: Mapping[str, Strategy] = {
    "easy": strategies.easy,
    "normal": strategies.normal,
    "hard": search.hard,
    "reckless": strategies.reckless,
}


class TienLen:
    id = replay.GAME_ID
    versions = ("0.6.2", "0.6.3")
    view_type = View
    rare_rules = inference.RARE_RULES
    hidden = HiddenCards()

    options = staticmethod(complete)
    option_sets = staticmethod(option_sets)
    may_act = staticmethod(plays.may_act)
    might_interrupt = staticmethod(plays.might_interrupt)
    move_of = staticmethod(actions.move_of)
    same_action = staticmethod(actions.same_action)
    refusal = staticmethod(actions.refusal)
    strategies = tuple(_STRATEGIES)
    is_timeout_action = staticmethod(inference.is_timeout_action)
    ends_hand = staticmethod(inference.ends_hand)
    took_effect = staticmethod(inference.took_effect)
    rules_met = staticmethod(inference.rules_met)
    illegal_actions = staticmethod(illegal.illegal_actions)
    explain = staticmethod(words.explain)
    cards_in = staticmethod(words.cards_in)
    audit = staticmethod(replay.audit)
    narrate = staticmethod(replay.narrate)

    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> Referee:
        return Referee.deal(seats, seed, house_rules(options), carry)

    def follow(self, options: Options, previous: View | None) -> HandFollower:
        return HandFollower(options, previous)

    def strategy(self, name: str) -> Strategy:
        if name in _STRATEGIES:
            return _STRATEGIES[name]
        if not is_users(name):
            shipped = ", ".join(_STRATEGIES)
            raise LookupError(f"there is no strategy {name!r}: choose from {shipped}, or give module:name")
        strategy: Strategy = load(name, "strategy", Callable)
        return strategy
