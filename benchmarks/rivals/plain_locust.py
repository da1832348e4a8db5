"""The job in plain Locust: a user is a table, with a greenlet and a websocket-client socket for each seat."""

import json
import random
import time
import uuid

import gevent
import websocket
from locust import FastHttpUser, events, task

END = "\x1e"
HUB = "/api/rooms/hub"
TERMS = "1"
ROOM = {"gameId": "tien-len", "isPublic": False, "botsFill": False, "botsTakeOver": False, "turnSeconds": 0}


@events.init_command_line_parser.add_listener
def add_flags(parser):
    parser.add_argument("--think-ms", type=float, nargs=2, default=(600, 1500))


def simplest_play(view):
    """The lowest single that is high enough, or a pass."""
    cards = [card for card in view["hand"] if not view["table"] or card > view["table"]["top"]][:1]
    return {"type": "play", "cards": cards} if cards else {"type": "pass"}


class Bot:
    query, version = "negotiateVersion=1", 1

    def __init__(self, user, headers, room_id):
        self.environment, self.room_id = user.environment, room_id
        self.calls, self.sent, self.ready_after = 0, {}, 0
        token = user.post(f"{HUB}/negotiate?{self.query}", headers).json()["connectionToken"]
        self.socket = websocket.create_connection(
            f"{user.host.replace('http', 'ws', 1)}{HUB}?id={token}",
            header=headers,
            suppress_origin=True,
            skip_utf8_validation=True,
            enable_multithread=False,  # a seat never sends twice at once, so it needs no locks
        )
        self.socket.send(json.dumps({"protocol": "json", "version": self.version}) + END)
        self.socket.recv()
        self.call("Enter", room_id)
        while self.sent:
            self.receive()

    def call(self, target, *arguments):
        self.calls += 1
        self.sent[str(self.calls)] = (target, time.perf_counter())
        record = {"type": 1, "invocationId": str(self.calls), "target": target, "arguments": arguments}
        self.socket.send(json.dumps(record) + END)

    def play(self):
        while True:
            self.receive()

    def receive(self):
        self.take(map(json.loads, self.socket.recv().split(END)[:-1]))

    def take(self, records):
        turn = None
        for record in records:
            if record["type"] == 3:
                self.report(record)
            elif record.get("target") == "View":
                view = record["arguments"][1]
                turn = view if view["turn"] == view["seat"] and not view["over"] else None
            elif record.get("target") == "Room":
                room = record["arguments"][0]
                if room["status"] == "between" and room["hand"] > self.ready_after:
                    self.ready_after = room["hand"]
                    self.call("Next", self.room_id)
        if turn:
            think_s = random.uniform(*self.environment.parsed_options.think_ms) / 1000
            if self.sent:  # we lead again, and sleeping here would add to the last action's round trip
                gevent.spawn_later(think_s, self.call, "Act", self.room_id, simplest_play(turn))
            else:
                gevent.sleep(think_s)
                self.call("Act", self.room_id, simplest_play(turn))

    def report(self, completion):
        target, sent_at = self.sent.pop(completion["invocationId"])
        result = completion.get("error") or completion.get("result")
        self.environment.events.request.fire(
            request_type="hub",
            name=target,
            response_time=(time.perf_counter() - sent_at) * 1000,
            response_length=0,
            exception=RuntimeError(result) if isinstance(result, str) else None,
        )


class Table(FastHttpUser):
    bot = Bot

    def post(self, path, headers=None, body=None):
        return self.client.post(path, name=path.rsplit("/", 1)[-1], headers=dict(headers or {}), json=body)

    def sign_up(self, cookie):
        profile = {"id": str(uuid.uuid4()), "name": "Bot 1", "avatar": "🦊", "termsVersion": TERMS}
        self.post("/api/devices/profiles", {"Cookie": cookie}, profile)
        return {"Cookie": cookie, "X-Tohe-Device-Profile": profile["id"], "X-Tohe-Terms": TERMS}

    @task
    def play(self):
        cookie = self.post("/api/devices").headers["set-cookie"].split(";")[0]
        players = [self.sign_up(cookie) for _ in range(4)]
        room_id = self.post("/api/rooms", players[0], ROOM).json()["id"]
        for headers in players[1:]:
            self.post(f"/api/rooms/{room_id}/join", headers)
        seats = [gevent.spawn(self.bot(self, headers, room_id).play) for headers in players]
        self.post(f"/api/rooms/{room_id}/start", players[0])
        try:
            gevent.joinall(seats, raise_error=True)
        finally:
            gevent.killall(seats)
