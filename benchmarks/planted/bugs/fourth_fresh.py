"""A fourth blind set: one random half of 60 bugs that were written without sight of the checks."""

from planted.bug import Subject, after, drop, first, swap

BUGS = Subject("fourth-fresh")

# Identity

BUGS.add(
    "name-filter-minds-case",
    "profiles illegal-refused",
    "The name filter no longer lowers the case, so Admin is accepted.",
    swap("identity:is_fit_name", "visible.lower()", "visible"),
)
BUGS.add(
    "full-device-cannot-update",
    "profiles refusal-explained",
    "On a device with five profiles, registering one of them again gives too_many_profiles.",
    swap("identity:register", "if not is_update and self._store", "if self._store"),
)
BUGS.add(
    "deleted-profile-leaves-one-table",
    "profiles room-state",
    "A deleted profile leaves the first of its tables and keeps its seats at the others.",
    swap("lobby:leave_all", "if table.has_member(profile_id)]:", "if table.has_member(profile_id)][:1]:"),
)

# Setup

BUGS.add(
    "patch-ignores-false",
    "room-state",
    "A PATCH takes false for a missing value, so nothing can be unlocked or switched off.",
    after(
        "rest.rooms:_change",
        "body = await read_body(request, dict[str, Any])",
        "body = {field: value for field, value in body.items() if value is not False}",
    ),
)
BUGS.add(
    "unknown-option-refused",
    "room-state refusal-explained",
    "An unknown house rule gives options_invalid instead of being dropped.",
    after(
        "rest.rooms:_setup",
        "setup = _merged(current, body)",
        "for option in setup.options.keys() - self._context.game.options({}).keys():\n"
        "    raise InvalidOption(f'options.{option}')",
    ),
)

# Seating

BUGS.add(
    "no-join-mid-hand",
    "room-state refusal-explained",
    "A join during a hand gets room_full although a seat is empty.",
    swap("lobby:join", "if not free:", "if not free or table.playing:"),
)

# The lobby

BUGS.add(
    "lobby-not-told-of-leave",
    "lobby",
    "No LobbyChanged is sent when a player leaves a room that stays open.",
    swap("lobby:leave", "table.publish()", "table.store.save_room(room)\ntable.push_room()"),
)
BUGS.add(
    "own-private-room-unlisted",
    "lobby",
    "The lobby's filter on public rooms also takes out the caller's own private ones.",
    swap(
        "lobby:listed_for", "return own +", "return [table for table in own if table.room.setup.is_public] +"
    ),
)
BUGS.add(
    "summary-status-stale",
    "lobby",
    "A summary's status is cached, and is renewed by a change of seats or setup but not by a hand.",
    first("table:publish", "self.presence.listed_status = self.room.status"),
    swap("presence:summarize", "room.status", "vars(self).get('listed_status', room.status)"),
)
BUGS.add(
    "lobby-stops-at-twenty",
    "lobby",
    "The lobby lists only the 20 newest public rooms.",
    swap("lobby:listed_for", "_newest_first(public)", "_newest_first(public)[:20]"),
)

# The hub

BUGS.add(
    "ready-not-pushed",
    "room-state",
    "A Next marks the seat ready, but pushes no Room.",
    drop("table:mark_ready", "self.push_room()"),
)
BUGS.add(
    "timers-move-has-no-events",
    "referee turn-timer",
    "The views after a move of the turn timer have no events.",
    after(
        "table:play", "events = self.hand.apply(seat, action)", "if mover is Mover.TIMER:\n    events = []"
    ),
)
BUGS.add(
    "disconnect-not-pushed",
    "room-state",
    "A disconnect or an Exit starts the grace period, but pushes no Room.",
    drop("table:exit", "self.push_room()"),
)

# Timers

BUGS.add(
    "deal-views-before-timer",
    "turn-timer",
    "A deal's views go out before the timer is set, so the first turn is timed but has no turnMs.",
    drop("table:deal", "self.turns.restart()"),
    after("table:deal", "self.push_views(())", "self.turns.restart()"),
)
BUGS.add(
    "grace-runs-from-first-drop",
    "takeover",
    "A second drop keeps the deadline of the first, so the seat is taken over early.",
    drop("table:enter", "presence.grace_ends.pop(profile_id, None)"),
    swap(
        "table:exit",
        "if profile_id in self.room.players():",
        "if profile_id in self.room.players() and profile_id not in presence.grace_ends:",
    ),
    swap(
        "table:poll",
        "if profile_id in self.presence.taken_over:",
        "if profile_id in self.presence.taken_over or self.presence.is_connected(profile_id):",
    ),
)
BUGS.add(
    "no-timer-after-seat-back",
    "turn-timer table-moves",
    "A player who takes the seat back on its turn stops the server bot, but no turn timer starts.",
    after(
        "table:enter",
        "self.turns.rearm(seat)",
        "if seat == self.hand.turn:\n    self.turns._turn_ends = math.inf",
    ),
)

# Restarts

