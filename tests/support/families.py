"""Written walks with accounts."""

from botclients.signalr import EndReason
from harness.judge import observations as seen
from tests.support.histories import ROOM_ID
from tests.support.vectors import GAME
from tests.support.walks import PROFILES, Walk

ADULT = {"account": "ours"}
CHILD = ADULT | {"age_band": "6-8", "play_with_others": False, "invites": "account"}
PERMITTED = CHILD | {"play_with_others": True}
TODDLER = PERMITTED | {"age_band": "3-5"}
NEIGHBOUR = {"account": "theirs"}
DEVICE = None


class FamilyWalk(Walk):
    """Unless told otherwise `p0` is the parent of the restricted `p1`, `p2` a neighbour and `p3` a device."""

    def __init__(self, p0=ADULT, p1=CHILD, p2=NEIGHBOUR, p3=DEVICE, model=True, created=None, **settings):
        members = {profile: it for profile, it in zip(PROFILES, (p0, p1, p2, p3), strict=True) if it}
        super().__init__(created, members, model, **{"seats": 4, "spectators": True} | settings)

    def denied(self, name, by, code, *arguments, status=403):
        return self.turn_down(self.rest(name, ROOM_ID, *arguments, by=by), status, code)

    def watch(self, profile):
        call = self.rest("watch", ROOM_ID, by=profile)
        self.room["watchers"] = [*self.room["watchers"], profile]
        return self.announce().reply(call, self.shown(profile))

    def without(self, profile):
        if seat := self.seat_of(profile):
            self.seat(seat["seat"], None)
        self.room["watchers"] = [it for it in self.room["watchers"] if it != profile]
        if self.room["hostProfileId"] == profile:
            self.room["hostProfileId"] = next(filter(None, (it["profileId"] for it in self.room["seatList"])))
        return self

    def leave(self, profile):
        call = self.rest("leave", ROOM_ID, by=profile)
        return self.without(profile).announce().reply(call)

    def patch(self, by="p0", removes=(), pushes_each=True, becomes=None, **fields):
        call = self.rest("change_room", ROOM_ID, fields, by=by)
        self.room |= fields | (becomes or {})
        for profile in removes:
            self.without(profile).announce(to=None if pushes_each else [])
        return self.announce().reply(call, self.shown(by))

    def change(self, target="p1", by="p0", removes=False, **fields):
        call = self.rest("change_profile", target, fields, by=by)
        return (self.without(target).announce() if removes else self).reply(call, {})

    def invite(self, guest, code=None, status=403, by="p0"):
        call = self.rest("invite", ROOM_ID, guest, by=by)
        return self.turn_down(call, status, code) if code else self.reply(call)

    def invitations(self, by, listed=True, sender="p0", **changes):
        entry = {"roomId": ROOM_ID, "gameId": GAME.id, "code": "123456", "expiresAt": "soon"}
        entry |= {"fromName": sender, "fromAvatar": "🦊"} | changes
        return self.reply(self.rest("invites", by=by), [entry] * listed)

    def lobby(self, by, listed):
        room = self.room
        summary = {name: room[name] for name in ("id", "gameId", "status", "seats", "locked", "spectators")}
        summary |= {"hostName": room["hostProfileId"], "hostAvatar": "🦊", "turnSeconds": room["turnSeconds"]}
        summary |= {"taken": sum(bool(it["profileId"]) for it in room["seatList"])}
        summary |= {"mine": bool(self.seat_of(by)) or by in room["watchers"]}
        return self.reply(self.rest("list_rooms", GAME.id, by=by), [summary] * listed)

    def restart(self, kind="kill", wait=11):
        self.after(0.1).see(seen.DeployBegan, kind).after(0.1)
        for profile in PROFILES:
            self.hang_up(profile, EndReason.LOST)
        self.after(1).see(seen.ServerReturned).see(seen.SeatsReturned).after(wait)
        return self


def broken(walk):
    walk.settled()
    assert "not-followed" not in walk.excused
    return walk.broken


def opened_with_child(watching=False, **details):
    walk = FamilyWalk(entry="own", **details)
    return (walk.watch("p1") if watching else walk.join("p1", 1)).patch(entry="named")


def board(bot, by, week, **rows):
    """`by` reads its statistics. Each of the totals is hands, firsts and points."""

    def totals(numbers):
        return dict(zip(("hands", "firsts", "points"), numbers, strict=True))

    account = [{"profileId": id_, "name": id_, "avatar": "🦊", **totals(it)} for id_, it in rows.items()]
    body = {"allTime": totals(week), "week": totals(week), "account": account}
    return bot.after(1).answered("stats", GAME.id, by=by, body=body)
