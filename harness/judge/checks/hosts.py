"""A room is as its host asked, and seats and releases its players."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from botclients.rooms import Room, RoomSettings, RoomSummary, SeatState
from botclients.rooms.codes import HAND_IN_PROGRESS, NOT_FOUND, NOT_SEATED, ROOM_FULL
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge import excuses
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains, lost_race, report_unexplained
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    BehaviourEnded,
    CallAnswered,
    CallDropped,
    CallFailed,
    CallRefused,
    CallSent,
    HandEnded,
    OnCall,
    Phase,
    PhaseChanged,
    Role,
    Tick,
)
from harness.judge.tolerances import DELIVERY_S

ROOM_STATE = Check(
    "room-state", "A room is as its host set it, seats who joins, and closes when all have left"
)

_GONE = (NOT_FOUND, NOT_SEATED, "room_closed")


class HostNotes(Struct):
    host_who_left: str | None = None
    # Profiles that may be out of the room by a call of ours, although no push that we heard says so.
    sent_away: set[str] = set()
    # Refusals that only a deal explains, with the latest hand then, until the push of that deal has had time.
    awaiting_deal: list[tuple[CallRefused, int]] = []


def _judge_room(judge: Judge, room: Room, asked: Mapping[str, Any], what: str) -> None:
    seen = {name: getattr(room, name) for name in asked}
    if "options" in asked:
        seen["options"] = {name: room.options.get(name) for name in asked["options"]}
    judge.require(seen == asked, ROOM_STATE, f"{what} is not as its host asked", asked, seen)


@on(CallAnswered, "create_room")
def _created(judge: Judge, it: CallAnswered) -> None:
    state, room, settings = (
        judge.state,
        body_of(it, Room),
        msgspec.convert(it.call.arguments[1], RoomSettings),
    )
    state.room_id, state.public, state.deal_not_before = room.id, settings.is_public, it.call.sent_at
    asked = {
        name: getattr(settings, name)
        for name in ("seats", "is_public", "turn_seconds", "spectators", "options")
    }
    asked |= {"status": "waiting", "host_profile_id": it.call.profile, "my_seat": 0}
    _judge_room(judge, room, asked, "a new room")


@explains("create_room")
def _rule_not_offered(judge: Judge, it: CallRefused) -> bool:
    if it.code != "options_invalid" or not it.call.arguments[1]["options"]:
        return False
    problem = f"the server does not offer a house rule of this scenario: {it.words}"
    judge.counts.refusal(Family.PROVOKED, it.code, problem)
    judge.counts.doubt(Ground.SCENARIO, problem)
    judge.give_up(problem)
    return True


@on(CallAnswered, "change_room")
def _changed(judge: Judge, it: CallAnswered) -> None:
    _judge_room(judge, body_of(it, Room), it.call.arguments[1], "a changed room")


@on(CallAnswered, "set_seat")
def _seat_set(judge: Judge, it: CallAnswered) -> None:
    _, seat, bot = it.call.arguments
    seen = [(info.profile_id, info.bot) for info in body_of(it, Room).seat_list if info.seat == seat]
    problem = f"the host set seat {seat} to {bot or 'empty'}, and the room shows otherwise"
    judge.require(seen == [(None, bot)], ROOM_STATE, problem, [(None, bot)], seen)


@on(CallAnswered, "room_by_code")
def _found_by_code(judge: Judge, it: CallAnswered) -> None:
    found, room_id = body_of(it, Room).id, judge.state.room_id
    problem = f"the code {it.call.arguments[0]} leads to another room"
    judge.require(found == room_id, ROOM_STATE, problem, room_id, found)


@on(CallAnswered, "join")
def _joined(judge: Judge, it: CallAnswered) -> None:
    room = body_of(it, Room)
    judge.notes(HostNotes).sent_away.discard(it.call.profile)
    seats = [info.seat for info in room.seat_list if info.profile_id == it.call.profile]
    problem = "a player who joined does not hold exactly the seat that mySeat names"
    judge.require(seats == [room.my_seat], ROOM_STATE, problem, [room.my_seat], seats)


@on(CallSent, "leave")
def _leaving(judge: Judge, it: CallSent) -> None:
    room = judge.state.room
    if room is not None and room.host_profile_id == it.call.profile:
        judge.notes(HostNotes).host_who_left = it.call.profile


@on(CallAnswered, "get_room")
def _judge_new_host(judge: Judge, it: CallAnswered) -> None:
    notes, room = judge.notes(HostNotes), body_of(it, Room)
    players = [info.profile_id for info in room.seat_list if info.profile_id]
    if notes.host_who_left is not None and notes.host_who_left not in players:
        problem = "the host left, and the role did not go to the lowest seat with a player"
        judge.require(
            players[:1] == [room.host_profile_id], ROOM_STATE, problem, players[:1], [room.host_profile_id]
        )


@on(BehaviourEnded)
def _forget_host(judge: Judge, _: BehaviourEnded) -> None:
    judge.notes(HostNotes).host_who_left = None


@on(CallAnswered, "my_rooms")
def _judge_left(judge: Judge, it: CallAnswered) -> None:
    if judge.state.phase is Phase.LEAVING:
        still = [room.id for room in body_of(it, list[RoomSummary]) if room.id == judge.state.room_id]
        judge.require(not still, ROOM_STATE, "a player who left still sits in the room", [], still)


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


@explains("change_room", "set_seat", "join")
def _dealt_first(judge: Judge, it: CallRefused) -> bool:
    if it.code != (ROOM_FULL if it.call.name == "join" else HAND_IN_PROGRESS):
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
