"""A table at which every view is refereed. It rides out no trouble, so that each fault shows."""

from typing import Any

import msgspec
from msgspec import Raw

from botclients.bots import Bot, DealtHand, Table
from botclients.game import Follower
from botclients.rooms import Identity, Room, RoomsApi, RoomSettings, SeatSetup, ViewPush
from botclients.rooms.decoding import decode
from botclients.rooms.models import Replay
from botclients.signalr import ConnectionEnd
from harness.commands.doctor.faults import Fault, limited, require


def private_table(seats: int) -> RoomSettings:
    """With no timer, every move of our two is their own. Server bots take any further seats."""
    return RoomSettings(seats, is_public=False, bots_fill=seats > 2, bots_take_over=False, turn_seconds=0)


class CountingBot(Bot):
    table: "StrictTable"
    rooms_pushed = 0
    resumed_in_s: float | None = None
    _hand_of_view = 0

    def on_room(self, room: Room, raw: Raw) -> None:
        # A seat that was pushed no Room stands in the answer of its Enter, with no bytes.
        self.rooms_pushed += bytes(raw) != b"{}"
        super().on_room(room, raw)

    def on_resumed(self, seconds: float) -> None:
        self.resumed_in_s = seconds

    def on_ended(self, end: ConnectionEnd) -> None:
        if end.limit is not None:
            self.table.fail(limited(end.detail))
        super().on_ended(end)

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        follower, view = self.table.followers.get(hand), push.view
        due = 0 if self.view is None or hand != self._hand_of_view else self.view.moves + 1
        self._hand_of_view = hand
        if follower and (
            found := follower.leak(bytes(raw), view.seat) or follower.observe(view, push.events)
        ):
            self.table.fail(Fault(f"move {view.moves} is wrong: {found.message}"))
        elif follower and view.moves > due:
            self.table.fail(Fault(f"seat {view.seat} was not sent the view of move {due}"))
        else:
            super().on_view(hand, push, raw)


class StrictTable(Table):
    """It connects profiles that already sit in the room, and they keep their seats when it ends."""

    def __init__(self, api: RoomsApi, setup: SeatSetup, room: Room) -> None:
        super().__init__(api, setup, timeout=setup.settings.call_timeout, ride_out=False, seed=1)
        self.room_id, self._options = room.id, room.options
        self.followers: dict[int, Follower] = {}

    async def enter(self, who: Identity) -> CountingBot:
        (bot,) = await self.connect([who])
        assert isinstance(bot, CountingBot)
        return bot

    def _new_bot(self, who: Identity) -> Bot:
        return CountingBot(self, who)

    def _take_hand(self, hand: DealtHand) -> None:
        super()._take_hand(hand)
        self.followers[hand.number] = self.game.follow(self._options, None)

    def check_last_views(self, hand: DealtHand) -> None:
        heard = all(bot.seat.hand == hand.number and bot.view and bot.view.over for bot in self.bots)
        require(heard, "the hand ended, and a seat was not sent its last view")

    def check_replay(self, replay: dict[str, Any], hand: DealtHand) -> None:
        stored = decode("replay", msgspec.json.Decoder(Replay), msgspec.json.encode(replay))
        require((stored.room_id, stored.hand) == (self.room_id, hand.number), "the replay is of another hand")
        if fault := self.game.audit(replay):
            raise Fault(f"the replay is wrong: {fault.reason}")
        if finding := self.followers[hand.number].compare(replay):
            raise Fault(f"the replay is not the hand that was played: {finding.message}")
