"""The tries that a stateful connection makes to get a new socket."""

import asyncio
from collections.abc import Awaitable, Callable

from botclients.cycles import drop_tracebacks
from botclients.signalr.outcomes import ConnectFailed, ConnectionEnd, EndReason


class TurnedAway(ConnectFailed):
    """The server upgraded the socket, then closed it without a record."""


async def try_to_resume(greet: Callable[[], Awaitable[None]], timeout: float) -> ConnectionEnd | None:
    """`greet` gets a socket and waits for the server's Sequence. Returns the connection's end if it fails."""
    try:
        try:
            async with asyncio.timeout(timeout):
                await greet()
        except TurnedAway:
            # A server that had not yet missed the old socket does this once.
            async with asyncio.timeout(timeout):
                await greet()
    except ConnectFailed as failure:
        detail = f"the resume failed: {failure.message}"
        return ConnectionEnd(EndReason.LOST, detail, True, failure.status, failure.errno, failure.limit)
    except TimeoutError as error:
        drop_tracebacks(error)
        return ConnectionEnd(EndReason.LOST, f"the resume failed: no answer within {timeout:g} s", True)
    return None
