"""Joins each table to its judge, and gathers the judges' evidence and histories for the master."""

from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import msgspec

from harness.engine import evidence
from harness.engine.clock import LoopClock
from harness.engine.story import StoryKeeper
from harness.formats.deals import Deal
from harness.formats.evidence import EVIDENCE_PER_CHECK, Evidence
from harness.formats.messages import HistoryPart, Plan
from harness.judge import Judge
from harness.judge.excuses import loading_until
from harness.judge.findings import LONGEST_TEXT, Counts, Request, Violation
from harness.judge.history import Found, Recorder
from harness.judge.observations import DeployBegan, Finished, LoopPaused, Observation, RoomLoaded
from harness.judge.run import take_in_order
from harness.judge.state import Disturbances, Setup, TableState

LARGEST_REPLAY_BYTES = 64_000
# Every table is told of rooms that load, so with many tables not each room can be told of.
LOADING_NEWS_S = 1.0


class Observers:
    """All the observers of one engine, and what they have gathered since its last batch."""

    def __init__(self, plan: Plan, setup: Setup, counts: Counts, clock: LoopClock) -> None:
        self.plan = plan
        self.setup = setup
        self.counts = counts
        self.clock = clock
        self.server_version = plan.server_version
        self.disturbances = Disturbances()
        self.latest_deploy: DeployBegan | None = None
        self.open: dict[Observer, None] = {}  # a set that keeps its order
        self.evidence: list[Evidence] = []
        self.histories: list[HistoryPart] = []
        self._evidence_written: Counter[str] = Counter()
        clock.on_long_pause = lambda now, seconds: self.tell_all(LoopPaused(now, seconds))

    def tell_all(self, seen: Observation) -> None:
        self.disturbances.take(seen, self.setup)
        if isinstance(seen, DeployBegan):
            self.latest_deploy = seen
        for observer in self.open:
            observer.observe(seen)

    def note_room_loaded(self) -> None:
        now, it = self.clock.now(), self.disturbances
        if it.seats_returning and now - it.room_loaded_at >= LOADING_NEWS_S:
            self.tell_all(RoomLoaded(now))

    def rooms_may_be_loading(self, at: float) -> bool:
        return at <= loading_until(self.disturbances)

    def take_deals(self) -> list[Deal]:
        return take_in_order(self.counts.deals, (it.recorder.judge.state for it in self.open))

    def name_evidence(self, check: str) -> str | None:
        """None once the check has had its share of files."""
        self._evidence_written[check] += 1
        number = self._evidence_written[check]
        return f"{check}-{self.plan.index}-{number}" if number <= EVIDENCE_PER_CHECK else None


class Observer:
    """The way to the judge for one table, or for one bot that sits at no table."""

    __slots__ = (
        "_file",
        "_has_evidence",
        "_numbers",
        "_on_request",
        "all",
        "awaiting_replay",
        "keeper",
        "recorder",
    )

    def __init__(self, observers: Observers, name: str, on_request: Callable[[Request], None]) -> None:
        self.all = observers
        self.awaiting_replay: list[Evidence] = []
        self._file = f"history/{name}.jsonl.gz"
        self._has_evidence = False
        self._numbers = 0
        self._on_request = on_request
        state = TableState(observers.clock.now(), copy(observers.disturbances))
        judge = Judge(observers.setup, state, observers.counts, self)
        self.recorder = Recorder(judge, self._store, observers.plan.every_history)
        self.keeper = StoryKeeper(observers.latest_deploy)
        self.keeper.place = partial(evidence.place_of, state)
        self.recorder.tap = self.keeper.take
        observers.open[self] = None

    def observe(self, seen: Observation) -> None:
        # A task that is cancelled as its table ends may still say so afterwards.
        if self in self.all.open:
            self.recorder.observe(seen)

    def next_number(self) -> int:
        """For a connection or a call. The first is 1."""
        self._numbers += 1
        return self._numbers

    def has_rejected(self, connection: int) -> bool:
        return self.recorder.judge.state.clients[connection].rejections > 0

    def close(self) -> None:
        if self in self.all.open:
            self.observe(Finished(self.all.clock.now()))
            del self.all.open[self]
            self.recorder.end_segment()

    def on_request(self, request: Request) -> None:
        self._on_request(request)

    def on_violation(self, violation: Violation) -> None:
        check = violation.check.name
        self.recorder.note(Found(self.recorder.judge.state.now, check, violation.message[:LONGEST_TEXT]))
        if (name := self.all.name_evidence(check)) is not None:
            self._has_evidence = True
            gathered = evidence.gather(
                name, violation, self.recorder, self.keeper, self._file, self.all.server_version
            )
            self.all.evidence.append(gathered)
            if gathered.hand:
                self.awaiting_replay.append(gathered)

    def attach_replay(self, hand: int, replay: Mapping[str, Any]) -> None:
        """The evidence is sent again, with the replay, under the same name."""
        for waiting in [it for it in self.awaiting_replay if it.hand == hand]:
            self.awaiting_replay.remove(waiting)
            if len(msgspec.json.encode(replay)) <= LARGEST_REPLAY_BYTES:
                self.all.evidence.append(msgspec.structs.replace(waiting, replay=dict(replay)))

    def _store(self, segment: bytes) -> None:
        self.all.histories.append(HistoryPart(self._file, segment, self._has_evidence))
        self._has_evidence = False
