"""Measures how an engine's tables come through a deploy."""

import math
from collections import Counter, deque
from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from harness.behaviours.context import Hand
from harness.engine.aim import Aiming
from harness.formats.messages import Recovery
from harness.judge.findings import GiveUp

# Enough for a table that moves at every look for over three minutes.
_KEPT_SIGHTS = 4096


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


class _Sight(NamedTuple):
    """How a table stood at one look."""

    seated: bool
    played_at: float
    hand_over: bool  # its last view has come
    hand_done: bool  # it has been audited, or the table is leaving


class RecoveryWatch:
    """A table that is lost to one of the `expected_losses` is left out of the times.

    The master may say seconds late that the server is back, so each change of a table is kept until then.
    """

    def __init__(
        self,
        number: int,
        tables: Iterable[WatchedTable],
        expected_losses: Collection[str] = (),
        service: str | None = None,
    ) -> None:
        self.number = number
        self.service = service  # None for the API
        self.stalls = 0  # actions that waited long for their answers
        self.attempts = 0
        self.in_doubt = 0
        self.stranded = 0
        self.settled: Counter[str] = Counter()
        self.seats_are_back = False  # or their tables are gone
        self.strike_at: float | None = None
        self._expected_losses = expected_losses
        self._up_at: float | None = None
        self._away_until = math.inf
        self._cut_at: list[float] = []
        self._unanswered_sent_at: list[float] = []
        self._reconnected_at: list[float] = []
        self._sights: dict[WatchedTable, deque[tuple[float, _Sight]]] = {
            table: deque(maxlen=_KEPT_SIGHTS) for table in tables if not table.leaving
        }
        self._unseated = set(self._sights)
        self._stood_still_s = 0.0
        self._any_moved_at: float | None = None
        self._unmoved = {table: table.hand for table in self._sights if table.hand_is_live and table.hand}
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

    def server_is_back(self, at: float, away_until: float = math.inf) -> None:
        """A move that came after `away_until` shows recovery, even if health was seen good only later."""
        self._up_at, self._away_until = at, min(at, away_until)

    def look(self, now: float) -> bool:
        """Returns whether every table has either moved again or been lost."""
        self._held_up.update(table for table in self._unmoved if table.held_up_by_us)
        self._time_standstill(now)
        for table, sights in self._sights.items():
            if table in self._unseated or table in self._unmoved:
                self._add_sight(table, sights, now)
                if self._up_at is not None:
                    self._follow(table, sights, self._up_at)
        self.seats_are_back = self._up_at is not None and not self._unseated
        return self.seats_are_back and not self._unmoved

    def _time_standstill(self, now: float) -> None:
        """Finds the longest time without a move at any table, of those that began before the return."""
        since = self._any_moved_at = now if self._any_moved_at is None else self._any_moved_at
        if self._up_at is None or since < self._up_at:
            self._stood_still_s = max(self._stood_still_s, now - since)
            self._any_moved_at = max([since, *(table.played_at for table in self._sights)])

    def _add_sight(self, table: WatchedTable, sights: deque[tuple[float, _Sight]], now: float) -> None:
        hand = self._unmoved.get(table)
        done = table.leaving or (hand is not None and table.last_audited >= hand.number)
        seated = table.leaving or table.all_seated
        sight = _Sight(seated, table.played_at, hand is not None and hand.over, done)
        if table.lost is None and (not sights or sights[-1][1] != sight):
            sights.append((now, sight))

    def _follow(self, table: WatchedTable, sights: deque[tuple[float, _Sight]], up_at: float) -> None:
        """Takes the table's sights in order, from the one that held at the server's return."""
        while len(sights) > 1 and sights[1][0] <= up_at:
            sights.popleft()
        for at, sight in sights:
            after_s = max(0.0, at - up_at)
            if sight.seated and table in self._unseated:
                self._unseated.remove(table)
                self.seated_s = max(self.seated_s, after_s)
            # The view that an Enter gives may be new to us, but it does not show that the table moves.
            moves = sight.seated and sight.played_at > self._away_until and not sight.hand_over
            if (moves or sight.hand_done) and table in self._unmoved:
                del self._unmoved[table]
                self._hands_resumed += 1
                if table not in self._held_up:
                    self._moved_s = max(self._moved_s, after_s)
        sights.clear()
        if table.lost is not None:
            self._note_loss(table, table.lost)

    def _note_loss(self, table: WatchedTable, loss: GiveUp) -> None:
        expected = loss.check is not None and loss.check.name in self._expected_losses
        if table in self._unseated:
            self._unseated.remove(table)
            self._seats_lost |= not expected
        if table in self._unmoved:
            del self._unmoved[table]
            self._hands_lost |= not expected
            if loss.check is not None:
                self._hands_lost_to[loss.check.name] += 1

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
            actions_held_up=self.stalls + self.in_doubt,
            stood_still_s=self._stood_still_s,
        )


class DeployWatch:
    def __init__(self) -> None:
        self.recovery: RecoveryWatch | None = None
        self.aiming = Aiming()

    @property
    def under_way(self) -> bool:
        """Hurried tables do not play at the scenario's pace, so the aiming is part of the deploy."""
        return self.recovery is not None or self.aiming.gathering
