"""The lists of rooms, and the push that announces changes."""

from planted.bug import Subject, drop, first, swap

BUGS = Subject("lobby")

BUGS.add(
    "private-rooms-listed",
    "lobby access",
    "The lobby lists private rooms.",
    swap("lobby:listed_for", "table.room.setup.is_public", "True"),
)
BUGS.add(
    "playing-rooms-unlisted",
    "lobby",
    "The lobby leaves out others' rooms while they play.",
    swap(
        "lobby:listed_for", "table.room.setup.is_public", "table.room.setup.is_public and not table.playing"
    ),
)
BUGS.add(
    "own-room-listed-twice",
    "lobby",
    "The caller's public room is listed twice.",
    swap("lobby:listed_for", " and table not in own", ""),
)
BUGS.add(
    "lobby-oldest-first",
    "lobby",
    "The lobby lists the oldest room first.",
    swap("lobby:_newest_first", "reverse=True", "reverse=False"),
)
BUGS.add(
    "taken-counts-bots",
    "lobby",
    "A summary's taken counts bots as well as people.",
    swap(
        "presence:summarize", '"taken": len(players)', '"taken": sum(not seat.empty for seat in room.seats)'
    ),
)
BUGS.add(
    "mine-means-hosted",
    "lobby",
    "A summary's mine is true only for the host.",
    swap("presence:summarize", '"mine": ', '"mine": profile_id == room.host or False and '),
)
BUGS.add(
    "host-name-from-seat-zero",
    "lobby contract",
    "A summary names whoever is in seat 0 as the host.",
    swap("presence:summarize", "host.name", "room.seats[0].name"),
)
BUGS.add(
    "lobby-never-told",
    "lobby",
    "LobbyChanged is never sent.",
    first("lobby:_changed", "return"),
)
BUGS.add(
    "lobby-not-told-of-hand-end",
    "lobby",
    "No LobbyChanged is sent when a hand ends.",
    drop("table:announce_end", "self._lobby_changed()"),
)
BUGS.add(
    "lobby-not-told-of-close",
    "lobby",
    "No LobbyChanged is sent when a room closes.",
    drop("table:close", "self._lobby_changed()"),
)
BUGS.add(
    "unwatch-ignored",
    "lobby",
    "LobbyChanged goes on after UnwatchLobby.",
    first("hub.calls:_unwatch_lobby", "return"),
)
BUGS.add(
    "removed-player-keeps-mine",
    "lobby",
    "A removed player's own list still has the room.",
    drop("lobby:set_seat", "self._unindex(removed, table)"),
)
