"""What a person may do in a room that they share with our bots, and what even then the server may not.

We see none of a person's calls, so the room model is off. The hands that our bots play are judged as ever.
"""

import msgspec
from msgspec import Struct

from botclients.rooms import Room
from botclients.rooms.codes import NOT_FOUND, NOT_SEATED, ROOM_NOT_FOUND
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains, lost_race
from harness.judge.checks.room_model import ROOM_STATE
from harness.judge.excuses import PERSON
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered, CallRefused, DeployBegan, RoomPushed
from harness.judge.state import Hand


class PeopleNotes(Struct):
    # The hand whose end starts a countdown that is sure to deal. One that finds too few players is spent.
    countdown_after: int = 0


@on(CallAnswered, "join")
def _joined(judge: Judge, it: CallAnswered) -> None:
    state = judge.state
    if judge.setup.people and state.room_id is None:
        state.room_id, state.deal_not_before = it.call.arguments[0], it.call.sent_at


@on(RoomPushed)
def _room_pushed(judge: Judge, it: RoomPushed) -> None:
    if not judge.setup.people:
        return
    notes, room = judge.notes(PeopleNotes), it.room
    # Any push may be that of a person's Enter or leave, which restarts the platform's timers.
    judge.state.nudged_at = it.at
    if room.status == "playing":
        notes.countdown_after = room.hand
    elif not room.bots_fill and sum(bool(info.profile_id or info.bot) for info in room.seat_list) < 2:
        notes.countdown_after = 0
    _judge_seat(judge, room, it.connection)


@on(DeployBegan)
def _countdown_may_pass_unattended(judge: Judge, _: DeployBegan) -> None:
    if judge.setup.people:
        judge.notes(PeopleNotes).countdown_after = 0


@on(CallAnswered, "room_by_code")
def _looked_up(judge: Judge, it: CallAnswered) -> None:
    for connection in judge.state.clients if judge.setup.people else ():
        _judge_seat(judge, body_of(it, Room), connection)


def _judge_seat(judge: Judge, room: Room, connection: int) -> None:
    """A host can remove a player only between hands."""
    profile, hand = judge.state.clients[connection].profile, judge.state.hands.get(room.hand)
    if room.seat_of(profile) is not None:
        return
    if room.status == "playing" and hand is not None and profile in hand.profiles:
        judge.ran(ROOM_STATE)
        problem = f"a player lost their seat during hand {hand.number}, when a host can remove nobody"
        judge.report_once(hand, Violation(ROOM_STATE, problem, profile, room.seat_list, connection))
    else:
        judge.grant(PERSON)


def is_coherent(judge: Judge, room: Room) -> bool:
    """A room that was made smaller between hands still lists the seats of its last hand."""
    if room.is_coherent():
        return True
    known = room.hand <= judge.state.latest or judge.setup.people
    return known and room.status == "between" and msgspec.structs.replace(room, hand_seats=[]).is_coherent()


def sits_out(judge: Judge, room: Room) -> bool:
    """Whether a hand is not judged: no bot plays it, or its rules and players may have changed since."""
    if not judge.setup.people:
        return False
    dealt = {info.profile_id for info in room.seat_list if info.seat in room.hand_seats}
    if unseen := room.status != "playing" or not dealt & judge.state.profiles:
        judge.grant(PERSON)
    return unseen


def may_hold_up(judge: Judge, hand: Hand | None) -> bool:
    """Whether the table may be waiting for a person, with no timer to end the wait."""
    room = judge.state.room
    if not judge.setup.people or room is None:
        return False
    if hand is None:
        return True
    if hand.closed:
        return judge.notes(PeopleNotes).countdown_after != hand.number
    if hand.view is None or hand.over or hand.turn_ms or hand.view.turn in hand.ours:
        return False
    on_turn = hand.room_seats[hand.view.turn :][:1]
    return any(info.seat in on_turn and info.bot is None for info in room.seat_list)


@explains("join")
def _turned_away(judge: Judge, it: CallRefused) -> bool:
    if judge.setup.people:
        lost_race(judge, it, PERSON, "it is another's room")
    return judge.setup.people


@explains("next", "leave", "get_room")
def _removed_meanwhile(judge: Judge, it: CallRefused) -> bool:
    """The refusal may overtake the push that shows the removal. If there was none, the table gets stuck."""
    hand = judge.state.hand
    playing = it.call.name != "leave" and hand is not None and not (hand.closed or hand.over)
    if removed := judge.setup.people and not playing and it.code in (NOT_SEATED, NOT_FOUND, ROOM_NOT_FOUND):
        lost_race(judge, it, PERSON, "the host may have removed the bot")
    return removed
