"""Turns a violation's evidence into cards to draw, through the game's interface."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from botclients.game import Card, Game, Step
from botclients.games import game_named
from harness.formats.evidence import Evidence, Message

_Groups = Mapping[str, Sequence[Card]]
_LONGEST_VALUE = 4000


@dataclass
class Side:
    """What was expected, or what was seen."""

    title: str
    text: str
    cards: _Groups


@dataclass
class Exhibit:
    evidence: Evidence
    sides: list[Side]
    steps: Sequence[Step] = ()
    marked: int | None = None  # the step at which it went wrong
    last_views: dict[int, _Groups] = field(default_factory=dict)  # by room seat, where there is no replay


def exhibit(evidence: Evidence) -> Exhibit:
    try:
        game = game_named(evidence.game or "")
    except LookupError:
        game = None
    sides = [
        Side(title, _as_text(value), game.cards_in(value) if game and isinstance(value, dict) else {})
        for title, value in (("Expected", evidence.expected), ("Seen", evidence.seen))
        if value is not None
    ]
    if game is None:
        return Exhibit(evidence, sides)
    if evidence.replay is None:
        return Exhibit(evidence, sides, last_views=_last_views(game, evidence.messages))
    steps = game.narrate(evidence.replay)
    move = evidence.move if evidence.move in range(len(steps)) else None
    return Exhibit(evidence, sides, steps, next((n for n, step in enumerate(steps) if step.fault), move))


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _last_views(game: Game, messages: Sequence[Message]) -> dict[int, _Groups]:
    """A received message is its name and then its arguments, which may have been cut off."""
    views = {}
    for message in messages:
        with suppress(ValueError, RecursionError):
            arguments = json.loads(message.text.partition(" ")[2])
            for argument in arguments if isinstance(arguments, list) else []:
                if (
                    message.seat is not None
                    and isinstance(argument, dict)
                    and (cards := game.cards_in(argument))
                ):
                    views[message.seat] = cards
    return dict(sorted(views.items()))
