"""Actions, and whether the rules allow one."""

from collections.abc import Iterable, Sequence
from typing import Any

from botclients.game import Action, Event
from botclients.tienlen.cards import Cards, are_cards
from botclients.tienlen.combos import Combo, beats, combo_of, is_big_run
from botclients.tienlen.view import View, in_hand

_PASS = {"type": "pass"}


def pass_action() -> Action:
    return {"type": "pass"}


def play_action(cards: Iterable[int]) -> Action:
    return {"type": "play", "cards": list(cards)}


def cards_of(action: object) -> Cards | None:
    """The ascending cards of a well-formed play, none for a pass, and None for anything else."""
    if not isinstance(action, dict):
        return None
    kind, cards = action.get("type"), action.get("cards")
    if kind == "play" and isinstance(cards, list) and are_cards(cards):
        return tuple(sorted(cards))
    return () if kind == "pass" else None


def same_action(one: object, other: object) -> bool:
    if one == other == _PASS:
        return True
    cards = cards_of(one)
    return one == other and cards_of(other) is None if cards is None else cards == cards_of(other)


def move_of(events: Sequence[Event]) -> tuple[int, Action] | None:
    try:
        for event in events:
            kind = event["type"]
            if kind == "pass" or kind == "play":
                seat = event["seat"]
                if type(seat) is not int:
                    return None
                if kind == "pass":
                    return seat, {"type": "pass"}
                cards = event["combo"]["cards"]
                if type(cards) is not list or not are_cards(cards):
                    return None
                return seat, {"type": "play", "cards": cards[:]}
    except (KeyError, TypeError):
        pass
    return None


def judge(state: View, seat: int, held: Cards, action: Any) -> str | Combo | None:
    """The refusal code, or else the combination played, or None for a pass that is allowed."""
    if state.over:
        return "over"
    if not 0 <= seat < state.seats or not in_hand(state, seat):
        return "not_your_turn"
    kind = action.get("type") if isinstance(action, dict) else None
    table = state.table
    if kind == "pass":
        if seat != state.turn:
            return "not_your_turn"
        return "must_lead" if table is None else None
    if kind != "play" or not isinstance(cards := action.get("cards"), list):
        return "not_a_combo"
    for card in cards:
        if type(card) is not int or card not in held:
            return "not_your_cards"
    combo = combo_of(tuple(sorted(cards))) if len(cards) <= len(held) else None
    if combo is None:
        return "not_a_combo"
    wins = table is None or beats(combo, table, state.options.pairs_beat_two_pair)
    if seat != state.turn and not (wins and is_big_run(combo) and may_chop_out_of_turn(state, seat)):
        return "passed" if state.passed[seat] else "not_your_turn"
    if state.must_include is not None and state.must_include not in cards:
        return "must_include"
    return combo if wins else "must_beat"


def may_chop_out_of_turn(state: View, seat: int) -> bool:
    """Whether the seat could play out of turn, given a big run that beats the table."""
    return state.options.chop_out_of_turn and state.table is not None and state.table_by != seat


def refusal(view: View, action: object) -> str | None:
    verdict = judge(view, -1 if view.seat is None else view.seat, view.hand, action)
    return verdict if isinstance(verdict, str) else None


def timeout_action(state: View, held: Cards) -> Action | None:
    """What the turn timer plays for the seat on turn, which holds these cards."""
    if state.over:
        return None
    if state.table is not None:
        return pass_action()
    return play_action(held[:1] if state.must_include is None else [state.must_include])
