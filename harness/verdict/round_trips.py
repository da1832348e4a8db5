"""One operation's round trips, with and without the corrections for the server's stalls and our pauses."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

from harness.base.histogram import Histogram
from harness.base.meter import OPERATIONS, REST_OPERATIONS, Meter

REST = "rest"  # all REST calls together
OUR_ROUND_TRIPS = frozenset({*OPERATIONS, REST})  # A scenario may measure others.


def histogram_of(histograms: Mapping[str, Histogram], operation: str) -> Histogram:
    if operation == REST:
        return reduce(
            Histogram.plus, (histograms[it] for it in REST_OPERATIONS if it in histograms), Histogram()
        )
    return histograms.get(operation, Histogram())


@dataclass(frozen=True)
class RoundTrips:
    measured: Histogram
    held_back: Histogram

    @classmethod
    def of(cls, meter: Meter, operation: str) -> "RoundTrips":
        return cls(histogram_of(meter.latencies, operation), histogram_of(meter.held_back, operation))

    @classmethod
    def at_most(cls, meter: Meter, operation: str) -> "RoundTrips":
        """With those that were counted apart, each at its upper bound."""
        whole = cls.of(meter, operation)
        return cls(whole.measured.plus(histogram_of(meter.apart_most, operation)), whole.held_back)

    @classmethod
    def likely(cls, meter: Meter, operation: str) -> "RoundTrips":
        """As `at_most`, but an answer that was read before a heartbeat is as slow as others of its read."""
        whole, apart = cls.of(meter, operation), histogram_of(meter.apart_likely, operation)
        if apart.count != histogram_of(meter.apart_most, operation).count:
            return cls.at_most(meter, operation)  # An engine or a timeline may be too old to say.
        return cls(whole.measured.plus(apart), whole.held_back)

    @classmethod
    def at_least(cls, meter: Meter, operation: str) -> "RoundTrips":
        """With those that were counted apart, and each without all that may have been our own delay."""
        whole = cls.of(meter, operation)
        paused, net, apart = (
            histogram_of(it, operation) for it in (meter.paused, meter.paused_net, meter.apart_least)
        )
        return cls(whole.measured.minus(paused).plus(net).plus(apart), whole.held_back)

    @property
    def corrected(self) -> Histogram:
        """A table that waits sends nothing, so these add the waits that its next actions would have had."""
        return self.measured.plus(self.held_back)
