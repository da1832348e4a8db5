"""Every pair of house-rule values, at two, three and four seats."""

from botclients.games import game_named
from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind

KINDS = [
    TableKind(seats=seats, options=options, strategies=["reckless", "normal"])
    for seats in (4, 3, 2)
    for options in game_named("tien-len").option_sets()
]


class HouseRules(TableUser):
    scenario = Scenario(
        name="house-rules",
        tables=len(KINDS),
        hands=10 * len(KINDS),
        think=(0, 0),
        kinds=KINDS,
    )
