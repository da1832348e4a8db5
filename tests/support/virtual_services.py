"""An engine on virtual time whose stand-in has its store behind it and its relay in front."""

import asyncio
import socket
from contextlib import ExitStack, contextmanager
from functools import partial

from yarl import URL

from harness.formats.messages import DeployBegins, DeployEnds, Recovery
from harness.standin import services
from harness.target.embedded import reserve_port
from tests.support.virtual_engine import HOST, virtual_engine
from tests.support.virtual_time import VirtualLoop


class VirtualService:
    """It listens at once, so that whoever connects before the first `start` waits and is not refused."""

    def __init__(self, port):
        self.port, self.loop = port, None
        self._bind()

    def _bind(self):
        # Asyncio turns Nagle's delay off only on a socket that was made with its protocol named.
        self._socket = socket.socket(proto=socket.IPPROTO_TCP)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((HOST, self.port))
        self._socket.listen()

    def start(self, clock, serve):
        self._serve, self.loop = serve, VirtualLoop(clock)
        self._serving = self.loop.do(self.loop.create_task, self._listen())

    def start_again(self, clock):
        self._bind()
        self.start(clock, self._serve)

    async def _listen(self):
        await (await asyncio.start_server(self._serve, sock=self._socket)).serve_forever()

    def kill(self):
        if self.loop is not None:
            self.loop.kill()
            self._socket.close()
            self.loop = None


class Stack:
    def __init__(self, engine, store, relay):
        self.engine, self.services, self._deploys = engine, {"postgres": store, "proxy": relay}, 0

    def deploy(self, kind, service, hold=2.0, meanwhile=lambda: None, told_after=0.0):
        """`told_after` is how late the master says that the service is back."""
        engine, it = self.engine, self.services[service]
        self._deploys += 1
        engine.tell(DeployBegins(self._deploys, kind, hold, service=service))
        if kind == "freeze":
            it.loop.stopped = True
        else:
            it.kill()
        meanwhile()
        engine.play(hold)
        if kind == "freeze":
            it.loop.stopped = False
        else:
            it.start_again(engine.clock)
        engine.play(told_after)
        engine.tell(DeployEnds(self._deploys, up_for_s=told_after))

    def recovery(self):
        self.engine.play_until(lambda: len(self.engine.all(Recovery)) == self._deploys)
        return self.engine.all(Recovery)[-1]


@contextmanager
def virtual_stack(scenario, *flags, **how):
    with ExitStack() as held:
        store, relay = VirtualService(reserve_port(held)), VirtualService(reserve_port(held))
        flags, target = (*flags, "--store-at", f"{HOST}:{store.port}"), f"http://{HOST}:{relay.port}"
        engine = held.enter_context(virtual_engine(scenario, *flags, target=target, **how))
        store.start(engine.clock, services.store)
        relay.start(engine.clock, partial(services.relay, (HOST, URL(engine.server.url).port)))
        held.callback(store.kill)
        held.callback(relay.kill)
        yield Stack(engine, store, relay)
