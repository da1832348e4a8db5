"""Keeps the log's record of each connection: how long it lived, and up to when it has heard everything."""

from msgspec import Struct

from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Link, Role
from harness.judge.room.log import Claim, Line, Log, Op

CLAIMS: dict[Role | None, Claim] = {Role(claim.value): claim for claim in Claim}
_SEATED = (Role.PLAYER, Role.SECOND_SCREEN, Role.WATCHER)


class Connection(Struct, gc=False):
    profile: str
    role: Role
    line: int | None = None  # None while it is not connected
    normal: bool = True  # no behaviour slows or silences it
    resuming: bool = False

    @property
    def enters_by_itself(self) -> bool:
        """A seat calls Enter as soon as it has connected, and tells only of the answer."""
        return self.role in _SEATED


def open_line(log: Log, connection: Connection, number: int, it: seen.Connected) -> None:
    line = Line(it.connection, connection.profile, it.at, it.stateful, CLAIMS.get(connection.role))
    line.shaky_since = None if connection.normal else it.at
    log.lines[number], connection.line, connection.resuming = line, number, False


def await_entry(log: Log, connection: Connection, room: str, at: float) -> None:
    assert connection.line is not None
    log.open[-connection.line] = Op("enter", connection.profile, at, log.end, room, line=connection.line)


def shake(line: Line, since: float) -> None:
    line.shaky_since = since if line.shaky_since is None else min(line.shaky_since, since)


def note_answer(log: Log, op: Op, connection: Connection) -> None:
    """A connection's messages come in order, so an answer comes after all that was pushed before its call."""
    if op.line is not None and (line := log.lines.get(op.line)) is not None:
        line.complete_to = max(line.complete_to, op.began)
        op.viewless = op.name == "enter" and line.last_view_at < op.began
        if connection.normal and line.shaky_since is not None and line.shaky_since < op.began:
            line.shaky_since = None


def follow(line: Line, connection: Connection, it: seen.OnConnection) -> None:
    # What we did not cause may have begun at any time since the server last answered.
    last_answer = max(line.opened_at, line.complete_to)
    match it:
        case seen.LinkChanged() if it.link is not Link.NORMAL:
            shake(line, it.at)
        case seen.SocketLost():
            connection.resuming = True
            shake(line, it.at if it.by_us else last_answer)
        case seen.Resumed():
            connection.resuming = False
        case seen.ConnectionEnded() | seen.ClientRemoved():
            reason = it.reason if isinstance(it, seen.ConnectionEnded) else EndReason.CLOSED
            line.said_goodbye = reason is EndReason.CLOSED and connection.normal and not connection.resuming
            shake(line, it.at if reason in (EndReason.CLOSED, EndReason.ABANDONED) else last_answer)
            line.ended_at, connection.line = it.at, None
