"""Who is at a room now, and how the room looks to them. A restart forgets all of it."""

import math
from typing import Any

from msgspec import to_builtins

from harness.standin.hub.connection import Connection
from harness.standin.hub.wire import push
from harness.standin.model import Room, Seat
from harness.standin.watchers import Watchers

_REACTIONS = frozenset({"wave", "laugh", "wow", "clap", "hurry", "gg", "sad", "heart"})
_REACTION_GAP_S = 1.5


class Presence:
    """Players and watchers are named by profile id.

    `connections` are sent the room's pushes. Only those that are also `counted` make a profile connected:
    one who leaves or is removed goes on hearing the room, but is not counted again before the next Enter.
    """

    def __init__(self, room: Room) -> None:
        self.room = room
        self.connections: dict[Connection, str] = {}
        self.counted: dict[Connection, str] = {}
        self.watchers = Watchers()
        self.ready: set[str] = set()
        self.grace_ends: dict[str, float] = {}
        self.taken_over: set[str] = set()
        self._reacted_at: dict[int, float] = {}

    def is_connected(self, profile_id: str | None) -> bool:
        return profile_id in self.counted.values()

    def connected_players(self) -> list[str]:
        return [player for player in self.room.players() if self.is_connected(player)]

    def bot_at(self, seat: Seat) -> str | None:
        """The level of the server bot that plays this seat, if one does."""
        return self.room.setup.bot_level if seat.profile_id in self.taken_over else seat.bot

    def forget(self, profile_id: str) -> None:
        self.ready.discard(profile_id)
        self.taken_over.discard(profile_id)
        self.grace_ends.pop(profile_id, None)
        for connection in self.counted_for(profile_id):
            del self.counted[connection]

    def counted_for(self, profile_id: str) -> list[Connection]:
        return [connection for connection, owner in self.counted.items() if owner == profile_id]

    def broadcast(self, target: str, *arguments: object) -> None:
        if self.connections:
            data = push(target, *arguments)
            for connection in self.connections:
                connection.send(data)

    def react(self, profile_id: str, name: str | None, now: float) -> None:
        seat = self.room.seat_of(profile_id)
        if seat is None or name not in _REACTIONS:
            return
        if now - self._reacted_at.get(seat, -math.inf) >= _REACTION_GAP_S:
            self._reacted_at[seat] = now
            game_seat = self.room.game_seat_of(profile_id)
            self.broadcast("Reaction", self.room.id, seat if game_seat is None else game_seat, name)

    def describe_seat(self, seat: Seat) -> dict[str, Any]:
        return {
            "profileId": seat.profile_id,
            "name": seat.name,
            "avatar": seat.avatar,
            "bot": self.bot_at(seat),
        }

    def describe(self, profile_id: str | None) -> dict[str, Any]:
        room = self.room
        return {
            "id": room.id,
            "code": room.code,
            "gameId": room.game_id,
            "gameVersion": room.game_version,
            "status": room.status,
            "hostProfileId": room.host,
            **to_builtins(room.setup),
            "seatList": [
                {
                    "seat": number,
                    **self.describe_seat(seat),
                    "connected": seat.bot is not None or self.is_connected(seat.profile_id),
                    "ready": seat.profile_id in self.ready,
                }
                for number, seat in enumerate(room.seats)
            ],
            "scores": room.scores[: len(room.seats)],
            "hand": room.hand,
            "handSeats": room.hand_seats,
            "mySeat": room.seat_of(profile_id),
            "watchers": list(self.watchers),
            "accountOnly": room.setup.entry == "own",
        }

    def summarize(self, profile_id: str) -> dict[str, Any]:
        room = self.room
        players = room.players()
        host = next(seat for seat in room.seats if seat.profile_id == room.host)
        return {
            "id": room.id,
            "gameId": room.game_id,
            "status": room.status,
            "hostName": host.name,
            "hostAvatar": host.avatar,
            "taken": len(players),
            "seats": room.setup.seats,
            "locked": room.setup.locked,
            "turnSeconds": room.setup.turn_seconds,
            "mine": profile_id in players or profile_id in self.watchers,
            "spectators": room.setup.spectators,
        }
