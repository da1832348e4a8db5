"""Games with only what `Game`, `Follower` and `View` had in release 0.1.0. Tiến lên does their work."""

from types import SimpleNamespace

from botclients.game import Game
from botclients.tienlen import TienLen

_RULES = TienLen()
_MEMBERS = (
    *("versions", "view_type", "rare_rules", "strategies", "options", "option_sets", "deal", "strategy"),
    *("may_act", "move_of", "same_action", "is_timeout_action", "ends_hand", "took_effect", "refusal"),
    *("illegal_actions", "explain", "rules_met", "narrate", "cards_in"),
)


class Old:
    id = "old-game"

    def __init__(self):
        vars(self).update({name: getattr(_RULES, name) for name in _MEMBERS})

    def follow(self, options, previous):
        follower = _RULES.follow(options, previous)
        return SimpleNamespace(observe=follower.observe, leak=follower.leak, compare=follower.compare)

    def audit(self, replay):
        return _RULES.audit(replay | {"gameId": _RULES.id})


# It names the protocol as its base, and so inherits an empty stub for each member that came later.
OldSubclass = type(
    "OldSubclass",
    (Game,),
    {"id": Old.id, "follow": Old.follow, "audit": Old.audit}
    | {name: property(lambda _, name=name: getattr(_RULES, name)) for name in _MEMBERS},
)
