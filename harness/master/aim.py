"""When held last actions go out, so that the server dies between two of the writes that end a hand."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

# On the platform one write to the database takes about this long.
SPACING_S = 0.002
# Every fourth action goes this long before the server's end, until these are used up. They meet slow writes.
EARLY_S = (0.04, 0.16, 0.08)
_EARLY_EVERY = 4
# A person at the keyboard may take any time, and nothing is gained by holding a table for that long.
_DELAY_BOUNDS_S = (-0.5, 3.0)


class StrikeDelays:
    """Learns how long after a strike of each kind the server stops answering, which differs by driver."""

    def __init__(self) -> None:
        self._seen: defaultdict[tuple[str, bool], list[float]] = defaultdict(list)

    def note(self, kind: str, aimed: bool, delay_s: float) -> None:
        self._seen[kind, aimed].append(delay_s)

    def expected_s(self, kind: str) -> float:
        # An unaimed strike mostly shows as lost sockets, and a killed process frees its memory before it
        # closes those. So all the unaimed ones together count as much as one aimed one.
        unaimed = self._seen[kind, False]
        delays = self._seen[kind, True] + ([statistics.median(unaimed)] if unaimed else [])
        least, most = _DELAY_BOUNDS_S
        return min(most, max(least, statistics.median(delays))) if delays else 0.0


def release_times(held: Sequence[int], delay_s: float) -> list[list[float]]:
    """For each engine, when each action that it holds goes out, in seconds from the strike."""
    total = sum(held)
    early = EARLY_S[: len(range(0, total, _EARLY_EVERY))]
    close = total - len(early)
    # A server with slow writes seems to stop answering long before the strike, and its writes fill that time.
    later_s = max(SPACING_S, -2 * delay_s / max(1, close))
    steps = [place - close / 2 for place in range(close)]
    offsets = [-it for it in early] + [it * (SPACING_S if it < 0 else later_s) for it in steps]
    # The engines take turns, so that one which is late leaves no long gap.
    turns = sorted((turn / count, engine) for engine, count in enumerate(held) for turn in range(count))
    times: list[list[float]] = [[] for _ in held]
    for offset, (_, engine) in zip(sorted(offsets), turns, strict=True):
        times[engine].append(delay_s + offset)
    return times
