"""The table's calls and pushes: who gets what, and in which order."""

from planted.bug import Subject, after, before, drop, first, swap

BUGS = Subject("hub")

BUGS.add(
    "next-ignored",
    "room-state",
    "Next is answered but does nothing, so only the countdown deals.",
    swap("table:mark_ready", 'self.room.status != "between"', "True"),
)
BUGS.add(
    "first-next-deals",
    "room-state",
    "The first Next deals without waiting for the other players.",
    swap("table:mark_ready", "self.presence.connected_players()", "[profile_id]"),
)
BUGS.add(
    "next-waits-for-absent",
    "room-state",
    "Next waits for players who are not connected.",
    swap("table:mark_ready", "self.presence.connected_players()", "self.room.players()"),
)
BUGS.add(
    "ready-survives-deal",
    "room-state",
    "A deal does not clear the ready marks.",
    drop("table:deal", "self.presence.ready.clear()"),
)
BUGS.add(
    "always-connected",
    "room-state",
    "Every seated player is shown as connected.",
    swap("presence:describe", "self.is_connected(seat.profile_id)", "seat.profile_id is not None"),
)
BUGS.add(
    "exit-ignored",
    "room-state takeover",
    "Exit neither stops the pushes nor counts as a disconnect.",
    first("hub.calls:_exit", "return"),
)
BUGS.add(
    "join-not-pushed",
    "room-state",
    "A join is stored and announced to the lobby, but not pushed to the room.",
    swap("lobby:join", "table.publish()", "table.store.save_room(room)\nself._changed()"),
)
BUGS.add(
    "push-has-hosts-seat",
    "room-state contract",
    "A Room push carries the host's mySeat.",
    swap("table:push_room", "self.describe(None)", "self.describe(self.room.host)"),
)
BUGS.add(
    "room-before-last-views",
    "room-state view-order",
    "A hand's end pushes the Room before the last views.",
    drop("table:announce_end", "self.push_room()"),
    first("table:announce_end", "self.push_room()"),
)
BUGS.add(
    "closed-not-pushed",
    "room-state",
    "Nobody is told that the room has closed.",
    drop("table:close", 'self.presence.broadcast("Closed", self.room.id, reason)'),
)
BUGS.add(
    "seq-restarts-each-hand",
    "view-order view-delivery",
    "The seq starts again at each deal.",
    before("table:deal", "room.hand += 1", "self._seq = 0"),
)
BUGS.add(
    "watchers-get-no-views",
    "spectators view-delivery",
    "A watcher gets a view on entering and none after it.",
    swap("table:viewers", "dict.fromkeys(self.presence.watchers)", "{}"),
)
BUGS.add(
    "one-connection-gets-views",
    "view-delivery",
    "Of a profile's connections, only the oldest is sent views.",
    after("table:push_views", "seat = viewers[profile_id]", "del viewers[profile_id]"),
)
BUGS.add(
    "late-action-gets-over",
    "illegal-refused refusal-explained",
    "An action between hands gets over instead of hand_in_progress.",
    swap("table:act", 'return "hand_in_progress"', 'return "over" if self.room.deal else "hand_in_progress"'),
)
BUGS.add(
    "reaction-has-room-seat",
    "reactions",
    "A reaction names the room seat instead of the game seat.",
    swap("presence:react", "seat if game_seat is None else game_seat", "seat"),
)
BUGS.add(
    "reaction-limit-per-room",
    "reactions",
    "One player's reaction holds back everyone else's.",
    swap(
        "presence:react",
        "self._reacted_at.get(seat, -math.inf)",
        "max(self._reacted_at.values(), default=-math.inf)",
    ),
)
BUGS.add(
    "any-reaction-name",
    "reactions illegal-refused",
    "Any text is passed on as a reaction.",
    swap("presence:react", "name not in _REACTIONS", "not name"),
)
