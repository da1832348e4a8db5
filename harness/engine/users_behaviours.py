"""Wraps a user's behaviour, so that a mistake in it ends the run and is not taken for the server's fault."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from botclients.rooms import Identity, RoomsApi, RoomsHub
from botclients.user_code import MISTAKES, describe_mistake, users_place
from harness.behaviours.behaviour import Behaviour, Skipped
from harness.behaviours.context import Context, Player, Table, Unanswered
from harness.engine.services import Services, TableLost

# One that waits for the server's timers has two of the longest absences more.
LONGEST_S = 60.0
T = TypeVar("T")


class _GuardedTable:
    """Refuses a REST call that unseats a connected bot: the server would be blamed for what follows."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self.rest = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._table, name)

    async def ask(
        self, method: Callable[..., Awaitable[T]], who: Identity, *arguments: Any, **fields: Any
    ) -> T:
        table, unseated = self._table, None
        here = arguments[:1] == (table.room_id,)
        if method == RoomsApi.delete_profile or (here and method == RoomsApi.leave):
            unseated = who.profile_id
        elif here and method == RoomsApi.set_seat and table.room is not None:
            seats = dict(enumerate(it.profile_id for it in table.room.seat_list))
            unseated = seats.get(arguments[1] if arguments[1:] else fields.get("seat", -1))
        if any(client.who.profile_id == unseated for client in table.clients):
            raise ValueError(
                "that would unseat a connected bot: use player.close() and then table.leave(who)"
            )
        return await table.rest.ask(method, who, *arguments, **fields)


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
                    return await behaviour.perform(
                        replace(context, table=cast(Table, _GuardedTable(context.table)))
                    )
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


def require_fair_call(method: object, arguments: tuple[object, ...], room_id: str) -> None:
    """After any other hub call, the judge would blame the server for what the call itself brought about."""
    in_room = method in (RoomsHub.enter, RoomsHub.next, RoomsHub.react)
    if not in_room and method not in (RoomsHub.watch_lobby, RoomsHub.unwatch_lobby):
        raise ValueError("a behaviour may call RoomsHub's enter, next, react, watch_lobby and unwatch_lobby")
    if not all(isinstance(it, str) for it in arguments) or (in_room and arguments[:1] != (room_id,)):
        raise ValueError("a hub call's arguments must be text, and a room is named by table.room_id")


async def _expire(deadline: asyncio.Timeout, allowed_s: float, services: Services) -> None:
    """A deploy holds any behaviour up, so the time begins again after one."""
    deploys = None
    while deploys != services.observers.disturbances.deploys or services.deploys.under_way:
        deploys = services.observers.disturbances.deploys
        await asyncio.sleep(allowed_s)
    deadline.reschedule(0)
