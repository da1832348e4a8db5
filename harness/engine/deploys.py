"""Measures how an engine's tables come through a deploy."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import Protocol

from harness.behaviours.context import Hand
from harness.engine.aim import Aiming
from harness.formats.messages import Recovery
from harness.judge.findings import GiveUp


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
    """A table that is lost to one of the `expected_losses` is left out of the times."""

    def __init__(
        self, number: int, tables: Iterable[WatchedTable], expected_losses: Collection[str] = ()
    ) -> None:
        self.number = number
        self.attempts = 0
        self.in_doubt = 0
        self.stranded = 0
        self.settled: Counter[str] = Counter()
        self.seats_are_back = False  # or their tables are gone
        self.strike_at: float | None = None
        self._expected_losses = expected_losses
        self._up_at: float | None = None
        self._cut_at: list[float] = []
        self._unanswered_sent_at: list[float] = []
        self._reconnected_at: list[float] = []
        self._unseated = [table for table in tables if not table.leaving]
        self._unmoved = {table: table.hand for table in self._unseated if table.hand_is_live and table.hand}
        self._hands_live = len(self._unmoved)
        self._hands_resumed = 0
        self._hands_lost_to: Counter[str] = Counter()
        self.seated_s = self._moved_s = 0.0
        self._seats_lost = self._hands_lost = False
        # A phone that we put to sleep holds its table up, and that time is not the server's.
        self._held_up: set[WatchedTable] = set()

    def note_reconnect(self, now: float) -> None:
        self._reconnected_at.append(now)

    def note_cut(self, now: float) -> None:
        """A seat lost its socket, and no behaviour of ours was the cause."""
        self._cut_at.append(now)

    def note_unanswered(self, sent_at: float) -> None:
        self._unanswered_sent_at.append(sent_at)

    def server_is_back(self, now: float) -> None:
        self._up_at = now

    def look(self, now: float) -> bool:
        """Returns whether every table has either moved again or been lost."""
        self._held_up.update(table for table in self._unmoved if table.held_up_by_us)
        if self._up_at is None:
            return False
        if not self.seats_are_back:
            self._look_at_seats(now - self._up_at)
        for table, hand in list(self._unmoved.items()):
            if table.lost is not None:
                self._hands_lost |= not self._was_expected(table.lost)
                if table.lost.check is not None:
                    self._hands_lost_to[table.lost.check.name] += 1
            elif self._has_resumed(table, hand, self._up_at):
                self._hands_resumed += 1
                if table not in self._held_up:
                    self._moved_s = now - self._up_at
            else:
                continue
            del self._unmoved[table]
        return self.seats_are_back and not self._unmoved

    def _look_at_seats(self, up_for_s: float) -> None:
        unseated = []
        for table in self._unseated:
            if table.lost is not None:
                self._seats_lost |= not self._was_expected(table.lost)
            elif table.leaving or table.all_seated:
                self.seated_s = up_for_s
            else:
                unseated.append(table)
        self._unseated, self.seats_are_back = unseated, not unseated

    def _was_expected(self, loss: GiveUp) -> bool:
        return loss.check is not None and loss.check.name in self._expected_losses

    def _has_resumed(self, table: WatchedTable, hand: Hand, up_at: float) -> bool:
        if table.leaving or table.last_audited >= hand.number:
            return True
        # The view that an Enter gives may be new to us, but it does not show that the table moves.
        return table.all_seated and table.played_at > up_at and not hand.over

    def report(self) -> Recovery:
        up_at = self._up_at or 0.0
        # Our bots go on trying where a real phone gives up, and that phone would never have come back.
        seated = self.seats_are_back and not self._seats_lost and not self.stranded
        moved = seated and not self._unmoved and not self._hands_lost
        cuts = [at for at in self._cut_at if self._up_at is None or at < self._up_at]
        silent_at = min([*cuts, *self._unanswered_sent_at], default=None)
        return Recovery(
            number=self.number,
            hands_live=self._hands_live,
            hands_resumed=self._hands_resumed,
            hands_lost_to=dict(self._hands_lost_to),
            views_back_s=self.seated_s if seated else None,
            # A table that was held up counts until its seats were back.
            tables_moved_s=max(self._moved_s, self.seated_s) if moved else None,
            reconnects=len(self._reconnected_at),
            attempts=self.attempts,
            reconnects_by_second=dict(Counter(max(0, int(at - up_at)) for at in self._reconnected_at)),
            in_doubt=self.in_doubt,
            settled=dict(self.settled),
            stranded=self.stranded,
            strike_delay_s=None
            if silent_at is None or self.strike_at is None
            else silent_at - self.strike_at,
            cutting_s=cuts[-1] - cuts[0] if cuts else None,
        )


class DeployWatch:
    def __init__(self) -> None:
        self.recovery: RecoveryWatch | None = None
        self.aiming = Aiming()

    @property
    def under_way(self) -> bool:
        """Hurried tables do not play at the scenario's pace, so the aiming is part of the deploy."""
        return self.recovery is not None or self.aiming.gathering
