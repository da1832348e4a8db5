import pytest

from harness.formats.messages import Aim, DeployBegins, DeployEnds, Holding, Strike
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
    assert deploy.outage_s == 5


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

    deploys = [Deploy("kill", at=0.5), Deploy("kill", at=0.6, service="postgres")]
    summary = VirtualRun(tmp_path, change=change, deploys=deploys).play()
    assert summary.duration_s == 70
    assert summary.reasons == ["the run ended before these planned deploys: kill, postgres kill"]


@pytest.mark.parametrize(("held", "struck_at"), [(10, 7.2), (9, 9.7), (0, 65)])
def test_an_aimed_deploy_waits_for_a_last_action_and_a_short_while_for_the_rest(tmp_path, held, struck_at):
    run = VirtualRun(tmp_path, deploys=[Deploy("kill", at=0.5, aim_at_last_action=True)])
    run.fleet.held = held
    for _ in range(held):
        run.fleet.at(7, lambda: run.fleet.report(Holding()))
    summary = run.play()
    (deploy,) = summary.deploys
    assert [run.fleet.commands(Aim)[0][0], deploy.at_s] == about(5, struck_at)
    assert (deploy.aimed_at_last_action, not summary.warnings) == (held > 0, held > 0)
    assert deploy.last_actions_held == held


def test_an_aimed_kill_allows_for_the_delay_that_the_quickest_engine_saw_at_the_kill_before(tmp_path):
    deploys = [Deploy("kill", at=0.1), Deploy("kill", at=0.6, aim_at_last_action=True)]
    run = VirtualRun(tmp_path, engines=2, deploys=deploys)
    run.fleet.recovery = lambda engine: {"strike_delay_s": 0.25 - engine / 10}
    run.fleet.at(6.5, lambda: setattr(run.fleet, "held", 16))
    run.fleet.at(6.5, lambda: run.fleet.report(Holding()))
    summary = run.play()
    (_, unaimed), (told_at, aimed) = run.fleet.commands(Strike)
    assert (unaimed, summary.deploys[0].strike_delay_s) == (Strike(0, []), 0.15)
    assert summary.deploys[1].at_s == pytest.approx(told_at + aimed.in_s, abs=0.04)
    assert min(aimed.release_s) > 0
    assert [it - aimed.in_s for it in aimed.release_s[2:]] == pytest.approx([0.15] * 14, abs=0.03)


@pytest.mark.parametrize(("outcome", "stop_s"), [({}, 9.8), ({"ended_in_kill": False, "stop_s": 0.2}, 0.2)])
def test_a_stop_is_timed_by_its_sockets_only_if_the_driver_did_not_see_its_end(tmp_path, outcome, stop_s):
    run = VirtualRun(tmp_path, engines=2, deploys=[Deploy("graceful", at=0.1)])
    run.outcome, run.fleet.recovery = outcome, lambda engine: {"cutting_s": 9.8 - engine}
    summary = run.play()
    assert (summary.deploys[0].stop_s, len(summary.warnings)) == (stop_s, stop_s > 9)


def test_a_failed_command_ends_the_run_and_its_output_is_kept(tmp_path):
    deploys = [Deploy("kill", at=0.1), Deploy("kill", at=0.5)]
    run = VirtualRun(tmp_path, duration=60, deploys=deploys, thresholds=["outage.max<60s"])
    run.outcome = {"problem": "it failed", "failed_output": b"one\ntwo\n", "up_at": None}
    summary = run.play()
    assert (summary.exit_code, len(summary.deploys), [summary.duration_s]) == (3, 1, about(8.2))
    assert "a deploy command failed, and its output is in logs/deploy-1-command.log" in summary.reasons[0]
    assert run.folder.log("deploy-1-command.log").read_bytes() == b"one\ntwo\n"
    assert run.fleet.commands(DeployEnds) == []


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


@pytest.mark.parametrize(
    ("held_up", "still_s", "proof"),
    [((1, 0), (1.9, 2), "play-stopped"), ((0, 0), (2, 2), None), ((5, 5), (2, 0.5), None)],
)
def test_a_lock_that_health_missed_is_proved_only_by_held_actions_and_no_move_anywhere(
    tmp_path, held_up, still_s, proof
):
    run = VirtualRun(tmp_path, engines=2, deploys=[Deploy("kill", at=0.2, service="postgres")])
    run.outcome = {"happened": False, "problem": "it stayed healthy", "down_at": None, "unnoticed_s": 2.0}
    run.fleet.recovery = lambda engine: {"actions_held_up": held_up[engine], "stood_still_s": still_s[engine]}
    summary = run.play()
    (deploy,) = summary.deploys
    assert (deploy.proof, deploy.outage_s) == (proof, 4 if proof else None)
    assert summary.reasons == (
        [] if proof else ["the postgres kill deploy at 2 s did not happen: it stayed healthy"]
    )
