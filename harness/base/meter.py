"""Counters and round-trip histograms, as an engine gathers them and the master adds them up."""

from copy import copy
from enum import StrEnum

from msgspec import Struct, field

from harness.base.histogram import Histogram

MOST_CODES = 48
LONGEST_LABEL = 64
OTHER = "other"


class Family(StrEnum):
    """What is counted; the comments give each family's labels."""

    ACTIONS = "actions"  # accepted, in_doubt
    DOUBTS = "doubts"  # how actions in doubt were settled: applied, not_applied, unknown
    PROVOKED = "provoked"  # refusal codes
    RACED = "raced"  # refusal codes
    UNEXPLAINED = "unexplained"  # refusal codes
    HANDS = "hands"  # finished, audited
    TABLES = "tables"  # opened, lost, rooms_left_open
    ARRIVALS = "arrivals"  # admitted, turned_away, turned_away_by_us
    RECONNECTS = "reconnects"  # resumed, fresh, failed, stranded
    DISCONNECTS = "disconnects"  # phone, deploy, server, generator
    BEHAVIOURS = "behaviours"  # behaviour names
    RULES = "rules"  # the game's rare rules
    CHECKED = "checked"  # check names
    VIOLATIONS = "violations"  # check names
    OTHER_VERSION = "other_version"  # those violations that another version's rules may explain
    EXCUSED = "excused"  # the names of excuses
    LOST_TO = "lost_to"  # tables that were given up because a check broke, by that check's name
    MILLISECONDS = "milliseconds"  # of table-time: stalled, open
    DRIFT = "drift"  # the fields, events and pushes that are no part of the contract
    LOCAL_ERRORS = "local_errors"  # errno names: the generator's own limits


CAUSES = (Family.PROVOKED, Family.RACED, Family.UNEXPLAINED)

# Round trips that are not REST calls, and those that are, which go by the client's method names.
HUB_OPERATIONS = (
    *("act", "fanout", "connect", "enter", "reconnect", "resume", "next", "react", "exit"),
    *("watch_lobby", "unwatch_lobby", "quick_play", "neighbour_stall", "act_wind_down"),
    "first_card",
)
REST_OPERATIONS = (
    *("config", "challenge", "create_device", "create_profile", "delete_profile", "create_room"),
    *("list_rooms", "my_rooms", "room_by_code", "get_room", "join", "watch", "leave", "change_room"),
    *("set_seat", "start", "stats", "history", "replay", "invite", "invites"),
    *("me", "step_up", "change_profile"),
)
OPERATIONS = HUB_OPERATIONS + REST_OPERATIONS
# Those that are one call to the hub, and so can be timed by when the kernel received the answer.
KERNEL_OPERATIONS = frozenset(
    {"act", "act_wind_down", "fanout", "enter", "next", "react", "exit", "watch_lobby", "unwatch_lobby"}
)
# Other measures of calls that are already counted.
DERIVED_OPERATIONS = frozenset({"fanout", "reconnect", "quick_play", "neighbour_stall", "first_card"})


class Meter(Struct):
    counts: dict[Family, dict[str, int]] = {}
    latencies: dict[str, Histogram] = {}  # every round trip as it was measured, but those counted apart
    # The waits that further actions would have had, if a stall of the server had not held their table back.
    held_back: dict[str, Histogram] = {}
    # Those of `latencies` that a delay of ours may have lengthened: as measured, and with it taken out.
    paused: dict[str, Histogram] = {}
    paused_net: dict[str, Histogram] = {}
    kinds: dict[str, "Meter"] = {}  # the part of all this that each named kind of table had
    # Answers that we read so late, and with later data, that little is known of their time: its two bounds.
    apart_most: dict[str, Histogram] = {}
    apart_least: dict[str, Histogram] = {}
    own_delay: Histogram = field(default_factory=Histogram)  # from a hub answer's arrival until we took it
    # The same answers as in `apart_most`. One read before a heartbeat is as slow as others of its read.
    apart_likely: dict[str, Histogram] = {}

    def count(self, family: Family, label: str, amount: int = 1) -> None:
        try:
            self.counts[family][label] += amount
        except KeyError:
            self._count_new(family, label, amount)

    def _count_new(self, family: Family, label: str, amount: int) -> None:
        labels = self.counts.setdefault(family, {})
        if family in CAUSES or family is Family.DRIFT:
            # These labels are the server's text, so neither their number nor their length is ours to trust.
            label = label[:LONGEST_LABEL]
            if label not in labels and len(labels) >= MOST_CODES:
                label = OTHER
        labels[label] = labels.get(label, 0) + amount

    def time(self, operation: str, seconds: float) -> None:
        histogram = self.latencies.get(operation)
        if histogram is None:
            histogram = self.latencies[operation] = Histogram()
        histogram.record(seconds)

    def time_apart(self, operation: str, least: float, likely: float, most: float) -> None:
        for kept, seconds in (self.apart_least, least), (self.apart_likely, likely), (self.apart_most, most):
            kept.setdefault(operation, Histogram()).record(seconds)

    def merge(self, other: "Meter") -> None:
        for family, labels in other.counts.items():
            for label, amount in labels.items():
                self.count(family, label, amount)
        self.merge_round_trips(other)
        for name, part in other.kinds.items():
            self.kinds.setdefault(name, Meter()).merge(part)

    def merge_round_trips(self, other: "Meter") -> None:
        self.own_delay.merge(other.own_delay)
        apart = ("apart_most", "apart_least", "apart_likely")
        for kind in ("latencies", "held_back", "paused", "paused_net", *apart):
            for operation, histogram in getattr(other, kind).items():
                getattr(self, kind).setdefault(operation, Histogram()).merge(histogram)

    def drain(self) -> "Meter":
        """Hands over all that was gathered, and starts again from nothing."""
        gathered, empty = copy(self), Meter()
        for name in self.__struct_fields__:
            setattr(self, name, getattr(empty, name))
        return gathered

    def labels(self, family: Family) -> dict[str, int]:
        return dict(self.counts.get(family, {}))

    def value(self, family: Family, label: str) -> int:
        return self.counts.get(family, {}).get(label, 0)

    def checks_broken_for_sure(self) -> list[str]:
        """Those with a violation that no other version of the game explains, the first to break first."""
        broken = self.labels(Family.VIOLATIONS)
        return [name for name, times in broken.items() if times > self.value(Family.OTHER_VERSION, name)]

    def total(self, family: Family) -> int:
        return sum(self.counts.get(family, {}).values())
