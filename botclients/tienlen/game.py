"""Tiến lên behind the interface that the rest of the code knows."""

from collections.abc import Mapping

from botclients.game import Carry, Options, Strategy
from botclients.tienlen import actions, options, plays, strategies
from botclients.tienlen.options import house_rules
from botclients.tienlen.referee import Referee
from botclients.tienlen.view import View

_STRATEGIES: Mapping[str, Strategy] = {
    "easy": strategies.easy,
    "normal": strategies.normal,
    "reckless": strategies.reckless,
}


class TienLen:
    id = "tien-len"
    versions = ("0.6.2",)
    view_type = View

    may_act = staticmethod(plays.may_act)
    move_of = staticmethod(actions.move_of)
    same_action = staticmethod(actions.same_action)
    refusal = staticmethod(actions.refusal)
    option_sets = staticmethod(options.option_sets)
    options = staticmethod(options.complete)

    def deal(self, seats: int, seed: int, options: Options, carry: Carry) -> Referee:
        return Referee.deal(seats, seed, house_rules(options), carry)

    def strategy(self, name: str) -> Strategy:
        return _STRATEGIES[name]
