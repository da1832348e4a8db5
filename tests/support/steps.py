"""Single steps of the room model, from a state that the test writes out."""

from functools import partial

from harness.judge.room.log import Line, Log, Op
from harness.judge.room.search import CALLS
from harness.judge.room.shown import Settings
from harness.judge.room.state import BETWEEN, EMPTY, PLAYING, Entry, RoomState, Seat, Span, World
from harness.judge.room.step import Rules, outcomes
from harness.scenario import Timers
from tests.support.vectors import GAME

LINES = {"ann": 1, "bob": 2, "cat": 3, "dan": 4}
NOW = Span(100.0, 101.0)
SETTINGS = {"is_public": False, "entry": "named", "locked": False, "bots_fill": False, "bot_level": "easy"}
SETTINGS |= {"bots_take_over": True, "turn_seconds": 20, "spectators": True, "options": "rules"}
BOT, FILLER = Seat(bot="normal"), Seat(bot="easy", filler=True)


def waiting(*seats, entered=(), **fields):
    """A seat is a profile, a `Seat` or None, and `ann` hosts. `fields` are the room's and its settings'."""
    settings = Settings(**{name: fields.pop(name, default) for name, default in SETTINGS.items()})
    fields = {"id": "room", "code": "123456", "game_id": GAME.id, "host": "ann"} | fields
    fields.setdefault("moved", Span(10.0, 11.0))
    fields.setdefault("entries", tuple(Entry(LINES[it], it, True) for it in entered))
    seats = tuple(Seat(it) if isinstance(it, str) else it or EMPTY for it in seats)
    return RoomState(settings=settings, seats=seats, **fields)


def playing(*seats, **fields):
    dealt = tuple(number for number, seat in enumerate(seats) if seat is not None)
    hand = {"status": PLAYING, "hand": 1, "hand_seats": dealt, "hand_options": "rules"}
    return waiting(*seats, **hand | fields)


def between(*seats, **fields):
    return playing(*seats, **{"status": BETWEEN, "countdown": Span(20.0, 21.0)} | fields)


def ends(span):
    """Spans that differ only in their end are equal, so a test compares this instead."""
    return span and (span.earliest, span.latest)


def pushed(step, kind):
    """Each push of this kind, with the profile that it is for, or None for the whole room."""
    return [(profile, push) for _, profile, push in step.pushes if type(push) is kind]


class Model:
    """Each profile of `LINES` has that connection, opened at time 0."""

    def __init__(self, *rooms, with_hands=True, rooms_per_host=2, timers=None, **world):
        self.world = World(rooms, **world)
        self.rules = Rules(GAME, timers or Timers(), rooms_per_host, with_hands)
        self.log = Log(lines={line: Line(line, profile, 0.0, False) for profile, line in LINES.items()})

    def run(self, effect, span=NOW):
        return list(outcomes(effect, self.world, self.rules, self.log, span))

    def ways(self, name, /, by="ann", room="room", span=NOW, seen=None, op=None, **arguments):
        """Every way in which a call can go. `seen` is the server's answer, and `op` has further fields."""
        call = Op(name, by, span.earliest, 0, room, arguments, answer=seen, **op or {})
        return self.run(partial(CALLS[name], op=call), span)

    def hub(self, name, /, by="ann", op=None, **more):
        return self.ways(name, by, op={"line": LINES[by]} | (op or {}), **more)

    def call(self, *arguments, **more):
        """For a call that can go only one way."""
        (step,) = self.ways(*arguments, **more)
        return step

    def answer(self, *arguments, **more):
        return self.call(*arguments, **more).answer
