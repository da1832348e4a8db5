"""Repeated kills at random moments, two of them aimed at a hand's last action."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario


class Crash(TableUser):
    scenario = Scenario(
        name="crash",
        tables=20,
        duration=35,
        think=(0.1, 0.5),
        deploys=[
            Deploy("kill", at=0.1, scatter=0.05),
            Deploy("kill", at=0.3, scatter=0.1),
            Deploy("kill", at=0.5, scatter=0.1, aim_at_last_action=True),
            Deploy("kill", at=0.7, scatter=0.1),
            Deploy("kill", at=0.85, scatter=0.05, aim_at_last_action=True),
        ],
        thresholds=["recovery.max<30s"],
        promises=["recovery", "seat-back"],
    )
