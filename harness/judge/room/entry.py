"""Whom a room admits and is listed to, by its `entry`, the parent's switch and the age filter.

The platform lets another account in with a restricted child, in a room that was opened after the child came.
Here that may happen or not, since `checks/children.py` judges that promise without the model.
"""

from msgspec.structs import replace

from botclients.rooms.codes import (
    ACCOUNT_REQUIRED,
    AGE_BANDS,
    GAME_TOO_YOUNG,
    PARENT_PERMISSION,
    ROOM_ACCOUNT_ONLY,
)
from harness.judge.room import changes
from harness.judge.room.state import Member, RoomState
from harness.judge.room.step import Refused, Step

NAMED, ACCOUNT, OWN = ENTRIES = ("named", "account", "own")
# The `minAge` of the platform's catalogue. Any other game may refuse a child of any band, or not.
_LEAST_AGES = {"tien-len": 6}


def member(step: Step, profile: str) -> Member | None:
    """None for a device's profile."""
    if (accounts := step.log.accounts) is None:
        return None
    return dict(step.world.changed_members).get(profile) or accounts.members.get(profile)


def is_restricted(step: Step, profile: str) -> bool:
    return (it := member(step, profile)) is not None and not it.play_with_others


def _account(step: Step, profile: str) -> str | None:
    return it.account if (it := member(step, profile)) else None


def is_too_young(step: Step, profile: str) -> bool:
    if (it := member(step, profile)) is None or it.age_band is None:
        return False
    least = _LEAST_AGES.get(step.rules.game.id)
    if least is None or it.age_band not in AGE_BANDS:
        return step.maybe()
    return int(it.age_band.partition("-")[0]) < least


def require_age(step: Step, profile: str) -> None:
    if is_too_young(step, profile):
        raise Refused(403, GAME_TOO_YOUNG)


def _entry_refusal(step: Step, room: RoomState, profile: str) -> str | None:
    account = _account(step, profile)
    if room.settings.entry == OWN and (account is None or account != _account(step, room.host)):
        return ROOM_ACCOUNT_ONLY
    return ACCOUNT_REQUIRED if room.settings.entry == ACCOUNT and account is None else None


def _refusal(step: Step, room: RoomState, profile: str) -> str | None:
    """Whoever else is in the room."""
    kept_out = room.settings.entry != OWN and is_restricted(step, profile)
    return _entry_refusal(step, room, profile) or (PARENT_PERMISSION if kept_out else None)


def _protected_from(step: Step, room: RoomState, profile: str) -> list[str]:
    """The restricted children in the room to whom the profile is an outsider."""
    account = _account(step, profile)
    return [it for it in room.members if is_restricted(step, it) and _account(step, it) != account]


def _may_be_remembered(step: Step, room: RoomState) -> bool:
    """The platform still keeps devices from a child whose switch was turned on after it came."""
    changed = dict(step.world.changed_members)
    return any(it in changed and changed[it].was_restricted for it in room.members)


def require_admitted(step: Step, room: RoomState, profile: str) -> None:
    if step.log.accounts is None:
        return
    if (code := _refusal(step, room, profile)) is not None:
        raise Refused(403, code)
    is_device = member(step, profile) is None
    if _protected_from(step, room, profile):
        refused = is_device or not step.maybe()
    else:
        refused = is_device and _may_be_remembered(step, room) and step.maybe()
    if refused:
        raise Refused(403, PARENT_PERMISSION)


def is_listed(step: Step, room: RoomState, profile: str) -> bool | None:
    """To one who has no seat in it. None if it may be or not."""
    if step.log.accounts is None or not room.settings.is_public:
        return room.settings.is_public
    if _refusal(step, room, profile) is not None:
        return False
    is_device = member(step, profile) is None
    if children := _protected_from(step, room, profile):
        # The platform's lobby looks at the seats only.
        return False if is_device and not set(children).isdisjoint(room.players) else None
    return None if is_device and _may_be_remembered(step, room) else True


def change(step: Step, room: RoomState, entry: str) -> RoomState:
    """Gives the room another `entry`, and removes those who cannot stay. The caller announces the result."""
    children = [it for it in room.members if is_restricted(step, it)] if room.settings.entry == OWN else []
    # The platform leaves such a child where it is. A mended one may refuse, stay `own` or remove the child.
    mended = bool(children) and step.maybe()
    if mended and step.maybe():
        if step.maybe():
            raise Refused(403, PARENT_PERMISSION)
        return room
    room = replace(room, settings=replace(room.settings, entry=entry))
    leavers = {it for it in room.members if _entry_refusal(step, room, it) or (mended and it in children)}
    return _remove(step, room, leavers) if leavers else room


def _remove(step: Step, room: RoomState, leavers: set[str]) -> RoomState:
    """The platform pushes the room after each, players first. We do not know its order of the watchers."""
    pushed, at_once = len(step.pushes), step.maybe()
    order = [it for it in room.players if it in leavers]
    watchers = [it for it in room.watchers if it in leavers]
    while watchers:
        last = len(watchers) - 1
        order.append(watchers.pop(next((it for it in range(last) if at_once or not step.maybe()), last)))
    for profile in order:
        if room.has_member(profile):
            changes.leave(step, room, profile)
            room = step.world.room(room.id) or room
    if at_once:
        del step.pushes[pushed:]
    return room
