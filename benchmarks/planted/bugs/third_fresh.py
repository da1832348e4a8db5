"""A third blind set: one random half of 60 bugs that were written without sight of the checks."""

from planted.bug import Subject, after, before, drop, first, swap

BUGS = Subject("third-fresh")

# Setup

BUGS.add(
    "patch-skips-turn-range",
    "illegal-refused room-state",
    "The range of turnSeconds is checked on creation, but not in a PATCH.",
    swap(
        "rest.rooms:_validate",
        "if not 0 <= setup.turn_seconds",
        "if creating and not 0 <= setup.turn_seconds",
    ),
)
BUGS.add(
    "added-seats-have-no-score",
    "room-state series-score server-errors",
    "More seats do not lengthen the scores, so a hand with a new seat cannot be settled.",
    drop("lobby:change_setup", "room.scores += [0] * (setup.seats - len(room.scores))"),
)

# Seating

BUGS.add(
    "host-stays-host-after-mid-hand-leave",
    "room-state access lobby",
    "A host who leaves during a hand does not pass the role on.",
    swap("lobby:leave", "if room.host == profile_id:", "if room.host == profile_id and not table.playing:"),
    swap(
        "presence:summarize",
        "next(seat for seat in room.seats if seat.profile_id == room.host)",
        "next((seat for seat in room.seats if seat.profile_id == room.host), Seat())",
    ),
)
BUGS.add(
    "seat-zero-taken-for-hosts",
    "room-state illegal-refused refusal-explained",
    "Setting a seat protects seat 0 instead of the host's, which is wrong once the role has moved.",
    swap("lobby:set_seat", "room.seats[number].profile_id == room.host", "number == 0"),
    swap(
        "presence:summarize",
        "next(seat for seat in room.seats if seat.profile_id == room.host)",
        "next((seat for seat in room.seats if seat.profile_id == room.host), Seat())",
    ),
)
BUGS.add(
    "bots-keep-room-open",
    "room-state lobby",
    "The room stays open after its last player has left if a server bot has a seat.",
    swap("lobby:leave", "len(room.players()) == 1", "sum(not seat.empty for seat in room.seats) == 1"),
    swap("lobby:leave", "if room.host == profile_id:", "if room.host == profile_id and room.players():"),
    swap(
        "presence:summarize",
        "next(seat for seat in room.seats if seat.profile_id == room.host)",
        "next((seat for seat in room.seats if seat.profile_id == room.host), Seat())",
    ),
)
BUGS.add(
    "bots-fill-only-for-one",
    "room-state",
    "With botsFill, empty seats are filled only when a player would otherwise be alone.",
    swap("table:_seats_for_next_hand", "if setup.bots_fill else", "if setup.bots_fill and alone else"),
    first("table:_seats_for_next_hand", "alone = sum(not seat.empty for seat in self.room.seats) < 2"),
)

# The lobby

BUGS.add(
    "locked-rooms-unlisted",
    "lobby",
    "The lobby leaves out others' public rooms while they are locked.",
    swap(
        "lobby:listed_for",
        "table.room.setup.is_public",
        "table.room.setup.is_public and not table.room.setup.locked",
    ),
)

# The hub

BUGS.add(
    "reaction-skips-sender",
    "reactions",
    "A reaction goes to the others in the room, but not to its sender.",
    swap(
        "presence:react",
        'self.broadcast("Reaction", self.room.id, seat if game_seat is None else game_seat, name)',
        "data = push('Reaction', self.room.id, seat if game_seat is None else game_seat, name)\n"
        "for connection, owner in self.connections.items():\n"
        "    if owner != profile_id:\n"
        "        connection.send(data)",
    ),
)
BUGS.add(
    "deal-views-before-room",
    "room-state view-order referee",
    "A deal sends its views before the Room that has the new hand's number.",
    swap("table:deal", "self.push_room()", "if self.hand.over:\n    self.push_room()"),
    after("table:deal", "self.push_views(())", "self.push_room()"),
)
BUGS.add(
    "seq-shared-by-rooms",
    "view-order view-delivery",
    "All rooms draw their seq from one counter, so it jumps whenever another table has moved.",
    swap(
        "table:push_views",
        "self._seq += 1",
        "self._seq = self.store.seq = vars(self.store).get('seq', 0) + 1",
    ),
)

# Timers

BUGS.add(
    "timer-keeps-first-limit",
    "turn-timer",
    "A changed turnSeconds shows in the Room, but the timer keeps the one that the room opened with.",
    after("presence:__init__", "self.room = room", "self.turn_seconds = room.setup.turn_seconds"),
    swap("turns:rearm", "self._room.setup.turn_seconds", "self._presence.turn_seconds"),
)
BUGS.add(
    "countdown-runs-from-deal",
    "room-state",
    "The countdown runs from a hand's deal instead of its end, so the next hand comes early.",
    swap("table:deal", "math.inf", "self.context.clock() + self.context.settings.next_hand"),
    swap(
        "table:settle",
        "self.context.clock() + self.context.settings.next_hand",
        "min(self._next_deal_at, self.context.clock() + self.context.settings.next_hand)",
    ),
)
BUGS.add(
    "grace-lasts-one-turn",
    "takeover",
    "With the turn timer on, a dropped player's grace period is turnSeconds long.",
    swap(
        "table:exit",
        "self.context.settings.grace",
        "(self.room.setup.turn_seconds or self.context.settings.grace)",
    ),
)

# Restarts

