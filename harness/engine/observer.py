"""Joins each table to its judge, and gathers the judges' evidence and histories for the master."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from copy import copy
from functools import partial
from typing import Any

import msgspec

from harness.engine import evidence
from harness.engine.circumstances import CircumstanceCounts, Circumstances
from harness.engine.clock import LoopClock
from harness.engine.story import StoryKeeper, Telling
from harness.formats.causes import Situation
from harness.formats.deals import Deal
from harness.formats.evidence import Evidence, FirstEvidence
from harness.formats.messages import HistoryPart, Plan
from harness.judge import Judge
from harness.judge.excuses import loading_until
from harness.judge.findings import LONGEST_TEXT, Counts, Request, Violation
from harness.judge.history import Found, Recorder
from harness.judge.observations import (
    ActionAnswered,
    ActionSent,
    DeployBegan,
    Finished,
    LoopPaused,
    Observation,
    RoomLoaded,
)
from harness.judge.run.order import playing_since, take_in_order
from harness.judge.state import Disturbances, Setup, TableState

LARGEST_REPLAY_BYTES = 64_000
# Every table is told of rooms that load, so with many tables not each room can be told of.
LOADING_NEWS_S = 1.0
RECENT_EVIDENCE_S = 30.0
MOST_AWAITING_REPLAY = 50
# A story goes on past its violation until either has passed.
SEQUEL_S = 0.5
SEQUEL_OBSERVATIONS = 24


def _playing_since(observer: "Observer") -> float:
    return playing_since(observer.recorder.judge.state)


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
        self.circumstances = CircumstanceCounts()
        self._violations: Counter[str] = Counter()
        self._first: defaultdict[str, FirstEvidence] = defaultdict(FirstEvidence)
        self._oldest: tuple[Observer | None, float] = None, math.inf  # with when its hand was dealt
        self._gathered_at: dict[str, float] = {}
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
        if not self.counts.deals or not self.open:
            return take_in_order(self.counts.deals, ())
        oldest, since = self._oldest
        # Going through thousands of tables shows as loop lag, and the oldest hand stays that until it ends.
        if oldest is None or oldest not in self.open or since == math.inf or _playing_since(oldest) != since:
            oldest = min(self.open, key=_playing_since)
            self._oldest = oldest, _playing_since(oldest)
        return take_in_order(self.counts.deals, [oldest.recorder.judge.state])

    def name_evidence(self, check: str, situation: Situation) -> str | None:
        """None unless it is among the check's first, or the check has had no evidence for a while."""
        self._violations[check] += 1
        now = self.clock.now()
        if not self._first[check].picks(situation) and now - self._gathered_at[check] < RECENT_EVIDENCE_S:
            return None
        self._gathered_at[check] = now
        return f"{check}-{self.plan.index}-{self._violations[check]}"


class Observer:
    """The way to the judge for one table, or for one bot that sits at no table."""

    __slots__ = (
        "_awaiting_sequel",
        "_circumstances",
        "_file",
        "_has_evidence",
        "_numbers",
        "_on_request",
        "_since_violation",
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
        self._circumstances = Circumstances(observers.circumstances)
        self._awaiting_sequel: list[tuple[Evidence, Telling]] = []
        self._since_violation = 0
        self.recorder.tap, self.keeper.on_event = self._tap, self._circumstances.take_event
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
            if self._awaiting_sequel:
                self._tell_sequels()
            self.recorder.close()

    def on_request(self, request: Request) -> None:
        self._on_request(request)

    def on_violation(self, violation: Violation) -> None:
        check = violation.check.name
        self.recorder.note(Found(self.recorder.judge.state.now, check, violation.message[:LONGEST_TEXT]))
        earlier = evidence.earlier_move(violation, self.recorder)
        then = Circumstances.at_time(earlier.at, self.keeper.events_until(earlier.at)) if earlier else None
        state, last = self.recorder.judge.state, self.recorder.last()
        situation = self._circumstances.note_violation(check, state, last, then)
        if (name := self.all.name_evidence(check, situation)) is not None:
            self._has_evidence = True
            gathered, telling = evidence.gather(
                name, violation, self.recorder, self.keeper, self.all.server_version, earlier
            )
            gathered.history, gathered.situation = self._file, situation
            self._send(gathered)
            self._awaiting_sequel.append((gathered, telling))
            if gathered.hand:
                self.awaiting_replay = [*self.awaiting_replay[-MOST_AWAITING_REPLAY:], gathered]

    def attach_replay(self, hand: int, replay: Mapping[str, Any]) -> None:
        for waiting in [it for it in self.awaiting_replay if it.hand == hand]:
            self.awaiting_replay.remove(waiting)
            if len(msgspec.json.encode(replay)) <= LARGEST_REPLAY_BYTES:
                waiting.replay = dict(replay)
                self._send(waiting)

    def _tap(self, seen: Observation) -> None:
        # Nearly all are about actions, which a story reads from the history.
        if type(seen) is not ActionSent:
            if type(seen) is not ActionAnswered:
                self.keeper.take(seen)
            self._circumstances.take(seen)
        if self._awaiting_sequel:
            self._since_violation += 1
            if (
                self._since_violation >= SEQUEL_OBSERVATIONS
                or seen.at - self._awaiting_sequel[0][1].at >= SEQUEL_S
            ):
                self._tell_sequels()

    def _tell_sequels(self) -> None:
        recent = self.recorder.recent()
        for waiting, telling in self._awaiting_sequel:
            self.keeper.go_on(telling, recent)
            waiting.story = telling.finished()
            self._send(waiting)
        self._awaiting_sequel, self._since_violation = [], 0

    def _send(self, gathered: Evidence) -> None:
        """Evidence that has grown is sent again under the same name."""
        if not any(it is gathered for it in self.all.evidence):
            self.all.evidence.append(gathered)

    def _store(self, segment: bytes) -> None:
        self.all.histories.append(HistoryPart(self._file, segment, self._has_evidence))
        self._has_evidence = False
