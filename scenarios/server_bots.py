"""One client and three server bots a table; the hard ones cost the server most."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class ServerBots(TableUser):
    scenario = Scenario(
        name="server-bots",
        tables=12,
        duration=15,
        absences=1,
        think=(0.1, 0.4),
        kinds=[
            TableKind(clients=1, server_bots="hard", weight=2),
            TableKind(clients=1, server_bots="normal"),
            TableKind(clients=1, server_bots="easy", behaviours={"oversleep": 4}),
        ],
    )
