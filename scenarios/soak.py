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
        thresholds=[
            "act.p95<250ms",
            "act.p99<1s",
            "fanout.p95<500ms",
            "fanout.p99<1s",
            "rest.p95<1s",  # the platform's own alert
            "act.drift<50ms",
            # At this rate the platform, which is limited to 512 MiB, would not last a day.
            "server.memory.growth<50MiB/h",
            "server.rooms.leaked<1",
            "server.connections.leaked<1",
            # The gauge is refreshed every 30 s, so one failed query shows for that long. That only warns.
            "server.database.down<45s",
        ],
    )
