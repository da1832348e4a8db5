"""Refusals are shown with every look-up and connection forbidden. The only engine reached is a mock."""

import hashlib
import json
import socket
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from botclients.guard import Machine
from harness.base.errors import CannotStart
from harness.commands import main
from harness.config.settings import read_settings
from harness.deploys.choose import choose_driver
from harness.deploys.docker_engine import selected_engine
from harness.deploys.guard import guard_engine
from harness.master.server import check_intent
from harness.scenario import Deploy, Scenario

FAR = "tcp://engine.invalid:2376"
NOT_HERE = r"not on this machine.*--allow-remote"
UAT = r"the platform's UAT.*--allow-remote"


class Selection:
    """Docker's variables and a config folder of the test's own."""

    def __init__(self, folder, monkeypatch):
        self._folder, self.variable = folder, monkeypatch.setenv
        for name in ("HOST", "CONTEXT", "TLS_VERIFY", "CERT_PATH"):
            monkeypatch.delenv(f"DOCKER_{name}", raising=False)
        self.variable("DOCKER_CONFIG", str(folder))
        self.use(self.context("near", f"unix://{folder}/none"))
        self.context("far", FAR)

    def meta(self, name):
        return self._folder / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"

    def context(self, name, address):
        self.meta(name).parent.mkdir(parents=True)
        self.meta(name).write_text(
            json.dumps({"Name": name, "Metadata": {}, "Endpoints": {"docker": {"Host": address}}})
        )
        return name

    def use(self, name):
        (self._folder / "config.json").write_text(json.dumps({"currentContext": name}))


WAYS = {
    "from DOCKER_HOST": lambda it, address: it.variable("DOCKER_HOST", address),
    "context it, from DOCKER_CONTEXT": lambda it, address: it.variable(
        "DOCKER_CONTEXT", it.context("it", address)
    ),
    "context it, the current one": lambda it, address: it.use(it.context("it", address)),
}


@pytest.fixture(autouse=True)
def selection(tmp_path, monkeypatch):
    return Selection(tmp_path, monkeypatch)


@pytest.fixture
def offline(monkeypatch):
    def forbidden(*arguments, **_):
        pytest.fail(f"the network was used: {arguments}")

    monkeypatch.setattr(socket, "getaddrinfo", forbidden)
    monkeypatch.setattr(socket.socket, "connect", forbidden)
    monkeypatch.setattr(socket.socket, "connect_ex", forbidden)


@pytest.fixture
def mock_engine(monkeypatch):
    """Yields the address of an engine on loopback, which runs `tohe/api`."""
    labels = {"com.docker.compose.project": "tohe", "com.docker.compose.service": "api"}
    api = {"Id": "1", "Name": "/tohe-api-1", "State": {"Status": "running"}, "Config": {}, "HostConfig": {}}
    answers = {
        "/version": {"ApiVersion": "1.45"},
        "/v1.45/containers/json": [{"Id": "1", "Labels": labels}],
        "/v1.45/containers/1/json": api,
    }

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(answers[self.path.partition("?")[0]]).encode())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"tcp://127.0.0.1:{server.server_port}"
        server.shutdown()


def chosen(spec, allow_remote=False):
    return choose_driver([spec], stand_in=None, notify=pytest.fail, allow_remote=allow_remote)


def assert_needs_the_flag(spec, cause):
    with pytest.raises(CannotStart, match=cause):
        chosen(spec)
    assert chosen(spec, allow_remote=True).kinds


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("spec", ["docker:tohe/api", "command:docker compose restart api"])
def test_another_machines_engine_is_refused_however_it_is_selected(offline, selection, way, spec):
    WAYS[way](selection, FAR)
    assert_needs_the_flag(spec, rf"the Docker engine at {FAR} \({way}\) is {NOT_HERE}")


@pytest.mark.parametrize("way", WAYS)
def test_the_engine_that_is_named_is_the_one_used_even_if_the_context_changes(selection, mock_engine, way):
    WAYS[way](selection, mock_engine)
    with closing(chosen("docker:tohe/api")) as driver:
        selection.use("near")
        said = driver.check()
    assert said == f"container tohe-api-1 on the Docker engine at {mock_engine} ({way}), stop timeout 10 s"


def test_docker_host_comes_before_docker_context_and_that_before_the_current_one(offline, selection):
    selection.use("far")
    assert selected_engine({"DOCKER_HOST": "", "DOCKER_CONTEXT": ""}).address == FAR
    assert selected_engine({"DOCKER_CONTEXT": "near"}).address.startswith("unix://")
    assert selected_engine({"DOCKER_HOST": FAR, "DOCKER_CONTEXT": "near"}).address == FAR


