"""How an ambiguous value was read is said wherever a result is, and does not change the verdict."""

import html
import json
import subprocess
import sys

import pytest

from tests.support.cli import locustfile, rooms_harness, run

pytestmark = pytest.mark.slow
SCENARIO = "tables=1, hands=2, think=(0, 0), thresholds=['stalled.share<1']"


def python(tmp_path, *words):
    command = [sys.executable, "-m", *map(str, words)]
    return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=150)


def test_a_run_warns_alike_in_the_terminal_the_summary_and_the_report(tmp_path):
    thresholds = ["--threshold", "act.p0.95<5s", "--threshold", "actions.rate>1.000"]
    flags = ["--hands", 9, "--hands", 3, "--web-port", 1, "-r", 5, "--headless", "--seed", 2**64 - 1]
    done = run(tmp_path, "-f", locustfile(tmp_path, SCENARIO), *thresholds, *flags)
    # A generator that was saturated leaves a round trip unjudged.
    assert done.code == (3 if done.summary["generator"]["saturated"] else 0), done
    assert (done.summary["settings"]["hands"], done.summary["settings"]["ramp"]) == (3, 0.2)
    report = html.unescape((done.out / "report.html").read_text(encoding="utf-8"))
    for start in (
        "--hands",
        "--web-port",
        "threshold act.p0.95<",
        "threshold actions.",
        "threshold stalled.",
    ):
        (warning,) = [it for it in done.summary["warnings"] if it.startswith(start)]
        assert ((done.stdout + done.stderr).count(f"Warning: {warning}"), warning in report) == (1, True)
        assert done.stdout.index(f"Before the start: {warning}") < done.stdout.index("aiming for")


def test_so_does_plain_locust(tmp_path):
    path, flags = locustfile(tmp_path, SCENARIO), ["--hands", 9, "--hands", 1, "--seed", "", "--out", "out"]
    done = python(tmp_path, "locust", "-f", path, "--headless", *flags)
    warnings = json.loads((tmp_path / "out/summary.json").read_text())["warnings"]
    assert warnings[:3] == [
        "--hands was given more than once, and only the last counts: 1",
        "--seed is empty, so it was left out",
        "threshold stalled.share<1: 1 was read as 100%: for 1 in a hundred, write 1%",
    ]
    assert all(it in done.stdout + done.stderr for it in warnings)
    assert all(done.stderr.index(it) < done.stderr.index("aiming for") for it in warnings[:3])


def test_so_does_a_search(tmp_path):
    flags = ["--start", 1, "--most", 1, "--settle", "2s", "--hold", "2s", "--threshold", "refused.share<1"]
    done = rooms_harness("capacity", *flags, "--out", "out", cwd=tmp_path)
    (warning,) = json.loads((tmp_path / "out/capacity.json").read_text())["warnings"]
    (page,) = (tmp_path / "out").glob("*.html")
    assert f"Warning: {warning}" in done.stderr
    assert warning in html.unescape(page.read_text(encoding="utf-8"))
    (step,) = (tmp_path / "out").glob("step-01*/summary.json")
    assert [it for it in json.loads(step.read_text())["warnings"] if "was read as" in it] == [warning]


def test_so_does_the_pytest_plugin(tmp_path):
    (tmp_path / "test_mine.py").write_text("def test_mine(): pass\n")
    flags = ["--rooms-seed=1", "--rooms-seed=2", "--rooms-timer=poll=200"]
    done = python(tmp_path, "pytest", "-p", "harness.pytest_plugin", *flags)
    assert done.returncode == 0, done
    assert "--rooms-seed was given more than once, and only the last counts: 2" in done.stdout
    assert "--rooms-timer: '200' was read in seconds" in done.stdout
