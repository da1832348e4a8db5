"""The stored format of a file in `evidence/`. Within a format number, fields are only ever added."""

from typing import Any

from msgspec import Struct

from harness.formats.causes import Situation
from harness.formats.story import Story

FORMAT = 1
EVIDENCE_PER_CHECK = 5
NEW_SORTS_PER_CHECK = 5


class FirstEvidence:
    """Picks one check's first violations, and after those the first in each new sort of situation."""

    def __init__(self) -> None:
        self._picked = 0
        self._sorts: set[object] = set()

    def picks(self, situation: Situation | None) -> bool:
        sort = situation and situation.sort
        most = EVIDENCE_PER_CHECK + (0 if sort in self._sorts else NEW_SORTS_PER_CHECK)
        if self._picked >= most:
            return False
        self._picked += 1
        self._sorts.add(sort)
        return True


class LogLines(Struct):
    """What the server wrote around a violation."""

    lines: list[str]
    nearest: int = 0  # the place of the line that is most likely about it


class Message(Struct):
    at_s: float  # before the violation, so negative
    seat: int | None  # the room seat; None for a watcher
    direction: str
    text: str


class Evidence(Struct, kw_only=True):
    """One violation, as its file holds it. It is sent again under the same id as more is known."""

    format: int = FORMAT
    id: str
    check: str
    message: str
    time: str
    room: str | None = None
    hand: int | None = None
    move: int | None = None
    profile_id: str | None = None
    connection_id: str | None = None
    trace_id: str | None = None
    server_version: str | None = None
    game: str | None = None
    game_version: str | None = None
    expected: Any = None
    seen: Any = None
    history: str | None = None  # the file with the table's history, from the run folder
    messages: list[Message] = []
    replay: dict[str, Any] | None = None
    story: Story | None = None  # None from older releases, and for a test across hands
    situation: Situation | None = None
    server_log: LogLines | None = None

    @property
    def went_wrong_s(self) -> float:
        """The time from the violation back to what it is about, so 0 or negative."""
        return (self.story and self.story.move_s) or 0.0
