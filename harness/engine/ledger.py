"""Collects what the checks find, and turns violations into evidence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from botclients.game import Game
from harness.base.meter import DERIVED_OPERATIONS, LONGEST_LABEL, MOST_LABELS, Family, Meter
from harness.checks.catalog import Check
from harness.checks.record import Breach, TableRecord
from harness.formats.messages import Evidence, Message

EVIDENCE_PER_CHECK = 5
LONGEST_TEXT = 2000
LARGEST_VALUE_BYTES = 8000
LARGEST_REPLAY_BYTES = 64_000
MOST_REMARKS = 20
_ON_EVERY_CALL = (Check.CONTRACT, Check.SERVER_ERRORS, Check.ANSWERS_IN_TIME)


class Ledger:
    """An engine's findings since its last batch."""

    def __init__(self, meter: Meter, game: Game, engine: int, clock: Callable[[], float]) -> None:
        self.meter = meter
        self.game = game
        self.clock = clock
        self.server_version: str | None = None
        self.checked: defaultdict[Check, int] = defaultdict(int)
        self.evidence: list[Evidence] = []
        self.refusal_examples: list[tuple[str, str, str]] = []
        self.misgivings: list[str] = []
        self.losses: list[str] = []
        self._engine = engine
        self._evidence_kept: Counter[Check] = Counter()
        self._refusals_met: set[tuple[Family, str]] = set()

    def flush_counts(self) -> None:
        latencies = self.meter.latencies
        if calls := sum(latencies[name].count for name in latencies.keys() - DERIVED_OPERATIONS):
            for check in _ON_EVERY_CALL:
                self.checked[check] += calls
        for check, times in self.checked.items():
            self.meter.count(Family.CHECKED, check.value, times)
        self.checked.clear()

    def remark(self, remarks: list[str], text: str) -> None:
        if text not in remarks and len(remarks) < MOST_REMARKS:
            remarks.append(text[:LONGEST_TEXT])

    def refused(self, cause: Family, code: str, words: str) -> None:
        code = code[:LONGEST_LABEL]
        self.meter.count(cause, code)
        if (cause, code) not in self._refusals_met and len(self._refusals_met) < 3 * MOST_LABELS:
            self._refusals_met.add((cause, code))
            self.refusal_examples.append((cause.value, code, words[:LONGEST_TEXT]))

    def next_evidence_id(self, check: Check) -> str | None:
        self._evidence_kept[check] += 1
        number = self._evidence_kept[check]
        return f"{check.value}-{self._engine}-{number}" if number <= EVIDENCE_PER_CHECK else None


class TableFindings:
    """The findings of one table, or of a lobby watcher, who has no record."""

    __slots__ = ("_checked", "_ledger", "awaiting_replay", "record")

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._checked = ledger.checked
        self.record: TableRecord | None = None
        self.awaiting_replay: list[Evidence] = []

    def ran(self, check: Check) -> None:
        self._checked[check] += 1

    def refused(self, cause: Family, code: str, words: str) -> None:
        self._ledger.refused(cause, code, words)

    def require(self, holds: bool, check: Check, problem: str, expected: object, seen: object) -> bool:
        self.ran(check)
        if not holds:
            self.broke(Breach(check, problem, expected, seen))
        return holds

    def broke(self, breach: Breach) -> None:
        ledger = self._ledger
        room = self.record.room if self.record else None
        if breach.of_rules and room is not None and room.game_version not in ledger.game.versions:
            ledger.remark(
                ledger.misgivings,
                f"the server disagrees with our referee ({breach.check}), but it plays {ledger.game.id} "
                f"{room.game_version[:LONGEST_LABEL]} and the referee knows {ledger.game.versions[-1]}",
            )
            return
        ledger.meter.count(Family.VIOLATIONS, breach.check.value)
        if (evidence_id := ledger.next_evidence_id(breach.check)) is not None:
            evidence = self._gather(evidence_id, breach)
            ledger.evidence.append(evidence)
            if evidence.hand:
                self.awaiting_replay.append(evidence)

    def attach_replay(self, hand: int, replay: Mapping[str, Any] | None) -> None:
        for evidence in [it for it in self.awaiting_replay if it.hand == hand]:
            self.awaiting_replay.remove(evidence)
            if replay is not None and len(msgspec.json.encode(replay)) <= LARGEST_REPLAY_BYTES:
                self._ledger.evidence.append(msgspec.structs.replace(evidence, replay=dict(replay)))

    def _gather(self, evidence_id: str, breach: Breach) -> Evidence:
        record, at = self.record, breach.viewpoint
        room = record.room if record else None
        return Evidence(
            id=evidence_id,
            check=breach.check.value,
            message=breach.message[:LONGEST_TEXT],
            time=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            room=room.id if room else None,
            hand=breach.hand or (record.position[0] if record else None) or None,
            move=breach.move if breach.move is None or 0 <= breach.move < 2**31 else None,
            profile_id=at.profile_id if at else None,
            connection_id=at.connection_id if at else None,
            trace_id=breach.trace_id,
            server_version=self._ledger.server_version,
            game=self._ledger.game.id,
            game_version=room.game_version if room else None,
            expected=_plain(breach.expected),
            seen=_plain(breach.seen),
            messages=self._messages(record) if record else [],
        )

    def _messages(self, record: TableRecord) -> list[Message]:
        now = self._ledger.clock()
        seats = {info.profile_id: info.seat for info in record.room.seat_list} if record.room else {}
        return [
            Message(
                at_s=round(at - now, 4),
                seat=seats.get(profile),
                direction="sent" if kind == "Act" else "received",
                text=f"{kind} {msgspec.json.encode(body)[:LONGEST_TEXT].decode(errors='replace')}",
            )
            for at, profile, kind, body in record.messages
        ]


def _plain(value: object) -> Any:
    text = msgspec.json.encode(value, enc_hook=repr)
    if len(text) > LARGEST_VALUE_BYTES:
        return text[:LARGEST_VALUE_BYTES].decode(errors="replace")
    return msgspec.json.decode(text)
