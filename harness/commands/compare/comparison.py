"""The verdict on two or more results, whether they are runs or capacity searches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from harness.base.errors import ExitCode
from harness.commands.compare.changes import Change, Judgement, Series, judge_pair, judge_series, unjudged
from harness.commands.compare.trend import FEWEST_POINTS

_LONGEST_SETTING = 60
# The server's version is what a comparison is about, so it may differ.
_VERSIONS_THAT_MATTER = ("rooms-harness", "system")


@dataclass(frozen=True)
class Entry:
    """One of the results that are compared."""

    path: Path
    words: str  # what ran, and how it came out
    started_at: str
    settings: Mapping[str, object]
    target_kind: str
    versions: Mapping[str, str]
    doubts: Sequence[str]  # reasons to trust none of its timings

    @property
    def conditions(self) -> dict[str, object]:
        versions = {name: it for name, it in self.versions.items() if name in _VERSIONS_THAT_MATTER}
        return {**self.settings, "kind of target": self.target_kind, **versions}


def _same(before: object, after: object) -> bool:
    """The timers, a kind of table and a deploy have gained fields, which an older result lacks."""
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_same, before, after))
    if isinstance(before, dict) and isinstance(after, dict):
        return all(before[name] == after[name] for name in before.keys() & after.keys())
    return before == after


@dataclass
class Comparison:
    noun: str  # what an entry is: a run or a search
    entries: Sequence[Entry]  # oldest first
    tolerance: float
    changes: list[Change] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)  # beside the changes for the worse
    doubts: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.warnings += [*self._differences(), *self._disorder()]

    @property
    def is_trend(self) -> bool:
        return len(self.entries) >= FEWEST_POINTS

    @property
    def names(self) -> list[str]:
        numbered = [f"{self.noun} {place + 1}" for place in range(len(self.entries))]
        return numbered if self.is_trend else ["OLD", "NEW"]

    @property
    def regressions(self) -> list[Change]:
        return [change for change in self.changes if change.judgement is Judgement.WORSE]

    @property
    def exit_code(self) -> ExitCode:
        if self.regressions or self.failures:
            return ExitCode.FAIL
        return ExitCode.INCONCLUSIVE if self.doubts else ExitCode.PASS

    def judge(self, figures: Iterable[Series]) -> None:
        """Adds the figures' changes. A trend does without a doubtful entry, if the last and enough remain."""
        trusted = [not entry.doubts for entry in self.entries]
        doubts = [(name, it) for name, entry in self._named() for it in entry.doubts]
        if not trusted[-1] or sum(trusted) < min(len(trusted), FEWEST_POINTS):
            self.doubts += [f"{name}: {doubt}" for name, doubt in doubts]
            self.changes += map(unjudged, figures)
            return
        self.warnings += [f"{name} is left out: {doubt}" for name, doubt in doubts]
        for series in figures:
            values = [value if kept else None for value, kept in zip(series.values, trusted, strict=True)]
            self._add(judge_series(replace(series, values=values), self.tolerance))
        self._doubt_the_order()

    def _doubt_the_order(self) -> None:
        """A shell sorts `build-10` before `build-9`, and that must not hide a trend."""
        starts = [entry.started_at for entry in self.entries]
        if not self.is_trend or not all(starts) or starts == sorted(starts) or self.regressions:
            return
        order = sorted(range(len(starts)), key=starts.__getitem__)
        for series in (change.series for change in self.changes):
            values = [series.values[place] for place in order]
            errors = [series.errors[place] for place in order if series.errors]
            by_time = judge_series(replace(series, values=values, errors=errors), self.tolerance)
            if by_time.judgement is Judgement.WORSE:
                self.doubts.append(
                    f"{series.figure} is worse in the order in which they were made: give them oldest first"
                )
                return

    def _add(self, change: Change) -> None:
        self.changes.append(change)
        if change.judgement is Judgement.CANNOT_TELL:
            self.doubts.append(
                f"{change.figure} seems worse, but the values scatter too widely to tell: add more of them"
                if change.fit
                else f"too little was measured to judge {change.figure}: run for longer"
            )
        elif change.fit and change.judgement is not Judgement.WORSE:
            self._warn_if_worse_in_a_pair(change.series)

    def _warn_if_worse_in_a_pair(self, series: Series) -> None:
        """Comparing the last with only the one before it, or only the first, would have failed."""
        *earlier, last = series.points
        for old in (earlier[-1], earlier[0]):
            if judge_pair(series, old, last, self.tolerance).judgement is Judgement.WORSE:
                self.warnings.append(
                    f"{series.figure} is worse than in {self.names[old.place]}, "
                    "but by no more than the series varies anyway"
                )
                return

    def _named(self) -> Iterator[tuple[str, Entry]]:
        return zip(self.names, self.entries, strict=True)

    def _differences(self) -> Iterator[str]:
        """Each setting is named once, where it first changes."""
        named: set[str] = set()
        for (old_name, old), (new_name, new) in pairwise(self._named()):
            before, after = old.conditions, new.conditions
            # Release 0.1.0 lacks the later settings, which were off then. Its searches stored none at all.
            described = old.versions and new.versions
            for name, value in (before | after).items():
                known = (name in before and name in after) or (described and value)
                if known and name not in named and not _same(before.get(name), after.get(name)):
                    named.add(name)
                    was, now = str(before.get(name)), str(after.get(name))
                    values = f"{was} in {old_name}, {now} in {new_name}"
                    short = max(len(was), len(now)) <= _LONGEST_SETTING
                    yield f"the settings differ: {name} ({values if short else f'from {new_name} on'})"

    def _disorder(self) -> Iterator[str]:
        for (old_name, old), (new_name, new) in pairwise(self._named()):
            if new.started_at and new.started_at < old.started_at:
                yield f"{new_name} was made before {old_name}, and they are compared in the order as given"
                return
