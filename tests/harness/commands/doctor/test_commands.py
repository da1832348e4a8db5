import resource
import signal
import socket
import subprocess

import pytest

from harness.commands import main
from harness.commands.doctor import Outcome, Status
from tests.support.cli import CLI
from tests.support.proxy import metric
from tests.support.standin import running_standin


@pytest.fixture(scope="module")
def standin(tmp_path_factory):
    with running_standin(tmp_path_factory.mktemp("doctor")) as server:
        yield server


def test_doctor_reuses_its_profiles_until_cleanup_deletes_them(standin, capsys):
    target = ["--target", standin.url]
    assert [main(["doctor", *target]), main(["doctor", *target])] == [0, 0]
    assert "0 new, 2 from the cache" in capsys.readouterr().out
    assert metric(standin, "tohe_rooms_open") == 0
    assert main(["cleanup", *target]) == 0
    assert "profiles deleted: 2" in capsys.readouterr().out
    assert main(["doctor", *target]) == 0
    assert "2 new, 0 from the cache" in capsys.readouterr().out


def test_a_deploy_is_checked_and_never_carried_out(standin, tmp_path, capsys):
    doctor = ["doctor", "--target", standin.url, "--deploy"]
    assert main([*doctor, f"command:touch {tmp_path}/deployed"]) == 0
    assert not (tmp_path / "deployed").exists()
    assert main([*doctor, "command:if then"]) == 1
    assert "Not ready: see deploy" in capsys.readouterr().out


def test_too_many_tables_for_the_file_limit_is_exit_2_with_its_remedy(standin):
    done = subprocess.run(
        [*CLI, "doctor", "--target", standin.url, "--tables", "500"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 2
    assert "ulimit -n" in done.stdout


def test_a_fault_after_ctrl_z_is_not_held_against_the_server(monkeypatch, capsys):
    async def suspended(*_):
        signal.raise_signal(signal.SIGCONT)
        return [Outcome("hand", Status.FAULT, "it was not done in time")]

    monkeypatch.setattr("harness.commands.doctor.command.examine", suspended)
    assert main(["doctor", "--target", "localhost:1"]) == 3
    assert "suspended" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["doctor", "cleanup"])
def test_no_target_a_remote_one_and_a_dead_one_are_exit_2(command, capsys, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        assert main([command, "--target", f"127.0.0.1:{not_listening.getsockname()[1]}"]) == 2
    assert "nothing is listening" in capsys.readouterr().err
    assert main([command]) == 2
    assert "needs --target" in capsys.readouterr().err
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("the name was looked up"))
    assert main([command, "--target", "rooms.invalid"]) == 2
    assert "--allow-remote" in capsys.readouterr().err


def test_a_cache_that_cannot_be_used_stops_cleanup_but_not_doctor(standin, tmp_path, capsys):
    (tmp_path / "cache").touch()
    assert main(["cleanup", "--target", standin.url]) == 2
    assert "identity cache cannot be used" in capsys.readouterr().err
    assert main(["doctor", "--target", standin.url]) == 0
    assert "identity cache cannot be used" in capsys.readouterr().out
