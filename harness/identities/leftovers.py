"""What an earlier run may have left of an identity on the server."""

from botclients.rooms import Identity, Refused, RoomsApi
from botclients.rooms.codes import PROFILE_REQUIRED

CALLS_AT_ONCE = 16


async def leave_all_rooms(api: RoomsApi, who: Identity) -> int | None:
    """How many rooms it left, or None if the server no longer knows the identity."""
    try:
        rooms = await api.my_rooms(who)
    except Refused as refusal:
        # A 404 with no code is some other server at this address, and no reason to forget anyone.
        if refusal.status in (401, 410, 412) or refusal.code in (
            "device_profile_not_found",
            PROFILE_REQUIRED,
        ):
            return None
        raise
    for room in rooms:
        try:
            await api.leave(who, room.id)
        except Refused as refusal:
            if refusal.status not in (404, 409):  # the room closed meanwhile
                raise
    return len(rooms)
