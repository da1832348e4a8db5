"""What a connection can be told. Times are seconds; the first ones are the JavaScript client's defaults."""

from collections.abc import Callable
from dataclasses import dataclass
from ssl import SSLContext

from botclients.signalr.poller import Poller


@dataclass(frozen=True)
class HubSettings:
    stateful: bool = True
    keep_alive: float = 15.0
    server_timeout: float = 30.0
    connect_timeout: float = 15.0
    call_timeout: float = 30.0
    # For each attempt. A server that thinks the old socket is alive stalls the upgrade for 5 s.
    resume_timeout: float = 8.0
    ssl: SSLContext | None = None
    max_record_bytes: int = 1 << 20
    close_timeout: float = 2.0
    # More unasked-for records than this within five seconds are a flood, which ends the connection.
    flood_records: int = 50_000
    # Holds each message back by this long, in both directions and in order, from the first upgrade on.
    delay: Callable[[], float] | None = None
    # With one, a connection tells when its calls left and its records arrived. Without, the loop reads.
    poller: Poller | None = None
