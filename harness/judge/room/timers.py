"""What the server does unasked: it notices a disconnect, takes over, moves, ends a hand, and deals."""

import math
from collections.abc import Iterator
from enum import StrEnum
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from harness.judge.room import changes
from harness.judge.room.faults import Fault
from harness.judge.room.log import Line, Log
from harness.judge.room.state import BETWEEN, PLAYING, RoomState, Span, World
from harness.judge.room.step import Effect, Rules, Step, outcomes
from harness.judge.tolerances import CLOCK_SKEW_S, DELIVERY_S, HARD_BOT_S


class Cause(StrEnum):
    DISCONNECT = "a disconnect"
    TAKEOVER = "a grace period"
    MOVE = "a move"
    HAND_END = "the end of the hand"
    COUNTDOWN = "the countdown to the next deal"
    IDLE = "the idle limit"
    LOADING = "the loading of the room"
    REFUSED_CHANGE = "a refused change"
    STRANGER = "a stranger who watches"


class Unasked(NamedTuple):
    cause: Cause
    room: str
    effect: Effect
    earliest: float
    latest: float = math.inf  # by then it must have happened, and been pushed
    line: int | None = None  # the one that disconnects


def unasked(world: World, rules: Rules, log: Log) -> Iterator[Unasked]:
    """All that may happen next, at some time. The likeliest comes first."""
    timers = rules.timers
    for room in world.open_rooms:
        hard = any(
            it.bot == "hard" or (it.taken_over and room.settings.bot_level == "hard") for it in room.seats
        )
        slack = timers.poll + DELIVERY_S + HARD_BOT_S * hard
        if room.status == PLAYING:
            since = room.moved.earliest
            if rules.with_hands and room.entries and not room.stuck:
                yield Unasked(Cause.MOVE, room.id, partial(changes.move, room=room), since)
            if not room.stuck:
                yield Unasked(Cause.HAND_END, room.id, partial(changes.end_hand, room=room), since)
            for number in room.hand_seats if room.settings.bots_take_over else ():
                gone = room.seats[number].gone or _left_grace(room, number, log)
                if gone is not None and not room.is_taken_over(number):
                    earliest = gone.earliest + timers.grace - CLOCK_SKEW_S
                    due = max(max(gone.latest, log.calm_since) + timers.grace, room.moved.latest)
                    yield Unasked(
                        Cause.TAKEOVER, room.id, partial(_take_over, room, number), earliest, due + slack
                    )
        elif room.status == BETWEEN and room.countdown is not None:
            earliest = room.countdown.earliest + timers.next_hand - CLOCK_SKEW_S
            due = max(room.countdown.latest, log.calm_since) + timers.next_hand
            yield Unasked(Cause.COUNTDOWN, room.id, partial(_end_countdown, room), earliest, due + slack)
        for entry in room.entries:
            line, effect = log.lines[entry.line], partial(changes.disconnect, room=room, line=entry.line)
            earliest = max(line.opened_at, line.complete_to) if line.shaky_since is None else line.shaky_since
            latest = _noticed_by(line, rules, log) + slack
            yield Unasked(Cause.DISCONNECT, room.id, effect, earliest, latest, entry.line)
        if room.replayed_under is not None and room.id not in log.loaded and log.has(Fault.OPTIONS_REPLAYED):
            yield Unasked(Cause.LOADING, room.id, partial(_fail_to_load, room), room.moved.earliest)
        if room.refused_size is not None and log.has(Fault.REFUSED_PATCH_RESIZES):
            resize = partial(changes.resize_though_refused, room=room)
            yield Unasked(Cause.REFUSED_CHANGE, room.id, resize, room.moved.earliest)
        if room.id in log.watched_by_strangers:
            yield Unasked(Cause.STRANGER, room.id, partial(_announce, room), room.moved.earliest)
        if room.connected.isdisjoint(room.players):
            # The last activity may have been later than the last move, so no time is too late.
            close = partial(changes.close_as_idle, room=room)
            yield Unasked(Cause.IDLE, room.id, close, room.moved.earliest + timers.idle - CLOCK_SKEW_S)


def to_be_pushed(world: World, rules: Rules, log: Log) -> Iterator[Unasked]:
    """Those with a deadline that cannot run unseen, as a countdown does with too few players for a hand."""
    for timer in unasked(world, rules, log):
        if timer.latest < math.inf:
            steps = outcomes(timer.effect, world, rules, log, Span(timer.earliest, timer.latest))
            if all(step.pushes for step in steps):
                yield timer


def _noticed_by(line: Line, rules: Rules, log: Log) -> float:
    if line.ended_at is None:
        return math.inf
    silence = 0.0 if line.said_goodbye else rules.timers.client_timeout
    return max(line.ended_at, log.calm_since) + silence + rules.timers.stateful_hold * line.stateful


def _left_grace(room: RoomState, seat: int, log: Log) -> Span | None:
    gone = dict(room.left_graces).get(seat)
    return gone if gone is not None and log.has(Fault.KICK_KEEPS_TAKEOVER) else None


def _fail_to_load(room: RoomState, step: Step) -> None:
    step.meets(Fault.OPTIONS_REPLAYED)
    changes.close(step, room, "unavailable")
    # We learn of it late, and those who watch the lobby by then may not have when it closed.
    step.lobby_changed = False


def _announce(room: RoomState, step: Step) -> None:
    step.announce(room)


def _take_over(room: RoomState, seat: int, step: Step) -> None:
    if room.seats[seat].gone is None and step.meets(Fault.KICK_KEEPS_TAKEOVER):
        step.announce(replace(room, left_takeovers=tuple(sorted([*room.left_takeovers, seat]))))
    else:
        step.announce(room.with_seat(seat, replace(room.seats[seat], taken_over=True)))


def _end_countdown(room: RoomState, step: Step) -> None:
    room = step.store(replace(room, countdown=None))
    if room.connected.intersection(room.players):
        changes.deal(step, room)
