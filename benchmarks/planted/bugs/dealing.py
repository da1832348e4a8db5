"""Seeds and deals."""

from planted.bug import Subject, first, swap

BUGS = Subject("dealing")

BUGS.add(
    "one-seed",
    "fair-deals",
    "Every hand has the same deal.",
    swap("table:deal", "self.context.deal_rng.getrandbits(31)", "20240917"),
)
BUGS.add(
    "seed-kept-by-room",
    "fair-deals",
    "A room draws one seed and uses it for every hand.",
    swap(
        "table:deal",
        "self.context.deal_rng.getrandbits(31)",
        "room.deal.seed if room.deal else self.context.deal_rng.getrandbits(31)",
    ),
)
BUGS.add(
    "seed-counts-up",
    "fair-deals",
    "A hand's seed is the last hand's plus one.",
    swap(
        "table:deal",
        "self.context.deal_rng.getrandbits(31)",
        "room.deal.seed + 1 if room.deal else self.context.deal_rng.getrandbits(30)",
    ),
)
BUGS.add(
    "seed-from-clock",
    "fair-deals",
    "The seed is the time in milliseconds.",
    swap(
        "table:deal", "self.context.deal_rng.getrandbits(31)", "int(self.context.wall_clock() * 1000) % 2**31"
    ),
)
BUGS.add(
    "seed-of-16-bits",
    "fair-deals",
    "Seeds have only 16 bits.",
    swap("table:deal", "self.context.deal_rng.getrandbits(31)", "self.context.deal_rng.getrandbits(16)"),
)
BUGS.add(
    "seed-from-room-id",
    "fair-deals",
    "The seed follows from the room's id and the hand's number.",
    swap("table:deal", "self.context.deal_rng.getrandbits(31)", "(int(room.id[:8], 16) + room.hand) % 2**31"),
)
BUGS.add(
    "best-of-three-for-seat-zero",
    "fair-deals",
    "Of three deals, the one that is best for seat 0 is played.",
    swap(
        "table:deal",
        "self.context.deal_rng.getrandbits(31)",
        "max((self.context.deal_rng.getrandbits(31) for _ in range(3)), key=strength)",
    ),
    first(
        "table:deal",
        "from botclients.tienlen.deal import deal_hands\nstrength = lambda seed: sum(deal_hands(2, seed)[0])",
    ),
)
BUGS.add(
    "same-seeds-after-restart",
    "fair-deals",
    "Each new process draws the same run of seeds.",
    swap("context:make_context", 'rng("deals")', "random.Random(7)"),
)
BUGS.add(
    "shuffle-off-by-one",
    "same-deal replay fair-deals",
    "The shuffle never leaves a card in its place.",
    swap("tienlen.deal:deal_hands", "* (last + 1) >> 32", "* last >> 32"),
)
BUGS.add(
    "carry-never-passed",
    "referee replay",
    "Every hand is dealt under first-hand rules.",
    swap("table:deal", "self.hand.carry_out()", "None"),
)
