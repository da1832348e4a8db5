"""The server is killed and stays away, so that every phone retries at the same moment."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario


class ReconnectStorm(TableUser):
    scenario = Scenario(
        name="reconnect-storm",
        tables=100,
        duration=30,
        deploys=[Deploy("kill", at=0.3, hold=4)],
        thresholds=["recovery.max<30s", "reconnects.stranded<1"],
        promises=["recovery", "seat-back"],
    )
