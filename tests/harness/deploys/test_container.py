"""The Docker driver, the Dockerfile and the Compose file, against a real engine."""

import json
import shlex
from contextlib import closing

import docker
import pytest

from harness.base.errors import CannotStart
from harness.deploys.choose import choose_driver
from harness.deploys.kinds import Kind
from harness.target.link import Link
from harness.target.metrics import NoSample
from tests.support.deploys import deploy, deploying_owner, eventually
from tests.support.docker import CONSTRAINTS, compose_stack, run

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]

# The server ignores this stop signal, so that a stop lasts its whole timeout.
STUBBORN = "services: {api: {stop_signal: SIGWINCH, stop_grace_period: 2s, restart: always}}"


@pytest.fixture(scope="module")
def stack():
    with compose_stack("api") as stack:
        yield stack


@pytest.fixture(scope="module")
def stubborn(tmp_path_factory):
    override = tmp_path_factory.mktemp("compose") / "stubborn.yml"
    override.write_text(STUBBORN)
    with compose_stack("api", overrides=[override]) as stack:
        yield stack


def driver_for(*specs):
    return closing(choose_driver(specs, stand_in=None, notify=pytest.fail))


def inspect(container):
    return json.loads(run("docker", "inspect", container))[0]


def answers(url):
    try:
        with closing(Link(url, None)) as link:
            return link.get("/api/health", 1).status == 200
    except OSError:
        return False


@pytest.mark.parametrize(
    ("kind", "exit"),
    [(Kind.GRACEFUL, "exit code 0"), (Kind.KILL, "killed by SIGKILL"), (Kind.FREEZE, "frozen")],
)
def test_each_kind(stack, kind, exit):
    container = stack.container()
    started = inspect(container)["State"]["StartedAt"]
    with driver_for(f"docker:{stack.project}/api") as driver:
        outcome = deploy(driver, kind, stack.url())
    assert (outcome.happened, bool(outcome.up_at), outcome.problem, outcome.exit) == (True, True, None, exit)
    assert (inspect(container)["State"]["StartedAt"] == started) == (kind is Kind.FREEZE)


def test_a_containers_cpu_and_memory_are_sampled_across_a_restart(stack):
    with driver_for(f"docker:{stack.project}/api") as driver, closing(driver.source()) as source:
        before = source.sample(10)
        assert 20 < before.rss_mb < 500 < before.memory_limit_mb and 0 < before.cpu_s < 600
        steps = driver.prepare(Kind.KILL, 0, 30)
        steps.strike()
        with pytest.raises(NoSample, match="not running"):
            source.sample(10)
        steps.restore()
        eventually(lambda: answers(stack.url()))
        assert source.sample(10).rss_mb > 20


@pytest.mark.parametrize(
    ("kind", "exit"), [(Kind.GRACEFUL, "killed after the 2 s stop timeout"), (Kind.KILL, "killed by SIGKILL")]
)
def test_the_services_stop_signal_timeout_and_restart_policy(stubborn, kind, exit):
    with driver_for(f"docker:{stubborn.project}/api") as driver:
        outcome = deploy(driver, kind, stubborn.url())
    assert (bool(outcome.up_at), outcome.problem, outcome.exit, outcome.ended_in_kill) == (
        True,
        None,
        exit,
        True,
    )


def test_check_and_log(stack, tmp_path):
    with driver_for(f"docker:{stack.project}/api") as driver:
        assert " on the Docker engine at " in driver.check()
        assert driver.check().endswith("stop timeout 10 s")
        assert driver.save_log(tmp_path / "log")
    assert "stand-in listening on" in (tmp_path / "log").read_text()
    with (
        driver_for(f"docker:{stack.project}/apy") as driver,
        pytest.raises(CannotStart, match=f"it has {stack.project}/api"),
    ):
        driver.check()


def test_a_command_swaps_the_container_and_the_docker_driver_finds_the_new_one(stack):
    settings = [f"{name}={value}" for name, value in stack.env.items()]
    swap = [
        "env",
        *settings,
        "StandIn__ApiVersion=next",
        *stack.command,
        "up",
        "-d",
        "--force-recreate",
        "api",
    ]
    with (
        driver_for(f"docker:{stack.project}/api") as named,
        driver_for(f"command:{shlex.join(swap)}") as command,
    ):
        named.check()
        outcome = deploy(command, Kind.GRACEFUL, stack.url())
        assert (bool(outcome.up_at), outcome.problem) == (True, None)
        assert outcome.version_before != outcome.version_after == "next"
        assert deploy(named, Kind.FREEZE, stack.url()).up_at


@pytest.mark.parametrize(("kind", "event"), [("freeze", "pause"), ("kill", "die"), ("graceful", "kill")])
def test_after_kill_9_the_container_is_left_running(stubborn, kind, event):
    """A graceful stop's `kill` event is its stop signal: the owner dies with the stop under way."""
    url, container = stubborn.url(), stubborn.container()
    started = inspect(container)["State"]["StartedAt"]
    with (
        closing(docker.from_env()) as client,
        closing(client.events(filters={"container": container, "event": event})) as events,
        deploying_owner(url, kind, f"docker:{stubborn.project}/api", gevent=True),
    ):
        next(events)
    eventually(
        lambda: answers(url) and (inspect(container)["State"]["StartedAt"] == started) == (kind == "freeze")
    )


def test_the_image_is_not_root_and_keeps_its_data_in_a_volume(stack):
    assert stack.compose("exec", "-T", "api", "id", "-u") != "0"
    assert stack.compose("exec", "-T", "api", "ls", "/data")
    assert [(m["Type"], m["Destination"]) for m in inspect(stack.container())["Mounts"]] == [
        ("volume", "/data")
    ]


def test_the_image_has_the_pinned_versions(stack):
    installed = stack.compose("exec", "-T", "api", "pip", "freeze", "--exclude", "rooms-harness").split()
    assert any(it.startswith("locust==") for it in installed)
    assert set(installed) <= set(CONSTRAINTS.read_text().split())
