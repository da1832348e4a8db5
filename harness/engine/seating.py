"""Creates a table's room and gets its bots into it."""

import asyncio
import itertools
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

from botclients.rooms import Identity, Refused, Room, RoomSettings
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.engine.mix import mix
from harness.engine.player import Player
from harness.engine.presence import Presence
from harness.engine.shared import TableLost
from harness.engine.table import Table

PLATFORM_TURN_S = 20
LONGEST_TURN_S = 120
QUICK_PLAY_ROUNDS = 50


def turn_seconds(table: Table) -> int:
    """In step with the target's other timers, and long enough that thinking never runs out the clock."""
    if table.kind.turn_seconds is not None:
        return table.kind.turn_seconds
    in_step = min(PLATFORM_TURN_S, math.ceil(table.shared.plan.timers.grace) + 1)
    return min(LONGEST_TURN_S, max(in_step, math.ceil(2 * table.think[1])))


async def open_room(table: Table) -> None:
    shared, kind = table.shared, table.kind
    names = list(kind.ways_in)
    ways = [
        names[way] for way in itertools.islice(mix([*kind.ways_in.values()], table.rng), kind.players - 1)
    ]
    room = await _create(table, public=kind.public or "quick-play" in ways)
    for way in ways:
        if way != "quick-play":
            await admit(table, room.code if way == "code" else None)
    if "quick-play" in ways:
        await _fill_from_lobby(table)
    for _ in range(kind.spectators):
        watcher = await table.borrow_identity()
        await table.caller.ask(lambda: shared.api.watch(watcher, table.room_id))  # noqa: B023
        Presence(table, watcher, watching=True)
    await table.until(lambda: table.all_seated)
    if shared.plan.scenario.audit:
        for player in table.players:
            player.stats = await table.caller.ask(partial(shared.api.stats, player.who, shared.game.id))


async def _create(table: Table, public: bool) -> Room:
    shared, kind = table.shared, table.kind
    host = await table.borrow_identity()
    settings = RoomSettings(
        seats=kind.seats,
        is_public=public,
        bots_fill=kind.server_bots is not None,
        bot_level=kind.server_bots or "normal",
        turn_seconds=turn_seconds(table),
        options=kind.options,
        spectators=kind.spectators > 0,
    )
    tries = itertools.count()

    async def create_once() -> Room:
        if next(tries):  # a try that got no answer may have made a room
            table.may_have_stray_rooms = True
            for stray in await shared.api.my_rooms(host):
                await shared.api.leave(host, stray.id)
        return await shared.api.create_room(host, shared.game.id, settings)

    began = shared.clock()
    try:
        room = await table.caller.ask(create_once, {"options_invalid"} if kind.options else ())
    except Refused as refusal:
        problem = f"the server does not offer a house rule of this scenario: {refusal}"
        table.findings.refused(Family.PROVOKED, refusal.code, problem)
        shared.ledger.remark(shared.ledger.misgivings, problem)
        raise TableLost(problem) from refusal
    table.room_id = room.id
    table.record.scores = [0] * kind.seats
    seat_player(table, host)
    if public:
        shared.lobby_changed_at = max(shared.lobby_changed_at, began)
    asked = {
        **{name: getattr(settings, name) for name in ("seats", "is_public", "turn_seconds", "spectators")},
        **{"status": "waiting", "host_profile_id": host.profile_id, "my_seat": 0, "options": kind.options},
    }
    judge_room(table, room, asked, "a new room")
    return room


def judge_room(table: Table, room: Room, asked: Mapping[str, Any], what: str) -> None:
    seen = {name: getattr(room, name) for name in asked}
    if "options" in asked:
        seen["options"] = {name: room.options.get(name) for name in asked["options"]}
    table.findings.require(seen == asked, Check.ROOM_STATE, f"{what} is not as its host asked", asked, seen)


def seat_player(table: Table, who: Identity) -> Player:
    strategies = table.kind.strategies
    name = strategies[len(table.players) % len(strategies)]
    return Player(table, who, table.shared.game.strategy(name))


