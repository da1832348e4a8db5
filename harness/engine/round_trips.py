"""Times round trips, and says what stalls and our own pauses hid or added."""

import asyncio
import math
from collections import defaultdict
from operator import itemgetter

from botclients.rooms import SentAction
from botclients.signalr import LATE_S, BeforeHeartbeat, Bounds, Call, ReadLate, moved
from harness.base.histogram import Histogram
from harness.base.meter import Family, Meter
from harness.engine.clock import LoopClock

# A wait this long is a stall, not a slow answer.
STALL_S = 0.5
# A round trip whose bounds are closer than this is exact.
_EXACT_S = 0.0005
_MOST_STEPS = 100
_SHORTEST_GAP_S = 0.001
_latest = itemgetter(1)


class _LateRead:
    """The answers to one operation that were read late together."""

    __slots__ = ("before_heartbeat", "others")

    def __init__(self) -> None:
        self.before_heartbeat: list[Bounds] = []  # the least and the most of each that is counted apart
        self.others: list[float] = []  # the most

    def likely(self) -> list[float]:
        """A heartbeat falls on slow answers no oftener than on quick ones, so the others stand for its own.

        They are picked evenly from the slowest down, which errs on the slow side.
        """
        others, count = sorted(self.others, reverse=True), len(self.before_heartbeat)
        return [
            max(least, others[number * len(others) // count]) if others else most
            for number, (least, most) in enumerate(self.before_heartbeat)
        ]


class RoundTrips:
    __slots__ = ("_clock", "_late", "_link_s", "_meter")

    def __init__(self, meter: Meter, clock: LoopClock, link_s: float = 0.0) -> None:
        self._link_s = link_s  # the most that our own link adds to a round trip
        self._meter = meter
        self._clock = clock
        self._late: defaultdict[str, _LateRead] = defaultdict(_LateRead)

    def time(self, operation: str, began: float, now: float) -> float:
        """Returns the wait without our own pauses and link."""
        meter, seconds = self._meter, now - began
        meter.time(operation, seconds)
        if began >= self._clock.paused_until:
            return seconds - self._link_s
        net = max(0.0, seconds - self._clock.paused_since(began))
        meter.paused.setdefault(operation, Histogram()).record(seconds)
        meter.paused_net.setdefault(operation, Histogram()).record(net)
        return net - self._link_s

    def time_call(self, operation: str, call: Call | None, began: float, now: float) -> float:
        """As `time`, by the kernel's times if the call has them."""
        if call is None or not call.timed or call.departure is None or call.arrival is None:
            return self.time(operation, began, now)
        self._meter.own_delay.record(max(0.0, now - call.arrival[1]))
        return self.time_between(operation, call.departure, call.arrival)

    def time_fanout(self, sent: SentAction, arrivals: list[Bounds], now: float) -> float:
        """The view that was read last need not be the one that arrived last."""
        if not arrivals or sent.call is None or sent.call.departure is None:
            return self.time("fanout", sent.sent_at, now)
        last = max(arrivals, key=_latest)
        return self.time_between("fanout", sent.call.departure, moved(last, max(arrivals)[0], last[1]))

    def time_between(self, operation: str, departure: Bounds, arrival: Bounds) -> float:
        """Returns the least that the wait can have been, without our own link."""
        meter, most, least = self._meter, arrival[1] - departure[0], arrival[0] - departure[1]
        if type(arrival) is ReadLate:
            self._late_read(operation).others.append(most)
        if most - least < _EXACT_S:
            meter.time(operation, most)
            return most - self._link_s
        least = max(0.0, least)
        # An answer is counted apart if our own delay may be most of its time.
        if most - least <= max(least, LATE_S):
            meter.time(operation, most)
            meter.paused.setdefault(operation, Histogram()).record(most)
            meter.paused_net.setdefault(operation, Histogram()).record(least)
        elif type(arrival) is BeforeHeartbeat:
            self._late_read(operation).before_heartbeat.append((least, most))
        else:
            meter.time_apart(operation, least, most, most)
        return least - self._link_s

    def _late_read(self, operation: str) -> _LateRead:
        if not self._late:
            asyncio.get_running_loop().call_soon(self._end_late_read)
        return self._late[operation]

    def _end_late_read(self) -> None:
        for operation, read in self._late.items():
            for (least, most), likely in zip(read.before_heartbeat, read.likely(), strict=True):
                self._meter.time_apart(operation, least, likely, most)
        self._late.clear()

    def took(self, operation: str, seconds: float) -> None:
        """For something that has just ended."""
        now = self._clock.now()
        self.time(operation, now - seconds, now)

    def held_back(self, operation: str, waited: float, gap: float) -> None:
        """Adds the waits of the actions that a table would have sent, `gap` apart, had it not been waiting.

        The first would have waited one gap less than the one that stalled, the next two less, and so on.
        """
        missed = int(waited / gap) - 1
        stride = max(1, math.ceil(missed / _MOST_STEPS))
        for first in range(1, missed + 1, stride):
            times = min(stride, missed + 1 - first)
            wait = waited - gap * (first + (times - 1) / 2)
            self._meter.held_back.setdefault(operation, Histogram()).record(wait, times)


class TableTiming:
    """One table's usual gap between actions, and the time that it has been stalled."""

    __slots__ = ("_clock", "_link_s", "_meter", "_next_gap", "_sent_at", "_stalled_until", "gap")

    def __init__(self, meter: Meter, clock: LoopClock, think_s: float, link_s: float = 0.0) -> None:
        self._link_s = link_s
        self.gap = self._next_gap = max(think_s, _SHORTEST_GAP_S)
        self._meter = meter
        self._clock = clock
        self._sent_at: float | None = None
        self._stalled_until = -math.inf

    def note_action(self, now: float) -> None:
        if self._sent_at is not None:
            # A stall must not pass for the table's pace, so one gap moves the mean only a little. It does so
            # one action late, because a neighbour can act on its view before the stalled action is answered.
            self.gap = self._next_gap
            gap = min(now - self._sent_at, 4 * self.gap)
            self._next_gap = max(self.gap + (gap - self.gap) / 4, _SHORTEST_GAP_S)
        self._sent_at = now

    def note_wait(self, began: float, now: float, trips: int = 1) -> None:
        """Counts a wait for the server as stalled table-time, once however many seats shared it."""
        began += trips * self._link_s  # The time on our own link is not the server's.
        if now - began >= STALL_S and now - began - self._clock.paused_since(began) >= STALL_S:
            began, self._stalled_until = max(began, self._stalled_until), now
            stalled = now - began - self._clock.paused_since(began)
            self._meter.count(Family.MILLISECONDS, "stalled", round(stalled * 1000))


class FirstCard:
    """Times a table from its intended arrival until one of its bots is shown the first deal."""

    __slots__ = ("_clock", "_round_trips", "_since", "_timed")

    def __init__(self, round_trips: RoundTrips, clock: LoopClock, timed: bool) -> None:
        self._round_trips, self._clock, self._timed = round_trips, clock, timed
        self._since: float | None = None

    def due_from(self, at: float | None) -> None:
        self._since = at if self._timed else None

    def leave_out(self, seconds: float) -> None:
        """For a wait that we imposed, and that a person would not have had."""
        if self._since is not None:
            self._since += seconds

    def came(self, now: float) -> None:
        if self._since is not None:
            self._round_trips.time("first_card", self._since, now)
            self._since = None

    def never_came(self, lost: bool) -> None:
        """The wait so far counts, or the slowest tables would have no sample. A brief one says nothing."""
        if self._since is not None and (lost or self._clock.now() - self._since >= STALL_S):
            self.came(self._clock.now())
