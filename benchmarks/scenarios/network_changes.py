"""Phones change network on nearly every turn, so that a short run has many reconnects."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class NetworkChanges(TableUser):
    scenario = Scenario(
        name="network-changes",
        tables=20,
        think=(0.0, 0.0),
        kinds=[TableKind(behaviours={"network-change": 6000.0})],
    )
