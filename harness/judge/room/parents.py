"""A parent's change of a profile: the switch, the age band, and who may invite it."""

from msgspec.structs import replace

from botclients.rooms.codes import AGE_BANDS, NOT_FOUND, PARENT_GATE_REQUIRED
from harness.judge.room import changes
from harness.judge.room.entry import OWN, member
from harness.judge.room.log import Op
from harness.judge.room.shown import ACCEPTED, Answer, Refusal
from harness.judge.room.state import Member
from harness.judge.room.step import Refused, Step

_GATE = Refusal(403, PARENT_GATE_REQUIRED)
_INVITES = ("anyone", "played-with", "account")


def _changed(before: Member, op: Op) -> Member:
    given, is_child = op.arguments, before.age_band is not None
    band, invites = given.get("age_band", before.age_band), given.get("invites")
    if band is not None and not is_child:
        raise Refused(400, "adults_have_no_age_band")
    if band not in (*AGE_BANDS, before.age_band):
        raise Refused(400, "age_band_invalid")
    if invites not in (None, *_INVITES):
        raise Refused(400, "invites_invalid")
    if is_child and invites not in (None, "account"):
        raise Refused(400, "child_invites_account_only")
    allowed = not is_child or given.get("play_with_others", before.play_with_others)
    was_restricted = before.was_restricted or not before.play_with_others
    return Member(before.account, band, allowed, invites or before.invites, was_restricted)


def change_profile(step: Step, op: Op) -> Answer:
    """We never step up a child's session, and do not know when that of an adult runs out."""
    profile = op.arguments["target"]
    if (caller := member(step, op.profile)) is None:
        raise Refused(401, "http_401")
    if caller.age_band is not None or op.answer == _GATE:
        raise Refused(403, PARENT_GATE_REQUIRED)
    if (before := member(step, profile)) is None or before.account != caller.account:
        raise Refused(404, NOT_FOUND)
    after = _changed(before, op)
    changed = dict(step.world.changed_members) | {profile: after}
    step.world = replace(step.world, changed_members=tuple(sorted(changed.items())))
    if not after.play_with_others:
        # The platform stores the switch, and then goes through the rooms that it has loaded. A call with no
        # answer may have ended between the two, and a switch that was off already removes nobody.
        for room in step.world.open_rooms:
            surely = before.play_with_others and op.answer is not None and not step.log.may_lack(room.id, op)
            must_go = room.has_member(profile) and room.settings.entry != OWN
            # What the platform mostly does is tried first.
            if must_go and (surely or step.maybe() != before.play_with_others):
                changes.leave(step, room, profile)
    return ACCEPTED
