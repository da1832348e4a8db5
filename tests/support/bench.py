"""A table's record, fed by hand from our own referee, on a clock that the test moves."""

import math
import random
from collections import Counter
from types import SimpleNamespace

import msgspec

from botclients.game import decide
from botclients.rooms import PushDecoder, Room
from harness.checks import actions, rooms, views
from harness.checks.record import Breach, TableRecord, Viewpoint
from harness.scenario import Timers
from tests.support.vectors import GAME, as_json

ROOM_ID = "room"
DECODER = PushDecoder(GAME.view_type)


class Found:
    def __init__(self):
        self.checked, self.breaches, self.refusals = Counter(), [], []

    def ran(self, check):
        self.checked[check] += 1

    def broke(self, breach):
        self.breaches.append(breach)

    def require(self, holds, check, problem, expected, seen):
        self.ran(check)
        if not holds:
            self.broke(Breach(check, problem, expected, seen))
        return holds

    def refused(self, cause, code, words):
        self.refusals.append((str(cause), code))


class Bench:
    """An honest server with four of our bots. Tests stray from it one step at a time."""

    def __init__(self, seed=1, turn_seconds=20):
        self.now = 1000.0
        self.calm_since = -math.inf
        self.found = Found()
        self.profiles = [f"p{seat}" for seat in range(4)]
        self.at = [Viewpoint(profile, prompt_since=0.0, last_prompt_at=self.now) for profile in self.profiles]
        self.record = TableRecord(
            GAME, Timers(), self.found, profiles=set(self.profiles), viewpoints=self.at, scores=[0] * 4
        )
        self.record.deal_not_before = self.now
        self.turn_seconds, self.seed, self.options = turn_seconds, seed, GAME.options({})
        self.server = GAME.deal(4, seed, self.options, None)
        self.moves, self.seq, self.rng = [], 0, random.Random(seed)
        self.push_room()
        self.push_views([])

    @property
    def broken(self):
        return [str(breach.check) for breach in self.found.breaches]

    @property
    def hand(self):
        return self.record.latest

    def push_room(self, status="playing", bots=(), scores=(0, 0, 0, 0), to=range(4)):
        seats = [
            {"seat": seat, "profileId": profile, "name": profile, "avatar": "x", "connected": True}
            | {"ready": False, "bot": "normal" if seat in bots else None}
            for seat, profile in enumerate(self.profiles)
        ]
        fields = {"id": ROOM_ID, "code": "123456", "gameId": GAME.id, "gameVersion": GAME.versions[-1]}
        fields |= {
            "status": status,
            "hostProfileId": "p0",
            "isPublic": False,
            "entry": "named",
            "locked": False,
        }
        fields |= {"seats": 4, "botsFill": False, "botLevel": "normal", "botsTakeOver": True, "mySeat": None}
        fields |= {"turnSeconds": self.turn_seconds, "options": self.options, "seatList": seats, "hand": 1}
        fields |= {"scores": list(scores), "handSeats": [0, 1, 2, 3], "spectators": False, "watchers": []}
        room, raw = msgspec.convert(fields, Room), msgspec.Raw(msgspec.json.encode([fields]))
        for seat in to:
            rooms.note_room(self.record, self.at[seat], room, raw, self.now, self.calm_since)
        return room

    def push_views(self, events, to=range(4), alter=None, of=None):
        """`alter` changes each view's JSON; `of` is another referee to take the views from."""
        for seat in to:
            view = as_json((of or self.server).view(seat))
            if alter:
                alter(view)
            raw = msgspec.Raw(msgspec.json.encode([ROOM_ID, view, events, self.seq, None]))
            push = DECODER.decode("View", raw)
            views.note_view(self.record, self.at[seat], 1, push, raw, self.now, self.calm_since)

    def choose(self):
        seat = self.server.turn
        return seat, decide(GAME.strategy("easy"), self.server.view(seat), self.rng)

    def send(self, seat, action):
        return actions.note_sent(self.record, self.at[seat], self.hand, action, self.now)

    def apply(self, seat, action, **how):
        events = self.server.apply(seat, action)
        self.moves.append({"seat": seat, "action": action})
        self.seq += 1
        self.push_views(events, **how)

    def answer(self, seat, code=None, loading=False):
        actions.note_answer(self.record, self.at[seat], code, self.now, loading)

    def play(self, moves=1, **how):
        for _ in range(moves):
            if not self.server.over:
                self.now += 0.5
                seat, action = self.choose()
                self.send(seat, action)
                self.apply(seat, action, **how)
                self.answer(seat)

    def time_out(self, after):
        self.now += after
        self.apply(self.server.turn, self.server.timeout_action())

    def drop(self, seats=range(4)):
        for seat in seats:
            actions.note_doubt(self.at[seat])
            self.at[seat].prompt_since, self.at[seat].last_prompt_at = None, self.now

    def come_back(self, seats=range(4), **how):
        for seat in seats:
            at = self.at[seat]
            at.position, at.floor = None, self.record.position
            self.push_views([], to=[seat], **how)
            at.prompt_since = self.now

    def finish(self):
        """Plays the hand out, and answers its replay as seat 0 fetches it."""
        self.play(500)
        self.push_room("between", scores=self.server.result.points)
        return {
            **{"roomId": ROOM_ID, "hand": 1, "gameId": GAME.id, "gameVersion": GAME.versions[-1]},
            **{"seed": self.seed, "options": self.options, "carry": None, "mySeat": 0},
            "seats": [{"profileId": profile} for profile in self.profiles],
            "actions": as_json(self.moves),
            "result": as_json(self.server.result),
        }

    def referee_at(self, moves, seed=None):
        hand = GAME.deal(4, seed or self.seed, self.options, None)
        for move in self.moves[:moves]:
            hand.apply(move["seat"], move["action"])
        return hand

    def history_entry(self, **changes):
        result = self.server.result
        fields = {"room_id": ROOM_ID, "hand": 1, "seat": 0, "place": result.ranking.index(0), "players": 4}
        return SimpleNamespace(**fields | {"points": result.points[0]} | changes)
