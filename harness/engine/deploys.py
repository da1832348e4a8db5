"""An engine's part in a deploy: it holds last actions back, and measures how its tables come through."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Protocol

from harness.behaviours.context import Hand
from harness.formats.messages import Recovery
from harness.judge.findings import GiveUp

# Held last actions go out over this long, so that the kill falls among them.
RELEASE_SPREAD_S = 0.15


class WatchedTable(Protocol):
    hand: Hand | None
    last_audited: int
    played_at: float

    @property
    def lost(self) -> GiveUp | None: ...
    @property
    def leaving(self) -> bool: ...
    @property
    def all_seated(self) -> bool: ...
    @property
    def hand_is_live(self) -> bool: ...
    @property
    def held_up_by_us(self) -> bool: ...


class RecoveryWatch:
    def __init__(self, number: int, tables: Iterable[WatchedTable]) -> None:
        self.number = number
        self.attempts = 0
        self.in_doubt = 0
        self.settled: Counter[str] = Counter()
        self.views_back_s: float | None = None
        self._up_at: float | None = None
        self._reconnected_at: list[float] = []
        self._unseated = [table for table in tables if not table.leaving]
        self._unmoved = {table: table.hand for table in self._unseated if table.hand_is_live and table.hand}
        self._hands_live = len(self._unmoved)
        self._hands_resumed = 0
        self._hands_lost_to: Counter[str] = Counter()
        self._moved_s = 0.0
        self._tables_lost = False
        # A phone that we put to sleep holds its table up, and that time is not the server's.
        self._held_up: set[WatchedTable] = set()

    def note_reconnect(self, now: float) -> None:
        self._reconnected_at.append(now)

    def server_is_back(self, now: float) -> None:
        self._up_at = now

    def look(self, now: float) -> bool:
        """Returns whether every table has either moved again or been lost."""
        self._held_up.update(table for table in self._unmoved if table.held_up_by_us)
        if self._up_at is None:
            return False
        if self.views_back_s is None:
            self._tables_lost |= any(table.lost is not None for table in self._unseated)
            self._unseated = [table for table in self._unseated if not (table.leaving or table.all_seated)]
            if not self._unseated:
                self.views_back_s = now - self._up_at
        for table, hand in list(self._unmoved.items()):
            if table.lost is not None:
                if table.lost.check is not None:
                    self._hands_lost_to[table.lost.check.name] += 1
            elif self._has_resumed(table, hand, self._up_at):
                self._hands_resumed += 1
                if table not in self._held_up:
                    self._moved_s = now - self._up_at
            else:
                continue
            del self._unmoved[table]
        return self.views_back_s is not None and not self._unmoved

    def _has_resumed(self, table: WatchedTable, hand: Hand, up_at: float) -> bool:
        if table.leaving or table.last_audited >= hand.number:
            return True
        # The view that an Enter gives may be new to us, but it does not show that the table moves.
        return table.all_seated and table.played_at > up_at and not hand.over

    def report(self) -> Recovery:
        up_at = self._up_at or 0.0
        # A table that was held up counts until its seats were back.
        moved_s = max(self._moved_s, self.views_back_s or 0.0)
        return Recovery(
            number=self.number,
            hands_live=self._hands_live,
            hands_resumed=self._hands_resumed,
            hands_lost_to=dict(self._hands_lost_to),
            views_back_s=None if self._tables_lost else self.views_back_s,
            tables_moved_s=moved_s if self._hands_resumed == self._hands_live else None,
            reconnects=len(self._reconnected_at),
            attempts=self.attempts,
            reconnects_by_second=dict(Counter(max(0, int(at - up_at)) for at in self._reconnected_at)),
            in_doubt=self.in_doubt,
            settled=dict(self.settled),
        )


class DeployWatch:
    def __init__(self) -> None:
        self.recovery: RecoveryWatch | None = None
        self.held: list[Callable[[], None]] | None = (
            None  # while a kill is being aimed: ways to send each action
        )

    def release_held(self) -> None:
        held, self.held = self.held or [], None
        for position, send in enumerate(held):
            if position:
                asyncio.get_running_loop().call_later(RELEASE_SPREAD_S * position / len(held), send)
            else:
                send()
