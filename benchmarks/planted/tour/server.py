"""The stand-in in the tour's own event loop, on a clock that moves only when nothing else can.

A Unix socket delivers at once, so a moment with nothing to read means that both sides have finished.
That makes every play the same, and lets the platform's own timers pass in no time.
"""

import argparse
import asyncio
import dataclasses
import io
import selectors
import signal
import socket
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import NoReturn

from botclients.games import game_named
from harness.standin.context import make_context
from harness.standin.options import add_arguments
from harness.standin.server import Parts, Server
from harness.standin.settings import read_settings
from harness.standin.store import open_store

_EPOCH = 1_800_000_000  # This is a Friday, so no week ends during a tour.


class _SkippingSelector(selectors.DefaultSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if not (ready := super().select(0)):
            if timeout is None:
                raise RuntimeError("the tour waits for something that cannot happen")
            self.now += timeout
        return ready


class VirtualTimeLoop(asyncio.SelectorEventLoop):
    def __init__(self) -> None:
        self._skipping = _SkippingSelector()
        super().__init__(self._skipping)

    def time(self) -> float:
        return self._skipping.now


class StandIn:
    def __init__(self, folder: Path) -> None:
        self.address = folder / "socket"
        self._folder = folder
        self._held = ExitStack()

    async def start(self) -> None:
        parser = argparse.ArgumentParser()
        add_arguments(parser)
        settings = read_settings(parser.parse_args(["--seed", "1"]), {})
        store = self._held.enter_context(open_store(self._folder, _disk_failed))
        clock = asyncio.get_running_loop().time
        context = dataclasses.replace(
            make_context(settings, game_named("tien-len"), store),
            clock=clock,
            wall_clock=lambda: _EPOCH + clock(),
        )
        sock = self._held.enter_context(socket.socket(socket.AF_UNIX))
        sock.bind(str(self.address))
        sock.listen()
        with redirect_stdout(io.StringIO()):
            self._serving = asyncio.create_task(Server(context, Parts()).run(sock, None))
            await asyncio.sleep(0.1)

    async def stop(self) -> None:
        """On SIGINT the stand-in waits for nobody and stores nothing more, so this is as good as a kill."""
        if not self._serving.done():
            signal.raise_signal(signal.SIGINT)
        await self._serving
        self._held.close()
        self.address.unlink()


def _disk_failed(cause: str) -> NoReturn:
    raise SystemExit(f"the tour cannot write its database: {cause}")
