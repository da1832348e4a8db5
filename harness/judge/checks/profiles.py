"""A profile works from its creation until its deletion, and starts with nothing."""

from typing import Any

from harness.base.meter import Family
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.checks.refusals import explains, lost_race
from harness.judge.excuses import REPEATED_CALL
from harness.judge.judge import Judge, on
from harness.judge.observations import Call, CallAnswered, CallRefused, Role, SignUp

PROFILES = Check(
    "profiles", "A new profile works at once, a deleted one no longer does, and a bad one is refused"
)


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


# What the answer to each sign-up must be. None is no refusal.
_SIGN_UPS: dict[str, tuple[str | None, ...]] = {
    SignUp.AGAIN: (None,),
    SignUp.DEVICE_AGAIN: (None,),
    SignUp.ONE_TOO_MANY: ("too_many_profiles",),
    SignUp.BAD_AVATAR: ("avatar_invalid",),
    SignUp.BAD_TERMS: ("terms_required",),
    SignUp.LONGEST_NAME: (None,),
    SignUp.RESERVED_NAME: ("name_refused",),
    SignUp.LONG_NAME: ("name_refused", "http_400"),
    SignUp.OTHER_DEVICE: ("id_taken",),
    SignUp.DELETED_ID: ("id_taken",),
    SignUp.OTHER_DEVICE_DELETES: ("device_profile_not_found", "http_404"),
}


def _judge_sign_up(judge: Judge, call: Call, code: str | None) -> bool:
    (what,) = call.arguments
    due = " or ".join(it or "no refusal" for it in _SIGN_UPS[what])
    problem = f"{what} got {code or 'no refusal'}, where {due} was due"
    return judge.require(code in _SIGN_UPS[what], PROFILES, problem, due, code)


@on(CallAnswered, Role.SIGNING_UP)
def _signed_up(judge: Judge, it: CallAnswered) -> None:
    _judge_sign_up(judge, it.call, None)


@explains(Role.SIGNING_UP)
def _sign_up_refused(judge: Judge, it: CallRefused) -> bool:
    cause = Family.PROVOKED if _judge_sign_up(judge, it.call, it.code) else Family.UNEXPLAINED
    judge.counts.refusal(cause, it.code, it.call.arguments[0])
    return True
