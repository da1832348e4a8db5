"""The Compose stack as it is shipped, with all but Grafana."""

import json
import re
from contextlib import contextmanager

import pytest

from tests.support.cli import run, wait_for
from tests.support.docker import compose_stack, prometheus_image
from tests.support.docker import run as output_of
from tests.support.prometheus import Prometheus
from tests.support.standin import running_standin

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]
ACCEPTED = 'rooms_harness_actions_total{outcome="accepted"}'


@contextmanager
def playing_stack(**env):
    with compose_stack("master", env={"ROOMS_PROMETHEUS_IMAGE": prometheus_image(), **env}) as stack:
        prometheus = Prometheus(stack.local("ROOMS_PROMETHEUS_PORT"))
        wait_for(lambda: prometheus.value(ACCEPTED) and prometheus.value("tohe_rooms_playing") == 3, 120)
        yield stack, prometheus


@pytest.fixture(scope="module")
def playing():
    with playing_stack() as both:
        yield both


def test_prometheus_sees_the_canary_and_a_run_on_the_host_apart(playing, tmp_path):
    stack, prometheus = playing
    done = run(tmp_path, "--hands", 4, "--metrics-port", stack.env["ROOMS_CLI_METRICS_PORT"])
    assert done.code == 0, done
    wait_for(lambda: prometheus.value('up{job="cli"}') == 0)
    accepted = prometheus.by("job", f"last_over_time({ACCEPTED}[10m])")
    assert accepted["cli"] == done.summary["actions"]["accepted"] and accepted["canary"] > 0
    assert prometheus.by("scenario", 'rooms_harness_run_info{job="canary"}') == {"canary": 1}
    assert prometheus.value("rooms_harness_violations_total") == 0


def test_the_canary_is_restarted_and_keeps_ten_runs(playing):
    stack, prometheus = playing
    started = prometheus.value('rooms_harness_run_start_time_seconds{job="canary"}')
    [own] = stack.compose("exec", "-T", "master", "ls", "/runs").split()
    older = [f"200101{day:02}-000000-canary" for day in range(1, 13)]
    stack.compose("exec", "-T", "--workdir", "/runs", "master", "mkdir", *older)
    # From inside, since Docker does not restart what was stopped through it.
    output_of("docker", "exec", stack.container("worker").split()[0], "sh", "-c", "kill -TERM 1")
    newer = f'{ACCEPTED} and on (job) rooms_harness_run_start_time_seconds{{job="canary"}} > {started}'
    wait_for(lambda: prometheus.value(newer), 180)
    assert stack.compose("exec", "-T", "master", "ls", "/runs").split()[:-1] == [*older[4:], own]
    assert (
        json.loads(stack.compose("exec", "-T", "master", "cat", f"/runs/{own}/summary.json"))["exit_code"]
        == 3
    )


def test_every_service_restarts_and_has_bounded_logs(playing):
    services = json.loads(playing[0].compose("config", "--format", "json"))["services"]
    assert set(services) == {"api", "master", "worker", "prometheus", "grafana"}
    assert all(it["logging"]["options"]["max-size"] and it["restart"] for it in services.values())


def test_one_variable_points_it_at_a_server_on_the_hosts_loopback(tmp_path):
    with running_standin(tmp_path, "--api-version", "the platform") as platform:
        metrics_port = re.search(r":(\d+)/", platform.metrics_url)[1]
        target = platform.url.replace("http://127.0.0.1", "localhost")
        with playing_stack(ROOMS_TARGET=target, ROOMS_PLATFORM_METRICS_PORT=metrics_port) as (_, prometheus):
            assert prometheus.by("server_version", "rooms_harness_run_info") == {"the platform": 1}
            assert prometheus.by("instance", "tohe_rooms_playing") == {f"127.0.0.1:{metrics_port}": 3}
