"""A SignalR client (JSON over WebSockets) with stateful reconnect, built for thousands of connections."""

from botclients.signalr.calls import Call
from botclients.signalr.connection import HubConnection
from botclients.signalr.listener import HubListener
from botclients.signalr.outcomes import (
    CallLost,
    ConnectFailed,
    ConnectionEnd,
    EndReason,
    HubError,
    TooManyCalls,
)
from botclients.signalr.poller import (
    KERNEL_TELLS_ARRIVALS,
    LATE_S,
    LOOK_S,
    BeforeHeartbeat,
    Bounds,
    Poller,
    ReadLate,
    moved,
)
from botclients.signalr.settings import HubSettings

__all__ = [
    "KERNEL_TELLS_ARRIVALS",
    "LATE_S",
    "LOOK_S",
    "BeforeHeartbeat",
    "Bounds",
    "Call",
    "CallLost",
    "ConnectFailed",
    "ConnectionEnd",
    "EndReason",
    "HubConnection",
    "HubError",
    "HubListener",
    "HubSettings",
    "Poller",
    "ReadLate",
    "TooManyCalls",
    "moved",
]
