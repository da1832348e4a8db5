"""Whole runs against an honest stand-in."""

import json
import signal
import sqlite3
import subprocess
import sys
import urllib.request
from contextlib import closing

import pytest

from harness.base.shipped import shipped
from harness.standin.store import DATABASE, stored_actions
from tests.support.cli import Finished, free_port, locustfile, run, running, wait_for
from tests.support.standin import running_standin


def rooms_open(standin):
    """By the database, since the server's gauge is only sampled."""
    with closing(sqlite3.connect(standin.data / DATABASE)) as database:
        return database.execute("SELECT count(*) FROM rooms").fetchone()[0]


def test_the_default_run_passes_and_its_summary_has_the_promised_shape(tmp_path):
    done = run(tmp_path)
    assert done.code == 0, done
    summary = done.summary
    assert (summary["format"], summary["verdict"], summary["reasons"]) == (1, "pass", [])
    assert summary["hands"] == {"finished": 20, "audited": 20}
    assert summary["actions"]["refused"].keys() == {"provoked", "raced", "unexplained"}
    assert {"act", "fanout", "connect", "enter", "reconnect", "replay"} <= summary["latency_ms"].keys()
    act = summary["latency_ms"]["act"]
    assert act["count"] >= summary["actions"]["accepted"] > 0
    assert 0 < act["p50"] <= act["p95"] <= act["p99"] <= act["max"]
    assert summary["generator"]["cpu_s"] > 0
    assert f"embedded stand-in at {summary['target']}" in done.stdout
    assert (done.out / "junit.xml").exists()


@pytest.mark.slow
def test_two_engines_share_the_hands_exactly_and_a_second_run_reuses_the_profiles(tmp_path):
    with running_standin(tmp_path) as standin:
        flags = ("--target", standin.url, "--tables", 3, "--hands", 25)
        first = run(tmp_path, *flags, "--processes", 2)
        assert first.code == 0, first
        assert first.summary["hands"]["finished"] == 25
        assert first.summary["actions"]["accepted"] == stored_actions(standin.data)
        # With one table, the second engine never asks for a hand.
        second = run(tmp_path, *flags, "--tables", 1, "--hands", 3, "--processes", 2, out="second")
        assert second.code == 0, second
        assert second.summary["generator"]["profiles_made"] == 0
        assert rooms_open(standin) == 0


@pytest.mark.slow
def test_every_live_hand_resumes_after_each_kind_of_deploy(tmp_path):
    done = run(tmp_path, "deploy", "--tables", 8, "--duration", 6, "--think", "0.1-0.3")
    assert done.code == 0, done
    summary = done.summary
    assert [deploy["kind"] for deploy in summary["deploys"]] == ["graceful", "kill", "freeze"]
    assert all(deploy["hands_resumed"] == deploy["hands_live"] > 0 for deploy in summary["deploys"])
    assert [deploy["exit"] for deploy in summary["deploys"]] == ["exit code 0", "killed by SIGKILL", "frozen"]
    assert summary["actions"]["in_doubt"] == sum(summary["actions"]["settled"].values())
    # The freeze lasts 2 s, and nothing can answer meanwhile.
    assert summary["latency_around_fault_ms"]["act"]["max"] > 1500
    assert summary["tables"]["stalled_s"] > 1.5
    for before, after in (summary["generator"]["descriptors"], summary["generator"]["tasks"]):
        assert 0 < after <= before


@pytest.mark.slow
def test_every_phone_behaviour_is_ridden_out(tmp_path):
    kinds = "[TableKind(behaviours={name: 240}) for name in FLAKY_PHONES]"
    done = run(tmp_path, locustfile(tmp_path, f"tables=16, duration=9, think=(0.02, 0.05), kinds={kinds}"))
    assert done.code == 0, done
    assert len(done.summary["behaviours"]) == 8
    assert "not-followed" not in done.summary["excused"]
    assert min(done.summary["reconnects"]["resumed"], done.summary["reconnects"]["fresh"]) > 0
    assert done.summary["checked"]["takeover"] > 0
    short = {"grace": 3, "nextHand": 5, "keepAlive": 2, "clientTimeout": 6, "statefulHold": 2, "poll": 0.2}
    assert done.summary["settings"]["timers"] == short | {"botThinkMax": 0.09, "idle": 180}


@pytest.mark.slow
def test_an_embedded_stand_in_takes_the_timers_that_the_harness_is_told(tmp_path):
    scenario = locustfile(
        tmp_path, "tables=4, duration=3, think=(0.02, 0.05), kinds=[TableKind(behaviours={'absence': 240})]"
    )
    done = run(tmp_path, scenario, "--timer", "grace=0.5s", "--timer", "stateful-hold=0.5s")
    assert (done.code, done.summary["checked"]["takeover"] > 0) == (0, True), done


@pytest.mark.slow
def test_a_server_that_crashes_and_comes_back_does_not_pass(tmp_path):
    with running_standin(tmp_path) as standin:
        flags = ("--target", standin.url, "--tables", 2, "--duration", 8, "--think", "0.05")
        with running(tmp_path, "steady", *flags) as cli:
            cli.await_play()
            standin.restart()
            done = cli.finish()
    assert done.code == 1, done
    assert {"connection-kept", "server-stays-up"} <= done.summary["violations"].keys()
    assert done.summary["reconnects"]["fresh"] == 8


