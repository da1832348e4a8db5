"""The platform's fault F and its cure, on ASP.NET Core itself, as `doctor` sees them."""

import pytest

from botclients.games import DEFAULT_GAME
from botclients.rooms import IdentityMaker, RoomsApi, RoomSettings, open_session
from botclients.signalr import HubConnection, HubListener, HubSettings
from harness.commands.doctor.cut import cut_calls
from harness.commands.doctor.faults import Fault
from tests.support.cli import wait_for
from tests.support.dotnet import running_hub


async def cut_calls_on(hub):
    async with open_session() as session:
        api = RoomsApi(session, hub.url)
        (who,) = await IdentityMaker(api, notify=print).make(1)
        room = await api.create_room(who, DEFAULT_GAME, RoomSettings())
        connection = await HubConnection.open(
            session, api.hub_url, headers=who.headers, listener=HubListener(), settings=HubSettings()
        )
        try:
            await cut_calls(connection, room.id)
        finally:
            await connection.close()


@pytest.mark.parametrize("database_ms", ["2", "40"])
async def test_a_call_that_reads_the_request_after_an_await_dies_with_its_socket(tmp_path, database_ms):
    with running_hub(tmp_path, env={"Hub__DatabaseMs": database_ms, "Hub__ReadsRequestLate": "true"}) as hub:
        with pytest.raises(Fault, match=r"cut in flight.*An unexpected error occurred invoking 'Enter'"):
            await cut_calls_on(hub)
        wait_for(lambda: "ObjectDisposedException" in hub.log.read_text())


async def test_copying_the_request_at_connect_cures_it(tmp_path):
    with running_hub(tmp_path, env={"Hub__DatabaseMs": "2"}) as hub:
        await cut_calls_on(hub)
        assert "ObjectDisposedException" not in hub.log.read_text()
