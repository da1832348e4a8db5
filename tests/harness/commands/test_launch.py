"""The CLI's wait for its master, played by a few lines of Python."""

import sys

import msgspec
import pytest

from harness.base.errors import CannotStart
from harness.commands import launch
from harness.master.updates import Began, Ended
from tests.support.reports import run_folder, summary

MASTER = """
import json, os, signal, sys
os.write(json.loads(os.environ["ROOMS_HARNESS_LAUNCH"])["updates_fd"], sys.argv[1].encode())
os.kill(os.getpid(), signal.SIGSTOP)
"""


def launched(said):
    return launch.launch([sys.executable, "-c", MASTER, said], {}, "steady", (), lambda _: None)


def test_a_master_that_stops_answering_ends_the_run_at_its_checkpoint(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "SILENCE_S", 0.4)
    folder = run_folder(tmp_path, summary(complete=False, verdict="inconclusive", exit_code=3))
    ended = launched(msgspec.json.encode(Began(str(tmp_path), "")).decode() + "\n")
    assert ended.summary.exit_code == 3 and "master did not answer" in ended.summary.reasons[-1]
    assert (tmp_path / "summary.json").exists() and folder.read_summary().reasons == ended.summary.reasons


def test_a_master_that_has_written_its_summary_gets_longer_for_its_report(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "SILENCE_S", 0.2)
    monkeypatch.setattr(launch, "REPORT_S", 1.0)
    (tmp_path / "summary.json").touch()
    began = msgspec.json.encode(Began(str(tmp_path), "")) + b"\n"
    monkeypatch.setattr(launch, "chunks_from", lambda *_: [began, *[b""] * 9])
    with pytest.raises(launch._Silence, match="did not answer for 1 s"):
        list(launch._hear(None, None, [], 60))


def test_results_that_the_master_could_not_write_are_written(tmp_path, monkeypatch):
    monkeypatch.setattr(launch, "EXIT_S", 0.4)
    ended = Ended(str(tmp_path), summary(verdict="inconclusive", exit_code=3))
    assert launched(msgspec.json.encode(ended).decode() + "\n").summary.exit_code == 3
    assert {"summary.json", "report.html"} <= {path.name for path in tmp_path.iterdir()}


def test_a_master_that_never_answers_is_given_up(monkeypatch):
    monkeypatch.setattr(launch, "FIRST_WORD_S", 0.4)
    with pytest.raises(CannotStart, match="master did not answer"):
        launched("")
