"""What a connection tells its owner."""

import msgspec

from botclients.signalr.outcomes import ConnectionEnd


class HubListener:
    """Methods to override. They run in the socket's callback, in wire order, and may use the connection.

    An exception from one goes to the event loop's exception handler, and the connection carries on.
    """

    __slots__ = ()

    def on_push(self, target: str, arguments: msgspec.Raw) -> None:
        """The server called `target` with this JSON array. It can do so before `open` has returned."""

    def on_completion(self, target: str, result: msgspec.Raw | None, error: str | None) -> None:
        """Our call completed, and its future is about to resolve. `result` is None if there was none."""

    def on_stray_completion(self, invocation_id: str) -> None:
        """A completion came for no call in flight, as it does when a call ran twice."""

    def on_socket_lost(self, by_us: bool) -> None:
        """A stateful resume starts. `on_resumed` or `on_ended` follows."""

    def on_resumed(self, seconds: float) -> None:
        """The server took the connection back, this long after the socket was lost."""

    def on_ended(self, end: ConnectionEnd) -> None:
        """The last word, said exactly once for every connection that `open` returned."""
