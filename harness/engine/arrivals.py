"""The open model of load: tables arrive at random, on a clock that no answer of the server moves."""

import asyncio
import itertools

from harness.engine.services import Services
from harness.engine.slots import Slots
from harness.formats.messages import Arrive


class Arrivals:
    """Every engine draws the same Poisson process from the seed, and takes its own part of it.

    So the times of arrival do not depend on the number of engines.
    """

    def __init__(self, services: Services, slots: Slots) -> None:
        self._services, self._slots = services, slots
        self._order: Arrive | None = None
        self._task: asyncio.Task[None] | None = None

    def follow(self, order: Arrive) -> None:
        plan, self._order = self._services.plan, order
        self._slots.set_ceiling(len(range(plan.index, order.ceiling, plan.engines)))
        self._task = self._task or self._services.tasks.spawn(self._run())

    def stop(self) -> None:
        if self._task is not None:
            self._task.cancel()

    async def _run(self) -> None:
        services, plan = self._services, self._services.plan
        assert plan.scenario.arrivals and self._order is not None
        rng, due_at = services.rng("arrivals"), services.clock.now()
        for number in itertools.count():
            if (wait := due_at - services.clock.now()) > 0:
                await asyncio.sleep(wait)
            # Dropping arrivals at random leaves a Poisson process of a lower rate. The first always comes.
            comes = rng.random() < self._order.share or not number
            # An engine gets as much of the arrivals as it has of the ceiling.
            if comes and number % self._order.ceiling % plan.engines == plan.index:
                self._slots.arrive(number, due_at)
            due_at += rng.expovariate(plan.scenario.arrivals)
