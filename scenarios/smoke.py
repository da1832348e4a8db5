"""A few hands with no thinking time: does the server play at all?"""

from harness.bridge import TableUser
from harness.scenario import Scenario


class Smoke(TableUser):
    scenario = Scenario(name="smoke", tables=4, hands=20, think=(0, 0))
