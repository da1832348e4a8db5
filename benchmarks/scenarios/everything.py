"""Every behaviour, every kind of table, the lobby, walkers and 24 deploys, as fast as the tables can go."""

from harness.bridge import TableUser
from harness.scenario import BUSY_HOSTS, FLAKY_PHONES, Deploy, Scenario, TableKind

DEPLOYS = 24
KINDS_OF_DEPLOY = ("graceful", "kill", "freeze", "kill")
MISCHIEF = {"illegal-action": 6.0, "guest-as-host": 1.0, "outsider": 1.0, "react": 2.0, "read-history": 1.0}
MISCHIEF |= {"look-around": 1.0, "watch-lobby": 0.5, "linger": 0.5}
LEVELS = ("normal", "easy", "reckless")


class Everything(TableUser):
    scenario = Scenario(
        name="everything",
        tables=120,
        hands=20_000,
        think=(0, 0),
        kinds=[
            TableKind(weight=6, strategies=LEVELS, behaviours=FLAKY_PHONES),
            TableKind(weight=2, seats=3, spectators=1, behaviours=FLAKY_PHONES | MISCHIEF | BUSY_HOSTS),
            TableKind(weight=3, seats=2, strategies=LEVELS, behaviours=FLAKY_PHONES | MISCHIEF),
            TableKind(
                weight=2, clients=3, strategies=LEVELS, behaviours=FLAKY_PHONES | MISCHIEF | BUSY_HOSTS
            ),
            TableKind(clients=2, server_bots="easy", behaviours=FLAKY_PHONES | MISCHIEF | BUSY_HOSTS),
            TableKind(clients=1, server_bots="normal", behaviours=FLAKY_PHONES),
            TableKind(
                seats=3, ways_in={"quick-play": 2, "code": 1}, hands_per_room=3, behaviours=FLAKY_PHONES
            ),
        ],
        lobby_watchers=2,
        walkers=2,
        deploys=[
            Deploy(
                KINDS_OF_DEPLOY[number % 4],
                at=(number + 0.5) / (DEPLOYS + 1),
                hold=2 if number % 4 == 2 else 0,
                aim_at_last_action=number % 4 == 3,
            )
            for number in range(DEPLOYS)
        ],
        promises=["turn-timer", "takeover", "seat-back", "illegal-refused", "same-deal", "reactions"],
    )
