"""Follows the rooms of one table or walker: it writes each observation into the log, and judges the log."""

from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct

from botclients.rooms import ClosedPush, ContractMismatch, PushDecoder, ReactionPush, Room, ViewPush
from botclients.rooms.pushes import LobbyChangedPush, RoomPush
from harness.judge import observations as seen
from harness.judge.observations import Carrier, Link
from harness.judge.room import accounts, details, hands, lines, reading, reads
from harness.judge.room.blame import Problem, Subject, blame
from harness.judge.room.delivery import LOBBY_CHANGED
from harness.judge.room.details import Series
from harness.judge.room.faults import WORDS, Fault
from harness.judge.room.hands import HandShown
from harness.judge.room.lines import CLAIMS, Connection
from harness.judge.room.log import Heard, Log, Op, Person
from harness.judge.room.possibilities import advance
from harness.judge.room.search import CALLS, DEPLOY, Outcome, Position, event_at
from harness.judge.room.shown import (
    ACCEPTED,
    ClosedShown,
    Push,
    ReactionShown,
    Refusal,
    ReplayShown,
    RoomShown,
    ViewShown,
    room_shown,
)
from harness.judge.room.state import BETWEEN, PLAYING
from harness.judge.room.step import Rules
from harness.judge.room.timers import to_be_pushed

# However often a call was tried, two runs of it show all that more could.
MOST_TRIES_IN_DOUBT = 2
KEPT_PICTURES = 8
_DEPLOY_KEY = 0  # no call has this number


class Known(Struct, gc=False):
    """One of our rooms."""

    public: bool  # now or before
    series: Series
    hands: dict[int, HandShown] = {}  # by line
    dealt_under: dict[int, str] = {}  # the options of its latest hand, by the hand's number


class RoomNotes(Struct):
    walker: bool = False
    stopped: bool = False
    log: Log = msgspec.field(default_factory=Log)
    positions: list[Position] = msgspec.field(default_factory=lambda: [Position()])
    connections: dict[int, Connection] = {}
    rooms: dict[str, Known] = {}
    numbers: int = 0  # the last that was given to a line or a doubt
    tries_in_doubt: dict[int, int] = {}  # by call
    deleting: frozenset[str] = frozenset()  # profiles that may be deleted, of which a replay may keep less
    stranger: bool = False  # somebody else has taken a seat in a public room
    counted: dict[Fault, int] = {}  # of the times that each was met


class Verdict(NamedTuple):
    explained: list[Op | Heard]
    problem: Problem | None = None  # with `undecided`, what is wrong unless more is heard
    stuck_at: float | None = None
    undecided: bool = False
    exhausted: bool = False
    room: str | None = None  # that of the event at which it is stuck


class FaultFound(NamedTuple):
    problem: Problem
    room: str | None
    at: float | None


