"""Plays scripts and random sequences against the real stand-in, on virtual time."""

import asyncio
from contextlib import contextmanager

from msgspec.structs import replace

from harness.engine.scripts.attempts import Attempts, DeployFailed
from harness.engine.scripts.exploring import Exploring
from harness.engine.scripts.repeating import Repeating
from harness.engine.startup import prepared
from harness.master.aim import release_times
from harness.standin.defects import planted
from tests.support.virtual_engine import scenario, virtual_engine
from tests.support.virtual_time import VirtualLoop


class VirtualScripts:
    """It is its own deployer. `deploys` lists the steps that it was asked for."""

    def __init__(self, engine):
        self.server, self.clock, self.deploys = engine.server, engine.clock, []
        self.deploys_fail, self.proof_s = False, None
        self._plan, self._struck = engine.plan, None

    async def deploy(self, step, before_strike):
        if self.deploys_fail:
            raise DeployFailed("it would not restart")
        await before_strike()
        self.deploys.append(step)
        if self.proof_s is not None:
            # It has struck something that this server does not use.
            await asyncio.sleep(self.proof_s)
            return self.proof_s
        self._struck = asyncio.Event()
        await self._struck.wait()
        return None

    def release_times(self, step, actions):
        return release_times([actions], 0.0)[0]

    def note_delay(self, step, delay_s):
        pass

    def play(self, work, **fields):
        """`fields` are those of the scenario."""
        plan, crashes = replace(self._plan, scenario=replace(self._plan.scenario, **fields)), []

        async def with_engine():
            async with (
                prepared(plan, lambda report: None, crashes.append, self.clock) as services,
                Attempts(services, self).ticking() as attempts,
            ):
                return await work(attempts)

        loop = VirtualLoop(self.clock)
        try:
            working = loop.create_task(with_engine())
            while not working.done():
                assert self.clock.run(3600, lambda: working.done() or self._struck or crashes)
                if crashes:
                    raise crashes[0]
                if self._struck:
                    self._restart(self.deploys[-1])
                    struck, self._struck = self._struck, None
                    loop.do(struck.set)
            return working.result()
        finally:
            loop.kill()

    def _restart(self, step):
        if step.kind == "freeze":
            self.server.loop.stopped = True
            self.clock.run(step.hold_s)
            self.server.loop.stopped = False
        else:
            (self.server.kill if step.kind == "kill" else self.server.stop)()
            self.clock.run(0.7)
            self.server.start()

    def repeat(self, script, tables=2, seconds=44, enough=1):
        repeating = Repeating(script, keep=lambda attempt: None)
        fields = {"kinds": [script.table], "think": script.think, "tables": tables} if script.table else {}
        self.play(lambda attempts: repeating.run(attempts, tables, seconds, enough), **fields)
        return repeating

    def explore(self, seconds, kinds=("kill",), allowed=()):
        exploring = Exploring(allowed, keep=lambda attempt: None)

        async def work(attempts):
            await exploring.search(attempts, seconds, kinds)
            self.searched_until = self.clock.now
            await exploring.shrink(attempts)

        self.play(work)
        return exploring


@contextmanager
def virtual_scripts(*defects, seed=1, accounts=False, **how):
    env = {"StandIn__WriteGapMs": "100"}
    idle, parts = scenario(tables=0), planted(*defects)
    with virtual_engine(idle, "--short-timers", parts=parts, env=env, seed=seed, **how) as engine:
        engine.play(0.1)
        engine.finish()
        engine.plan = replace(engine.plan, mailpit=engine.server.url if accounts else None)
        yield VirtualScripts(engine)
