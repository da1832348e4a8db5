"""A walk's calls as steps of a script, which name no id, code or card."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from botclients.rooms.codes import LONGEST_ACTION

REST_CALLS = frozenset(
    {"create_room", "get_room", "room_by_code", "join", "watch", "leave", "change_room", "set_seat", "start"}
    | {"list_rooms", "my_rooms", "history", "stats", "replay", "invite", "invites", "delete_profile"}
)
# Only an account's profile can make these.
ACCOUNT_CALLS = frozenset({"change_profile"})
HUB_CALLS = frozenset({"enter", "exit", "act", "next", "react", "watch_lobby", "unwatch_lobby"})
# Their first argument is the room's id.
ON_A_ROOM = frozenset(
    {"get_room", "join", "watch", "leave", "change_room", "set_seat", "start", "replay", "invite"}
    | {"enter", "exit", "act", "next", "react"}
)


def as_written(
    name: str, arguments: Sequence[Any], fields: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """The arguments, without the room or a person, and the fields that a script keeps of a call."""
    if name == "create_room":
        return [arguments[0]], msgspec.to_builtins(arguments[1])
    if name == "act":
        return ["long" if len(msgspec.json.encode(arguments[1])) > LONGEST_ACTION else "legal"], {}
    if name in ("invite", "change_profile"):
        return [], dict(fields)
    return list(arguments[name in ON_A_ROOM :]), dict(fields)
