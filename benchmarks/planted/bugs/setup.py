"""Creating and changing a room, and what is refused."""

from planted.bug import Subject, first, swap

BUGS = Subject("setup")

BUGS.add(
    "five-seats",
    "illegal-refused room-state",
    "A room may have five seats.",
    swap("rest.rooms:_setup", "self._context.game.seat_counts", "range(2, 6)"),
)
BUGS.add(
    "timer-off-becomes-default",
    "room-state turn-timer",
    "A turnSeconds of 0 is taken for a missing value.",
    swap(
        "rest.rooms",
        "if value is not None}",
        "if value is not None and (field, value) != ('turnSeconds', 0)}",
    ),
)
BUGS.add(
    "patch-resets-the-rest",
    "room-state",
    "A PATCH puts the fields that it does not name back to their defaults.",
    swap("rest.rooms:_change", "table.room.setup, body", "Setup(seats=table.room.setup.seats), body"),
)
BUGS.add(
    "patch-merges-options",
    "room-state",
    "A PATCH merges house rules into the old set instead of replacing it.",
    first(
        "rest.rooms:_setup",
        "if isinstance(body.get('options'), dict):\n"
        "    body = body | {'options': current.options | body['options']}",
    ),
)
BUGS.add(
    "unknown-bot-level",
    "illegal-refused room-state",
    "A seat can be given to a bot of a level that does not exist.",
    swap("rest.rooms:_set_seat", "body.bot not in BOT_LEVELS", "not body.bot"),
)
BUGS.add(
    "hosting-limit-off-by-one",
    "illegal-refused room-state",
    "A profile may host one room more than the limit.",
    swap("lobby:open", "hosted >=", "hosted >"),
)
BUGS.add(
    "shrink-drops-player",
    "illegal-refused room-state",
    "Fewer seats may cut off a seated player.",
    swap("lobby:change_setup", "any(seat.profile_id for", "any(seat.profile_id == room.host for"),
)
BUGS.add(
    "room-full-is-400",
    "illegal-refused contract room-state",
    "The refusal room_full comes with status 400.",
    swap("refusals", "room_full ", ""),
    swap("refusals", '400: "', '400: "room_full '),
)
BUGS.add(
    "code-is-a-number",
    "contract room-state",
    "A room's code is sent as a number.",
    swap("presence:describe", '"code": room.code', '"code": int(room.code)'),
)
BUGS.add(
    "spectators-off-keeps-watchers",
    "room-state spectators access",
    "Turning spectators off leaves the watchers in the room.",
    swap("lobby:change_setup", "not setup.spectators", "False"),
)
BUGS.add(
    "start-alone-fails",
    "server-errors illegal-refused",
    "Starting with one player and no bots gives a 500.",
    swap("table:_can_deal", "self.context.game.seat_counts[0]", "1"),
)
