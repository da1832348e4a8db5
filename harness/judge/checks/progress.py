"""A table keeps moving. When it stands still, the judge asks the table for what will tell why."""

from msgspec import Struct

from botclients.browser.limits import LONGEST_RETRY_AFTER_S
from botclients.rooms import Room
from botclients.rooms.codes import NOT_FOUND
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge.check import Check, Kind
from harness.judge.checks import easy_bots, people, restarts
from harness.judge.checks.calls import body_of
from harness.judge.checks.referee import VIEW_DELIVERY
from harness.judge.checks.refusals import explains
from harness.judge.excuses import (
    ALREADY_REPORTED,
    OUR_ILLEGAL_ACTION,
    PERSON,
    TIMER_DELAYS,
    UNKNOWN_LIMIT,
    USERS_BEHAVIOUR,
)
from harness.judge.findings import EnterAgain, ReadRoom, Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    Call,
    CallAnswered,
    CallRefused,
    CallSent,
    ClosedPushed,
    HandEnded,
    Phase,
    Role,
    Tick,
)
from harness.judge.state import LONG_AGO, Client, Hand, Position
from harness.judge.tolerances import DELIVERY_S, FOLLOW_UP_S

TABLE_MOVES = Check("table-moves", "No table is stuck, or closed under its players", Kind.DEADLINE)
HAND_CLOSES = Check(
    "hand-closes",
    "A hand whose last action was played gets its result and its replay",
    Kind.STRAIN,
    narrow=True,
)
SERIES_KEPT = Check(
    "series-kept", "A hand that has its replay also reaches the room's scores and status", narrow=True
)

# A table that is only waiting has no call open, so it would not notice that the server has frozen. After this
# long beyond its thinking time it reads its room.
QUIET_S = 3.0
_DELAYS = (*TIMER_DELAYS, UNKNOWN_LIMIT)


class MissingView(Struct):
    """An Enter that was sent while its connection lacked the view at `due`."""

    call: int
    views: int
    due: Position


class ProgressNotes(Struct):
    room_read_at: float = LONG_AGO
    entered_at: Position | None = None
    missing_view: MissingView | None = None
    hand_left_open: int | None = None  # its last view came and no Room push followed, so its room was read
    hand_seen_ended_at: float | None = None  # that reading showed that it had ended


@on(HandEnded)
def _hand_ended(judge: Judge, _: HandEnded) -> None:
    judge.ran(TABLE_MOVES)


@on(ClosedPushed)
def _closed(judge: Judge, it: ClosedPushed) -> None:
    if judge.state.phase is Phase.LEAVING or judge.state.lost:
        return
    if not restarts.explains_closing(judge, judge.state.clients[it.connection], it.reason):
        problem = f"the server closed the room under its players: {it.reason}"
        judge.report_and_give_up(Violation(TABLE_MOVES, problem, connection=it.connection))


@on(Tick)
def _look(judge: Judge, _: Tick) -> None:
    state = judge.state
    if (
        state.now - state.moved_at < DELIVERY_S
        or state.lost
        or state.phase not in (Phase.DEALING, Phase.PLAYING)
    ):
        return
    notes, hand = judge.notes(ProgressNotes), state.hand
    if hand is not None and hand.over and not hand.closed:
        _judge_hand_left_open(judge, hand, notes)
    if not state.lost and _is_stuck(judge, hand):
        _give_up_stuck(judge, hand)
        return
    behind = (
        [it for it in state.clients.values() if _lacks_view(judge, it)] if judge.setup.live_checks else []
    )
    if behind and notes.entered_at != state.position:
        notes.entered_at = state.position
        judge.listener.on_request(EnterAgain(behind[0].number))
    quiet_s = state.now - judge.deadline_start(max(state.moved_at, notes.room_read_at), _DELAYS)
    asking = state.calls or any(client.attempt for client in state.clients.values())
    if quiet_s > judge.setup.longest_think_s + QUIET_S and not asking:
        notes.room_read_at = state.now
        judge.listener.on_request(ReadRoom())


def _is_stuck(judge: Judge, hand: Hand | None) -> bool:
    """Whether the table has stood still for longer than any timer explains."""
    state, timers = judge.state, judge.setup.timers
    turn = state.room.turn_seconds if state.room else 0
    # A restarted timer has a check of its own, so here a turn may be had twice.
    allowed = (2 * turn or timers.longest_absence) + judge.setup.longest_think_s + FOLLOW_UP_S
    if hand is None or hand.closed:
        allowed += timers.next_hand
    elif easy_bots.suspects(judge):
        # If that bot holds the timer up, which has a check of its own, an absent seat moves at its takeover.
        allowed += timers.longest_absence
    since = max(state.moved_at, state.nudged_at) if judge.setup.people else state.moved_at
    stuck = judge.overdue("stuck", since, allowed, _DELAYS)
    if stuck and people.may_hold_up(judge, hand):
        judge.grant_once("person", since, PERSON)
        return False
    return stuck


