"""Written logs for the room model's search, which begin in any state and need no judge.

Line 1 is a connection of `p0`, line 2 of `p1`, and so on; lines 11 and 21 are further ones of `p0`.
"""

from dataclasses import replace as with_fields

from msgspec.structs import replace

from harness.judge.room.log import Heard, Line, Log, Op
from harness.judge.room.search import DEPLOY, Position, Search
from harness.judge.room.shown import ACCEPTED, Count, Settings, Summary
from harness.judge.room.state import BETWEEN, PLAYING, Entry, RoomState, Seat, Span, World
from harness.judge.room.step import Rules
from harness.scenario import Timers
from tests.support.vectors import GAME

# A timer must have been pushed 2 s after it is due.
TABLE = Rules(GAME, Timers(poll=0.5), 2, with_hands=False)
WALKER = with_fields(TABLE, with_hands=True)
OPTIONS = TABLE.options_text(GAME.options({}))
SETTINGS = Settings(True, "named", False, False, "normal", True, 20, True, OPTIONS)
# Most logs have forgotten their beginning.
FIRST = 1000


def owner(line):
    return f"p{(line - 1) % 10}"


def room(*lines, id="a", players=("p0", "p1", None), **fields):
    """`p0` hosts it, and these lines have entered it."""
    seats, entries = tuple(map(Seat, players)), tuple(Entry(it, owner(it), True) for it in lines)
    return replace(
        RoomState(id, "123456", GAME.id, "p0", SETTINGS, seats, Span(0, 0), entries=entries), **fields
    )


def playing(*lines, **fields):
    return room(
        *lines, **{"status": PLAYING, "hand": 1, "hand_seats": (0, 1), "hand_options": OPTIONS} | fields
    )


def counting_down(*lines, since, **fields):
    return playing(*lines, status=BETWEEN, countdown=Span(since, since), **fields)


def with_settings(state, **settings):
    return replace(state, settings=replace(state.settings, **settings))


def with_seat(state, number, **fields):
    return state.with_seat(number, replace(state.seats[number], **fields))


def summary(state):
    """As one of its players is shown it."""
    it, sizes = state.settings, (len(state.players), len(state.seats))
    return Summary(
        state.id, GAME.id, state.status, None, None, *sizes, it.locked, it.turn_seconds, True, True
    )


class Written:
    """Each event comes a second after the last, unless it is given a time."""

    def __init__(self, *rooms, rules=TABLE, first=FIRST, **world):
        self.log, self.rules, self.now = Log(first=first), rules, 100
        self.start = Position(World(rooms, **world), first)
        for number in (*(entry.line for it in rooms for entry in it.entries), *self.start.world.lobby_lines):
            self.line(number)

    def line(self, number, **fields):
        self.log.lines[number] = replace(Line(100 + number, owner(number), 0, False), **fields)
        return self

    def _time(self, at):
        self.now = self.now + 1 if at is None else at
        return self.now

    def _op(self, name, began, by="p0", room="a", line=None, claim=None, follows=None, **arguments):
        after = self.log.first + sum(it.at < began for it in self.log.events)
        op = Op(name, by, began, after, room, arguments, line, claim)
        return op if follows is None else replace(op, follows=follows)

    def hear(self, line, push, at=None, room="a", sent_after=0):
        self.log.events.append(Heard(line, room, push, self._time(at), sent_after))
        return self

    def call(self, name, answer=ACCEPTED, at=None, began=None, **details):
        at = self._time(at)
        op = self._op(name, at if began is None else began, **details)
        self.log.events.append(replace(op, at=at, answer=answer))
        return self

    def doubt(self, name, began=0, **details):
        self.log.doubts[-1 - len(self.log.doubts)] = self._op(name, began, **details)
        return self

    def leave_open(self, name, began, **details):
        self.log.open[1 + len(self.log.open)] = self._op(name, began, **details)
        return self

    def read(self, state, **details):
        return self.call("get_room", state.shown(details.get("by", "p0")), room=state.id, **details)

    def aside(self, **details):
        """A call that shows nothing of any room."""
        return self.call("invites", Count(0), room=None, **details)

    def deploy(self, began, at):
        return self.call(DEPLOY, None, at, began, by="", room=None)

    def race(self, *turn_seconds, room="a"):
        """Overlapping changes. The search first takes them in this order, and any may have been the last."""
        began = self.now + 1
        for seconds in turn_seconds:
            self.call("change_room", began=began, room=room, turn_seconds=seconds)
        return self

    def search(self, complete=True, until=None):
        return Search(self.log, self.rules, complete, self.start, until)

    def left(self, outcome=None):
        """How many events stay unexplained."""
        return self.log.end - (outcome or self.search().run()).furthest.next


def misdated_disconnect(written, *listening):
    """`p1` enters and drops. A slow reading of the room before that is first taken for the drop, at 103."""
    before, entered = playing(*listening), playing(*listening, 2)
    written.line(2, opened_at=100, shaky_since=101, ended_at=125)
    for line in (*listening, 2):
        written.hear(line, entered.shown(), at=101)
    written.call("enter", entered.shown("p1"), began=101, at=102, by="p1", line=2)
    return written.read(before, began=100, at=103)
