"""A mistake in a user's strategy is named with its file and line, and is nobody else's fault."""

import sys

import pytest

from harness.base.meter import Family
from harness.formats.messages import Failed, Halt
from harness.formats.summary import Ground
from tests.support.virtual_engine import scenario, virtual_engine

DEFINITION = "def play(view, rng):\n"


@pytest.fixture
def playing(tmp_path, monkeypatch):
    def write(source, **table):
        (tmp_path / "my_strategy.py").write_text(source)
        monkeypatch.syspath_prepend(tmp_path)
        return virtual_engine(scenario(seats=2, think=(0.1, 0.1), strategies=["my_strategy:play"], **table))

    yield write
    sys.modules.pop("my_strategy", None)


@pytest.mark.parametrize(
    ("body", "words", "line"),
    [
        ("    return 1 / 0", "ZeroDivisionError", 2),
        ("    raise OSError('no model file')", "OSError: no model file", 2),
        ("    raise SystemExit(1)", "SystemExit", 2),
        ("    import json\n    json.loads('{')", "JSONDecodeError", 3),
        ("    yield\n    raise OSError('no model file')", "OSError: no model file", 3),
        ("    yield\n    raise SystemExit(1)", "SystemExit", 3),
        ("    return 'pass'", "'pass', which is not an action", 1),
        ("    yield\n    return 7", "7, which is not an action", 1),
        ("    return {'cards': object()}", "TypeError", 1),
        ("    return {'why': 'x' * 20_000}", "no hub message holds", 1),
        ("    return None", "None on its own turn", 1),
    ],
)
def test_a_strategy_that_goes_wrong_halts_the_run_and_names_its_line(playing, tmp_path, body, words, line):
    with playing(DEFINITION + body, turn_seconds=0) as engine:
        engine.play_until(lambda: engine.all(Halt), 5)
        engine.finish(at_once=True)
        reason = engine.all(Halt)[0].reason
        assert reason.ground is Ground.SCENARIO
        assert words in reason.text
        assert reason.text.endswith(f"{tmp_path / 'my_strategy.py'}, line {line}")
        assert (engine.all(Failed), engine.violations, engine.server.rooms) == ([], {}, [])


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("\nimport no_such_module", "ModuleNotFoundError"),
        ("\ndef play(:", "SyntaxError"),
        ("\nraise OSError('no model file')", "OSError"),
        ("\nraise SystemExit(1)", "SystemExit"),
    ],
)
def test_a_strategy_that_cannot_be_imported_names_its_line(playing, tmp_path, source, words):
    with playing(source) as engine:
        engine.play_until(lambda: engine.ended, 5)
        (failed,) = engine.all(Failed)
        assert words in failed.message
        assert failed.message.endswith(f"{tmp_path / 'my_strategy.py'}, line 2")
        assert failed.traceback is None


def test_a_strategy_whose_actions_are_illegal_is_not_the_servers_fault(playing):
    with playing(DEFINITION + "    return {'type': 'play', 'cards': []}", turn_seconds=2) as engine:
        engine.play(5)
        assert engine.count(Family.EXCUSED, "our-illegal-action")
        assert (engine.all(Failed), engine.violations) == ([], {})


WRAPPED = """
import functools
from botclients.tienlen.strategies import normal

streams = set()

@functools.wraps(normal)
def play(view, rng):
    streams.add(rng)
    return normal(view, rng)
"""


def test_a_strategy_that_wraps_a_shipped_one_has_a_random_stream_for_each_table(playing):
    with playing(WRAPPED, tables=2) as engine:
        engine.play(2)
        assert len(sys.modules["my_strategy"].streams) == 2