def _give_up_stuck(judge: Judge, hand: Hand | None) -> None:
    state = judge.state
    problem = f"the table has stood still for {state.now - state.moved_at:.0f} s at hand {state.latest}"
    # With a turn timer the server must move on whatever our bots do.
    waits_for_us = hand is not None and not hand.closed and not hand.turn_ms
    # A bot may still be waiting out a limit that it met before the last move.
    limited_since = state.moved_at - LONGEST_RETRY_AFTER_S
    if waits_for_us and hand and hand.stalled_by_us:
        judge.grant(OUR_ILLEGAL_ACTION)
        judge.counts.doubt(
            Ground.SCENARIO, "a strategy keeps choosing illegal actions, with the turn timer off"
        )
        judge.give_up(f"{problem}, because its strategy found no legal action")
    elif waits_for_us and state.behaviour in judge.setup.users_behaviours:
        judge.grant(USERS_BEHAVIOUR)
        judge.give_up(f"{problem}, because the behaviour {state.behaviour} did not let its player go")
    elif waits_for_us and hand and hand.disrupted:
        judge.grant(ALREADY_REPORTED)
        judge.give_up(f"{problem}, after a violation")
    elif (waits_for_us or hand is None) and judge.excuses(limited_since, UNKNOWN_LIMIT):
        judge.give_up(f"{problem}, because a limit was met")
    else:
        judge.ran(TABLE_MOVES)
        judge.report_and_give_up(Violation(TABLE_MOVES, problem, move=state.position[1]))


def _lacks_view(judge: Judge, client: Client) -> bool:
    """Whether a prompt connection lacks a view that was due well before."""
    state, hand = judge.state, judge.state.hand
    if hand is None or client.prompt_since is None or client.attempt is not None or client.rejections:
        return False
    if client.role is not Role.WATCHER and client.profile not in hand.profiles:
        return False
    if state.now - judge.deadline_start(max(state.moved_at, client.prompt_since), _DELAYS) < DELIVERY_S:
        return False
    if client.position is None:
        return not hand.closed
    return client.position < state.position or (hand.closed and not client.view.over)


@on(CallSent, "enter")
def _entering(judge: Judge, it: CallSent) -> None:
    client = judge.state.clients.get(it.call.connection or 0)
    if client is None or not judge.setup.live_checks or not _lacks_view(judge, client):
        return
    # Any other gap shows in the order of the connection's views, and is reported there.
    if client.position is None or judge.state.position == (client.position[0] + 1, 0):
        judge.notes(ProgressNotes).missing_view = MissingView(
            it.call.number, client.views, judge.state.position
        )


@on(CallAnswered, "enter")
def _entered(judge: Judge, it: CallAnswered) -> None:
    """A late view would have come before the view of this Enter, so one view alone proves a lost one."""
    missing, client = (
        judge.notes(ProgressNotes).missing_view,
        judge.state.clients.get(it.call.connection or 0),
    )
    if missing and client and missing.call == it.call.number and client.views == missing.views + 1:
        hand, move = missing.due
        problem = f"a connected seat was never sent the view of hand {hand} move {move}"
        judge.report(Violation(VIEW_DELIVERY, problem, connection=client.number, hand=hand, move=move))


def _judge_hand_left_open(judge: Judge, hand: Hand, notes: ProgressNotes) -> None:
    """The last view has come, and the room is still playing that hand."""
    if notes.hand_left_open != hand.number:
        if judge.overdue("hand-left-open", judge.state.moved_at, FOLLOW_UP_S, _DELAYS):
            notes.hand_left_open, notes.hand_seen_ended_at = hand.number, None
            judge.listener.on_request(ReadRoom(hand.number))
    elif (since := notes.hand_seen_ended_at) is not None and judge.overdue(
        "no-push", since, FOLLOW_UP_S, _DELAYS
    ):
        problem = f"hand {hand.number} ended, and no Room push said so"
        judge.report_and_give_up(Violation(TABLE_MOVES, problem, hand=hand.number))


@on(CallAnswered, "get_room")
def _room_read(judge: Judge, it: CallAnswered) -> None:
    notes, room = judge.notes(ProgressNotes), body_of(it, Room)
    if notes.hand_seen_ended_at is None and (room.hand, room.status) != (notes.hand_left_open, "playing"):
        notes.hand_seen_ended_at = it.at


def _hand_asked_about(judge: Judge, call: Call) -> Hand | None:
    """The hand that was left open, if this call is for its replay and was not made by the audit."""
    hand = judge.state.hands.get(judge.notes(ProgressNotes).hand_left_open or 0)
    if hand is None or call.arguments != [judge.state.room_id, hand.number]:
        return None
    return hand if hand.ended_at is None or call.first_sent_at < hand.ended_at else None


@on(CallAnswered, "replay")
def _has_replay(judge: Judge, it: CallAnswered) -> None:
    if hand := _hand_asked_about(judge, it.call):
        _report_left_open(judge, hand, SERIES_KEPT, "has its replay, but is missing from the scores")


@explains("replay")
def _has_no_replay(judge: Judge, it: CallRefused) -> bool:
    if it.code != NOT_FOUND or not (hand := _hand_asked_about(judge, it.call)):
        return False
    judge.counts.refusal(Family.PROVOKED, it.code, "we asked for the replay of a hand that had not closed")
    _report_left_open(judge, hand, HAND_CLOSES, "has no replay")
    return True


def count_end_near_kill(judge: Judge, hand: Hand) -> bool:
    """Counts the two narrow checks as run, if a kill may have come between the writes of this hand's end."""
    if hand.ended_near_kill:
        judge.ran(HAND_CLOSES)
        judge.ran(SERIES_KEPT)
    return hand.ended_near_kill


def _report_left_open(judge: Judge, hand: Hand, check: Check, stored: str) -> None:
    if not hand.closed:
        if not count_end_near_kill(judge, hand):
            check = TABLE_MOVES  # A narrow check must not take in a fault with another cause.
            judge.ran(check)
        problem = f"the view of hand {hand.number} is over, the room is still playing, and the hand {stored}"
        judge.report_and_give_up(
            Violation(check, problem, "between", "playing", hand=hand.number, move=hand.moves)
        )
