"""What becomes of the output never changes an exit code."""

import json
import os
import subprocess
import threading
from contextlib import suppress

import pytest

from harness.base import streams
from tests.support.cli import CLI
from tests.support.reports import run_folder, summary
from tests.support.vectors import play_hand

LATIN = {"PYTHONIOENCODING": "iso-8859-1"}
ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


def command(*arguments, redirect="", env=None, **how):
    line = ["sh", "-c", f'exec "$@" {redirect}', "sh", *CLI, *map(str, arguments)]
    how = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | how
    return subprocess.run(line, env=os.environ | (env or {}), timeout=120, **how)


@pytest.fixture
def replay(tmp_path):
    (path := tmp_path / "replay.json").write_text(json.dumps(play_hand(1).replay))
    return path


@pytest.mark.parametrize("redirect", [">/dev/full", ">&-", "<&- >&- 2>&-", ">/dev/full 2>&1"])
def test_lost_output_leaves_the_exit_code(replay, redirect):
    done = command("audit", replay, redirect=redirect)
    said = b"rooms-harness: some of the output was lost: No space left on device\n"
    assert (done.returncode, done.stderr) == (0, said if redirect == ">/dev/full" else b"")


def test_a_refusal_that_cannot_be_shown_is_still_exit_2():
    assert command("no-such-command", redirect="2>/dev/full").returncode == 2


def test_a_json_answer_that_is_lost_is_no_success(replay):
    assert command("audit", "--json", replay, redirect=">/dev/full").returncode == 2


def test_a_reader_that_has_gone_is_met_in_silence(replay):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "wb") as pipe:
        done = command("replay", replay, stdout=pipe)
    assert (done.returncode, done.stderr) == (0, b"")


def test_help_is_shown_in_latin_1():
    done = command("run", "--help", env=LATIN)
    assert (done.returncode, done.stderr) == (0, b"") and b"--tables" in done.stdout


def test_cards_are_escaped_in_the_c_locale(replay):
    done = command("replay", replay, env=ASCII)
    assert (done.returncode, done.stderr) == (0, b"") and rb"4\u2666" in done.stdout


def test_compare_has_its_usual_exit_code_in_latin_1(tmp_path):
    runs = [run_folder(tmp_path / name, summary()).path for name in ("cũ", "mới")]
    done = command("compare", *runs, env=LATIN)
    assert (done.returncode, done.stderr) == (3, b"") and rb"m\u1edbi" in done.stdout


def test_a_folder_that_the_locale_cannot_name_is_refused(tmp_path):
    done = command("run", "--out", tmp_path / "mới", env=ASCII, cwd=tmp_path)
    assert done.returncode == 2 and b"PYTHONUTF8=1" in done.stderr


@pytest.fixture
def full_pipe():
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    with suppress(BlockingIOError):
        while True:
            os.write(writing, b"\n" * 4096)
    with os.fdopen(reading, "rb") as reader, os.fdopen(writing, "wb") as writer:
        yield reader, writer


@pytest.mark.parametrize("blocking", [True, False])
def test_a_reader_that_stops_is_not_waited_for_and_later_gets_the_end(full_pipe, monkeypatch, blocking):
    reader, writer = full_pipe
    os.set_blocking(writer.fileno(), blocking)
    monkeypatch.setattr(streams, "MOST_UNREAD_BYTES", 1000)
    outlet, read = streams.QueuedOutlet(writer.fileno()), []
    for number in range(2000):
        outlet.write(b"line %d\n" % number)
    with monkeypatch.context() as patch:
        patch.setattr(streams, "LAST_READ_S", 0.01)
        outlet.finish()
    assert outlet.loss == "its reader had stopped reading"
    (reading := threading.Thread(target=lambda: read.append(reader.read()))).start()
    outlet.finish()
    writer.close()
    reading.join(60)
    lines = read[0].strip().splitlines()
    assert lines[-1] == b"line 1999" and len(lines) < 300 and all(it.startswith(b"line ") for it in lines)
