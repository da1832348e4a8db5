"""Turns what a seat hears into observations."""

from collections.abc import Callable

from msgspec import Raw

from botclients.rooms import ClosedPush, Identity, ReactionPush, Room, Seat, SeatListener, SeatState
from botclients.signalr import ConnectionEnd
from harness.engine.caller import NULL, ending_of, failure_of, received
from harness.judge import observations as seen
from harness.judge.observations import Carrier


class ObservedSeat(SeatListener):
    """Each method tells the judge, and then the next listener among the subclass's bases.

    Views and actions are left to the subclass, which needs the judge's answer and may be in a hurry.
    """

    __slots__ = ()
    number: int
    seat: Seat
    who: Identity
    _now: Callable[[], float]

    def _observe(self, observation: seen.Observation) -> None:
        raise NotImplementedError

    def on_state(self, state: SeatState, before: SeatState) -> None:
        self._observe(seen.SeatChanged(self._now(), self.number, state))
        super().on_state(state, before)

    def on_connecting(self) -> None:
        self._observe(seen.Connecting(self._now(), self.number))
        super().on_connecting()

    def on_connected(self, connection_id: str, seconds: float) -> None:
        assert self.seat.connection is not None
        self._observe(seen.Connected(self._now(), self.number, connection_id, self.seat.connection.stateful))
        super().on_connected(connection_id, seconds)

    def on_entered(self, room: Room, seconds: float, got_view: bool) -> None:
        self._observe(seen.Entered(self._now(), self.number, room, got_view))
        super().on_entered(room, seconds, got_view)

    def on_not_let_in(self) -> None:
        self._observe(seen.NotLetIn(self._now(), self.number))
        super().on_not_let_in()

    def on_entering_again(self) -> None:
        self._observe(seen.EnteringAgain(self._now(), self.number))
        super().on_entering_again()

    def on_room(self, room: Room, raw: Raw) -> None:
        self._observe(seen.RoomPushed(self._now(), self.number, room, raw))
        super().on_room(room, raw)

    def on_notice(self, push: ReactionPush | ClosedPush) -> None:
        if isinstance(push, ReactionPush):
            self._observe(seen.ReactionPushed(self._now(), self.number, push.seat, push.name))
        else:
            self._observe(seen.ClosedPushed(self._now(), self.number, push.reason))
        super().on_notice(push)

    def on_other_push(self, target: str, arguments: Raw) -> None:
        self._observe(received(self._now(), self.who, self.number, Carrier.PUSH, target, arguments))
        super().on_other_push(target, arguments)

    def on_result(self, target: str, result: Raw) -> None:
        if result != NULL:
            self._observe(received(self._now(), self.who, self.number, Carrier.RESULT, target, result))
        super().on_result(target, result)

    def on_socket_lost(self, by_us: bool) -> None:
        self._observe(seen.SocketLost(self._now(), self.number, by_us))
        super().on_socket_lost(by_us)

    def on_resumed(self, seconds: float) -> None:
        self._observe(seen.Resumed(self._now(), self.number))
        super().on_resumed(seconds)

    def on_ended(self, end: ConnectionEnd) -> None:
        self._observe(ending_of(end, self._now(), self.number))
        super().on_ended(end)

    def on_trouble(self, error: Exception) -> None:
        self._observe(seen.ConnectionFailed(self._now(), self.number, failure_of(error)))
        super().on_trouble(error)

    def on_stray_completion(self) -> None:
        self._observe(seen.StrayCompletion(self._now(), self.number))
        super().on_stray_completion()
