import signal
from contextlib import closing

import pytest

from harness.deploys.choose import choose_driver
from harness.deploys.kinds import Kind
from harness.deploys.process import ProcessDriver
from harness.target.embedded import EmbeddedStandIn
from tests.support.deploys import deploy, owner, steered_server


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    with closing(EmbeddedStandIn([], tmp_path_factory.mktemp("stand-in") / "log")) as stand_in:
        stand_in.start()
        yield stand_in


@pytest.mark.parametrize(
    ("kind", "exit"),
    [(Kind.GRACEFUL, "exit code 0"), (Kind.KILL, "killed by SIGKILL"), (Kind.FREEZE, "frozen")],
)
def test_each_kind(stand_in, kind, exit):
    pid = stand_in.pid
    driver = choose_driver([], stand_in=stand_in, notify=print)
    outcome = deploy(driver, kind, stand_in.url)
    assert (outcome.happened, bool(outcome.up_at), outcome.problem) == (True, True, None)
    assert (outcome.exit, outcome.ended_in_kill) == (exit, kind is Kind.KILL)
    assert (outcome.stop_s is not None) == (kind is Kind.GRACEFUL)
    assert outcome.version_before == outcome.version_after is not None
    assert (stand_in.pid == pid) == (kind is Kind.FREEZE)


def test_a_stop_that_overruns_ends_in_a_kill(stand_in):
    outcome = deploy(ProcessDriver(stand_in, stop_timeout_s=0), Kind.GRACEFUL, stand_in.url)
    assert (outcome.exit, outcome.ended_in_kill) == ("killed after the 0 s stop timeout", True)


def test_a_crash_before_the_strike_is_not_taken_for_the_deploy(stand_in):
    def crash():
        stand_in.process.send_signal(signal.SIGKILL)
        stand_in.process.wait()

    outcome = deploy(ProcessDriver(stand_in), Kind.KILL, stand_in.url, before_strike=crash)
    assert not outcome.happened
    assert "had already ended" in outcome.problem


def test_killing_another_server_than_the_target_is_no_deploy(stand_in, tmp_path):
    with steered_server(tmp_path) as target:
        outcome = deploy(ProcessDriver(stand_in), Kind.KILL, target, hold_s=5)
    assert not outcome.happened
    assert stand_in.running


def test_the_log_is_saved(stand_in, tmp_path):
    assert ProcessDriver(stand_in).save_log(tmp_path / "server.log")
    assert stand_in.url in (tmp_path / "server.log").read_text()


def test_every_kind_under_gevent_leaves_no_descriptor_or_child(tmp_path):
    script = """
import psutil
from harness.target.processes import wait_until
me = psutil.Process()
def held():
    return len(me.net_connections()), len(me.open_files()), len(me.children())
before = held()
stand_in = EmbeddedStandIn([], pathlib.Path(sys.argv[1]))
stand_in.start()
driver = choose_driver([], stand_in=stand_in, notify=print)
for kind in Kind:
    outcome = perform(driver, kind, url=stand_in.url, ca_file=None, hold_s=0, timeout_s=60)
    print(outcome.exit, bool(outcome.up_at), outcome.problem)
driver.close(), stand_in.close()
print(wait_until(lambda: held() == before, 10))
"""
    with owner(script, tmp_path / "log", gevent=True) as process:
        lines = process.stdout.read().splitlines()
    assert lines == ["exit code 0 True None", "killed by SIGKILL True None", "frozen True None", "True"]
