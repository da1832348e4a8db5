"""Deals in which an easy server bot could chop out of turn."""

from botclients.tienlen import legal_plays, play_action
from tests.support.histories import History

# Seat 3 leads both, and seat 0 has a 2 to answer with. In the first, seat 2 holds four pairs in a row.
BOT_CAN_CHOP, BOT_CANNOT_CHOP = 52, 1
# A stand-in's first deal with this seed: at the first turn of its only player, an easy bot declines a chop.
DECLINING_SEED = 568


def under_a_two(deal, level="easy"):
    """Our seat 1 is on turn with a 2 on the table, and a server bot plays seat 2."""
    table = History(seed=None).remove(2)
    table.players[2], table.bots[2] = None, level
    lead = table.deal(deal).server.timeout_action()
    table.send(lead).apply(lead).answer()
    two = play_action(max(legal_plays(table.server.view(0))))
    return table.send(two).apply(two).answer()
