"""`judge` gives a run's findings again from its stored histories, with no server."""

import gzip
import json
import shutil

import pytest

from tests.support.cli import rooms_harness, run


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    done = run(tmp_path_factory.mktemp("run"), "--defect", "wrong-score", "--tables", 2, "--hands", 4)
    assert done.code == 1, done
    return done


def judge(*args, cwd):
    return rooms_harness("judge", *args, cwd=cwd)


def test_a_failed_runs_histories_give_its_violations_again(failed, tmp_path):
    again = judge(failed.out, "--json", cwd=tmp_path)
    found = json.loads(again.stdout)
    assert (again.code, found["violations"]) == (1, failed.summary["violations"]), again
    assert [table["as_in_the_run"] for table in found["tables"]] == [True, True]


def test_evidence_leads_to_its_tables_history_which_holds_no_secret(failed, tmp_path):
    evidence = failed.out / failed.summary["evidence"][0]["file"]
    again = judge(evidence, cwd=tmp_path)
    assert (again.code, failed.summary["evidence"][0]["message"] in again.stdout) == (1, True), again
    stored = gzip.decompress((failed.out / json.loads(evidence.read_text())["history"]).read_bytes())
    assert json.loads(stored.splitlines()[0])["format"] == 1
    assert b"tohe.device" not in stored and b"onnectionToken" not in stored


def test_a_history_that_was_unpacked_and_saved_by_an_editor_gives_the_same(failed, tmp_path):
    packed = min((failed.out / "history").iterdir())
    edited = tmp_path / "mine.jsonl"
    edited.write_bytes(b"\xef\xbb\xbf" + gzip.decompress(packed.read_bytes()).replace(b"\n", b"\r\n\r\n"))
    original, copy = (json.loads(judge(it, "--json", cwd=tmp_path).stdout) for it in (packed, edited))
    assert original["tables"][0]["found"] == copy["tables"][0]["found"] != []


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) // 2], "cannot be read"),
        (
            lambda data: gzip.compress(gzip.decompress(data).replace(b'"format":1', b'"format":2')),
            "newer release",
        ),
        (lambda data: gzip.compress(gzip.decompress(data).partition(b"\n")[2]), "snapshot"),
        (lambda data: gzip.compress(b""), "empty"),
    ],
)
def test_a_damaged_history_is_one_line_and_exit_2(failed, tmp_path, damage, message):
    path = shutil.copy(min((failed.out / "history").iterdir()), tmp_path / "table.jsonl.gz")
    path.write_bytes(damage(path.read_bytes()))
    again = judge(path, cwd=tmp_path)
    assert (again.code, len(again.stderr.splitlines()), message in again.stderr) == (2, 1, True), again


@pytest.mark.slow
def test_a_passing_run_stores_histories_only_when_asked_to(tmp_path):
    plain = run(tmp_path, "--tables", 2, "--hands", 2)
    assert "--history all" in judge(plain.out, cwd=tmp_path).stderr
    every = run(tmp_path, "--tables", 2, "--hands", 2, "--history", "all", out="all")
    again = judge(every.out, cwd=tmp_path)
    assert (again.code, again.stdout) == (0, "2 histories judged; violations: none\n"), again
