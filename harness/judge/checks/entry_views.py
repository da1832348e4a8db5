"""Enter gives the hand's view, also in a room that is loading, and what follows where it does not."""

from botclients.rooms.codes import HAND_IN_PROGRESS
from harness.judge.check import Check, Kind
from harness.judge.checks.referee import VIEW_DELIVERY
from harness.judge.excuses import ALREADY_REPORTED, ROOM_LOADING
from harness.judge.findings import Violation
from harness.judge.judge import Judge
from harness.judge.observations import Entered
from harness.judge.state import Attempt, Client
from harness.judge.tolerances import DELIVERY_S, FOLLOW_UP_S

ENTER_VIEW = Check(
    "enter-view", "Entering a room that has just been loaded gives the hand's view", Kind.STRAIN, narrow=True
)


def judge_entry(judge: Judge, client: Client, it: Entered) -> None:
    """A loading room lacks its hand for two reads of the database. Any other lack is another fault."""
    first = client.viewless_since is None
    if not it.got_view and first:
        client.viewless_since = it.at
    brief = client.viewless_since is None or it.at - client.viewless_since <= FOLLOW_UP_S
    loading = client.tried_at <= ROOM_LOADING.until(judge.state, judge.setup)
    judge.ran(check := ENTER_VIEW if loading and brief else VIEW_DELIVERY)
    if it.got_view:
        return
    if check is ENTER_VIEW:
        client.viewless_at_load = it.at
        if not first:
            judge.grant(ALREADY_REPORTED)
            return
    problem = f"Enter gave the room at hand {it.room.hand}, but no view"
    problem += " (after a restart)" if loading else ""
    judge.report(Violation(check, problem, connection=client.number))


def explains_refusal(judge: Judge, client: Client, attempt: Attempt, code: str) -> bool:
    """Until its hand is rebuilt, a room answers an action as if no hand were being played."""
    follows = code == HAND_IN_PROGRESS and attempt.sent_at <= client.viewless_at_load + DELIVERY_S
    if follows:
        _report_sequel(judge, client, f"an action was refused with {code}")
    return follows


def explains_takeover(judge: Judge, client: Client, at: float, problem: str) -> bool:
    """Rebuilding the hand starts a grace period also for a player who has entered by then."""
    timers, waited = judge.setup.timers, at - client.viewless_at_load
    follows = timers.grace - DELIVERY_S <= waited <= timers.grace + timers.poll + FOLLOW_UP_S
    if follows:
        _report_sequel(judge, client, problem)
    return follows


def _report_sequel(judge: Judge, client: Client, problem: str) -> None:
    problem += ", after that seat had entered a loading room and got no view"
    judge.report(Violation(ENTER_VIEW, problem, connection=client.number))
