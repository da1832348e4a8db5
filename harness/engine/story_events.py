"""The latest events of a story, packed: as objects they would take some 20 KiB for each bot."""

import msgspec

from harness.formats.story import AnyEvent, Behaved, Called, Deployed
from harness.judge.packing import Packed, Packer, unpack

EVENTS_A_BLOCK = 8
# Past this many, an event that has not ended is packed as it is.
MOST_UNPACKED = 160
# The reconnects after a deploy would push the deploy itself out, so the stages of the latest four stay.
DEPLOY_EVENTS = 12

Kept = tuple[str | None, AnyEvent]  # with the room that the event is about, if it is about one

_pack = Packer().pack
_decode_block = msgspec.json.Decoder(list[Kept]).decode


class KeptEvents:
    """A call or a behaviour stays the same object until it has ended, so that it can get its outcome."""

    __slots__ = ("_blocks", "_deploys", "_most_blocks", "unpacked")

    def __init__(self, least: int) -> None:
        self.unpacked: list[Kept] = []
        self._blocks: tuple[Packed, ...] = ()
        self._deploys: tuple[Deployed, ...] = ()
        self.keep(least)

    def keep(self, least: int) -> None:
        self._most_blocks = least // EVENTS_A_BLOCK

    def add(self, room_id: str | None, event: AnyEvent) -> None:
        while len(self.unpacked) >= EVENTS_A_BLOCK:
            block = self.unpacked[:EVENTS_A_BLOCK]
            going_on = any(isinstance(it, Called | Behaved) and it.took_s is None for _, it in block)
            if going_on and len(self.unpacked) < MOST_UNPACKED:
                break
            self._blocks = (*self._blocks, _pack(msgspec.json.encode(block)))[-self._most_blocks :]
            del self.unpacked[:EVENTS_A_BLOCK]
        self.unpacked.append((room_id, event))
        if isinstance(event, Deployed):
            self._deploys = (*self._deploys, event)[-DEPLOY_EVENTS:]

    def all(self) -> list[Kept]:
        latest = [
            *(it for block in self._blocks for it in _decode_block(unpack(block))),
            *self.unpacked,
        ]
        dropped = len(self._deploys) - sum(isinstance(event, Deployed) for _, event in latest)
        return [*((None, event) for event in self._deploys[: max(0, dropped)]), *latest]
