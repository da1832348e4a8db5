"""Accounts: `entry`, the parent's switch, the age filter, invitations, the board and the session cookie."""

from planted.bug import Subject, after, before, drop, first, swap

BUGS = Subject("families")

BUGS.add(
    "account-room-admits-device",
    "access lobby room-state",
    "A device gets into a room whose entry is account.",
    swap("door:_entry_refusal", 'entry == "account"', "False"),
)
BUGS.add(
    "own-room-follows-creator",
    "access room-state lobby",
    "After a change of host, own still means the account of the room's creator.",
    after("lobby:open", "table = self._add(room)", "table.creator = host.id"),
    swap("door:_entry_refusal", "table.room.host", "vars(table).get('creator', table.room.host)"),
    swap("door:shut_out", "if self._entry", "if member.id != table.room.host and self._entry"),
)
BUGS.add(
    "watching-skips-door",
    "access spectators child-apart",
    "Neither the entry nor the parent's switch is checked for a watcher.",
    drop("lobby:watch", "self.door.admit(table, profile)"),
)
BUGS.add(
    "new-entry-keeps-watchers",
    "spectators room-state child-apart",
    "A change of entry removes the players who no longer qualify, but not such watchers.",
    first("lobby:_remove", "if profile_id in table.presence.watchers:\n    return"),
)
BUGS.add(
    "lobby-ignores-switch",
    "lobby",
    "The lobby filters by entry only, so it shows a restricted child the rooms of strangers.",
    swap("lobby:listed_for", "self.door.refusal(", "self.door._entry_refusal("),
)
BUGS.add(
    "own-room-readable",
    "access",
    "Anyone can read a public room by its id, whatever its entry.",
    swap("rest.rooms:_get", " or self._lobby.door.refusal(table, caller)", ""),
)
BUGS.add(
    "child-enters-account-room",
    "access child-apart lobby",
    "The parent's switch keeps a child from named rooms only.",
    swap("door:refusal", 'room.setup.entry != "own"', 'room.setup.entry == "named"'),
)
BUGS.add(
    "child-can-open-room",
    "access room-state",
    "A restricted child's room is made own when it is created, but the child can change that.",
    swap("rest.rooms:_setup", "if caller.restricted:", "if caller.restricted and 'gameId' in body:"),
)
BUGS.add(
    "switch-off-leaves-one-room",
    "child-apart room-state",
    "Turning the switch off takes a child from its first room only.",
    after("lobby:restrict", "self.leave(table, profile_id)", "return"),
)
BUGS.add(
    "switch-off-misses-watcher",
    "child-apart spectators room-state",
    "Turning the switch off does not end a child's watching.",
    swap("lobby:restrict", "table.has_member(profile_id)", "profile_id in table.room.players()"),
)
BUGS.add(
    "switch-off-skips-live-hand",
    "child-apart room-state",
    "Turning the switch off leaves a child in a room where a hand is being played.",
    swap("lobby:restrict", "if table.has_member(", "if not table.playing and table.has_member("),
)
BUGS.add(
    "switch-off-empties-own-room",
    "room-state spectators",
    "Turning the switch off takes a child from its family's own room too.",
    swap("lobby:restrict", ' and table.room.setup.entry != "own"', ""),
)
BUGS.add(
    "age-limit-excludes-six",
    "access lobby refusal-explained",
    "The age filter is off by one, and bars the band 6-8.",
    swap("door:is_too_young", "< MIN_AGE", "<= MIN_AGE"),
)
BUGS.add(
    "toddler-may-watch",
    "access spectators",
    "The age filter is not applied to watching.",
    swap("lobby:watch", "require_age(profile :=", "(profile :="),
)
BUGS.add(
    "toddler-sees-lobby",
    "lobby",
    "The lobby lists rooms to a child who is too young for the game.",
    swap("lobby:listed_for", "is_too_young(profile)", "False"),
)
BUGS.add(
    "invitation-opens-door",
    "access child-apart invitations",
    "An invitation lifts the entry and the parent's switch as well as the lock.",
    swap(
        "lobby:join",
        "self.door.admit(table, profile)",
        "if not self.invitations.holds(table, profile.id):\n    self.door.admit(table, profile)",
    ),
)
BUGS.add(
    "invitation-not-used-up",
    "invitations access",
    "An invitation comes back when its guest has sat down and left.",
    drop("lobby:join", "self.invitations.use(table, profile.id)"),
)
BUGS.add(
    "invitation-outlives-sender",
    "invitations access",
    "An invitation holds after its sender has left the room.",
    swap("invitations:_waiting", "table.room.seat_of(invitation.sender) is not None", "True"),
)
BUGS.add(
    "invitation-unlocks-every-room",
    "access invitations",
    "An invitation to one room lifts the lock and the 404 of all others.",
    swap("invitations:holds", "table in self._waiting(guest_id)", "bool(self._waiting(guest_id))"),
)
BUGS.add(
    "strangers-child-found",
    "invitations access",
    "An invitation to another account's child gets invites_closed, which tells that the child exists.",
    swap("store:find_for", "profile.is_child and profile.account != account_id", "False"),
)
BUGS.add(
    "played-with-anyone",
    "invitations access",
    "The setting played-with lets in anyone, once the guest has played any hand.",
    swap("invitations:_accepts", "guest.id, sender.id", "guest.id, guest.id"),
)
BUGS.add(
    "invitation-names-host",
    "invitations",
    "An invitation shows the host's name and avatar, not its sender's.",
    swap("invitations:describe", "invitation.sender", "table.room.host"),
)
BUGS.add(
    "board-omits-children",
    "account-board statistics",
    "The account's board has only its adults.",
    swap("store:board", "self.profiles_of(account_id)", "self.profiles_of(account_id) if not it.is_child"),
)
BUGS.add(
    "board-by-hands",
    "account-board statistics",
    "The account's board is ordered by hands played, not by points.",
    swap("store:board", '-row["points"]', '-row["hands"]'),
)
BUGS.add(
    "hub-takes-first-profile",
    "room-state seat-back access",
    "The hub acts as the account's first profile, not as the one that the session cookie holds.",
    swap(
        "hub.endpoint:_admit",
        "return claim_of(request, self._identities, request.query)",
        "claim, store = claim_of(request, self._identities, request.query), self._context.store\n"
        "if claim.by_session and claim.profile:\n"
        "    return claim._replace(profile=store.profiles_of(store.profile(claim.profile).account)[0].id)\n"
        "return claim",
    ),
)
BUGS.add(
    "restart-ends-sessions",
    "access refusal-explained seat-back",
    "The key of the session cookies is not kept, so a restart signs every account out.",
    after("account_store:__init__", "self._db = db", "db.execute('DELETE FROM sessions')"),
)
BUGS.add(
    "restart-forgets-account-entry",
    "room-state room-kept access",
    "Only accountOnly is stored, so a room whose entry was account is named after a restart.",
    first("lobby:_load", "if room.setup.entry == 'account':\n    room.setup.entry = 'named'"),
)
BUGS.add(
    "restart-forgets-switch-off",
    "access child-apart lobby",
    "Turning the switch off is not written through, so it is on again after a restart.",
    after(
        "households:change",
        "self._store.save_profile(changed)",
        "if changed.restricted and not profile.restricted:\n"
        "    self._store.db.execute('INSERT INTO unwritten VALUES (?)', (profile.id,))",
    ),
    before(
        "store:count_start",
        "return self.db",
        "self.db.executescript('CREATE TABLE IF NOT EXISTS unwritten (id TEXT);'\n"
        "    'UPDATE profiles SET play_with_others = 1 WHERE id IN unwritten; DELETE FROM unwritten')",
    ),
)
