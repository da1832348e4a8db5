"""A few tables at a human pace with no end, for monitoring."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class Canary(TableUser):
    scenario = Scenario(name="canary", tables=3, kinds=[TableKind(hands_per_room=20)])
