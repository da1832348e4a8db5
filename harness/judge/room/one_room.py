"""Searches one room's events alone, which takes far fewer steps than a search of a walker's whole log.

Leaving events out can only make the rest easier to explain. So what one room's own events cannot explain, no
guess about the other rooms can.
"""

import dataclasses
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from harness.judge.room.delivery import UNDECIDED, Undecided
from harness.judge.room.faults import Fault
from harness.judge.room.log import Heard, Log, Op
from harness.judge.room.search import DEPLOY, Outcome, Position, Search, event_at
from harness.judge.room.shown import Listing, RoomShown
from harness.judge.room.step import Rules

_ON_EVERY_ROOM = frozenset({DEPLOY, "delete_profile", "change_profile"})
_ON_THE_LOBBY = frozenset({"watch_lobby", "unwatch_lobby"})


class _Searched(NamedTuple):
    outcome: Outcome
    suspects: set[Fault]  # With any other fault the search would have gone the same way.


@dataclasses.dataclass(frozen=True)
class OneRoom:
    log: Log
    rules: Rules
    complete: bool
    start: Position
    stuck: Position  # where the search of the whole log got to
    # A search holds up the engine, so each room is searched once on a server with no further fault.
    _searched: dict[str, _Searched] = dataclasses.field(default_factory=dict)

    def is_unexplained(self) -> bool:
        """Whether one of the rooms that the event is about cannot have given it."""
        return next(self._unexplained_rooms(), None) is not None

    def unmistakable_fault(self) -> Fault | Undecided | None:
        suspects = {fault for fault, unmistakable in self.log.suspects.items() if unmistakable}
        return self._first_that_explains(suspects, self._from_stuck, self._search_from_stuck)

    def known_fault(self) -> Fault | Undecided | None:
        """For an event that a right server cannot have given. The fault may have begun to act long before."""
        suspects = set(self.log.suspects)
        found = self._first_that_explains(suspects, self._from_stuck, self._search_from_stuck)
        if found is None and suspects - self.log.faults and (room := next(self._unexplained_rooms(), None)):
            return self._first_that_explains(suspects, self._searched[room], partial(self._search, room))
        return found

    def _first_that_explains(
        self, suspects: set[Fault], without: _Searched, search: Callable[[Log], Outcome]
    ) -> Fault | Undecided | None:
        if without.outcome.furthest.next > self.stuck.next:
            return None  # The whole search ran out of steps, and left a right server's way untried.
        undecided = False
        for fault in sorted((suspects & without.suspects) - self.log.faults):
            outcome = search(replace(self.log, faults=self.log.faults | {fault}))
            if outcome.furthest.next > self.stuck.next:
                return fault
            undecided |= outcome.undecided and not without.outcome.undecided
        return UNDECIDED if undecided else None

    def _noting_suspects(self, search: Callable[[Log], Outcome]) -> _Searched:
        log = replace(self.log, suspects={})
        outcome = search(log)
        for fault, unmistakable in log.suspects.items():
            self.log.has(fault, unmistakable)
        return _Searched(outcome, set(log.suspects))

    @cached_property
    def _from_stuck(self) -> _Searched:
        return self._noting_suspects(self._search_from_stuck)

    def _search_from_stuck(self, log: Log) -> Outcome:
        return Search(log, self.rules, self.complete, self.stuck, until=self.stuck.next + 1).run()

    def _unexplained_rooms(self) -> Iterator[str]:
        event = event_at(self.log, self.stuck)
        rooms = [event.room] if event.room is not None else []
        if isinstance(event, Op) and event.name == "room_by_code" and isinstance(event.answer, RoomShown):
            rooms = [event.answer.id]
        if isinstance(event, Op) and isinstance(event.answer, Listing):
            rooms = sorted(
                {it.id for it in self.stuck.world.open_rooms} | {it.id for it in event.answer.rooms}
            )
        for room in rooms:
            if room not in self._searched:
                self._searched[room] = self._noting_suspects(partial(self._search, room))
            it = self._searched[room].outcome
            if it.furthest.next == self.stuck.next and not (it.undecided or it.exhausted):
                yield room

    def lacks_lobby_push(self) -> bool:
        """Whether a missing LobbyChanged is all that is wrong.

        The search may get round one by taking a change for earlier than it was, and is then stuck elsewhere.
        """
        if (room := event_at(self.log, self.stuck).room) is None:
            return False
        return self.is_unexplained() and self._search(room, self.log, False).furthest.next > self.stuck.next

    def _search(self, room: str, whole: Log, with_lobby: bool = True) -> Outcome:
        """It ends once it is past the event at which the whole search is stuck."""
        start, last = self.start, self.stuck.next
        log = replace(whole, events=list(whole.events))
        event = event_at(log, self.stuck)
        if isinstance(event, Op) and isinstance(event.answer, Listing):
            listed = Listing(tuple(it for it in event.answer.rooms if it.id == room))
            log.events[last - log.first] = replace(event, answer=listed)
        names = _ON_EVERY_ROOM | _ON_THE_LOBBY if with_lobby else _ON_EVERY_ROOM

        def matters(it: Op | Heard) -> bool:
            if isinstance(it, Heard) or it.room is not None:
                return it.room == room
            created = it.name == "create_room" and isinstance(it.answer, RoomShown) and it.answer.id == room
            return created or it.name in names

        events = [*enumerate(log.events[start.next - log.first :], start.next), *log.doubts.items()]
        world = replace(
            start.world,
            rooms=tuple(it for it in start.world.rooms if it.id == room),
            lobby_lines=start.world.lobby_lines if with_lobby else (),
        )
        alone = start.after(world, [number for number, it in events if number != last and not matters(it)])
        return Search(log, self.rules, self.complete, alone, until=last + 1).run()
