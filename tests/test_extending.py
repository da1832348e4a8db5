"""A check or behaviour that is to be shipped is one new file in the package."""

import shutil
from pathlib import Path

from tests.support.cli import locustfile, run

ROOT = Path(__file__).parents[1]
MODULES = {
    "judge/checks": """
from botclients.rooms import Room
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered

CODE_DIGITS = Check("code-digits", "A room's code has six digits")


@on(CallAnswered, "create_room")
def _created(judge: Judge, it: CallAnswered) -> None:
    code = body_of(it, Room).code
    judge.require(len(code) == 6, CODE_DIGITS, f"the code is {code}", 6, len(code))


MANY = [Check(f"extra-{number}", "It holds") for number in range(60)]


@on(CallAnswered, "start")
def _started(judge, _):
    for check in MANY:
        judge.require(check is not MANY[-1], check, "it is the last", None, None)
""",
    "behaviours": """
from harness.behaviours.behaviour import behaviour
from harness.behaviours.context import Context, Moment


@behaviour("enter-twice", Moment.OWN_TURN)
async def enter_twice(context: Context) -> None:
    await context.player.enter_again()
""",
}


def test_a_new_check_and_behaviour_need_no_other_file_and_no_check_is_counted_as_other(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "harness", copy / "harness")
    for package, code in MODULES.items():
        (copy / "harness" / package / "mine.py").write_text(code)
    kinds = "[TableKind(behaviours={'enter-twice': 6000})]"
    scenario = locustfile(tmp_path, f"tables=1, hands=3, think=(0, 0), kinds={kinds}")
    done = run(tmp_path, scenario, "--allow", "extra-59", env={"PYTHONPATH": f"{copy}:{ROOT}"})
    assert (done.code, done.summary["violations"]) == (0, {"extra-59": 1}), done
    assert {"code-digits", *(f"extra-{number}" for number in range(60))} <= done.summary["checked"].keys()
    assert done.summary["behaviours"]["enter-twice"] > 0
    assert 'name="code-digits"' in (done.out / "junit.xml").read_text()
