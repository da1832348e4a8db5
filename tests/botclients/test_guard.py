"""The resolver is injected and the guard opens no connection, so nothing is sent anywhere."""

import socket

import pytest

from botclients.errors import CannotStart
from botclients.guard import Machine, require_local

NAMES = {
    "api": ["172.18.0.2", "fd00::2"],
    "laptop": ["127.0.1.1"],
    "mixed": ["172.18.0.2", "203.0.113.9"],
    "linklocal": ["169.254.7.7"],
}


def machine(in_container, looked_up):
    def resolve(name):
        looked_up.append(name)
        if name not in NAMES:
            raise socket.gaierror
        return NAMES[name]

    return Machine(resolve, lambda: ["192.168.1.5", "fe80::5%eth0"], lambda: in_container)


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "LOCALHOST.", "play.localhost", "host.docker.internal", "laptop"),
        *("127.0.0.1", "127.9.9.9", "0.0.0.0", "[::1]", "[::ffff:127.0.0.1]", "192.168.1.5", "[fe80::5]"),
    ],
)
def test_this_machine_is_allowed(host):
    assert require_local(f"http://{host}:4720", False, machine(False, [])) is None


@pytest.mark.parametrize("in_container", [False, True])
@pytest.mark.parametrize(
    "host",
    [
        *("play.example.com", "localhost.example.com", "127.0.0.1.example.com", "notlocalhost.test", "api."),
        *("192.168.1.6", "10.0.0.1", "203.0.113.9", "[2001:db8::1]", "[::ffff:203.0.113.9]"),
        *("3232235782", "0xc0a80106", "example.com#.localhost", "example.com/.localhost"),
    ],
)
def test_other_hosts_are_refused_without_a_look_up(host, in_container):
    looked_up = []
    with pytest.raises(CannotStart, match="--allow-remote"):
        require_local(f"http://{host}", False, machine(in_container, looked_up))
    assert looked_up == []


def test_a_compose_service_is_allowed_only_from_a_container():
    require_local("http://api:4740", False, machine(True, []))
    with pytest.raises(CannotStart, match="--allow-remote"):
        require_local("http://api:4740", False, machine(False, []))


@pytest.mark.parametrize("host", ["mixed", "linklocal", "unknown"])
def test_a_label_must_resolve_to_private_addresses_only(host):
    with pytest.raises(CannotStart, match="--allow-remote"):
        require_local(f"http://{host}", False, machine(True, []))


@pytest.mark.parametrize(
    "target", ["4820", "localhost:4820", "ws://[::1]:04820/api/", "192.168.1.5:4820", "tohe-uat-hub-1:8080"]
)
def test_uat_is_refused_though_it_is_on_this_machine(target):
    looked_up = []
    with pytest.raises(CannotStart, match=r"the platform's UAT.*--allow-remote"):
        require_local(target, False, machine(True, looked_up))
    assert looked_up == []


@pytest.mark.parametrize("target", ["https://play.example.com", "localhost:4820"])
def test_allow_remote_lifts_the_guard(target):
    looked_up = []
    require_local(target, True, machine(False, looked_up))
    assert looked_up == []
