"""What people bring from Locust, and what lies around in their folders, never changes a verdict unseen."""

import json
import os
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.cli import Finished, free_port, rooms_harness, run, wait_for
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow

# Unlike `python -m harness`, the installed command does not import from the working folder.
INSTALLED = {"PYTHONSAFEPATH": "1"}
HEAD = """
import sys, time
from locust import *
from harness.bridge import TableUser
from harness.scenario import *

def note(text):
    with open("notes", "a") as notes:
        print(text, file=notes)

class Tables(TableUser):
    scenario = Scenario(name="tables", {})
"""
BROWSER = """
class Browser(HttpUser):
    wait_time = constant(0.1)
    {}

    @tag("look")
    @task
    def look(self):
        self.client.get({!r})
"""
LOWEST = """
from botclients.tienlen import legal_plays, pass_action, play_action
def lowest(view, rng):
    plays = legal_plays(view)
    return play_action(plays[0]) if plays else pass_action()
"""
BY_FAIL_RATIO = """
@events.quitting.add_listener
def decide(environment, **_):
    environment.process_exit_code = int(environment.stats.total.fail_ratio > 0.5)
"""


def write(folder, fields, rest="", name="mixed.py"):
    (folder / name).write_text(HEAD.format(fields) + rest)
    return folder / name


def plain_locust(folder, path, *flags):
    command = [sys.executable, "-m", "locust", "-f", path, "--headless", "--out", folder / "out", *flags]
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True, timeout=150)
    return Finished(done.returncode, done.stdout, done.stderr, folder / "out")


def litter(folder):
    (folder / "locust.conf").write_text("spawn-rate = 1\ntags = checkout\nno-such-key = 1\n")
    (folder / ".locust.conf").write_text("run-time = 1s\n")
    (folder / "pyproject.toml").write_text("[[ not TOML")
    for package in ("harness", "botclients", "locust", "scenarios"):
        (folder / package).mkdir()
        (folder / package / "__init__.py").write_text("raise SystemExit('the wrong package')")
    for module in ("random", "pygal", "jinja2", "uvloop", "winreg"):
        (folder / f"{module}.py").write_text("raise SystemExit('the wrong module')")
    return INSTALLED | {"HOME": str(folder), "LOCUST_SPAWN_RATE": "1", "LOCUST_TAGS": "checkout"}


def test_settings_and_modules_that_lie_around_take_no_effect(tmp_path):
    flags = ("--tables", 12, "--ramp", 0, "--duration", 3, "--think", "0.05", "--processes", 2)
    done = run(tmp_path, "steady", *flags, env=litter(tmp_path))
    assert done.summary["tables"]["opened"] == 12 and done.summary["duration_s"] >= 3, done
    assert done.code in (0, 3) and done.summary["violations"] == {}, done
    assert {it["ground"] for it in done.summary["typed_reasons"]} <= {"load"}, done  # on a busy machine
    assert (done.out / "report.html").exists()


def test_a_users_module_imports_from_among_the_litter(tmp_path):
    env = litter(tmp_path)
    (tmp_path / "winreg.py").unlink()  # Python looks for it anywhere, and a user's folder is on the path
    (tmp_path / "mine.py").write_text(LOWEST)
    path = write(tmp_path, "tables=1, hands=2, think=(0, 0)", name="queue.py")
    done = run(tmp_path, path, "--strategy", "mine:lowest", env=env)
    assert done.code == 0, done


def test_a_shipped_scenario_hides_no_module_in_the_working_folder(tmp_path):
    (tmp_path / "deploy.py").write_text(LOWEST)
    done = run(tmp_path, "smoke", "--tables", 1, "--hands", 4, "--strategy", "deploy:lowest", env=INSTALLED)
    assert done.code == 0, done


def test_a_worker_whose_master_has_frozen_exits_with_3(tmp_path):
    rest = "import locust.runners, os, signal\nlocust.runners.MASTER_HEARTBEAT_TIMEOUT = 3\n"
    rest += "@events.heartbeat_received.add_listener\n"
    rest += "def freeze(**_): os.kill(int(os.environ['MASTER']), signal.SIGSTOP)\n"
    path, port = write(tmp_path, "tables=1, hands=1", rest), free_port()
    link = f"--master --master-bind-host 127.0.0.1 --master-bind-port {port} --expect-workers 2 --headless"
    command = [sys.executable, "-m", "locust", "-f", path, *link.split()]
    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as master:
        try:
            env = {"MASTER": str(master.pid)}
            done = rooms_harness("worker", path, "--master-port", port, cwd=tmp_path, env=env)
        finally:
            master.kill()
    assert done.code == 3 and "heartbeat from master" in done.stderr, done


