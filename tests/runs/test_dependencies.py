"""Whole runs of `dependencies`: on the embedded stand-in, behind real Caddy, and with drivers that lie."""

from contextlib import ExitStack

import pytest

from harness.target.embedded import reserve_port
from harness.target.own_process import EmbeddedService
from tests.support.cli import run
from tests.support.proxy import running_caddy
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow
QUICK = ("dependencies", "--tables", 4, "--think", "0.05-0.1", "--duration", 3, "--seed", 1)


def rows(done):
    return [(it["service"], it["kind"], it["proof"]) for it in done.summary["deploys"]]


def test_the_embedded_stand_in_passes_and_each_deploy_has_its_proof_band_and_row(tmp_path):
    done = run(tmp_path, *QUICK)
    assert done.code == 0, done
    assert rows(done) == [
        ("postgres", "freeze", "health-silent"),
        ("postgres", "kill", "health-failed"),
        ("proxy", "graceful", "health-failed"),
    ]
    deploys = done.summary["deploys"]
    assert [it["exit"] for it in deploys] == ["frozen", "killed by SIGKILL", "exit code 0"]
    assert all(it["hands_resumed"] == it["hands_live"] > 0 for it in deploys)
    assert done.summary["excused"]["dependency"] and "deploy" not in done.summary["excused"]
    page, markdown = ((done.out / name).read_text() for name in ("report.html", "summary.md"))
    for name in ("postgres freeze", "postgres kill", "proxy graceful"):
        assert f"<th>{name}</th>" in page and f"| {name} |" in markdown and f"Deploy ({name})" in done.stdout
    assert page.count('"mark deploy band"') == 3 * page.count("<figure") > 0


def test_it_passes_behind_caddy_which_a_command_restarts(tmp_path):
    with ExitStack() as held:
        store = EmbeddedService("store", reserve_port(held), tmp_path / "store.log")
        held.callback(store.close)
        store.start()
        standin = held.enter_context(running_standin(tmp_path, "--short-timers", "--store-at", store.address))
        caddy = held.enter_context(running_caddy(tmp_path / "caddy", standin.url))
        done = run(
            *(tmp_path, *QUICK, "--target", caddy.url, "--ca-file", caddy.ca_file),
            f"--deploy=postgres=command.freeze:kill -STOP {store.pid}",
            f"--deploy=postgres=command.thaw:kill -CONT {store.pid}",
            f"--deploy=proxy=command:{caddy.restart_command}",
        )
    assert done.code == 0, done
    frozen = ("postgres", "freeze", "health-silent")
    assert rows(done) == [frozen, frozen, ("proxy", "graceful", "health-failed")]
    cut = done.summary["deploys"][-1]
    assert cut["reconnects"] >= 4 * cut["hands_live"] > 0


def test_drivers_that_do_nothing_do_not_pass_and_an_unnamed_service_is_left_alone(tmp_path):
    lying = ("--deploy=postgres=command.freeze:true", "--deploy=postgres=command.thaw:true")
    (no_folder := tmp_path / "file").touch()
    with running_standin(tmp_path) as standin:
        done = run(
            tmp_path, *QUICK, "--target", standin.url, *lying, env={"ROOMS_HARNESS_CACHE": str(no_folder)}
        )
    assert any("identity cache cannot be used" in it for it in done.summary["warnings"]), done
    assert (done.code, rows(done)) == (3, [("postgres", "freeze", None)] * 2), done
    assert sum("did not happen" in it for it in done.summary["reasons"]) == 2
    assert "proxy was left alone, since no --deploy proxy=… was given" in done.summary["warnings"]
