"""An account's session outlives a restart, so the hub must go on taking its cookie."""

from msgspec import Struct

from harness.judge.check import CHECKS
from harness.judge.findings import Violation
from harness.judge.judge import Judge, on
from harness.judge.observations import ProfileInAccount
from harness.judge.room.blame import Subject
from harness.judge.state import Client


class SessionNotes(Struct):
    profiles: set[str] = set()


@on(ProfileInAccount)
def _described(judge: Judge, it: ProfileInAccount) -> None:
    judge.notes(SessionNotes).profiles.add(it.profile)


def has_session(judge: Judge, client: Client) -> bool:
    return SessionNotes.__name__ in judge.state.notes and client.profile in judge.notes(SessionNotes).profiles


def report_refused(judge: Judge, client: Client, words: str) -> None:
    check, problem = CHECKS[Subject.ACCESS], f"the hub does not take an account's session: {words}"
    judge.ran(check)
    judge.report_and_give_up(Violation(check, problem, connection=client.number))