@pytest.mark.parametrize(("output", "code"), [("closed pipe", 0), ("/dev/full", 2)])
def test_plain_locusts_output_ends_no_run(tmp_path, output, code):
    path = write(tmp_path, "tables=1, hands=4, think=(0, 0)", "print('loaded')")
    command = [sys.executable, "-m", "locust", "-f", path, "--headless", "--json", "--out", "out"]
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as pipe, Path("/dev/full").open("wb") as full:
        stream = full if output == "/dev/full" else pipe
        done = subprocess.run(command, cwd=tmp_path, stdout=stream, stderr=stream, timeout=150)
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert (done.returncode, summary["verdict"]) == (code, "pass"), summary["reasons"]


def test_other_users_follow_the_tables_to_the_server_of_the_pages_next_run(tmp_path):
    rest = BROWSER.format("", "/api/health") + "events.test_stop.add_listener(lambda **_: note('stop'))"
    path, port = write(tmp_path, "tables=1, duration=2, think=(0.01, 0.02)", rest), free_port()
    command = [sys.executable, "-m", "locust", "-f", path, "--web-port", str(port)]
    notes = tmp_path / "notes"

    def swarm():
        with suppress(OSError):
            form = b"user_count=1&spawn_rate=1&host="
            return json.load(urllib.request.urlopen(f"http://127.0.0.1:{port}/swarm", form, timeout=30))

    with subprocess.Popen(command, cwd=tmp_path, stdin=subprocess.DEVNULL) as locust:
        try:
            for runs in (1, 2):
                assert wait_for(swarm)["success"]
                wait_for(lambda runs=runs: notes.exists() and notes.read_text().count("stop") == runs)
        finally:
            locust.send_signal(signal.SIGINT)
    counts = [json.loads(it.read_text())["other_users"] for it in tmp_path.glob("runs/*/summary.json")]
    assert [(it["requests"] > 0, it["failed"]) for it in counts] == [(True, [])] * 2


def test_the_host_of_a_table_user_is_the_target_and_no_listener_passes_a_failed_run(tmp_path):
    with running_standin(tmp_path, "--defect", "wrong-score") as broken:
        path = write(
            tmp_path, "tables=2, hands=20, think=(0, 0)", f"    host = {broken.url!r}\n{BY_FAIL_RATIO}"
        )
        done = plain_locust(tmp_path, path, "--json")
    assert (done.code, done.summary["verdict"], done.summary["target"]) == (1, "fail", broken.url), done
    assert any("exit code 0" in it for it in done.summary["warnings"])
    assert "act" in [it["name"] for it in json.loads(done.stdout)]
    assert done.stderr.count("FAIL: tables") == 1


def test_a_listener_hears_the_requests_of_a_table_user_with_a_client(tmp_path):
    rest = "    def on_start(self): self.client.get('/api/health')\n"
    rest += "events.request.add_listener(lambda name, **_: note(name))\n"
    path = write(tmp_path, "tables=1, hands=4, think=(0, 0)", rest)
    path.write_text(path.read_text().replace("(TableUser)", "(TableUser, HttpUser)"))
    with running_standin(tmp_path) as server:
        done = plain_locust(tmp_path, path, "--host", server.url)
    assert (done.code, (tmp_path / "notes").read_text()) == (0, "/api/health\n"), done


def test_a_hook_that_is_set_on_one_table_user_is_called(tmp_path):
    rest = "    def __init__(self, environment):\n        super().__init__(environment)\n"
    rest += "        self.on_start = lambda: note('started')\n"
    done = plain_locust(tmp_path, write(tmp_path, "tables=1, hands=4, think=(0, 0)", rest), "--stand-in")
    assert (done.code, (tmp_path / "notes").read_text()) == (0, "started\n"), done


