"""Writes the engines' evidence and histories to the run folder, within bounds. Its methods raise OSError."""

from collections.abc import Callable

from harness.formats.evidence import EVIDENCE_PER_CHECK, Evidence
from harness.formats.folder import RunFolder
from harness.formats.messages import HistoryPart
from harness.formats.summary import Violation

MOST_EVIDENCE_FILES = 50
MOST_BYTES_OF_FAILED_HISTORIES = 32 * 2**20
MOST_BYTES_OF_ALL_HISTORIES = 2**30


class Archive:
    def __init__(self, folder: RunFolder, every_history: bool, warn: Callable[[str], None]) -> None:
        self.violations: dict[str, Violation] = {}  # by the id of the evidence
        self._folder, self._warn = folder, warn
        self._most_bytes = MOST_BYTES_OF_ALL_HISTORIES if every_history else MOST_BYTES_OF_FAILED_HISTORIES
        # Dropped parts count too, or a small part could be appended to a file after a gap.
        self._offered_bytes = 0

    def add_evidence(self, evidence: Evidence) -> None:
        alike = sum(kept.check == evidence.check for kept in self.violations.values())
        has_room = not alike or (alike < EVIDENCE_PER_CHECK and len(self.violations) < MOST_EVIDENCE_FILES)
        if has_room or evidence.id in self.violations:
            name = self._folder.write_evidence(evidence)
            self.violations[evidence.id] = Violation(evidence.check, evidence.message, name)

    def add_history(self, part: HistoryPart) -> None:
        self._offered_bytes += len(part.data)
        if self._offered_bytes > self._most_bytes and not part.has_evidence:
            self._warn(
                f"the histories reached {self._most_bytes / 2**20:,.0f} MiB, "
                "and from then on only those that an evidence file names were kept"
            )
        elif not self._folder.append_history(part.file, part.data):
            self._warn("a history was dropped, as its name was not a plain one under history/")
