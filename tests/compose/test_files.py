"""What Compose makes of our files, and what actionlint makes of the manual's workflow. Nothing is started."""

import json
import re

import pytest

from tests.support.docker import ROOT, compose_command, run
from tests.support.prometheus import program

OURS = ROOT / "docker-compose.dev.yml"
OVERRIDES = [ROOT / f"dashboards/{name}.override.yml" for name in ("platform", "production")]


def services_of(*files, **env):
    flags = [part for file in files for part in ("-f", file)]
    return json.loads(run(*compose_command(), *flags, "config", "--format", "json", env=env))["services"]


def ports_taken(services):
    """Most services share the host's network, so their ports are in their commands and variables."""
    published = [port["published"] for it in services.values() for port in it.get("ports", [])]
    settings = json.dumps([(it.get("command"), it.get("environment")) for it in services.values()])
    return {int(port) for port in (*published, *re.findall(r"\b\d{4,5}\b", settings))}


@pytest.mark.docker
def test_alone_the_stack_keeps_its_addresses():
    assert ports_taken(services_of(OURS, ROOMS_TARGET="")) == {4750, 4751, 4752, 4753, 9465, 9646, 9647}


@pytest.mark.docker
def test_beside_the_platform_it_takes_none_of_47xx():
    taken = ports_taken(services_of(OURS, ROOMS_TARGET="platform"))
    assert taken == {14750, 14751, 14752, 14753, 9464, 9465, 9646, 9647}
    assert 3000 in ports_taken(services_of(OURS, ROOMS_TARGET="platform", ROOMS_GRAFANA_PORT="3000"))


@pytest.fixture
def platform(tmp_path):
    (file := tmp_path / "platform.yml").write_text(
        "{name: platform, services: {api: {image: platform, environment: {Kept: it}}}}"
    )
    return file


@pytest.mark.docker
def test_every_port_is_published_on_loopback_only(platform):
    for services in (services_of(OURS), services_of(platform, *OVERRIDES)):
        assert {port["host_ip"] for it in services.values() for port in it.get("ports", [])} == {"127.0.0.1"}


@pytest.mark.docker
def test_the_overrides_add_up_to_raised_rates_and_productions_limits(platform):
    api = services_of(platform, *OVERRIDES)["api"]
    assert int(api["mem_limit"]) == int(api["memswap_limit"]) == 512 * 2**20
    assert "Maximum Pool Size=10" in api["environment"]["ConnectionStrings__Database"].split(";")
    assert {"Kept", "Identity__DeviceRequestsPerMinute"} <= set(api["environment"])


def test_actionlint_passes_the_workflow(tmp_path):
    [workflow] = re.findall(
        r"^```yaml\n(.*?)^```$", (ROOT / "docs/ci.md").read_text(), re.DOTALL | re.MULTILINE
    )
    (file := tmp_path / "rooms.yml").write_text(workflow)
    assert run(program("actionlint"), file) == ""
    named = re.findall(r"\.rooms-harness/([\w./]+)", workflow)
    assert named and all((ROOT / path).exists() for path in named)
