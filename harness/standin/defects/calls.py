"""The platform's fault F: a hub call reads its request after a wait, when the request may be gone."""

import asyncio

from harness.standin.hub.calls import RoomCalls
from harness.standin.hub.connection import Connection
from harness.standin.table import Table

_DATABASE_READ_S = 0.002


class CallDiesWithSocket(RoomCalls):
    async def find(self, connection: Connection, room_id: str) -> tuple[str, Table | None]:
        socket = connection.socket
        await asyncio.sleep(_DATABASE_READ_S)
        if socket is None or connection.socket is not socket:
            raise ConnectionError("the request ended with its socket")
        return await super().find(connection, room_id)
