"""A second blind set on every subject, written without sight of the checks or of what they had caught."""

from planted.bug import Subject, after, before, drop, first, swap

BUGS = Subject("second-fresh")

# Identity

BUGS.add(
    "profile-update-not-stored",
    "profiles room-state",
    "Registering a profile again answers with the new name and avatar, but keeps the old ones.",
    swap(
        "identity:register",
        "self._store.save_profile(profile)",
        "self._store.save_profile(known._replace(terms=profile.terms) if known else profile)",
    ),
)
BUGS.add(
    "name-length-in-bytes",
    "profiles refusal-explained",
    "A name's 24 characters are counted in UTF-8 bytes, so a longer Vietnamese name is refused.",
    swap("identity:is_fit_name", "len(visible)", "len(visible.encode(errors='replace'))"),
)

# Setup

BUGS.add(
    "empty-list-takes-default",
    "room-state referee",
    "An empty list of instant wins is taken for a missing option, so they cannot be turned off.",
    after(
        "rest.rooms:_setup",
        "setup = _merged(current, body)",
        "setup.options = {key: value for key, value in setup.options.items() if value != []}",
    ),
)
BUGS.add(
    "bot-blocks-shrinking",
    "room-state refusal-explained",
    "Fewer seats are refused even when only a bot would be cut off.",
    swap("lobby:change_setup", "any(seat.profile_id for", "any(not seat.empty for"),
)

# Seating

BUGS.add(
    "join-prefers-lower-filler",
    "room-state",
    "Between hands a newcomer takes a filling bot's seat although a higher one is empty.",
    swap("lobby:join", "free[0]", "min(free)"),
)
BUGS.add(
    "hand-end-removes-hosts-bots",
    "room-state",
    "Without botsFill, a hand's end also empties the seats of the bots that the host put there.",
    swap("table:settle", "if seat.filling_in", "if seat.bot"),
)
BUGS.add(
    "ready-mark-outlives-leave",
    "room-state",
    "A leave or a removal keeps the ready mark, so a player who comes back is ready without a Next.",
    drop("presence:forget", "self.ready.discard(profile_id)"),
)

# The lobby

BUGS.add(
    "full-rooms-unlisted",
    "lobby",
    "The lobby leaves out others' rooms in which every seat has a player.",
    swap(
        "lobby:listed_for",
        "table.room.setup.is_public",
        "table.room.setup.is_public and len(table.room.players()) < table.room.setup.seats",
    ),
)
BUGS.add(
    "own-rooms-not-first",
    "lobby",
    "The whole lobby is sorted by age, so the caller's own rooms no longer come first.",
    swap("lobby:listed_for", "own + _newest_first(public)", "_newest_first(own + public)"),
)

# The hub

BUGS.add(
    "dropped-reaction-extends-limit",
    "reactions",
    "A dropped reaction starts the 1.5 s again, so the next one is dropped though its time has come.",
    swap(
        "presence:react",
        "if now - self._reacted_at.get(seat, -math.inf) >= _REACTION_GAP_S:",
        "last, self._reacted_at[seat] = self._reacted_at.get(seat, -math.inf), now\n"
        "if now - last >= _REACTION_GAP_S:",
    ),
)
BUGS.add(
    "next-mid-hand-marks-ready",
    "room-state illegal-refused",
    "A Next during a hand marks the seat ready for the hand after it.",
    after(
        "table:mark_ready",
        'if self.room.status != "between":',
        "    if self.playing:\n        self.presence.ready.add(profile_id)\n        self.push_room()",
    ),
)
BUGS.add(
    "enter-repeats-last-events",
    "referee room-state action-once",
    "The view that Enter sends has the events of the last move again.",
    first("table:push_views", "self.last_events = events"),
    swap("table:enter", "_view_push(seat, ())", "_view_push(seat, vars(self).get('last_events', ()))"),
)

# Timers

BUGS.add(
    "timer-waits-for-absent-player",
    "turn-timer table-moves",
    "The turn timer does not play for a player who is not connected.",
    first("turns:poll", "on_turn = self._room.seats[self._room.hand_seats[self._hand.turn]].profile_id"),
    swap(
        "turns:poll",
        "now >= self._turn_ends",
        "now >= self._turn_ends and self._presence.is_connected(on_turn)",
    ),
)
BUGS.add(
    "bot-moves-after-return",
    "seat-back action-once turn-timer",
    "Enter takes the seat back but does not cancel the move that the server bot was about to make.",
    drop("table:enter", "self.turns.rearm(seat)"),
)
BUGS.add(
    "deal-ends-takeovers",
    "takeover room-state",
    "A deal forgets who was taken over, so a player who is still away has no server bot in the next hand.",
    after(
        "table:deal",
        "self.presence.ready.clear()",
        "while self.presence.taken_over:\n"
        "    self.presence.grace_ends.pop(self.presence.taken_over.pop(), None)",
    ),
)

# Restarts

