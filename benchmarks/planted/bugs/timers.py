"""The turn timer, grace and takeover, server bots, the countdown and idle rooms."""

from planted.bug import Subject, before, drop, swap

BUGS = Subject("timers")

BUGS.add(
    "turn-ms-in-seconds",
    "turn-timer",
    "A view's turnMs is in seconds.",
    swap("turns:milliseconds_left", "* 1000", "* 1"),
)
BUGS.add(
    "turn-ms-always-full",
    "turn-timer timer-not-reset",
    "A view's turnMs is the whole limit, not the time left.",
    swap(
        "turns:milliseconds_left", "self._turn_ends - self._context.clock()", "self._room.setup.turn_seconds"
    ),
)
BUGS.add(
    "turn-ms-zero-when-off",
    "turn-timer contract",
    "With no timer running, turnMs is 0 instead of null.",
    swap("turns:milliseconds_left", "return None", "return 0"),
)
BUGS.add(
    "timer-fires-early",
    "turn-timer",
    "The turn timer plays after half of its time.",
    swap(
        "turns:poll", "now >= self._turn_ends", "now >= self._turn_ends - self._room.setup.turn_seconds / 2"
    ),
)
BUGS.add(
    "timer-never-leads",
    "turn-timer table-moves",
    "The turn timer can only pass, so it does nothing on a clear table.",
    swap(
        "turns:poll",
        "now >= self._turn_ends",
        "now >= self._turn_ends and self._hand.state.table is not None",
    ),
)
BUGS.add(
    "refusal-restarts-timer",
    "turn-timer timer-not-reset illegal-refused",
    "A refused action restarts the turn timer.",
    before("table:judge", "return illegal.code", "self.turns.restart()"),
)
BUGS.add(
    "slow-bots",
    "server-bots table-moves takeover",
    "Server bots take 8 s a move.",
    swap("turns:rearm", "context.clock() + think", "context.clock() + 8"),
)
BUGS.add(
    "no-bot-for-leaver",
    "server-bots table-moves room-state",
    "No server bot comes for a player who left mid-hand.",
    swap("table:vacate", "Seat(bot=room.setup.bot_level, filling_in=True)", "Seat()"),
)
BUGS.add(
    "no-grace",
    "takeover",
    "A dropped player is taken over at once.",
    swap("table:exit", "self.context.settings.grace", "0"),
)
BUGS.add(
    "grace-outlives-return",
    "takeover seat-back",
    "A player who came back in time is taken over all the same.",
    drop("table:enter", "presence.grace_ends.pop(profile_id, None)"),
)
BUGS.add(
    "takeover-though-off",
    "takeover",
    "A server bot takes over although botsTakeOver is false.",
    swap("table:poll", "self.room.setup.bots_take_over", "True"),
)
BUGS.add(
    "bot-keeps-seat",
    "seat-back takeover",
    "Enter does not take the seat back from a server bot.",
    drop("table:enter", "presence.taken_over.discard(profile_id)"),
)
BUGS.add(
    "takeover-not-pushed",
    "takeover room-state",
    "A takeover pushes no Room.",
    drop("table:take_over", "self.push_room()"),
)
BUGS.add(
    "old-connection-starts-grace",
    "takeover seat-back room-state",
    "The end of one connection starts the grace period though another has entered.",
    swap("table:exit", "not presence.is_connected(profile_id)", "True"),
)
BUGS.add(
    "no-countdown",
    "room-state table-moves",
    "The next hand never comes by itself.",
    swap("table:settle", "self.context.settings.next_hand", "math.inf"),
)
BUGS.add(
    "countdown-deals-to-nobody",
    "room-state",
    "The countdown deals although no player is connected.",
    swap("table:poll", "self.presence.connected_players()", "True"),
)
BUGS.add(
    "idle-in-seconds",
    "room-state table-moves",
    "The idle limit's minutes are read as seconds.",
    swap("table:is_idle", "self.context.settings.idle", "self.context.settings.idle / 60"),
)
