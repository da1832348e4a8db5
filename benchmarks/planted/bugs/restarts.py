"""What a restart must keep."""

from planted.bug import Subject, before, drop, first, swap

BUGS = Subject("restarts")

BUGS.add(
    "private-turns-public",
    "room-state lobby",
    "A private room is public after a restart.",
    first("lobby:_load", "room.setup.is_public = True"),
)
BUGS.add(
    "lock-forgotten",
    "room-state",
    "A locked room is unlocked after a restart.",
    first("lobby:_load", "room.setup.locked = False"),
)
BUGS.add(
    "scores-forgotten",
    "series-score series-kept room-state",
    "A restart sets the series' scores to 0.",
    first("lobby:_load", "room.scores = [0] * len(room.scores)"),
)
BUGS.add(
    "first-player-becomes-host",
    "room-state",
    "After a restart the lowest seat with a player is the host.",
    first("lobby:_load", "room.host = room.players()[0]"),
)
BUGS.add(
    "waiting-rooms-lost",
    "recovery room-state table-moves",
    "A room that has not dealt yet is gone after a restart.",
    first("lobby:_load", "if room.status == 'waiting':\n    return"),
)
BUGS.add(
    "leave-not-stored",
    "room-state",
    "A leave is not stored, so a restart seats the player again.",
    swap("lobby:leave", "table.publish()", "table.push_room()\nself._changed()"),
)
BUGS.add(
    "closed-room-returns",
    "room-state lobby",
    "A closed room is open again after a restart.",
    drop("table:close", "self.store.delete_room(self.room.id)"),
)
BUGS.add(
    "carry-lost-at-restart",
    "referee same-deal table-moves",
    "A live hand is dealt again without its carry.",
    first("table:restore", "if self.room.deal:\n    self.room.deal.carry = None"),
)
BUGS.add(
    "timers-dead-after-restart",
    "turn-timer server-bots table-moves",
    "After a restart no timer or server bot runs until a client moves.",
    drop("table:restore", "self.turns.restart()"),
)
BUGS.add(
    "no-grace-after-restart",
    "takeover",
    "A player who does not come back after a restart is never taken over.",
    swap("table:restore", "dict.fromkeys(in_hand, now + settings.grace)", "{}"),
)
BUGS.add(
    "no-countdown-after-restart",
    "room-state table-moves",
    "A restart between hands loses the countdown.",
    swap("table:restore", "now + settings.next_hand", "math.inf"),
)
BUGS.add(
    "moves-stored-in-batches",
    "action-kept view-order",
    "Moves are stored five at a time, so a kill loses the latest.",
    swap(
        "table:play",
        "self.store.add_move(self.room, move)",
        "vars(self).setdefault('unstored', []).append(move)\n"
        "while move.number % 5 == 0 and self.unstored:\n"
        "    self.store.add_move(self.room, self.unstored.pop(0))",
    ),
    first(
        "table:finish",
        "while vars(self).get('unstored'):\n    self.store.add_move(self.room, self.unstored.pop(0))",
    ),
)
BUGS.add(
    "codes-not-loaded",
    "room-state",
    "After a restart a room is no longer found by its code.",
    swap(
        "lobby:find_by_code",
        "self._ids_by_code.get(code)",
        "self._ids_by_code.get(code) if code in vars(self).get('made', ()) else None",
    ),
    before("lobby:open", "table = self._add(room)", "vars(self).setdefault('made', set()).add(code)"),
)
