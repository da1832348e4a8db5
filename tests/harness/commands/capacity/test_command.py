import json
import resource
import signal
import subprocess

import pytest

from harness.commands import main
from harness.commands.capacity import Capacity, Search, Step, StepOutcome, write_capacity
from harness.formats.folder import RunFolder
from tests.support.cli import CLI, rooms_harness, wait_for
from tests.support.standin import running_standin

# No machine is so busy that this threshold breaks.
QUICK = ["--settle", "3s", "--hold", "2s", "--think", "40ms", "--threshold", "act.max<20s", "--out", "out"]


def stored(tmp_path):
    return json.loads((tmp_path / "out" / "capacity.json").read_text())


@pytest.mark.slow
def test_ctrl_c_keeps_the_steps_so_far_which_share_one_stand_in(tmp_path):
    command = [*CLI, "capacity", "--start", "1", "--most", "4", *QUICK]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as search:
        try:
            second = tmp_path / "out" / "step-02-2-tables"
            wait_for(lambda: (second / "checkpoint.json").exists() or search.poll() is not None)
            search.send_signal(signal.SIGINT)
            said = search.communicate(timeout=100)[0]
        finally:
            search.kill()
    assert search.returncode == 3 and "At least 1 table held" in said, said
    found = stored(tmp_path)
    assert (found["format"], [step["outcome"] for step in found["steps"]]) == (1, ["held", "unknown"])
    first = found["steps"][0]
    assert first["act_ms"]["count"] > 0 and first["server"]["memory_mb"]["max"] > 10
    assert (found["answer"]["players"], found["settings"]["think"]) == (4, [0.04, 0.04])
    assert "<svg" in (tmp_path / "out" / "capacity.html").read_text()
    summary = RunFolder(second).read_summary()
    assert (summary.target, summary.generator.profiles_reused) == (found["target"], 4)
    assert not (tmp_path / "cache").exists()


@pytest.mark.slow
def test_a_wrong_server_is_exit_1_and_no_capacity(tmp_path):
    with running_standin(tmp_path, "--defect", "wrong-score") as server:
        done = rooms_harness("capacity", "--target", server.url, "--start", 1, *QUICK, cwd=tmp_path)
    assert done.code == 1 and "series-score" in done.stdout, done
    assert stored(tmp_path)["answer"]["tables"] is None


@pytest.mark.slow
def test_the_open_file_limit_is_the_generators(tmp_path):
    # The first step needs 4 sockets beside the engine's 264 other descriptors, and the second 8.
    done = subprocess.run(
        [*CLI, "capacity", "--start", "1", *QUICK],
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (270, 270)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 3, done
    assert "At least 1 table held; the generator gave out first" in done.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--threshold", "recovery.max<5s"], "cannot be judged on a part of a run"),
        (["--threshold", "act.drift<5ms"], "cannot be judged on a part of a run"),
        (["--threshold", "server.rooms.leaked<1"], "cannot be judged on a part of a run"),
        (["--hold", "500ms"], "--hold: '500ms' is too short"),
        (["--start", "0"], "--start"),
        (["--within", "ten"], "--within"),
        ([], "already holds a search"),
    ],
)
def test_bad_flags_are_one_line_and_exit_2(tmp_path, capsys, flags, words):
    (tmp_path / "capacity.json").touch()
    assert main(["capacity", "--out", str(tmp_path), *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert words in line


def test_a_servers_words_stay_text_on_the_page(tmp_path):
    steps, text = [Step(1, StepOutcome.WRONG, ["<script>x</script>"])], "<script>"
    setting = {"scenario": text, "target": text, "target_kind": "server", "seed": 1, "thresholds": []}
    answer = Search(1, 1, 0.1).answer(steps)
    write_capacity(RunFolder(tmp_path), Capacity(answer=answer, settle_s=2, hold_s=2, steps=steps, **setting))
    page = (tmp_path / "capacity.html").read_text()
    assert "<script>x" not in page and "<script> against" not in page and "&lt;script&gt;x" in page
