"""Keeps what is worth telling of a table, across the segments of its history, and makes a story of it.

Actions and views are too many to keep twice. They are read from the history when a story is asked for.
"""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from botclients.rooms import Room, RoomSettings
from botclients.signalr import EndReason
from botclients.signalr.records import DECODE_ERRORS
from harness.engine.story_events import Kept, KeptEvents
from harness.engine.story_play import LONGEST_WORDS, bounded, play_events, settle_open_actions, told_options
from harness.engine.walker.calls import ON_A_ROOM
from harness.engine.walker.writer import WalkWriter
from harness.formats import script, story
from harness.formats.story import AnyEvent, DeployStage, Outcome, SocketChange
from harness.judge import observations as seen
from harness.judge.observations import WALKER_ROLES, Carrier, Role
from harness.scenario import TableKind

EVENTS_OF_A_TABLE = 160
EVENTS_OF_A_WALK = 4000  # it has many rooms, and a story tells of one
TOLD_EVENTS = 200
TOLD_AFTER = 16
TOLD_FROM_ELSEWHERE = 10  # a call about another room is told only if it is among the last events
MOST_PEOPLE = 64
MOST_ROOMS = 64
REMEMBERED_CONNECTIONS = 16
# Connections hear the same pushes at different times, and a slow one may be this many behind.
RECENT_ROOMS = 6

_OUR_ENDS = (EndReason.CLOSED, EndReason.ABANDONED)
_decode_room_push = msgspec.json.Decoder(tuple[Room]).decode


@dataclass
class Telling:
    """A story whose events are still the keeper's own, so that a call which is open gets its outcome."""

    at: float  # of the violation
    found_at: float  # later, if the room model had to wait for more
    room_id: str | None
    taken: int  # the events that the keeper had taken by then
    told: story.Story

    def finished(self) -> story.Story:
        def timed(events: list[AnyEvent]) -> list[AnyEvent]:
            return [
                replace(it, at_s=round(it.at_s - self.at, 6)) for it in sorted(events, key=lambda it: it.at_s)
            ]

        return replace(self.told, events=timed(self.told.events), afterwards=timed(self.told.afterwards))


class _RoomNotes:
    __slots__ = ("about", "heard", "last", "seats")

    def __init__(self, about: story.StoryRoom) -> None:
        self.about = about
        self.seats: dict[int, int] = {}  # by person
        self.last: story.RoomShown | None = None
        self.heard: list[tuple[int, tuple[int, ...]]] = []  # a push's hash, and the connections past it


