"""A user's checks and behaviours: a mistake is named with its file and line, and is nobody else's fault."""

import sys

import pytest
from msgspec.structs import replace

from harness.base.errors import CannotStart
from harness.base.meter import Family
from harness.behaviours import BEHAVIOURS, behaviour_named
from harness.config.scenario_rules import checked
from harness.formats.messages import Failed, Halt
from harness.formats.summary import MOST_SKIP_REASONS, BehaviourCount, Ground, Obstacle, Skip
from harness.judge import CHECKS, use_checks
from harness.judge.judge import USERS_HANDLERS
from tests.support.histories import History, judged_again
from tests.support.virtual_engine import scenario, virtual_engine

# The tests count lines from the one after these.
HEAD = (
    "import asyncio, msgspec; from botclients.rooms import *; from harness.extending import *; "
    "MINE = Check('mine', 'It holds')\n"
)
ON_TURN = "@behaviour('mine', Moment.OWN_TURN)\nasync def do(c):\n    "


@pytest.fixture
def module(tmp_path, monkeypatch):
    shipped = dict(CHECKS)
    monkeypatch.syspath_prepend(tmp_path)
    yield lambda source: (tmp_path / "my_code.py").write_text(HEAD + source)
    sys.modules.pop("my_code", None)
    USERS_HANDLERS.clear()
    use_checks([])
    BEHAVIOURS.pop("mine", None)
    behaviour_named.cache_clear()
    assert shipped == CHECKS


def behaving(**kind):
    return scenario(seats=2, think=(1, 1), behaviours={"my_code:do": 600}, **kind)


def test_only_a_named_check_is_judged_and_its_notes_reach_a_later_judging(module):
    module(
        "OTHER = Check('other', 'It is not named')\n"
        "class ProgressNotes(msgspec.Struct):\n    views: int = 0\n"
        "@on(ViewPushed)\ndef seen(judge, it):\n"
        "    judge.notes(ProgressNotes).views += 1\n"
        "    judge.require(False, OTHER, 'never told')\n"
        "    judge.require(judge.notes(ProgressNotes).views != 6, MINE, f'move {judge.push.view.moves}')\n"
    )
    use_checks(["my_code:MINE"])
    table = History()
    table.recorder.end_segment()
    table.segments.clear()
    table.play()
    assert [(it.check.name, it.message) for it in table.violations] == [("mine", "move 1")]
    assert (table.ran("mine"), "other" in CHECKS) == (8, False)
    stored = table.stored()
    assert judged_again(stored).broken == ["mine"]
    use_checks([])
    assert judged_again(stored).broken == []


@pytest.mark.parametrize(
    ("body", "words", "line"),
    [
        ("assert it.hand == 7", "AssertionError", 4),
        ("raise SystemExit(0)", "SystemExit", 4),
        ("judge.require(MINE, False, 'words')", "require takes whether it holds", 4),
        ("judge.notes(dict)['a'] = object()", "TypeError", 2),
    ],
)
def test_a_check_that_raises_is_a_doubt_and_no_violation(module, body, words, line):
    module(f"@on(ViewPushed)\ndef seen(judge, it):\n    {body}")
    use_checks(["my_code:MINE"])
    table = History().play()
    (doubt,) = table.counts.doubts
    assert (doubt.ground, table.broken) == (Ground.SCENARIO, [])
    assert words in doubt.text
    assert doubt.text.endswith(f"my_code.py, line {line}")
    assert table.stored()


