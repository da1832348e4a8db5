"""Keeps a table out of play for a while, so that deploys meet rooms in every state."""

from contextlib import suppress

from botclients.rooms import Refused, RoomsApi
from harness.engine.table import Table
from harness.judge.observations import Phase

# The hand between two rests takes well under a second, so the table is nearly always at rest.
REST_S = (10.0, 20.0)


async def rest_before_first_deal(table: Table) -> None:
    table.enter_phase(Phase.BETWEEN)
    await _rest(table)


async def rest_between_hands(table: Table) -> None:
    """The guests leave, since the countdown deals no hand to a host who is alone."""
    for guest in [it for it in table.players if it is not table.host]:
        if not table.hands:
            await guest.close()
            await table.leave(guest.who)
    others = [it for it in table.game.option_sets() if table.room and it != table.room.options]
    if table.kind.rests == "changed" and others and not table.hosted_by_stranger:
        with suppress(Refused):
            await table.rest.ask(
                RoomsApi.change_room, table.host.who, table.room_id, options=table.rng.choice(others)
            )
    await _rest(table)


async def _rest(table: Table) -> None:
    await table.until(
        lambda: table.hands or table.run_is_ending or table.retiring, table.rng.uniform(*REST_S)
    )
    # A room that a restart has lost shows itself to the seats, and nobody should be sent to join it.
    await table.until(lambda: table.all_seated)
