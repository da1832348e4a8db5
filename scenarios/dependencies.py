"""The database is frozen and then killed, and the proxy restarted, during live hands."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario


class Dependencies(TableUser):
    scenario = Scenario(
        name="dependencies",
        tables=20,
        duration=30,
        deploys=[
            Deploy("freeze", at=0.15, scatter=0.05, hold=3, service="postgres"),
            Deploy("kill", at=0.45, scatter=0.05, hold=2, service="postgres"),
            Deploy("graceful", at=0.75, scatter=0.05, service="proxy"),
        ],
        # Errors are excused until health is good again, so the outage itself needs a limit.
        thresholds=["recovery.max<30s", "outage.max<60s", "reconnects.stranded<1"],
        # An action that was shown and never stored is missing only from the replay.
        promises=["replay"],
    )
