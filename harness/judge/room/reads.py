"""The REST calls that change nothing."""

from msgspec.structs import replace

from botclients.rooms.codes import LONGEST_HISTORY, NOT_FOUND
from harness.judge.room import entry, invitations
from harness.judge.room.admission import admit, room_of
from harness.judge.room.faults import Fault
from harness.judge.room.log import Op, Person
from harness.judge.room.shown import Answer, Count, HistoryShown, Listing, ReplayShown, RoomShown, Summary
from harness.judge.room.state import PLAYING, FinishedHand, RoomState
from harness.judge.room.step import CallEffect, Refused, Step

# The body of a change's answer. The platform reads it after the lock is released, so it may show more.
ANSWER_BODY = "answer"
LISTINGS = ("list_rooms", "my_rooms")


def _read(room: RoomState, op: Op) -> RoomShown:
    shown, seen = room.shown(op.profile), op.answer
    if room.status == PLAYING and isinstance(seen, RoomShown) and len(seen.seat_list) == shown.seats:
        # A reading takes no lock, and a deal clears the ready marks a moment after it sets the status.
        seats = zip(shown.seat_list, seen.seat_list, strict=True)
        return replace(shown, seat_list=tuple(replace(ours, ready=it.ready) for ours, it in seats))
    return shown


def _answer_body(step: Step, op: Op) -> Answer:
    for room in step.world.rooms:
        if room.id == op.room:
            return _read(room, op)
    raise Refused(404, NOT_FOUND)


