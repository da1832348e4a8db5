"""A tenth of the tables, then all of them at once, then a tenth again."""

from harness.bridge import TableUser
from harness.scenario import Scenario, Stage


class Spike(TableUser):
    scenario = Scenario(
        name="spike",
        tables=200,
        duration=60,
        stages=[Stage(at=0, load=0.1), Stage(at=0.3, load=1), Stage(at=0.7, load=0.1)],
        thresholds=["act.p95<500ms"],
    )
