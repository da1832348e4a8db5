"""Accounts with children beside devices: who gets in, the parent's switch, invitations, and two deploys."""

from harness.bridge import TableUser
from harness.scenario import Deploy, Scenario, TableKind


class Families(TableUser):
    scenario = Scenario(
        name="families",
        needs_accounts=True,
        families=2,
        # These are on devices. They give the deploys live hands to meet.
        tables=4,
        kinds=[TableKind(), TableKind(seats=3)],
        duration=30,
        absences=1,
        think=(0.2, 0.6),
        deploys=[Deploy("kill", at=0.45), Deploy("graceful", at=0.75)],
        thresholds=["recovery.max<30s", "reconnects.stranded<1"],
        promises=["recovery", "lobby", "room-state"],
    )
