"""Bugs written after the checks were mended against the first set, on any subject.

To add one, call `BUGS.add(name, checks, sentence, *edits)` here, as the other modules do. `planted.bug` has
the kinds of edit. Then run `planted_bugs.py show --set fresh`, and add a step to a tour if it does not show.
"""

from planted.bug import Subject, after, before, drop, first, swap

BUGS = Subject("fresh")

# Identity

BUGS.add(
    "deleted-profiles-fill-device",
    "profiles refusal-explained",
    "Deleted profiles still count towards a device's five.",
    swap("store:count_profiles", " AND NOT deleted", ""),
)
BUGS.add(
    "any-device-deletes-profile",
    "access profiles",
    "Deleting a profile asks for a device, but not for the one that owns it.",
    before(
        "rest.service:_delete_profile",
        "profile = self._identities.owned(",
        "if known := self._context.store.profile(request.match_info['id'].lower()):\n"
        "    device = known.device",
    ),
)

# The lobby

BUGS.add(
    "lobby-not-told-of-turning-private",
    "lobby",
    "A change is announced only if the room is public after it, so turning private is not announced.",
    swap(
        "table:publish", "self._lobby_changed()", "if self.room.setup.is_public:\n    self._lobby_changed()"
    ),
)
BUGS.add(
    "watched-room-in-mine",
    "lobby spectators",
    "The caller's own list has the rooms that the caller only watches.",
    swap(
        "rest.rooms:_mine",
        "self._lobby.tables_of(caller.id)",
        "self._lobby.tables.values() if table.has_member(caller.id)",
    ),
)

# A room's settings

BUGS.add(
    "first-hands-options-kept",
    "referee room-state replay",
    "House rules that are changed between hands show in the Room, but later hands keep the old ones.",
    swap("table:deal", "room.setup.options", "room.deal.options if room.deal else room.setup.options"),
)
BUGS.add(
    "longest-turn-refused",
    "room-state refusal-explained",
    "A turnSeconds of exactly 120 is refused.",
    swap("rest.rooms:_validate", "setup.turn_seconds <= 120", "setup.turn_seconds < 120"),
)

# Seats

BUGS.add(
    "lock-refuses-seated-player",
    "room-state access refusal-explained",
    "A seated player who joins a locked room again gets room_locked.",
    first("lobby:join", "if table.room.setup.locked:\n    raise Refused('room_locked')"),
)
BUGS.add(
    "null-removes-only-bots",
    "room-state access",
    "Setting a seat to no bot is answered, but leaves a player sitting there.",
    before(
        "lobby:set_seat",
        "if removed := ",
        "if bot is None and room.seats[number].profile_id:\n    return table.publish()",
    ),
)

# The host

BUGS.add(
    "any-leave-moves-host",
    "room-state",
    "Any player's leave gives the host's role to the lowest seat with a player.",
    swap("lobby:leave", "room.host == profile_id", "True"),
)
BUGS.add(
    "joined-rooms-count-as-hosted",
    "room-state refusal-explained",
    "The hosting limit counts the rooms in which the profile is only a guest.",
    swap("lobby:open", "table.room.host == host.id", "1"),
)

# Watchers

BUGS.add(
    "lock-keeps-watchers-out",
    "spectators access refusal-explained",
    "A locked room refuses watchers although spectators is true.",
    before(
        "lobby:watch",
        "table.presence.watchers.append(profile_id)",
        "if table.room.setup.locked:\n    raise Refused('room_locked')",
    ),
)
BUGS.add(
    "watcher-enters-without-view",
    "view-delivery spectators room-state",
    "A watcher who enters during or after a hand gets no view until the next change.",
    swap(
        "table:enter",
        "self.room.deal is not None",
        "self.room.deal is not None and profile_id not in presence.watchers",
    ),
)

# Access

BUGS.add(
    "creator-keeps-host-rights",
    "access illegal-refused",
    "The profile that created a room can still make the host's calls after leaving it.",
    after("lobby:open", "table = self._add(room)", "table.creator = host.id"),
    swap(
        "rest.rooms:_hosted_table",
        "table.room.host != caller.id",
        "caller.id not in (table.room.host, vars(table).get('creator'))",
    ),
)
BUGS.add(
    "newcomer-reads-earlier-replays",
    "access replay",
    "Whoever sits in a room now can fetch the replays of hands from before they came.",
    before(
        "rest.rooms:_replay",
        "if replay is None:",
        "table = self._lobby.tables.get(room_id)\n"
        "if replay is None and table and caller.id in table.room.players():\n"
        "    store, hand = self._context.store, _number(request, 'hand')\n"
        "    found = filter(None, (store.replay(room_id, hand, it) for it in table.room.players()))\n"
        "    replay = next((it | {'mySeat': None} for it in found), None)",
    ),
)

# Hidden cards

