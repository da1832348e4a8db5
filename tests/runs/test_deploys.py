"""Whole runs in which a deploy goes wrong, or meets a known fault."""

import pytest

from tests.support.cli import locustfile, run
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow


def test_tables_that_an_aimed_kill_leaves_stuck_cost_no_pass_once_their_checks_are_allowed(tmp_path):
    scenario = locustfile(
        tmp_path,
        "tables=8, duration=2, think=(0.02, 0.05), deploys=[Deploy('kill', at=0.5, aim_at_last_action=True)]",
    )
    limits = ("recovery.max<30s", "views_back.max<30s", "outage.max<60s", "hands_resumed.share>=100%")
    flags = [f"--threshold={it}" for it in limits]
    done = run(tmp_path, scenario, "--defect", "stuck-hand", "--allow", "hand-closes", "--seed", 1, *flags)
    assert (done.code, list(done.summary["violations"])) == (0, ["hand-closes"]), done
    assert done.summary["deploys"][0]["hands_lost_to"] == done.summary["violations"]


def test_a_failed_deploy_command_ends_the_run_and_its_output_is_kept(tmp_path):
    scenario = locustfile(tmp_path, "tables=2, duration=100, deploys=[Deploy('kill', at=0.01)]")
    command = "command:echo pulling; echo no such image >&2; exit 7"
    with running_standin(tmp_path) as standin:
        done = run(tmp_path, scenario, "--target", standin.url, "--deploy", command)
    assert (done.code, done.summary["violations"]) == (3, {}), done
    assert done.summary["duration_s"] < 50
    assert "failed (exit code 7): no such image" in done.stdout
    assert (done.out / "logs/deploy-1-command.log").read_text() == "pulling\nno such image\n"
