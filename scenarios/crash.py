"""Repeated kills at random moments, four of them aimed at a hand's last action."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario


class Crash(TableUser):
    scenario = Scenario(
        name="crash",
        tables=32,
        duration=35,
        think=(0.1, 0.5),
        # The first kills show how long the driver takes, which the aimed ones need to know.
        deploys=[
            Deploy("kill", at=0.08, scatter=0.03),
            Deploy("kill", at=0.2, scatter=0.05),
            Deploy("kill", at=0.35, scatter=0.05, aim_at_last_action=True),
            Deploy("kill", at=0.5, scatter=0.05, aim_at_last_action=True),
            Deploy("kill", at=0.65, scatter=0.1),
            Deploy("kill", at=0.75, scatter=0.05, aim_at_last_action=True),
            Deploy("kill", at=0.9, scatter=0.05, aim_at_last_action=True),
        ],
        thresholds=["recovery.max<30s"],
        promises=["recovery", "seat-back"],
    )
