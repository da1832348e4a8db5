"""What the terminal, the pages and junit.xml say at the end of a run."""

import re
from html import unescape
from xml.etree import ElementTree

import pytest
from rich.console import Console

from harness.formats.summary import (
    BehaviourCount,
    DeployRecord,
    Generator,
    Latency,
    LoadDelivered,
    Obstacle,
    Shortfall,
    Skip,
    Tables,
    Violation,
)
from harness.judge import CHECKS, EXCUSES
from harness.outputs.closing import print_summary
from harness.outputs.junit import junit_xml
from harness.outputs.report.pages import report_html, summary_markdown
from harness.outputs.report.timeline import condense
from harness.verdict.judgement import judge
from tests.support.reports import histogram, summary, tick

MARKUP = "<b>[red]&x\x1b[2J\x00\u202e"
EXCUSE = next(iter(EXCUSES.values()))


def terminal(run):
    console = Console(force_terminal=True, no_color=True, width=200)
    with console.capture() as output:
        print_summary(console, run, "folder")
    return output.get()


def page(run):
    return unescape(report_html(run, [], []))


def brief(run):
    return summary_markdown(run).replace("\\", "")


def marked_up():
    return judge(summary(violations={"referee": 2}, evidence=[Violation("referee", MARKUP, "f")]))


def test_junit_has_a_case_for_each_check_and_keeps_markup_as_text():
    cases = {
        case.get("name"): case for case in ElementTree.fromstring(junit_xml(marked_up())).iter("testcase")
    }
    assert cases.keys() == {"verdict", *CHECKS}
    assert cases["referee"].find("failure").get("message").endswith(r"<b>[red]&x\x1b[2J\x00\u202e")
    assert cases["takeover"].find("skipped") is not None


def test_the_terminal_keeps_markup_as_text():
    assert r"<b>[red]&x\x1b[2J\x00\u202e" in terminal(marked_up())


@pytest.mark.parametrize("show", [terminal, page, brief])
def test_each_output_accounts_for_the_run(show):
    text = show(
        summary(
            tables=Tables(wanted=500),
            load=LoadDelivered(asked=500, wanted=500, most_open=5, mean_open=2.5, shortfall=Shortfall.RAMP),
            latency_corrected_ms={"act": Latency(50, 2.0, 21_300.0, 24_000.0, 25_000.0)},
            generator=Generator(paused_s=2.25, longest_pause_s=1.5),
            excused={EXCUSE.name: 7, "of-another-release": 1},
            behaviour_counts={"blip": BehaviourCount(4, 3, 1, [Skip(Obstacle.MOMENT, "no turn came", 2)])},
        )
    )
    for words in (
        "t most 5 of 500 tables, 2.5 on average",
        "corrected for stalls",
        "21,300.0",
        "2.25 s",
        EXCUSE.name,
    ):
        assert words in text
    assert text.count("500 tables") == text.count("5 of 500 tables")
    assert ("2 skipped" if show is brief else "no turn came x2") in text


def test_the_report_says_what_each_excuse_forgives_and_when():
    text = page(summary(excused={EXCUSE.name: 7}))
    assert EXCUSE.forgives in text and EXCUSE.when in text


@pytest.mark.parametrize("show", [page, brief])
def test_a_run_with_no_record_of_its_load_claims_only_an_aim(show):
    assert "An aim of 500 tables" in show(summary(tables=Tables(wanted=500)))


def test_the_chart_has_a_corrected_line_only_after_a_stall():
    def charted(**fields):
        return "corrected p95" in report_html(
            summary(), condense(tick(at, **fields) for at in range(1, 9)), []
        )

    assert (charted(), charted(held_back={"act": histogram(2)})) == (False, True)


def with_gaps():
    """Of the checks that were never counted as run, one is promised and one broke all the same."""
    checked = dict.fromkeys(CHECKS.keys() - {"lobby", "takeover", "replay", "referee"}, 1)
    return summary(checked=checked, promised=["replay"], violations={"referee": 1})


@pytest.mark.parametrize("show", [terminal, page, brief])
def test_each_output_lists_the_checks_that_were_not_met(show):
    (listed,) = re.findall(r"Not met[^:]*: ([a-z, -]+)", show(with_gaps()))
    assert sorted(listed.split(", ")) == ["lobby", "takeover"]
    assert "Not met" not in show(summary(checked=dict.fromkeys(CHECKS, 1)))


def test_junit_skips_the_checks_that_were_not_met():
    cases = ElementTree.fromstring(junit_xml(with_gaps())).iter("testcase")
    skipped = {case.get("name"): it.get("message") for case in cases for it in case.iter("skipped")}
    assert skipped == {"lobby": "not met", "takeover": "not met"}


@pytest.mark.parametrize("show", [terminal, brief])
def test_one_violation_is_in_the_singular(show):
    assert re.search(r"\b1 violation\b", show(summary(violations={"referee": 1})))


@pytest.mark.parametrize(
    ("cut_short", "words"),
    [(False, "all moving after never"), (True, "the run ended before the tables had recovered")],
)
def test_a_recovery_that_the_run_did_not_wait_for_is_not_said_never_to_have_come(cut_short, words):
    deploy = DeployRecord(kind="kill", at_s=5, happened=True, hands_live=2, cut_short=cut_short)
    assert words in terminal(summary(deploys=[deploy]))


def test_a_deploys_line_has_its_outage_its_losses_and_what_nobody_knows():
    times = {"downtime_s": 1.5, "recovery_s": 2.0, "hands_lost_to": {"hand-closes": 2}}
    deploy = DeployRecord(kind="kill", at_s=5, happened=True, **times).with_outage()
    run = summary(deploys=[deploy])
    assert "an outage of 3.5 s; 2 hands lost to hand-closes; how the server ended is unknown" in terminal(run)
    assert "3.5 s |" in brief(run)


def test_a_deploys_line_says_that_phones_gave_up():
    deploy = DeployRecord(kind="kill", at_s=5, happened=True, ended_in_kill=True, stranded=8)
    assert "all moving after never; 8 phones gave up\n" in terminal(summary(deploys=[deploy]))
