"""Every shipped scenario passes, and between them they use the whole platform."""

import re
import subprocess
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.behaviours import BEHAVIOURS
from harness.commands.scenarios import shipped_scenarios
from harness.scenario import ACCOUNT_CHECKS
from tests.support.cli import run
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow

BRIEF = ("--think", "0.02-0.06", "--duration", 10)
# These need no deploy, so they share a server that counts their calls.
ON_ONE_SERVER = {
    "smoke": (),
    "steady": (*BRIEF, "--tables", 3),
    "flaky-phones": (*BRIEF, "--tables", 10, "--duration", 15),
    "stalled-phone": ("--tables", 1, "--duration", 12),
    "rule-breakers": ("--duration", 15),
    "lobby-rush": ("--tables", 4, "--duration", 8),
    "spectators": ("--tables", 3, "--duration", 8),
    "server-bots": ("--tables", 4, "--duration", 8),
    "easy-bots": ("--tables", 2, "--hands", 2),
    "house-rules": ("--hands", 36),
    "spike": (*BRIEF, "--tables", 10),
    "soak": (*BRIEF, "--tables", 3),
    "canary": (*BRIEF, "--tables", 2),
    "evening": ("--think", "0.05-0.15", "--tables", 30, "--arrivals", 1, "--ramp", 0, "--duration", 25),
}
# Only scenarios that deploy have accounts, and those cannot share that server.
OF_ACCOUNTS = re.compile(r" /api/(auth|session|profiles|account|v1)\b")
DEPLOYING = {
    "deploy": ("--tables", 5, "--duration", 8),
    "crash": ("--tables", 5, "--duration", 10, "--think", "0.02-0.1"),
    "families": ("--duration", 30),
    "reconnect-storm": ("--tables", 20, "--duration", 6),
}


def assert_passed(done):
    """A busy test machine may saturate the generator, which leaves a latency threshold unjudged."""
    assert done.summary["violations"] == {}, done
    assert all("generator was saturated" in reason for reason in done.summary["reasons"]), done
    assert done.code == (3 if done.summary["reasons"] else 0), done


def test_no_scenario_is_left_out():
    assert {*ON_ONE_SERVER, *DEPLOYING, "dependencies", "release"} == set(shipped_scenarios())


@pytest.mark.timeout(400)
def test_the_scenarios_pass_and_use_every_route_and_hub_method(tmp_path):
    with (
        running_standin(tmp_path, "--short-timers", "--proof-of-work") as standin,
        ThreadPoolExecutor(2) as pool,
    ):
        runs = {
            name: pool.submit(run, tmp_path, name, *flags, "--target", standin.url, "--seed", 1, out=name)
            for name, flags in reversed(ON_ONE_SERVER.items())
        }
        for played in runs.values():
            assert_passed(played.result())
        with urllib.request.urlopen(standin.metrics_url, timeout=30) as answer:
            calls = dict(re.findall(r'standin_calls_total\{call="(.+)"\} (\S+)', answer.read().decode()))
    assert len(calls) > 25
    assert [call for call, count in calls.items() if not (float(count) or OF_ACCOUNTS.search(call))] == []
    assert runs["stalled-phone"].result().summary["latency_ms"]["neighbour_stall"]["max"] >= 3000


@pytest.mark.parametrize("name", DEPLOYING)
def test_a_deploying_scenario_passes(tmp_path, name):
    done = run(tmp_path, name, *DEPLOYING[name], "--seed", 1)
    assert_passed(done)
    assert all(deploy["hands_resumed"] == deploy["hands_live"] > 0 for deploy in done.summary["deploys"])


def test_release_stages_every_behaviour_and_keeps_its_promises_within_its_time(tmp_path):
    done = run(tmp_path, "release", "--stand-in", "--seed", 1)
    summary = done.summary
    assert_passed(done)
    assert BEHAVIOURS.keys() - summary["behaviours"].keys() == {"stall"}
    assert {"lobby", "profiles", "room-state", "spectators", "reactions"} <= set(summary["promised"])
    assert set(ACCOUNT_CHECKS) <= set(summary["promised"])
    assert summary["hands"]["finished"] >= 200
    assert summary["duration_s"] < 110
    # A table that has no live hand is between two.
    assert any(it["hands_live"] < summary["tables"]["wanted"] for it in summary["deploys"])


def test_importing_the_harness_never_imports_locust():
    code = "import sys, harness.commands.run, harness.engine.startup; sys.exit('locust' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=60).returncode == 0


def test_the_command_waits_for_a_run_without_the_clients_or_the_judge_in_its_memory():
    code = "import sys, harness.commands.run as it; it.read_settings({}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"aiohttp", "asyncio", "ssl", "harness.judge"}.intersection(loaded) == set()
