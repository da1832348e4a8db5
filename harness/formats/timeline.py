"""The stored format of a run folder's `timeline.jsonl`. It has the summary's format number."""

from msgspec import Struct, field

from harness.base.histogram import Histogram
from harness.base.meter import Meter
from harness.formats.server import ServerSample
from harness.formats.summary import FORMAT, Arrivals

# The round trips that the timeline keeps.
TICK_OPERATIONS = ("act", "fanout")


class Tick(Struct, kw_only=True):
    """One line of the timeline: about a second of the run, ending `at_s` after its start."""

    format: int = FORMAT
    at_s: float
    seconds: float
    act: Histogram = field(default_factory=Histogram)
    fanout: Histogram = field(default_factory=Histogram)
    others: dict[str, Histogram] = {}  # the round trips of every other operation that had any
    # For `act` and `fanout` where there are any, as in a Meter.
    held_back: dict[str, Histogram] = {}
    paused: dict[str, Histogram] = {}
    paused_net: dict[str, Histogram] = {}
    apart_most: dict[str, Histogram] = {}
    apart_least: dict[str, Histogram] = {}
    apart_likely: dict[str, Histogram] = {}
    timed_by_kernel: bool = False
    accepted: int = 0
    hands: int = 0
    refused: dict[str, int] = {}  # by cause
    violations: int = 0
    reconnects: int = 0
    behaviours: dict[str, int] = {}
    arrivals: Arrivals | None = None  # with these, `tables_wanted` is the ceiling
    tables_wanted: int = 0
    tables_open: int | None = None  # those that count as load; None in a timeline of release 0.1.0
    tables: dict[str, int] = {}  # by state
    bots: dict[str, int] = {}  # by state
    around_fault: bool = False
    winding_down: bool = False
    generator_cpu_s: float = 0.0  # in this tick
    generator_rss_mb: float = 0.0
    generator_saturated: bool = False
    generator_paused_s: float = 0.0
    loop_lag_max_ms: float = 0.0
    machine_cpu: float = 0.0  # the busy share of all the master's cores
    server: ServerSample | None = None

    def round_trips(self) -> Meter:
        """Those of `TICK_OPERATIONS`."""
        return Meter(
            latencies={"act": self.act, "fanout": self.fanout},
            held_back=self.held_back,
            paused=self.paused,
            paused_net=self.paused_net,
            apart_most=self.apart_most,
            apart_least=self.apart_least,
            apart_likely=self.apart_likely,
        )
