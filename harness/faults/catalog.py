"""Every behaviour that a scenario can name. Plain data, so that the master can check a scenario."""

from dataclasses import dataclass
from enum import Enum

from harness.scenario import TableKind


class Moment(Enum):
    OWN_TURN = "own turn"
    IN_FLIGHT = "action in flight"
    BETWEEN_HANDS = "between hands"


@dataclass(frozen=True)
class Behaviour:
    runs: str  # `module:function` under harness.faults
    moments: tuple[Moment, ...]
    waits_for_timers: bool = False
    needs_outsider: bool = False


_ANY = tuple(Moment)
_TURN = (Moment.OWN_TURN,)
_BETWEEN = (Moment.BETWEEN_HANDS,)

BEHAVIOURS = {
    "blip": Behaviour("phones:blip", (Moment.IN_FLIGHT, *_ANY)),
    "network-change": Behaviour("phones:change_network", _ANY),
    "locked-screen": Behaviour("phones:lock_screen", _ANY, waits_for_timers=True),
    "absence": Behaviour("phones:stay_away", _TURN, waits_for_timers=True),
    "second-connection": Behaviour("phones:connect_twice", _ANY),
    "leave": Behaviour("phones:leave_mid_hand", _TURN, needs_outsider=True),
    "oversleep": Behaviour("phones:oversleep", _TURN, waits_for_timers=True),
    "slow-link": Behaviour("phones:slow_link", _TURN),
    "stall": Behaviour("phones:stop_acking", _TURN),
    "illegal-action": Behaviour("rule_breakers:act_illegally", _TURN),
    "guest-as-host": Behaviour("rule_breakers:act_as_host", (*_TURN, *_BETWEEN)),
    "outsider": Behaviour("rule_breakers:intrude", _TURN, needs_outsider=True),
    "react": Behaviour("company:react", _TURN),
    "read-history": Behaviour("company:read_history", _BETWEEN),
    "change-rules": Behaviour("hosts:change_rules", _BETWEEN),
    "lock-room": Behaviour("hosts:lock_room", _BETWEEN, needs_outsider=True),
    "swap-server-bot": Behaviour("hosts:swap_server_bot", _BETWEEN),
    "remove-player": Behaviour("hosts:remove_player", _BETWEEN, needs_outsider=True),
    "host-leaves": Behaviour("hosts:hand_over", _BETWEEN, needs_outsider=True),
}


def needs_outsider(kind: TableKind) -> bool:
    return any(BEHAVIOURS[name].needs_outsider for name in kind.behaviours)
