"""A real engine against the real stand-in on virtual time, with the test in the master's place."""

import argparse
import asyncio
import gc
import io
import signal
import socket
import tempfile
from collections import defaultdict
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from aiohttp import web

from botclients.games import load_game
from harness.base.meter import Family, Meter
from harness.engine.__main__ import EngineProcess
from harness.formats import messages
from harness.formats.messages import Batch, DeployBegins, DeployEnds, Failed, Finish, Grant, Plan, Want
from harness.formats.summary import BehaviourCount
from harness.scenario import Scenario, TableKind, Timers
from harness.standin.context import make_context
from harness.standin.options import add_arguments
from harness.standin.server import Parts, Server
from harness.standin.settings import read_settings
from harness.standin.store import open_store
from tests.support.virtual_time import VirtualClock, VirtualLoop

HOST = "127.0.0.1"


def scenario(*, tables=1, think=(0.6, 1.5), hands=None, lobby_watchers=0, visitors=0, walkers=0, **kind):
    """A scenario with one kind of table, whose fields are the remaining arguments."""
    return Scenario(
        name="virtual",
        tables=tables,
        think=think,
        hands=hands,
        lobby_watchers=lobby_watchers,
        visitors=visitors,
        walkers=walkers,
        kinds=[TableKind(**kind)],
    )


class VirtualStandIn:
    """`intercept`, if set, is given each HTTP request and its handler. `requests` lists their paths."""

    def __init__(self, clock, store, port, settings, parts):
        self.settings, self.store, self.url = settings, store, f"http://{HOST}:{port}"
        self.intercept = self.loop = None
        self.requests = []
        self._game = load_game(settings.game)
        self._clock, self._port, self._parts = clock, port, parts

    @property
    def rooms(self):
        """The open ones."""
        return [self.store.room(room_id) for room_id in self.store.room_ids_by_code().values()]

    @property
    def timers(self):
        names = set(Timers.__struct_fields__) - {"poll"}
        return Timers(**{name: getattr(self.settings, name) for name in names})

    def start(self):
        @web.middleware
        async def intercept(request, handler):
            self.requests.append(request.path)
            return await (self.intercept(request, handler) if self.intercept else handler(request))

        context = make_context(self.settings, self._game, self.store)
        server = Server(replace(context, clock=self._clock), self._parts)
        server._app.middlewares.append(intercept)
        self._socket = socket.create_server((HOST, self._port), reuse_port=True)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.loop = VirtualLoop(self._clock)
        with redirect_stdout(io.StringIO()):
            self._serving = self.loop.do(self.loop.create_task, server.run(self._socket, None))

    def stop(self):
        self.loop.do(self.loop.signal_handlers[signal.SIGTERM])
        assert self._clock.run(60, self._serving.done)
        self.kill()

    def kill(self):
        if self.loop is not None:
            self.loop.kill()
            self._socket.close()
            self.loop = None


