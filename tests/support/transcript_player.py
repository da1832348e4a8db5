"""Plays the operations of a recorded room sequence against the stand-in, and records what it does in turn.

The stand-in is given the recorded seeds, and its server bots make the recorded moves while those are legal.
Each step starts at its recorded time, unless the clock would have to pass a timer outside a `wait`.
In a `wait` a timer acts when the recording shows something happening in its room, if that is no more than
a tick or so late, and otherwise half a tick late. So the two stay in step for as long as their timers agree.
A `hard` server bot may be later still, since the platform's takes time to think.
"""

import math
import re
from collections import defaultdict
from urllib.parse import quote

from tests.support.stepped_client import HUB
from tests.support.stepped_standin import SteppedStandIn

TERMS = "t1"
MOST_TICKS_LATE = 2
MOST_THINKING_S = 2.5
_LEAST_STEP_S = 0.001
_PUSH_DELAY_S = 0.02
_MOST_POLLS = 1000
_ROUTES = {
    "create": "POST /api/rooms",
    "get": "GET /api/rooms/{room}",
    "patch": "PATCH /api/rooms/{room}",
    "seat": "PUT /api/rooms/{room}/seats/{seat}",
    "replay": "GET /api/rooms/{room}/hands/{hand}",
    "code": "GET /api/rooms/code/{code}",
    "list": "GET /api/rooms",
    "register": "POST /api/devices/profiles",
    "deleteProfile": "DELETE /api/devices/profiles/{profileId}",
    "device": "POST /api/devices",
    **{op: f"POST /api/rooms/{{room}}/{op}" for op in ("join", "watch", "leave", "start", "invite")},
    **{op: f"GET /api/rooms/{op}" for op in ("mine", "invites", "history", "stats")},
    **{op: f"GET /api/{op}" for op in ("health", "config")},
}


def play(sequence, *defects):
    """Returns a sequence of the same format and length. `defects` are planted in the stand-in."""
    script = _Script(sequence)
    server = SteppedStandIn(sequence["timers"], script, defects)
    try:
        player = _Player(sequence, script, server)
        steps = [player.play(step) for step in sequence["steps"]]
    finally:
        server.kill()
        server.store.db.close()
    return {"id": sequence["id"], "timers": sequence["timers"], "actors": sequence["actors"], "steps": steps}


def room_of(push):
    """The id of the room that a push is about, or the game's for `LobbyChanged`."""
    first = push["arguments"][0]
    return first["id"] if isinstance(first, dict) else first


class _Script:
    """What chance and the server bots did in the recording. `recorded_id` is keyed by the stand-in's ids."""

    def __init__(self, sequence):
        self.recorded_id = {}
        self._seeds, self._moves = {}, defaultdict(list)
        for step in sequence["steps"]:
            for row in step.get("stored", ()):
                if "seed" in row:
                    self._seeds[row["room"], row["hand"]] = row["seed"]
                else:
                    self._moves[row["room"], row["hand"]].append(row)

    def seed(self, room):
        return self._seeds.get((self.recorded_id.get(room.id), room.hand))

    def move(self, room, view):
        moves = self._moves[self.recorded_id.get(room.id), room.hand]
        return moves[view.moves] if view.moves < len(moves) else None


