"""The dev stack as near as we can build it: the real limits and proof of work, behind Caddy with TLS."""

import shlex
import threading
from contextlib import contextmanager

import pytest

from tests.support.cli import rooms_harness, run
from tests.support.proxy import metric, running_caddy
from tests.support.standin import running_standin

SIGNALS = {"graceful": "TERM", "kill": "KILL", "freeze": "STOP", "thaw": "CONT"}


@contextmanager
def supervised(standin, pid_file):
    """Starts the stand-in again whenever it ends, and yields the flags that deploy it by signals."""
    done = threading.Event()

    def supervise():
        while not done.wait(0.05):
            if standin.process.poll() is not None:
                standin.restart()
                pid_file.write_text(str(standin.process.pid))

    pid_file.write_text(str(standin.process.pid))
    supervisor = threading.Thread(target=supervise)
    supervisor.start()
    try:
        pid = f"$(cat {shlex.quote(str(pid_file))})"
        yield [f"--deploy=command.{kind}:kill -{signal} {pid}" for kind, signal in SIGNALS.items()]
    finally:
        done.set()
        supervisor.join()


@pytest.mark.slow
def test_doctor_smoke_and_deploy_pass_and_profiles_are_made_once(tmp_path):
    with (
        running_standin(tmp_path, "--platform-limits", "--proof-of-work", "--short-timers") as standin,
        running_caddy(tmp_path / "caddy", standin.url) as proxy,
        supervised(standin, tmp_path / "pid") as deploy_flags,
    ):
        untrusted = rooms_harness("doctor", "--target", proxy.url, cwd=tmp_path)
        assert untrusted.code == 2 and "--ca-file" in untrusted.stderr, untrusted

        # Ten challenges a minute are enough for two tables.
        target = ["--target", proxy.url, "--ca-file", proxy.ca_file, "--tables", 2]
        doctor = rooms_harness("doctor", *target, *deploy_flags, cwd=tmp_path)
        assert doctor.code == 0 and "proof of work on" in doctor.stdout, doctor

        smoke = run(tmp_path, "smoke", *target, "--hands", 4, out="smoke")
        assert smoke.code == 0, smoke
        assert metric(standin, "standin_profiles_created_total") == 8

        pace = ["--duration", "10s", "--think", "50ms-150ms"]
        deploy = run(tmp_path, "deploy", *target, *pace, *deploy_flags, out="deploy")
        assert deploy.code == 0, deploy
        assert [it["kind"] for it in deploy.summary["deploys"] if it["happened"]] == [*SIGNALS][:3]
        generator = deploy.summary["generator"]
        assert (generator["profiles_made"], generator["profiles_reused"]) == (0, 8)

        cleanup = rooms_harness("cleanup", *target[:4], cwd=tmp_path)
        assert cleanup.code == 0 and "profiles deleted: 8" in cleanup.stdout, cleanup
