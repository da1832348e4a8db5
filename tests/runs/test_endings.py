"""However a run ends, no process of ours stays, and what was written can be read."""

import signal
import urllib.request

import psutil
import pytest

from tests.support.cli import rooms_harness, run, running, wait_for
from tests.support.standin import running_standin


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def member(cli, word):
    return next(process for process in cli.family() if word in process.cmdline())


def interrupt_twice(cli):
    # A frozen engine cannot finish, so only the second signal can end the run quickly.
    engine = member(cli, "harness.engine")
    engine.suspend()
    try:
        cli.process.send_signal(signal.SIGINT)
        cli.process.terminate()  # two of one signal could merge on the way
        cli.process.wait(60)
    finally:
        engine.resume()


ENDINGS = {
    "sigterm": (lambda cli: cli.process.terminate(), 3),
    "two signals": (interrupt_twice, 3),
    "kill the cli": (lambda cli: cli.process.kill(), -signal.SIGKILL),
    "kill locust": (lambda cli: member(cli, "harness.bridge.run_locust").kill(), 3),
    "kill the engine": (lambda cli: member(cli, "harness.engine").kill(), 3),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_is_left_and_the_report_can_be_built(tmp_path, ending):
    end, code = ENDINGS[ending]
    with running(tmp_path, "steady", "--tables", 2, "--think", "0.05") as cli:
        cli.await_play()
        family = cli.family()
        end(cli)
        done = cli.finish()
    assert done.code == code, done
    wait_for(lambda: all(map(is_gone, family)))
    assert done.summary["verdict"] == "inconclusive"
    assert done.summary["actions"]["accepted"] > 0
    (done.out / "report.html").unlink()
    rooms_harness("report", done.out, cwd=tmp_path)
    assert (done.out / "report.html").exists()


@pytest.mark.slow
def test_a_lost_worker_makes_the_run_inconclusive(tmp_path):
    with running(tmp_path, "steady", "--tables", 2, "--think", "0.05", "--processes", 2) as cli:
        cli.await_play()
        family = cli.family()
        member(cli, "harness.engine").parent().kill()
        done = cli.finish()
    assert done.code == 3, done
    assert "worker" in done.summary["reasons"][0]
    wait_for(lambda: all(map(is_gone, family)))


def test_a_full_disk_ends_the_run_without_a_pass_and_keeps_what_was_written(tmp_path):
    with running(tmp_path, "steady", "--tables", 2, "--think", "0.05") as cli:
        cli.await_play()
        timeline = cli.out / "timeline.jsonl"
        # From here every write to the timeline fails as on a full disk.
        (cli.out / "full").symlink_to("/dev/full")
        (cli.out / "full").replace(timeline)
        done = cli.finish()
    assert done.code == 3, done
    assert "No space left on device" in done.stdout
    assert done.summary["actions"]["accepted"] > 0


@pytest.mark.slow
def test_failing_fast_ends_a_run_of_two_workers_with_its_rooms_left_and_its_findings_stored(tmp_path):
    with running_standin(tmp_path, "--defect", "wrong-score") as standin:
        flags = ("--tables", 4, "--think", "0.02", "--duration", "1h", "--processes", 2, "--fail-fast")
        done = run(tmp_path, "steady", "--target", standin.url, *flags)
        with urllib.request.urlopen(standin.metrics_url, timeout=30) as answer:
            assert b"\ntohe_rooms_open 0.0" in answer.read()
    assert done.code == 1, done
    broke, stopped = done.summary["reasons"]
    assert "check series-score broke" in broke and "stopped early" in stopped
    judged = rooms_harness("judge", done.out / done.summary["evidence"][0]["file"], cwd=tmp_path)
    assert (judged.code, "series-score" in judged.stdout) == (1, True), judged
