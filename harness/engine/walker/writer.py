"""Writes down what a walk does, as the steps of a script."""

import math
import re
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from botclients.rooms import Room
from harness.engine.walker.relatives import is_as_at_first
from harness.formats.script import (
    ANSWERED,
    MOST_STEPS,
    AnyStep,
    Await,
    Call,
    Deploy,
    HangUp,
    Pause,
    Play,
    people_in,
)
from harness.scenario import Timers

KEPT_ENTRIES = 10_000
LAST_ENTRIES = 12
SHORTEST_PAUSE_S = 0.25
_SAME_MOMENT_S = 0.002
# These change something that outlasts them, though they name no room.
_LASTING = ("watch_lobby", "unwatch_lobby", "delete_profile", "change_profile")
_DEALING = ("start", "next", "leave")


@dataclass(slots=True, eq=False)
class Entry:
    step: AnyStep
    began: float
    ended: float = math.inf
    status: str | None = None  # of its room or, if it names none, of the room that was named last
    unasked: bool = False  # it is the server's own doing, so the time before it is no pause


def room_of(step: AnyStep) -> int | None:
    return step.room if isinstance(step, Call | Play | Await) else None


class WalkWriter:
    def __init__(self, now: Callable[[], float], timers: Timers) -> None:
        self.entries: deque[Entry] = deque(maxlen=KEPT_ENTRIES)
        self.tells_all = False  # else a story has only what concerns its room
        self.numbers: dict[str, int] = {}  # of the rooms, by id
        self._now, self._timers = now, timers
        self._rooms: dict[int, Room] = {}  # the furthest that each was heard to be
        self._closed: set[int] = set()
        self._latest: dict[int, Entry] = {}  # by room
        self._last_room: int | None = None
        self._deploy: Entry | None = None

    def add(self, step: AnyStep, unasked: bool = False) -> Entry:
        if (number := room_of(step)) is not None:
            self._last_room = number
        room = self._rooms.get(-1 if self._last_room is None else self._last_room)
        status = "closed" if self._last_room in self._closed else room.status if room else None
        before = self.entries[-1] if self.entries else None
        if isinstance(step, Call) and before and isinstance(before.step, Call) and before.ended == math.inf:
            step = replace(step, together=True)
        now = self._now()
        entry = Entry(step, now, math.inf if isinstance(step, Call | Deploy) else now, status, unasked)
        self.entries.append(entry)
        if number is not None:
            self._latest[number] = entry
        elif not isinstance(step, Call):
            self._latest.clear()
        return entry

    def end(self, entry: Entry, answer: str | None = None) -> None:
        entry.ended = self._now()
        if isinstance(entry.step, Call):
            entry.step = replace(entry.step, answer=answer)

    def note_opened(self, entry: Entry, room: Room) -> None:
        assert isinstance(entry.step, Call)
        number = self._last_room = self.numbers.setdefault(room.id, len(self.numbers))
        entry.step, self._rooms[number] = replace(entry.step, room=number), room

    def note_deploy(self, step: Deploy) -> None:
        self._deploy = self.add(step)

    def note_server_back(self) -> None:
        if self._deploy is not None:
            self.end(self._deploy)

    def note_closed(self, room_id: str) -> None:
        if room_id in self.numbers:
            self._closed.add(self.numbers[room_id])

    def look_up(self, code: str) -> tuple[int | None, str]:
        """The room that has this code, and the way in which the code was typed."""
        found = (number for number, it in self._rooms.items() if it.code == code.replace(" ", ""))
        return next(found, None), re.sub(r"\S", "#", code)

    def note_move(self, room_id: str, away: list[int]) -> None:
        """Moves that follow one another are one step."""
        number = self.numbers[room_id]
        latest = self._latest.get(number)
        if latest and isinstance(play := latest.step, Play) and play.moves and play.away == away:
            latest.step, latest.ended = replace(play, moves=play.moves + 1), self._now()
        else:
            self.add(Play(room=number, moves=1, away=away))

    def note_room(self, room: Room, people: Mapping[str, int]) -> None:
        """What the server does by itself becomes a step that waits for it, however long that takes."""
        number = self.numbers.get(room.id)
        if number is None or room.progress() < (before := self._rooms[number]).progress():
            return
        latest = self._latest.get(number)
        step = latest.step if latest else None
        taken_over = {it: people[it] for it in _taken_over(room) if it in people}
        if room.hand > before.hand:
            asked = latest and latest.ended == math.inf and isinstance(step, Call) and step.name in _DEALING
            if before.status == "playing":
                self.add(Play(room=number), unasked=True)
            if not asked:
                self.add(Await(room=number), unasked=True)
        if room.status == "playing":
            for who in [who for it, who in taken_over.items() if it not in _taken_over(before)]:
                self.add(Await(room=number, takeover_of=who), unasked=True)
        elif room.status == "between" and room.progress() > before.progress():
            if latest and isinstance(step, Play) and step.moves:
                latest.step, latest.ended = replace(step, moves=None), self._now()
            else:
                self.add(Play(room=number, away=list(taken_over.values())), unasked=True)
        self._rooms[number] = room

    def steps(self, room_id: str | None, until: float) -> list[AnyStep] | None:
        """Those up to a violation in this room. None if they are too many, or their beginning is lost."""
        entries = [it for it in self.entries if it.began <= until]
        if not self.tells_all and not (entries := _concerning(entries, self._involved(room_id, entries))):
            return None
        steps = list(self._timed(entries, until))
        return steps if len(steps) <= MOST_STEPS else None

    def _involved(self, room_id: str | None, entries: list[Entry]) -> set[int | None]:
        """A list, the limit on hosting and a profile's deletion each depend on every open room."""
        last = entries[-LAST_ENTRIES:]
        if room_id in self.numbers and not any(_is_call(it, "delete_profile") for it in last):
            return {self.numbers[room_id]}
        return ({room_of(it.step) for it in last} | (self._rooms.keys() - self._closed)) - {None}

    def _timed(self, entries: Iterable[Entry], until: float) -> Iterator[AnyStep]:
        """Only the pauses near the end are kept. What came of the earlier ones has steps of its own."""
        longest = self._timers.longest_absence
        owed, free_at, loading = 0.0, math.inf, False
        for entry in entries:
            # A script's deploy ends with the reading of its rooms, however many tries that takes.
            if loading and _is_call(entry, "get_room"):
                free_at = entry.ended
                continue
            loading = isinstance(entry.step, Deploy)
            owed += max(0.0, entry.began - max(free_at, until - 2 * longest))
            if entry.unasked:
                owed = 0.0
            elif owed >= SHORTEST_PAUSE_S:
                yield Pause(seconds=round(min(owed, longest), 2))
                owed = 0.0
            free_at = entry.ended if free_at == math.inf else max(free_at, entry.ended)
            # The answer that came with the violation may be the wrong one.
            blamed = isinstance(entry.step, Call) and entry.ended >= until - _SAME_MOMENT_S
            yield replace(entry.step, answer=None) if blamed else entry.step
        if (owed := owed + until - free_at) >= SHORTEST_PAUSE_S:
            yield Pause(seconds=round(min(owed, longest), 2))