@pytest.mark.slow
def test_a_server_that_stays_away_fails_the_run_and_ends_it(tmp_path):
    with running_standin(tmp_path) as standin:
        flags = ("--target", standin.url, "--tables", 2, "--hands", 10**6, "--recovery-deadline", 2)
        with running(tmp_path, *flags) as cli:
            cli.await_play()
            standin.kill()
            done = cli.finish()
    assert done.code == 1, done
    assert done.summary["tables"]["lost"] >= 2


@pytest.mark.slow
def test_rooms_abandoned_in_an_outage_are_left_once_the_server_is_back(tmp_path):
    with running_standin(tmp_path, env={"Rooms__MaxRoomsPerHost": 1}) as standin:
        flags = ("--target", standin.url, "--tables", 1, "--think", "0.02", "--recovery-deadline", 2)
        with running(tmp_path, "canary", *flags) as cli:
            cli.await_play()
            standin.kill()
            wait_for(lambda: json.loads((cli.out / "checkpoint.json").read_text())["tables"]["lost"])
            standin.restart()
            ticks = len(cli.ticks())
            wait_for(lambda: any(tick["hands"] for tick in cli.ticks()[ticks + 1 :]))
            cli.process.terminate()
            done = cli.finish()
        assert done.summary["actions"]["refused"]["unexplained"] == {}
        assert rooms_open(standin) == done.summary["tables"]["rooms_left_open"] == 0


def test_ctrl_c_writes_the_summary_and_leaves_no_room(tmp_path):
    with running_standin(tmp_path) as standin, running(tmp_path, "steady", "--target", standin.url) as cli:
        cli.await_play()
        assert rooms_open(standin) == 20
        cli.process.send_signal(signal.SIGINT)
        done = cli.finish()
        assert (done.code, done.summary["verdict"]) == (3, "inconclusive"), done
        assert "cut short" in done.summary["reasons"][0]
        assert rooms_open(standin) == 0


@pytest.mark.slow
def test_a_broken_threshold_fails_and_a_promise_that_never_ran_is_inconclusive(tmp_path):
    scenario = locustfile(tmp_path, "tables=1, hands=2, think=(0, 0), promises=['takeover']")
    assert run(tmp_path, scenario).code == 3
    done = run(tmp_path, "--hands", 2, "--threshold", "hands.rate < 0.001", "--think", "5ms", out="second")
    assert done.code == 1, done


def test_a_users_strategy_is_found_beside_the_locustfile(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "tactics.py").write_text(
        "from botclients.tienlen import legal_plays, pass_action, play_action\n"
        "def lowest(view, rng):\n"
        "    print('thinking')\n"
        "    plays = legal_plays(view)\n"
        "    return play_action(plays[0]) if plays else pass_action()\n"
    )
    fields = "tables=1, hands=3, think=(0, 0), kinds=[TableKind(strategies=['tactics:lowest'])]"
    scenario = locustfile(tmp_path / "mine", fields)
    done = run(tmp_path, scenario)
    assert done.code == 0, done


def plain_locust(tmp_path, scenario, *flags):
    command = [
        sys.executable,
        "-m",
        "locust",
        "-f",
        shipped("scenarios") / f"{scenario}.py",
        *map(str, flags),
    ]
    return subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def finish(locust, out):
    try:
        output, _ = locust.communicate(timeout=120)
    finally:
        locust.kill()
    return Finished(locust.returncode, output, "", out)


def test_plain_locust_gives_the_verdict_as_its_exit_code(tmp_path):
    flags = ("--headless", "-u", 2, "-t", "3s", "--think", "0.05", "--out", tmp_path / "out")
    done = finish(plain_locust(tmp_path, "steady", *flags), tmp_path / "out")
    assert done.code == 0, done
    assert done.summary["tables"]["opened"] == 2
    assert "PASS: steady" in done.stdout


@pytest.mark.parametrize(("host", "message"), [("https://cards.example", "--allow-remote"), ("", "empty")])
def test_plain_locust_obeys_the_guard(tmp_path, host, message):
    done = finish(plain_locust(tmp_path, "smoke", "--headless", "--host", host), tmp_path)
    assert (done.code, message in done.stdout) == (2, True), done


def test_a_run_can_be_started_from_locusts_page(tmp_path):
    port = free_port()
    locust = plain_locust(tmp_path, "smoke", "--web-port", port)

    def swarm():
        form = b"user_count=2&spawn_rate=2&host=&hands=4&deploy=command:false"
        try:
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/swarm", form, timeout=30))
        except OSError:
            return None

    try:
        assert wait_for(swarm)["success"]
        out = wait_for(lambda: next(tmp_path.glob("runs/*/summary.json"), None)).parent
    finally:
        locust.send_signal(signal.SIGINT)
    done = finish(locust, out)
    assert (done.code, done.summary["hands"]["finished"], done.summary["tables"]["opened"]) == (0, 4, 2), done
