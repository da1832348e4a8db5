"""Private tables of four play at a human pace."""

from harness.bridge import TableUser
from harness.scenario import Scenario


class Steady(TableUser):
    scenario = Scenario(name="steady", tables=20, duration=90)
