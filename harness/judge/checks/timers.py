"""What the server's timers must do on time: play for a slow seat, and take over an absent one."""

from msgspec import Struct

from botclients.rooms import Room, SeatState, ViewPush
from harness.judge.check import Check, Kind
from harness.judge.checks import easy_bots, entry_views
from harness.judge.excuses import CALL_DELAYS, TIMER_DELAYS, TIMER_STALLS
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import HandEnded, Phase, SeatChanged, Tick
from harness.judge.state import Client, Hand, Position
from harness.judge.tolerances import CLOCK_SKEW_S, DELIVERY_S, least_turn_ms

TURN_TIMER = Check("turn-timer", "The turn timer plays neither early nor late", Kind.DEADLINE)
TAKEOVER = Check("takeover", "A server bot takes a seat after the grace period, and only then", Kind.DEADLINE)
TIMER_NOT_RESET = Check(
    "timer-not-reset",
    "An Enter, a leave or a takeover does not restart the turn timer",
    Kind.DEADLINE,
    warns=True,
    narrow=True,
)
TIME_LEFT_S = 0.5  # how far a view's time left may be above what the clock allows


class Absence(Struct):
    """A player who went away on purpose, and is due to be taken over."""

    profile: str
    hand: int
    since: float
    unnoticed_for: float  # how long the server may take to see that the player has gone


class TimedView(Struct):
    """A view that gives more time to act than there can be."""

    connection: int
    hand: int
    move: int
    turn_ms: int | float


class TimerNotes(Struct):
    timed_last_view: TimedView | None = None
    late_turn: Position | None = None  # already reported
    absence: Absence | None = None


@on(Tick)
def _look(judge: Judge, _: Tick) -> None:
    state = judge.state
    if judge.setup.live_checks and not state.lost and state.phase is not Phase.LEAVING:
        _judge_absence(judge)
        _judge_displaced(judge)
        if state.now - state.moved_at > DELIVERY_S:
            judge_turn(judge, moved=False)


def taken_back_at(judge: Judge, hand: Hand, seat: int, place: int) -> float | None:
    """When the seat's player entered, if that was before this move and they have been there ever since."""
    for it in judge.state.clients.values():
        before = (hand.number, 0) <= (it.holds_seat_from or (0, 0)) < (hand.number, place)
        if before and it.profile == hand.profiles[seat] and it.prompt_since is not None:
            return it.prompt_since
    return None


def judge_turn(judge: Judge, moved: bool) -> None:
    """Judges the current turn: on a tick, or as the move that ends it arrives."""
    state, notes = judge.state, judge.notes(TimerNotes)
    hand, room = state.hand, state.room
    if not judge.setup.live_checks or hand is None or room is None or not room.turn_seconds:
        return
    if hand.view is None or hand.over or hand.closed or hand.disputed_move is not None:
        return
    seat, since = hand.view.turn, state.moved_at
    if seat not in hand.ours or notes.late_turn == state.position:
        return
    if seat in hand.covered:
        if (back_at := taken_back_at(judge, hand, seat, hand.moves + 1)) is None:
            return
        since = max(since, back_at)  # A turn that is taken back from a server bot starts afresh.
    if any(client.attempt is not None for client in state.clients.values()):
        return  # a slow answer is judged as a round trip
    slack = judge.setup.timers.poll + DELIVERY_S
    began, allowed = judge.deadline_start(since, TIMER_DELAYS), room.turn_seconds + slack
    if not judge.overdue("turn", since, allowed, TIMER_DELAYS):
        if moved and state.now - began >= room.turn_seconds - DELIVERY_S:
            if state.nudged_at > began + slack:
                judge.ran(TIMER_NOT_RESET)
            easy_bots.put_off(judge, late=None)
        return
    if state.now - state.nudged_at <= allowed:
        if not moved:
            return  # only the move, or its absence, tells a restarted timer from a dead one
        check, cause = TIMER_NOT_RESET, ", as if an Enter, a leave or a takeover had restarted it"
    else:
        check, cause = TURN_TIMER, ""
    notes.late_turn, took = state.position, state.now - began
    problem = f"seat {seat} kept a turn of {room.turn_seconds} s for {took:.1f} s"
    late = easy_bots.Lateness(check.name, problem, cause, room.turn_seconds, round(took, 2))
    if not easy_bots.put_off(judge, late):
        easy_bots.report_late(judge, state.position, late)


def judge_new_turn(judge: Judge, hand: Hand, push: ViewPush) -> None:
    """The view of a deal or a move gives a player about a whole turn, and a server bot no time at all."""
    turn, given = push.view.turn, push.turn_ms
    if push.view.over or not hand.turn_ms or not 0 <= turn < len(hand.profiles):
        return
    if hand.profiles[turn] is None:
        wrong = given is not None
    else:
        held = turn not in hand.covered or taken_back_at(judge, hand, turn, push.view.moves) is not None
        wrong = held and given != hand.turn_ms and (given is None or given < least_turn_ms(hand.turn_ms))
    if wrong and not (given is not None and judge.excuses(judge.state.moved_at, *TIMER_STALLS)):
        whom, due = ("a server bot", None) if hand.profiles[turn] is None else ("a player", hand.turn_ms)
        problem = f"a new turn of {whom} has a turnMs of {given}, where {due} was due"
        judge.ran(TURN_TIMER)
        judge.report_once(
            hand, Violation(TURN_TIMER, problem, due, given, None, hand.number, push.view.moves)
        )