class VirtualEngine:
    """`reports` holds all that the engine has said. `meter` and `behaviours` add its batches up."""

    def __init__(self, clock, server, plan):
        self.clock, self.server, self.plan = clock, server, plan
        self.reports, self.meter, self.behaviours = [], Meter(), defaultdict(BehaviourCount)
        self.loads = []
        self.loop = VirtualLoop(clock)
        self._hands_left, self._deploys = plan.scenario.hands, 0
        self._commands = asyncio.StreamReader(loop=self.loop)
        pipe = SimpleNamespace(write=self._take, is_closing=lambda: False, get_write_buffer_size=lambda: 0)
        self._process = EngineProcess(self._commands, pipe, clock)
        self._running = self.loop.create_task(self._process.run())
        self.tell(plan)

    def _take(self, line):
        self.reports.append(report := messages.decode_report(line))
        if isinstance(report, Batch):
            self.meter.merge(report.meter)
            self.loads.append(report.load)
            for name, count in report.behaviours.items():
                self.behaviours[name].merge(count)
        elif isinstance(report, messages.HandsWanted):
            granted = min(1, self._hands_left)
            self._hands_left -= granted
            self._commands.feed_data(messages.encode(Grant(granted)))

    def tell(self, *commands):
        self.loop.do(self._commands.feed_data, b"".join(map(messages.encode, commands)))

    def play(self, seconds):
        self.clock.run(seconds)

    def play_until(self, condition, seconds=600):
        assert self.clock.run(seconds, lambda: condition() or self.ended) and condition(), self.troubles

    def pause(self, seconds):
        """The engine's loop gets no turn, while the server goes on."""
        self.loop.stopped = True
        self.play(seconds)
        self.loop.stopped = False

    def freeze_server(self, seconds):
        self.server.loop.stopped = True
        self.play(seconds)
        self.server.loop.stopped = False

    def deploy(self, kind, hold=2.0):
        self._deploys += 1
        self.tell(DeployBegins(self._deploys, kind, hold))
        if kind == "freeze":
            self.freeze_server(hold)
        else:
            {"kill": self.server.kill, "graceful": self.server.stop}[kind]()
            self.play(hold)
            self.server.start()
        self.tell(DeployEnds(self._deploys))

    def finish(self, at_once=False):
        """Returns how long the engine took to end."""
        began = self.clock.now
        self.tell(Finish(at_once))
        self.play_until(lambda: self.ended)
        return self.clock.now - began

    @property
    def load(self):
        return self.loads[-1] if self.loads else None

    @property
    def ended(self):
        return self._running.done()

    def all(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]

    def gathered(self, field):
        """The items of one list in all the batches."""
        return [item for batch in self.all(Batch) for item in getattr(batch, field)]

    def count(self, family, label):
        return self.meter.value(family, label)

    @property
    def violations(self):
        return self.meter.labels(Family.VIOLATIONS)

    @property
    def troubles(self):
        """All that would stand against a pass, in words."""
        return [
            *(f"{it.check}: {it.message}" for it in self.gathered("evidence")),
            *(it.traceback or it.message for it in self.all(Failed)),
            *(it.reason.text for it in self.all(messages.Halt)),
            *(it.text for it in self.gathered("doubts")),
            *self.gathered("losses"),
            *self.meter.labels(Family.UNEXPLAINED),
        ]

    def finish_cleanly(self):
        seconds = self.finish()
        assert self.troubles == []
        assert self.server.rooms == []
        assert self.count(Family.TABLES, "rooms_left_open") == 0
        for count in self.behaviours.values():
            assert count.drawn == count.done + sum(skip.times for skip in count.skipped)
        return seconds


@contextmanager
def virtual_stand_in(clock, *flags, env=None, parts=None, intercept=None, seed=1):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    settings = read_settings(parser.parse_args([*flags, "--seed", str(seed)]), env or {})
    with ExitStack() as stack:
        # The engine and the stand-in each set the collector up as if the process were their own.
        stack.callback(gc.set_threshold, *gc.get_threshold())
        stack.callback(gc.unfreeze)
        for module in ("botclients.rooms.http", "botclients.signalr.connection"):
            stack.enter_context(patch(f"{module}.time", SimpleNamespace(perf_counter=clock)))
        # A connection's group in the heartbeat comes from its random token, which no seed would repeat.
        stack.enter_context(patch("harness.standin.hub.endpoint._GROUPS", 1))
        # This keeps the port ours while the stand-in is down. It does not listen, so connections are refused.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        reserved.bind((HOST, 0))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        store = stack.enter_context(open_store(folder, _disk_failed))
        server = VirtualStandIn(clock, store, reserved.getsockname()[1], settings, parts or Parts())
        server.intercept = intercept
        server.start()
        stack.callback(server.kill)
        yield server


@contextmanager
def virtual_engine(scenario, *flags, env=None, parts=None, intercept=None, seed=1, **plan):
    """Yields an engine that is asked for the scenario's tables. `flags` and `env` are the stand-in's."""
    clock = VirtualClock()
    with virtual_stand_in(clock, *flags, env=env, parts=parts, intercept=intercept, seed=seed) as server:
        plan = {
            "timers": server.timers,
            "code_lookups_per_minute": server.settings.code_lookups_per_minute,
            "rooms_per_host": server.settings.max_rooms_per_host,
            "mailpit": server.url if scenario.families else None,
            **plan,
        }
        engine = VirtualEngine(
            clock,
            server,
            Plan(scenario=scenario, seed=seed, cache_identities=False, **{"target": server.url} | plan),
        )
        try:
            engine.tell(Want(scenario.tables))
            yield engine
        finally:
            engine.loop.kill()


def _disk_failed(cause):
    raise OSError(cause)
