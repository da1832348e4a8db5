"""What one seat can tell from its views about an action."""

from collections.abc import Sequence

from botclients.game import Action, Event
from botclients.tienlen.actions import cards_of, timeout_action
from botclients.tienlen.cards import Cards, without
from botclients.tienlen.combos import invites_chop
from botclients.tienlen.options import PLATFORM_WINS, VARIANT_WINS
from botclients.tienlen.view import View, in_hand

_INSTANT_RULES = {win: f"instant win: {win}" for win in PLATFORM_WINS + VARIANT_WINS}
RARE_RULES = ("chop", "stacked chop", "chop out of turn", "cóng", "thối", *_INSTANT_RULES.values())

_SMALLEST_BIG_RUN = 8


def rules_met(view: View, events: Sequence[Event]) -> list[str]:
    if not view.finished and not view.chain and len(events) == 1:
        return []
    if view.instant is not None:
        return [rule for win, rule in _INSTANT_RULES.items() if win == view.instant.win]
    met = []
    for event in events:
        kind = event.get("type") if isinstance(event, dict) else None
        if kind == "play" and event.get("chop"):
            met.append("chop")
            if event.get("chain") != 1:
                met.append("stacked chop")
            if event.get("outOfTurn"):
                met.append("chop out of turn")
        elif kind == "cong":
            met.append("cóng")
        elif kind == "end" and any(line.kind == "leftover" for line in view.lines):
            met.append("thối")
    return met


def is_timeout_action(view: View, action: Action) -> bool:
    cards = cards_of(action)
    if view.over or cards is None:
        return False
    if view.table is not None or view.must_include is not None or view.seat == view.turn:
        return cards == cards_of(timeout_action(view, view.hand))
    return len(cards) == 1 and cards[0] not in view.hand + view.played


def ends_hand(view: View, action: Action) -> bool:
    if not view.hand or cards_of(action) != view.hand:
        return False
    others = [seat for seat in range(view.seats) if seat != view.seat and in_hand(view, seat)]
    if view.options.cong:
        others = [seat for seat in others if view.has_played[seat]]
    return view.options.stops_at_first_out or len(others) <= 1


def took_effect(before: View, action: Action, after: View) -> bool | None:
    cards, moves = cards_of(action), after.moves - before.moves
    if moves < 0 or before.seat is None:
        return None
    if moves == 0 or cards is None:
        return False
    return _was_played(before, cards, after) if cards else _was_passed(before, before.seat, after)


def _was_played(before: View, cards: Cards, after: View) -> bool | None:
    shed, added = without(before.hand, after.hand), after.played[len(before.played) :]
    if without(cards, shed) or cards[0] not in added:
        return False
    start = added.index(cards[0])
    if added[start : start + len(cards)] != cards:
        return False
    if after.table is not None and cards[-1] in after.table.cards:
        return after.table.cards == cards
    moves = after.moves - before.moves
    if shed != cards:
        return False if moves == 1 else None  # they may be part of a larger play
    # A timer or a server bot can have played the same cards a few at a time, unless the table set the size.
    answered = start == 0 and before.table is not None and len(before.table.cards) == len(cards) < 6
    at_once = len(cards) == 1 or moves == 1 or answered
    return True if at_once else None


def _was_passed(before: View, seat: int, after: View) -> bool | None:
    added = after.played[len(before.played) :]
    could_pass = before.turn == seat and before.table is not None
    if after.moves == before.moves + 1:
        return could_pass and not added
    if not could_pass or before.table is None:
        return None
    # The next move was this seat's, unless a big run came out of turn.
    chopped = (
        before.options.chop_out_of_turn and invites_chop(before.table) and len(added) >= _SMALLEST_BIG_RUN
    )
    if not added or seat in (s for s, passed in enumerate(after.passed) if passed):
        return True
    return True if added[0] not in before.hand and not chopped else None
