"""The game's rules, changed in the server's process only."""

from planted.bug import Subject, swap

BUGS = Subject("rules")

BUGS.add(
    "suit-does-not-count",
    "referee illegal-refused",
    "A lower suit of the same rank beats the table.",
    swap("tienlen.combos:beats", "play.top > table.top", "play.top >> 2 >= table.top >> 2"),
)
BUGS.add(
    "straight-to-two",
    "referee illegal-refused",
    "A straight may end in a 2.",
    swap("tienlen.combos:combo_of", "top >= LOWEST_TWO or ", ""),
)
BUGS.add(
    "first-lead-free",
    "referee illegal-refused",
    "The first play need not hold the lowest card.",
    swap("tienlen.actions:judge", "state.must_include not in cards", "False"),
)
BUGS.add(
    "pass-out-of-turn",
    "referee illegal-refused",
    "A pass out of turn is accepted.",
    swap("tienlen.actions:judge", "if seat != state.turn:", "if seat != state.turn and table is None:"),
)
BUGS.add(
    "red-two-worth-one",
    "referee replay",
    "A red 2 is worth no more than a black one.",
    swap("tienlen.combos:twos_value", "2 if is_red(card) else 1", "1"),
)
BUGS.add(
    "three-seat-points",
    "referee replay",
    "Three seats are paid +2, 0 and -2.",
    swap("tienlen.scoring", "3: (3, -1, -2)", "3: (2, 0, -2)"),
)
BUGS.add(
    "leftovers-always-paid",
    "referee replay",
    "Leftovers are paid although the house rule is off.",
    swap("tienlen.scoring:_closing_lines", "rules.leftovers", "True"),
)
BUGS.add(
    "timer-leads-highest",
    "turn-timer action-once referee",
    "On a clear table the turn timer plays the highest card.",
    swap("tienlen.actions:timeout_action", "held[:1]", "held[-1:]"),
)
BUGS.add(
    "out-event-counts-from-zero",
    "referee",
    "The place in an out event counts from 0.",
    swap("tienlen.referee:_go_out", '"place": len(state.finished)', '"place": len(state.finished) - 1'),
)
