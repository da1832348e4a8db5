"""The played part of a run: from the engines' plans to their last batches."""

import math
import queue
import time
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.base.meter import CAUSES, Family
from harness.checks.catalog import WARN_BY_DEFAULT
from harness.formats.messages import Batch, Failed, Finish, Grant, HandsWanted, Notice, Plan, Ready
from harness.formats.summary import Latency
from harness.master.books import Books
from harness.master.deployer import Deployer
from harness.master.fleet import Envelope, Fleet, broadcast
from harness.master.news import News, Progress

STEP_S = 0.1
TICK_S = 1.0
CHECKPOINT_TICKS = 2
# An engine sends a batch four times a second, so one silent for this long is lost.
SILENCE_S = 20.0
CUT_SHORT_S = 15.0
LARGEST_GRANT = 200
LONG_HAND_MOVES = 80
SLOW_MOVE_S = 0.25


class _Milestone(NamedTuple):
    finished: int
    lost: int
    at_s: float


class Performance:
    def __init__(
        self, plan: Plan, fleet: Fleet, books: Books, deployer: Deployer, tell: Callable[[News], None]
    ) -> None:
        self.on_batch: Callable[[Batch], None] = lambda _: None
        self.stop_reason: Callable[[], str | None] = lambda: None
        self._plan, self._fleet, self._books, self._deployer, self._tell = plan, fleet, books, deployer, tell
        self._scenario = plan.scenario
        self._hands_left = plan.scenario.hands or 0
        self._stages = sorted(plan.scenario.stages, key=lambda stage: stage.at)
        self._playing = set(range(fleet.size))  # engines whose last batch is still to come
        self._heard_at: dict[int, float] = {}
        self._halt: str | None = None
        self._stage = "playing"
        self._ticks = 0
        self._last_hand = _Milestone(0, 0, 0.0)

    def prepare(self) -> None:
        """Returns when every engine has its identities, which a rate limit can make slow."""
        for engine in self._playing:
            self._fleet.send(engine, replace(self._plan, index=engine))
        while len(self._heard_at) < self._fleet.size and not self._books.crashed:
            self._listen()
            if reason := self._halt or self.stop_reason():
                if self._books.crashed:
                    return
                raise CannotStart(f"the run did not start: {reason}")
        self._books.start_clock()

    def play(self) -> None:
        books, deployer = self._books, self._deployer
        while not (reason := self._reason_to_halt()) and not self._is_over():
            self._listen()
            self._keep_time()
            assert books.origin is not None
            live = books.tally.tables["playing"] >= max(1, self._fleet.tables_wanted / 2)
            deployer.step(self._share(), live, books.origin)
            while self._stages and self._stages[0].at <= self._share():
                tables = math.ceil(self._stages.pop(0).load * self._scenario.tables)
                if tables != self._fleet.tables_wanted:
                    self._fleet.set_tables(tables, self._scenario.tables)
        self._finish(reason)

    def _reason_to_halt(self) -> str | None:
        if self._deployer.error is not None:
            raise self._deployer.error
        if self._books.disk_failed:
            return "the disk failed"
        return self._halt or self.stop_reason() or self._reason_to_give_up()

    def _reason_to_give_up(self) -> str | None:
        """A broken server must not keep a run going for ever."""
        tally, scenario = self._books.tally, self._scenario
        finished, lost = tally.all.value(Family.HANDS, "finished"), tally.all.value(Family.TABLES, "lost")
        if finished > self._last_hand.finished or self._deployer.busy:
            self._last_hand = _Milestone(finished, lost, self._books.elapsed_s)
        if scenario.endless:
            return None
        if lost - self._last_hand.lost >= 2 * scenario.tables:
            return "every table and its replacement were lost, with no hand finished meanwhile"
        waited = self._books.elapsed_s - self._last_hand.at_s
        patience = self._plan.recovery_s + LONG_HAND_MOVES * (scenario.think[1] + SLOW_MOVE_S)
        broken = tally.all.labels(Family.VIOLATIONS).keys() - {*WARN_BY_DEFAULT, *scenario.allow}
        if (broken or tally.misgivings) and waited > patience:
            return f"it could no longer pass, and no hand had finished for {waited:.0f} s"
        return None

    def _share(self) -> float:
        """How much of the run has passed."""
        scenario, tally = self._scenario, self._books.tally
        dealt = tally.all.value(Family.HANDS, "finished") + tally.tables["playing"] / 2
        return max(
            self._books.elapsed_s / (scenario.duration or math.inf), dealt / (scenario.hands or math.inf)
        )

    def _is_over(self) -> bool:
        books, deployer = self._books, self._deployer
        if deployer.busy:
            return False
        if books.tally.all.value(Family.HANDS, "finished") >= (self._scenario.hands or math.inf):
            return True
        overtime = books.elapsed_s - (self._scenario.duration or math.inf)
        # Deploys that are behind their schedule lengthen the run, for as long as there are hands to meet.
        waits = deployer.planned and (books.tally.tables["playing"] or overtime < self._plan.recovery_s)
        return overtime >= 0 and not (
            waits and overtime < self._plan.recovery_s * (1 + len(deployer.records))
        )

    def _finish(self, reason: str | None) -> None:
        books, self._stage = self._books, "finishing"
        # A run with no end is meant to be stopped.
        if reason is not None and not (self._scenario.endless and reason == self.stop_reason()):
            books.misgivings.append(f"the run was cut short: {reason}")
        self._deployer.call_off(CUT_SHORT_S)
        broadcast(self._fleet, Finish(at_once=reason is not None))
        give_up_at = math.inf if reason is None else time.monotonic() + CUT_SHORT_S
        # Until then, every wait of a table has its own deadline, and a silent engine counts as lost.
        while self._playing and time.monotonic() < give_up_at:
            self._listen()
            self._keep_time()
            if give_up_at == math.inf and (reason := self._reason_to_halt()):
                books.misgivings.append(f"the run was cut short: {reason}")
                broadcast(self._fleet, Finish(at_once=True))
                give_up_at = time.monotonic() + CUT_SHORT_S
        if self._playing:
            books.misgivings.append(f"the last batch of {len(self._playing)} engines never came")
        if self._halt is not None and reason != self._halt:
            books.misgivings.append(self._halt)
        if self._deployer.planned:
            kinds = ", ".join(deploy.kind for deploy in self._deployer.planned)
            books.misgivings.append(f"the run ended before these planned deploys: {kinds}")
        books.stop_clock()
        books.tick(0)

    def _listen(self) -> None:
        try:
            self._hear(self._fleet.inbox.get(timeout=STEP_S))
        except queue.Empty:
            pass
        else:
            if not self._fleet.inbox.empty():  # silence can only be judged once all is read
                return
        for engine in list(self._playing):
            silent = time.monotonic() - self._heard_at.get(engine, math.inf) > SILENCE_S
            if silent or self._fleet.is_missing(engine):
                self._lose(engine, f"worker {engine + 1} or its engine stopped answering")

    def _lose(self, engine: int, reason: str) -> None:
        if engine in self._playing:
            self._playing.remove(engine)
            self._halt = self._halt or reason

    def _hear(self, envelope: Envelope) -> None:
        engine, books = envelope.engine, self._books
        match report := envelope.report:
            case None:
                self._lose(engine, f"the engine of worker {engine + 1} died")
            case Batch():
                self._heard_at[engine] = time.monotonic()
                books.add(envelope, report)
                self.on_batch(report)
                if report.last:
                    if self._stage != "finishing":
                        self._lose(engine, f"the engine of worker {engine + 1} was stopped")
                    self._playing.discard(engine)
            case Ready():
                books.note_ready(report)
            case Notice():
                self._tell(report)
            case HandsWanted():
                self._fleet.send(engine, Grant(self._grant()))
            case Failed(message, None):
                raise CannotStart(message)
            case Failed(message, traceback):
                if not books.crashed:
                    books.crashed, self._halt = True, f"the harness crashed: {message}"
                    with books.writing():
                        books.folder.log("crash.log").write_text(traceback or "", encoding="utf-8")
            case _:
                self._deployer.hear(report)

    def _grant(self) -> int:
        """Ever smaller shares, so that all the engines run out at about the same time."""
        hands = min(self._hands_left, LARGEST_GRANT, max(1, self._hands_left // (4 * self._fleet.size)))
        self._hands_left -= hands
        return hands

    def _keep_time(self) -> None:
        books = self._books
        if books.elapsed_s < (self._ticks + 1) * TICK_S:
            return
        self._ticks = int(books.elapsed_s / TICK_S)
        tick, meter = books.tick(self._fleet.tables_wanted), books.tally.all
        if self._ticks % CHECKPOINT_TICKS == 0 or tick.violations:
            with books.writing():
                books.folder.write_summary(books.summary(), final=False)
        self._tell(
            Progress(
                elapsed_s=tick.at_s,
                share=None if self._scenario.endless else min(1.0, self._share()),
                stage="deploying" if self._deployer.busy else self._stage,
                tables=sum(tick.tables.values()),
                hands=meter.value(Family.HANDS, "finished"),
                actions=meter.value(Family.ACTIONS, "accepted"),
                actions_per_s=tick.accepted / (tick.seconds or TICK_S),
                refused=sum(meter.total(cause) for cause in CAUSES),
                violations=meter.total(Family.VIOLATIONS),
                act=Latency.of(tick.act),
            )
        )