async def admit(table: Table, code: str | None = None, expect: frozenset[str] = frozenset()) -> Player:
    """Seats one more bot, who knows the room's id or its code."""
    api = table.shared.api
    guest = await table.borrow_identity()
    if code is not None:

        async def look_up() -> Room:
            await table.shared.code_lookups.wait()
            return await api.room_by_code(guest, code)

        found = await table.caller.ask(look_up)
        problem = f"the code {code} leads to another room"
        table.findings.require(found.id == table.room_id, Check.ROOM_STATE, problem, table.room_id, found.id)
    try:
        room = await table.caller.ask(lambda: api.join(guest, table.room_id), expect)
    except Refused:
        table.return_identity(guest)
        raise
    return _seat_guest(table, guest, room)


async def fill_empty_seats(table: Table) -> None:
    """Newcomers replace those who left."""
    while (room := table.record.room) and len(table.players) < table.kind.players and not table.record.hands:
        try:
            if room.locked:  # a deal came between the host's locking and unlocking
                unlock = partial(table.shared.api.change_room, table.host.who, table.room_id, locked=False)
                await table.caller.ask(unlock, {"hand_in_progress"})
            newcomer = await admit(table, expect=frozenset({"room_full"}))
        except Refused as refusal:
            raced = await table.until(lambda: table.record.hands or not table.all_seated, 1.0)
            if raced or room.is_public:
                table.findings.refused(
                    Family.RACED, refusal.code, "the countdown dealt before a newcomer joined"
                )
            else:
                table.caller.unexplained(refusal.code, str(refusal), refusal.trace_id)
            return
        await table.until(lambda: newcomer.seated)  # noqa: B023


def _seat_guest(table: Table, guest: Identity, room: Room) -> Player:
    seats = [info.seat for info in room.seat_list if info.profile_id == guest.profile_id]
    problem = "a player who joined does not hold exactly the seat that mySeat names"
    table.findings.require(seats == [room.my_seat], Check.ROOM_STATE, problem, [room.my_seat], seats)
    return seat_player(table, guest)


def _empty_seats(table: Table) -> int:
    """By our own count, and by the server's, since a person may have walked into a public room."""
    room = table.record.room
    taken = sum(info.profile_id is not None for info in room.seat_list) if room else 0
    return table.kind.seats - max(taken, len(table.players))


async def _fill_from_lobby(table: Table) -> None:
    """Sends one bot to the lobby for each empty seat. They race the other tables' bots for all such seats."""
    waiting = table.shared.waiting_rooms
    waiting[table.room_id] = table
    try:
        for _ in range(QUICK_PLAY_ROUNDS):
            if not (empty := _empty_seats(table)):
                return
            outcomes = await asyncio.gather(
                *(_quick_play(table) for _ in range(empty)), return_exceptions=True
            )
            for outcome in outcomes:
                if isinstance(outcome, BaseException):
                    raise outcome
    finally:
        del waiting[table.room_id]
        await table.until(lambda: not table.joining)


async def _quick_play(sponsor: Table) -> None:
    shared = sponsor.shared
    guest, began = await sponsor.borrow_identity(), shared.clock()
    listed = await sponsor.caller.ask(lambda: shared.api.list_rooms(guest, shared.game.id))
    _judge_lobby(sponsor, {summary.id for summary in listed}, began)
    ours = [it for it in listed if it.id in shared.waiting_rooms and it.taken < it.seats and not it.locked]
    if not ours:
        sponsor.return_identity(guest)
        await asyncio.sleep(0.1)
        return
    table = shared.waiting_rooms[max(ours, key=lambda summary: summary.taken).id]
    # From here the bot is that table's to take home, whatever becomes of the join.
    sponsor.identities.remove(guest)
    table.adopt(guest)
    table.joining += 1
    try:
        room = await table.caller.ask(lambda: shared.api.join(guest, table.room_id), {"room_full"})
    except Refused as refusal:
        table.findings.refused(Family.RACED, refusal.code, "another quick-play bot took the last seat")
        table.return_identity(guest)
    except TableLost as lost:
        table.lose(str(lost))
    else:
        if not table.leaving:
            shared.meter.time("quick_play", shared.clock() - began)
            _seat_guest(table, guest, room)
    finally:
        table.joining -= 1
        table.changed()


def _judge_lobby(table: Table, listed: set[str], began: float) -> None:
    if not table.shared.disturbances.rooms_may_be_loading(began) and not table.shared.disturbances.down:
        problem = "an open public room is missing from the lobby"
        table.findings.require(table.room_id in listed, Check.LOBBY, problem, table.room_id, None)
