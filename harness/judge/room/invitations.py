"""Who may invite whom, how long an invitation holds, and the list of them."""

from msgspec.structs import replace

from botclients.rooms.codes import (
    ACCOUNT_REQUIRED,
    INVITE_LIMIT,
    INVITEE_LIMIT,
    INVITES_CLOSED,
    NOT_IN_ACCOUNT,
    NOT_SEATED,
    PROFILE_NOT_FOUND,
    ROOM_ACCOUNT_ONLY,
)
from harness.judge.room.admission import admit, room_of
from harness.judge.room.entry import OWN, member
from harness.judge.room.log import Op, Person
from harness.judge.room.shown import ACCEPTED, Answer, Count, InvitationShown, InvitationsShown, Refusal
from harness.judge.room.state import Invitation, Member, RoomState, World
from harness.judge.room.step import Refused, Step
from harness.judge.tolerances import DELIVERY_S

INVITATION_S = 600.0
# A repeat that comes sooner than this may get the same `expiresAt` from a coarse clock.
CLOCK_STEP_S = 0.02
# Their sizes are settings, and earlier walks have used some of the hour's allowance.
LIMITS = (INVITEE_LIMIT, INVITE_LIMIT)


def _to(room: RoomState, guest: str) -> Invitation | None:
    return next((it for it in room.invitations if it.guest == guest), None)


def _with(room: RoomState, invitation: Invitation) -> RoomState:
    others = [it for it in room.invitations if it.guest != invitation.guest]
    return replace(room, invitations=tuple(sorted([*others, invitation], key=lambda it: it.guest)))


def holds(step: Step, room: RoomState, guest: str) -> bool | None:
    """None if it may or not."""
    if (it := _to(room, guest)) is None or guest in room.players or it.sender not in room.players:
        return False
    if step.span.earliest - it.sent.latest > INVITATION_S + DELIVERY_S:
        return False
    return True if it.sure and step.span.latest - it.sent.earliest < INVITATION_S - DELIVERY_S else None


def after_sitting(room: RoomState, profile: str) -> RoomState:
    """The platform brings back those that the profile sent before it left, and a mended one may not."""
    kept = [it for it in room.invitations if it.guest != profile]
    return replace(
        room, invitations=tuple(replace(it, sure=False) if it.sender == profile else it for it in kept)
    )


def after_deploy(world: World, deploy: Op) -> World:
    """A restart ends them. No later Room shows whether one came, so the search is not left to guess."""
    if not any(room.invitations for room in world.rooms):
        return world
    ended_before = deploy.began if deploy.arguments.get("restarted") else -float("inf")

    def left(room: RoomState) -> tuple[Invitation, ...]:
        return tuple(replace(it, sure=False) for it in room.invitations if it.sent.latest >= ended_before)

    return replace(world, rooms=tuple(replace(room, invitations=left(room)) for room in world.rooms))


def _have_played_together(step: Step, pair: tuple[str, str]) -> bool:
    world = step.world
    for hand in world.finished:
        if all(
            hand.seat_of(it) is not None and (hand.room, hand.hand, it) not in world.maybe_credited
            for it in pair
        ):
            return True
    # The log tells of the other rooms too, whose hands the search of one room leaves out.
    assert step.log.accounts is not None
    met = pair in step.log.accounts.dealt_together or any(
        all(room.game_seat_of(it) is not None for it in pair) for room in world.rooms
    )
    one_is_new = any((it, 0) in world.earlier_hands for it in pair)
    return (met or not one_is_new) and step.maybe()


def _require_open_to(step: Step, op: Op, room: RoomState, guest: Member | None) -> None:
    """For a guest who is not of the sender's account."""
    if guest is None or guest.age_band is not None:
        raise Refused(404, PROFILE_NOT_FOUND)
    if room.settings.entry == OWN:
        raise Refused(403, ROOM_ACCOUNT_ONLY)
    pair = (op.profile, op.arguments["guest"])
    if guest.invites != "anyone" and not (
        guest.invites == "played-with" and _have_played_together(step, pair)
    ):
        raise Refused(403, INVITES_CLOSED)
    if isinstance(op.answer, Refusal) and op.answer.code in LIMITS:
        raise Refused(429, op.answer.code)


def invite(step: Step, op: Op) -> Answer:
    room = room_of(step, op)
    if (sender := member(step, op.profile)) is None:
        raise Refused(403, ACCOUNT_REQUIRED)
    if (profile := op.arguments["guest"]) == op.profile:
        raise Refused(403, NOT_IN_ACCOUNT)
    if (guest := member(step, profile)) is None or guest.account != sender.account:
        _require_open_to(step, op, room, guest)
    if op.profile not in room.players:
        raise Refused(404, NOT_SEATED)
    last = _to(room, profile)
    renews = last.expires_at if last and step.span.earliest - last.sent.latest > CLOCK_STEP_S else None
    # The platform shows a seated guest the invitation once they have left, and a mended one may not.
    sure = profile not in room.players
    step.store(_with(room, Invitation(profile, op.profile, step.span, sure, renews=renews)))
    return ACCEPTED


def list_them(step: Step, op: Op) -> Answer:
    """Its order means nothing, so the log has it by room."""
    admit(step, op)
    if member(step, op.profile) is None:
        return Count(0)
    seen = op.answer.invitations if isinstance(op.answer, InvitationsShown) else ()
    expiries, listed = {it.room: it.expires_at for it in seen}, []
    for room in sorted(step.world.open_rooms, key=lambda it: it.id):
        held, it = holds(step, room, op.profile), _to(room, op.profile)
        if it is None or not (room.id in expiries if held is None else held):
            continue
        expires_at = expiries.get(room.id, "a time")
        if expires_at == it.renews:
            expires_at = "a later time, since it was renewed"
        elif expires_at != it.expires_at:
            step.store(_with(room, replace(it, expires_at=expires_at)))
        sender = step.log.people.get(it.sender, Person())
        listed.append(
            InvitationShown(room.id, room.game_id, room.code, sender.name, sender.avatar, expires_at)
        )
    return InvitationsShown(tuple(listed))
