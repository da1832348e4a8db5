"""A realistic mix that comes and goes: friends, strangers, server bots, watchers, hosts and real phones."""

from harness.bridge import TableUser
from harness.scenario import BUSY_HOSTS, FLAKY_PHONES, Scenario, TableKind

COMPANY = {"react": 3.0, "read-history": 1.0}
PHONES = {name: rate / 10 for name, rate in FLAKY_PHONES.items()}


class Evening(TableUser):
    scenario = Scenario(
        name="evening",
        tables=60,
        arrivals=0.25,
        tables_flag_holds=True,
        stay=(1, 4),
        duration=300,
        ramp=30,
        kinds=[
            TableKind(name="friends", weight=3, ways_in={"code": 1, "id": 2}, behaviours=COMPANY | PHONES),
            TableKind(name="busy-hosts", weight=2, clients=3, behaviours=COMPANY | BUSY_HOSTS),
            TableKind(
                name="strangers",
                weight=2,
                public=True,
                ways_in={"quick-play": 1},
                hands_per_room=3,
                behaviours=PHONES,
            ),
            TableKind(
                name="watched", clients=2, server_bots="normal", spectators=2, behaviours=COMPANY | BUSY_HOSTS
            ),
            TableKind(name="solo", clients=1, server_bots="hard"),
            TableKind(name="pairs", seats=2, strategies=["easy", "hard"], behaviours=COMPANY),
        ],
        lobby_watchers=5,
        visitors=2,
        thresholds=["act.p95<250ms", "first_card.max<10s"],
    )
