"""An hour of steady play in rooms that come and go, for leaks and drift."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class Soak(TableUser):
    scenario = Scenario(
        name="soak",
        tables=50,
        duration=3600,
        ramp=30,
        kinds=[TableKind(hands_per_room=10, behaviours={"blip": 0.2, "network-change": 0.1})],
        thresholds=["act.p95<250ms"],
    )
