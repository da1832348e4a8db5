"""The hub's connections, and stateful reconnect."""

from planted.bug import Subject, drop, first, swap

BUGS = Subject("transport")

BUGS.add(
    "resume-replays-nothing",
    "view-delivery answers-in-time connection-kept",
    "A resume does not send again what the client missed.",
    swap("hub.connection:attach", "in self.ledger.unacked:", "in ():"),
)
BUGS.add(
    "resume-numbers-too-high",
    "view-delivery view-order connection-kept",
    "A resume's Sequence is one too high.",
    swap("hub.connection:attach", "self.ledger.oldest_unacked", "self.ledger.oldest_unacked + 1"),
)
BUGS.add(
    "last-call-runs-again",
    "action-once contract",
    "The latest call runs again when a resume sends it again.",
    swap("hub.ledger:admit", "number <= self._seen", "number < self._seen"),
)
BUGS.add(
    "pushes-lost-while-away",
    "view-delivery",
    "What is pushed while a stateful connection has no socket is dropped.",
    first("hub.connection:send", "if self.socket is None:\n    return"),
)
BUGS.add(
    "no-stateful-hold",
    "connection-kept",
    "A stateful connection ends as soon as its socket is lost.",
    swap("hub.connection:detach", "closed or", "True or"),
)
BUGS.add(
    "hold-never-ends",
    "takeover room-state",
    "A stateful connection that lost its socket counts as connected for ever.",
    swap("hub.connection:detach", "self._settings.stateful_hold", "math.inf"),
)
BUGS.add(
    "no-pings",
    "connection-kept contract",
    "The server sends no Ping.",
    drop("hub.connection:_keep_alive", "socket.write(wire.PING)"),
)
BUGS.add(
    "timeout-ignores-traffic",
    "connection-kept",
    "The client timeout runs from the connection's start, whatever the client sends.",
    swap("hub.connection:receive", "self._heard_at = self._clock()", "pass"),
)
