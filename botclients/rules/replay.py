"""What the rules need of any game's stored replay."""

from collections.abc import Collection
from typing import Annotated, Any

import msgspec


class Move(msgspec.Struct, gc=False):
    seat: int
    action: Any


class Replay(msgspec.Struct, rename="camel"):
    seed: Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**32)]
    options: dict[str, Any]
    seats: list[Any]
    actions: list[Move]
    result: Any
    carry: dict[str, Any] | None = None
    game_id: str | msgspec.UnsetType = msgspec.UNSET


class UnreadableReplay(Exception):
    """No hand can be dealt from the value."""

    def __init__(self, why: object) -> None:
        super().__init__(f"not a valid replay: {why!s:.200}")


def read_replay(stored: object, seat_counts: Collection[int], result_type: Any) -> Replay:
    try:
        replay = msgspec.convert(stored, Replay)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UnreadableReplay(error) from error
    if len(replay.seats) not in seat_counts:
        raise UnreadableReplay(f"the game is not played at {len(replay.seats)} seats")
    try:
        replay.result = msgspec.convert(replay.result, result_type)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UnreadableReplay(f"in its result: {error}") from error
    if replay.result is None:
        raise UnreadableReplay("it has no result")
    return replay
