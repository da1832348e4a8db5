"""The stand-in on virtual time, with its timers polled only on request and its luck taken from a transcript.

Clients reach it through socket pairs, so nothing depends on a port or on how busy the machine is.
"""

import argparse
import socket
import sqlite3
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

from aiohttp import web

from harness.standin import schema, store
from harness.standin.context import make_context
from harness.standin.defects import planted
from harness.standin.options import add_arguments
from harness.standin.server import Server
from harness.standin.settings import RAISED_LIMIT, read_settings
from tests.support.stepped_client import Line
from tests.support.vectors import GAME
from tests.support.virtual_time import VirtualClock, VirtualLoop

# The middle of a week, so that no sequence sees the weekly counts start again.
_EPOCH = datetime(2026, 1, 7, tzinfo=UTC).timestamp()


def _settings(timers):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    variables = {
        "Identity__DeviceRequestsPerMinute": RAISED_LIMIT,
        "Rooms__CodeLookupsPerMinute": RAISED_LIMIT,
        "Rooms__GraceSeconds": timers["graceSeconds"],
        "Rooms__NextHandSeconds": timers["nextHandSeconds"],
        "Rooms__BotThinkMinMs": timers["botThinkMs"],
        "Rooms__BotThinkMaxMs": timers["botThinkMs"],
        "Rooms__BotChopMs": timers["botChopMs"],
    }
    flags = parser.parse_args(["--platform-limits", "--seed", "1"])
    return read_settings(flags, {name: str(value) for name, value in variables.items()})


class _NotingStore(store.Store):
    """Notes each deal and move as it is written."""

    def __init__(self, clock):
        super().__init__(sqlite3.connect(":memory:", isolation_level=None))
        self.db.executescript(schema.upgrade_from(0))
        self.noted, self._clock, self._deals = [], clock, set()

    def _note(self, room, **fields):
        self.noted.append({"at": round(self._clock(), 3), "room": room.id, "hand": room.hand, **fields})

    def save_room(self, room):
        super().save_room(room)
        if room.deal and (room.id, room.hand) not in self._deals:
            self._deals.add((room.id, room.hand))
            self._note(room, seed=room.deal.seed)

    def add_move(self, room, move):
        super().add_move(room, move)
        self._note(room, seat=move.seat, action=move.action)


class SteppedStandIn:
    """`script.seed(room)` and `script.move(room, view)` return a recorded seed or move, or None."""

    def __init__(self, timers, script, defects=()):
        self.clock = VirtualClock()
        self.clock.now = 0.0
        self.store = _NotingStore(self.clock)
        self._settings, self._script = _settings(timers), script
        self._parts = planted(*defects)
        self._sockets = []
        self.start()

    def start(self):
        context = make_context(self._settings, GAME, self.store)
        context = replace(context, clock=self.clock, wall_clock=lambda: _EPOCH + self.clock.now)
        server = Server(context, replace(self._parts, table=self._scripted_table))
        self._lobby, self._loop = server._lobby, VirtualLoop(self.clock)
        self._runner = web.AppRunner(server._app, access_log=None)
        self._run(self._runner.setup())
        self._run(self._lobby._load_all())

    def kill(self):
        self._loop.kill()
        while self._sockets:
            self._sockets.pop().close()

    def _scripted_table(self, context, room, lobby_changed):
        def seed(bits):
            recorded = self._script.seed(room)
            return context.deal_rng.getrandbits(bits) if recorded is None else recorded

        def choose(view, rng):
            move = self._script.move(room, view)
            if move and move["seat"] == view.seat and not table.hand.refusal(view.seat, move["action"]):
                return move["action"]
            return GAME.strategy("easy")(view, rng) if view.seat == view.turn else None

        game = SimpleNamespace(
            deal=GAME.deal, may_act=GAME.may_act, seat_counts=GAME.seat_counts, strategy=lambda _: choose
        )
        scripted = replace(context, game=game, deal_rng=SimpleNamespace(getrandbits=seed))
        table = self._parts.table(scripted, room, lobby_changed)
        return table

    def _run(self, coroutine):
        self._loop.do(self._loop.create_task, coroutine).result()

    def connect(self):
        ours, theirs = socket.socketpair()
        self._sockets.append(ours)
        self._run(self._loop.connect_accepted_socket(self._runner.server, theirs))
        return Line(ours, self._loop.run_forever)

    def timers_due(self):
        """When each room's next timer runs out."""
        return {room_id: _next_due(table) for room_id, table in self._lobby.tables.items()}

    def hard_bot_is_next(self, room_id):
        table = self._lobby.tables[room_id]
        return table.playing and any(
            due == _next_due(table) and table.turns._bot_at(seat) == "hard"
            for seat, due in table.turns._bots_due.items()
        )

    def poll(self, room_id, due_by):
        self._loop.do(self._lobby.tables[room_id].poll, due_by)


def _next_due(table):
    if not table.playing:
        return table._next_deal_at
    room, presence = table.room, table.presence
    takeovers = [
        ends
        for player, ends in presence.grace_ends.items()
        if room.setup.bots_take_over
        and player not in presence.taken_over
        and room.game_seat_of(player) is not None
    ]
    return min([table.turns._turn_ends, *table.turns._bots_due.values(), *takeovers])