BUGS.add(
    "undealt-cards-in-view",
    "hidden-cards",
    "A view has the cards that were not dealt, which at two or three seats tell what the others hold.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "view = msgspec.to_builtins(self.hand.view(seat))\n"
        "dealt = set(view['played']).union(*self.hand.hands)\n"
        "return view | {'stock': [card for card in range(52) if card not in dealt]}",
    ),
)
BUGS.add(
    "late-joiner-sees-seat-zero",
    "hidden-cards access",
    "A player who joins mid-hand has no game seat, and Enter sends the view of seat 0 in its place.",
    after(
        "table:enter",
        "seat = self.room.game_seat_of(profile_id)",
        "if seat is None and profile_id not in presence.watchers:\n    seat = 0",
    ),
)

# Deals

BUGS.add(
    "generator-made-each-deal",
    "fair-deals",
    "Each deal makes a generator from the time in seconds, so tables that deal together get the same cards.",
    first("table:deal", "import random"),
    swap("table:deal", "self.context.deal_rng", "random.Random(int(self.context.wall_clock()))"),
)
BUGS.add(
    "carry-dropped-with-new-seats",
    "referee replay room-state",
    "The carry is dropped when a hand has other seats than the last one.",
    before("table:deal", "room.hand_seats = tuple(", "last_seats = room.hand_seats"),
    before("table:deal", "room.hand += 1", "if room.hand_seats != last_seats:\n    carry = None"),
)

# Timers

BUGS.add(
    "pass-keeps-deadline",
    "turn-timer",
    "A player's pass does not restart the turn timer, so the next player gets only what was left.",
    swap(
        "table:play",
        "self.turns.restart()",
        "ends = self.turns._turn_ends\n"
        "self.turns.restart()\n"
        "if mover is Mover.CLIENT and events[0]['type'] == 'pass' and self.turns._turn_ends < math.inf:\n"
        "    self.turns._turn_ends = min(ends, self.turns._turn_ends)",
    ),
)
BUGS.add(
    "next-restarts-countdown",
    "room-state table-moves",
    "Each Next starts the countdown to the next hand again.",
    after(
        "table:mark_ready",
        "self.presence.ready.add(profile_id)",
        "self._next_deal_at = self.context.clock() + self.context.settings.next_hand",
    ),
)
BUGS.add(
    "grace-only-mid-hand",
    "takeover room-state",
    "A player who drops outside a hand starts no grace period, and is never taken over in the next one.",
    swap(
        "table:exit",
        "profile_id in self.room.players()",
        "self.playing and profile_id in self.room.players()",
    ),
)

# Server bots

BUGS.add(
    "takeover-on-turn-does-not-move",
    "server-bots takeover table-moves",
    "A server bot that takes over the seat on turn does not make that move.",
    drop("table:take_over", "self.turns.rearm(seat)"),
)
BUGS.add(
    "bots-wait-for-a-connection",
    "server-bots table-moves",
    "Server bots do not move while no player is connected.",
    swap("turns:poll", "elif self._bots_due:", "elif self._bots_due and self._presence.connected_players():"),
)

# Scores, history, statistics and replays

BUGS.add(
    "shrinking-drops-scores",
    "series-score room-state",
    "The scores of seats that are cut off do not return when the room grows again.",
    before("lobby:change_setup", "room.setup = setup", "del room.scores[setup.seats :]"),
)
BUGS.add(
    "history-has-room-seat",
    "history",
    "The history names the room seat instead of the game seat.",
    swap(
        "table:record_hand",
        "Placing(seat.profile_id, number,",
        "Placing(seat.profile_id, room.hand_seats[number],",
    ),
)
BUGS.add(
    "instant-win-not-recorded",
    "history statistics replay",
    "A hand that ends at the deal reaches the scores, but has no history, statistics or replay.",
    swap("table:finish", "self.record_hand()", "if last_move:\n    self.record_hand()"),
)

# Connections

BUGS.add(
    "disconnect-ends-last-room-only",
    "room-state takeover",
    "A connection remembers only the last room that it entered, and stays connected in the others for ever.",
    swap("hub.calls:_enter", "still_open | {table}", "{table}"),
)
BUGS.add(
    "enter-raises-seq",
    "view-delivery view-order room-state",
    "The view that Enter sends takes a new seq, so everyone else sees a gap.",
    before("table:enter", "view = self._view_push(seat, ())", "self._seq += 1"),
)

# Restarts

BUGS.add(
    "last-hand-scored-again",
    "series-score series-kept room-state",
    "A restart between hands adds the last hand's points to the scores again.",
    swap("table:restore", "self._next_deal_at = now + settings.next_hand", "self.settle()"),
)
BUGS.add(
    "fillers-stay-after-restart",
    "room-state refusal-explained",
    "The database does not say which bots only filled in, so after a restart they keep newcomers out.",
    first(
        "lobby:_load", "room.seats = [Seat(it.profile_id, it.name, it.avatar, it.bot) for it in room.seats]"
    ),
)
