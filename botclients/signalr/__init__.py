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
from botclients.signalr.poller import KERNEL_TELLS_ARRIVALS, LOOK_S, Bounds, Poller
from botclients.signalr.settings import HubSettings

__all__ = [
    "KERNEL_TELLS_ARRIVALS",
    "LOOK_S",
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
    "TooManyCalls",
]
