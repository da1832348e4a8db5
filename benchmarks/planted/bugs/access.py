"""What each role may do and be sent."""

from planted.bug import Subject, after, before, first, swap

BUGS = Subject("access")

BUGS.add(
    "any-cookie-any-profile",
    "access profiles",
    "Any device can act as any profile.",
    swap("identity:owned", " or profile.device != device", ""),
)
BUGS.add(
    "hub-trusts-profile",
    "access",
    "The hub does not check that the profile is the device's.",
    swap("hub.calls:find", "self._identities.caller(connection.claim).id", "connection.claim.profile"),
)
BUGS.add(
    "profile-stolen-by-id",
    "access profiles",
    "Registering another device's profile id moves the profile.",
    swap("identity:register", " and known.device == profile.device", ""),
)
BUGS.add(
    "live-replay",
    "access hidden-cards",
    "The replay of the hand in play is served, with its seed.",
    first(
        "rest.rooms:_replay",
        "live = self._lobby.tables.get(request.match_info['id'].lower())\n"
        "if live and live.playing and live.room.hand == _number(request, 'hand'):\n"
        "    if live.room.seat_of(caller.id) is not None:\n"
        "        deal = msgspec.to_builtins(live.room.deal)\n"
        "        return {'roomId': live.room.id, 'hand': live.room.hand, **deal, 'result': None}",
    ),
)
BUGS.add(
    "replay-for-anyone",
    "access",
    "Anyone can fetch a finished hand's replay.",
    swap("store:replay", "profile_id not in holders", "False"),
    swap(
        "store:replay",
        "holders.index(profile_id)",
        "holders.index(profile_id) if profile_id in holders else None",
    ),
)
BUGS.add(
    "removed-player-gets-views",
    "access hidden-cards",
    "A removed player's connection still gets the seat's views.",
    first(
        "table:enter", "vars(self).setdefault('entered_at', {})[profile_id] = self.room.seat_of(profile_id)"
    ),
    before(
        "table:viewers",
        "return viewers",
        "for player, number in vars(self).get('entered_at', {}).items():\n"
        "    if number in self.room.hand_seats:\n"
        "        viewers.setdefault(player, self.room.hand_seats.index(number))",
    ),
)
BUGS.add(
    "host-changes-mid-hand",
    "access illegal-refused room-state",
    "The host can change the room during a hand.",
    swap("rest.rooms:_hosted_table", "table.playing", "table.playing and request.method != 'PATCH'"),
)
BUGS.add(
    "guest-starts",
    "access illegal-refused",
    "Any seated player can start a hand.",
    swap(
        "rest.rooms:_hosted_table",
        "table.room.host != caller.id",
        "table.room.host != caller.id and not (request.method == 'POST' and caller.id in "
        "table.room.players())",
    ),
)
BUGS.add(
    "anyone-removes-players",
    "access illegal-refused",
    "Setting a seat does not ask for the host.",
    swap(
        "rest.rooms:_hosted_table",
        "table.room.host != caller.id",
        "table.room.host != caller.id and request.method != 'PUT'",
    ),
)
BUGS.add(
    "private-room-readable",
    "access lobby room-state",
    "An outsider can read a private room by its id.",
    swap("rest.rooms:_get", "not table.room.setup.is_public", "False"),
)
BUGS.add(
    "lock-ignored",
    "access illegal-refused room-state",
    "A locked room admits newcomers.",
    swap("lobby:join", "room.setup.locked", "False"),
)
BUGS.add(
    "watch-though-off",
    "access illegal-refused spectators",
    "A public room can be watched although spectators is false.",
    swap(
        "lobby:watch",
        "not table.room.setup.spectators",
        "not (table.room.setup.spectators or table.room.setup.is_public)",
    ),
)
BUGS.add(
    "outsider-enters",
    "access illegal-refused",
    "Enter admits someone who is not in the room.",
    swap("hub.calls:_enter", "not table.has_member(profile_id)", "False"),
)
BUGS.add(
    "watcher-acts-for-turn",
    "access illegal-refused action-once",
    "A watcher's action is played for the seat on turn.",
    first(
        "table:act",
        "if self.playing and profile_id in self.presence.watchers:\n"
        "    return self.judge(self.hand.turn, action)",
    ),
)
BUGS.add(
    "watcher-reacts",
    "access reactions",
    "A watcher's reaction is passed on as seat 0's.",
    after(
        "presence:react",
        "seat = self.room.seat_of(profile_id)",
        "if profile_id in self.watchers:\n    seat = 0",
    ),
)
