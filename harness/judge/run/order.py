"""Gives an engine's deals to the statistics in the order in which they were dealt.

Hands that end early are no fair sample of those that were dealt: where one seat plays more slowly than the
others, they are the ones in which it had poor cards. So a deal waits until every earlier one has ended.
"""

import math
from collections.abc import Iterable

from harness.formats.deals import Deal
from harness.judge.observations import Phase
from harness.judge.state import TableState

MOST_WAITING = 10_000


def playing_since(table: TableState) -> float:
    """When the oldest hand that it is still playing was dealt, or infinity."""
    since = math.inf
    if not table.lost and table.phase is not Phase.LEAVING:
        for hand in table.hands.values():
            if not hand.audited and hand.dealt_at < since:
                since = hand.dealt_at
    return since


def take_in_order(waiting: list[Deal], tables: Iterable[TableState]) -> list[Deal]:
    """Removes from `waiting` the deals that are older than every hand that is still being played."""
    if not waiting:
        return []
    oldest = min(map(playing_since, tables), default=math.inf)
    waiting.sort(key=lambda deal: deal.dealt_at)
    ready = max(sum(deal.dealt_at < oldest for deal in waiting), len(waiting) - MOST_WAITING)
    taken, waiting[:ready] = waiting[:ready], []
    return taken
