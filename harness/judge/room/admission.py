"""What the platform refuses before a call reaches its room, in the platform's order."""

from botclients.rooms.codes import NOT_FOUND, ROOM_NOT_FOUND
from harness.judge.room.log import Claim, Op
from harness.judge.room.state import RoomState
from harness.judge.room.step import Refused, Step

PROFILE_NOT_FOUND = "device_profile_not_found"
_FALSE_CLAIMS = {
    Claim.OTHER_DEVICE: (404, PROFILE_NOT_FOUND),
    Claim.WRONG_TERMS: (412, "terms_required"),
    Claim.NOT_A_UUID: (403, "profile_required"),
}
_RANGES = {"seats": range(2, 9), "turn_seconds": range(121)}


def admit(step: Step, op: Op) -> None:
    """The device, the request's body, the profile, and then the request's query."""
    if op.claim is Claim.NO_DEVICE:
        raise Refused(401, "http_401")
    given = op.arguments
    out_of_range = any(name in given and given[name] not in allowed for name, allowed in _RANGES.items())
    if out_of_range or (op.name == "create_room" and not given["game_id"]):
        raise Refused(400, "http_400")
    refusal = _FALSE_CLAIMS.get(op.claim) if op.claim else None
    if op.profile in step.world.deleted and op.claim is not Claim.NOT_A_UUID:
        refusal = (404, PROFILE_NOT_FOUND)
    if refusal is not None:
        raise Refused(refusal[0] if op.line is None else None, refusal[1])
    if given.get("game_id", "") is None:
        raise Refused(400, "http_400")


def room_of(step: Step, op: Op) -> RoomState:
    admit(step, op)
    if (room := step.world.room(op.room)) is None:
        raise Refused(404, NOT_FOUND) if op.line is None else Refused(None, ROOM_NOT_FOUND)
    return room
