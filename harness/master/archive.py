"""Writes the engines' evidence and histories to the run folder, within bounds. Its methods raise OSError."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from harness.formats.causes import Cause
from harness.formats.evidence import Evidence, FirstEvidence, LogLines
from harness.formats.folder import RunFolder
from harness.formats.messages import HistoryPart
from harness.formats.summary import Violation
from harness.master.server_log import AFTER_S, LogFile, container_lines
from harness.outputs.story.choosing import lead_up
from harness.outputs.story.lines import lines_of
from harness.verdict.causes import CauseTally, Group

MOST_FIRST_FILES = 50
RECENT_PER_CHECK = 3
RECENT_APART_S = 20.0
LOG_LINES_OF_A_CAUSE = 12
MOST_BYTES_OF_FAILED_HISTORIES = 32 * 2**20
MOST_BYTES_OF_ALL_HISTORIES = 2**30


@dataclass
class _Kept:
    evidence: Evidence
    file: str
    at_s: float  # when it came
    first: bool  # else it is recent, and makes way for a later one
    log_read: bool = False
    lead_up: list[str] | None = None

    def illustrate(self, cause: Cause) -> Cause:
        evidence, log = self.evidence, self.evidence.server_log
        if self.lead_up is None:
            self.lead_up = [f"{it.when:>9}  {it.text}" for it in lead_up(evidence, lines_of(evidence))]
        start = max(0, min(log.nearest, len(log.lines) - LOG_LINES_OF_A_CAUSE)) if log else 0
        return replace(
            cause,
            message=evidence.message,
            time=evidence.time,
            at_s=round(self.at_s, 2),
            lead_up=self.lead_up,
            server_log=log.lines[start : start + LOG_LINES_OF_A_CAUSE] if log else [],
            has_story=evidence.story is not None,
        )


class Archive:
    def __init__(self, folder: RunFolder, every_history: bool, warn: Callable[[str], None]) -> None:
        self.log: LogFile | None = None
        self._kept: dict[str, _Kept] = {}  # by the id of the evidence
        self._first: defaultdict[str, FirstEvidence] = defaultdict(FirstEvidence)
        self._awaited: Counter[str] = Counter()  # histories whose segment with the evidence is still to come
        self._folder, self._warn = folder, warn
        self._most_bytes = MOST_BYTES_OF_ALL_HISTORIES if every_history else MOST_BYTES_OF_FAILED_HISTORIES
        # Dropped parts count too, or a small part could be appended to a file after a gap.
        self._offered_bytes = 0

    @property
    def violations(self) -> dict[str, Violation]:
        """By the id of the evidence."""
        return {
            name: Violation(it.evidence.check, it.evidence.message, it.file)
            for name, it in self._kept.items()
        }

    def add_evidence(self, evidence: Evidence, at_s: float = 0.0) -> None:
        if (kept := self._kept.get(evidence.id)) is not None:
            evidence = replace(evidence, server_log=kept.evidence.server_log, history=kept.evidence.history)
            kept.evidence, kept.lead_up = evidence, None
            self._folder.write_evidence(evidence)
            return
        alike = [it for it in self._kept.values() if it.evidence.check == evidence.check]
        has_room = not alike or sum(it.first for it in self._kept.values()) < MOST_FIRST_FILES
        first = has_room and self._first[evidence.check].picks(evidence.situation)
        recent = sorted((it for it in alike if not it.first), key=lambda it: it.evidence.time)
        if not first:
            # Evidence that was already replaced may be sent again, and many engines each send their first.
            newest = max(alike, key=lambda it: it.evidence.time)
            if evidence.time <= newest.evidence.time or at_s - newest.at_s < RECENT_APART_S:
                return
            if self._offered_bytes > self._most_bytes:
                evidence = replace(evidence, history=None)
        self._kept[evidence.id] = _Kept(evidence, self._folder.write_evidence(evidence), at_s, first)
        if evidence.history is not None:
            self._awaited[evidence.history] += 1
        if not first and len(recent) >= RECENT_PER_CHECK:
            (self._folder.path / self._kept.pop(recent[0].evidence.id).file).unlink(missing_ok=True)

    def add_server_lines(self, at_s: float, ended: bool = False) -> None:
        """To be called often, since the log's growth is what gives its lines their times."""
        if self.log is None:
            return
        self.log.look(at_s, at_once=ended)
        for kept in self._kept.values():
            if not kept.log_read and (ended or at_s - kept.at_s >= AFTER_S):
                kept.log_read = True
                if kept.evidence.story is not None:
                    self._add_lines(kept, self.log.around(kept.at_s, kept.evidence))

    def add_container_lines(self, logs: Iterable[Path]) -> None:
        lacking = [
            it.evidence for it in self._kept.values() if it.evidence.story and not it.evidence.server_log
        ]
        for name, lines in container_lines(logs, lacking).items() if lacking else ():
            self._add_lines(self._kept[name], lines)

    def _add_lines(self, kept: _Kept, lines: LogLines | None) -> None:
        if lines is not None:
            kept.evidence = replace(kept.evidence, server_log=lines)
            self._folder.write_evidence(kept.evidence)

    def causes(self, violations: Mapping[str, int], tally: CauseTally) -> list[Cause]:
        causes = []
        for check, times in violations.items():
            kept = [it for it in self._kept.values() if it.evidence.check == check]
            # A test across hands belongs to no table, and so has no situation.
            for group in tally.groups(check) or [Group(times, set(), [])]:
                cause = Cause(check=check, times=group.times, call=group.call, shared=group.shared)
                fitting = [it for it in kept if it.evidence.situation in (*group.situations, None)]
                cause.files = [it.file for it in fitting]
                causes.append(fitting[0].illustrate(cause) if fitting else cause)
        return causes

    def add_history(self, part: HistoryPart) -> None:
        self._offered_bytes += len(part.data)
        # Recent evidence comes without end, so only what was kept takes its history past the limit.
        awaited = part.has_evidence and part.file in self._awaited
        if awaited:
            self._awaited -= Counter([part.file])
        if self._offered_bytes > self._most_bytes and not awaited:
            self._warn(
                f"the histories reached {self._most_bytes / 2**20:,.0f} MiB, "
                "and from then on only those that an evidence file names were kept"
            )
        elif not self._folder.append_history(part.file, part.data):
            self._warn("a history was dropped, as its name was not a plain one under history/")
