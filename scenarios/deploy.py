"""A graceful restart, a kill and a freeze during live hands."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario


class DeployDuringHands(TableUser):
    scenario = Scenario(
        name="deploy",
        tables=20,
        duration=30,
        deploys=[
            Deploy("graceful", at=0.15, scatter=0.05),
            Deploy("kill", at=0.45, scatter=0.05),
            Deploy("freeze", at=0.75, scatter=0.05, hold=2),
        ],
        thresholds=["recovery.max<30s", "reconnects.stranded<1"],
        promises=["recovery", "seat-back"],
    )
