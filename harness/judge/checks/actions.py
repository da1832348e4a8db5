"""Ties each move to the action that caused it.

Timers add passes that look just like ours, so an action is known by its place in the hand: the move that
showed it while it was in flight.
"""

import math
from functools import lru_cache
from typing import Any

import msgspec

from botclients.game import Action
from botclients.rooms import SeatState, ViewPush
from harness.base.meter import Family
from harness.judge.check import Check, Together
from harness.judge.checks import drops, refused_actions
from harness.judge.checks.referee import REFEREE
from harness.judge.checks.restarts import SEAT_BACK
from harness.judge.checks.timers import TAKEOVER, TURN_TIMER, has_outstayed_grace, taken_back_at
from harness.judge.excuses import ACTION_IN_DOUBT, ALREADY_REPORTED, SERVER_BOT, TIMER_DELAYS
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import (
    ActionAnswered,
    ActionSent,
    ActionUnanswered,
    HandEnded,
    StrayCompletion,
    Tick,
)
from harness.judge.state import Attempt, Hand
from harness.judge.tolerances import CLOCK_SKEW_S, FOLLOW_UP_S

ACTION_KEPT = Check(
    "action-kept",
    "An acknowledged action is played, survives a restart and is in the replay",
    always_promised=True,
)
ACTION_ONCE = Check("action-once", "No action runs twice, runs though refused, or comes from nowhere")
_OF_AN_ACTION = Together(ACTION_KEPT, ACTION_ONCE)

Move = tuple[int, Action]  # a game seat, and what it did

_encode = msgspec.json.Encoder().encode
# Every move of every open hand is kept, and most are among a few hundred, so those that are alike are one.
_shared_move = lru_cache(1024)(msgspec.json.Decoder(tuple[int, Any]).decode)


@on(ActionSent)
def _sent(judge: Judge, it: ActionSent) -> None:
    client = judge.state.clients[it.connection]
    view = client.view
    client.attempt = Attempt(view.seat, it.action, it.hand, it.at, view.moves, [view], it.provoked)


@on(ActionUnanswered)
def _unanswered(judge: Judge, it: ActionUnanswered) -> None:
    """The action stays open for the rest of the hand, since a frozen server may yet run it."""
    client = judge.state.clients[it.connection]
    attempt, client.attempt = client.attempt, None
    # An action that is lost with its connection has no error to follow it.
    client.doubt_sent_at = attempt.sent_at if attempt and client.seat is SeatState.SEATED else None
    if attempt is None or (hand := judge.state.hands.get(attempt.hand)) is None:
        return
    if attempt.place is None:
        attempt.in_doubt, attempt.views = True, []
        hand.unplaced.append(attempt)
    elif attempt.seat not in hand.covered and not _timer_was_due(judge, attempt.turn_age):
        # It was played, so whatever made its call fail is not the fault that loses a call with its socket.
        drops.take_cut(judge, client.number, None)


@on(ActionAnswered)
def _answered(judge: Judge, it: ActionAnswered) -> None:
    state = judge.state
    client = state.clients[it.connection]
    attempt, client.attempt = client.attempt, None
    if attempt is None or (hand := state.hands.get(attempt.hand)) is None:
        return
    if it.code is not None:
        if _ran_though_refused(judge, hand, attempt, it.code):
            judge.grant(ALREADY_REPORTED)
            judge.counts.refusal(Family.UNEXPLAINED, it.code, "the action was refused, and played")
        else:
            refused_actions.judge_refusal(judge, hand, client, attempt, it.code)
        return
    attempt.accepted_at = it.at
    legal = not attempt.provoked or refused_actions.judge_provoked(judge, client, attempt, None)
    overtaken = attempt.overtaken and state.latest != hand.number
    if overtaken:
        # It may have been played in the next hand, where no move was matched against it.
        state.hands[state.latest].covered |= {attempt.seat}
        client.holds_seat_from = None
    if attempt.place is not None:
        _confirm(judge, hand, attempt, attempt.place)
    elif legal and not overtaken:
        # If the view that showed it was rejected, only the replay can tell which move it became.
        attempt.in_doubt, attempt.views = hand.disrupted, []
        hand.unplaced.append(attempt)


def _ran_though_refused(judge: Judge, hand: Hand, attempt: Attempt, code: str) -> bool:
    if (place := attempt.place) is None:
        return False
    before = next((view for view in attempt.views if view.moves == place - 1), None)
    # Had a timer made the move too early, the refusal would be one that the states after it give.
    early = code in refused_actions.right_answers(judge, attempt)
    move = (attempt.seat, attempt.action)
    return not _judge_unsent(judge, hand, place, move, attempt.turn_age, before, may_be_early=early)


def judge_move(judge: Judge, hand: Hand, push: ViewPush, before: Any) -> None:
    """Takes the first sight of a move's events. `before` is the view of the move before, if it is at hand."""
    state, place = judge.state, push.view.moves
    move = judge.game.move_of(push.events)
    if move is None:
        if before is not None and judge.setup.live_checks:
            hand.disrupted = True
            problem = f"the events of move {place} name no action"
            judge.report_once(hand, Violation(REFEREE, problem, None, push.events, move=place, of_rules=True))
        return
    hand.seen_places.add(place)
    if move[0] not in hand.ours:
        return
    turn_age = state.now - hand.turn_not_before
    if place < hand.moves:
        # A slow connection shows it after later moves, by which `turn_not_before` has moved on.
        turn_age = max(turn_age, hand.unwatched_s(place) or 0)
    for client in state.clients.values():
        attempt = client.attempt
        if attempt is None or attempt.hand != hand.number:
            continue
        # A slow connection may only now show a like move from before the action was chosen.
        if attempt.chosen_at < place and _is_move(judge, attempt, move):
            # Of two like moves during one flight, ours is the later only if the server could make the first.
            if attempt.place is None or _timer_was_due(judge, attempt.turn_age):
                attempt.place, attempt.turn_age = place, turn_age
                return
            break
    for attempt in hand.unplaced:
        if not attempt.in_doubt and attempt.chosen_at < place and _is_move(judge, attempt, move):
            hand.unplaced.remove(attempt)
            _confirm(judge, hand, attempt, place)
            return
    _judge_unsent(judge, hand, place, move, turn_age, before)


