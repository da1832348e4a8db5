"""What the stand-in refuses to serve."""

import argparse
import sqlite3
from contextlib import closing

import pytest

from harness.standin.main import serve
from harness.standin.options import add_arguments
from harness.standin.store import DATABASE
from tests.games.test_tables import BUGS, CARO, playing


def refusal(capsys, *flags):
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    assert serve(parser.parse_args(["--port", "0", *flags])) == 2
    return capsys.readouterr().err


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--game", CARO, "--defect", "leak-hand"), "co-caro hides nothing"),
        (("--defect", f"{BUGS}:WinnerBegins"), "give --game too"),
        (("--defect", f"{BUGS}:WinnerBegins,{BUGS}:MissesDiagonals"), "plays one game"),
        (("--game", "examples.chess:Chess"), "No module named"),
    ],
)
def test_a_game_and_defects_that_do_not_fit(capsys, flags, words):
    assert words in refusal(capsys, *flags)


def test_the_open_rooms_of_another_game_are_left_as_they_are(capsys, tmp_path):
    with playing(CARO) as engine:
        engine.play_until(lambda: engine.server.rooms)
        with closing(sqlite3.connect(tmp_path / DATABASE)) as copy:
            engine.server.store.db.backup(copy)
    for _ in range(2):
        assert "open rooms of 'co-caro'" in refusal(capsys, "--data", str(tmp_path))
