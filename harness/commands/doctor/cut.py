"""Cuts a socket with a call in flight. After a stateful resume, the call must complete as any other."""

import asyncio
import time

from botclients.rooms import RoomsHub
from botclients.signalr import HubConnection, HubError
from harness.commands.doctor.faults import Fault, require

# A cut can miss, by coming before the server has read the call or after it has answered.
CUTS = 10
_LEAST_DOWN_S = 0.02
_MOST_DOWN_S = 1.0
_CURE = (
    "A hub method probably reads its HTTP request after an await, when the request has gone with the socket: "
    "look for ObjectDisposedException in the API's log. Copy what it needs in OnConnectedAsync. "
    "Until then runs break call-survives-drop, which --allow turns into a warning."
)


async def cut_calls(connection: HubConnection, room_id: str) -> None:
    """The call is Enter, which is safe to repeat."""
    began = time.monotonic()
    await RoomsHub(connection).enter(room_id)
    # A resume gives the call a new request, so the socket stays down for longer than a call takes.
    down_s = min(_LEAST_DOWN_S + 2 * (time.monotonic() - began), _MOST_DOWN_S)
    errors = [error for _ in range(CUTS) if (error := await _cut_one(connection, room_id, down_s))]
    if errors:
        raise Fault(
            f"{len(errors)} of {CUTS} calls failed when their socket was cut in flight, so a player's move "
            f"can be lost in a network blip: {errors[0]}",
            _CURE,
        )


async def _cut_one(connection: HubConnection, room_id: str, down_s: float) -> HubError | None:
    call = connection.call("Enter", room_id)
    connection.suspend()
    connection.drop_socket()
    asyncio.get_running_loop().call_later(down_s, connection.wake)
    try:
        require(bytes(await call) != b"null", "Enter answered null after its socket was cut")
    except HubError as error:
        return error
    return None
