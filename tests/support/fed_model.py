"""The room model without a judge around it, so that a test can read what it has written into its log."""

from itertools import count

import msgspec
from msgspec import Raw

from botclients.rooms import PushDecoder, Room, RoomSettings
from harness.judge import observations as seen
from harness.judge.observations import Call, Carrier, Role
from harness.judge.room.model import RoomModel, RoomNotes
from tests.support.histories import as_json
from tests.support.room_logs import WALKER
from tests.support.vectors import GAME

DECODER = PushDecoder(GAME.view_type)
CONNECTION = 5
_ROOM = as_json(RoomSettings(seats=2)) | {"id": "a", "code": "123456", "gameId": GAME.id, "locked": False}
_ROOM |= {"gameVersion": GAME.versions[-1], "status": "waiting", "hostProfileId": "p0", "mySeat": None}
_ROOM |= {"options": GAME.options({}), "scores": [0, 0], "hand": 0, "handSeats": [], "watchers": []}


def raw(value):
    return Raw(msgspec.json.encode(value))


def room_json(players=("p0", None), **changes):
    seats = [
        {"seat": seat, "profileId": it, "name": it, "avatar": it and "🦊"}
        | {"bot": None, "connected": False, "ready": False}
        for seat, it in enumerate(players)
    ]
    return _ROOM | {"seatList": seats} | changes


def decoded_room(**changes):
    return msgspec.convert(room_json(**changes), Room)


class Fed:
    """`p0` has created the room `a`, and is connected as line 1. Each observation takes a second."""

    def __init__(self, role=Role.WALKER, rules=WALKER, settings=None):
        self.notes = RoomNotes()
        self.model, self.log = RoomModel(self.notes, rules, DECODER), self.notes.log
        self.now, self.loading, self.forgiven, self._numbers = 0, False, [], count(1)
        self.see(seen.BotAssigned, "p0", "p0", "🦊")
        self.reply(self.call("create_room", GAME.id, settings or {}), room_json())
        self.see(seen.ClientAdded, CONNECTION, "p0", role).connect()

    def see(self, kind, *fields, **named):
        self.now += 1
        if self.model.take(kind(self.now, *fields, **named), **{"loading": True} if self.loading else {}):
            self.forgiven.append(kind)
        return self

    def on_line(self, kind, *fields):
        return self.see(kind, CONNECTION, *fields)

    def connect(self):
        return self.on_line(seen.Connected, "id", False)

    def call(self, name, *arguments, by="p0", **details):
        call = Call(next(self._numbers), name, by, as_json(arguments), self.now + 1, self.now + 1, **details)
        self.see(seen.CallSent, call)
        return call

    def hub(self, name, *arguments):
        return self.call(name, *arguments, connection=CONNECTION)

    def reply(self, call, body=None):
        return self.see(seen.CallAnswered, call, raw(body))

    def push(self, target, *arguments, connection=CONNECTION, carrier=Carrier.PUSH):
        return self.see(seen.Received, "p0", connection, carrier, target, raw(arguments))

    @property
    def events(self):
        """Those after the room's creation."""
        return self.log.events[1:]

    @property
    def in_doubt(self):
        return [it.name for it in self.log.doubts.values()]

    @property
    def problems(self):
        return [it.subject for it in self.model.problems]
