"""Accepts connections for an aiohttp application.

uvloop's own listener takes one connection a turn of the loop. On a busy server a turn is tens of
milliseconds, so a wave of reconnecting phones would wait in the backlog for minutes.
"""

import asyncio
import socket

from aiohttp import web

from harness.standin.machine import end_at_limit

_ACCEPTS_A_TURN = 512
_OUT_OF_FILES_PAUSE_S = 0.1
_HTTP_KEEP_ALIVE_S = 130.0  # Kestrel's


class Listener:
    def __init__(self, app: web.Application, sock: socket.socket) -> None:
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.2, keepalive_timeout=_HTTP_KEEP_ALIVE_S
        )
        self._socket = sock
        self._loop = asyncio.get_running_loop()
        self._adopting: set[asyncio.Task[None]] = set()
        self._accepting = True
        host, port = sock.getsockname()[:2]
        self.url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    @property
    def _server(self) -> web.Server:
        assert self._runner.server is not None, "the listener is not open"
        return self._runner.server

    async def open(self) -> None:
        await self._runner.setup()
        self._socket.setblocking(False)
        self._watch()

    def _watch(self) -> None:
        if self._accepting:
            self._loop.add_reader(self._socket.fileno(), self._accept)

    def _accept(self) -> None:
        for _ in range(_ACCEPTS_A_TURN):
            try:
                peer, _address = self._socket.accept()
            except (BlockingIOError, ConnectionAbortedError):
                return
            except OSError as error:
                end_at_limit(error)
                self._loop.remove_reader(self._socket.fileno())
                self._loop.call_later(_OUT_OF_FILES_PAUSE_S, self._watch)
                return
            task = self._loop.create_task(self._adopt(peer))
            self._adopting.add(task)
            task.add_done_callback(self._adopting.discard)

    async def _adopt(self, peer: socket.socket) -> None:
        try:
            await self._loop.connect_accepted_socket(self._server, peer)
        except OSError as error:  # Mostly the peer has gone already.
            end_at_limit(error)

    async def stop_accepting(self) -> None:
        if self._accepting:
            self._accepting = False
            self._loop.remove_reader(self._socket.fileno())
            self._socket.close()
            await asyncio.gather(*self._adopting)

    def transports(self) -> set[asyncio.Transport]:
        return {handler.transport for handler in self._server.connections if handler.transport}

    async def close(self) -> None:
        await self.stop_accepting()
        await self._runner.cleanup()
