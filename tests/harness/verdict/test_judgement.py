from xml.etree import ElementTree

import pytest
from rich.console import Console

from harness.checks.catalog import Check
from harness.formats import summary as stored
from harness.outputs.junit import junit_xml
from harness.outputs.terminal import print_summary
from harness.verdict.judgement import judge


def played(**fields):
    good = {"hands": stored.Hands(5, 5), "actions": stored.Actions(accepted=200), "checked": {"referee": 9}}
    return stored.Summary(scenario="s", seed=0, target="t", promised=["referee"], **good | fields)


def deployed(**fields):
    good = {"happened": True, "hands_live": 3, "hands_resumed": 3}
    return [stored.DeployRecord(kind="kill", at_s=1, **good | fields)]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({}, 0),
        ({"deploys": deployed()}, 0),
        ({"generator": stored.Generator(saturated=True)}, 0),
        ({"violations": {"takeover": 1}, "allowed": ["takeover"]}, 0),
        ({"violations": {"takeover": 1}}, 1),
        ({"violations": {"takeover": 1}, "hands": stored.Hands()}, 1),
        ({"thresholds": [stored.ThresholdResult("x", "fail", "")]}, 1),
        ({"hands": stored.Hands()}, 3),
        ({"checked": {}}, 3),
        ({"thresholds": [stored.ThresholdResult("x", "inconclusive", "")]}, 3),
        ({"generator": stored.Generator(local_errors={"EMFILE": 1})}, 3),
        ({"tables": stored.Tables(lost=1)}, 3),
        ({"deploys": deployed(happened=False)}, 3),
        ({"deploys": deployed(hands_live=0, hands_resumed=0)}, 3),
        ({"deploys": deployed(hands_resumed=2)}, 3),
        ({"deploys": deployed(hands_resumed=2), "violations": {"takeover": 1}, "allowed": ["takeover"]}, 0),
    ],
)
def test_the_exit_code(fields, code):
    judged = judge(played(**fields))
    assert judged.exit_code == code
    assert bool(judged.reasons) == bool(code)


def test_a_broken_check_outranks_a_crash_and_a_cut():
    assert judge(played(), crashed=True).exit_code == 4
    assert judge(played(), ["cut short"]).exit_code == 3
    assert judge(played(violations={"referee": 1}), ["cut short"], crashed=True).exit_code == 1


MARKUP = "<b>[red]&x\x1b[2J\x00\u202e"


def marked_up():
    return judge(played(violations={"referee": 2}, evidence=[stored.Violation("referee", MARKUP, "f")]))


def test_junit_has_a_case_for_each_check_and_keeps_markup_as_text():
    cases = {
        case.get("name"): case for case in ElementTree.fromstring(junit_xml(marked_up())).iter("testcase")
    }
    assert cases.keys() == {"verdict", *Check}
    assert cases["referee"].find("failure").get("message").endswith(r"<b>[red]&x\x1b[2J\x00\u202e")
    assert cases["takeover"].find("skipped") is not None


def test_the_terminal_keeps_markup_as_text():
    console = Console(force_terminal=True, no_color=True, width=200)
    with console.capture() as output:
        print_summary(console, marked_up(), "folder")
    assert r"<b>[red]&x\x1b[2J\x00\u202e" in output.get()
