"""Prints the story of an evidence file."""

from collections.abc import Sequence

from rich.console import Console
from rich.text import Text

from botclients.game import Card
from botclients.text import printable
from harness.base.words import counted
from harness.commands.replays.audit import LINE_LIMIT
from harness.formats.evidence import Evidence
from harness.outputs.story.choosing import last_views, stretch
from harness.outputs.story.drawing import Drawing
from harness.outputs.story.lines import Line, Tone, lines_of, room_words

_STYLES = {Tone.PLAIN: "", Tone.OURS: "magenta", Tone.ODD: "yellow", Tone.VIOLATION: "bold red"}


def show_story(console: Console, evidence: Evidence, whole: bool) -> None:
    assert evidence.story is not None
    lines = lines_of(evidence)
    if room := room_words(evidence.story):
        console.print(Text(printable(room, LINE_LIMIT)))
    if whole and evidence.story.left_out:
        console.print(Text(f"{'':14}({counted(evidence.story.left_out, 'earlier event')} not kept)", "dim"))
    for it in lines if whole else stretch(evidence, lines):
        if isinstance(it, Line):
            console.print(_line_text(it))
        else:
            console.print(Text(f"{'':14}({counted(it, 'line')} more with --all)", "dim"))
    at_move = f" around move {evidence.move}" if evidence.went_wrong_s else ""
    for who, drawing in last_views(evidence, whole).items():
        console.print(Text(f"\nThe last view sent to {who}{at_move}:"))
        show_drawing(console, drawing)
    if evidence.server_log is not None:
        console.print(f"\nThe server's log{at_move or ' then'}:")
        for line in evidence.server_log.lines:
            console.print(Text(f"  | {printable(line, LINE_LIMIT)}"))


def show_drawing(console: Console, drawing: Drawing) -> None:
    for label, cards in drawing.cards.items():
        console.print(Text.assemble(f"{label:>18}: ", cards_text(cards)))
    for line in picture_lines(drawing.picture):
        console.print(line)


def picture_lines(picture: str) -> list[Text]:
    return [Text(f"{'':10}{printable(line, LINE_LIMIT)}") for line in picture.splitlines()]


def cards_text(cards: Sequence[Card]) -> Text:
    return Text(" ").join(Text(card.label, "red" if card.red else "") for card in cards) or Text("out", "dim")


def _line_text(line: Line) -> Text:
    mark = ">>" if line.tone is Tone.VIOLATION else ""
    cards = [Text(" "), cards_text(line.cards)] if line.cards else []
    words, outcome = printable(line.words, LINE_LIMIT), printable(line.outcome, LINE_LIMIT)
    return Text.assemble(f"{mark:2}{line.when:>10}  {words}", *cards, outcome, style=_STYLES[line.tone])
