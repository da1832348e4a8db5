"""A run that cannot start says why in one line, exits 2, and leaves no folder."""

import resource
import socket
import subprocess

import pytest

from tests.support.cli import CLI, free_port, rooms_harness, run


def assert_refused(done, cause):
    assert (done.code, done.stdout) == (2, ""), done
    assert cause in done.stderr, done
    assert len(done.stderr.splitlines()) == 1, done


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["rnu"], "did you mean run"),
        (["run", "stedy"], "did you mean steady"),
        (["run", "--tabels", "3"], "did you mean --tables"),
        (["run", "missing.py"], "no locustfile"),
        (["run", "--target", ""], "--target"),
        (["run", "--tables", "0"], "--tables"),
        (["run", "--threshold", "act.p99"], "in quotes"),
        (["run", "--defect", "redeel"], "did you mean redeal"),
        (["run", "--target", "https://cards.example"], "--allow-remote"),
        (["run", "release"], "--stand-in"),
        (["run", "deploy", "--target", "localhost:1"], "--deploy docker:"),
        (["audit", "missing.json"], "missing.json"),
    ],
)
def test_wrong_input(tmp_path, arguments, cause):
    assert_refused(rooms_harness(*arguments, cwd=tmp_path), cause)
    assert not list(tmp_path.glob("runs/*"))


def test_a_target_that_is_down(tmp_path):
    done = run(tmp_path, "--target", f"127.0.0.1:{free_port()}")
    assert_refused(done, "127.0.0.1")
    assert not done.out.exists()


def test_a_target_that_never_answers(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        assert_refused(run(tmp_path, "--target", f"127.0.0.1:{mute.getsockname()[1]}"), "answer")


def test_a_locustfile_that_does_not_load(tmp_path):
    (tmp_path / "mine.py").write_text("import nothing_of_the_kind\n")
    assert_refused(run(tmp_path, "mine.py"), "nothing_of_the_kind")


def test_a_folder_that_holds_a_run_is_left_alone(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "summary.json").write_text("earlier")
    assert_refused(run(tmp_path), "already holds a run")
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["earlier"]


def test_a_run_too_large_for_the_open_file_limit_is_refused_with_the_remedy(tmp_path):
    done = subprocess.run(
        [*CLI, "run", "steady", "--tables", "500"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=120,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (512, 512)),
    )
    assert (done.returncode, "ulimit -n" in done.stderr) == (2, True), done.stderr