def _taken_over(room: Room) -> list[str]:
    return [it.profile_id for it in room.seat_list if it.profile_id and it.bot]


def _is_call(entry: Entry, *names: str) -> bool:
    return isinstance(entry.step, Call) and entry.step.name in names


def _settings_of_profiles(entries: list[Entry], deployed: bool) -> list[Entry]:
    """The latest change of each setting. One back to what it was at first matters only if a restart can lose
    it, and then so does the change before it.
    """
    changes: dict[object, list[Entry]] = {}
    for entry in entries:
        if isinstance(step := entry.step, Call) and (step.name, step.answer) == ("change_profile", ANSWERED):
            key = step.whom, *step.fields
            there_and_back = [*changes.get(key, [])[:1], entry] if deployed else []
            changes[key] = there_and_back if is_as_at_first(step) else [entry]
    return sorted((it for latest in changes.values() for it in latest), key=lambda it: it.began)


def _concerning(entries: list[Entry], rooms: set[int | None]) -> list[Entry]:
    """What was done in these rooms since their opening, and whatever else can have borne on them."""
    openings = [
        place for place, it in enumerate(entries) if _is_call(it, "create_room") and room_of(it.step) in rooms
    ]
    if len(openings) < len(rooms):
        return []
    start = min(openings, default=max(0, len(entries) - LAST_ENTRIES))
    kept = [it for it in entries[:start] if _is_call(it, "watch_lobby")][-1:]
    lines = {(it.step.who, it.step.line) for it in kept if isinstance(it.step, Call)}
    kept += _settings_of_profiles(entries[:start], any(isinstance(it.step, Deploy) for it in entries[start:]))
    for place, entry in enumerate(entries[start:], start):
        step, recent = entry.step, place >= len(entries) - LAST_ENTRIES
        if isinstance(step, HangUp):
            keep = (step.who, step.line) in lines
            lines.discard((step.who, step.line))
        elif (room := room_of(step)) is not None:
            keep = room in rooms
        else:
            keep = recent or isinstance(step, Deploy) or _is_call(entry, *_LASTING)
        if keep:
            kept.append(entry)
            if isinstance(step, Call):
                lines.add((step.who, step.line))
    return _without_idle_changes(kept)


def _without_idle_changes(entries: list[Entry]) -> list[Entry]:
    """A child's settings bear only on a story that the child is in, and `invites` only on an invitation."""
    steps = [it.step for it in entries if not _is_call(it, "change_profile")]
    people = {who for step in steps for who in people_in(step)}
    bearing: dict[str, Collection[int | None]] = {
        "play_with_others": people,
        "age_band": people,
        "invites": {it.whom for it in steps if isinstance(it, Call)},
    }

    def is_idle(step: AnyStep) -> bool:
        if not isinstance(step, Call) or step.name != "change_profile":
            return False
        return all(step.whom not in bearing[it] for it in step.fields)

    return [it for it in entries[:-1] if not is_idle(it.step)] + entries[-1:]
