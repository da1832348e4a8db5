"""Runs on the host that deploy the Compose stack's server during live hands."""

import shlex
from datetime import datetime, timedelta

import pytest

from harness.base.version import VERSION
from harness.master.server_log import container_lines
from tests.support.cli import locustfile, run
from tests.support.docker import compose_stack, derived_image, project_image
from tests.support.docker import run as run_docker
from tests.support.reports import evidence

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]
QUICK = ("--tables", 6, "--think", "0.1s-0.2s")


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    # By default the server waits for its clients beyond Docker's stop timeout, as the platform does.
    override = tmp_path_factory.mktemp("compose") / "prompt.yml"
    override.write_text("services: {api: {environment: {Hub__ShutdownSeconds: '1'}}}")
    with compose_stack("api", overrides=[override]) as stack:
        yield stack


def deploy_once(tmp_path, stack, how, **options):
    scenario = locustfile(tmp_path, 'duration=3, deploys=[Deploy("graceful", at=0.4)]')
    return run(tmp_path, scenario, *QUICK, "--target", stack.url(), "--deploy", how, **options)


def test_every_live_hand_resumes_after_each_kind_and_the_logs_are_saved(stack, tmp_path):
    how = f"docker:{stack.project}/api"
    done = run(tmp_path, "deploy", *QUICK, "--duration", "8s", "--target", stack.url(), "--deploy", how)
    assert done.code == 0, done
    deploys = done.summary["deploys"]
    assert [(it["kind"], it["exit"]) for it in deploys] == [
        ("graceful", "exit code 0"),
        ("kill", "killed by SIGKILL"),
        ("freeze", "frozen"),
    ]
    assert all(it["hands_resumed"] == it["hands_live"] > 0 for it in deploys)
    starts = [
        (done.out / f"logs/server-{name}.log").read_text().count("stand-in listening on")
        for name in ("before-deploy-1", "before-deploy-2", "before-deploy-3", "at-end")
    ]
    assert [count - starts[0] for count in starts] == [0, 1, 2, 2]
    started = run_docker("docker", "inspect", "--format", "{{.State.StartedAt}}", stack.container())
    # The server takes a while to listen, so there is evidence from each of the seconds after its start.
    times = [datetime.fromisoformat(started) + timedelta(seconds=it) for it in range(30)]
    around = [evidence(id=str(it), time=it.isoformat()) for it in times]
    found = container_lines((done.out / "logs").glob("server-*.log"), around)
    heard = [
        it for it in found.values() if any(line.startswith("stand-in listening on") for line in it.lines)
    ]
    assert 0 < len(heard) < len(times)


def test_a_command_swaps_the_old_image_for_a_new_one(stack, tmp_path):
    patch = f"RUN sed -i 's/{VERSION}/99.0/' /opt/venv/lib/*/site-packages/harness/base/version.py"
    new = derived_image("next", project_image(), ["USER root", patch, "USER rooms"])
    swap = shlex.join([*stack.command, "up", "--detach", "--no-build", "api"])
    done = deploy_once(tmp_path, stack, f"command:{swap}", env=stack.env | {"ROOMS_IMAGE": new})
    assert done.code == 0, done
    [deploy] = done.summary["deploys"]
    assert (deploy["version_before"], deploy["version_after"]) == (f"stand-in {VERSION}", "stand-in 99.0")
    assert deploy["hands_resumed"] == deploy["hands_live"] > 0


def test_a_wrong_service_name_is_refused_with_the_right_one(stack, tmp_path):
    done = deploy_once(tmp_path, stack, f"docker:{stack.project}/apy")
    [line] = done.stderr.splitlines()
    assert done.code == 2 and f"no Compose service {stack.project}/apy; it has {stack.project}/api" in line


def test_a_missing_engine_is_refused(stack, tmp_path):
    nowhere = {"DOCKER_HOST": f"unix://{tmp_path}/none"}
    done = deploy_once(tmp_path, stack, f"docker:{stack.project}/api", env=nowhere)
    [line] = done.stderr.splitlines()
    assert done.code == 2 and "the Docker engine cannot be reached" in line


def test_a_failing_command_makes_the_run_inconclusive(stack, tmp_path):
    restart = shlex.join([*stack.command, "restart", "apy"])
    done = deploy_once(tmp_path, stack, f"command:{restart}", env=stack.env)
    assert done.code == 3, done
    ending, *_, reason = done.summary["reasons"]
    assert "cut short: a deploy command failed" in ending
    assert "did not happen: the graceful command failed (exit code 1)" in reason and "apy" in reason
