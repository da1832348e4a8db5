"""One phone at each table stops acknowledging: how long do its neighbours wait?"""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class StalledPhone(TableUser):
    scenario = Scenario(
        name="stalled-phone",
        tables=4,
        duration=20,
        think=(0, 0.05),
        kinds=[TableKind(behaviours={"stall": 30})],
    )
