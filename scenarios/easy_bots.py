"""A player lets the turn timer play whenever an easy server bot might chop out of turn."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind

# Few deals give a bot the cards for it, so the check is not promised. On a stand-in, `--seed 568` deals them.
# Every table is alike and every hand is its room's first, so it does not matter which table gets that deal.
KIND = TableKind(clients=1, server_bots="easy", turn_seconds=2, behaviours={"oversleep": 1}, hands_per_room=1)


class EasyBots(TableUser):
    scenario = Scenario(name="easy-bots", tables=10, hands=10, think=(0.05, 0.1), kinds=[KIND])
