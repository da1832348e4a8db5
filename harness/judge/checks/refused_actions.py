"""Gives each refused action its cause, and holds illegal actions to the refusal that the rules give."""

import msgspec

from botclients.rooms.codes import (
    ACTION_INVALID,
    HAND_IN_PROGRESS,
    LONGEST_ACTION,
    NOT_SEATED,
    ROOM_NOT_FOUND,
)
from harness.base.meter import Family
from harness.judge.checks import entry_views, referee
from harness.judge.checks.refusals import REFUSAL_EXPLAINED
from harness.judge.checks.room_model import ILLEGAL_REFUSED
from harness.judge.excuses import ALREADY_REPORTED, OUR_ILLEGAL_ACTION, ROOM_LOADING, TABLE_MOVED_ON
from harness.judge.findings import Violation
from harness.judge.judge import Judge
from harness.judge.state import Attempt, Client, Hand

# These come from the hub and not from the game, so no version of the game explains them.
_HUB_CODES = (HAND_IN_PROGRESS, ROOM_NOT_FOUND, NOT_SEATED)


def judge_refusal(judge: Judge, hand: Hand, client: Client, attempt: Attempt, code: str) -> None:
    game, count = judge.game, judge.counts.refusal
    if not (
        judge.setup.live_checks or all(referee.makes_sense(judge, hand, client, it) for it in attempt.views)
    ):
        judge.grant(ALREADY_REPORTED)
        count(Family.UNEXPLAINED, code, "the action was chosen on a view that makes no sense")
        referee.reject(judge, hand, client)
        return
    words = game.explain(attempt.views[0], attempt.action, code)
    if code == ROOM_NOT_FOUND and judge.excuses(judge.state.now, ROOM_LOADING):
        count(Family.RACED, code, f"{words} (the restarted server had not loaded the room)")
    elif code not in right_answers(judge, attempt) and entry_views.explains_refusal(
        judge, client, attempt, code
    ):
        count(Family.UNEXPLAINED, code, f"{words} (the restarted server had not rebuilt the hand)")
    elif attempt.provoked:
        right = judge_provoked(judge, client, attempt, code)
        count(Family.PROVOKED if right else Family.UNEXPLAINED, code, words)
    elif _refusal_due(judge, attempt, attempt.views[0]) == code:
        judge.grant(OUR_ILLEGAL_ACTION)
        hand.stalled_by_us = True
        count(Family.PROVOKED, code, f"{words} (the strategy chose an illegal action)")
    else:
        judge.ran(REFUSAL_EXPLAINED)
        if attempt.overtaken or code in right_answers(judge, attempt):
            judge.grant(TABLE_MOVED_ON)
            count(Family.RACED, code, f"{words} (the table had moved on)")
        elif client.rejections:
            judge.grant(ALREADY_REPORTED)
            count(Family.UNEXPLAINED, code, f"{words} (a view since then was rejected)")
        else:
            count(Family.UNEXPLAINED, code, words)
            problem, where = f"a legal action was refused: {words}", _where(client, attempt)
            judge.report(
                Violation(REFUSAL_EXPLAINED, problem, None, code, *where, of_rules=code not in _HUB_CODES)
            )


def judge_provoked(judge: Judge, client: Client, attempt: Attempt, code: str | None) -> bool:
    """Returns whether the answer to an action that was meant to be illegal is right."""
    judge.ran(ILLEGAL_REFUSED)
    answers = right_answers(judge, attempt)
    if code in answers:
        return True
    if attempt.overtaken:
        judge.grant(TABLE_MOVED_ON)
        return True
    due = min(answer for answer in answers if answer is not None)
    words = judge.game.explain(attempt.views[0], attempt.action, due)
    outcome = "was accepted" if code is None else f"was refused with {code}"
    problem = f"an illegal action {outcome}, where {due} was due: {words}"
    of_rules = not _is_oversized(attempt) and code not in _HUB_CODES
    judge.report(Violation(ILLEGAL_REFUSED, problem, due, code, *_where(client, attempt), of_rules=of_rules))
    return False


def _is_oversized(attempt: Attempt) -> bool:
    return len(msgspec.json.encode(attempt.action).decode()) > LONGEST_ACTION


def _refusal_due(judge: Judge, attempt: Attempt, view: object) -> str | None:
    return ACTION_INVALID if _is_oversized(attempt) else judge.game.refusal(view, attempt.action)


def right_answers(judge: Judge, attempt: Attempt) -> set[str | None]:
    """What an honest server may answer, in any state that the action may have met."""
    answers = {_refusal_due(judge, attempt, view) for view in attempt.views}
    ended = any(view.over for view in attempt.views) and not _is_oversized(attempt)
    return answers | {HAND_IN_PROGRESS} if ended else answers


def _where(client: Client, attempt: Attempt) -> tuple[int, int, int]:
    return client.number, attempt.hand, attempt.chosen_at + 1