class _Player:
    def __init__(self, sequence, script, server):
        self._actors, self._script, self._server = sequence["actors"], script, server
        self._clock, self._tick = server.clock, sequence["timers"]["tickMs"] / 1000
        self._ids, self._codes, self._cookies, self._lines = {}, {}, {}, {}
        self._pushes = []
        self._rest = server.connect()
        for actor in self._actors.values():
            self._register(actor)

    def _register(self, actor):
        if actor["device"] not in self._cookies:
            reply = self._rest.request("POST", "/api/devices", {})
            self._cookies[actor["device"]] = reply.headers["Set-Cookie"].partition(";")[0]
        body = {"id": actor["profileId"], "name": actor["name"], "avatar": actor["avatar"]}
        cookie = {"Cookie": self._cookies[actor["device"]]}
        reply = self._rest.request("POST", "/api/devices/profiles", cookie, body | {"termsVersion": TERMS})
        assert reply.status == 200, reply

    @property
    def _now(self):
        return round(self._clock.now, 3)

    def play(self, recorded):
        first_due = min(self._server.timers_due().values(), default=math.inf)
        self._clock.now = max(self._clock.now + _LEAST_STEP_S, min(recorded["at"], first_due))
        step = {key: recorded[key] for key in ("at", "actor", "connection", "op") if key in recorded}
        step |= {"at": self._now, "args": self._translate(recorded["args"])}
        special = {
            "wait": self._wait,
            "restart": self._restart,
            "connect": self._connect,
            "close": self._close,
        }
        perform = special.get(step["op"], self._request if step["op"] in _ROUTES else self._call)
        step |= perform(step, recorded)
        self._collect()
        step["pushes"], self._pushes = self._pushes, []
        if self._server.store.noted:
            step["stored"], self._server.store.noted = self._server.store.noted, []
        return step

    def _translate(self, args):
        args = dict(args)
        if "room" in args:
            args["room"] = self._ids.get(args["room"], args["room"])
        if code := self._codes.get(re.sub(r"\D", "", args.get("code", ""))):
            digits = iter(code)
            args["code"] = re.sub(r"\d", lambda _: next(digits), args["code"])
        return args

    def _headers(self, step):
        actor, altered = self._actors[step["actor"]], step["args"].get("as", {})
        headers = {
            "X-Tohe-Device-Profile": altered.get("profile", actor["profileId"]),
            "X-Tohe-Terms": altered.get("terms", TERMS),
        }
        if device := altered.get("device", actor["device"]):
            headers["Cookie"] = self._cookies[device]
        return headers

    def _collect(self):
        """Notes the pushes that have come, and returns the completion among them, if there is one."""
        completion = None
        for name, line in self._lines.items():
            for record in line.records():
                if record["type"] == 1:
                    push = {"target": record["target"], "arguments": record["arguments"]}
                    self._pushes.append({"at": self._now, "connection": name, **push})
                elif record["type"] == 3:
                    completion = record
        return completion

    def _request(self, step, recorded):
        args = step["args"]
        method, path = _ROUTES[step["op"]].split()
        path = quote(path.format(**self._actors[step["actor"]], **args))
        if "game" in args:
            path += f"?game={quote(args['game'])}"
        reply = self._rest.request(method, path, self._headers(step), args.get("body"))
        if step["op"] == "create" and reply.status == recorded["status"] == 200:
            old, new = recorded["answer"], reply.body
            self._ids[old["id"]], self._codes[old["code"]] = new["id"], new["code"]
            self._script.recorded_id[new["id"]] = old["id"]
        return {"status": reply.status, "answer": reply.body}

    def _connect(self, step, _):
        headers = self._headers(step)
        reply = self._rest.request("POST", f"{HUB}/negotiate?negotiateVersion=1", headers)
        if reply.status != 200:
            return {"status": reply.status, "answer": reply.body}
        line = self._lines[step["connection"]] = self._server.connect()
        line.upgrade(reply.body["connectionToken"], headers)
        return {"status": 200, "answer": None}

    def _close(self, step, _):
        self._lines.pop(step["connection"]).close()
        return {"answer": None}

    def _call(self, step, _):
        arguments = [step["args"][key] for key in ("room", "game", "action", "name") if key in step["args"]]
        call = {"type": 1, "invocationId": "0", "target": step["op"], "arguments": arguments}
        self._lines[step["connection"]].send(call)
        completion = self._collect()
        assert completion, f"{step['op']} did not complete"
        error = {"error": completion["error"]} if "error" in completion else {}
        return {"answer": completion.get("result"), **error}

    def _restart(self, _, recorded):
        self._server.kill()
        self._lines.clear()
        self._clock.now = max(self._clock.now, recorded["answer"]["loadedAt"])
        self._server.start()
        self._rest = self._server.connect()
        return {"answer": {"loadedAt": self._now}}

    def _wait(self, step, recorded):
        """Lasts longer than the recorded wait by as much as the clock was held back before it."""
        end = max(self._clock.now, recorded["at"]) + recorded["args"]["seconds"]
        moments, room_pushes = defaultdict(list), defaultdict(list)
        for row in recorded.get("stored", ()):
            moments[self._ids.get(row["room"])].append(row["at"])
        for push in recorded["pushes"]:
            # A takeover is not stored. Only its push tells the time, and that arrived a little later.
            if push["target"] == "Room":
                room = self._ids.get(room_of(push))
                moments[room] += [push["at"] - _PUSH_DELAY_S, push["at"]]
                room_pushes[room].append(push["at"])
        for _ in range(_MOST_POLLS):
            timers = self._server.timers_due()
            polls = [(self._poll_time(room, due, moments[room]), room) for room, due in timers.items()]
            at, room = min(polls, key=lambda poll: poll[0], default=(math.inf, None))
            if at > end:
                break
            self._clock.now = at
            # The platform may have seen a close later than we did. Where it made a move and pushed no
            # takeover, only the first timer acts.
            pushed = any(abs(moment - at) < self._tick / 2 for moment in room_pushes[room])
            self._server.poll(room, timers[room] if at in moments[room] and not pushed else at)
            self._collect()
        self._clock.now = end
        return {"args": {"seconds": round(end - step["at"], 3)}, "answer": None}

    def _poll_time(self, room, due, moments):
        earliest, latest = max(due, self._clock.now), due + MOST_TICKS_LATE * self._tick
        if self._server.hard_bot_is_next(room):
            latest += MOST_THINKING_S
        fitting = [at for at in moments if earliest <= at <= latest]
        return min(fitting, default=max(due + self._tick / 2, earliest))
