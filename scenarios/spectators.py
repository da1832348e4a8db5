"""Three watchers at each table, and reactions at and above the limit."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class Spectators(TableUser):
    scenario = Scenario(
        name="spectators",
        tables=10,
        duration=20,
        think=(0.1, 0.4),
        kinds=[TableKind(spectators=3, behaviours={"react": 30})],
        promises=["spectators", "reactions"],
    )
