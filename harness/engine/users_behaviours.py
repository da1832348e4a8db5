"""Wraps a user's behaviour, so that a mistake in it ends the run and is not taken for the server's fault."""

import asyncio
from dataclasses import replace

from botclients.user_code import MISTAKES, describe_mistake, users_place
from harness.behaviours.behaviour import Behaviour, Skipped
from harness.behaviours.context import Context, Player, Table, Unanswered
from harness.engine.services import Services, TableLost

# One that waits for the server's timers has two of the longest absences more.
LONGEST_S = 60.0


def guarded(behaviour: Behaviour, services: Services) -> Behaviour:
    allowed_s = LONGEST_S + 2 * services.plan.timers.longest_absence * behaviour.waits_for_timers

    def halt(mistake: str) -> None:
        services.observers.counts.mistake(f"the behaviour {behaviour.name} failed: {mistake}")

    async def perform(context: Context) -> None:
        deadline = asyncio.timeout(None)
        try:
            async with deadline:
                watching = asyncio.create_task(_expire(deadline, allowed_s, services))
                try:
                    return await behaviour.perform(context)
                finally:
                    watching.cancel()
        except (Skipped, Unanswered, TableLost):
            raise
        except MISTAKES as error:
            if deadline.expired() and (place := users_place(error.__cause__ or error)):
                halt(f"after {allowed_s:g} s it was still waiting at {place[0]}, line {place[1]}")
            else:
                halt(describe_mistake(error, behaviour.perform))
        raise Skipped("it has a mistake")

    def cue(table: Table, player: Player) -> bool:
        try:
            return behaviour.cue is not None and bool(behaviour.cue(table, player))
        except MISTAKES as error:
            halt(describe_mistake(error, behaviour.cue))
            return False

    return replace(behaviour, perform=perform, cue=behaviour.cue and cue)


async def _expire(deadline: asyncio.Timeout, allowed_s: float, services: Services) -> None:
    """A deploy holds any behaviour up, so the time begins again after one."""
    deploys = None
    while deploys != services.observers.disturbances.deploys or services.deploys.under_way:
        deploys = services.observers.disturbances.deploys
        await asyncio.sleep(allowed_s)
    deadline.reschedule(0)
