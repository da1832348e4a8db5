"""Bots race for seats in public rooms, while others watch the lobby."""

from harness.bridge import TableUser
from harness.scenario import Scenario, TableKind


class LobbyRush(TableUser):
    scenario = Scenario(
        name="lobby-rush",
        tables=20,
        duration=20,
        think=(0.05, 0.2),
        kinds=[TableKind(public=True, ways_in={"quick-play": 10, "id": 1, "code": 0.2}, hands_per_room=1)],
        lobby_watchers=10,
        visitors=1,
        promises=["lobby"],
    )
