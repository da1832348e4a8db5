"""Tells our own files from replays and from each other, so that a command can name the right one."""

from collections.abc import Mapping
from enum import Enum
from pathlib import Path
from typing import Any

from harness.base.errors import CannotStart
from harness.commands.replays.reading import read_replays


class OwnFile(Enum):
    """Each has the fields that show it, what it is, and what reads it. The first that fits counts."""

    SCRIPT = ("check", "steps"), "a script", "`rooms-harness repro` plays it"
    EVIDENCE = ("check",), "an evidence file", "`rooms-harness replay` shows it, and `repro` acts it out"
    SUMMARY = ("verdict",), "a run's summary", "`rooms-harness report` and `compare` read its folder"
    TIMELINE = ("at_s",), "a run's timeline", "`rooms-harness report` and `compare` read its folder"
    HISTORY = ("snapshot",), "a table's history", "`rooms-harness judge` reads it"
    CAPACITY = ("answer",), "the result of a capacity search", "`rooms-harness compare` reads it"
    IDENTITIES = ("profiles",), "a file of the identity cache", "`rooms-harness cleanup` deletes its profiles"
    DEALS = ("game",), "a run's deals", "`rooms-harness judge` reads it"
    UNKNOWN = (), "a file of ours that this release does not know", "a newer release may read it"

    def refusal(self, path: Path, wanted: str) -> CannotStart:
        _, what, reader = self.value
        return CannotStart(f"{path} is {what}, not {wanted}: {reader}")


def own_file(record: Mapping[str, Any]) -> OwnFile | None:
    """All of ours have a format number. None is for a replay, which might have one too."""
    if "format" not in record or isinstance(record.get("actions"), list):
        return None
    return next(kind for kind in OwnFile if all(field in record for field in kind.value[0]))


def refuse_other_files(path: Path, wanted: str, *kinds: OwnFile) -> None:
    """For a file that could not be read as one of `kinds`: raises if it is another of ours."""
    try:
        kind = own_file(next(read_replays(path))) if path.is_file() else None
    except (CannotStart, OSError):
        return
    if kind is not None and kind not in (*kinds, OwnFile.UNKNOWN):
        raise kind.refusal(path, wanted)
