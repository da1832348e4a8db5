"""The hub's calls."""

from msgspec.structs import replace

from botclients.rooms.codes import (
    ACTION_INVALID,
    HAND_IN_PROGRESS,
    LONGEST_ACTION,
    NOT_SEATED,
    REACTION_GAP_S,
    REACTIONS,
    ROOM_NOT_FOUND,
)
from harness.judge.room import changes
from harness.judge.room.admission import admit, room_of
from harness.judge.room.faults import Fault
from harness.judge.room.log import Op
from harness.judge.room.shown import ACCEPTED, Answer, ReactionShown, Refusal
from harness.judge.room.state import BETWEEN, PLAYING, Entry, RoomState, Span
from harness.judge.room.step import CallEffect, Refused, Step
from harness.judge.tolerances import CLOCK_SKEW_S

_HUB_CODES = (ROOM_NOT_FOUND, HAND_IN_PROGRESS, NOT_SEATED)
_NEVER = 1e12  # A snapshot is JSON, which has no infinity.


def _enter(step: Step, op: Op) -> Answer:
    admit(step, op)
    room = step.world.room(op.room)
    if room is None or not room.has_member(op.profile):
        return ACCEPTED
    assert op.line is not None
    others = [it for it in room.entries if it.line != op.line]
    room = replace(room, entries=tuple(sorted([*others, Entry(op.line, op.profile, True)])))
    lacks_hand = _lacks_hand(step, op, room)
    if (seat := room.seat_of(op.profile)) is not None:
        room = room.ending_takeover(seat)
        if lacks_hand and room.status == PLAYING:
            # The grace period begins once the hand is there, at a time that we do not learn.
            room = room.with_seat(seat, replace(room.seats[seat], gone=Span(op.began, _NEVER)))
    step.announce(room)
    if room.hand and step.rules.with_hands and not lacks_hand:
        _show_hand(step, room, op.profile)
    return room.shown(op.profile)


def _lacks_hand(step: Step, op: Op, room: RoomState) -> bool:
    if not (op.loading and room.hand):
        return False
    if op.name == "enter" and op.answer is not None:
        # At a table another check reports the missing view.
        return op.viewless and (not step.rules.with_hands or step.meets(Fault.ENTER_WITHOUT_VIEW))
    return step.may_meet(Fault.ENTER_WITHOUT_VIEW)


def _show_hand(step: Step, room: RoomState, profile: str) -> None:
    over = room.status == BETWEEN or room.stuck
    if room.replayed_under is not None and step.meets(Fault.OPTIONS_REPLAYED):
        room, over = replace(room, hand_options=room.replayed_under), not step.maybe()
    elif room.interrupted is not None and not over:
        # Two faults leave it over. The walker then asks for the replay, which tells them apart.
        over = step.maybe()
        room = step.store(replace(room, stuck=True) if over else replace(room, interrupted=None))
    step.send_view(room, profile, moved=False, over=over)


def _exit(step: Step, op: Op) -> Answer:
    admit(step, op)
    assert op.line is not None
    if (room := step.world.room(op.room)) is not None:
        changes.disconnect(step, room, op.line)
    return ACCEPTED


def _act(step: Step, op: Op) -> Answer:
    """Whether the game takes the action is for the referee, at the tables."""
    admit(step, op)
    if op.arguments["length"] > LONGEST_ACTION:
        raise Refused(None, ACTION_INVALID)
    room = room_of(step, op)
    if room.status != PLAYING or _lacks_hand(step, op, room):
        raise Refused(None, HAND_IN_PROGRESS)
    if (seat := room.seat_of(op.profile)) is None or seat not in room.hand_seats:
        raise Refused(None, NOT_SEATED)
    if room.is_taken_over(seat):
        room = room.ending_takeover(seat, grace_too=False)
        room = step.store(replace(room, moved=Span(room.moved.earliest, step.span.latest)))
    if isinstance(op.answer, Refusal) and op.answer.code not in _HUB_CODES:
        return op.answer
    if room.stuck:
        raise Refused(None, "over")
    if op.answer is None and step.maybe():
        return ACCEPTED
    room = step.store(
        replace(room, moved=Span(max(room.moved.earliest, step.span.earliest), room.moved.latest))
    )
    if step.maybe():
        changes.end_hand(step, room)
    else:
        changes.move(step, room)
    return ACCEPTED


def _next(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    if (seat := room.seat_of(op.profile)) is None:
        raise Refused(None, NOT_SEATED)
    if room.status != BETWEEN:
        return ACCEPTED
    room = step.announce(room.with_seat(seat, replace(room.seats[seat], ready=True)))
    connected = room.connected
    if not all(it.ready for it in room.seats if it.profile in connected):
        return ACCEPTED
    # A call that got no answer may have been cut off between the mark and the deal.
    if not (op.answer is None and step.maybe()) and not changes.deal(step, room):
        raise Refused(None, "not_enough_players")
    return ACCEPTED


def _is_within_limit(step: Step, room: RoomState, seat: int) -> bool:
    if (last := dict(room.reactions).get(seat)) is None:
        return True
    shortest, longest = step.span.earliest - last.latest, step.span.latest - last.earliest
    if longest < REACTION_GAP_S - CLOCK_SKEW_S:
        return False
    return shortest > REACTION_GAP_S + CLOCK_SKEW_S or step.maybe()


def _react(step: Step, op: Op) -> Answer:
    admit(step, op)
    room, name = step.world.room(op.room), op.arguments["name"]
    if room is None or name not in REACTIONS or (seat := room.seat_of(op.profile)) is None:
        return ACCEPTED
    if _is_within_limit(step, room, seat):
        reactions = dict(room.reactions) | {seat: step.span}
        room = step.store(replace(room, reactions=tuple(sorted(reactions.items()))))
        game_seat = room.game_seat_of(op.profile)
        step.pushes.append((room, None, ReactionShown(seat if game_seat is None else game_seat, name)))
    return ACCEPTED


def _watch_lobby(step: Step, op: Op) -> Answer:
    assert op.line is not None
    step.world = replace(step.world, lobby_lines=tuple(sorted({*step.world.lobby_lines, op.line})))
    return ACCEPTED


def _unwatch_lobby(step: Step, op: Op) -> Answer:
    step.world = replace(step.world, lobby_lines=tuple(it for it in step.world.lobby_lines if it != op.line))
    return ACCEPTED


CALLS: dict[str, CallEffect] = {
    "enter": _enter,
    "exit": _exit,
    "act": _act,
    "next": _next,
    "react": _react,
    "watch_lobby": _watch_lobby,
    "unwatch_lobby": _unwatch_lobby,
}