class StoryKeeper:
    """Its events have the engine's times until they are told."""

    __slots__ = (
        *("_behaviour", "_calls", "_connections", "_deploy", "_events", "_numbers", "_people", "_rooms"),
        *("_accounts", "_restricted"),
        *("_removed", "_taken", "on_event", "walk", "place", "steps", "table", "writer"),
    )

    def __init__(self, deploy: seen.DeployBegan | None = None) -> None:
        """`deploy` is the latest that began before the table did."""
        self.walk = False
        # These are for acting the story out again.
        self.place: Callable[[], story.Place | None] = lambda: None
        self.table: tuple[TableKind, tuple[float, float]] | None = None  # with its thinking time
        self.writer: WalkWriter | None = None
        self.steps: Callable[[str | None, float], list[script.AnyStep] | None] = lambda room, until: None
        self.on_event: Callable[[AnyEvent], None] = lambda event: None
        self._events = KeptEvents(EVENTS_OF_A_TABLE)
        self._taken = 0
        self._people: dict[int, story.Person] = {}
        self._numbers: dict[str, int] = {}  # by profile
        self._connections: dict[int, tuple[int, Role]] = {}
        self._removed: list[int] = []
        self._accounts: tuple[str, ...] = ()
        self._restricted: tuple[str, ...] = ()  # the children whose switch is off
        self._calls: dict[int, story.Called] = {}  # the open ones
        self._rooms: dict[str, _RoomNotes] = {}
        self._behaviour: story.Behaved | None = None
        self._deploy = deploy

    def take(self, it: seen.Observation) -> None:
        if (handler := _HANDLERS.get(type(it))) is not None:
            handler(self, it)

    def events_until(self, at: float) -> list[AnyEvent]:
        return [event for _, event in self._events.all() if event.at_s <= at]

    def tell(
        self,
        at: float,
        found_at: float,
        room_id: str | None,
        profile: str | None,
        play: Iterable[seen.Observation],
    ) -> Telling:
        """`play` is the latest stretch of the history, and `profile` the one that the violation names."""
        kept = self._events.all()
        # A behaviour stays as it was at the violation, which may be what makes it end undone.
        events = [
            replace(it) if it is self._behaviour else it for it in self._events_about(kept, room_id, at)
        ]
        left_out = max(0, len(events) - TOLD_EVENTS) + self._taken - len(kept)
        notes = self._rooms.get(room_id or "")
        seats = notes.seats if notes else {}
        told = story.Story(
            room=notes.about if notes else story.StoryRoom(room_id) if room_id else None,
            walk=self.walk,
            people=[replace(it, seat=seats.get(number)) for number, it in self._people.items()],
            who=self._numbers.get(profile or ""),
            events=[*events[-TOLD_EVENTS:], *self._play(play, room_id)],
            left_out=left_out,
        )
        return Telling(at, found_at, room_id, self._taken, told)

    def go_on(self, telling: Telling, play: list[seen.Observation]) -> None:
        """Adds what came straight after the violation, unless so much has come that it is gone."""
        since, after = self._taken - telling.taken, list[AnyEvent]()
        if since and since <= len(kept := self._events.all()):
            for room, event in kept[-since:]:
                if self._is_about(telling.room_id, room, event):
                    after.append(event)
        if play and play[0].at <= telling.found_at:
            later = [it for it in play if it.at > telling.found_at]
            # Past the observations that are read, the story would seem to have had no more moves.
            until = later[TOLD_AFTER].at if len(later) > TOLD_AFTER else math.inf
            after = [
                it for it in [*after, *self._play(later[:TOLD_AFTER], telling.room_id)] if it.at_s < until
            ]
            settle_open_actions(telling.told.events, [it for it in play if it.at >= telling.found_at])
        telling.told.afterwards = sorted(after, key=lambda it: it.at_s)[:TOLD_AFTER]

    def _play(self, play: Iterable[seen.Observation], room_id: str | None) -> list[AnyEvent]:
        people = {connection: who for connection, (who, _) in self._connections.items()}
        return play_events(play, people, room_id, self.walk)

    def _is_about(self, room_id: str | None, its_room: str | None, event: AnyEvent) -> bool:
        return its_room == room_id or (
            its_room is None and not (self.walk and isinstance(event, story.Called))
        )

    def _events_about(self, kept: list[Kept], room_id: str | None, at: float) -> list[AnyEvent]:
        """Of a walker's people, it tells only of those who had to do with the room."""
        people = {it.who for room, it in kept if room == room_id and isinstance(it, story.Called)}
        events, before = list[AnyEvent](), sum(it.at_s <= at for _, it in kept)
        for place, (room, event) in enumerate(kept):
            if (
                self.walk
                and room_id
                and isinstance(event, story.Socket | story.Called)
                and event.who not in people
                and not _changes_a_profile(event)
            ):
                continue
            if self._is_about(room_id, room, event):
                events.append(event)
            elif isinstance(event, story.Called) and (
                0 < before - place <= TOLD_FROM_ELSEWHERE
                or event.name == "delete_profile"
                or _changes_a_profile(event)
            ):
                events.append(replace(event, elsewhere=room is not None))
        return events

    def _add(self, event: AnyEvent, room_id: str | None = None) -> None:
        self._events.add(room_id, event)
        self._taken += 1
        self.on_event(event)

    def _person(self, profile: str, role: Role) -> int:
        """Past the limit, which only an endless room reaches, the oldest number goes to the newcomer."""
        if (number := self._numbers.get(profile)) is None:
            number = len(self._people)
            if number >= MOST_PEOPLE:
                number = self._numbers.pop(next(iter(self._numbers)))
            self._people[number] = story.Person(profile, role.value)
        # The order of this dictionary is that of the latest use.
        self._numbers.pop(profile, None)
        self._numbers[profile] = number
        return number

    def _room(self, room_id: str) -> _RoomNotes:
        if room_id not in self._rooms:
            if len(self._rooms) >= MOST_ROOMS:
                del self._rooms[next(iter(self._rooms))]
            self._rooms[room_id] = _RoomNotes(story.StoryRoom(room_id[:LONGEST_WORDS]))
        return self._rooms[room_id]

    def _bot_assigned(self, it: seen.BotAssigned) -> None:
        self._person(it.profile, it.role)
        if it.role in WALKER_ROLES and not self.walk:
            self.walk = True
            self._events.keep(EVENTS_OF_A_WALK)

    def _in_account(self, it: seen.ProfileInAccount) -> None:
        self._accounts += () if it.account in self._accounts else (it.account,)
        person = self._people[self._person(it.profile, Role.PLAYER)]
        person.account, person.age_band = 1 + self._accounts.index(it.account), it.age_band
        self._switch(it.profile, it.play_with_others)

    def _switch(self, profile: str, on: bool) -> None:
        self._restricted = (*(it for it in self._restricted if it != profile), *[profile] * (not on))

    def _client_added(self, it: seen.ClientAdded) -> None:
        self._connections[it.connection] = self._person(it.profile, it.role), it.role

    def _call_sent(self, it: seen.CallSent) -> None:
        call = it.call
        event = self._calls[call.number] = story.Called(
            at_s=it.at,
            who=self._person(call.profile, call.role or Role.PLAYER),
            connection=call.connection,
            name=call.name,
            arguments=[bounded(argument) for argument in call.arguments],
            role=call.role and call.role.value,
            repeated=call.repeated,
            restricted=call.profile in self._restricted,
        )
        about = call.arguments[0] if call.name in ON_A_ROOM and call.arguments else None
        self._add(event, about if isinstance(about, str) else None)

    def _call_ended(self, it: seen.OnCall) -> None:
        if (event := self._calls.pop(it.call.number, None)) is None:
            return
        event.took_s = round(it.at - event.at_s, 6)
        match it:
            case seen.CallAnswered():
                event.outcome = Outcome.ANSWERED
                if event.name in ("create_room", "room_by_code"):
                    self._note_room_of(event, it)
                elif event.name == "change_profile" and "play_with_others" in it.call.arguments[-1]:
                    self._switch(it.call.arguments[0], it.call.arguments[-1]["play_with_others"])
            case seen.CallRefused():
                event.outcome, event.code, event.status = Outcome.REFUSED, it.code[:LONGEST_WORDS], it.status
            case seen.CallFailed():
                event.outcome, event.status = Outcome.FAILED, it.failure.status
                event.words = it.failure.words[:LONGEST_WORDS]
            case _:
                event.outcome = Outcome.DROPPED

    def _note_room_of(self, event: story.Called, it: seen.CallAnswered) -> None:
        """Only their answers say which room these calls were about."""
        with suppress(*DECODE_ERRORS):
            room = msgspec.json.decode(it.body, type=Room)
            for place, (_, kept) in enumerate(self._events.unpacked):
                if kept is event:
                    self._events.unpacked[place] = room.id, event
            if event.name == "create_room":
                notes = self._room(room.id)
                notes.about.code, notes.about.opened_by = room.code[:LONGEST_WORDS], event.who
                notes.seats[event.who] = 0
                notes.about.settings = msgspec.convert(it.call.arguments[-1], RoomSettings)

    def _socket(self, it: seen.OnConnection, change: SocketChange, **details: Any) -> None:
        if (known := self._connections.get(it.connection)) is not None:
            who, role = known
            if change is SocketChange.OPENED:
                details["role"] = role.value
            self._add(story.Socket(at_s=it.at, who=who, connection=it.connection, change=change, **details))

    def _entered(self, it: seen.Entered) -> None:
        viewless = it.room.status == "playing" and not it.got_view
        self._socket(it, SocketChange.ENTERED_WITHOUT_VIEW if viewless else SocketChange.ENTERED)

    def _ended(self, it: seen.ConnectionEnded) -> None:
        ours = it.reason in _OUR_ENDS
        words = None if ours else it.detail[:LONGEST_WORDS]
        self._socket(it, SocketChange.ENDED, by_us=ours, detail=it.reason.value, words=words)

    def _client_removed(self, it: seen.ClientRemoved) -> None:
        # It is remembered for a while, since its actions and views are told later.
        self._removed.append(it.connection)
        if len(self._removed) > REMEMBERED_CONNECTIONS:
            self._connections.pop(self._removed.pop(0), None)
        # A seat that is closed says no more, so its end is told here.
        if (known := self._connections.get(it.connection)) and known[1] in (Role.PLAYER, Role.SECOND_SCREEN):
            self._socket(it, SocketChange.ENDED, by_us=True, detail=EndReason.CLOSED.value)

    def _behaviour_began(self, it: seen.BehaviourBegan) -> None:
        who = self._numbers.get(it.profile or "")
        self._behaviour = story.Behaved(
            at_s=it.at, name=it.name, who=who, moment=it.moment, seed=it.seed, place=self.place()
        )
        self._add(self._behaviour)

    def _behaviour_ended(self, it: seen.BehaviourEnded) -> None:
        if (event := self._behaviour) is not None:
            event.took_s, event.done, self._behaviour = round(it.at - event.at_s, 6), it.done, None

    def _deployed(self, it: seen.Observation, stage: DeployStage) -> None:
        if isinstance(it, seen.DeployBegan):
            self._deploy = it
        if (began := self._deploy) is not None:
            event = story.Deployed(at_s=it.at, stage=stage, how=began.kind, service=began.service)
            self._add(replace(event, hold_s=began.hold_s, aimed=began.aimed, place=self.place()))
            if self.writer is not None and stage is DeployStage.BEGAN:
                self.writer.note_deploy(
                    script.Deploy(kind=began.kind, hold_s=began.hold_s, service=began.service)
                )
            elif self.writer is not None and stage is DeployStage.SERVER_BACK:
                self.writer.note_server_back()

    def _received(self, it: seen.Received) -> None:
        if it.carrier is Carrier.PUSH and it.name == "Room" and it.connection is not None:
            with suppress(*DECODE_ERRORS):
                self._room_pushed(seen.RoomPushed(it.at, it.connection, *_decode_room_push(it.raw), it.raw))

    def _room_pushed(self, it: seen.RoomPushed) -> None:
        room, notes, text = it.room, self._room(it.room.id), hash(bytes(it.raw))
        for place, (earlier, heard_by) in enumerate(notes.heard):
            if earlier == text and it.connection not in heard_by:
                notes.heard[place] = earlier, (*heard_by, it.connection)
                return
        # A connection that has heard the latest push is past all the earlier ones.
        latest = [*notes.heard, (text, ())][-RECENT_ROOMS:]
        notes.heard = [(push, by if it.connection in by else (*by, it.connection)) for push, by in latest]
        seats: list[story.SeatShown] = []
        for info in room.seat_list[:16]:
            if (who := self._numbers.get(info.profile_id or "")) is not None:
                notes.seats[who] = len(seats)
            stranger = who is None and info.profile_id is not None
            seats.append(story.SeatShown(who, stranger, info.bot and info.bot[:32], info.connected))
        shown = story.RoomShown(
            at_s=it.at,
            status=room.status[:32],
            hand=room.hand,
            seats=seats,
            host=self._numbers.get(room.host_profile_id),
            watchers=[self._numbers[profile] for profile in room.watchers[:16] if profile in self._numbers],
            locked=room.locked,
            options=told_options(msgspec.json.encode(room.options)),
            scores=room.scores[:16],
            entry=room.entry[:32],
        )
        if (last := notes.last) is None or replace(last, at_s=it.at) != shown:
            notes.last = shown
            self._add(shown, room.id)