def guard_address(address):
    def resolve(name):
        raise socket.gaierror

    guard_engine(
        selected_engine({"DOCKER_HOST": address}), Machine(resolve, lambda: ["192.0.2.5"], lambda: False)
    )


@pytest.mark.parametrize(
    "address",
    [
        *("unix:///run/user/1/docker.sock", "npipe:////./pipe/docker_engine", "tcp://localhost:2375"),
        *("127.0.0.1:2375", "tcp://:2375", "tcp://[::1]:2375", "tcp://192.0.2.5:2376", "ssh://me@localhost"),
    ],
)
def test_addresses_on_this_machine(offline, address):
    assert guard_address(address) is None


@pytest.mark.parametrize(
    "address",
    [
        *("ssh://me@engine.invalid", "ssh://alias", "192.0.2.6:2375", "https://[2001:db8::1]:2376"),
        *("tcp://localhost:secret@engine.invalid:2375", "npipe:////other/pipe/docker_engine", "tcp://["),
    ],
)
def test_addresses_elsewhere(offline, address):
    with pytest.raises(CannotStart, match=NOT_HERE) as refusal:
        guard_address(address)
    assert "secret" not in str(refusal.value)


def test_a_missing_or_damaged_context_does_not_become_the_default_engine(offline, selection):
    selection.use("gone")
    with pytest.raises(CannotStart, match="context gone, the current one, names no engine"):
        chosen("docker:tohe/api", allow_remote=True)
    selection.use("near")
    selection.meta("near").write_text("{")
    with pytest.raises(CannotStart, match="cannot be read"):
        chosen("docker:tohe/api")


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("docker:tohe-uat/api", UAT),
        ("docker: TOHE-UAT / postgres", UAT),
        ("command:docker compose -p tohe-uat restart api", UAT),
        ("command.kill:docker restart tohe-uat-api-1", UAT),
        ("command:docker compose -f compose.uat.yaml restart api", UAT),
        ("command:./deploy/uat/deploy.sh main", UAT),
        ("command:cd deploy/uat && ./deploy.sh", UAT),
        (f"command:DOCKER_HOST='{FAR}' docker restart api", NOT_HERE),
        ("command:export DOCKER_CONTEXT=far; docker-compose restart api", NOT_HERE),
        (f"command:/usr/bin/docker --tlsverify --tlscacert ca.pem -H {FAR} restart api", NOT_HERE),
        ("command:sh -c 'docker --context=far compose restart api'", NOT_HERE),
    ],
)
def test_what_a_driver_names_is_guarded(offline, spec, cause):
    assert_needs_the_flag(spec, cause)


def test_the_variables_that_a_command_inherits_are_guarded(offline, selection):
    selection.variable("PROJECT", "tohe-uat")
    assert_needs_the_flag("command:docker compose -p $PROJECT restart api", UAT)
    selection.variable("COMPOSE_PROJECT_NAME", "tohe-uat")
    assert_needs_the_flag("command:docker compose restart api", UAT)


def test_a_command_is_not_refused_for_what_it_does_not_use(offline, selection):
    assert chosen("command:docker compose exec api sh -c 'kill 1'").kinds
    selection.use("far")
    assert chosen("command:kubectl --context kind rollout restart deploy/api -f docker-notes.yml").kinds


@pytest.mark.parametrize(
    "arguments",
    [
        ["doctor", "--target", "localhost:4820"],
        ["cleanup", "--target", "localhost:4820"],
        ["capacity", "--target", "localhost:4820"],
        ["doctor", "--target", "localhost:4720", "--deploy", "docker:tohe-uat/api"],
        ["doctor", "--target", "localhost:4720", "--deploy", "command:docker -c far restart api"],
    ],
    ids=" ".join,
)
def test_the_commands_refuse_before_they_send_anything(offline, arguments, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) == 2
    assert "add --allow-remote" in capsys.readouterr().err


@pytest.mark.parametrize(
    "flags",
    [
        {"target": "localhost:4820", "deploy": ["manual"]},
        {"target": "localhost:4720", "deploy": ["docker:tohe-uat/api"]},
        {"target": "localhost:4720", "deploy": ["command:docker -c far restart api"]},
    ],
)
def test_a_run_refuses_before_it_sends_anything(offline, flags):
    scenario = Scenario(name="one", duration=5, deploys=[Deploy("kill", at=0.5)])
    with pytest.raises(CannotStart, match="add --allow-remote"):
        check_intent(scenario, read_settings(flags))
    check_intent(scenario, read_settings(flags | {"allow-remote": True}))
