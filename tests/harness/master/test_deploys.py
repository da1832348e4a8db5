import pytest

from harness.formats.messages import Aim, DeployBegins, DeployEnds, Holding
from harness.master.deploy_schedule import schedule
from harness.scenario import Deploy
from tests.support.reports import histogram
from tests.support.virtual_run import VirtualRun


def about(*seconds):
    return pytest.approx(list(seconds), abs=0.3)


def test_a_seed_repeats_the_schedule():
    deploys = [Deploy("kill", at=0.5, scatter=0.2), Deploy("freeze", at=0.1)]
    assert schedule(deploys, 1) == schedule(deploys, 1) != schedule(deploys, 2)
    assert [deploy.kind for deploy in schedule(deploys, 1)] == ["freeze", "kill"]


def test_a_deploy_comes_at_its_share_of_the_run_and_gathers_every_engines_figures(tmp_path):
    run = VirtualRun(tmp_path, engines=2, duration=20, deploys=[Deploy("kill", at=0.25, hold=1)])
    summary = run.play()
    (deploy,) = summary.deploys
    assert [at for at, _ in run.fleet.commands(DeployBegins | DeployEnds)] == about(5, 8)
    assert (summary.verdict, deploy.downtime_s, deploy.recovery_s, deploy.cut_short) == ("pass", 3, 2, False)
    assert (deploy.hands_live, deploy.hands_resumed, deploy.peak_reconnects_per_s) == (4, 4, 16)


def test_a_deploy_waits_for_half_the_tables_to_play(tmp_path):
    def change(now, engine, batch):
        batch.tables = {"playing": 4 if now < 6 else 5}

    summary = VirtualRun(tmp_path, change=change, deploys=[Deploy("kill", at=0.1)]).play()
    assert [it.at_s for it in summary.deploys] == about(6)


def test_deploys_rest_between_them_and_lengthen_the_run(tmp_path):
    summary = VirtualRun(tmp_path, deploys=[Deploy("kill", at=0.8), Deploy("graceful", at=0.8)]).play()
    assert [*(it.at_s for it in summary.deploys), summary.duration_s] == about(8, 12, 15)
    assert summary.verdict == "pass"


def test_a_deploy_that_never_meets_a_hand_is_given_up(tmp_path):
    def change(now, engine, batch):
        batch.tables = {}

    summary = VirtualRun(tmp_path, change=change, deploys=[Deploy("kill", at=0.5)]).play()
    assert (summary.duration_s, summary.reasons) == (70, ["the run ended before these planned deploys: kill"])


@pytest.mark.parametrize(("held_at", "struck_at", "aimed"), [(7, 7.4, True), (999, 65.3, False)])
def test_an_aimed_deploy_waits_for_a_last_action(tmp_path, held_at, struck_at, aimed):
    run = VirtualRun(tmp_path, deploys=[Deploy("kill", at=0.5, aim_at_last_action=True)])
    run.fleet.at(held_at, lambda: run.fleet.report(Holding()))
    summary = run.play()
    assert [run.fleet.commands(Aim)[0][0], summary.deploys[0].at_s] == about(5, struck_at)
    assert (summary.deploys[0].aimed_at_last_action, not summary.warnings) == (aimed, aimed)


def test_a_kind_that_the_driver_lacks_is_replaced(tmp_path):
    summary = VirtualRun(tmp_path, deploys=[Deploy("freeze", at=0.1)]).play()
    assert summary.warnings == ["the fake cannot do a freeze deploy, so a graceful one was done"]


def test_a_recovery_that_the_run_did_not_wait_for_is_not_the_servers_failure(tmp_path):
    run = VirtualRun(tmp_path, deploys=[Deploy("kill", at=0.5)], thresholds=["recovery.max<30s"])
    run.stopped_at = 6
    summary = run.play()
    assert (summary.exit_code, summary.deploys[0].cut_short) == (3, True)


@pytest.mark.parametrize(("paused_at", "code"), [(7.5, 3), (2, 1)])
def test_only_a_pause_during_the_deploy_puts_its_recovery_in_doubt(tmp_path, paused_at, code):
    def change(now, engine, batch):
        batch.lag = histogram(*[0.001] * 5, *[0.8] * (now == paused_at))

    run = VirtualRun(
        tmp_path, change=change, deploys=[Deploy("kill", at=0.5)], thresholds=["recovery.max<0.5s"]
    )
    assert run.play().exit_code == code
