"""A coroutine of the test's, with bots of any kind, against the stand-in on virtual time."""

import asyncio
import io
from contextlib import asynccontextmanager
from functools import partial
from unittest.mock import patch

from rich.console import Console

from botclients.signalr import HubSettings
from harness.commands.join.screen import Screen
from harness.commands.join.visit import Visit
from harness.config.settings import read_settings
from harness.master.server import Server
from tests.support.virtual_engine import virtual_stand_in
from tests.support.virtual_time import VirtualClock, VirtualLoop


class World:
    def __init__(self, stand_in):
        self.stand_in, self.url = stand_in, stand_in.url
        self.errands = []
        self.server = Server(self.url, "embedded stand-in", "test", None, stand_in.timers, 20, None, {})

    async def outside(self, function):
        """The stand-in has a loop of its own, which cannot be run from inside the test's."""
        self.errands.append((function, done := asyncio.get_running_loop().create_future()))
        await done

    async def restart(self, how="kill", hold=1.5, meanwhile=lambda: None):
        await self.outside(getattr(self.stand_in, how))
        meanwhile()
        await asyncio.sleep(hold)
        await self.outside(self.stand_in.start)


def on_virtual_time(story, *flags, **how):
    """Returns what `story(world)` does. `flags` and `how` are for the stand-in, which has short timers."""
    clock = VirtualClock()
    # `open_table` pings as seldom as the platform's page does, which is too seldom for the short timers.
    pings = patch("botclients.bots.opening.HubSettings", partial(HubSettings, keep_alive=2))
    with pings, virtual_stand_in(clock, "--short-timers", *flags, **how) as stand_in:
        world, loop = World(stand_in), VirtualLoop(clock)
        errors = []
        loop.set_exception_handler(lambda _, context: errors.append(context))
        try:
            task = loop.do(loop.create_task, story(world))
            while not task.done():
                assert clock.run(600, lambda: task.done() or world.errands), task.print_stack()
                while world.errands:
                    function, done = world.errands.pop()
                    function()
                    loop.do(done.set_result, None)
            assert errors == []
            return task.result()
        finally:
            loop.kill()


class Joined:
    """`join` without its process. `reasons` and all of `said` are there once it has ended."""

    def __init__(self, world, code, bots, flags):
        self._output = io.StringIO()
        settings = read_settings({"think": "0.05", "seed": "1", **flags})
        self.visit = Visit(world.server, settings, code, bots, Screen(Console(file=self._output)))
        self.task = asyncio.create_task(self.visit.play())

    @property
    def said(self):
        return self._output.getvalue()

    @property
    def table(self):
        return self.visit.sitting.table

    async def says(self, words, times=1):
        give_up_at = asyncio.get_running_loop().time() + 60
        while self.said.count(words) < times:
            assert asyncio.get_running_loop().time() < give_up_at, f"it never said {words!r}:\n{self.said}"
            if self.task.done():
                self.task.result()
                raise AssertionError(f"it ended, and never said {words!r}:\n{self.said}")
            await asyncio.sleep(0.05)

    async def ends(self):
        await asyncio.wait_for(self.task, 120)


@asynccontextmanager
async def joined(world, code, out, bots=3, **flags):
    it = Joined(world, code, bots, {"out": str(out), **flags})
    await it.says("sat down")
    try:
        yield it
    finally:
        it.visit.stop(it.task)
        await asyncio.wait([it.task])
    if not it.task.cancelled():
        it.task.result()
    it.reasons = it.visit.conclude()
    it.broken = sorted({found.check for found in it.visit.sitting.findings.evidence.values()})
