"""What a proxy does to the health polls with no deploy is no proof of one."""

from contextlib import closing

import pytest

from harness.deploys.choose import choose_driver
from harness.deploys.kinds import Kind
from tests.support.deploys import PATIENCE_S, deploy, outage, steered_server

OUTAGE = outage("down", polls=4)


@pytest.fixture
def outcome_of(tmp_path, monkeypatch):
    def perform(kind, *specs, **settings):
        with closing(choose_driver(specs, stand_in=None, notify=print)) as driver:
            return deploy(driver, kind, url, **settings)

    monkeypatch.chdir(tmp_path)
    with steered_server(tmp_path) as url:
        yield perform


@pytest.mark.parametrize(
    ("service", "closes", "command", "seen"),
    [
        ("api", True, "true", False),
        ("proxy", True, "true", False),
        ("api", False, "touch reborn", False),
        ("proxy", False, "touch reborn", True),
        ("api", True, OUTAGE, True),
    ],
)
def test_a_closed_connection_proves_only_a_proxys_restart_and_only_if_it_is_the_first(
    outcome_of, tmp_path, service, closes, command, seen
):
    if closes:
        (tmp_path / "closing").touch()
    it = outcome_of(Kind.KILL, f"command:{command}", service=service, timeout_s=PATIENCE_S if seen else 1)
    assert (it.happened, it.problem is None) == (seen, seen)


@pytest.mark.parametrize(
    ("kind", "limit"),
    [(Kind.KILL, b"503 X\r\nServer: nginx\r\nContent-Type: text/html"), (Kind.FREEZE, b"429 X")],
)
def test_a_limit_on_the_polls_is_no_proof(outcome_of, tmp_path, kind, limit):
    (tmp_path / "head").write_bytes(limit)
    specs = ("command:mv head limit", "command.freeze:mv head limit", "command.thaw:rm limit")
    it = outcome_of(kind, *specs, timeout_s=2)
    assert not it.happened and "a rate limit hid" in it.problem
