"""Plain Locust with two more parts of our work: it acks for stateful reconnect, and calls our referee."""

import json
import os
import sys
import time

import msgspec
import plain_locust

from botclients.games import game_named

ACK_SECONDS = 1.0
ACK_BYTES = 32_000
GAME = game_named("tien-len")


class Bot(plain_locust.Bot):
    query, version = "negotiateVersion=1&useStatefulReconnect=true", 2

    def __init__(self, user, headers, room_id):
        self.followers, self.hand = user.followers, 0
        self.received = self.unacked_bytes = 0
        self.acked_at = time.monotonic()
        super().__init__(user, headers, room_id)

    def receive(self):
        text = self.socket.recv()
        records = [json.loads(it) for it in text.split(plain_locust.END)[:-1]]
        for record in records:
            self.received += record["type"] in (1, 3)
            if record.get("target") == "View":
                self.referee(*record["arguments"][1:3])
            elif record.get("target") == "Room":
                self.follow(record["arguments"][0])
        self.unacked_bytes += len(text)
        if self.unacked_bytes >= ACK_BYTES or time.monotonic() - self.acked_at >= ACK_SECONDS:
            self.socket.send(json.dumps({"type": 8, "sequenceId": self.received}) + plain_locust.END)
            self.unacked_bytes, self.acked_at = 0, time.monotonic()
        self.take(records)

    def follow(self, room):
        self.hand = room["hand"]
        if room["status"] == "playing" and self.hand not in self.followers:
            self.followers[self.hand] = GAME.follow(room["options"], None)
            self.followers.pop(self.hand - 2, None)

    def referee(self, view, events):
        if finding := self.followers[self.hand].observe(msgspec.convert(view, GAME.view_type), events):
            # Locust would log an exception and play on, and the benchmark would measure other work.
            print(finding.message, file=sys.stderr, flush=True)
            os._exit(1)


class Table(plain_locust.Table):
    bot = Bot

    def on_start(self):
        self.followers = {}  # by hand
