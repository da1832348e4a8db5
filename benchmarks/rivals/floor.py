"""The floor: our own transport, with no checks, no metrics and the least logic that keeps hands going.

python floor.py URL TABLES THINK_LOW_MS THINK_HIGH_MS
"""

import asyncio
import gc
import random
import sys
import time
from contextlib import suppress
from functools import partial

import uvloop
from msgspec import Raw, Struct
from msgspec.json import Decoder

from botclients.rooms import Identity, IdentityMaker, RoomsApi, RoomSettings, open_session
from botclients.signalr import (
    KERNEL_TELLS_ARRIVALS,
    ConnectionEnd,
    HubConnection,
    HubListener,
    HubSettings,
    Poller,
)
from harness.engine.__main__ import GC_THRESHOLDS

SEATS = 4
LONGEST_RUN_S = 600
ROOM = RoomSettings(is_public=False, bots_fill=False, bots_take_over=False, turn_seconds=0)


class Combo(Struct):
    top: int


class View(Struct):
    seat: int
    turn: int
    over: bool
    hand: list[int]
    table: Combo | None


class Room(Struct):
    status: str
    hand: int


decode_view = Decoder(tuple[Raw, View, Raw, Raw, Raw]).decode
decode_room = Decoder(tuple[Room]).decode


class Bot(HubListener):
    """Plays its lowest single that is high enough, or passes."""

    hub: HubConnection

    def __init__(self, room_id: str, think_ms: tuple[float, float], poller: Poller | None) -> None:
        self.timers = poller or asyncio.get_running_loop()
        self.room_id = room_id
        self.think_ms = think_ms
        self.ready_after = 0

    def on_push(self, target: str, arguments: Raw) -> None:
        if target == "View":
            view = decode_view(arguments)[1]
            if view.turn == view.seat and not view.over:
                since = self.hub.arrival[1] if self.hub.arrival else time.monotonic()
                self.timers.call_at(since + random.uniform(*self.think_ms) / 1000, partial(self.act, view))
        elif target == "Room":
            (room,) = decode_room(arguments)
            if room.status == "between" and room.hand > self.ready_after:
                self.ready_after = room.hand
                self.hub.call("Next", self.room_id)

    def act(self, view: View) -> None:
        cards = [card for card in view.hand if view.table is None or card > view.table.top][:1]
        self.hub.call("Act", self.room_id, {"type": "play", "cards": cards} if cards else {"type": "pass"})

    def on_ended(self, end: ConnectionEnd) -> None:
        sys.exit(f"a connection ended: {end.detail}")


async def open_table(
    api: RoomsApi, players: list[Identity], think_ms: tuple[float, float], settings: HubSettings
) -> None:
    room = await api.create_room(players[0], "tien-len", ROOM)
    for who in players:
        await api.join(who, room.id)
        bot = Bot(room.id, think_ms, settings.poller)
        bot.hub = await HubConnection.open(
            api.session, api.hub_url, headers=who.headers, listener=bot, settings=settings
        )
        await bot.hub.call("Enter", room.id)
    await api.start(players[0], room.id)


async def play(url: str, tables: int, think_ms: tuple[float, float]) -> None:
    async with open_session() as session:
        api = RoomsApi(session, url)
        players = await IdentityMaker(api, notify=print).make(tables * SEATS)
        settings = HubSettings(poller=Poller() if KERNEL_TELLS_ARRIVALS else None)
        if settings.poller is not None:
            settings.poller.may_wait = lambda: True
        gc.freeze()
        for table in range(tables):
            await open_table(api, players[table::tables], think_ms, settings)
        await asyncio.sleep(LONGEST_RUN_S)


if __name__ == "__main__":
    gc.set_threshold(*GC_THRESHOLDS)
    with suppress(KeyboardInterrupt):
        uvloop.run(play(sys.argv[1], int(sys.argv[2]), (float(sys.argv[3]), float(sys.argv[4]))))
