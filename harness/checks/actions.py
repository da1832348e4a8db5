"""Ties each move to the action that caused it, and each refusal to its cause.

Timers add passes that look just like ours, so an action is known by its place in the hand: the move that
showed it while it was in flight.
"""

from typing import Any

from botclients.game import Action
from botclients.rooms import ViewPush
from harness.base.meter import Family
from harness.checks.catalog import Check
from harness.checks.record import Attempt, Breach, HandRecord, TableRecord, Viewpoint

# What the hub says for the referee's `over`: no hand is being played.
NO_HAND = "hand_in_progress"
ROOM_NOT_LOADED = "room_not_found"
# Timers on two machines may run at slightly different rates.
CLOCK_SKEW_S = 0.05


def note_sent(record: TableRecord, at: Viewpoint, hand: HandRecord, action: Action, now: float) -> Attempt:
    attempt = at.attempt = Attempt(at.view.seat, action, hand, now, at.view.moves, [at.view])
    hand.unplaced.append(attempt)
    if record.live_checks:
        record.messages.append((now, at.profile_id, "Act", action))
    return attempt


def note_move(record: TableRecord, hand: HandRecord, push: ViewPush, before: Any, now: float) -> None:
    """Takes the first sight of a move's events. `before` is the view of the move before, if it is at hand."""
    place = push.view.moves
    hand.judged_places.add(place)
    move = record.game.move_of(push.events)
    if move is None and before is not None and record.live_checks and not hand.spoiled:
        hand.spoiled = True
        problem = f"the events of move {place} name no action"
        record.findings.broke(Breach(Check.REFEREE, problem, None, push.events, move=place, of_rules=True))
    if move is None or move[0] not in hand.ours:
        return
    turn_age = now - hand.turn_not_before
    for attempt in reversed(hand.unplaced):
        if attempt.in_doubt or not _is_move(record, attempt, move):
            continue
        # Of two like moves during one flight, ours is the later only if the server could make the first.
        if attempt.place is None or _timer_was_due(record, attempt.turn_age):
            attempt.place, attempt.turn_age = place, turn_age
            if attempt.accepted_at is not None:
                _confirm(record, attempt, place)
            return
    _judge_unsent(record, hand, place, move, turn_age, before)


def _is_move(record: TableRecord, attempt: Attempt, move: tuple[int, Action]) -> bool:
    return attempt.seat == move[0] and record.game.same_action(attempt.action, move[1])


def spend_doubt(record: TableRecord, hand: HandRecord, place: int, move: tuple[int, Action]) -> bool:
    """Explains a move by an action in doubt, which can explain one move only.

    Ask only when nothing else explains the move: a timer's pass must not use up a pass in doubt.
    """
    for attempt in hand.unplaced:
        if attempt.in_doubt and attempt.chosen_at < place and _is_move(record, attempt, move):
            hand.unplaced.remove(attempt)
            return True
    return False


def _timer_was_due(record: TableRecord, turn_age: float) -> bool:
    allowed = record.room.turn_seconds if record.room else 0
    return allowed > 0 and turn_age >= allowed - CLOCK_SKEW_S


def _confirm(record: TableRecord, attempt: Attempt, place: int) -> None:
    hand = attempt.hand
    hand.unplaced.remove(attempt)
    hand.placed[place] = (attempt.seat, attempt.action)
    hand.turn_not_before = record.deal_not_before = max(hand.turn_not_before, attempt.sent_at)
    if record.live_checks:
        record.findings.ran(Check.ACTION_KEPT)
        record.findings.ran(Check.ACTION_ONCE)


def _judge_unsent(
    record: TableRecord, hand: HandRecord, place: int, move: tuple[int, Action], turn_age: float, before: Any
) -> None:
    """One of our seats moved with no call in flight: that takes a takeover, a timer or an action in doubt."""
    seat, action = move
    if not record.live_checks or hand.spoiled or seat in hand.covered or record.room is None:
        return
    allowed = record.room.turn_seconds
    like_a_timer = before is None or (before.turn == seat and record.game.is_timeout_action(before, action))
    if like_a_timer and _timer_was_due(record, turn_age):
        record.findings.ran(Check.TURN_TIMER)
        return
    if spend_doubt(record, hand, place, move):
        return
    if allowed and like_a_timer:
        record.findings.ran(Check.TURN_TIMER)
        check = Check.TURN_TIMER
        problem = f"the server moved for seat {seat} within {turn_age:.2f} s, and a turn lasts {allowed} s"
    else:
        check = Check.ACTION_ONCE
        problem = (
            f"move {place} is an action of seat {seat} that no accepted call, timer or takeover explains"
        )
    hand.spoiled = True
    record.findings.broke(Breach(check, problem, None, action, hand=hand.number, move=place))