def judge_time_left(judge: Judge, hand: Hand, client: Client, given: float) -> None:
    """A player who comes back during a turn is given what is left of it."""
    state = judge.state
    # Another connection's Enter, or a leave, may have restarted the timer without our knowing it yet.
    others = [it for it in state.clients.values() if it is not client]
    settled = not state.calls and others and all(it.prompt_since is not None for it in others)
    if client.position is not None or not settled or hand.covered or hand.moves < 0:
        return
    gone = client.tried_at - judge.deadline_start(max(state.moved_at, state.nudged_at), TIMER_DELAYS)
    if given > (due := hand.turn_ms - 1000 * gone) + 1000 * TIME_LEFT_S:
        problem = f"a view gives {given} ms to act, {gone:.1f} s into a turn of {hand.turn_ms / 1000:g} s"
        judge.ran(TURN_TIMER)
        judge.report_once(
            hand, Violation(TURN_TIMER, problem, round(due), given, client.number, *state.position)
        )


def report_too_much_time(judge: Judge, hand: Hand, client: Client, push: ViewPush) -> None:
    assert push.turn_ms is not None
    view = TimedView(client.number, hand.number, push.view.moves, push.turn_ms)
    if push.view.over and not push.events and not hand.closed:
        # A hand that a kill left open has a running timer, and checks of its own. This one may be such.
        judge.notes(TimerNotes).timed_last_view = view
    else:
        _report_timed_view(judge, hand, view)


@on(HandEnded)
def _hand_was_not_left_open(judge: Judge, it: HandEnded) -> None:
    notes, hand = judge.notes(TimerNotes), judge.state.hands.get(it.hand)
    if (view := notes.timed_last_view) is not None and view.hand == it.hand and hand is not None:
        notes.timed_last_view = None
        _report_timed_view(judge, hand, view)


def _report_timed_view(judge: Judge, hand: Hand, view: TimedView) -> None:
    problem = f"a view gives {view.turn_ms} ms to act, where no turn is timed or it has less"
    where = (view.connection, view.hand, view.move)
    judge.report_once(hand, Violation(TURN_TIMER, problem, hand.turn_ms, view.turn_ms, *where))


@on(SeatChanged)
def _note_absence(judge: Judge, it: SeatChanged) -> None:
    client, notes = judge.state.clients[it.connection], judge.notes(TimerNotes)
    if it.state is SeatState.AWAY:
        unnoticed_for = judge.setup.timers.stateful_hold if client.stateful else 0.0
        notes.absence = Absence(client.profile, judge.state.latest, it.at, unnoticed_for)
    elif notes.absence is not None and notes.absence.profile == client.profile:
        notes.absence = None


def has_outstayed_grace(judge: Judge, profile: str | None) -> bool:
    absence, grace = judge.notes(TimerNotes).absence, judge.setup.timers.grace - CLOCK_SKEW_S
    return absence is not None and absence.profile == profile and judge.state.now - absence.since >= grace


def _takeover_is_overdue(judge: Judge, absence: Absence) -> bool:
    timers = judge.setup.timers
    allowed = absence.unnoticed_for + timers.grace + timers.poll + DELIVERY_S
    return judge.overdue("takeover", absence.since, allowed, TIMER_DELAYS)


def judge_takeover(judge: Judge, client: Client, room: Room) -> None:
    """Judges what a Room push says of server bots in our players' seats."""
    state, notes = judge.state, judge.notes(TimerNotes)
    taken = {info.profile_id for info in room.seat_list if info.bot is not None}
    if client.profile not in taken:
        client.displaced_at = None
    elif client.displaced_at is None:
        client.displaced_at = state.now
    absence = notes.absence
    if absence is None or absence.profile not in taken or client.prompt_since is None:
        return
    notes.absence = None
    took, grace = state.now - absence.since, judge.setup.timers.grace
    on_time = took >= grace - CLOCK_SKEW_S and not _takeover_is_overdue(judge, absence)
    problem = (
        f"a server bot took the seat {took:.1f} s after its player went, and the grace period is {grace:g} s"
    )
    judge.require(on_time, TAKEOVER, problem, grace, round(took, 2))


def _judge_absence(judge: Judge) -> None:
    notes, hand = judge.notes(TimerNotes), judge.state.hand
    if (absence := notes.absence) is None:
        return
    if hand is None or hand.number != absence.hand or hand.over or hand.closed:
        notes.absence = None  # nothing says when a grace period that outlasts its hand ends
    elif _takeover_is_overdue(judge, absence):
        notes.absence = None
        took, grace = judge.state.now - absence.since, judge.setup.timers.grace
        problem = f"no server bot has taken a seat left {took:.1f} s ago, and the grace period is {grace:g} s"
        judge.require(False, TAKEOVER, problem, grace, round(took, 2))


def _judge_displaced(judge: Judge) -> None:
    for client in judge.state.clients.values():
        if client.displaced_at is None or client.prompt_since is None:
            continue
        if judge.overdue("displaced", max(client.displaced_at, client.prompt_since), DELIVERY_S, CALL_DELAYS):
            taken_at, client.displaced_at = client.displaced_at, None
            problem = "a server bot plays the seat of a player who is connected"
            if not entry_views.explains_takeover(judge, client, taken_at, problem):
                judge.report(Violation(TAKEOVER, problem, connection=client.number))
