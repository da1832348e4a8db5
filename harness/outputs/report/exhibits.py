"""Turns a violation's evidence into lanes and cards to draw."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from botclients.errors import GameMistake
from botclients.game import Game, Step
from harness.formats.evidence import Evidence, Message
from harness.formats.folder import EVIDENCE
from harness.outputs.report.lanes import Lanes, lay_out
from harness.outputs.story.causes import Told
from harness.outputs.story.choosing import ABOUT_THE_CARDS, ABOUT_THE_DEAL, last_views, stretch
from harness.outputs.story.drawing import Drawing, drawing_of
from harness.outputs.story.lines import game_of, lines_of, room_words

_LONGEST_VALUE = 4000


@dataclass
class Side:
    """What was expected, or what was seen."""

    title: str
    text: str
    drawing: Drawing


@dataclass
class Exhibit:
    evidence: Evidence
    sides: list[Side]
    steps: Sequence[Step] = ()
    marked: int | None = None  # the step at which it went wrong
    last_views: dict[str, Drawing] = field(default_factory=dict)  # by whose they were
    room: str | None = None
    stretch: Lanes | None = None
    whole: Lanes | None = None


@dataclass
class Grouped:
    """One likely cause and its exhibits, of which the first is the one that the other outputs name."""

    told: Told | None  # None for evidence that an older release wrote, or that no cause names
    exhibits: list[Exhibit]


def grouped(
    checks: Iterable[str], causes: Sequence[Told], evidence: Sequence[Evidence]
) -> dict[str, list[Grouped]]:
    by_check: dict[str, list[Grouped]] = {}
    evidence = sorted(evidence, key=lambda it: it.time)
    for check in dict.fromkeys([*checks, *(it.check for it in evidence)]):
        files = {f"{EVIDENCE}/{it.id}.json": it for it in evidence if it.check == check}
        groups = by_check[check] = []
        for told in (it for it in causes if it.cause.check == check):
            own = [files.pop(name) for name in told.cause.files if name in files]
            groups.append(Grouped(told, [exhibit(it, not place) for place, it in enumerate(own)]))
        if files or not groups:
            groups.append(
                Grouped(
                    None, [exhibit(it, not groups and not place) for place, it in enumerate(files.values())]
                )
            )
    return by_check


def exhibit(evidence: Evidence, whole: bool) -> Exhibit:
    """The whole story takes some 50 kB of the page, so only some exhibits have it."""
    game = game_of(evidence)
    sides = [
        Side(title, _as_text(value), drawing_of(game, value))
        for title, value in (("Expected", evidence.expected), ("Seen", evidence.seen))
        if value is not None
    ]
    it = Exhibit(evidence, sides)
    if evidence.story is not None:
        lines = lines_of(evidence)
        shown = stretch(evidence, lines)
        it.room, it.stretch = room_words(evidence.story), lay_out(evidence.story, lines, shown)
        if whole and any(isinstance(line, int) for line in shown):
            it.whole = lay_out(evidence.story, lines, lines)
    if game is None:
        return it
    try:
        steps = game.narrate(evidence.replay) if evidence.replay is not None else ()
    except GameMistake as mistake:
        steps = [Step(str(mistake), None, (), ())]
    wrong = next((number for number, step in enumerate(steps) if step.fault), None)
    if steps and (wrong is not None or evidence.check in ABOUT_THE_DEAL):
        move = evidence.move if evidence.move in range(len(steps)) else None
        it.steps, it.marked = steps, move if wrong is None else wrong
    elif evidence.story is None:
        it.last_views = {
            f"seat {seat}": drawing for seat, drawing in _last_views(game, evidence.messages).items()
        }
    elif evidence.check in ABOUT_THE_CARDS:
        it.last_views = last_views(evidence, everyones=evidence.check in ABOUT_THE_DEAL)
    return it


def _as_text(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def _last_views(game: Game, messages: Sequence[Message]) -> dict[int, Drawing]:
    """A received message is its name and then its arguments, which may have been cut off."""
    views = {}
    for message in messages:
        with suppress(ValueError, RecursionError):
            arguments = json.loads(message.text.partition(" ")[2])
            for argument in arguments if isinstance(arguments, list) else []:
                if message.seat is not None and (drawing := drawing_of(game, argument)):
                    views[message.seat] = drawing
    return dict(sorted(views.items()))