BUGS.add(
    "own-rooms-not-indexed-at-load",
    "lobby room-state",
    "Loading does not rebuild the index of who sits where, so a restart empties everyone's own list.",
    swap("lobby:_add", "in room.players():", "in () if room.id in self._stored_ids else room.players():"),
    first("lobby:_unindex", "self._seated.setdefault(profile_id, set())"),
)
BUGS.add(
    "restart-spends-grace",
    "takeover",
    "After a restart mid-hand every grace period has already run out, so server bots take the seats at once.",
    swap("table:restore", "now + settings.grace", "now"),
)
BUGS.add(
    "last-view-lost-at-restart",
    "enter-view view-delivery room-state",
    "After a restart between hands, Enter no longer gives the view of the last hand.",
    swap("table:enter", "self.room.deal is not None", "self.playing or self._seq"),
)

# Transport

BUGS.add(
    "resume-keeps-hold-running",
    "connection-kept",
    "A resume does not cancel the hold's deadline, so the connection is ended when that comes.",
    drop("hub.connection:attach", "self._expires_at = math.inf"),
)

# Records

BUGS.add(
    "leaver-credited",
    "history statistics",
    "A player who left mid-hand gets the hand that a server bot finished in history and statistics.",
    before("table:deal", "room.hand += 1", "self.leavers = {}"),
    after(
        "table:vacate",
        "self.turns.rearm(room.hand_seats.index(number))",
        "vars(self).setdefault('leavers', {})[room.hand_seats.index(number)] = profile_id",
    ),
    before(
        "table:record_hand",
        "self.store.add_hand(",
        "for number, leaver in vars(self).get('leavers', {}).items():\n"
        "    placings.append(Placing(leaver, number, result.ranking.index(number), result.points[number]))",
    ),
)
BUGS.add(
    "replay-has-current-options",
    "replay",
    "A replay has the house rules that its room has now, not those that the hand was played with.",
    before(
        "rest.rooms:_replay",
        "return replay",
        "if table := self._lobby.tables.get(room_id):\n    replay['options'] = table.room.setup.options",
    ),
)

# Access

BUGS.add(
    "refused-enter-subscribes",
    "access room-state",
    "Enter subscribes before it checks the caller, so an outsider gets null and then the room's pushes.",
    before(
        "hub.calls:_enter",
        "return None",
        "if table is not None:\n"
        "    table.presence.connections[connection] = profile_id\n"
        "    self._entered.setdefault(connection, set()).add(table)",
    ),
)
BUGS.add(
    "code-hides-private-room",
    "access room-state refusal-explained",
    "The look-up by code has the privacy check of the look-up by id, so an invited friend gets a 404.",
    after(
        "rest.rooms:_by_code",
        "self._code_limit.spend(request, caller.id if caller.account else None)",
        "table = self._lobby.find_by_code(re.sub('[^0-9]', '', request.match_info['code']))\n"
        "if not table.room.setup.is_public and not table.has_member(caller.id):\n"
        "    raise Problem(404)",
    ),
)
BUGS.add(
    "watcher-may-call-next",
    "access illegal-refused room-state",
    "Next asks for a member instead of a seat, so a watcher's is accepted and pushes the Room.",
    swap("table:mark_ready", "self.room.seat_of(profile_id) is None", "not self.has_member(profile_id)"),
)

# Hidden cards

BUGS.add(
    "generator-state-in-view",
    "hidden-cards",
    "A view has the generator's state after the shuffle, which is the seed plus a constant.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "state = (self.room.deal.seed + 51 * 0x6D2B79F5) % 2**32\n"
        "return msgspec.to_builtins(self.hand.view(seat)) | {'rng': state}",
    ),
)
BUGS.add(
    "takeover-pushes-seats-cards",
    "hidden-cards",
    "A Room has what the server bot knows of a seat that it has taken over, with the absent player's cards.",
    swap(
        "table:describe",
        "return self.presence.describe(profile_id)",
        "room = self.presence.describe(profile_id)\n"
        "for seat, number in enumerate(self.room.hand_seats if self.playing else ()):\n"
        "    if self.room.seats[number].profile_id in self.presence.taken_over:\n"
        "        room['seatList'][number]['botState'] = {'seat': seat, 'hand': self.hand.hands[seat]}\n"
        "return room",
    ),
)

# Dealing

BUGS.add(
    "seed-of-32-bits",
    "fair-deals replay contract",
    "Seeds are drawn as unsigned 32-bit numbers, so half of them are not below 2^31.",
    swap("table:deal", "getrandbits(31)", "getrandbits(32)"),
)
BUGS.add(
    "carry-names-room-seat",
    "referee replay room-state",
    "The carry names the winner's room seat, so with an empty seat the wrong player leads the next hand.",
    before(
        "table:deal",
        "room.seats = self._seats_for_next_hand()",
        "if carry and carry['leader'] is not None:\n    carry = {'leader': room.hand_seats[carry['leader']]}",
    ),
)

# Rules

BUGS.add(
    "play-clears-every-pass",
    "referee replay",
    "A play clears everyone's pass, so a player who has passed comes back into the round.",
    swap("tienlen.referee:_play", "if state.passed[seat]:", "if any(state.passed):"),
    swap("tienlen.referee:_play", "_with(state.passed, seat, False)", "(False,) * state.seats"),
)
BUGS.add(
    "losers-ranked-by-turn-order",
    "referee replay",
    "When the hand stops at the first out, the others are ranked in turn order, not by fewest cards.",
    swap("tienlen.scoring:final_result", "sorted(left, key=state.counts.__getitem__)", "left"),
)
