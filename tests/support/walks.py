"""Written walks: one room, whose every answer and push the test writes out, judged by the room model."""

import random

import msgspec
from msgspec import Raw

from botclients.game import decide
from botclients.rooms import RoomSettings
from botclients.signalr import EndReason
from harness.judge import observations as seen
from harness.judge.observations import Carrier, Role
from tests.support.histories import ROOM_ID, Observed, as_json
from tests.support.vectors import GAME

PROFILES = ("p0", "p1", "p2", "p3")


class Walk(Observed):
    """`p0` hosts and listens. Profile `pN` has connection N + 1, and `room` is what the server shows."""

    def __init__(self, created=None, members=None, model=True, **settings):
        """`members` has the fields of a `ProfileInAccount` for each profile that is not a device's."""
        super().__init__(room_model=model, rooms_per_host=2)
        settings = RoomSettings(**{"seats": 3, "is_public": False, "bots_fill": False} | settings)
        self.listening = set()
        self.room = as_json(settings) | {"id": ROOM_ID, "code": "123456", "gameId": GAME.id, "locked": False}
        self.room |= {"gameVersion": GAME.versions[-1], "status": "waiting", "hostProfileId": "p0"}
        self.room |= {"options": GAME.options({}), "scores": [0] * settings.seats, "hand": 0, "handSeats": []}
        self.room |= {"mySeat": None, "watchers": [], "seatList": [None] * settings.seats}
        for seat in range(settings.seats):
            self.seat(seat, None if seat else "p0")
        for profile in PROFILES:
            self.see(seen.BotAssigned, profile, profile, "🦊", Role.WALKER).connect(profile)
        for profile, fields in (members or {}).items():
            self.see(seen.ProfileInAccount, profile, **fields, name=profile, avatar="🦊")
        self.reply(self.rest("create_room", GAME.id, settings), self.shown("p0") | (created or {}))
        self.room |= created if members and created else {}
        self.enter("p0")

    def connect(self, profile, role=Role.WALKER):
        self.see(seen.ClientAdded, line(profile), profile, role)
        return self.see(seen.Connected, line(profile), "id", False)

    def seat(self, seat, profile):
        fields = {"profileId": profile, "name": profile, "avatar": profile and "🦊", "bot": None}
        self.room["seatList"][seat] = {"seat": seat, **fields, "connected": False, "ready": False}
        return self

    def seat_of(self, profile):
        return next((it for it in self.room["seatList"] if it["profileId"] == profile), {})

    def shown(self, profile):
        return as_json(self.room) | {"mySeat": self.seat_of(profile).get("seat")}

    def rest(self, name, *arguments, by="p0", role=Role.WALKER):
        return self.after(0.01).call(name, *arguments, by=by, role=role)

    def hub(self, name, *arguments, by="p0"):
        return self.after(0.01).call(name, *arguments, by=by, connection=line(by), role=Role.WALKER)

    def turn_down(self, call, status, code):
        return self.see(seen.CallRefused, call, code, f"refused: {code}", status)

    def push(self, target, *arguments, to=None):
        for profile in sorted(self.listening) if to is None else to:
            raw = Raw(msgspec.json.encode(arguments))
            self.see(seen.Received, profile, line(profile), Carrier.PUSH, target, raw)
        return self

    def announce(self, to=None, **changes):
        return self.push("Room", self.room | changes, to=to)

    def push_views(self, to=None, seat_of=None, events=(), **changes):
        for profile in sorted(self.listening) if to is None else to:
            view = self.hand.view(self.seat_of(seat_of or profile).get("seat"))
            self.push("View", ROOM_ID, as_json(view) | changes, events, 1, 20_000, to=[profile])
        return self

    def enter(self, profile):
        call = self.hub("enter", ROOM_ID, by=profile)
        self.listening.add(profile)
        self.seat_of(profile).update(connected=True, bot=None)
        self.announce().push_views([profile] if self.room["hand"] else [])
        return self.reply(call, self.shown(profile))

    def join(self, profile, seat):
        call = self.rest("join", ROOM_ID, by=profile)
        return self.seat(seat, profile).announce().reply(call, self.shown(profile))

    def start(self):
        call, seats = (
            self.rest("start", ROOM_ID),
            [it["seat"] for it in self.room["seatList"] if it["name"] or it["bot"]],
        )
        self.hand = GAME.deal(len(seats), 1, GAME.options({}), None)
        self.room.update(status="playing", hand=1, handSeats=seats)
        return self.announce().push_views().reply(call, self.shown("p0"))

    def end_hand(self):
        while not (hand := self.hand).over:
            action = decide(GAME.strategy("easy"), hand.view(hand.turn), random.Random(1))
            events = hand.apply(hand.turn, action)
        self.room["status"] = "between"
        self.room["scores"] = [
            sum(it) for it in zip(self.room["scores"], [*hand.result.points, 0], strict=False)
        ]
        self.push_views(events=events).announce()
        self.hand = GAME.deal(len(self.room["handSeats"]), 1, GAME.options({}), None)
        return self

    def hang_up(self, profile, reason=EndReason.CLOSED):
        self.listening.discard(profile)
        self.seat_of(profile).update(connected=False)
        return self.see(seen.ConnectionEnded, line(profile), reason, "").see(
            seen.ClientRemoved, line(profile)
        )

    def read(self, by="p0", **changes):
        return self.reply(self.rest("get_room", ROOM_ID, by=by), self.shown(by) | changes)

    def catch_up(self):
        for profile in PROFILES:
            if line(profile) in self.judge.state.clients:
                self.reply(self.hub("unwatch_lobby", "no game", by=profile))
        return self

    def settled(self):
        """After every connection has shown that nothing more is on its way."""
        return self.after(6).catch_up().wait(0)


def line(profile):
    return PROFILES.index(profile) + 1


def watched_and_left(keeps_seat, walk=None):
    walk = walk or Walk().join("p1", 1)
    call = walk.rest("watch", ROOM_ID, by="p1")
    walk.room["watchers"] = ["p1"]
    walk.announce().reply(call, walk.shown("p1"))
    call = walk.rest("leave", ROOM_ID, by="p1")
    walk.room["watchers"] = []
    return walk.seat(1, "p1" if keeps_seat else None).announce().reply(call)


def refused_resize(resizes):
    walk = Walk()
    call = walk.rest("change_room", ROOM_ID, {"seats": 4, "botLevel": "no such level"})
    walk.turn_down(call, 400, "options_invalid").wait(1)
    if resizes:
        walk.room.update(seats=4, scores=[0] * 4, seatList=[*walk.room["seatList"], None])
        walk.seat(3, None)
    return walk.read()


def removed_after_takeover(keeps_bot):
    walk = Walk(turn_seconds=0).join("p1", 1).enter("p1").start().hang_up("p1").announce()
    walk.after(30).seat_of("p1").update(bot="normal")
    call = walk.announce().end_hand().rest("set_seat", ROOM_ID, 1, None)
    walk.seat(1, None).room["seatList"][1]["bot"] = "normal" if keeps_bot else None
    return walk.announce().reply(call, walk.shown("p0"))