class RoomModel:
    def __init__(self, notes: RoomNotes, rules: Rules, decoder: PushDecoder) -> None:
        self.notes = notes
        self.problems: list[Problem] = []  # those that need no search
        self.faults: list[FaultFound] = []  # the known ones, after which it goes on
        self._forgiven = False
        self._rules = rules
        self._decoder = decoder
        # Every connection is sent the same bytes, so each Room is read once.
        self._pictures: dict[bytes, RoomShown] = {}

    @property
    def is_idle(self) -> bool:
        return self.notes.positions[-1].next == self.notes.log.end

    def judge(self, complete: bool = False) -> Verdict:
        """`complete` says that all that the server has sent so far has been heard."""
        log, positions = self.notes.log, self.notes.positions
        start = positions[-1].next
        if _DEPLOY_KEY in log.open or start == log.end:
            return Verdict([])
        self._pictures.clear()
        events = log.events[start - log.first :]
        outcome = self._advance(complete)
        explained = events[: outcome.furthest.next - start]
        if outcome.furthest.next == log.end:
            return Verdict(explained)
        pending = to_be_pushed(outcome.furthest.world, self._rules, log)
        problem = None if outcome.undecided or outcome.exhausted else blame(log, outcome, pending)
        if problem is not None and problem.subject is not Subject.LOBBY and outcome.lacks_lobby_push:
            problem = Problem(Subject.LOBBY, f"a change of this room came with no {LOBBY_CHANGED} push")
        stuck = event_at(log, outcome.furthest)
        return Verdict(explained, problem, stuck.at, outcome.undecided, outcome.exhausted, stuck.room)

    def _advance(self, complete: bool) -> Outcome:
        """Where a right server cannot have given an event, it takes on the known fault that can."""
        log, positions = self.notes.log, self.notes.positions
        while fault := (outcome := advance(log, positions, self._rules, complete)).fault:
            problem = blame(log, outcome)
            problem = problem._replace(
                subject=fault, message=f"{WORDS[fault]}: {problem.message}", of_rules=False
            )
            event = event_at(log, outcome.furthest)
            self.faults.append(FaultFound(problem, event.room, event.at))
            log.faults |= {fault}
        return outcome

    def take(self, it: seen.Observation, loading: bool = False) -> bool:
        """`loading` says that a restarted server may lack rooms. Returns whether that forgave an answer."""
        notes, log, self._forgiven = self.notes, self.notes.log, False
        if isinstance(it, seen.DeployBegan):
            log.open.setdefault(_DEPLOY_KEY, Op(DEPLOY, "", it.at, log.end))
            log.loaded.clear()
        if log.accounts and _DEPLOY_KEY in log.open:
            accounts.follow_deploy(log.accounts, log.open[_DEPLOY_KEY], it)
        if isinstance(it, seen.Received):
            self._take_push(it)
        elif isinstance(it, seen.OnConnection):
            self._take_on_connection(it, loading)
        elif isinstance(it, seen.OnCall):
            self._take_call(it, loading)
        elif isinstance(it, seen.BotAssigned):
            log.people[it.profile] = Person(it.name, it.avatar)
        elif isinstance(it, seen.ProfileInAccount):
            accounts.note_profile(log, it)
        elif isinstance(it, seen.ServerReturned | seen.Finished):
            if (deploy := log.open.pop(_DEPLOY_KEY, None)) is not None:
                self._end(deploy, it.at)
            if isinstance(it, seen.Finished):
                for number in list(notes.connections):
                    self._take_on_connection(seen.ClientRemoved(it.at, number), loading)
                for key in list(log.open):
                    self._doubt(log.open.pop(key), key, loading)
        return self._forgiven

    def _take_on_connection(self, it: seen.OnConnection, loading: bool) -> None:
        notes, log = self.notes, self.notes.log
        if isinstance(it, seen.ClientAdded):
            notes.connections[it.connection] = Connection(it.profile, it.role)
        if (connection := notes.connections.get(it.connection)) is None:
            return
        if isinstance(it, seen.LinkChanged):
            connection.normal = it.link is Link.NORMAL
        elif isinstance(it, seen.ClientRemoved):
            del notes.connections[it.connection]
        elif isinstance(it, seen.Connected):
            notes.numbers += 1
            lines.open_line(log, connection, notes.numbers, it)
            if connection.enters_by_itself:
                lines.await_entry(log, connection, self._table_room, it.at)
        if (line := connection.line) is None:
            return
        match it:
            case seen.RoomPushed():
                # A seat that was pushed no Room stands in the answer of its Enter, with no bytes.
                if (raw := bytes(it.raw)) != b"{}":
                    self._hear(line, it.room.id, self._pushed_room(it.room, raw), it.at)
            case seen.ReactionPushed():
                self._hear(line, self._table_room, ReactionShown(it.seat, it.name), it.at)
            case seen.ClosedPushed():
                self._hear(line, self._table_room, ClosedShown(it.reason), it.at)
            case seen.Entered() if (op := log.open.pop(-line, None)) is not None:
                op.answer = self._shown(it.room, locked=True)
                op.loading, op.viewless = loading, not it.got_view
                self._end(op, it.at)
            case seen.EnteringAgain():
                lines.await_entry(log, connection, self._table_room, it.at)
            case _:
                lines.follow(log.lines[line], connection, it)
                if connection.line is None:
                    self._forget_line(line, loading)

    def _forget_line(self, line: int, loading: bool) -> None:
        for known in self.notes.rooms.values():
            known.hands.pop(line, None)
        if (entering := self.notes.log.open.pop(-line, None)) is not None:
            self._doubt(entering, -line, loading)

    @property
    def _table_room(self) -> str:
        return next(iter(self.notes.rooms), "")

    def _take_push(self, it: seen.Received) -> None:
        """A seat's pushes about its room have observations of their own."""
        connection = self.notes.connections.get(it.connection or 0)
        if it.carrier is not Carrier.PUSH or connection is None:
            return
        if connection.enters_by_itself and it.name != LOBBY_CHANGED:
            return
        try:
            push = self._decoder.decode(it.name, it.raw)
        except ContractMismatch:
            return
        if (line := connection.line) is None:
            return
        rooms, record = self.notes.rooms, self.notes.log.lines[line]
        match push:
            case LobbyChangedPush(game_id) if game_id == self._rules.game.id:
                if record.lobby_changes and record.lobby_changes[-1][1] == record.complete_to:
                    record.lobby_changes.pop()
                record.lobby_changes.append((it.at, record.complete_to))
            case RoomPush(room):
                if room.id in rooms:
                    rooms[room.id].hands[line] = hands.hand_shown(room)
                self._hear(line, room.id, self._pushed_room(room, bytes(it.raw)), it.at)
            case ViewPush():
                self._take_view(line, push, it.at)
            case ReactionPush(room_id, seat, name):
                self._hear(line, room_id, ReactionShown(seat, name), it.at)
            case ClosedPush(room_id, reason):
                self._hear(line, room_id, ClosedShown(reason), it.at)

    def _take_view(self, line: int, push: ViewPush, at: float) -> None:
        game, view, known = self._rules.game, push.view, self.notes.rooms.get(push.room_id)
        options = self._rules.options_text(msgspec.to_builtins(view.options))
        moved = game.move_of(push.events) is not None
        self.notes.log.lines[line].last_view_at = at
        self._hear(line, push.room_id, ViewShown(view.seat, moved, view.over, options), at)
        self.problems += hands.judge_view(game, view)
        if known is None or (hand := known.hands.get(line)) is None:
            return
        if moved:
            self.problems += hands.judge_new_turn(hand, push)
        # A view under other options is wrong in itself, which the search finds.
        if view.over and view.result is not None and known.dealt_under.get(hand.number, options) == options:
            self.problems += details.judge_points(known.series, hand.number, hand.seats, view.result.points)

    def _hear(self, line: int, room: str, push: Push, at: float) -> None:
        log = self.notes.log
        log.events.append(Heard(line, room, push, at, log.lines[line].complete_to))
        self._note_ended_hand(push, at)

    def _note_ended_hand(self, shown: object, at: float) -> None:
        if self._rules.with_hands and type(shown) is RoomShown and shown.status == BETWEEN:
            self.notes.log.shown_ended.setdefault(shown.id, {}).setdefault(shown.hand, at)

    def _pushed_room(self, room: Room, raw: bytes) -> RoomShown:
        if (shown := self._pictures.get(raw)) is None:
            if len(self._pictures) >= KEPT_PICTURES:
                del self._pictures[next(iter(self._pictures))]
            shown = self._pictures[raw] = self._shown(room, locked=True)
        return shown

    def _shown(self, room: Room, locked: bool) -> RoomShown:
        notes = self.notes
        if (known := notes.rooms.get(room.id)) is not None:
            if room.status == PLAYING:
                known.dealt_under = {room.hand: self._rules.options_text(room.options)}
            if notes.log.accounts:
                accounts.note_hand(notes.log.accounts, room)
            if known.public:
                room = self._without_strangers(room)
            self.problems += details.judge_people(room, notes.log.people)
            self.problems += details.judge_scores(room, known.series, locked)
        return room_shown(room, self._rules.options_text(room.options))

    def _without_strangers(self, room: Room) -> Room:
        """A stranger who only watches changes nothing else, so the model can go on."""
        log = self.notes.log
        self.notes.stranger |= any(
            it.name and it.profile_id not in log.people and it.profile_id for it in room.seat_list
        )
        ours = [it for it in room.watchers if it in log.people]
        if ours == room.watchers:
            return room
        log.watched_by_strangers |= {room.id}
        return msgspec.structs.replace(room, watchers=ours)

    def _take_call(self, it: seen.OnCall, loading: bool) -> None:
        notes, log, call = self.notes, self.notes.log, it.call
        connection = notes.connections.get(call.connection or 0)
        if isinstance(it, seen.CallSent):
            if call.name in CALLS and (
                self._rules.with_hands or call.role or call.name not in reading.RECORDS
            ):
                line = connection.line if connection else None
                op = log.open[call.number] = reading.op_of(call, log.end, line, CLAIMS.get(call.role))
                log.people.setdefault(call.profile, Person())
                if op.name == "delete_profile":
                    notes.deleting |= {call.profile}
                if op.arguments.get("is_public") and op.room in notes.rooms:
                    notes.rooms[op.room].public = True
                if op.name == "enter" and op.room in notes.rooms:
                    # Views may come before the Room that answers it, and the last one may be stale.
                    notes.rooms[op.room].hands.pop(line or 0, None)
            return
        if call.number not in log.open:
            return
        op = log.open.pop(call.number)
        if isinstance(it, seen.CallFailed | seen.CallDropped):
            if not (isinstance(it, seen.CallFailed) and it.failure.errno == "ECONNREFUSED"):
                self._doubt(op, call.number, loading)
            return
        if connection is not None:
            lines.note_answer(log, op, connection)
        if not self._concerns_us(op) or (isinstance(it, seen.CallRefused) and it.will_retry):
            return
        notes.tries_in_doubt.pop(call.number, None)
        op.loading = loading
        if isinstance(it, seen.CallRefused):
            op.answer = Refusal(it.status, it.code)
            self._end_unless_loading(op, it.at)
        elif isinstance(it, seen.CallAnswered):
            self._take_answer(op, it.body, it.at)

    def _concerns_us(self, op: Op) -> bool:
        return (
            op.name not in ("watch_lobby", "unwatch_lobby") or op.arguments["game_id"] == self._rules.game.id
        )

    def _take_answer(self, op: Op, body: Raw, at: float) -> None:
        rooms, log = self.notes.rooms, self.notes.log
        if op.name == "invites" and log.accounts and op.profile in log.accounts.members:
            op.answer = reading.invitations_in(body, rooms.__contains__)
            self._end(op, at)
            return
        if (room := reading.room_in(op, body)) is None:
            op.answer = reading.answer_of(op, body, self._rules, rooms.__contains__)
            self._end_unless_loading(op, at)
            known = rooms.get(op.room or "")
            # The replay of a hand that is still played is a fault of access, which the search finds.
            if isinstance(op.answer, ReplayShown) and known and op.arguments["hand"] in known.series.scores:
                people = {
                    id_: it for id_, it in self.notes.log.people.items() if id_ not in self.notes.deleting
                }
                self.problems += hands.judge_replay(self._rules.game, reading.decode(body, dict), people)
            return
        unknown = set(op.arguments.get("options", ())).difference(self._rules.known_options)
        self.problems += details.judge_options(room, unknown)
        if op.name == "create_room":
            self.problems += details.judge_code(room)
            rooms.setdefault(room.id, Known(op.arguments.get("is_public", True), Series()))
        shown = self._shown(room, locked=op.name == "enter")
        if op.name in reading.ROOM_BODIES:
            op.answer = ACCEPTED
            self._end(op, at)
            op = reading.body_reading(op, self.notes.log.end - 1)
        if not op.loading and _DEPLOY_KEY not in log.open:
            log.loaded.add(room.id)
        if log.accounts and op.began > log.accounts.deployed_at:
            log.accounts.shown_at.setdefault(room.id, at)
        op.answer = shown
        self._end(op, at)

    def _end_unless_loading(self, op: Op, at: float) -> None:
        log = self.notes.log
        self._forgiven = log.may_lack(op.room, op) and reading.may_lack_a_room(op)
        if not self._forgiven or (log.accounts and op.name in reads.LISTINGS):
            self._end(op, at)

    def _end(self, op: Op, at: float) -> None:
        op.at = at
        self.notes.log.events.append(op)
        self._note_ended_hand(op.answer, at)

    def _doubt(self, op: Op, key: int, loading: bool) -> None:
        notes = self.notes
        if op.name == "create_room":
            notes.log.unknown_rooms = True
        elif op.name not in reads.CALLS and self._concerns_us(op):
            notes.tries_in_doubt[key] = notes.tries_in_doubt.get(key, 0) + 1
            if notes.tries_in_doubt[key] <= MOST_TRIES_IN_DOUBT:
                notes.numbers += 1
                op.loading, notes.log.doubts[-notes.numbers] = loading, op
            if op.line is not None:
                del notes.tries_in_doubt[key]  # A hub call is tried once.
