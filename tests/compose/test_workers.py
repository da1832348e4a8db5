"""A master and two workers, each in a container with an address of its own, as on three machines."""

import json
from contextlib import contextmanager

import pytest

from tests.support.cli import wait_for
from tests.support.docker import compose_stack, run
from tests.support.prometheus import Scrape, fetch

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]

APART = """
services:
  master:
    network_mode: !reset null
    restart: "no"
    depends_on: !reset null
    ports: ["127.0.0.1:${ROOMS_METRICS_PORT}:9646"]
    command: >-
      rooms-harness run steady --target api:4740 --tables 6 --think 0 --ramp 0 --hands ${HANDS}
      --expect-workers 2 --bind 0.0.0.0 --metrics-port 9646 --out /runs/out
  worker:
    network_mode: !reset null
    restart: "no"
    command: rooms-harness worker steady --master-host master
"""
COUNT_STORED = "from harness.standin.store import stored_actions; print(stored_actions('/data'))"


@contextmanager
def fleet(tmp_path, hands):
    (override := tmp_path / "apart.yml").write_text(APART)
    with compose_stack("api", env={"HANDS": str(hands)}, overrides=[override]) as stack:
        stack.compose("up", "--detach", "--no-build", "master", "worker")
        yield stack


def outcome(stack, tmp_path):
    code = int(run("docker", "wait", stack.container("master"), timeout=180))
    assert code in (0, 1, 3), stack.compose("logs")
    run("docker", "cp", f"{stack.container('master')}:/runs/out/summary.json", tmp_path)
    return code, json.loads((tmp_path / "summary.json").read_text())


def test_they_count_the_actions_that_the_server_stored(tmp_path):
    with fleet(tmp_path, hands=60) as stack:
        code, summary = outcome(stack, tmp_path)
        stored = int(stack.compose("exec", "-T", "api", "python", "-c", COUNT_STORED))
    assert (code, summary["hands"]["finished"], summary["generator"]["engines"]) == (0, 60, 2), summary
    assert summary["actions"]["accepted"] == stored > 60


def test_a_killed_worker_makes_the_run_inconclusive(tmp_path):
    with fleet(tmp_path, hands=1_000_000) as stack:
        metrics = f"{stack.local('ROOMS_METRICS_PORT')}/metrics"
        wait_for(lambda: Scrape(fetch(metrics)).total("hands_total", stage="finished") > 6, 120)
        run("docker", "kill", stack.container("worker").split()[0])
        code, summary = outcome(stack, tmp_path)
    assert (code, summary["violations"]) == (3, {})
    assert "or its engine stopped answering" in summary["reasons"][0]
