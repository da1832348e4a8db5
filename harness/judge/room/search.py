"""Looks for an order of calls and timers in which the model explains every event of the log.

A call takes effect at one moment between its sending and its answer, and one in doubt at any later moment or
never. The search takes a step only when the oldest unexplained event needs one, tries the fewest steps
first, and goes back to its other possible states when it is stuck.
"""

import heapq
import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from harness.judge.room import changes, hub, invitations, reads, rest
from harness.judge.room.delivery import Audience, Mismatch, Taken, Undecided
from harness.judge.room.faults import Fault
from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.shown import Value
from harness.judge.room.state import Entry, Span, World
from harness.judge.room.step import Rules, Step, outcomes
from harness.judge.room.timers import Cause, Unasked, unasked
from harness.judge.tolerances import FOLLOW_UP_S

DEPLOY = "deploy"
CALLS = rest.CALLS | reads.CALLS | hub.CALLS
# A search holds up the engine, and a run has many tables and few walkers.
MOST_STEPS = 3_000
MOST_STEPS_WITH_HANDS = 20_000
# Deadlines have far more slack than this, so a state that is only so much later is not tried again.
SAME_TIME_S = 0.25


class Position(Value, frozen=True):
    """A state of the server, and how much of the log led to it."""

    world: World = World()
    next: int = 0  # the oldest event that is not explained
    done: frozenset[int] = frozenset()  # later events that are, and the calls in doubt that have run

    def after(self, world: World, explained: Iterable[int]) -> "Position":
        done, start = set(self.done).union(explained), self.next
        while start in done:
            done.remove(start)
            start += 1
        return Position(world, start, frozenset(done))


class Attempt(NamedTuple):
    """A step that the search could not take."""

    source: Op | Unasked
    mismatch: Mismatch | None  # None for a timer that explains what was seen, but was not due
    depth: int  # the steps taken since the last event that was explained
    number: int = -1  # of a call's event


@dataclass
class Outcome:
    furthest: Position
    undecided: bool = False  # what is still to be answered or heard may explain more
    exhausted: bool = False  # it took too many steps
    fault: Fault | None = None  # the known one that explains the furthest event
    lacks_lobby_push: bool = False  # that is all that is wrong
    attempts: list[Attempt] = field(default_factory=list)  # those made at the furthest event


