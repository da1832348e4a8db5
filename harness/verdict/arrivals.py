"""What became of a run's arrivals, and whether those that were turned away stand against its passing."""

from msgspec import convert
from msgspec.structs import replace

from harness.base.meter import Family, Meter
from harness.formats.summary import Arrivals, LoadDelivered, Shortfall
from harness.verdict.load import REACHED_SHARE_OF_TABLES

# Arrivals come in clumps, so even a roomy ceiling turns one away now and then.
SPARE_ARRIVALS = 2
SPARE_SHARE = 0.05


def arrivals_in(meter: Meter, rate: float = 0.0) -> Arrivals:
    return convert({**meter.labels(Family.ARRIVALS), "rate": rate}, Arrivals)


def only_shares_filled(load: LoadDelivered, arrivals: Arrivals, engines: int, most_at_once: int) -> bool:
    """One engine's share of the ceiling can fill by chance while the others have room."""
    return engines > 1 and arrivals.turned_away > 0 and most_at_once < REACHED_SHARE_OF_TABLES * load.wanted


def with_arrivals(load: LoadDelivered, arrivals: Arrivals, saturated: bool, limited: bool) -> LoadDelivered:
    """`limited` says that a threshold decides how many the ceiling may turn away."""
    spare, shortfall = SPARE_ARRIVALS + SPARE_SHARE * arrivals.arrived, None
    if arrivals.turned_away_by_us > spare:
        shortfall = Shortfall.GENERATOR if saturated else Shortfall.PACING
    elif arrivals.arrived - arrivals.admitted > spare and not limited:
        shortfall = Shortfall.GENERATOR if saturated else Shortfall.CEILING
    return replace(load, arrivals=arrivals, shortfall=shortfall)