BUGS.add(
    "cookies-die-with-process",
    "recovery profiles refusal-explained",
    "The key that protects device cookies is not stored, so after a restart every device gets 401.",
    after("identity:__init__", "self._store = context.store", "self._readable = set()"),
    before("identity:issue_cookie", "return cookie", "self._readable.add(key_of(cookie))"),
    swap("identity:_is_live", "return ", "return key in self._readable and "),
)
BUGS.add(
    "hand-seats-rebuilt-at-load",
    "same-deal room-state table-moves",
    "Loading takes a live hand's seats from who sits there now, so one who joined mid-hand is dealt in.",
    before(
        "table:restore",
        "self._take_up(self.room.deal)",
        "if self.playing:\n"
        "    self.room.hand_seats = tuple(n for n, seat in enumerate(self.room.seats) if not seat.empty)",
    ),
)
BUGS.add(
    "deal-not-stored",
    "action-kept same-deal room-state",
    "A deal does not store the room, so a restart mid-hand goes back to before the deal.",
    drop("table:deal", "self.store.save_room(room)"),
)

# Records

BUGS.add(
    "history-has-running-total",
    "history",
    "The history gives the player's running total in the room instead of the hand's points.",
    swap(
        "store:history",
        "place, points, players FROM",
        "place, sum(points) OVER (PARTITION BY room ORDER BY serial), players FROM",
    ),
)
BUGS.add(
    "statistics-of-last-twenty",
    "statistics",
    "The statistics are summed from the history, and so cover only the last 20 hands.",
    first(
        "store:totals",
        "query = 'SELECT finished_at FROM placings WHERE profile = ? ORDER BY serial DESC LIMIT 1 OFFSET ?'\n"
        "for (oldest,) in self.db.execute(query, (profile_id, HISTORY_LENGTH - 1)).fetchall():\n"
        "    since = max(since, oldest)",
    ),
)
BUGS.add(
    "last-action-not-stored",
    "replay action-kept",
    "The action that ends a hand is not stored, so the replay stops one move short.",
    drop("table:finish", "self.store.add_move(self.room, last_move)"),
)
BUGS.add(
    "history-loses-closed-rooms",
    "history",
    "The history is joined with the open rooms, so a room's hands vanish from it when it closes.",
    swap("store:history", "AND game = ?", "AND game = ? AND room IN (SELECT id FROM rooms)"),
)
BUGS.add(
    "replay-cached-by-room",
    "replay",
    "Replays are cached by room and caller but not by hand, so the first one fetched is always served.",
    swap(
        "rest.rooms:_replay",
        "return replay",
        "return vars(self).setdefault('replays', {}).setdefault((room_id, caller.id), replay)",
    ),
)

# Access

BUGS.add(
    "guest-changes-setup",
    "access illegal-refused room-state",
    "A PATCH asks for a seat in the room instead of the host's role.",
    swap(
        "rest.rooms:_change",
        "table = self._hosted_table(request, caller)",
        "table = self._table(request)\n"
        "seated = caller.id in table.room.players()\n"
        "table = self._hosted_table(request, caller._replace(id=table.room.host) if seated else caller)",
    ),
)

# Hidden cards

BUGS.add(
    "enter-sends-cached-view",
    "hidden-cards same-deal referee",
    "The room caches the last view that it built, whoever it was for, and Enter sends that one.",
    first("table:push_views", "vars(self).pop('cached_seat', None)"),
    after("table:push_views", "pushes[seat] = self._view_push(seat, events)", "self.cached_seat = seat"),
    swap("table:enter", "_view_push(seat, ())", "_view_push(vars(self).get('cached_seat', seat), ())"),
)
BUGS.add(
    "bots-cards-in-view",
    "hidden-cards",
    "A view has a debugging field with the level and the cards of each bot's seat.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "levels = [self.room.seats[n].bot for n in self.room.hand_seats if n < len(self.room.seats)]\n"
        "bots = [{'level': level, 'hand': cards} for level, cards in zip(levels, self.hand.hands) if level]\n"
        "return msgspec.to_builtins(self.hand.view(seat)) | ({'debug': bots} if bots else {})",
    ),
)

# Dealing

BUGS.add(
    "first-lead-needs-three-of-spades",
    "referee replay",
    "The first lead goes to the holder of 3♠, and to seat 0 when that card was not dealt.",
    swap(
        "tienlen.deal:opening_state",
        "hands.index(min(hands))",
        "next((seat for seat, cards in enumerate(hands) if 0 in cards), 0)",
    ),
)
BUGS.add(
    "instant-winner-leads",
    "referee replay",
    "After an instant win the carry names the winner, so first-hand rules do not return.",
    swap("tienlen.deal:carry_after", "None if view.instant else ", ""),
)

# Rules

BUGS.add(
    "longer-straight-beats",
    "referee illegal-refused replay",
    "A straight is beaten by a longer one with a higher top.",
    first(
        "tienlen.combos:beats",
        "if play.kind == table.kind == 'straight' and play.ranks > table.ranks:\n"
        "    return play.top > table.top",
    ),
)
BUGS.add(
    "repeated-card-makes-pair",
    "illegal-refused referee",
    "A card that is named twice is accepted as a pair.",
    swap("tienlen.combos:combo_of", " or len(set(cards)) != size", ""),
)
BUGS.add(
    "lead-passes-backwards",
    "referee replay",
    "When a round's winner has gone out, the lead goes to the seat before instead of the one after.",
    swap("tienlen.referee:_end_round", "leader + 1", "leader - 1"),
)
BUGS.add(
    "places-still-pays-cong",
    "referee replay",
    "With points set to places, a cóng player still pays the winner.",
    after(
        "tienlen.scoring:_closing_lines",
        'if rules.points != "full":',
        "    yield from (payment('cong', seat, winner, _STAKE) for seat in state.cong)",
    ),
)
