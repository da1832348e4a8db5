"""Holds the pushes that a step predicts against those that each connection heard."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import islice, product
from typing import NamedTuple

from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.shown import Answer, Push, RoomShown
from harness.judge.room.step import Step

LOBBY_CHANGED = "LobbyChanged"


class Mismatch(NamedTuple):
    """What the model gives, and what was seen in its place. A push has a line, and an answer has none."""

    expected: Answer | Push | str | None
    seen: Answer | Push | None
    line: int | None = None
    late: bool = False  # what was seen is right, and came too late
    matched: int = -1  # how many of the step's pushes to that line were right; -1 for an answer


class Undecided:
    """A connection has not heard a push, and may yet."""


UNDECIDED = Undecided()
Taken = tuple[int, ...]  # the numbers of the events that a step accounts for


class Audience:
    """Which pushes are still to be explained, for each connection and room."""

    def __init__(self, log: Log, complete: bool, start: int) -> None:
        """`complete` says that nothing more will be heard of what has happened so far."""
        self._log = log
        self._complete = complete
        self._numbers: defaultdict[tuple[int, str], list[int]] = defaultdict(list)
        for number, event in enumerate(log.events[start - log.first :], start):
            if type(event) is Heard:
                self._numbers[event.line, event.room].append(number)

    def unexplained(self, line: int, room: str, start: int, done: Collection[int], most: int) -> list[int]:
        numbers = self._numbers[line, room]
        later = (numbers[it] for it in range(bisect_left(numbers, start), len(numbers)))
        return list(islice((number for number in later if number not in done), most))

    def may_still_hear(self, line: int, sent_by: float) -> bool:
        it = self._log.lines[line]
        return it.ended_at is None and it.complete_to <= sent_by and not self._complete

    def deliver(
        self, step: Step, sent_by: float, start: int, done: Collection[int], moving: Iterable[Op]
    ) -> list[Taken] | Mismatch | Undecided:
        """Every way in which the step's pushes were heard. `moving` are the Enters and Exits under way.

        The platform adds a connection to a room's audience, and takes it out, before it takes the room's
        lock. So one that enters may hear the last of a step's pushes, and one that exits only the first.
        """
        due: defaultdict[tuple[int, str], list[Push]] = defaultdict(list)
        early: defaultdict[tuple[int, str], list[Push]] = defaultdict(list)
        exiting = {(op.line, op.room) for op in moving if op.name == "exit"}
        entering = {(op.line, op.room): op.profile for op in moving if _may_get_in(op)}
        for room, profile, push in step.pushes:
            for entry in room.entries:
                if profile is None or profile == entry.profile:
                    due[entry.line, room.id].append(push)
            for (line, room_id), whose in entering.items():
                outside = room_id == room.id and all(entry.line != line for entry in room.entries)
                if outside and line is not None and profile in (None, whose):
                    early[line, room.id].append(push)
        ways: list[list[Taken]] = []
        undecided = False
        for key, pushes in due.items():
            numbers = self.unexplained(*key, start, done, len(pushes))
            matched, trouble = self._match(key[0], pushes, numbers, sent_by)
            if key in exiting:
                ways.append([tuple(numbers[:count]) for count in range(matched, -1, -1)])
            elif isinstance(trouble, Mismatch):
                return trouble
            else:
                undecided |= trouble is UNDECIDED
                ways.append([tuple(numbers)])
        for key, pushes in early.items():
            numbers = self.unexplained(*key, start, done, len(pushes))
            heard = [self._heard(number).push for number in numbers]
            counts = [count for count in range(1, len(heard) + 1) if heard[:count] == pushes[-count:]]
            ways.append([tuple(numbers[:count]) for count in (0, *counts)])
        if undecided:
            return UNDECIDED  # If the room's own pushes never come, they tell better what is wrong.
        for line in step.world.lobby_lines if step.lobby_changed else ():
            changes = self._log.lines[line].lobby_changes
            if not any(
                at >= step.span.earliest and sent_after <= sent_by for at, sent_after in reversed(changes)
            ):
                if isinstance(
                    trouble := self._unheard(line, LOBBY_CHANGED, sent_by, len(step.pushes)), Mismatch
                ):
                    return trouble
                undecided |= trouble is UNDECIDED
        return UNDECIDED if undecided else [sum(way, ()) for way in product(*ways)]

    def _heard(self, number: int) -> Heard:
        heard = self._log.events[number - self._log.first]
        assert type(heard) is Heard
        return heard

    def _match(
        self, line: int, pushes: list[Push], numbers: list[int], sent_by: float
    ) -> tuple[int, Mismatch | Undecided | None]:
        """How many of the pushes were heard, and what became of the next."""
        for count, push in enumerate(pushes):
            if count == len(numbers):
                return count, self._unheard(line, push, sent_by, count)
            heard = self._heard(numbers[count])
            if heard.push != push:
                return count, Mismatch(push, heard.push, line, matched=count)
            if heard.sent_after > sent_by:
                return count, Mismatch(push, heard.push, line, late=True, matched=count)
        return len(pushes), None

    def _unheard(
        self, line: int, push: Push | str, sent_by: float, matched: int
    ) -> Mismatch | Undecided | None:
        """None if the push may have been lost with its connection."""
        it = self._log.lines[line]
        if self.may_still_hear(line, sent_by):
            return UNDECIDED
        lost = it.ended_at is not None and it.complete_to <= sent_by
        return None if lost else Mismatch(push, None, line, matched=matched)


def _may_get_in(op: Op) -> bool:
    return op.name == "enter" and (op.answer is None or isinstance(op.answer, RoomShown))