def _get(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    if not room.has_member(op.profile):
        rights = (entry.is_listed(step, room, op.profile), invitations.holds(step, room, op.profile))
        if True not in rights and not (None in rights and isinstance(op.answer, RoomShown)):
            raise Refused(404, NOT_FOUND)
    return _read(room, op)


def _by_code(step: Step, op: Op) -> Answer:
    admit(step, op)
    code = "".join(filter(str.isdigit, op.arguments["code"]))
    for room in step.world.open_rooms:
        if room.code == code:
            return _read(room, op)
    if isinstance(op.answer, RoomShown) and all(room.id != op.answer.id for room in step.world.rooms):
        return op.answer  # A room of somebody else's has that code now.
    raise Refused(404, NOT_FOUND)


def _summary(step: Step, room: RoomState, viewer: str) -> Summary:
    host = step.log.people.get(room.host, Person())
    return Summary(
        room.id,
        room.game_id,
        room.status,
        host.name,
        host.avatar,
        len(room.players),
        len(room.seats),
        room.settings.locked,
        room.settings.turn_seconds,
        room.has_member(viewer),
        room.settings.spectators,
    )


def _seen_rooms(op: Op) -> set[str]:
    return {it.id for it in op.answer.rooms} if isinstance(op.answer, Listing) else set()


def _loaded_rooms(step: Step, op: Op) -> list[RoomState]:
    """Of those that a restarted server may lack, the answer tells which it had."""
    seen = _seen_rooms(op)
    return [room for room in step.world.open_rooms if room.id in seen or not step.log.may_lack(room.id, op)]


def _list(step: Step, op: Op) -> Answer:
    admit(step, op)
    if entry.is_too_young(step, op.profile):
        return Listing(())

    def is_listed(room: RoomState) -> bool:
        listed = entry.is_listed(step, room, op.profile)
        return room.id in _seen_rooms(op) if listed is None else listed

    rooms = [room for room in reversed(_loaded_rooms(step, op)) if room.game_id == op.arguments["game_id"]]
    own = [room for room in rooms if op.profile in room.players]
    public = [room for room in rooms if op.profile not in room.players and is_listed(room)]
    return Listing(tuple(_summary(step, room, op.profile) for room in own + public))


def _mine(step: Step, op: Op) -> Answer:
    """Its order means nothing, so the log has it by id."""
    admit(step, op)
    own = sorted(
        (room for room in _loaded_rooms(step, op) if op.profile in room.players), key=lambda it: it.id
    )
    return Listing(tuple(_summary(step, room, op.profile) for room in own))


def _hands_of(step: Step, op: Op) -> list[tuple[FinishedHand, int]]:
    """Those that the caller surely played to their end, oldest first, each with the caller's game seat."""
    admit(step, op)
    for room in step.world.rooms:
        hand = room.interrupted
        if hand is None or hand.seat_of(op.profile) is None or hand in step.world.finished:
            continue
        if step.may_meet(Fault.SERIES_DRIFT):
            step.store(replace(room, stuck=True))
            step.world = replace(step.world, finished=(*step.world.finished, hand))
    hands = step.world.finished if op.arguments.get("game_id") in (None, step.rules.game.id) else ()
    sure = [it for it in hands if (it.room, it.hand, op.profile) not in step.world.maybe_credited]
    return [(hand, seat) for hand in sure if (seat := hand.seat_of(op.profile)) is not None]


def _replay(step: Step, op: Op) -> Answer:
    world = step.world
    for hand, seat in _hands_of(step, op):
        if (key := (hand.room, hand.hand)) == (op.room, op.arguments["hand"]):
            seen = op.answer.seats if isinstance(op.answer, ReplayShown) else ()
            # What a replay keeps of a deleted profile is not known.
            seats = list(hand.seats)
            for number, (ours, theirs) in enumerate(zip(hand.seats, seen, strict=False)):
                if ours[0] in world.deleted or (*key, theirs[0] or ours[0]) in world.maybe_credited:
                    seats[number] = theirs
            return ReplayShown(hand.room, hand.hand, tuple(seats), seat, hand.options)
    if isinstance(op.answer, ReplayShown) and (op.room, op.answer.hand, op.profile) in world.maybe_credited:
        return replace(op.answer, room=op.room, hand=op.arguments["hand"])
    for due in [it.interrupted for it in world.rooms if it.stuck and it.id == op.room and it.interrupted]:
        own = due.seat_of(op.profile)
        if due.hand == op.arguments["hand"] and own is not None and not step.meets(Fault.STUCK_HAND):
            # A hand that is over has its replay on a right server, so the 404 must not fit.
            return ReplayShown(due.room, due.hand, (), own, due.options)
    raise Refused(404, NOT_FOUND)


def _history(step: Step, op: Op) -> Answer:
    """Which of two rooms ended its hand first is often not seen, so the log has the hands room by room."""
    hands = [(hand.room, hand.hand, seat, len(hand.seats)) for hand, seat in reversed(_hands_of(step, op))]
    seen = op.answer.hands if isinstance(op.answer, HistoryShown) else ()
    hands += [it for it in seen if (*it[:2], op.profile) in step.world.maybe_credited]
    if len(seen) == LONGEST_HISTORY < len(hands):
        hands = [it for it in hands if it in seen]
    return HistoryShown(tuple(sorted(hands[:LONGEST_HISTORY], key=lambda it: (it[0], -it[1]))))


def _stats(step: Step, op: Op) -> Answer:
    played, world = len(_hands_of(step, op)), step.world
    if op.arguments["game_id"] != step.rules.game.id:
        return Count(0)
    if (earlier := dict(world.earlier_hands).get(op.profile)) is None:
        earlier = max(0, op.answer.number - played) if isinstance(op.answer, Count) else 0
        step.world = replace(world, earlier_hands=(*world.earlier_hands, (op.profile, earlier)))
    # A hand that nobody hears may have ended. Taking that step now would be a guess at which one did.
    unheard = sum(it[2] == op.profile for it in world.maybe_credited) + sum(
        room.status == PLAYING and room.game_seat_of(op.profile) is not None and step.is_unheard(room)
        for room in world.open_rooms
    )
    extra = op.answer.number - earlier - played if isinstance(op.answer, Count) else 0
    return Count(earlier + played + (extra if 0 < extra <= unheard else 0))


CALLS: dict[str, CallEffect] = {
    ANSWER_BODY: _answer_body,
    "get_room": _get,
    "room_by_code": _by_code,
    "list_rooms": _list,
    "my_rooms": _mine,
    "invites": invitations.list_them,
    "replay": _replay,
    "history": _history,
    "stats": _stats,
}
