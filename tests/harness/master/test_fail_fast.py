from xml.etree import ElementTree

import pytest

from harness.base.meter import Family
from harness.formats.messages import DeployBegins, DeployEnds, Finish
from harness.formats.summary import BehaviourCount, Ground, Reason
from harness.outputs.junit import junit_xml
from harness.scenario import Deploy
from tests.support.reports import evidence
from tests.support.virtual_run import VirtualRun

REASONS = [
    "check referee broke once: wrong",
    "the run stopped early, at the first violation of referee (--fail-fast)",
]


def breaking(at, check="referee", engine=0):
    def change(now, sender, batch):
        if (now, sender) == (at, engine) and not batch.last:
            batch.meter.count(Family.VIOLATIONS, check)
            batch.evidence = [evidence(check=check)]

    return change


def finishes(run):
    return [(at, engine, it.at_once) for at, engine, it in run.fleet.sent if isinstance(it, Finish)]


def test_a_violation_in_one_engine_stops_them_all(tmp_path):
    run = VirtualRun(tmp_path, engines=2, change=breaking(4, engine=1), fail_fast=True)
    summary = run.play()
    assert (summary.exit_code, summary.reasons, summary.stopped_early) == (1, REASONS, True)
    assert finishes(run) == [(4, 0, True), (4, 1, True)]


def test_a_violation_that_the_master_counts_stops_the_run(tmp_path):
    run = VirtualRun(tmp_path, fail_fast=True)
    run.fleet.at(4, lambda: run.recorder.tally.all.count(Family.VIOLATIONS, "referee"))
    assert (run.play().exit_code, finishes(run)) == (1, [(4, 0, True)])


@pytest.mark.parametrize(
    ("check", "fields", "code"),
    [
        pytest.param("referee", {}, 1, id="without the flag"),
        pytest.param("referee", {"fail_fast": True, "allow": ["referee"]}, 0, id="allowed"),
        pytest.param("timer-not-reset", {"fail_fast": True}, 0, id="only warns"),
    ],
)
def test_other_violations_let_the_run_go_on(tmp_path, check, fields, code):
    summary = VirtualRun(tmp_path, change=breaking(4, check), **fields).play()
    assert (summary.exit_code, summary.duration_s, summary.stopped_early) == (code, 10, False)


@pytest.mark.parametrize(("times", "code", "tag"), [(1, 3, "error"), (2, 1, "failure")])
def test_only_a_violation_that_no_other_version_explains_stops_and_fails_the_run(tmp_path, times, code, tag):
    def change(now, engine, batch):
        if now == 4 and not batch.last:
            batch.meter.count(Family.VIOLATIONS, "referee", times)
            batch.meter.count(Family.OTHER_VERSION, "referee")
            batch.doubts = [Reason(Ground.RULES_VERSION, "another version")]

    summary = VirtualRun(tmp_path, change=change, fail_fast=True).play()
    assert (summary.exit_code, summary.stopped_early) == (code, code == 1)
    assert (summary.violations, summary.other_version) == ({"referee": times}, {"referee": 1})
    assert ElementTree.fromstring(junit_xml(summary)).find(f".//*[@name='referee']/{tag}") is not None


def test_a_violation_in_the_last_batch_stops_nothing(tmp_path):
    def change(now, engine, batch):
        if batch.last:
            batch.meter.count(Family.VIOLATIONS, "referee")

    assert VirtualRun(tmp_path, change=change, fail_fast=True).play().reasons == ["check referee broke once"]


def test_what_the_run_did_not_get_to_is_not_held_against_it(tmp_path):
    def change(now, engine, batch):
        batch.meter.counts = {}
        batch.behaviours = {"blip": BehaviourCount(planned=20), "leave": BehaviourCount(planned=0.1)}
        breaking(1)(now, engine, batch)

    asked = {"deploys": [Deploy("kill", at=0.5)], "thresholds": ["hands.rate>1", "act.p99<1s"]}
    run = VirtualRun(tmp_path, change=change, fail_fast=True, promises=["lobby"], **asked)
    run.fleet.unstarted = 9
    summary = run.play()
    assert (summary.reasons, summary.warnings) == (REASONS, [])
    suite = ElementTree.fromstring(junit_xml(summary)).find("testsuite")
    assert (suite.get("failures"), suite.get("errors")) == ("2", "0")


@pytest.mark.parametrize("hold", [0, 40])
def test_the_rooms_are_left_only_once_a_deploy_has_brought_the_server_back(tmp_path, hold):
    run = VirtualRun(tmp_path, change=breaking(6), fail_fast=True, deploys=[Deploy("kill", 0.5, hold)])
    assert run.play().reasons == REASONS
    (back_at, back), (finish_at, _) = run.fleet.commands(DeployEnds | Finish)
    assert isinstance(back, DeployEnds)
    assert [back_at, finish_at] == pytest.approx([7 + hold] * 2, abs=0.3)


def test_a_deploy_that_does_not_end_is_waited_for_only_so_long_and_is_named(tmp_path):
    run = VirtualRun(tmp_path, change=breaking(6), fail_fast=True, deploys=[Deploy("kill", 0.5, 999)])
    summary = run.play()
    assert (round(summary.duration_s), summary.typed_reasons[-1].ground) == (66, Ground.DEPLOY)


def test_an_interruption_shortens_the_wait_for_a_deploy(tmp_path):
    run = VirtualRun(tmp_path, change=breaking(6), fail_fast=True, deploys=[Deploy("kill", 0.5, 999)])
    run.stopped_at = 30
    assert round(run.play().duration_s) == 30


def test_a_deploy_that_is_still_being_aimed_leaves_the_server_alone(tmp_path):
    aimed = Deploy("kill", at=0.5, aim_at_last_action=True)
    run = VirtualRun(tmp_path, change=breaking(6), fail_fast=True, deploys=[aimed])
    summary = run.play()
    assert (summary.reasons, run.fleet.commands(DeployBegins)) == (REASONS, [])
    assert summary.duration_s < 7
