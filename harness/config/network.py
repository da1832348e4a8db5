"""`--network`: reads the link that every phone gets, and allows for it in a scenario's own thresholds."""

import re

from harness.base.errors import CannotStart
from harness.base.parsing import choose, parse_duration, plain
from harness.formats.network import TRIPS, Network
from harness.verdict.thresholds import parse_threshold

# The judge gives news 1.5 s to reach us, and the server needs its share of that.
LONGEST_DELAY_S = 0.5
_EXAMPLE = "delay=150ms,jitter=50ms"


def parse_network(text: str) -> Network:
    times: dict[str, float] = {}
    for part in re.split(r"[,;\s]+(?=[a-z]+\s*=)", text.lower().strip("'\" ,")):
        typed, equals, value = (it.strip() for it in part.partition("="))
        if not equals:
            raise CannotStart(f"{text!r} is not a link: write it like {_EXAMPLE}")
        if (name := choose(typed, Network.__struct_fields__, "setting of a link")) in times:
            raise CannotStart(f"{name} is given twice")
        times[name] = parse_duration(value)
        if times[name] and not value[-1].isalpha():
            raise CannotStart(f"{value!r} needs a unit, such as {value}ms")
    network = Network(**times)
    if network.jitter > network.delay:
        raise CannotStart(f"the jitter goes either way, so it cannot be more than the delay: try {_EXAMPLE}")
    if round(network.delay + network.jitter, 6) > LONGEST_DELAY_S:
        raise CannotStart(
            f"delay and jitter come to {plain(network.delay + network.jitter)} s each way, "
            f"and may be {LONGEST_DELAY_S * 1000:g}ms at most: "
            "beyond that, a right server would miss the checks' deadlines"
        )
    return network


def allowing_for(network: Network, threshold: str) -> str:
    """A limit on a round trip, raised by the most that the link can add to it."""
    it = parse_threshold(threshold)
    if not (network.delay and it.on_latency and it.comparison.startswith("<")):
        return threshold
    trips = next((times for name, times in TRIPS.items() if it.figure.startswith(name)), 1)
    return f"{it.subject}{it.comparison}{round((it.limit + trips * network.round_trip_s) * 1000, 3):.10g}ms"
