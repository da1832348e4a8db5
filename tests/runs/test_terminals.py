"""A real run's fate does not depend on its terminal, and this machine's limits are never a crash."""

import json
import os
import pty
import resource
import signal
import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.cli import CLI, Running, free_port, locustfile, running, wait_for

pytestmark = pytest.mark.slow
STEADY = ("steady", "--tables", 2, "--think", "0.02")


@contextmanager
def started(tmp_path, shell, *arguments, **how):
    """`shell` runs the command as "$@"."""
    line = ["bash", "-c", shell, "bash", *CLI, *map(str, arguments)]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    with subprocess.Popen(line, cwd=tmp_path, text=True, start_new_session=True, **how) as process:
        try:
            yield Running(process, tmp_path / "out")
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("shell", "flags", "code"),
    [
        ('set -o pipefail; "$@" <&- 2>&- | head -1', (), 0),
        ('exec "$@" >/dev/full', ("--defect", "wrong-score"), 1),
        ('PYTHONIOENCODING=iso-8859-1 exec "$@"', ("--defect", "wrong-score"), 1),
    ],
    ids=["head", "full disk", "latin-1"],
)
def test_a_run_has_its_verdict_whatever_becomes_of_its_output(tmp_path, shell, flags, code):
    with started(tmp_path, shell, "run", "--hands", 4, "--out", "out", *flags) as cli:
        done = cli.finish()
    assert (done.code, done.summary["exit_code"], done.summary["complete"]) == (code, code, True), done
    assert "Traceback" not in done.stderr
    assert "iso-8859-1" not in shell or "FAIL: smoke" in done.stdout


def test_a_run_plays_on_through_ignored_signals_a_hung_up_terminal_and_ctrl_z(tmp_path):
    terminal, its_end = pty.openpty()
    shell, flags = "trap '' HUP INT; exec \"$@\"", (*STEADY, "--out", "out", "--duration", "1h")
    with started(tmp_path, shell, "run", *flags, stdout=its_end, stderr=its_end) as cli:
        os.close(its_end)
        cli.await_play()
        os.close(terminal)
        for numbers in ((signal.SIGHUP, signal.SIGINT, signal.SIGSTOP), (signal.SIGCONT,)):
            ticks = len(cli.ticks())
            for number in numbers:
                cli.process.send_signal(number)
            wait_for(lambda: len(cli.ticks()) >= ticks + 2)  # noqa: B023
            assert not (cli.out / "summary.json").exists()
        cli.process.terminate()
        done = cli.finish()
    assert (done.code, done.summary["complete"], done.summary["violations"]) == (3, True, {}), done


def test_sigquit_ends_the_command_at_once_and_the_results_are_still_written(tmp_path):
    with started(tmp_path, 'ulimit -c 0; exec "$@"', "run", *STEADY, "--out", "out") as cli:
        cli.await_play()
        family = cli.family()
        cli.process.send_signal(signal.SIGQUIT)
        assert cli.finish().code == -signal.SIGQUIT
    wait_for(lambda: (cli.out / "report.html").exists())
    assert json.loads((cli.out / "summary.json").read_text())["verdict"] == "inconclusive"
    wait_for(lambda: not any(map(_is_alive, family)))


def _is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_worker_that_is_interrupted_before_it_has_a_master_does_not_blame_the_server(tmp_path):
    with started(tmp_path, 'exec "$@" 2>/dev/full', "worker", "--master-port", free_port()) as cli:
        wait_for(lambda: len(cli.family()) == 2)
        family = cli.family()
        os.killpg(cli.process.pid, signal.SIGINT)
        assert cli.finish().code == 3
    wait_for(lambda: not any(map(_is_alive, family)))


@pytest.mark.parametrize("module", ["harness.engine", "harness.standin"])
def test_running_out_of_descriptors_in_play_is_inconclusive(tmp_path, module):
    scenario = locustfile(tmp_path, "tables=3, duration=3600, think=(0.005, 0.01), stay=(1, 1)")
    with running(tmp_path, scenario) as cli:
        cli.await_play()
        member = next(process for process in cli.family() if module in process.cmdline())
        member.rlimit(resource.RLIMIT_NOFILE, (3, 3))
        if module == "harness.engine":  # It plays on with the sockets that it has.
            ticks = len(cli.ticks())
            wait_for(lambda: len(cli.ticks()) >= ticks + 3 or cli.process.poll() is not None)
            cli.process.terminate()
        done = cli.finish()
    assert (done.code, done.summary["violations"]) == (3, {}), done
    assert "generator" in {reason["ground"] for reason in done.summary["typed_reasons"]}, done


def test_explore_without_descriptors_names_the_limit(tmp_path):
    with started(tmp_path, 'exec "$@"', "explore", "--out", "out") as cli:
        assert any("Exploring" in line for line in cli.process.stdout)
        command = psutil.Process(cli.process.pid)
        # Python itself prints a traceback if the limit strikes while it makes the event loop.
        wait_for(lambda: len(command.net_connections()) > 2)
        command.rlimit(resource.RLIMIT_NOFILE, (3, 3))
        done = cli.finish()
    assert done.code in (2, 3) and "Traceback" not in done.stderr, done


def test_a_search_does_not_blame_its_own_stand_in_for_this_machines_limit(tmp_path):
    flags = ("--start", 2, "--most", 2, "--settle", "2s", "--hold", "1h", "--think", "0.02", "--out", "out")
    with started(tmp_path, 'exec "$@"', "capacity", *flags) as cli:
        assert any("aiming for" in line for line in cli.process.stdout)
        stand_in = next(process for process in cli.family() if "harness.standin" in process.cmdline())
        stand_in.rlimit(resource.RLIMIT_FSIZE, (1, 1))
        done = cli.finish()
    (step,) = json.loads((cli.out / "capacity.json").read_text())["steps"]
    assert (done.code, step["outcome"]) == (3, "unknown") and "disk" in step["reasons"][0], done
