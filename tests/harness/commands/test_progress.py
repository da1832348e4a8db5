import io
from contextlib import closing
from io import StringIO

import pytest
from rich.console import Console

from harness.commands.progress import ProgressDisplay
from harness.formats.messages import Notice
from harness.formats.summary import Latency
from harness.master.updates import Left, Progress, Warned

EITHER = pytest.mark.parametrize("terminal", [True, False], ids=["on a terminal", "piped"])


def progress(left):
    counts = {"tables": 1, "hands": 2, "actions": 90, "actions_per_s": 9, "refused": 0, "violations": 1}
    return Progress(elapsed_s=10, share=0.5, left=left, stage="playing", act=Latency(9, 1, 2, 3, 4), **counts)


def shown(terminal, *updates):
    output = StringIO()
    console = Console(file=output, force_terminal=terminal, width=80, _environ={"TERM": "xterm"})
    with closing(ProgressDisplay(console)) as display:
        for update in updates:
            display.show(update)
    return output.getvalue()


@EITHER
@pytest.mark.parametrize(
    ("left", "words"),
    [
        (Left(8.2), "9 s left"),
        (Left(260), "4 min 20 s left"),
        (Left(3725), "1 h 2 min left"),
        (Left(None, 1), "1 hand left"),
        (Left(3599, 1_000_000), "1,000,000 hands left (about 59 min 59 s)"),
    ],
)
def test_what_is_left_is_shown(terminal, left, words):
    text = shown(terminal, progress(left))
    assert words in text
    assert "1 table, 2 hands" in text


@EITHER
@pytest.mark.parametrize("left", [Left(), Left(0)], ids=["no end", "overtime"])
def test_nothing_is_said_of_a_time_that_is_not_known(terminal, left):
    assert "left" not in shown(terminal, progress(left))


@EITHER
def test_a_message_stays_text_beside_the_progress(terminal):
    text = shown(terminal, progress(Left(5)), Notice("Check referee broke at 10 s: [red]\x1b[2J\nx"))
    assert r"Check referee broke at 10 s: [red]\x1b[2J\nx" in text


def test_the_steps_of_a_search_show_a_warning_once():
    console, warned = Console(file=io.StringIO()), set()
    for step in ("first", "second"):
        with closing(ProgressDisplay(console, warned)) as display:
            display.show(Warned("always"))
            display.show(Warned(step))
    assert console.file.getvalue().split() == ["always", "first", "second"]
