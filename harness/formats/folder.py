"""A run's folder. Each file is replaced whole or appended to, so a killed run leaves a readable one."""

import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import msgspec

from harness.base.errors import CannotStart
from harness.formats.evidence import FORMAT as EVIDENCE_FORMAT
from harness.formats.evidence import Evidence
from harness.formats.migration import migrated
from harness.formats.numbers import Numbered, refuse_newer
from harness.formats.summary import FORMAT, Summary
from harness.formats.timeline import Tick

T = TypeVar("T")

SUMMARY = "summary.json"
CHECKPOINT = "checkpoint.json"  # the summary so far; gone once the run has ended
TIMELINE = "timeline.jsonl"
OLDER_TIMELINE = "timeline.older.jsonl"
EVIDENCE = "evidence"
HISTORY = "history"
LOGS = "logs"
# About twelve hours. An endless run keeps between one and two of these.
TIMELINE_TICKS = 43_200
LARGEST_SUMMARY_BYTES = 16 * 2**20
LONGEST_TICK_BYTES = 2**20
_HISTORY_FILE = re.compile(rf"{HISTORY}/[A-Za-z0-9][A-Za-z0-9._-]{{0,99}}")


def read_numbered(path: Path, kind: type[T], newest: int) -> T:
    """Reads a JSON file that has a format number, and refuses one above `newest`."""
    try:
        if path.stat().st_size > LARGEST_SUMMARY_BYTES:
            raise CannotStart(f"{path} is larger than {LARGEST_SUMMARY_BYTES // 2**20} MiB")
        text = path.read_text(encoding="utf-8-sig")
        refuse_newer(path, text, newest)
        msgspec.json.decode(text, type=Numbered)  # Without the number it is no file of ours.
        return msgspec.json.decode(text, type=kind)
    except (OSError, UnicodeDecodeError, RecursionError, msgspec.DecodeError) as error:
        raise CannotStart(f"{path} cannot be read: {error}") from error


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._ticks = 0

    @classmethod
    def claim(cls, out: Path | None, scenario: str) -> "RunFolder":
        """Makes the folder of a new run. One that holds a run is never used again."""
        stem = f"{datetime.now():%Y%m%d-%H%M%S}-{re.sub(r'[^A-Za-z0-9_-]+', '-', scenario)[:60]}"
        spares = (
            Path("runs", f"{stem}-{number}" if number > 1 else stem).absolute() for number in range(1, 100)
        )
        for path in [out] if out else spares:
            try:
                path.mkdir(parents=True, exist_ok=True)
                if not (path / SUMMARY).exists():
                    with contextlib.suppress(FileExistsError):
                        (path / TIMELINE).touch(exist_ok=False)
                        return cls(path)
            except OSError as error:
                raise CannotStart(f"the results cannot be written to {path}: {error.strerror}") from error
        raise CannotStart(f"{path} already holds a run, which is not overwritten: choose another --out")

    def release(self) -> None:
        """Undoes `claim` for a run that never started."""
        with contextlib.suppress(OSError):
            (self.path / TIMELINE).unlink()
            (self.path / CHECKPOINT).unlink(missing_ok=True)
            self.path.rmdir()

    def log(self, name: str) -> Path:
        (self.path / LOGS).mkdir(exist_ok=True)
        return self.path / LOGS / name

    def write(self, name: str, content: bytes) -> None:
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        partial = path.with_name(f".{path.name}.partial")
        try:
            partial.write_bytes(content)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def write_json(self, name: str, value: object) -> None:
        self.write(name, msgspec.json.format(msgspec.json.encode(value), indent=2) + b"\n")

    def write_summary(self, summary: Summary, final: bool) -> None:
        self.write_json(SUMMARY if final else CHECKPOINT, summary)
        if final:
            (self.path / CHECKPOINT).unlink(missing_ok=True)

    def write_evidence(self, evidence: Evidence) -> str:
        name = f"{EVIDENCE}/{Path(evidence.id).name}.json"
        self.write(name, msgspec.json.encode(evidence) + b"\n")
        return name

    def append_history(self, name: str, data: bytes) -> bool:
        """Returns False, and writes nothing, unless `name` is a plain name under `history/`."""
        if not _HISTORY_FILE.fullmatch(name):
            return False
        (self.path / HISTORY).mkdir(exist_ok=True)
        with (self.path / name).open("ab") as history:
            history.write(data)
        return True

    def append_tick(self, tick: Tick) -> None:
        if self._ticks and self._ticks % TIMELINE_TICKS == 0:
            (self.path / TIMELINE).replace(self.path / OLDER_TIMELINE)
        self._ticks += 1
        with (self.path / TIMELINE).open("ab") as timeline:
            timeline.write(msgspec.json.encode(tick) + b"\n")

    def read_summary(self) -> Summary:
        """The final summary or, from a run that did not end, its last checkpoint."""
        path = next((it for name in (SUMMARY, CHECKPOINT) if (it := self.path / name).is_file()), None)
        if path is None:
            raise CannotStart(f"{self.path} holds no run: there is no {SUMMARY} or {CHECKPOINT} in it")
        return migrated(read_numbered(path, Summary, FORMAT))

    def read_timeline(self) -> Iterator[Tick]:
        """Skips a line that a kill or a full disk cut off."""
        decoder = msgspec.json.Decoder(Tick)
        for path in filter(Path.is_file, (self.path / OLDER_TIMELINE, self.path / TIMELINE)):
            with contextlib.suppress(FileNotFoundError), path.open("rb") as lines:
                while line := lines.readline(LONGEST_TICK_BYTES):
                    with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                        refuse_newer(path, text := line.decode("utf-8-sig"), FORMAT)
                        yield decoder.decode(text)

    def read_evidence(self) -> list[Evidence]:
        found = []
        for path in sorted((self.path / EVIDENCE).glob("*.json")):
            with contextlib.suppress(OSError, msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                refuse_newer(path, text := path.read_text(encoding="utf-8-sig"), EVIDENCE_FORMAT)
                found.append(msgspec.json.decode(text, type=Evidence))
        return found

    def refuse_newer_parts(self) -> None:
        """For a command that is about to replace files here."""
        self.read_evidence()
        for _ in self.read_timeline():
            pass