class Search:
    # Each run sets these afresh.
    _steps: int
    _outcome: Outcome
    _undecided_at: int

    def __init__(
        self, log: Log, rules: Rules, complete: bool, start: Position, until: int | None = None
    ) -> None:
        self._log = log
        self._rules = rules
        self._start = start
        self._audience = Audience(log, complete, start.next)
        # By event: the calls that were under way then, in the order in which they ended.
        self._under_way: defaultdict[int, list[tuple[int, Op]]] = defaultdict(list)
        for number, op in enumerate(log.events[start.next - log.first :], start.next):
            if type(op) is Op:
                for during in range(max(op.after, start.next), number + 1):
                    calls = self._under_way[during]
                    # Nothing that follows a restart makes sense without it, so it is tried first.
                    calls.insert(0 if op.name == DEPLOY else len(calls), (number, op))
        # An open call may be the cause of whatever came after it was sent, so that waits for its answer.
        opened = [op.after for op in log.open.values() if op.name not in reads.CALLS]
        self._horizon = min([*opened, log.end if until is None else until])
        self._most_steps = MOST_STEPS_WITH_HANDS if rules.with_hands else MOST_STEPS
        self._moving: tuple[str, ...] = ("enter", "exit")

    def run(self, is_settled: Callable[[int], bool] | None = None) -> Outcome:
        """It keeps to its first explanation of each event that is settled."""
        start, order = self._start, itertools.count()
        outcome = self._outcome = Outcome(start)
        self._steps, self._undecided_at, seen = 0, -1, {start: start}
        frontier = [(-start.next, 0, next(order), self._successors(start, 0))]
        while frontier and outcome.furthest.next < self._horizon:
            progress, depth, _, successors = frontier[0]
            if -progress < outcome.furthest.next == self._undecided_at:
                break  # Waiting costs less than going back, which can still be done later.
            if self._steps > self._most_steps + outcome.furthest.next - start.next:
                outcome.exhausted = True
                break
            if (position := next(successors, None)) is None:
                heapq.heappop(frontier)
            elif (known := seen.setdefault(position, position)) is position or _is_later(position, known):
                seen[position] = position
                if position.next > outcome.furthest.next:
                    # Another step may explain the first of a call's pushes, and so hide what is wrong.
                    near = [it for it in outcome.attempts if _came_near(it, position)]
                    outcome.furthest, outcome.attempts = position, near
                moved_on = position.next > -progress
                if moved_on and is_settled is not None and is_settled(-progress):
                    while frontier and frontier[0][0] == progress:
                        heapq.heappop(frontier)
                depth = 0 if moved_on else depth + 1
                entry = (-position.next, depth, next(order), self._successors(position, depth))
                heapq.heappush(frontier, entry)
        outcome.undecided = self._undecided_at >= 0 or outcome.furthest.next >= self._horizon
        return outcome

    def run_narrowly(self) -> Outcome:
        """A last try, in which no connection hears a push before its own Enter has run.

        That is rare, and allowing it lets many wrong orders get a long way. A failure proves nothing.
        """
        self._moving, self._most_steps = ("exit",), MOST_STEPS_WITH_HANDS
        return Outcome(self.run().furthest, undecided=True)

    def rooms_concerned(self, number: int) -> set[str | None]:
        """Those of the event, and of the calls under way then. None stands for every room."""
        return {self._log.events[number - self._log.first].room, *(op.room for _, op in self._calls(number))}

    def _calls(self, during: int) -> list[tuple[int, Op]]:
        return [*self._under_way[during], *(it for it in self._log.doubts.items() if it[1].after <= during)]

    def _successors(self, position: Position, depth: int) -> Iterator[Position]:
        now = event_at(self._log, position).at
        assert now is not None
        calls = [it for it in self._calls(position.next) if it[0] not in position.done]
        moving = [op for _, op in calls if op.name in self._moving]
        timers = list(unasked(position.world, self._rules, self._log))
        spare = self._spare_disconnect(position, timers, calls, now)
        if (spare := spare or self._overdue_disconnect(position, timers, calls)) is not None:
            yield from self._unasked(position, spare, now, moving, depth)
            return
        for number, op in calls:
            waits = op.follows >= position.next and op.follows not in position.done
            if op.name == DEPLOY:
                yield from self._deploy(position, number, op, now)
            elif not (waits or any(it.latest < op.began and it.room == op.room for it in timers)):
                attempt, others = Attempt(op, None, depth, number), [it for it in moving if it is not op]
                if (yield from self._call(position, attempt, op, now, others)):
                    return
        # What happens in another room can wait until an event concerns that room.
        rooms = self.rooms_concerned(position.next)
        for timer in timers:
            if timer.room in rooms or None in rooms:
                yield from self._unasked(position, timer, now, moving, depth)

    def _spare_disconnect(
        self, position: Position, timers: list[Unasked], calls: list[tuple[int, Op]], now: float
    ) -> Unasked | None:
        """Of a profile's ended lines in a room, only the one that may be noticed last can show.

        The others go first and in one order, or the search would try every subset of them.
        """
        first: dict[tuple[str, str], Unasked] = {}
        for timer in timers:
            if timer.line is None or (line := self._log.lines[timer.line]).ended_at is None:
                continue
            if (
                timer.earliest <= now
                and (room := position.world.room(timer.room)) is not None
                and Entry(timer.line, line.profile, counted=True) in room.entries
                and all(op.line != timer.line for _, op in calls)
                and not self._audience.unexplained(timer.line, room.id, position.next, position.done, 1)
                and (other := first.setdefault((room.id, line.profile), timer)) is not timer
            ):
                return min(other, timer, key=lambda it: it.latest)
        return None

    def _overdue_disconnect(
        self, position: Position, timers: list[Unasked], calls: list[tuple[int, Op]]
    ) -> Unasked | None:
        """One that pushes nothing, and that every call under way in its room has to wait for.

        It explains no event, so the search would rather take a waiting action's views for a server's move,
        and then give each later action the views of the next.
        """
        lines = self._log.lines
        for timer in timers:
            if timer.line is None or timer.latest == math.inf:
                continue
            began = [op.began for _, op in calls if op.room in (timer.room, None)]
            room, profile = position.world.room(timer.room), lines[timer.line].profile
            if not began or min(began) <= timer.latest or room is None:
                continue
            stays = any(
                it.counted and it.profile == profile and (lines[it.line].ended_at or math.inf) > timer.latest
                for it in room.entries
            )
            silent = stays or Entry(timer.line, profile, counted=False) in room.entries
            if silent and not self._audience.unexplained(
                timer.line, room.id, position.next, position.done, 1
            ):
                return timer
        return None

    def _call(
        self, position: Position, attempt: Attempt, op: Op, now: float, moving: list[Op]
    ) -> Generator[Position, None, bool]:
        """Returns whether no other step is worth trying."""
        effect, span = partial(CALLS[op.name], op=op), Span(op.began, now)
        for step in outcomes(effect, position.world, self._rules, self._log, span):
            self._steps += 1
            if op.answer is not None and step.answer != op.answer:
                self._note(position, attempt._replace(mismatch=Mismatch(step.answer, op.answer)))
            elif step.choices or step.pushes or step.lobby_changed or step.world != position.world:
                sent_by = now + FOLLOW_UP_S if op.at is None else op.at
                ways = self._deliveries(position, step, attempt, sent_by, moving)
                if ways is None and op.answer is not None:
                    return True  # Its pushes are on their way, and a timer might be taken for their cause.
                for taken in ways or ():
                    yield position.after(step.world, (attempt.number, *taken))
            elif op.answer is not None:
                yield position.after(step.world, (attempt.number,))
                # A reading is best taken as soon as it fits. Another call may do more at a later moment.
                return op.name in reads.CALLS
        return False

    def _unasked(
        self, position: Position, timer: Unasked, now: float, moving: list[Op], depth: int
    ) -> Iterator[Position]:
        if timer.line is not None and not self._may_have_ended(position, timer.line, timer.room, now):
            return
        span = Span(timer.earliest, now)
        for step in outcomes(timer.effect, position.world, self._rules, self._log, span):
            self._steps += 1
            sent_by = min(timer.latest, now + FOLLOW_UP_S)
            if timer.earliest <= now:
                for taken in (
                    self._deliveries(position, step, Attempt(timer, None, depth), sent_by, moving) or ()
                ):
                    yield position.after(step.world, taken)
            elif timer.cause in (Cause.TAKEOVER, Cause.COUNTDOWN):
                ways = self._audience.deliver(step, sent_by, position.next, position.done, moving)
                if isinstance(ways, list) and any(position.next in taken for taken in ways):
                    self._note(position, Attempt(timer, None, depth))

    def _may_have_ended(self, position: Position, line: int, room: str, now: float) -> bool:
        if self._audience.unexplained(line, room, position.next, position.done, 1):
            return False
        if self._audience.may_still_hear(line, now):
            self._undecided_at = max(self._undecided_at, position.next)
        return self._log.lines[line].ended_at is not None

    def _deploy(self, position: Position, number: int, op: Op, now: float) -> Iterator[Position]:
        """A deploy may have restarted the server, or only frozen it, or failed."""
        assert op.at is not None
        world = invitations.after_deploy(position.world, op)
        cut_off = all(
            self._log.lines[entry.line].complete_to <= op.at
            and not self._audience.unexplained(entry.line, room.id, position.next, position.done, 1)
            for room in world.open_rooms
            for entry in room.entries
        )
        step = Step(world, self._rules, self._log, Span(op.began, op.at), [])
        if cut_off:
            changes.restart(step)
            # A server that is stopping may let connections in again. Until they are lost, that looks like
            # a restart, so the deploy keeps its own for later.
            lines = self._log.lines
            again = any(op.began <= it.opened_at <= (it.ended_at or -1) <= op.at for it in lines.values())
            # What was sent to the old process and has not run by now never will.
            doubts = self._log.doubts.items()
            lost = [key for key, it in doubts if it.line is not None and lines[it.line].opened_at < op.began]
            yield position.after(step.world, lost if again and number > position.next else (number, *lost))
        if number == position.next:
            step.world = world
            yield position.after(step.world, (number,))

    def _deliveries(
        self, position: Position, step: Step, attempt: Attempt, sent_by: float, moving: list[Op]
    ) -> list[Taken] | None:
        """None if that is not decided yet."""
        ways = self._audience.deliver(step, sent_by, position.next, position.done, moving)
        if isinstance(ways, Undecided):
            self._undecided_at = max(self._undecided_at, position.next)
            return None
        if isinstance(ways, Mismatch):
            self._note(position, attempt._replace(mismatch=ways))
            return []
        return ways

    def _note(self, position: Position, attempt: Attempt) -> None:
        if position.next == self._outcome.furthest.next:
            self._outcome.attempts.append(attempt)


def _is_later(position: Position, known: Position) -> bool:
    times = zip(position.world.latest_times(), known.world.latest_times(), strict=True)
    return any(it > before + SAME_TIME_S for it, before in times)


def _came_near(attempt: Attempt, position: Position) -> bool:
    if attempt.mismatch is None or attempt.mismatch.matched < 1:
        return False
    return attempt.number >= position.next and attempt.number not in position.done


def event_at(log: Log, position: Position) -> Op | Heard:
    return log.events[position.next - log.first]
