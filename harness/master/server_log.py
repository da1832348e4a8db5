"""Finds the lines that the server wrote around a violation."""

import codecs
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from harness.base.redaction import without_secrets
from harness.formats.evidence import Evidence, LogLines
from harness.formats.messages import BATCH_S

BEFORE_S = 2.0
AFTER_S = 1.5
MOST_LINES = 40
LINES_BEFORE = 10
LONGEST_LINE = 400
MOST_BYTES = 128_000  # on each side of the violation
# Many engines each bring a batch four times a second, and the file is not looked at for every one.
LOOK_S = 0.05
# A violation that is found in a replay wants the lines from the time of its move.
REMEMBERED_S = 600


class _Size(NamedTuple):
    at: float
    file: int  # its inode
    size: int


class LogFile:
    """A line's time is when the file was seen to grow by it, so the log may have any format, or no times."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.grew = False
        self._sizes: deque[_Size] = deque(maxlen=round(REMEMBERED_S / LOOK_S))

    def look(self, now: float, at_once: bool = False) -> None:
        if self._sizes and now - self._sizes[-1].at < LOOK_S and not at_once:
            return
        with suppress(OSError):  # while it is being rotated
            stat = self.path.stat()
            if self._sizes and (last := self._sizes[-1])[1:] != (stat.st_ino, stat.st_size):
                self.grew = True
                if stat.st_ino != last.file or stat.st_size < last.size:
                    self._sizes = deque([_Size(last.at, stat.st_ino, 0)], self._sizes.maxlen)
            self._sizes.append(_Size(now, stat.st_ino, stat.st_size))

    def around(self, heard_at: float, evidence: Evidence) -> LogLines | None:
        """`heard_at` is when the evidence came, which is up to a batch after the violation."""
        if not self._sizes:
            return None
        heard_at += evidence.went_wrong_s
        start, moment, end = (self._size_at(heard_at + it) for it in (-BEFORE_S, -BATCH_S, AFTER_S))
        first, last = max(start, moment - MOST_BYTES), min(end, moment + MOST_BYTES)
        try:
            with self.path.open("rb") as file:
                # Windows PowerShell redirects to UTF-16.
                encoding = "utf-16-le" if file.read(2) == codecs.BOM_UTF16_LE else "utf-8"
                # One more character shows if the first line is whole. A part may lack what marks a secret.
                width = len("\n".encode(encoding))
                file.seek(first := 0 if first <= len(codecs.BOM_UTF8) else first - first % width - width)
                early, late = file.read(moment - first), file.read(last - moment)
        except OSError:
            return None
        # A file that is emptied under a server which does not append begins with zeros.
        lines = (early + late).decode(encoding, "replace").replace("\0", "").lstrip("\ufeff").split("\n")
        cut = int(first > 0)
        return _excerpt(lines[cut:], early.decode(encoding, "replace").count("\n") - cut, evidence)

    def _size_at(self, at: float) -> int:
        return next((it.size for it in reversed(self._sizes) if it.at <= at), self._sizes[0].size)


def container_lines(logs: Iterable[Path], evidence: Sequence[Evidence]) -> dict[str, LogLines]:
    """By the id of the evidence, from saved logs in which Docker has put the time before each line."""
    times = {it.id: datetime.fromisoformat(it.time).timestamp() + it.went_wrong_s for it in evidence}
    found: dict[str, LogLines] = {}
    for path in logs:
        lines: list[tuple[float, str]] = []
        with suppress(OSError), path.open(encoding="utf-8", errors="replace") as file:
            for line in file:
                stamp, _, words = line.partition(" ")
                with suppress(ValueError):
                    lines.append((datetime.fromisoformat(stamp).timestamp(), words))
        for it in evidence:
            near = [(at, words) for at, words in lines if -BEFORE_S <= at - times[it.id] <= AFTER_S]
            before = sum(at < times[it.id] - BATCH_S for at, _ in near)
            excerpt = _excerpt([words for _, words in near], before, it)
            # A container that was only restarted has the same lines in each saved log.
            if excerpt and (it.id not in found or len(excerpt.lines) > len(found[it.id].lines)):
                found[it.id] = excerpt
    return found


def _excerpt(lines: list[str], before: int, evidence: Evidence) -> LogLines | None:
    """It is centred on the nearest line that names the trace, the connection or the room, if one does."""
    before = sum(bool(it.strip()) for it in lines[: max(0, before)])
    if not (lines := [it.rstrip() for it in lines if it.strip()]):
        return None
    centre = min(before, len(lines) - 1)
    for name in filter(None, (evidence.trace_id, evidence.connection_id, evidence.room)):
        if naming := [number for number, line in enumerate(lines) if name in line]:
            centre = min(naming, key=lambda number: abs(number - before))
            break
    first = max(0, min(centre - LINES_BEFORE, len(lines) - MOST_LINES))
    return LogLines([_cleaned(it) for it in lines[first : first + MOST_LINES]], centre - first)


def _cleaned(line: str) -> str:
    return without_secrets(line[: 4 * LONGEST_LINE]).expandtabs(4)[:LONGEST_LINE]
