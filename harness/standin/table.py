"""One open room and its hands. No method awaits, so each change is stored and pushed as a whole."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from botclients.game import Event, Hand, IllegalAction, Result
from harness.standin.context import Context
from harness.standin.hub.connection import Connection
from harness.standin.hub.wire import push
from harness.standin.model import Deal, Move, Mover, Placing, Room, Seat
from harness.standin.presence import Presence
from harness.standin.refusals import Refused
from harness.standin.turns import Turns


class Table:
    hand: Hand  # these two exist from the first deal on
    turns: Turns

    def __init__(self, context: Context, room: Room, lobby_changed: Callable[[], None]) -> None:
        self.context = context
        self.store = context.store
        self.room = room
        self.presence = Presence(room)
        self._lobby_changed = lobby_changed
        self._seq = 0
        self._next_deal_at = math.inf
        self._active_at = context.clock()

    @property
    def playing(self) -> bool:
        return self.room.status == "playing"

    def has_member(self, profile_id: str) -> bool:
        return self.room.seat_of(profile_id) is not None or profile_id in self.presence.watchers

    def describe(self, profile_id: str | None) -> dict[str, Any]:
        return self.presence.describe(profile_id)

    def push_room(self) -> None:
        self._active_at = self.context.clock()
        if self.presence.connections:
            self.presence.broadcast("Room", self.describe(None))

    def publish(self) -> None:
        """Stores a change of seats or setup, and tells the room and the lobby."""
        self.store.save_room(self.room)
        self.push_room()
        self._lobby_changed()

    def restore(self) -> None:
        """Deals the stored hand again and applies its actions. Raises IllegalAction if they do not fit."""
        if self.room.deal is None:
            return
        self._take_up(self.room.deal)
        for move in self.store.moves(self.room):
            self.hand.apply(move.seat, move.action)
        settings, now = self.context.settings, self.context.clock()
        if self.playing:
            in_hand = [player for player in self.room.players() if self.room.game_seat_of(player) is not None]
            self.presence.grace_ends = dict.fromkeys(in_hand, now + settings.grace)
            self.turns.restart()
        else:
            self._next_deal_at = now + settings.next_hand

    def _take_up(self, deal: Deal) -> None:
        self.hand = self.context.game.deal(len(self.room.hand_seats), deal.seed, deal.options, deal.carry)
        self.turns = Turns(self.context, self.presence, self.hand, self.play)

    def close(self, reason: str) -> None:
        if self.playing:
            self.turns.stop()
        self.room.status = "closed"
        self.store.delete_room(self.room.id)
        self.presence.broadcast("Closed", self.room.id, reason)
        self.presence.connections.clear()
        self.presence.counted.clear()
        self._lobby_changed()

    def enter(self, connection: Connection, profile_id: str) -> None:
        presence = self.presence
        presence.connections[connection] = profile_id
        presence.counted[connection] = profile_id
        presence.grace_ends.pop(profile_id, None)
        presence.taken_over.discard(profile_id)
        self.push_room()
        if self.room.deal is not None:
            seat = self.room.game_seat_of(profile_id)
            view = self._view_push(seat, ())
            for each, owner in presence.connections.items():
                if owner == profile_id:
                    each.send(view)
            if seat is not None and self.turns.awaits_bot(seat):
                self.turns.rearm(seat)

    def exit(self, connection: Connection) -> None:
        presence = self.presence
        presence.connections.pop(connection, None)
        profile_id = presence.counted.pop(connection, None)
        if profile_id and not presence.is_connected(profile_id):
            if profile_id in self.room.players():
                presence.grace_ends[profile_id] = self.context.clock() + self.context.settings.grace
            self.push_room()

    def take_over(self, profile_id: str) -> None:
        self.presence.taken_over.add(profile_id)
        if (seat := self.room.game_seat_of(profile_id)) is not None:
            self.turns.rearm(seat)
        self.push_room()

    def vacate(self, number: int) -> None:
        """Frees a room seat. Mid-hand a server bot finishes its hand."""
        room = self.room
        if profile_id := room.seats[number].profile_id:
            self.presence.forget(profile_id)
        if self.playing and number in room.hand_seats:
            room.seats[number] = Seat(bot=room.setup.bot_level, filling_in=True)
            self.turns.rearm(room.hand_seats.index(number))
        else:
            room.seats[number] = Seat()

    def mark_ready(self, profile_id: str) -> str | None:
        if self.room.seat_of(profile_id) is None:
            return "not_seated"
        if self.room.status != "between":
            return None
        self.presence.ready.add(profile_id)
        self.push_room()
        if self.presence.ready.issuperset(self.presence.connected_players()):
            if not self._can_deal():
                return "not_enough_players"
            self.deal()
        return None

    def _seats_for_next_hand(self) -> list[Seat]:
        setup = self.room.setup
        spare = Seat(bot=setup.bot_level, filling_in=True) if setup.bots_fill else Seat()
        return [spare if seat.empty else seat for seat in self.room.seats]

    def _can_deal(self) -> bool:
        return sum(not seat.empty for seat in self._seats_for_next_hand()) >= self.context.game.seat_counts[0]

    def deal(self) -> None:
        if not self._can_deal():
            raise Refused("not_enough_players")
        room = self.room
        carry = self.hand.carry_out() if room.deal else None
        room.seats = self._seats_for_next_hand()
        room.hand_seats = tuple(number for number, seat in enumerate(room.seats) if not seat.empty)
        room.hand += 1
        room.status = "playing"
        room.deal = Deal(self.context.deal_rng.getrandbits(31), room.setup.options, carry)
        self.presence.ready.clear()
        self._next_deal_at = math.inf
        self._take_up(room.deal)
        # An instant win is stored once, with its result, so that no kill can leave it half done.
        if not self.hand.over:
            self.store.save_room(room)
        self.push_room()
        self._lobby_changed()
        if self.hand.over:
            self.finish(None, ())
        else:
            self.turns.restart()
            self.push_views(())

    def act(self, profile_id: str, action: object) -> str | None:
        if not self.playing:
            return "hand_in_progress"  # the platform's code for the opposite
        if (seat := self.room.game_seat_of(profile_id)) is None:
            return "not_seated"
        # Nobody is told, and the grace period stays run out, so the next poll takes the seat over again.
        self.presence.taken_over.discard(profile_id)
        return self.judge(seat, action)

    def judge(self, seat: int, action: object) -> str | None:
        try:
            self.play(seat, action, Mover.CLIENT)
        except IllegalAction as illegal:
            return illegal.code
        return None

    def play(self, seat: int, action: object, mover: Mover) -> None:
        events = self.hand.apply(seat, action)
        move = Move(self.hand.moves, seat, action, mover)
        self._active_at = self.context.clock()
        self.turns.restart()
        if self.hand.over:
            self.finish(move, events)
        else:
            self.store.add_move(self.room, move)
            self.push_views(events)

    def finish(self, last_move: Move | None, events: Sequence[Event]) -> None:
        with self.store.transaction():
            if last_move:
                self.store.add_move(self.room, last_move)
            self.record_hand()
            self.settle()
        self.announce_end(events)

    @property
    def result(self) -> Result:
        result = self.hand.result
        assert result is not None, "the hand is not over"
        return result

    def record_hand(self) -> None:
        room, result = self.room, self.result
        assert room.deal is not None
        seats = [room.seats[number] for number in room.hand_seats]
        record = {
            "roomId": room.id,
            "hand": room.hand,
            "gameId": room.game_id,
            "gameVersion": room.game_version,
            "seed": room.deal.seed,
            "options": room.deal.options,
            "carry": room.deal.carry,
            # A player who was taken over is still credited with the hand, so the record shows no bot.
            "seats": [{**self.presence.describe_seat(seat), "bot": seat.bot} for seat in seats],
            "result": result,
        }
        placings = [
            Placing(seat.profile_id, number, result.ranking.index(number), result.points[number])
            for number, seat in enumerate(seats)
            if seat.profile_id
        ]
        self.store.add_hand(room, record, placings, self.context.wall_clock())

    def settle(self) -> None:
        room = self.room
        for number, points in zip(room.hand_seats, self.result.points, strict=True):
            room.scores[number] += points
        if not room.setup.bots_fill:
            room.seats = [Seat() if seat.filling_in else seat for seat in room.seats]
        room.status = "between"
        self._next_deal_at = self.context.clock() + self.context.settings.next_hand
        self.store.save_room(room)

    def announce_end(self, events: Sequence[Event]) -> None:
        self.push_views(events)
        self.push_room()
        self._lobby_changed()

    def view_of(self, seat: int | None) -> object:
        return self.hand.view(seat)

    def _view_push(self, seat: int | None, events: Sequence[Event]) -> bytes:
        return push(
            "View", self.room.id, self.view_of(seat), events, self._seq, self.turns.milliseconds_left()
        )

    def viewers(self) -> dict[str | None, int | None]:
        """The game seat whose view each profile is sent; None for a watcher."""
        viewers: dict[str | None, int | None] = dict.fromkeys(self.presence.watchers)
        for seat, number in enumerate(self.room.hand_seats):
            viewers[self.room.seats[number].profile_id] = seat
        return viewers

    def push_views(self, events: Sequence[Event]) -> None:
        self._seq += 1
        viewers = self.viewers()
        pushes: dict[int | None, bytes] = {}
        for connection, profile_id in self.presence.connections.items():
            if profile_id in viewers:
                seat = viewers[profile_id]
                if seat not in pushes:
                    pushes[seat] = self._view_push(seat, events)
                connection.send(pushes[seat])

    def poll(self, now: float) -> None:
        if self.room.status == "playing":
            if self.presence.grace_ends and self.room.setup.bots_take_over:
                for profile_id, ends in list(self.presence.grace_ends.items()):
                    if profile_id in self.presence.taken_over:
                        continue
                    if now >= ends and self.room.game_seat_of(profile_id) is not None:
                        self.take_over(profile_id)
            self.turns.poll(now)
        elif now >= self._next_deal_at:
            self._next_deal_at = math.inf
            if self.presence.connected_players() and self._can_deal():
                self.deal()

    def is_idle(self, now: float) -> bool:
        return now - self._active_at >= self.context.settings.idle and not self.presence.connected_players()
