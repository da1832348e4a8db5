"""Other code may read the lists of checks and excuses and their counts, but not add to them."""

import ast
import sys
from pathlib import Path

import pytest

import harness
from harness.judge.check import Check
from harness.judge.excuses import Excuse

ROOT = Path(harness.__file__).parent.parent
MADE_BY_THE_JUDGE = {"Violation", "Check", "Excuse"}
JUDGES_METHODS = {"report_once", "report_and_give_up", "excuses"}
JUDGES_FAMILIES = {"VIOLATIONS", "EXCUSED"}


def rows():
    modules = [module for name, module in sys.modules.items() if name.startswith("harness.judge")]
    return {name for it in modules for name, value in vars(it).items() if isinstance(value, Check | Excuse)}


def last_name(node):
    return getattr(node, "attr", None) or getattr(node, "id", None)


def judging_in(source):
    """The lines that judge."""
    nodes, names = list(ast.walk(ast.parse(source))), rows()
    for node in nodes:
        match node:
            case ast.Call(func=func, args=args, keywords=keywords):
                given = {last_name(it) for it in (*args, *(keyword.value for keyword in keywords))}
                counts = last_name(func) == "count" and given & JUDGES_FAMILIES
                grants = last_name(func) == "grant" and last_name(getattr(func, "value", None)) == "judge"
                if counts or grants or last_name(func) in MADE_BY_THE_JUDGE | JUDGES_METHODS:
                    yield node.lineno
            case ast.ImportFrom(module=str(module)) if module.startswith("harness.judge"):
                if {it.name for it in node.names} & (names | {"*", "excuses", "checks"}):
                    yield node.lineno
            case ast.Attribute(value=value, attr=attr) if attr in names and last_name(value) == "excuses":
                yield node.lineno


def test_nothing_outside_the_judge_reports_a_violation_or_grants_an_excuse():
    files = [it for top in ("harness", "botclients", "scenarios") for it in (ROOT / top).rglob("*.py")]
    sources = {it: it.read_text() for it in files if ROOT / "harness" / "judge" not in it.parents}
    suspects = {it: text for it, text in sources.items() if "judge" in text or "Family" in text}
    assert suspects
    assert [f"{it}:{line}" for it, text in suspects.items() for line in judging_in(text)] == []


@pytest.mark.parametrize(
    "line",
    [
        "findings.Violation(check, 'words')",
        "meter.count(Family.VIOLATIONS, 'referee')",
        "meter.count(family=Family.EXCUSED, label='deploy')",
        "from harness.judge.checks.referee import REFEREE",
        "from harness.judge.excuses import DEPLOY as planned",
        "from harness.judge import excuses",
        "harness.judge.excuses.DEPLOY",
        "recorder.judge.grant(EXCUSES['deploy'])",
    ],
)
def test_the_search_finds_each_way_of_judging(line):
    assert list(judging_in(line)) == [1]
