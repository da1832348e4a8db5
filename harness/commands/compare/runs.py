"""A stored run, and the part of it in which the load was steady."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice, pairwise
from pathlib import Path

import msgspec

from harness.base.errors import CannotStart
from harness.formats.folder import CHECKPOINT, SUMMARY, RunFolder
from harness.formats.summary import Ground, Summary
from harness.formats.timeline import Tick

# Even with no ramp, the tables open during the first second.
_LEAST_RAMP_S = 1.0


class Pace(msgspec.Struct):
    ramp: float = 0.0
    think: tuple[float, float] = (0.0, 0.0)
    arrivals: float | None = None  # then tables come and go, and their number is only a ceiling


@dataclass(frozen=True)
class StoredRun:
    """Its timeline can be a day long, so it is read as a stream each time that it is needed."""

    path: Path
    summary: Summary
    pace: Pace

    @staticmethod
    def is_summary(path: Path) -> bool:
        return path.name in (SUMMARY, CHECKPOINT)

    @classmethod
    def read(cls, path: Path) -> "StoredRun":
        """`path` is a run folder, or the summary in one."""
        path = path.expanduser()
        folder = RunFolder(path.parent if cls.is_summary(path) else path)
        try:
            summary = folder.read_summary()
            return cls(folder.path, summary, msgspec.convert(summary.settings, Pace))
        except (OSError, msgspec.ValidationError) as error:
            raise CannotStart(f"{path} cannot be read: {error}") from error

    def ticks_after(self, start_s: float) -> Iterator[Tick]:
        """From `start_s` until the wind-down."""
        return (tick for tick in self._ticks() if _is_play(tick, start_s))

    def steady_ticks(self) -> Iterator[tuple[Tick | None, Tick]]:
        """Without the ramp, the time around deploys, and the end. Each comes after the tick before it."""
        return islice(self._calm_ticks(), self.steady_count)

    @cached_property
    def steady_count(self) -> int:
        """The end, when tables leave one by one, begins after the last tick that had them all."""
        full = (
            number
            for number, (_, tick) in enumerate(self._calm_ticks(), 1)
            if self.pace.arrivals or sum(tick.tables.values()) >= tick.tables_wanted
        )
        return max(full, default=0)

    def _calm_ticks(self) -> Iterator[tuple[Tick | None, Tick]]:
        start_s = max(self.pace.ramp, _LEAST_RAMP_S)
        for before, tick in pairwise(chain([None], self._ticks())):
            if tick and _is_play(tick, start_s) and not tick.around_fault:
                yield before, tick

    def _ticks(self) -> Iterator[Tick]:
        try:
            yield from RunFolder(self.path).read_timeline()
        except OSError as error:
            raise CannotStart(f"{self.path} cannot be read: {error}") from error

    @property
    def broken_checks(self) -> dict[str, int]:
        return self.summary.failed_checks

    @property
    def doubts(self) -> list[str]:
        """Why the run is not whole, also where a failure decided its verdict. Its thresholds play no part."""
        judged_apart = (Ground.CHECK, Ground.THRESHOLD)
        reasons = [it.text for it in self.summary.typed_reasons if it.ground not in judged_apart]
        return reasons or ([] if self.summary.complete else ["it did not end"])


def _is_play(tick: Tick, start_s: float) -> bool:
    started = tick.at_s - tick.seconds >= start_s - 0.01  # both are rounded
    return started and tick.seconds > 0 and tick.tables_wanted > 0 and not tick.winding_down
