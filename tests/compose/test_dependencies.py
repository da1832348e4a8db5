"""`dependencies` through the Docker driver, with the store and real Caddy in containers of their own."""

import json
import shutil

import pytest

from tests.support.cli import free_port, run
from tests.support.docker import compose_stack, derived_image, project_image

pytestmark = [pytest.mark.docker, pytest.mark.timeout(900)]


def test_the_store_is_paused_and_killed_and_caddy_restarted_while_the_api_runs_on(tmp_path):
    if (caddy := shutil.which("caddy")) is None:
        pytest.skip("caddy is not on PATH")
    image, port = project_image(), free_port()
    helper = {"healthcheck": {"disable": True}}
    standin = ["python", "-m", "harness.standin", "--host=0.0.0.0", "--data=/data"]
    store = ["python", "-m", "harness.standin.services", "store", "--host=0.0.0.0", "--port=5432"]
    services = {
        "api": {"command": [*standin, "--store-at=postgres:5432"], "depends_on": ["postgres"]},
        "postgres": {"image": image, "command": store, **helper},
        "hub": {
            "image": derived_image("caddy", image, ["COPY caddy /bin/"], [caddy]),
            "command": ["caddy", "reverse-proxy", "--from=:8080", "--to=api:4740"],
            "ports": [f"127.0.0.1:{port}:8080"],
            **helper,
        },
    }
    (override := tmp_path / "services.yml").write_text(json.dumps({"services": services}))
    with compose_stack(*services, overrides=[override]) as stack:
        done = run(
            *(tmp_path, "dependencies", "--tables", 4, "--think", "0.05-0.1", "--duration", 3),
            f"--target=127.0.0.1:{port}",
            f"--deploy=postgres=docker:{stack.project}/postgres",
            f"--deploy=proxy=docker:{stack.project}/hub",
        )
        assert stack.compose("logs", "api").count("stand-in listening on") == 1
    assert done.code == 0, done
    deploys = done.summary["deploys"]
    assert [(it["service"], it["exit"]) for it in deploys] == [
        ("postgres", "frozen"),
        ("postgres", "killed by SIGKILL"),
        ("proxy", "exit code 0"),
    ]
    assert all(it["proof"] and it["hands_resumed"] == it["hands_live"] > 0 for it in deploys)
    assert "SIGTERM" in (done.out / "logs/proxy-at-end.log").read_text()