def test_a_search_goes_to_the_host_of_its_table_user(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = deaf.getsockname()[1]
        path = write(tmp_path, "", f"    host = '127.0.0.1:{port}'")
        done = rooms_harness("capacity", path, "--most", 10, cwd=tmp_path)
    assert done.code == 2 and f":{port}" in done.stderr, done


def test_other_users_have_their_own_count_and_their_failures_fail_the_run(tmp_path):
    path = write(
        tmp_path, "tables=4, duration=3, think=(0.02, 0.05)", BROWSER.format("fixed_count = 3", "/no")
    )
    done = run(tmp_path, path, "--processes", 2)
    others = done.summary["other_users"]
    assert (done.code, done.summary["tables"]["opened"], others["users"]) == (1, 4, {"Browser": 3}), done
    assert [(it["request"], it["times"]) for it in others["failed"]] == [("GET /no", others["requests"])]
    assert "Other users: 3 Browser" in done.stdout and "GET /no" in done.summary["reasons"][0]
    assert "GET /no" in (done.out / "report.html").read_text()


def test_healthy_other_users_pass_with_tags_and_through_a_deploy(tmp_path):
    broken_task = "    @task\n    def untagged(self):\n        1 / 0\n"
    fields = "tables=2, duration=6, think=(0.05, 0.1), deploys=[Deploy('kill', at=0.4, hold=1)]"
    path = write(tmp_path, fields, BROWSER.format("weight = 2", "/api/health") + broken_task)
    done = plain_locust(tmp_path, path, "--tags", "look", "--stop-timeout", 100)
    others = done.summary["other_users"]
    assert (others["users"], others["failed"], others["errors"]) == ({"Browser": 4}, [], 0), done
    assert others["requests"] > others["excused"] > 0
    assert done.summary["verdict"] != "fail", done


def test_a_listener_can_fail_a_run_and_a_users_exception_is_a_reason(tmp_path):
    rest = "class Other(User):\n    @task\n    def once(self):\n        self.wait_time = lambda: 999\n"
    rest += "        raise KeyError(7)\n"
    rest += "events.quitting.add_listener(lambda **_: sys.exit(7))\n"
    done = run(tmp_path, write(tmp_path, "tables=1, hands=4, think=(0.005, 0.01)", rest))
    assert (done.code, done.summary["verdict"]) == (1, "fail"), done
    assert done.summary["reasons"] == [
        "the locustfile asked for exit code 7",
        f"a user of the locustfile raised 1 time: KeyError: 7 at {tmp_path / 'mixed.py'}, line 17",
    ]


def test_a_task_that_exits_with_0_passes_nothing(tmp_path):
    rest = "class Other(User):\n    @task\n    def leave(self):\n        sys.exit(0)\n"
    rest += "events.test_start.add_listener(lambda **_: 1 / 0)\n"
    done = plain_locust(tmp_path, write(tmp_path, "tables=1, duration=60", rest))
    assert (done.code, done.summary["complete"]) == (3, True), done
    assert {"cut-short", "scenario"} <= {it["ground"] for it in done.summary["typed_reasons"]}
    assert "INCONCLUSIVE: tables" in done.stdout


@pytest.mark.parametrize("how", ["run", "plain, with workers"])
def test_a_shape_starts_with_the_runs_clock_and_ends_the_run(tmp_path, how):
    shape = """
class Steps(LoadTestShape):
    def tick(self):
        note(time.time() - self.get_run_time())
        return None if self.get_run_time() > 4 else (1 if self.get_run_time() < 1 else 2, 10)

events.test_stop.add_listener(lambda environment, **_: environment.parsed_options.worker or note("stop"))
"""
    path = write(tmp_path, "tables=2, think=(0.01, 0.02)", shape)
    if how == "run":
        done = run(tmp_path, path)
    else:
        link = "--master-bind-host 127.0.0.1 --master-bind-port {0} --master-port {0}".format(free_port())
        done = plain_locust(tmp_path, path, "--processes", 2, "--json", *link.split())
        assert isinstance(json.loads(done.stdout), list)
    assert {it["ground"] for it in done.summary["typed_reasons"]} <= {"load"}, done  # on a busy machine
    assert done.code == done.summary["exit_code"] and done.summary["load"]["asked"] == 2
    _, *origins, stop = (tmp_path / "notes").read_text().split()
    assert stop == "stop" and min(map(float, origins)) >= done.summary["started_unix_s"] - 0.001
    assert done.summary["duration_s"] >= 4
