"""It stands apart from `botclients.rooms`, so that a file which holds one can be read without the clients."""

from typing import Any

import msgspec


class RoomSettings(msgspec.Struct, rename="camel", frozen=True):
    """How to create a room, with the platform's defaults."""

    seats: int = 4
    is_public: bool = True
    entry: str = "named"
    bots_fill: bool = True
    bot_level: str = "normal"
    bots_take_over: bool = True
    turn_seconds: int = 20
    options: dict[str, Any] = {}
    spectators: bool = False
