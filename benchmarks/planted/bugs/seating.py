"""Joining, watching, leaving, the host's role and closing."""

from planted.bug import Subject, before, swap

BUGS = Subject("seating")

BUGS.add(
    "join-takes-highest-seat",
    "room-state",
    "A newcomer gets the highest empty seat.",
    swap("lobby:join", "free[0]", "free[-1]"),
)
BUGS.add(
    "second-join-second-seat",
    "room-state",
    "Joining again takes another seat.",
    swap("lobby:join", "room.seat_of(profile.id) is not None", "room.host == profile.id"),
)
BUGS.add(
    "join-evicts-hosts-bot",
    "room-state illegal-refused",
    "A newcomer takes the seat of a bot that the host put there.",
    swap("lobby:join", "if seat.filling_in", "if seat.bot"),
)
BUGS.add(
    "filler-never-yields",
    "room-state refusal-explained",
    "A bot that only filled in keeps a newcomer out between hands.",
    swap("lobby:join", "if seat.filling_in", "if False"),
)
BUGS.add(
    "join-replaces-bot-mid-hand",
    "room-state illegal-refused access",
    "A newcomer takes over a filling bot's cards in the middle of a hand.",
    swap("lobby:join", "not table.playing", "True"),
)
BUGS.add(
    "joiner-still-watches",
    "room-state spectators",
    "A watcher who takes a seat stays among the watchers.",
    swap("lobby:join", "profile.id in table.presence.watchers", "False"),
)
BUGS.add(
    "host-goes-to-highest-seat",
    "room-state",
    "The host's role passes to the highest seat with a player.",
    swap("lobby:leave", "room.players()[0]", "room.players()[-1]"),
)
BUGS.add(
    "host-leaving-closes",
    "room-state table-moves",
    "The room closes when its host leaves, though players remain.",
    swap("lobby:leave", "len(room.players()) == 1", "room.host == profile_id"),
)
BUGS.add(
    "room-never-closes",
    "room-state lobby",
    "The last player's leave is answered, but the room stays open.",
    swap("lobby:leave", 'self._close(table, "empty")', "self._unindex(profile_id, table)"),
)
BUGS.add(
    "wrong-close-reason",
    "room-state",
    "A room that all have left closes as idle.",
    swap("lobby:leave", '"empty"', '"idle"'),
)
BUGS.add(
    "fillers-ignore-level",
    "room-state",
    "Bots that fill empty seats are always normal.",
    swap("table:_seats_for_next_hand", "bot=setup.bot_level", "bot='normal'"),
)
BUGS.add(
    "leavers-bot-stays",
    "room-state",
    "Without botsFill, the bot that finished a leaver's hand keeps the seat.",
    swap("table:vacate", "filling_in=True", "filling_in=False"),
)
BUGS.add(
    "newcomer-resets-score",
    "series-score room-state",
    "A newcomer's seat starts again from 0 points.",
    before("lobby:join", "table.publish()", "room.scores[room.seat_of(profile.id)] = 0"),
)
BUGS.add(
    "my-seat-is-game-seat",
    "room-state",
    "Once a hand is dealt, mySeat is the game seat.",
    swap(
        "presence:describe",
        "room.seat_of(profile_id)",
        "(room.game_seat_of if room.hand else room.seat_of)(profile_id)",
    ),
)