def _is_move(judge: Judge, attempt: Attempt, move: Move) -> bool:
    return attempt.seat == move[0] and judge.game.same_action(attempt.action, move[1])


def _timer_was_due(judge: Judge, turn_age: float) -> bool:
    room = judge.state.room
    return room is not None and room.turn_seconds > 0 and turn_age >= room.turn_seconds - CLOCK_SKEW_S


def _confirm(judge: Judge, hand: Hand, attempt: Attempt, place: int) -> None:
    hand.placed[place] = _shared_move(_encode((attempt.seat, attempt.action)))
    if attempt.sent_at > hand.turn_not_before:
        hand.turn_not_before = attempt.sent_at
    judge.state.deal_not_before = hand.turn_not_before
    if judge.setup.live_checks:
        judge.checked[_OF_AN_ACTION] += 1


def spend(judge: Judge, hand: Hand, place: int, move: Move, accepted: bool) -> bool:
    """Explains a move by an action whose place is not known, which can explain one move only.

    Ask for one that was not `accepted` only when nothing else explains the move, or a timer's pass would use
    up a pass in doubt.
    """
    # The latest goes first, since only an earlier one can explain an earlier move that no view showed.
    for attempt in sorted(hand.unplaced, key=lambda it: -it.chosen_at):
        fits = attempt.chosen_at < place and _is_move(judge, attempt, move)
        if fits and (attempt.accepted_at is not None) == accepted:
            hand.unplaced.remove(attempt)
            if not accepted:
                judge.grant(ACTION_IN_DOUBT)
            return True
    return False


def _judge_unsent(
    judge: Judge, hand: Hand, place: int, move: Move, turn_age: float, before: Any, may_be_early: bool = True
) -> bool:
    """One of our seats moved unasked. Returns whether a takeover, timer or doubt explains it."""
    (seat, action), room = move, judge.state.room
    if not judge.setup.live_checks or room is None:
        return True
    if seat in hand.covered and taken_back_at(judge, hand, seat, place) is None:
        judge.grant(SERVER_BOT)
        return True
    like_a_timer = before is None or (before.turn == seat and judge.game.is_timeout_action(before, action))
    if like_a_timer and _timer_was_due(judge, turn_age):
        judge.ran(TURN_TIMER)
        if before is not None and place == hand.moves and not hand.unplaced:
            # Only the timer can have made this move, so the next turn began at least a whole turn later.
            hand.turn_not_before += room.turn_seconds - CLOCK_SKEW_S
    elif not (
        spend(judge, hand, place, move, accepted=True) or spend(judge, hand, place, move, accepted=False)
    ):
        if seat in hand.covered:
            check, problem = SEAT_BACK, f"the server made move {place} for seat {seat}, whose player was back"
        elif has_outstayed_grace(judge, hand.profiles[seat]):
            judge.ran(TAKEOVER)
            check = TAKEOVER
            problem = f"the server moved for seat {seat}, whose player is away, and no Room showed a takeover"
        elif (turn := room.turn_seconds) and like_a_timer and may_be_early:
            judge.ran(TURN_TIMER)
            check = TURN_TIMER
            problem = f"the server moved for seat {seat} within {turn_age:.2f} s, and a turn lasts {turn} s"
        else:
            check = ACTION_ONCE
            problem = (
                f"move {place} is an action of seat {seat} that no accepted call, timer or takeover explains"
            )
        judge.report_once(hand, Violation(check, problem, None, action, hand=hand.number, move=place))
        return False
    return True


@on(Tick)
def _look_for_unplayed(judge: Judge, _: Tick) -> None:
    """Views go out before a call completes, so an accepted action that no view has shown was not played."""
    hand = judge.state.hand
    for attempt in _awaiting_view(judge, hand):
        assert hand is not None
        if judge.overdue("unplayed", attempt.accepted_at or math.inf, FOLLOW_UP_S, TIMER_DELAYS):
            report_unplayed(judge, hand, attempt, "no view showed it played")


@on(HandEnded)
def _judge_unplayed(judge: Judge, it: HandEnded) -> None:
    hand = judge.state.hands.get(it.hand)
    for attempt in _awaiting_view(judge, hand):
        assert hand is not None
        report_unplayed(judge, hand, attempt, "no view showed it played")


def _awaiting_view(judge: Judge, hand: Hand | None) -> list[Attempt]:
    return [it for it in hand.unplaced if not it.in_doubt] if hand and judge.setup.live_checks else []


def report_unplayed(judge: Judge, hand: Hand, attempt: Attempt, why: str) -> None:
    hand.unplaced.remove(attempt)
    hand.disrupted = True
    problem = f"an action of seat {attempt.seat} was accepted, and {why}"
    move = attempt.chosen_at + 1
    judge.report_once(hand, Violation(ACTION_KEPT, problem, attempt.action, hand=hand.number, move=move))


@on(StrayCompletion)
def _stray_completion(judge: Judge, it: StrayCompletion) -> None:
    problem = "the server completed a call twice, or one that was never made"
    judge.report(Violation(ACTION_ONCE, problem, connection=it.connection))
