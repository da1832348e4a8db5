"""Why the calls that open, change and leave a table's room may be refused."""

import msgspec
from msgspec import Struct

from botclients.rooms import Room, RoomSettings, SeatState
from botclients.rooms.codes import HAND_IN_PROGRESS, NOT_FOUND, NOT_SEATED, ROOM_FULL
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge import excuses
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains, lost_race, report_unexplained
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    CallAnswered,
    CallDropped,
    CallFailed,
    CallRefused,
    CallSent,
    HandEnded,
    OnCall,
    PhaseChanged,
    Role,
    Tick,
)
from harness.judge.tolerances import DELIVERY_S

_GONE = (NOT_FOUND, NOT_SEATED, "room_closed")


class HostNotes(Struct):
    # Profiles that may be out of the room by a call of ours, although no push that we heard says so.
    sent_away: set[str] = set()
    # Refusals that only a deal explains, with the latest hand then, until the push of that deal has had time.
    awaiting_deal: list[tuple[CallRefused, int]] = []


@on(CallAnswered, "create_room")
def _created(judge: Judge, it: CallAnswered) -> None:
    state, room, settings = (
        judge.state,
        body_of(it, Room),
        msgspec.convert(it.call.arguments[1], RoomSettings),
    )
    state.room_id, state.public, state.deal_not_before = room.id, settings.is_public, it.call.sent_at


@explains("create_room")
def _rule_not_offered(judge: Judge, it: CallRefused) -> bool:
    if it.code != "options_invalid" or not it.call.arguments[1]["options"]:
        return False
    problem = f"the server does not offer a house rule of this scenario: {it.words}"
    judge.counts.refusal(Family.PROVOKED, it.code, problem)
    judge.counts.doubt(Ground.SCENARIO, problem)
    judge.give_up(problem)
    return True


@on(CallAnswered, "join")
def _joined(judge: Judge, it: CallAnswered) -> None:
    judge.notes(HostNotes).sent_away.discard(it.call.profile)


@on(CallAnswered, "leave")
@on(CallFailed, "leave")
@on(CallDropped, "leave")
def _may_have_left(judge: Judge, it: OnCall) -> None:
    judge.notes(HostNotes).sent_away.add(it.call.profile)


@on(CallSent, "set_seat")
def _may_be_removed(judge: Judge, it: CallSent) -> None:
    for info in judge.state.room.seat_list if judge.state.room else ():
        if info.seat == it.call.arguments[1] and info.profile_id:
            judge.notes(HostNotes).sent_away.add(info.profile_id)


@explains("leave")
def _already_left(judge: Judge, it: CallRefused) -> bool:
    room, profile = judge.state.room, it.call.profile
    seated = room is not None and room.seat_of(profile) is not None and not judge.state.lost
    if gone := it.code in _GONE and (not seated or profile in judge.notes(HostNotes).sent_away):
        lost_race(
            judge, it, excuses.REPEATED_CALL if it.call.repeated else excuses.ALREADY_GONE, "already gone"
        )
    return gone


@explains("get_room")
def _reader_left(judge: Judge, it: CallRefused) -> bool:
    seated = {client.profile for client in judge.state.clients.values() if client.role is Role.PLAYER}
    if gone := it.code == NOT_FOUND and it.call.profile not in seated:
        lost_race(judge, it, excuses.ALREADY_GONE, "the caller had left meanwhile")
    return gone


@explains("start")
def _started_twice(judge: Judge, it: CallRefused) -> bool:
    if twice := it.code == HAND_IN_PROGRESS and it.call.repeated:
        lost_race(judge, it, excuses.REPEATED_CALL, "an earlier try had dealt")
    return twice


@explains("next")
def _left_alone(judge: Judge, it: CallRefused) -> bool:
    """A behaviour may ask for the next hand before newcomers have replaced those who left."""
    room = judge.state.room
    seats = room.seat_list if room and not room.bots_fill else ()
    if alone := it.code == "not_enough_players" and sum(bool(it.profile_id or it.bot) for it in seats) == 1:
        judge.counts.refusal(Family.PROVOKED, it.code, f"{it.words} (the others had left)")
    return alone


@explains("change_room", "set_seat", "join")
def _dealt_first(judge: Judge, it: CallRefused) -> bool:
    if judge.setup.people or it.code != (ROOM_FULL if it.call.name == "join" else HAND_IN_PROGRESS):
        return False
    if it.code == ROOM_FULL and judge.state.public:
        lost_race(judge, it, excuses.SEAT_TAKEN, "another took the last seat")
    elif judge.state.dealt:
        lost_race(judge, it, excuses.HAND_DEALT, "the countdown dealt first")
    else:
        judge.notes(HostNotes).awaiting_deal.append((it, judge.state.latest))
    return True


@on(Tick)
@on(HandEnded)
@on(PhaseChanged)
def _await_deal(judge: Judge, _: object) -> None:
    state, notes = judge.state, judge.notes(HostNotes)
    for refusal, latest in list(notes.awaiting_deal):
        deaf = any(it.seat not in (SeatState.SEATED, SeatState.AWAY, None) for it in state.clients.values())
        if state.latest > latest or deaf:
            lost_race(judge, refusal, excuses.HAND_DEALT, "the countdown dealt first")
        elif judge.overdue("deal", refusal.at, DELIVERY_S, excuses.CALL_DELAYS):
            report_unexplained(judge, refusal.code, refusal.words, refusal.trace_id)
        else:
            continue
        notes.awaiting_deal.remove((refusal, latest))
