"""The commands that read stored files: newer formats, files of another kind, and small files that unpack."""

import gzip
import json
import shutil
import subprocess
import tracemalloc
from pathlib import Path

import msgspec
import pytest

from harness.commands import main
from harness.commands.replays import audit, reading
from harness.judge import history
from tests.support.cli import CLI
from tests.support.reports import evidence, run_folder, summary

HISTORY = Path(__file__).parents[1] / "judge/format-1.jsonl"
EVIDENCE = "evidence/referee-0-1.json"
FOUND = msgspec.to_builtins(history.Found(1.0, "referee", "wrong"))


@pytest.fixture
def stored(tmp_path):
    folder = run_folder(tmp_path / "run", summary(), evidence=[evidence(history="history/table.jsonl")]).path
    (folder / "history").mkdir()
    shutil.copy(HISTORY, folder / "history/table.jsonl")
    return folder


def refusal(capsys, *arguments):
    assert main(list(map(str, arguments))) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    return err


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("same_fields", [True, False])
@pytest.mark.parametrize(
    ("newer", "command", "given"),
    [
        ("timeline.jsonl", "report", ["."]),
        ("timeline.older.jsonl", "report", ["."]),
        (EVIDENCE, "report", ["."]),
        ("summary.json", "report", ["."]),
        ("timeline.jsonl", "compare", [".", "."]),
        ("summary.json", "compare", [".", "."]),
        ("summary.json", "judge", ["."]),
        ("history/table.jsonl", "judge", ["."]),
        (EVIDENCE, "judge", [EVIDENCE]),
        (EVIDENCE, "replay", [EVIDENCE]),
    ],
)
def test_a_newer_format_is_refused_and_left_as_it_is(stored, capsys, newer, command, given, same_fields):
    text = (stored / newer.replace(".older", "")).read_text()
    first, end = json.JSONDecoder().raw_decode(text)
    (stored / newer).write_text(json.dumps((first if same_fields else {}) | {"format": 2}) + text[end:])
    before = contents(stored)
    line = refusal(capsys, command, *(stored / it for it in given))
    assert "format 2" in line or "a newer release" in line
    assert contents(stored) == before


@pytest.mark.parametrize(
    ("name", "what", "reader", "commands"),
    [
        (EVIDENCE, "an evidence file", "replay", ["audit"]),
        ("summary.json", "a run's summary", "report", ["audit", "replay"]),
        ("timeline.jsonl", "a run's timeline", "report", ["audit", "replay", "judge"]),
        ("history/table.jsonl", "a table's history", "judge", ["audit", "replay"]),
        ("script.json", "a script", "repro", ["audit", "replay", "judge"]),
        ("capacity.json", "the result of a capacity search", "compare", ["audit", "replay", "judge"]),
        ("deals.jsonl", "a run's deals", "judge", ["audit", "replay"]),
    ],
)
def test_another_of_our_files_is_named_with_its_command(stored, capsys, name, what, reader, commands):
    (stored / "script.json").write_text('{"format": 1, "check": "referee", "game": "tien-len", "steps": []}')
    (stored / "capacity.json").write_text('{"format": 1, "answer": {}, "steps": []}')
    (stored / "deals.jsonl").write_text('{"format": 1, "game": "tien-len"}\n')
    for command in commands:
        line = refusal(capsys, command, stored / name)
        assert f"is {what}, not" in line and f"`rooms-harness {reader}`" in line


@pytest.mark.slow
def test_audit_of_a_small_gzip_of_empty_records_fits_a_small_machine(tmp_path):
    path = tmp_path / "empty.jsonl.gz"
    path.write_bytes(gzip.compress(b"{}\n" * 2**20, 1) * 80)
    limited = ["sh", "-c", 'ulimit -v 250000 && exec "$@"', "sh", *CLI, "audit", path]
    done = subprocess.run(limited, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stdout) == (2, "")
    assert "after 100,000 bad records" in done.stderr


def test_a_file_is_never_held_whole_and_a_late_error_has_its_place(tmp_path, capsys):
    path = tmp_path / "spaces.gz"
    path.write_bytes(gzip.compress(b" " * 2**20 + b"\n", 1) * 24 + gzip.compress(b" " * 2**21 + b"x"))
    tracemalloc.start()
    try:
        line = refusal(capsys, "audit", path)
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()
    assert f"line 25, column {2**21 + 1}: expected a replay" in line


def test_what_a_reader_keeps_is_bounded(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(audit, "MOST_BAD", 5)
    monkeypatch.setattr(reading, "MOST_REPLAYS", 10)
    monkeypatch.setattr(history, "MOST_FOUND", 5)
    (path := tmp_path / "many.jsonl").write_text("{}\n" * 11)
    assert "after 5 bad records" in refusal(capsys, "audit", path)
    assert "more than 10 records" in refusal(capsys, "replay", path, "--index", 99)
    header = json.loads(HISTORY.read_text().partition("\n")[0]) | {"found": [FOUND]}
    path.write_text(f"{json.dumps(header)}\n" * 6)
    assert "more than 5 violations" in refusal(capsys, "judge", path)
    path.write_text("\n" * 100_001)
    assert "blank lines" in refusal(capsys, "judge", path)
