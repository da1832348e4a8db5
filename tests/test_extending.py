"""A new check or behaviour is one new file, written as the manual shows."""

import re
import shutil
from pathlib import Path

from tests.support.cli import locustfile, run

ROOT = Path(__file__).parents[1]
IMPORTS = {
    "judge/checks": """
from botclients.rooms import Room
from harness.judge.check import Check
from harness.judge.checks.calls import body_of
from harness.judge.judge import Judge, on
from harness.judge.observations import CallAnswered
""",
    "behaviours": """
from harness.behaviours.behaviour import behaviour
from harness.behaviours.context import Context, Moment
""",
}
MANY_CHECKS = """
MANY = [Check(f"extra-{number}", "It holds") for number in range(60)]


@on(CallAnswered, "start")
def _started(judge, _):
    for check in MANY:
        judge.require(check is not MANY[-1], check, "it is the last", None, None)
"""


def test_the_manuals_check_and_behaviour_need_no_other_file_and_no_check_is_counted_as_other(tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(ROOT / "harness", copy / "harness")
    check, behaviour = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    )
    for package, code in {"judge/checks": check + MANY_CHECKS, "behaviours": behaviour}.items():
        (copy / "harness" / package / "mine.py").write_text(IMPORTS[package] + code)
    kinds = "[TableKind(behaviours={'enter-twice': 6000})]"
    scenario = locustfile(tmp_path, f"tables=1, hands=3, think=(0, 0), kinds={kinds}")
    done = run(tmp_path, scenario, "--allow", "extra-59", env={"PYTHONPATH": str(copy)})
    assert (done.code, done.summary["violations"]) == (0, {"extra-59": 1}), done
    assert {"code-digits", *(f"extra-{number}" for number in range(60))} <= done.summary["checked"].keys()
    assert done.summary["behaviours"]["enter-twice"] > 0
    assert 'name="code-digits"' in (done.out / "junit.xml").read_text()
