"""Measures how an engine's tables come through one planned fault."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from harness.checks.record import HandRecord
from harness.formats.messages import Recovery

if TYPE_CHECKING:
    from harness.engine.table import Table


class RecoveryWatch:
    def __init__(self, number: int, tables: Iterable["Table"]) -> None:
        self.number = number
        self.attempts = 0
        self.in_doubt = 0
        self.settled: Counter[str] = Counter()
        self.views_back_s: float | None = None
        self._up_at: float | None = None
        self._reconnected_at: list[float] = []
        self._unseated = [table for table in tables if table.presences and not table.leaving]
        self._unmoved = {
            table: table.record.latest
            for table in self._unseated
            if table.hand_is_live and table.record.latest
        }
        self._spoiled_before = {table for table, hand in self._unmoved.items() if hand.spoiled}
        self._hands_live = len(self._unmoved)
        self._hands_resumed = 0
        self._moved_s = 0.0
        self._tables_lost = False
        # A phone that we put to sleep holds its table up, and that time is not the server's.
        self._held_up: set[Table] = set()

    def note_reconnect(self, now: float) -> None:
        self._reconnected_at.append(now)

    def server_is_back(self, now: float) -> None:
        self._up_at = now

    def look(self, now: float) -> bool:
        """Answers whether every table has either moved again or been lost."""
        self._held_up.update(table for table in self._unmoved if table.conduct.holds_play_up)
        if self._up_at is None:
            return False
        if self.views_back_s is None:
            self._tables_lost |= any(table.caller.lost is not None for table in self._unseated)
            self._unseated = [table for table in self._unseated if not (table.leaving or table.all_seated)]
            if not self._unseated:
                self.views_back_s = now - self._up_at
        for table, hand in list(self._unmoved.items()):
            if (resumed := self._resumed(table, hand, self._up_at)) is not None:
                del self._unmoved[table]
                self._hands_resumed += resumed
                if table not in self._held_up:
                    self._moved_s = now - self._up_at
        return self.views_back_s is not None and not self._unmoved

    def _resumed(self, table: "Table", hand: HandRecord, up_at: float) -> bool | None:
        if table.caller.lost is not None or (hand.spoiled and table not in self._spoiled_before):
            return False
        if table.leaving or table.last_closed >= hand.number:
            return True
        # The view that answers an Enter may be news, but it does not show that the table moves.
        moved = table.all_seated and table.played_at > up_at and not hand.over
        return True if moved else None

    def report(self) -> Recovery:
        up_at = self._up_at or 0.0
        # A table that was held up counts until its seats were back.
        moved_s = max(self._moved_s, self.views_back_s or 0.0)
        return Recovery(
            number=self.number,
            hands_live=self._hands_live,
            hands_resumed=self._hands_resumed,
            views_back_s=None if self._tables_lost else self.views_back_s,
            tables_moved_s=moved_s if self._hands_resumed == self._hands_live else None,
            reconnects=len(self._reconnected_at),
            attempts=self.attempts,
            reconnects_by_second=dict(Counter(max(0, int(at - up_at)) for at in self._reconnected_at)),
            in_doubt=self.in_doubt,
            settled=dict(self.settled),
        )
