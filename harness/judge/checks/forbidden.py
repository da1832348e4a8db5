"""A call that its caller may not make gets the right refusal, and changes nothing."""

from typing import Any

from msgspec import Struct

from botclients.rooms import Room
from botclients.rooms.codes import HAND_IN_PROGRESS, NOT_FOUND, NOT_SEATED
from harness.base.meter import Family
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import BehaviourEnded, Call, CallAnswered, CallRefused, Pushed, Role

ILLEGAL_REFUSED = Check(
    "illegal-refused", "Illegal actions and calls get the right refusal and change nothing"
)

_NULL = "null"
# By role and call: what was tried, and the right answers.
_FORBIDDEN: dict[tuple[Role | None, str], tuple[str, tuple[str, ...]]] = {
    (Role.GUEST, "change_room"): ("a guest changed the room", ("not_host",)),
    (Role.GUEST, "set_seat"): ("a guest set a seat", ("not_host",)),
    (Role.GUEST, "start"): ("a guest started a hand", ("not_host",)),
    (Role.NO_ACCOUNT, "invite"): ("a profile with no account sent an invite", ("account_required",)),
    (Role.OUTSIDER, "get_room"): ("an outsider read a private room", (NOT_FOUND,)),
    (Role.OUTSIDER, "watch"): ("an outsider watched a room that takes no spectators", ("spectators_off",)),
    (Role.OUTSIDER, "replay"): ("an outsider read a replay", (NOT_FOUND,)),
    (Role.OUTSIDER, "join"): ("an outsider joined a locked room", ("room_locked",)),
    (Role.OUTSIDER, "enter"): ("an outsider entered the room", (_NULL,)),
    (Role.OUTSIDER, "act"): ("an outsider acted", (NOT_SEATED, HAND_IN_PROGRESS)),
    # Next does nothing outside `between`, so it may say nothing too.
    (Role.OUTSIDER, "next"): ("an outsider said Next", (NOT_SEATED, _NULL)),
}
_ROLES = (Role.GUEST, Role.NO_ACCOUNT, Role.OUTSIDER)


class ForbiddenNotes(Struct):
    before: dict[str, Any] | None = None  # the room as this behaviour last read it
    tried: bool = False  # a forbidden call has been made since


def _judge_answer(judge: Judge, call: Call, answer: str) -> bool:
    judge.notes(ForbiddenNotes).tried = True
    what, due = _FORBIDDEN[call.role, call.name]
    problem = f"{what}, and the answer was {answer} where {' or '.join(due)} was due"
    return judge.require(answer in due, ILLEGAL_REFUSED, problem, list(due), answer)


@on(CallAnswered, *_ROLES)
def _allowed(judge: Judge, it: CallAnswered) -> None:
    _judge_answer(judge, it.call, _NULL if it.call.connection and bytes(it.body) == b"null" else "yes")


@explains(*_ROLES)
def _refused(judge: Judge, it: CallRefused) -> bool:
    cause = Family.PROVOKED if _judge_answer(judge, it.call, it.code) else Family.UNEXPLAINED
    judge.counts.refusal(cause, it.code, _FORBIDDEN[it.call.role, it.call.name][0])
    return True


@on(Pushed)
def _pushed(judge: Judge, it: Pushed) -> None:
    if judge.state.clients[it.connection].role is Role.OUTSIDER:
        problem = "an outsider was sent a push of the room"
        judge.report(Violation(ILLEGAL_REFUSED, problem, None, it.target, it.connection))


@on(CallAnswered, "get_room")
def _judge_unchanged(judge: Judge, it: CallAnswered) -> None:
    if judge.state.behaviour is None:
        return
    notes, room = judge.notes(ForbiddenNotes), body_of(it, Room)
    # These are all that a forbidden call could change, and that play does not.
    now = {
        "locked": room.locked,
        "turnSeconds": room.turn_seconds,
        "host": room.host_profile_id,
        "players": [info.profile_id for info in room.seat_list if info.profile_id],
    }
    if notes.tried and notes.before is not None:
        judge.require(
            now == notes.before, ILLEGAL_REFUSED, "a refused call changed the room", notes.before, now
        )
    notes.before, notes.tried = now, False


@on(BehaviourEnded)
@on(CallAnswered, "change_room", "set_seat", "join", "leave")
def _forget(judge: Judge, _: object) -> None:
    judge.notes(ForbiddenNotes).before = None
