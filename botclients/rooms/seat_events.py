"""The states of a seat, and what it tells its owner."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from msgspec import Raw

from botclients.game import Action
from botclients.rooms.models import Room
from botclients.rooms.pushes import ClosedPush, ReactionPush, ViewPush
from botclients.signalr import Call, ConnectionEnd


class SeatState(StrEnum):
    CONNECTING = "connecting"  # has not entered yet
    SEATED = "seated"
    RESUMING = "resuming"  # the socket is lost and the connection is not
    RECONNECTING = "reconnecting"  # on the retry schedule
    STRANDED = "stranded"  # where the platform's page gives up: past the schedule, or told not to return
    AWAY = "away"  # gone on purpose, until `connect`
    CLOSED = "closed"


@dataclass(slots=True, eq=False)
class SentAction:
    """An action, with the hand and the view that it was chosen on."""

    action: Action
    hand: int
    view: Any
    sent_at: float
    call: Call | None = None


class SeatListener:
    """Override what you need. Every method is called synchronously, in the order of the wire."""

    __slots__ = ()

    def on_state(self, state: SeatState, before: SeatState) -> None:
        """The seat's state changed."""

    def on_connecting(self) -> None:
        """An attempt at a fresh connection starts."""

    def on_connected(self, connection_id: str, seconds: float) -> None:
        """A fresh connection is open, and Enter comes next."""

    def on_entered(self, room: Room, seconds: float, got_view: bool) -> None:
        """Enter succeeded. Without a view during a hand, the seat enters again."""

    def on_not_let_in(self) -> None:
        """Enter gave null. The platform's page stops here, and the seat enters again."""

    def on_entering_again(self) -> None:
        """The last Enter gave null or no view, and the next is about to be sent."""

    def on_room(self, room: Room, raw: Raw) -> None:
        """The room changed."""

    def on_view(self, hand: int, push: ViewPush, raw: Raw) -> None:
        """A view of the numbered hand arrived."""

    def on_notice(self, push: ReactionPush | ClosedPush) -> None:
        """Someone reacted, or the room closed."""

    def on_other_push(self, target: str, arguments: Raw) -> None:
        """A push other than Room and View, as it came. Its target may be one that we do not know."""

    def on_result(self, target: str, result: Raw) -> None:
        """The result of a call other than Act, as it came."""

    def on_answer(self, sent: SentAction, refusal: str | None) -> None:
        """The server accepted (None) or refused an action."""

    def on_doubt(self, sent: SentAction) -> None:
        """An action got no answer, so it may or may not have been played. It is never sent again blindly."""

    def on_settled(self, sent: SentAction, applied: bool | None) -> None:
        """The next view told what became of an action in doubt; None if too much happened meanwhile."""

    def on_socket_lost(self, by_us: bool) -> None:
        """A stateful resume starts."""

    def on_resumed(self, seconds: float) -> None:
        """The stateful resume worked."""

    def on_ended(self, end: ConnectionEnd) -> None:
        """The connection is over. Unless the seat was sent away, closed or stranded, it reconnects."""

    def on_trouble(self, error: Exception) -> None:
        """A ConnectFailed, HubError or ContractMismatch, which the seat rides out."""

    def on_stray_completion(self) -> None:
        """The server answered a call that was not waiting, as when it ran one twice."""
