"""Merges a timeline of any length down to a bounded number of points, holding few ticks at a time."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain, pairwise

from harness.base.histogram import Histogram
from harness.formats.server import ServerSample
from harness.formats.timeline import Tick

MOST_POINTS = 240
# The last tick of a run can be a sliver, whose rates would be noise.
_SHORTEST_POINT_S = 0.5


@dataclass
class Point:
    """A stretch of the run. Each figure is an amount over the seconds for which it is known."""

    start_s: float
    end_s: float
    ticks: int = 1
    round_trips: defaultdict[str, Histogram] = field(default_factory=lambda: defaultdict(Histogram))
    act_held_back: Histogram = field(default_factory=Histogram)
    amounts: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    seconds: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, name: str, amount: float, seconds: float) -> None:
        self.amounts[name] += amount
        self.seconds[name] += seconds

    def mean(self, name: str) -> float | None:
        """A count's rate a second, or a level's average."""
        return self.amounts[name] / seconds if (seconds := self.seconds.get(name)) else None

    def absorb(self, later: "Point") -> "Point":
        self.end_s = later.end_s
        self.ticks += later.ticks
        for name, histogram in later.round_trips.items():
            self.round_trips[name].merge(histogram)
        self.act_held_back.merge(later.act_held_back)
        for name, seconds in later.seconds.items():
            self.add(name, later.amounts[name], seconds)
        return self


def condense(ticks: Iterable[Tick], most: int = MOST_POINTS) -> list[Point]:
    """`most` is even."""
    points: list[Point] = []
    width = 1
    for tick, following in pairwise(chain(ticks, [None])):
        assert tick is not None
        point = _point(tick, (following or tick).server, is_last=following is None)
        if points and (points[-1].ticks < width or tick.seconds < _SHORTEST_POINT_S):
            points[-1].absorb(point)
            continue
        if len(points) == most:
            points = [one.absorb(other) for one, other in zip(points[::2], points[1::2], strict=True)]
            width *= 2
        points.append(point)
    return points


def _point(tick: Tick, server_after: ServerSample | None, is_last: bool) -> Point:
    point = Point(max(tick.at_s - tick.seconds, 0), tick.at_s)
    for name, histogram in {"act": tick.act, "fanout": tick.fanout, **tick.others}.items():
        point.round_trips[name].merge(histogram)
    point.act_held_back.merge(tick.held_back.get("act", Histogram()))
    before, after = tick.server or ServerSample(), server_after or ServerSample()
    counts: dict[str, float | None] = {
        **{f"refused.{cause}": count for cause, count in tick.refused.items()},
        "accepted": tick.accepted,
        "paced": None if tick.winding_down else tick.accepted,
        "violations": tick.violations,
        "reconnects": tick.reconnects,
        "behaviours": sum(tick.behaviours.values()),
        "generator_cpu": tick.generator_cpu_s,
        "server_cpu": None if is_last else _cpu_between(before.cpu_s, after.cpu_s),
    }
    levels: dict[str, float | None] = {
        "ceiling" if tick.arrivals else "tables_wanted": tick.tables_wanted,
        "tables_open": sum(tick.tables.values()) if tick.tables_open is None else tick.tables_open,
        "tables_playing": tick.tables.get("playing", 0),
        "around_deploy": tick.around_fault,
        "winding_down": tick.winding_down,
        "generator_rss": tick.generator_rss_mb,
        "generator_saturated": tick.generator_saturated,
        "machine_cpu": tick.machine_cpu,
        "server_rss": after.rss_mb,
        "server_rooms": None if is_last else after.rooms_open,
    }
    if (arrivals := tick.arrivals) is not None and not tick.winding_down:
        counts |= {"admitted": arrivals.admitted, "turned_away": arrivals.arrived - arrivals.admitted}
        levels["arrivals_asked"] = arrivals.rate
    for figures, scale in ((counts, 1), (levels, tick.seconds)):
        for name, value in figures.items():
            if value is not None:
                point.add(name, value * scale, tick.seconds)
    return point


def _cpu_between(before: float | None, after: float | None) -> float | None:
    """A tick holds the server's sample from its start. After a restart the count begins again."""
    if before is None or after is None:
        return None
    return after - before if after >= before else after
