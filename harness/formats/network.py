"""The link between every phone and the server."""

from msgspec import Struct

# The most round trips that an operation makes, one after another. Every other operation makes one.
TRIPS = {"resume": 2, "quick_play": 2, "connect": 3, "reconnect": 4, "first_card": 12}


class Network(Struct, frozen=True):
    """Seconds, each way. A message takes `delay`, give or take up to `jitter`."""

    delay: float = 0.0
    jitter: float = 0.0

    @property
    def round_trip_s(self) -> float:
        """The most that the link adds to one."""
        return 2 * (self.delay + self.jitter)
