import gzip
import json

import pytest

from harness.commands.replays import audit_files, reading, show_replay
from tests.support.vectors import play_hand, vector_path

GOOD = [play_hand(seed).replay for seed in (1, 2)]
BAD = GOOD[0] | {"actions": GOOD[0]["actions"][:3] + GOOD[0]["actions"][2:]}
THREE = [GOOD[0], BAD, GOOD[1]]
LINES = "".join(json.dumps(replay) + "\n" for replay in THREE)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "replays.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path

    return save


def audited(capsys, *paths):
    return audit_files(paths, as_json=True), json.loads(capsys.readouterr().out)


def test_the_platforms_replays_pass_and_the_tampered_ones_do_not(capsys):
    code, report = audited(capsys, vector_path("replays"), vector_path("tampered"))
    assert (code, report["checked"]) == (1, 620)
    assert [bad["index"] for bad in report["bad"]] == list(range(600, 620))


FORMS = {
    "lines": LINES.encode(),
    "array": json.dumps(THREE).encode(),
    "indented": json.dumps(THREE, indent=40).encode(),
    "indented objects": "\n".join(json.dumps(replay, indent=2) for replay in THREE).encode(),
    "bom, crlf and blank lines": LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "utf-16": LINES.encode("utf-16"),
    "gzip": gzip.compress(LINES.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(saved, capsys, form):
    code, report = audited(capsys, saved(FORMS[form]))
    assert (code, report["checked"], [bad["index"] for bad in report["bad"]]) == (1, 3, [1])
    assert report["bad"][0]["reason"].startswith("action 3: ")


UNREADABLE = [
    (b"", "no replays"),
    (b" []\n", "no replays"),
    (b"[1]", "expected a replay"),
    (b"<html>", "expected a replay"),
    (LINES.encode()[:-20], "line 3"),
    (json.dumps(GOOD).encode()[:-1], "end of the array"),
    (gzip.compress(LINES.encode())[:-20], "ended before"),
    (b'{"a": "\xe9"}', "UTF-8"),
    (b'{"a":' * 100 + b"1" + b"}" * 100, "nested"),
    (b'{"a":' + b"[" * 100_000, "nested"),
    (b'{"a": "' + b"x" * 2**21 + b'"}', "longer than 1 MiB"),
    (b" " * (2**22 + 1), "larger than 4 MiB"),
    (gzip.compress(b" " * 2**23), "unpacked"),
]


@pytest.mark.parametrize(("content", "cause"), UNREADABLE, ids=[cause for _, cause in UNREADABLE])
def test_an_unreadable_file_gets_one_line(saved, capsys, monkeypatch, content, cause):
    monkeypatch.setattr(reading, "LARGEST_FILE", 2**22)
    assert audit_files([saved(content)], as_json=True) == 2
    out, err = capsys.readouterr()
    assert out == "" and err.count("\n") == 1 and cause in err


def test_a_missing_file_is_named(tmp_path, capsys):
    assert audit_files([tmp_path / "gone"], as_json=False) == 2
    assert "gone: No such file" in capsys.readouterr().err


def test_an_unknown_version_is_named_only_with_a_disagreement(saved, capsys):
    assert audit_files([saved(GOOD[0] | {"gameVersion": "9.1"})], as_json=False) == 0
    assert audit_files([saved(BAD | {"gameVersion": "9.1"})], as_json=False) == 1
    assert "version 9.1; the referee knows 0.6.2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("version", "same_rules", "named"),
    [("0.7.0", False, True), ("0.7.0", True, False), ("0.6.9", False, False)],
)
def test_a_version_with_the_same_rules_is_not_named(saved, capsys, version, same_rules, named):
    path = saved(BAD | {"gameVersion": version})
    assert audit_files([path], as_json=False, same_rules=same_rules) == 1
    assert show_replay(path, same_rules=same_rules) == 1
    assert capsys.readouterr().out.count("the referee knows") == 2 * named


def test_a_replay_is_shown_up_to_its_bad_step(saved, capsys):
    assert show_replay(saved(THREE)) == 0
    out = capsys.readouterr().out
    assert "seat 0: 4♦ 5♦ 8♦ 8♥" in out and "result: " in out and ">>" not in out
    assert show_replay(saved(THREE), 1) == 1
    assert ">>   4  " in capsys.readouterr().out
    assert show_replay(saved(THREE), 3) == 2


def test_evidence_marks_its_move_and_keeps_server_text_harmless(saved, capsys):
    messages = [{"at_s": 1.5, "seat": 2, "direction": "in", "text": "\x1b[2J[bold]x"}]
    evidence = {"format": 1, "check": "views", "message": "odd\x07", "move": 5, "messages": messages}
    assert show_replay(saved(evidence | {"replay": GOOD[0]})) == 1
    out = capsys.readouterr().out
    assert out.startswith("views: odd\\x07") and ">>   5  " in out
    show_replay(saved(evidence | {"replay": None}))
    assert "seat 2  in  \\x1b[2J[bold]x" in capsys.readouterr().out
    assert show_replay(saved(evidence | {"format": 2})) == 2
