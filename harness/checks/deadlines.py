"""What must happen on time: the turn timer, the takeover, and the table moving at all.

Every deadline counts from `calm_since` at the earliest. That is when the last planned fault ended, or the
generator last lagged; it is infinite during a fault, when nothing is due.
"""

from botclients.rooms import Room
from harness.checks.catalog import Check
from harness.checks.record import Absence, Breach, TableRecord, Viewpoint

# For the server to act on a timer that is due, and for the news to reach us.
DELIVERY_S = 1.5
# For the second of two things that the server does back to back.
FOLLOW_UP_S = 5.0
_EARLY_S = 0.05


def _watched_since(record: TableRecord, calm_since: float) -> float:
    """Lateness counts only while some connection would have heard at once."""
    prompt = [at.prompt_since for at in record.viewpoints if at.prompt_since is not None]
    return max(calm_since, min(prompt, default=float("inf")))


def judge_turn_timer(record: TableRecord, now: float, calm_since: float, moved: bool = False) -> None:
    """Judges the current turn: on a tick, or as the move that ends it arrives."""
    hand, room = record.latest, record.room
    if not record.live_checks or hand is None or room is None or not room.turn_seconds:
        return
    if hand.view is None or hand.over or hand.closed or hand.spoiled or record.late_turn == record.position:
        return
    if hand.view.turn not in hand.ours or hand.view.turn in hand.covered:
        return
    if any(at.attempt is not None for at in record.viewpoints):
        return  # a slow answer is the round trip's business
    began = max(record.moved_at, _watched_since(record, calm_since))
    allowed = room.turn_seconds + record.timers.poll + DELIVERY_S
    nudged = record.nudged_at > began
    easy_bot = any(info.bot == "easy" for info in room.seat_list)
    if now - began <= allowed:
        if moved and now - began >= room.turn_seconds - DELIVERY_S:
            if record.nudged_at > began + DELIVERY_S + record.timers.poll:
                record.findings.ran(Check.TIMER_NOT_RESET)
            if easy_bot:
                record.findings.ran(Check.TIMER_PAST_EASY_BOT)
        return
    if easy_bot:
        check, cause = Check.TIMER_PAST_EASY_BOT, ", with an easy server bot at the table"
    elif nudged and now - record.nudged_at <= allowed:
        if not moved:
            return  # only the move, or its absence, tells a restarted timer from a dead one
        check, cause = Check.TIMER_NOT_RESET, ", as if an Enter, a leave or a takeover had restarted it"
    else:
        check, cause = Check.TURN_TIMER, ""
    record.late_turn = record.position
    record.findings.ran(check)
    problem = f"seat {hand.view.turn} kept a turn of {room.turn_seconds} s for {now - began:.1f} s{cause}"
    record.findings.broke(Breach(check, problem, room.turn_seconds, round(now - began, 2), move=hand.moves))


def _takeover_due(record: TableRecord, absence: Absence, calm_since: float) -> float:
    began = max(absence.since, _watched_since(record, calm_since))
    return began + absence.unnoticed_for + record.timers.grace + record.timers.poll + DELIVERY_S


def judge_takeover(record: TableRecord, at: Viewpoint, room: Room, now: float, calm_since: float) -> None:
    """Judges a Room push while a player is away on purpose."""
    absence = record.absence
    if absence is None or absence.taken_over or at.prompt_since is None:
        return
    if not any(info.profile_id == absence.profile_id and info.bot for info in room.seat_list):
        return
    absence.taken_over = True
    took, grace = now - absence.since, record.timers.grace
    on_time = grace - _EARLY_S <= took and now <= _takeover_due(record, absence, calm_since)
    problem = (
        f"a server bot took the seat {took:.1f} s after its player went, and the grace period is {grace:g} s"
    )
    record.findings.require(on_time, Check.TAKEOVER, problem, grace, round(took, 2))


def judge_absence(record: TableRecord, now: float, calm_since: float) -> None:
    """Reports a takeover that is overdue, and one of a player who is there."""
    absence, hand = record.absence, record.latest
    if absence is not None and not absence.taken_over:
        if hand is None or hand.number != absence.hand or hand.over:
            record.absence = None  # nothing says when a grace period that outlasts its hand ends
        elif now > _takeover_due(record, absence, calm_since):
            record.absence = None
            took, grace = now - absence.since, record.timers.grace
            problem = (
                f"no server bot has taken a seat left {took:.1f} s ago, and the grace period is {grace:g} s"
            )
            record.findings.require(False, Check.TAKEOVER, problem, grace, round(took, 2))
    for at in record.viewpoints:
        if at.displaced_at is None or at.prompt_since is None:
            continue
        if now - max(at.displaced_at, at.prompt_since, calm_since) > DELIVERY_S:
            at.displaced_at = None
            problem = "a server bot plays the seat of a player who is connected"
            record.findings.broke(Breach(Check.TAKEOVER, problem, viewpoint=at))


def stuck_for(record: TableRecord, now: float, calm_since: float, patience: float) -> float | None:
    """How long the table has stood still, if that is longer than any timer explains."""
    still = now - max(record.moved_at, _watched_since(record, calm_since))
    turn = record.room.turn_seconds if record.room else 0
    # A restarted timer is a check of its own, so a turn may be had twice.
    longest_turn = 2 * turn if turn else record.timers.longest_absence
    spoiled = record.latest is not None and record.latest.spoiled
    return still if still > (0 if spoiled else longest_turn) + patience + FOLLOW_UP_S else None


def hand_left_open(record: TableRecord, now: float, calm_since: float) -> bool:
    """Whether the last view came, and the room is still playing that hand."""
    hand = record.latest
    if hand is None or not hand.over or hand.closed:
        return False
    return now - max(record.moved_at, _watched_since(record, calm_since)) > FOLLOW_UP_S


def left_behind(record: TableRecord, at: Viewpoint, now: float, calm_since: float) -> bool:
    """Whether a prompt connection lacks a view that was due well before."""
    hand = record.latest
    if hand is None or at.prompt_since is None or at.attempt is not None:
        return False
    if not at.watching and at.profile_id not in hand.profiles:
        return False
    if now - max(record.moved_at, at.prompt_since, calm_since) < DELIVERY_S:
        return False
    if at.position is None:
        return not hand.closed
    return at.position < record.position or (hand.closed and not at.view.over)
