"""A profile works from its creation until its deletion, and starts with nothing."""

from typing import Any

from harness.base.meter import Family
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains, lost_race
from harness.judge.excuses import REPEATED_CALL
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered, CallRefused, Role

PROFILES = Check("profiles", "A new profile works at once, and a deleted one no longer does")


@on(CallAnswered, Role.NEW_PROFILE)
def _new_profile_read(judge: Judge, it: CallAnswered) -> None:
    listed = body_of(it, list[Any])
    judge.require(not listed, PROFILES, f"{it.call.name} lists something for a new profile", [], listed)


@explains("delete_profile")
def _deleted_twice(judge: Judge, it: CallRefused) -> bool:
    if it.call.repeated:
        lost_race(judge, it, REPEATED_CALL, "an earlier try had deleted it")
    return it.call.repeated


@on(CallAnswered, Role.DELETED_PROFILE)
def _still_works(judge: Judge, _: CallAnswered) -> None:
    judge.require(False, PROFILES, "a deleted profile still works", "a refusal", None)


@explains(Role.DELETED_PROFILE)
def _no_longer_works(judge: Judge, it: CallRefused) -> bool:
    judge.ran(PROFILES)
    judge.counts.refusal(Family.PROVOKED, it.code, "a deleted profile asked for its rooms")
    return True
