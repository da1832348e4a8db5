"""A graceful restart, a kill and a freeze during live hands, and with rooms in every other state."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario, TableKind


class DeployDuringHands(TableUser):
    scenario = Scenario(
        name="deploy",
        tables=20,
        duration=30,
        kinds=[
            TableKind(weight=7),
            TableKind(seats=3, rests="changed"),
            TableKind(seats=2, rests="waiting"),
            TableKind(seats=2, rests="between", spectators=1),
        ],
        deploys=[
            Deploy("graceful", at=0.15, scatter=0.05),
            Deploy("kill", at=0.45, scatter=0.05),
            Deploy("freeze", at=0.75, scatter=0.05, hold=2),
        ],
        thresholds=["recovery.max<30s", "reconnects.stranded<1"],
        promises=["recovery", "seat-back", "enter-after-restart"],
    )
