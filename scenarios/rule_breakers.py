"""Bots also send illegal actions and forbidden calls, which must all be refused."""

from harness.bridge import TableUser
from harness.scenario import RULE_BREAKERS, Scenario, TableKind


class RuleBreakers(TableUser):
    scenario = Scenario(
        name="rule-breakers",
        tables=10,
        duration=20,
        think=(0.05, 0.2),
        kinds=[TableKind(behaviours=RULE_BREAKERS), TableKind(seats=3, behaviours=RULE_BREAKERS)],
        promises=["illegal-refused"],
    )