def note_doubt(at: Viewpoint) -> None:
    """The action stays open for the rest of the hand: a frozen server may yet run it."""
    attempt, at.attempt = at.attempt, None
    if attempt is not None:
        attempt.in_doubt = True
        attempt.views.clear()
        if attempt.place is not None:
            attempt.hand.unplaced.remove(attempt)


def note_answer(record: TableRecord, at: Viewpoint, code: str | None, now: float, loading: bool) -> None:
    """Takes an action's completion. `loading` is true while a restarted server may not have the room yet."""
    attempt, at.attempt = at.attempt, None
    if attempt is None:
        return
    if record.live_checks:
        record.messages.append((now, at.profile_id, "answer", code))
    if code is not None:
        attempt.hand.unplaced.remove(attempt)
        _judge_refusal(record, at, attempt, code, loading)
        if attempt.place is not None:
            move = (attempt.seat, attempt.action)
            _judge_unsent(record, attempt.hand, attempt.place, move, attempt.turn_age, None)
        return
    attempt.accepted_at = now
    if attempt.provoked:
        _judge_provoked(record, at, attempt, None)
    if attempt.overtaken and record.latest is not None and record.latest is not attempt.hand:
        # It may have been played in the next hand, where no move was matched against it.
        record.latest.covered.add(attempt.seat)
        if attempt.place is None:
            attempt.hand.unplaced.remove(attempt)
    if attempt.place is not None:
        _confirm(record, attempt, attempt.place)


def _right_answers(record: TableRecord, attempt: Attempt) -> set[str | None]:
    """What an honest server may answer, in any state that the action may have met."""
    if attempt.expected_code is not None:
        return {attempt.expected_code}
    answers = {record.game.refusal(view, attempt.action) for view in attempt.views}
    return answers | {NO_HAND} if any(view.over for view in attempt.views) else answers


def _judge_refusal(record: TableRecord, at: Viewpoint, attempt: Attempt, code: str, loading: bool) -> None:
    words = record.game.explain(attempt.views[0], attempt.action, code)
    if loading and code == ROOM_NOT_LOADED:
        record.findings.refused(Family.RACED, code, f"{words} (the restarted server had not loaded the room)")
    elif attempt.provoked:
        right = _judge_provoked(record, at, attempt, code)
        record.findings.refused(Family.PROVOKED if right else Family.UNEXPLAINED, code, words)
    elif record.game.refusal(attempt.views[0], attempt.action) == code:
        record.findings.refused(Family.PROVOKED, code, f"{words} (the strategy chose an illegal action)")
    else:
        record.findings.ran(Check.REFUSAL_EXPLAINED)
        if attempt.overtaken or code in _right_answers(record, attempt):
            record.findings.refused(Family.RACED, code, f"{words} (the table had moved on)")
            return
        record.findings.refused(Family.UNEXPLAINED, code, words)
        record.findings.broke(
            _breach(Check.REFUSAL_EXPLAINED, f"a legal action was refused: {words}", at, attempt, code)
        )


def _judge_provoked(record: TableRecord, at: Viewpoint, attempt: Attempt, code: str | None) -> bool:
    record.findings.ran(Check.ILLEGAL_REFUSED)
    answers = _right_answers(record, attempt)
    if attempt.overtaken or code in answers:
        return True
    due = min(answer for answer in answers if answer is not None)
    words = record.game.explain(attempt.views[0], attempt.action, due)
    outcome = "was accepted" if code is None else f"was refused with {code}"
    if code is None:
        attempt.hand.spoiled = True
    problem = f"an illegal action {outcome}, where {due} was due: {words}"
    record.findings.broke(_breach(Check.ILLEGAL_REFUSED, problem, at, attempt, code, due))
    return False


def _breach(
    check: Check, problem: str, at: Viewpoint, attempt: Attempt, code: str | None, due: str | None = None
) -> Breach:
    of_rules = attempt.expected_code is None and code not in (NO_HAND, ROOM_NOT_LOADED, "not_seated")
    move = attempt.chosen_at + 1
    return Breach(check, problem, due, code, at, attempt.hand.number, move, of_rules=of_rules)


def judge_unplayed(record: TableRecord, hand: HandRecord, accepted_before: float) -> None:
    """Views go out before a call completes, so an accepted action that no view has shown was not played."""
    for attempt in hand.unplaced:
        if attempt.accepted_at is not None and attempt.accepted_at < accepted_before and not hand.spoiled:
            hand.spoiled = True
            problem = f"an action of seat {attempt.seat} was accepted, and no view showed it played"
            move = attempt.chosen_at + 1
            record.findings.broke(
                Breach(Check.ACTION_KEPT, problem, attempt.action, hand=hand.number, move=move)
            )