BUGS.add(
    "join-not-stored",
    "room-state recovery",
    "A join is stored only with the room's next change, so a restart before that unseats the player.",
    swap("lobby:join", "table.publish()", "table.push_room()\nself._changed()"),
)
BUGS.add(
    "earlier-hands-actions-loaded",
    "table-moves recovery action-kept",
    "Loading applies the actions of all of a room's hands, so a room past its first closes as unavailable.",
    swap(
        "store:moves",
        "self._action_rows(room.id, room.hand)",
        "[row for hand in range(room.hand) for row in self._action_rows(room.id, hand + 1)]",
    ),
)

# Transport

BUGS.add(
    "acked-bytes-still-count",
    "answers-in-time no-freeze view-delivery",
    "An Ack does not lower the count of unacked bytes, so a stateful connection stalls after 100 kB.",
    swap(
        "hub.ledger:acknowledge",
        "self._unacked_bytes -= len(self.unacked.popleft())",
        "self.unacked.popleft()",
    ),
)
BUGS.add(
    "pings-are-numbered",
    "answers-in-time no-freeze contract",
    "A client's Pings are numbered with its calls, so after a resume new calls are dropped as repeats.",
    after("hub.connection:_take", "self._has_pinged = True", "if self.ledger:\n    self.ledger.admit()"),
)
BUGS.add(
    "terms-not-read-from-query",
    "server-errors access profiles",
    "The hub reads the terms only from the header, so a browser's calls fail with terms_required.",
    swap("rest.conventions:claim_of", 'query.get("terms", "")', "''"),
)

# Access

BUGS.add(
    "seatless-connections-get-views",
    "access spectators",
    "Any entered connection without a game seat gets the watchers' views, even after a leave or a removal.",
    swap("table:push_views", "if profile_id in viewers:", "if True:"),
    swap("table:push_views", "viewers[profile_id]", "viewers.get(profile_id)"),
)
BUGS.add(
    "watcher-cannot-read-private-room",
    "access spectators refusal-explained",
    "Reading a private room asks for a seat, so its watchers get a 404.",
    swap("rest.rooms:_get", "not table.has_member(caller.id)", "table.room.seat_of(caller.id) is None"),
)
BUGS.add(
    "private-room-refuses-join",
    "access room-state refusal-explained",
    "A join has the privacy check of the look-up by id, so a private room answers a newcomer with 404.",
    first("rest.rooms:_join", "await self._get(request, caller)"),
)
BUGS.add(
    "hub-checks-caller-once",
    "access profiles",
    "The hub checks a connection's profile only at its first call, so it goes on serving a deleted one.",
    swap(
        "hub.calls:find",
        "return self._identities.caller(connection.claim).id,",
        "if 'caller' not in vars(connection):\n"
        "    connection.caller = self._identities.caller(connection.claim)\n"
        "return connection.caller.id,",
    ),
)
BUGS.add(
    "reactions-reach-every-room",
    "access reactions",
    "A reaction is sent to the connections of every room.",
    swap("presence:react", "self.broadcast(", "return ("),
    swap(
        "hub.calls:_react",
        "table.presence.react(profile_id, name, self._context.clock())",
        "if reaction := table.presence.react(profile_id, name, self._context.clock()):\n"
        "    for each in self._lobby.tables.values():\n"
        "        each.presence.broadcast(*reaction)",
    ),
)

# Hidden cards

BUGS.add(
    "connection-keeps-game-seat",
    "hidden-cards referee same-deal",
    "A connection keeps its first game seat, and is sent another's cards once the hand's seats change.",
    after(
        "table:push_views",
        "seat = viewers[profile_id]",
        "if seat is not None:\n"
        "    kept = vars(connection).setdefault('game_seats', {})\n"
        "    seat = kept.setdefault(self.room.id, seat) % len(self.room.hand_seats)",
    ),
)
BUGS.add(
    "cong-event-shows-cards",
    "hidden-cards referee",
    "A cong event has the cards of its seats, although the others may play on.",
    swap(
        "tienlen.referee:_go_out",
        '"seats": list(state.cong)',
        "'seats': list(state.cong), 'hands': [list(self.hands[each]) for each in state.cong]",
    ),
)

# Dealing

BUGS.add(
    "seed-continues-generator",
    "fair-deals",
    "A hand's seed is the state in which the last shuffle left the generator, so a replay foretells it.",
    swap(
        "table:deal",
        "self.context.deal_rng.getrandbits(31)",
        "(room.deal.seed + 51 * 0x6D2B79F5) % 2**31 if room.deal else self.context.deal_rng.getrandbits(31)",
    ),
)
BUGS.add(
    "cards-dealt-in-rotation",
    "replay same-deal",
    "The shuffled deck is dealt one card at a time around the table, not 13 at a time.",
    swap(
        "tienlen.deal:deal_hands",
        "deck[seat * HAND_SIZE : (seat + 1) * HAND_SIZE]",
        "deck[seat::seats][:HAND_SIZE]",
    ),
)