@pytest.mark.parametrize(
    ("source", "name", "words"),
    [
        ("import no_such_module", "MINE", "ModuleNotFoundError.*my_code.py, line 2"),
        ("def f(:", "MINE", "SyntaxError.*my_code.py, line 2"),
        ("Check('referee', 'Again')", "MINE", "two checks are named referee.*line 2"),
        ("@on(Tick)\nasync def f(judge, it): pass", "MINE", "plain function.*line 2"),
        ("@on(Room)\ndef f(judge, it): pass", "MINE", "Room is no kind of observation.*line 2"),
        ("@on(CallSent, RoomsApi.join)\ndef f(judge, it): pass", "MINE", "by the call's name.*line 2"),
        ("@on(CallSent, 'join', 'Enter')\ndef f(judge, it): pass", "MINE", "'Enter' is no method.*line 2"),
        ("BAD = Check('../x', 'A path')", "BAD", "needs a name of up to 48"),
        ("def f(): pass", "f", "is a function, not a Check"),
        ("", "do", "has no attribute 'do'"),
        ("async def do(c): pass", "do", "declare it with @behaviour"),
        ("@behaviour('mine')\nasync def do(c): pass", "do", "needs a moment.*line 2"),
        ("@behaviour('mine', Moment.OWN_TURN)\ndef do(c): pass", "do", "async function.*line 2"),
        ("@behaviour('blip', Moment.OWN_TURN)\nasync def do(c): pass", "do", "two behaviours are named blip"),
    ],
)
def test_what_cannot_be_loaded_stops_the_start(module, source, name, words):
    module(source)
    with pytest.raises(CannotStart, match=words):
        checked(behaving() if name == "do" else replace(scenario(), checks=[f"my_code:{name}"]))


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("await c.table.rest.ask(RoomsApi.start, c.table.host.who, c.table.room_id)", "Refused"),
        ("await c.player.call(RoomsHub.next, c.table.room)", "must be text"),
        ("await c.player.call(RoomsHub.exit, c.table.room_id)", "a behaviour may call"),
        (
            "c.player.release(); await c.table.until(lambda: c.player.views > 2 and 1 / 0)",
            "ZeroDivisionError",
        ),
        ("await c.table.rest.ask(RoomsApi.leave, c.player.who, c.table.room_id)", "unseat a connected bot"),
        ("await asyncio.Event().wait()", "after 60 s it was still waiting"),
    ],
)
def test_a_behaviour_that_goes_wrong_halts_the_run_and_names_its_line(module, body, words):
    module(ON_TURN + body)
    with virtual_engine(behaving(turn_seconds=0)) as engine:
        engine.play_until(lambda: engine.all(Halt), 70)
        engine.finish(at_once=True)
        (halt,) = engine.all(Halt)
        assert (halt.reason.ground, words in halt.reason.text) == (Ground.SCENARIO, True), halt
        assert halt.reason.text.endswith("my_code.py, line 4")
        assert (engine.all(Failed), engine.violations, engine.server.rooms) == ([], {}, [])


def test_a_behaviour_that_holds_its_table_up_is_not_the_servers_fault(module):
    module(ON_TURN + "await asyncio.sleep(50)")
    with virtual_engine(behaving(turn_seconds=0), "--short-timers") as engine:
        engine.play_until(lambda: engine.gathered("losses"), 40)
        assert "the behaviour mine did not let its player go" in engine.gathered("losses")[0]
        assert engine.violations == {}


def test_a_behaviour_may_provoke_a_refusal_and_is_counted_by_the_name_that_it_declares(module):
    module(
        ON_TURN + "try: await c.table.rest.ask(RoomsApi.start, c.table.host.who, c.table.room_id)\n"
        "    except Refused: pass"
    )
    with virtual_engine(behaving()) as engine:
        engine.play(4)
        engine.finish_cleanly()
        assert engine.behaviours.keys() == {"mine"}
        assert engine.behaviours["mine"].done == engine.count(Family.EXCUSED, "users-behaviour") > 0


def test_the_reasons_for_skips_are_bounded():
    count = BehaviourCount()
    count.merge(BehaviourCount(skipped=[Skip(Obstacle.MOMENT, f"room {it}") for it in range(100)]))
    assert (len(count.skipped), sum(it.times for it in count.skipped)) == (MOST_SKIP_REASONS + 1, 100)
