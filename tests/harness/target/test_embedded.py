import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import psutil
import pytest

from harness.base.errors import CannotStart
from harness.target.embedded import EmbeddedStandIn, reserve_port
from harness.target.link import Link
from harness.target.probe import probe
from harness.target.processes import identify, kill_group
from tests.support.deploys import eventually, has_ended, owner


def test_starts_with_its_settings_and_leaves_nothing(tmp_path):
    before = set(psutil.Process().children())
    with closing(EmbeddedStandIn([], tmp_path / "log", {"StandIn__ApiVersion": "7.1"})) as stand_in:
        stand_in.start()
        info = probe(stand_in.url, None)
        assert (info.api_version, info.stand_in["defect"]) == ("7.1", None)
        with closing(Link(stand_in.metrics_url, None)) as link:
            assert b"tohe_rooms_open" in link.get("", 30).body
        assert any(stand_in.data.iterdir())
        stand_in.process.send_signal(signal.SIGSTOP)
    assert set(psutil.Process().children()) <= before
    assert not stand_in.data.exists()
    with pytest.raises(CannotStart, match="ending"):
        stand_in.start()


def test_a_failed_start_quotes_the_stand_in(tmp_path):
    with (
        closing(EmbeddedStandIn(["--no-such-flag"], tmp_path / "log")) as stand_in,
        pytest.raises(CannotStart, match=r"did not start: .*--no-such-flag"),
    ):
        stand_in.start()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hold a port that a server shares")
def test_a_reserved_port_refuses_clients_and_admits_only_a_server():
    with ExitStack() as held, socket.socket() as client:
        address = ("127.0.0.1", reserve_port(held))
        with pytest.raises(OSError, match="in use"):
            client.bind(address)
        with pytest.raises(ConnectionRefusedError):
            client.connect(address)
        with socket.create_server(address), socket.create_connection(address) as connection:
            assert connection.getpeername() == address


@pytest.mark.parametrize(
    ("gevent", "then"),
    [
        pytest.param(False, "", id="plain"),
        pytest.param(True, "", id="gevent"),
        pytest.param(False, "if not os.fork(): sys.stdin.read(); os._exit(0)", id="a fork holds the pipe"),
    ],
)
def test_after_kill_9_a_frozen_stand_in_is_ended_and_its_folder_removed(tmp_path, gevent, then):
    script = f"""
stand_in = EmbeddedStandIn([], pathlib.Path(sys.argv[1]))
stand_in.start()
{then}
print(stand_in.pid, stand_in.data)
time.sleep(600)
"""
    with owner(script, tmp_path / "log", gevent=gevent) as process:
        pid, folder = process.stdout.readline().strip().split(" ", 1)
        children, server = psutil.Process(process.pid).children(), psutil.Process(int(pid))
        server.suspend()
        process.kill()
        eventually(lambda: has_ended(server) and not Path(folder).exists())
    eventually(lambda: all(map(has_ended, children)))


def test_a_later_owner_of_the_same_id_is_left_alone():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as bystander:
        pid, began = identify(bystander.pid)
        kill_group((pid, began - 1))
        assert bystander.poll() is None
        kill_group((pid, began))
        assert bystander.wait() == -signal.SIGKILL
