"""Gives each refused call its cause. Other modules add the causes that they know, with `explains`."""

from collections import defaultdict
from collections.abc import Callable

from botclients.rooms.codes import GAME_NOT_ROOMS, LIMITED_CALLS, NOT_FOUND, ROOM_NOT_FOUND
from harness.base.meter import Family
from harness.formats.summary import Ground
from harness.judge.check import Check
from harness.judge.checks import connections
from harness.judge.excuses import (
    CATALOGUE_LOADING,
    INVITATION_LIMIT,
    RATE_LIMIT,
    ROOM_LOADING,
    USERS_BEHAVIOUR,
    Excuse,
)
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import CallRefused
from harness.judge.room import invitations

REFUSAL_EXPLAINED = Check(
    "refusal-explained", "Every refusal was provoked, or lost a race that the history shows"
)

# This is two of the platform's windows. Limits go by address, so others on this machine spend them too.
RATE_LIMIT_PATIENCE_S = 120.0
CATALOGUE_S = 25.0

Explanation = Callable[[Judge, CallRefused], bool]
_EXPLANATIONS: defaultdict[str, list[Explanation]] = defaultdict(list)


def explains(*subjects: str) -> Callable[[Explanation], Explanation]:
    """For the named calls or roles. The function returns whether it has dealt with the refusal."""

    def register(explanation: Explanation) -> Explanation:
        for subject in subjects:
            _EXPLANATIONS[subject].append(explanation)
        return explanation

    return register


@on(CallRefused)
def _refused(judge: Judge, it: CallRefused) -> None:
    call = it.call
    waited = it.at - call.first_sent_at
    if call.name == "invite" and it.code in invitations.LIMITS:
        lost_race(judge, it, INVITATION_LIMIT, "a limit on invitations")
    elif it.status == 429:
        _rate_limited(judge, it, waited)
    elif it.code == GAME_NOT_ROOMS and it.will_retry and waited < CATALOGUE_S:
        lost_race(judge, it, CATALOGUE_LOADING, "the server had not read its catalogue yet")
    elif _may_be_loading(it) and judge.excuses(call.sent_at, ROOM_LOADING):
        judge.counts.refusal(
            Family.RACED, it.code, f"{it.words} (the restarted server had not loaded the room)"
        )
    elif call.role is None and judge.state.behaviour in judge.setup.users_behaviours:
        judge.grant(USERS_BEHAVIOUR)
        judge.counts.refusal(Family.PROVOKED, it.code, it.words)
    elif not any(explain(judge, it) for explain in _EXPLANATIONS[call.role or call.name]):
        report_unexplained(judge, it.code, it.words, it.trace_id)
        if call.connection is None:
            judge.give_up(it.words, REFUSAL_EXPLAINED)


def _may_be_loading(it: CallRefused) -> bool:
    # A 404 that the caller was ready for, as of a private room to an outsider, is judged as its own answer.
    return it.code == ROOM_NOT_FOUND or (it.code == NOT_FOUND and it.will_retry)


def _rate_limited(judge: Judge, it: CallRefused, waited: float) -> None:
    call = it.call
    if call.name not in LIMITED_CALLS:
        judge.counts.refusal(Family.UNEXPLAINED, it.code, f"{it.words} (a rate limit outside the contract)")
        connections.meet_unknown_limit(judge, call.name, 429, call.first_sent_at)
        return
    lost_race(judge, it, RATE_LIMIT, "a rate limit")
    if waited > RATE_LIMIT_PATIENCE_S:
        problem = f"the rate limit on {call.name} did not let us through in {RATE_LIMIT_PATIENCE_S:g} s"
        judge.counts.doubt(Ground.RATE_LIMIT, problem)
        judge.give_up(problem)


def lost_race(judge: Judge, it: CallRefused, excuse: Excuse, why: str) -> None:
    judge.ran(REFUSAL_EXPLAINED)
    judge.grant(excuse)
    judge.counts.refusal(Family.RACED, it.code, f"{it.words} ({why})")


def report_unexplained(judge: Judge, code: str, words: str, trace_id: str | None) -> None:
    judge.ran(REFUSAL_EXPLAINED)
    judge.counts.refusal(Family.UNEXPLAINED, code, words)
    judge.report(Violation(REFUSAL_EXPLAINED, words, seen=code, trace_id=trace_id))
