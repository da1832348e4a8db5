"""Moves, refusals and views in words and card faces."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from botclients.game import Card, Event
from botclients.rules.findings import who as who
from botclients.tienlen.actions import cards_of
from botclients.tienlen.cards import is_card, is_red, name, names
from botclients.tienlen.combos import Combo, describe
from botclients.tienlen.view import Line, Result, View

_CARD_FIELDS = ("hand", "played")


def faces(cards: Iterable[int]) -> list[Card]:
    return [Card(name(card), is_red(card)) for card in cards]


def cards_in(view: Mapping[str, Any]) -> dict[str, list[Card]]:
    if not isinstance(view, Mapping):
        return {}
    table, revealed = view.get("table"), view.get("revealed")
    groups = {
        "hand": view.get("hand"),
        "table": table.get("cards") if isinstance(table, Mapping) else None,
        "played": view.get("played"),
        "cards": view.get("cards"),  # of an action
    }
    if isinstance(revealed, list | tuple):
        groups |= {f"seat {seat}": cards for seat, cards in enumerate(revealed[:4])}
    lists = {label: cards for label, cards in groups.items() if isinstance(cards, list | tuple)}
    return {label: shown for label, cards in lists.items() if (shown := faces(filter(is_card, cards[:52])))}


def move_words(seat: int | None, action: object, table: Combo | None) -> str:
    on_table = f" on {names(table.cards)}" if table else ""
    if cards_of(action) == ():
        return f"{who(seat)} passed{on_table}"
    if isinstance(action, dict) and action.get("type") == "play" and isinstance(action.get("cards"), list):
        return f"{who(seat)} played {names(action['cards'][:14])}{on_table}"
    return f"{who(seat)} sent {action!r:.80}"


def explain(view: View, action: object, code: str) -> str:
    reasons = {
        "over": "the hand is over",
        "not_your_turn": f"it is seat {view.turn}'s turn",
        "passed": "it has passed in this round",
        "must_lead": "must lead on a clear table",
        "not_a_combo": "that is neither a pass nor a combination",
        "not_your_cards": "it does not hold those cards",
    }
    if view.seat == view.turn:
        del reasons["not_your_turn"]
    if view.must_include is not None:
        reasons["must_include"] = f"must include {names([view.must_include])}"
    if view.table is not None and is_card(view.table.top):
        reasons["must_beat"] = f"must beat {describe(view.table)}"
    return f"{move_words(view.seat, action, view.table)}: {reasons.get(code, f'refused with {code:.60}')}"


def line_words(line: Line | None) -> str:
    if line is None:
        return "no line"
    if line.payer is None and line.payee is None:
        return f"seat {line.seat} gets {line.points} ({line.kind:.20})"
    return f"seat {line.payer} pays seat {line.payee} {line.points} ({line.kind:.20})"


def result_words(result: Result) -> str:
    places = ", ".join(f"seat {seat} {result.points[seat]:+}" for seat in result.ranking)
    win = f"seat {result.instant.seat} wins at the deal with {result.instant.win}; " if result.instant else ""
    return f"result: {win}{places}"


def consequences(events: Sequence[Event]) -> list[str]:
    """What the referee's events add to the move itself."""
    said = []
    for event in events:
        match event:
            case {"type": "play", "chop": chop, "outOfTurn": out_of_turn} if chop:
                said.append(f"a chop worth {chop}{', out of turn' if out_of_turn else ''}")
            case {"type": "out", "place": place}:
                said.append(f"out in place {place}")
            case {"type": "cong", "seats": seats}:
                said.append(f"cóng: {', '.join(map(who, seats))}")
            case {"type": "paid", "line": line}:
                said.append(line_words(Line(line["kind"], line["from"], line["to"], points=line["points"])))
            case {"type": "round", "leader": leader}:
                said.append(f"seat {leader} leads")
    return said


def field_words(field: str, value: Any) -> str:
    """One field of a view's JSON, with its cards named."""
    if field in _CARD_FIELDS:
        return names(value)
    if value is None:
        return "none"
    if field == "table":
        return f"{value['kind']:.20} {names(value['cards'])} (top {names([value['top']])})"
    if field == "mustInclude":
        return names([value])
    if field == "revealed":
        return " | ".join(map(names, value[:4]))
    return f"{value!r:.200}"
