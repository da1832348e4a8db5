"""One operation's round trips, with and without the corrections for the server's stalls and our pauses."""

from dataclasses import dataclass

from harness.base.histogram import Histogram
from harness.base.meter import Meter


@dataclass(frozen=True)
class RoundTrips:
    measured: Histogram
    held_back: Histogram

    @classmethod
    def of(cls, meter: Meter, operation: str) -> "RoundTrips":
        return cls(meter.latencies.get(operation, Histogram()), meter.held_back.get(operation, Histogram()))

    @classmethod
    def without_pauses(cls, meter: Meter, operation: str) -> "RoundTrips":
        """Each round trip in which our own loop paused is replaced by the same without the pause."""
        whole = cls.of(meter, operation)
        paused, net = (it.get(operation, Histogram()) for it in (meter.paused, meter.paused_net))
        return cls(whole.measured.minus(paused).plus(net), whole.held_back)

    @property
    def corrected(self) -> Histogram:
        """A table that waits sends nothing, so these add the waits that its next actions would have had."""
        return self.measured.plus(self.held_back)
