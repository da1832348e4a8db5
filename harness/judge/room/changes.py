"""The changes to a room that several calls and timers make."""

import math

from msgspec.structs import replace

from harness.judge.room.faults import Fault
from harness.judge.room.shown import ClosedShown
from harness.judge.room.state import BETWEEN, CLOSED, EMPTY, PLAYING, RoomState, Seat
from harness.judge.room.step import Step


def deal(step: Step, room: RoomState) -> bool:
    """Returns False, and changes nothing, if there are too few players."""
    filler = Seat(bot=room.settings.bot_level, filler=True)
    seats = [filler if it.empty and room.settings.bots_fill else it for it in room.seats]
    hand_seats = tuple([number for number, seat in enumerate(seats) if not seat.empty])
    if len(hand_seats) < step.rules.game.seat_counts[0]:
        return False
    room = replace(
        room,
        seats=tuple([replace(it, ready=False) for it in seats]),
        status=PLAYING,
        hand=room.hand + 1,
        hand_seats=hand_seats,
        hand_options=room.settings.options,
        countdown=None,
        moved=step.span,
        replayed_under=None,
    )
    step.announce(room, lobby=True)
    instant_win = step.rules.with_hands and step.maybe()
    if instant_win:
        end_hand(step, room, moved=False)
    else:
        step.send_views(room, moved=False, over=False)
    return True


def end_hand(step: Step, room: RoomState, moved: bool = True) -> None:
    if step.rules.with_hands:
        step.world = replace(step.world, finished=(*step.world.finished, room.record()))
        step.send_views(room, moved, over=True)
    kept = tuple([EMPTY if it.filler and not room.settings.bots_fill else it for it in room.seats])
    room = replace(room, seats=kept, status=BETWEEN, countdown=step.span, interrupted=None, stuck=False)
    step.announce(room, lobby=True)


def move(step: Step, room: RoomState) -> None:
    """One that does not end the hand."""
    if room.interrupted is not None:
        room = step.store(replace(room, interrupted=None))
    step.send_views(room, moved=True, over=False)


def leave(step: Step, room: RoomState, profile: str) -> None:
    """For a player or a watcher."""
    seat, watched = room.seat_of(profile), profile in room.watchers
    room = replace(room.uncounting(profile), watchers=tuple(it for it in room.watchers if it != profile))
    if seat is None or (watched and step.meets(Fault.WATCHER_KEEPS_SEAT)):
        step.announce(room)
        return
    in_hand = room.status == PLAYING and seat in room.hand_seats
    _leave_credit_open(step, room, profile)
    finisher = Seat(bot=room.settings.bot_level, filler=True)
    room = room.ending_takeover(seat).with_seat(seat, finisher if in_hand else EMPTY)
    if room.players:
        step.announce(replace(room, host=room.players[0]) if room.host == profile else room, lobby=True)
    else:
        close(step, room, "empty")


def _leave_credit_open(step: Step, room: RoomState, profile: str) -> None:
    """For one who loses a seat. If nobody saw the hand end, the search has only guessed whether it had.

    A later Room may look the same either way, or never come, so nothing would put that guess right.
    """
    shown_at = step.log.shown_ended.get(room.id, {}).get(room.hand, math.inf)
    guessed = step.rules.with_hands and step.is_unheard(room) and shown_at > step.span.earliest
    if guessed and room.game_seat_of(profile) is not None:
        credited = (*step.world.maybe_credited, (room.id, room.hand, profile))
        step.world = replace(step.world, maybe_credited=credited)


def close_as_idle(step: Step, room: RoomState) -> None:
    for profile in room.players:
        _leave_credit_open(step, room, profile)
    close(step, room, "idle")


def resize_though_refused(step: Step, room: RoomState) -> None:
    resized = room.resized(room.refused_size or len(room.seats))
    step.store(replace(resized, refused_size=None, stored_seats=room.stored_seats or room.seats))


def close(step: Step, room: RoomState, reason: str) -> None:
    step.pushes.append((room, None, ClosedShown(reason)))
    step.lobby_changed = True
    step.store(replace(room, status=CLOSED, entries=(), countdown=None))


def disconnect(step: Step, room: RoomState, line: int) -> None:
    entry = next((it for it in room.entries if it.line == line), None)
    if entry is None:
        return
    room = replace(room, entries=tuple([it for it in room.entries if it is not entry]))
    if not entry.counted or entry.profile in room.connected:
        step.store(room)
        return
    if (seat := room.seat_of(entry.profile)) is not None:
        room = room.with_seat(seat, replace(room.seats[seat], gone=step.span))
    step.announce(room)


def restart(step: Step) -> None:
    """The server keeps what is in its database, and forgets the rest."""
    for room in step.world.open_rooms:
        in_hand = room.hand_seats if room.status == PLAYING else ()
        seats = tuple(
            Seat(it.profile, it.bot, it.filler, gone=step.span if it.profile and number in in_hand else None)
            for number, it in enumerate(room.stored_seats or room.seats)
        )
        countdown = step.span if room.status == BETWEEN else None
        changed = room.status == BETWEEN and room.settings.options != room.hand_options
        kept = replace(room, seats=seats, watchers=(), entries=(), countdown=countdown, reactions=())
        step.store(
            replace(
                kept,
                interrupted=room.interrupted
                or (room.record() if in_hand and step.rules.with_hands else None),
                replayed_under=room.settings.options if changed else None,
                left_graces=(),
                left_takeovers=(),
                refused_size=None,
                stored_seats=None,
            )
        )
    step.world = replace(step.world, lobby_lines=())
