import asyncio
import socket
from contextlib import ExitStack

import pytest
import uvloop
from aiohttp import web

from harness.standin.listener import Listener


def test_a_wave_of_connections_is_accepted_in_a_few_turns_of_the_loop():
    async def wave(stack):
        sock = stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=128))
        address = sock.getsockname()
        listener = Listener(web.Application(), sock)
        await listener.open()
        for _ in range(100):
            stack.enter_context(socket.create_connection(address))
        for _ in range(20):
            await asyncio.sleep(0)
        accepted = len(listener.transports())
        await listener.close()
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        return accepted

    with ExitStack() as stack:
        assert uvloop.run(wave(stack)) == 100
