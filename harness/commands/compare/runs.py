"""A stored run, and the part of it in which the load was steady."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from harness.base.errors import CannotStart
from harness.formats.folder import SUMMARY, RunFolder
from harness.formats.summary import Ground, Summary, Tick

# Even with no ramp, the tables open during the first second.
_LEAST_RAMP_S = 1.0


class Pace(msgspec.Struct):
    ramp: float = 0.0
    think: tuple[float, float] = (0.0, 0.0)


@dataclass(frozen=True)
class StoredRun:
    path: Path
    summary: Summary
    ticks: list[Tick]
    pace: Pace

    @classmethod
    def read(cls, path: Path) -> "StoredRun":
        """`path` is a run folder, or the summary in one."""
        path = path.expanduser()
        folder = RunFolder(path.parent if path.name == SUMMARY else path)
        try:
            summary = folder.read_summary()
            return cls(
                folder.path, summary, list(folder.read_timeline()), msgspec.convert(summary.settings, Pace)
            )
        except (OSError, msgspec.ValidationError) as error:
            raise CannotStart(f"{path} cannot be read: {error}") from error

    def ticks_after(self, start_s: float) -> list[Tick]:
        """From `start_s` until the wind-down."""
        return [
            tick
            for tick in self.ticks
            if tick.at_s - tick.seconds >= start_s - 0.01  # both are rounded
            and tick.seconds > 0
            and tick.tables_wanted
            and not tick.winding_down
        ]

    def steady_ticks(self) -> list[Tick]:
        """Without the ramp, the time around deploys, and the end, when tables leave one by one."""
        ticks = self.ticks_after(max(self.pace.ramp, _LEAST_RAMP_S))
        while ticks and sum(ticks[-1].tables.values()) < ticks[-1].tables_wanted:
            ticks.pop()
        return [tick for tick in ticks if not tick.around_fault]

    @property
    def broken_checks(self) -> dict[str, int]:
        return self.summary.failed_checks

    @property
    def doubts(self) -> list[str]:
        """Why the run is not whole, also where a failure decided its verdict. Its thresholds play no part."""
        judged_apart = (Ground.CHECK, Ground.THRESHOLD)
        reasons = [it.text for it in self.summary.typed_reasons if it.ground not in judged_apart]
        return reasons or ([] if self.summary.complete else ["it did not end"])
