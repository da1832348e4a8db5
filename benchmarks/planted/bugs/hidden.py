"""Cards and seeds that reach a client which may not know them."""

from planted.bug import Subject, after, before, first, swap

BUGS = Subject("hidden")

BUGS.add(
    "all-hands-pushed",
    "hidden-cards",
    "Each deal sends everyone a push with all the hands.",
    after(
        "table:deal", "self._take_up(room.deal)", "self.presence.broadcast('Dealt', room.id, self.hand.hands)"
    ),
)
BUGS.add(
    "seed-in-room",
    "hidden-cards",
    "A Room carries the seed of its hand.",
    swap(
        "presence:describe",
        '"hand": room.hand,',
        '"hand": room.hand,\n"dealId": room.deal and room.deal.seed,',
    ),
)
BUGS.add(
    "seed-in-summary-as-hex",
    "hidden-cards",
    "A lobby summary has a tag that is the hand's seed in hexadecimal.",
    swap(
        "presence:summarize",
        '"id": room.id,',
        '"id": room.id,\n"etag": f"{room.deal.seed if room.deal else 0:08x}",',
    ),
)
BUGS.add(
    "next-seats-top-card",
    "hidden-cards",
    "A view has the highest card of the next seat.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "view, hands = msgspec.to_builtins(self.hand.view(seat)), self.hand.hands\n"
        "return view | {'threat': max(hands[((seat or 0) + 1) % len(hands)], default=None)}",
    ),
)
BUGS.add(
    "hands-as-bit-masks",
    "hidden-cards",
    "A view has a checksum for each seat that is the bit mask of its cards.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "view, hands = msgspec.to_builtins(self.hand.view(seat)), self.hand.hands\n"
        "return view | {'checksums': [sum(1 << card for card in cards) for cards in hands]}",
    ),
)
BUGS.add(
    "hands-in-base64",
    "hidden-cards",
    "A view has a token that is all the hands in Base64.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import base64, msgspec\n"
        "view, hands = msgspec.to_builtins(self.hand.view(seat)), self.hand.hands\n"
        "return view | {'resume': base64.b64encode(msgspec.json.encode(hands)).decode()}",
    ),
)
BUGS.add(
    "timeout-card-to-all",
    "hidden-cards",
    "Every view names the card that the timer would lead for the seat on turn.",
    swap(
        "table:view_of",
        "return self.hand.view(seat)",
        "import msgspec\n"
        "view, hands = msgspec.to_builtins(self.hand.view(seat)), self.hand.hands\n"
        "from botclients.tienlen.cards import name\n"
        "held = hands[self.hand.turn]\n"
        "return view | {'autoPlay': name(held[0]) if held else None}",
    ),
)
BUGS.add(
    "pass-event-shows-card",
    "hidden-cards",
    "A pass is followed by an event with the best card that the seat kept.",
    after(
        "tienlen.referee:advance",
        'events.append({"type": "pass", "seat": seat})',
        "events.append({'type': 'held', 'seat': seat, 'best': self.hands[seat][-1]})",
    ),
)
BUGS.add(
    "watcher-sees-turns-hand",
    "hidden-cards spectators",
    "A watcher's view has the cards of the seat on turn.",
    first(
        "tienlen.referee:view",
        "if seat is None:\n"
        "    view = snapshot(self.state)\n"
        "    view.hand = self.hands[view.turn]\n"
        "    return view",
    ),
)
BUGS.add(
    "revealed-once-out",
    "hidden-cards referee",
    "A player who has gone out is shown the others' cards while they play on.",
    before(
        "tienlen.referee:view",
        "return view",
        "if seat in view.finished:\n    view.revealed = tuple(self.hands)",
    ),
)
BUGS.add(
    "enter-view-by-room-seat",
    "hidden-cards same-deal referee",
    "Enter sends the view of the game seat that has the room seat's number.",
    swap(
        "table:enter",
        "self.room.game_seat_of(profile_id)",
        "self.room.seat_of(profile_id) if self.room.seat_of(profile_id) in "
        "range(len(self.room.hand_seats)) else None",
    ),
)
BUGS.add(
    "start-answers-with-cards",
    "hidden-cards",
    "The answer to start has each seat's cards.",
    swap(
        "rest.rooms:_start",
        "table.describe(caller.id)",
        "table.describe(caller.id) | {'state': {'hands': table.hand.hands}}",
    ),
)
