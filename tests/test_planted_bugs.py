"""The benchmark's bugs are changes to the stand-in's text, so a change to that text can undo them."""

import dataclasses
import importlib
from pathlib import Path

import pytest


@pytest.fixture
def bugs(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return [bug for bugs in importlib.import_module("planted.bugs").SETS.values() for bug in bugs]


def test_every_bug_applies_and_compiles(bugs):
    does_not_apply = importlib.import_module("planted.bug").DoesNotApply
    failures = []
    for bug in bugs:
        try:
            assert bug.sources()
        except does_not_apply as error:
            failures.append(str(error))
    assert not failures, "\n".join(failures)


def test_every_bug_has_its_own_name_and_one_to_three_checks(bugs):
    assert len({bug.name for bug in bugs}) == len(bugs)
    assert [bug.name for bug in bugs if not 1 <= len(bug.checks) <= 3] == []


@pytest.mark.usefixtures("bugs")
def test_every_set_has_a_goal():
    command = importlib.import_module("planted_bugs")
    assert command.GOALS.keys() == command.SETS.keys()


@pytest.mark.parametrize(
    ("exit_code", "broken", "outcome"),
    [
        (1, ["lobby", "replay"], "caught"),
        (1, ["replay"], "caught under another check"),
        (0, [], "missed"),
        (1, [], "inconclusive"),
        (3, ["lobby"], "inconclusive"),
    ],
)
def test_a_catch_is_a_failed_run_that_breaks_a_fitting_check(bugs, exit_code, broken, outcome):
    bug = dataclasses.replace(bugs[0], checks=("lobby", "access"))
    assert importlib.import_module("planted.catching").outcome_of(bug, exit_code, broken) == outcome