def _changes_a_profile(event: AnyEvent) -> bool:
    """A parent does that from outside the child's room."""
    return isinstance(event, story.Called) and event.name == "change_profile"


_HANDLERS: dict[type, Callable[[StoryKeeper, Any], None]] = {
    seen.BotAssigned: StoryKeeper._bot_assigned,
    seen.ProfileInAccount: StoryKeeper._in_account,
    seen.ClientAdded: StoryKeeper._client_added,
    seen.ClientRemoved: StoryKeeper._client_removed,
    seen.CallSent: StoryKeeper._call_sent,
    **dict.fromkeys(
        (seen.CallAnswered, seen.CallRefused, seen.CallFailed, seen.CallDropped), StoryKeeper._call_ended
    ),
    seen.Connected: lambda keeper, it: keeper._socket(it, SocketChange.OPENED),
    seen.Entered: StoryKeeper._entered,
    seen.NotLetIn: lambda keeper, it: keeper._socket(it, SocketChange.NOT_LET_IN),
    seen.SocketLost: lambda keeper, it: keeper._socket(it, SocketChange.CUT, by_us=it.by_us),
    seen.Resumed: lambda keeper, it: keeper._socket(it, SocketChange.RESUMED),
    seen.ConnectionEnded: StoryKeeper._ended,
    seen.LinkChanged: lambda keeper, it: keeper._socket(
        it, SocketChange.LINK, by_us=True, detail=it.link.value
    ),
    seen.ConnectionFailed: lambda keeper, it: keeper._socket(
        it, SocketChange.FAILED, words=it.failure.words[:LONGEST_WORDS]
    ),
    seen.BehaviourBegan: StoryKeeper._behaviour_began,
    seen.BehaviourEnded: StoryKeeper._behaviour_ended,
    seen.DeployBegan: lambda keeper, it: keeper._deployed(it, DeployStage.BEGAN),
    seen.ServerReturned: lambda keeper, it: keeper._deployed(it, DeployStage.SERVER_BACK),
    seen.SeatsReturned: lambda keeper, it: keeper._deployed(it, DeployStage.SEATS_BACK),
    seen.LoopPaused: lambda keeper, it: keeper._add(story.Paused(at_s=it.at, seconds=round(it.seconds, 4))),
    seen.RoomPushed: StoryKeeper._room_pushed,
    seen.Received: StoryKeeper._received,
}
