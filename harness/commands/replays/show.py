"""The `replay` command: shows a replay move by move, or the story of an evidence file."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from rich.console import Console
from rich.text import Text

from botclients.game import Step
from botclients.text import printable
from harness.base.errors import CannotStart, ExitCode
from harness.commands.replays.audit import LINE_LIMIT, game_of, refuse, version_note
from harness.commands.replays.own_files import OwnFile, own_file
from harness.commands.replays.reading import read_replays
from harness.commands.replays.story import cards_text, picture_lines, show_drawing, show_story
from harness.formats.evidence import FORMAT, Evidence
from harness.outputs.story.choosing import ABOUT_THE_DEAL
from harness.outputs.story.drawing import drawing_of
from harness.outputs.story.lines import game_of as game_of_evidence

_LAST_MESSAGES = 40


def show_replay(path: Path, index: int = 0, same_rules: bool = False, whole: bool = False) -> int:
    """Returns 0, or 1 if the replay is wrong or the file is evidence, or 2 if it cannot be shown."""
    console = Console(highlight=False, soft_wrap=True)
    try:
        stored = _pick(path, index)
        if own_file(stored) is OwnFile.EVIDENCE:
            _show_evidence(console, stored, same_rules, whole)
            return ExitCode.FAIL
        return ExitCode.FAIL if _show_steps(console, stored, same_rules) else ExitCode.PASS
    except CannotStart as error:
        return refuse(error)


def _pick(path: Path, index: int) -> dict[str, Any]:
    count = 0
    for count, stored in enumerate(read_replays(path), 1):
        if (kind := own_file(stored)) and kind is not OwnFile.EVIDENCE:
            raise kind.refusal(path, "a replay or evidence")
        if count == index + 1:
            return stored
    raise CannotStart(f"{path} has no replay {index}: its replays are 0 to {count - 1}")


def _show_evidence(console: Console, evidence: Mapping[str, Any], same_rules: bool, whole: bool) -> None:
    if evidence["format"] != FORMAT:
        raise CannotStart(
            f"the evidence has format {evidence['format']!r:.20}, and this version reads format "
            f"{FORMAT}: upgrade rooms-harness"
        )
    told = None
    if evidence.get("story") is not None:
        try:
            told = msgspec.convert(evidence, Evidence)
        except msgspec.ValidationError as error:
            raise CannotStart(f"the evidence cannot be read: {printable(str(error), LINE_LIMIT)}") from error
    game = game_of_evidence(told) if told else None
    console.print(
        Text(printable(f"{evidence.get('check')}: {evidence.get('message')}", LINE_LIMIT), "bold red")
    )
    for field in ("time", "room", "hand", "move", "expected", "seen"):
        if (value := evidence.get(field)) is not None:
            shown = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            console.print(Text(f"{field:>9}: {printable(shown, LINE_LIMIT)}"))
            show_drawing(console, drawing_of(game, value))
    console.print()
    if told is not None:
        show_story(console, told, whole)
        if told.replay is not None and (whole or told.check in ABOUT_THE_DEAL):
            console.print()
            _show_steps(console, told.replay, same_rules, told.move, told.message, whole)
        return
    replay, messages = evidence.get("replay"), evidence.get("messages")
    if isinstance(replay, dict):
        _show_steps(console, replay, same_rules, evidence.get("move"), str(evidence.get("message")))
        return
    last = messages[-_LAST_MESSAGES:] if isinstance(messages, list) else []
    console.print(f"There is no replay. The table's last {len(last)} messages:")
    for message in last:
        if isinstance(message, dict):
            at_s, seat, direction, text = (message.get(key) for key in ("at_s", "seat", "direction", "text"))
            message = f"{at_s} s  seat {seat}  {direction}  {text}"
        console.print(Text(printable(str(message), LINE_LIMIT)))


def _show_steps(
    console: Console,
    replay: Mapping[str, Any],
    same_rules: bool,
    marked: object = None,
    why: str = "",
    whole: bool = True,
) -> bool:
    """Returns whether the referee found a step wrong. Unless `whole`, it shows the deal and the bad steps."""
    try:
        game = game_of(replay)
    except LookupError as error:
        raise CannotStart(str(error)) from error
    steps = game.narrate(replay)
    console.print(
        Text(
            printable(f"{game.id}, room {replay.get('roomId')}, hand {replay.get('hand')}", LINE_LIMIT),
            "bold",
        )
    )
    for number, step in enumerate(steps):
        faults = [why] if number == marked else []
        if step.fault:
            faults.append(step.fault + version_note(replay, game, same_rules))
        if whole or faults or not number:
            console.print(_step_text(number, step, faults))
    return any(step.fault for step in steps)


def _step_text(number: int, step: Step, faults: Sequence[str]) -> Text:
    lines = [Text(f"{'>>' if faults else '':2}{number:4}  {printable(step.words, LINE_LIMIT)}", "bold")]
    lines += [Text(f"{'':8}WRONG: {printable(fault, LINE_LIMIT)}", "bold red") for fault in faults]
    for seat, hand in enumerate(step.hands):
        lines.append(Text.assemble(f"{'*' if seat == step.seat else '':>9} seat {seat}: ", cards_text(hand)))
    return Text("\n").join([*lines, *picture_lines(step.picture)])
