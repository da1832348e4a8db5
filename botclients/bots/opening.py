"""A table from nothing but an address: it signs bots up, seats them, and removes every trace of them."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from os import PathLike
from typing import Any

from botclients.address import parse_target
from botclients.bots.joining import read_code
from botclients.bots.table import LEAVING_S, Table
from botclients.errors import CannotStart
from botclients.game import Game, Strategy
from botclients.games import DEFAULT_GAME, load_game
from botclients.guard import require_local
from botclients.rooms import (
    Identity,
    IdentityMaker,
    PushDecoder,
    RoomsApi,
    RoomsError,
    RoomSettings,
    SeatSetup,
    open_session,
)
from botclients.rooms.patience import Patience
from botclients.signalr import HubSettings

MOST_BOTS = 8
_log = logging.getLogger(__name__)


@asynccontextmanager
async def open_table(
    target: str | int,
    bots: int = 2,
    *,
    code: str | int | None = None,
    game: str | Game = DEFAULT_GAME,
    strategy: str | Strategy | None = None,
    think: float | tuple[float, float] = 0.0,
    manual: bool = False,
    timeout: float | None = 60.0,
    seed: int | None = None,
    allow_remote: bool = False,
    ca_file: str | PathLike[str] | None = None,
    **settings: Any,
) -> AsyncIterator[Table]:
    """Seats new bots in a new private room with these `RoomSettings`, or in the room that has `code`.

    On the way out they leave and their profiles are deleted, also after an error or a cancellation.
    """
    url = parse_target(str(target))
    try:
        require_local(url, allow_remote)
    except CannotStart as refusal:
        refusal.add_note("For open_table, that flag is allow_remote=True.")
        raise
    if code is not None and settings:
        raise TypeError(f"{min(settings)} is for a new room, and cannot be combined with code")
    code = None if code is None else read_code(str(code))
    room_settings = private_room(bots, **settings)
    played = load_game(game) if isinstance(game, str) else game
    tls = ssl.create_default_context(cafile=ca_file) if url.startswith("https") else None
    async with open_session(tls) as session:
        api = RoomsApi(session, url, patience=Patience(_log.warning))
        setup = SeatSetup(session, api.hub_url, played, PushDecoder(played.view_type), HubSettings(ssl=tls))
        pace = think_range(think)
        table = Table(api, setup, strategy=strategy, think=pace, manual=manual, timeout=timeout, seed=seed)
        async with _profiles(api, bots) as identities, table:
            await (table.create(identities, room_settings) if code is None else table.join(identities, code))
            yield table


def think_range(think: float | Sequence[float]) -> tuple[float, float]:
    shortest, longest = think if isinstance(think, Sequence) else (think, think)
    return shortest, longest


def private_room(bots: int, **settings: Any) -> RoomSettings:
    """By default it has a seat for each bot. A single bot plays against a server bot."""
    if not 1 <= bots <= MOST_BOTS:
        raise ValueError(f"a table takes 1 to {MOST_BOTS} bots, not {bots}")
    room = RoomSettings(**{"seats": max(bots, 2), "is_public": False, **settings})
    if room.seats < bots:
        raise ValueError(f"{bots} bots do not fit in {room.seats} seats")
    return room


@asynccontextmanager
async def _profiles(api: RoomsApi, count: int) -> AsyncIterator[list[Identity]]:
    made: list[Identity] = []
    try:
        try:
            await IdentityMaker(api, notify=_log.warning).make(count, made.append)
        except RoomsError as error:
            raise CannotStart(f"the bots cannot sign in at {api.base_url}: {error}") from error
        yield list(made)
    finally:
        with suppress(RoomsError, TimeoutError):
            async with asyncio.timeout(LEAVING_S):
                while made:
                    await api.delete_profile(made[-1])
                    made.pop()
        if made:
            _log.warning("%d of the bots' profiles could not be deleted at %s", len(made), api.base_url)
