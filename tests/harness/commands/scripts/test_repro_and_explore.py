"""`repro` and `explore` as commands."""

import json
import shlex
import socket
from pathlib import Path

import pytest

from harness.base.errors import MachineLimit
from harness.base.questions import collecting_questions
from harness.commands.main import main
from harness.commands.scripts.explore import doubt_of
from harness.commands.scripts.reading import read_file, require_playable
from harness.commands.scripts.words import _CALLS, script_lines
from harness.engine.scripts.exploring import Exploring
from harness.engine.scripts.sequences import possible_pairs
from harness.engine.walker.calls import ACCOUNT_CALLS, HUB_CALLS, REST_CALLS
from tests.support.cli import rooms_harness
from tests.support.reports import evidence
from tests.support.standin import running_standin

OLD_EVIDENCE = next((Path(__file__).parents[3] / "released/0.1.0/failed/evidence").iterdir())
OPEN = {"do": "call", "who": 0, "name": "create_room", "room": 0, "arguments": ["tien-len"]}


def saved(tmp_path, *steps, encoding="utf-8", **fields):
    script = {"format": 1, "check": "access", "game": "tien-len", "steps": list(steps), **fields}
    (path := tmp_path / "script.json").write_text(json.dumps(script, indent=2), encoding=encoding)
    return str(path)


def call(name, **fields):
    return {"do": "call", "who": 0, "name": name, "room": 0, **fields}


@pytest.fixture
def unvisited():
    """The address of a socket of ours, to which nothing may connect."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield f"127.0.0.1:{listener.getsockname()[1]}"
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_a_key_that_nothing_reads_is_questioned_and_the_script_still_opens(tmp_path):
    steps = [OPEN | {"fields": {"bots_fill": False, "seats": 2}}, call("join", anwser="ok", added_later=1)]
    path = saved(tmp_path, *steps, timers={"next_hand": 3}, table={"seat": 2}, Think=[1, 2])
    with collecting_questions() as heard:
        assert len(read_file(Path(path)).steps) == 2
    assert [it.removeprefix(f"{path}: ").partition(" knows")[0] for it in heard] == [
        "the key 'Think' was ignored: did you mean think?",
        "timers: the key 'next_hand' was ignored: did you mean nextHand?",
        "table: the key 'seat' was ignored: did you mean seats?",
        "step 1: fields: the key 'bots_fill' was ignored: did you mean botsFill?",
        "step 2: the key 'anwser' was ignored: did you mean answer?",
        "step 2: the key 'added_later' was ignored: this release",
    ]


def test_repro_prints_the_question_and_has_none_for_evidence(tmp_path, capsys):
    assert main(["repro", saved(tmp_path, OPEN, mesage="x")]) == 2
    assert "Warning: " in capsys.readouterr().err
    assert main(["repro", str(OLD_EVIDENCE)]) == 2
    assert "Warning: " not in capsys.readouterr().err


def test_every_call_has_words():
    assert _CALLS.keys() == REST_CALLS | HUB_CALLS | ACCOUNT_CALLS


@pytest.mark.parametrize(
    ("steps", "fields", "said"),
    [
        ([OPEN], {"format": 2}, "from a newer release"),
        ([], {}, "no steps"),
        ([OPEN, {"do": "wait"}], {}, 'step 2: its "do" must be one of call, hang-up'),
        ([OPEN], {"game": "os:abort"}, "unknown game"),
        ([OPEN, call("_send")], {}, "step 2"),
        ([call("join")], {}, "no earlier step opens room 0"),
        ([OPEN, call("join", room=None)], {}, "join needs a room"),
        ([OPEN, call("join", who=99)], {}, "$.steps[1].who"),
        ([OPEN, call("invite", whom=15)], {}, "there is no person 15"),
        ([OPEN, call("join", whom=1)], {}, "join takes no `whom`"),
        ([OPEN, call("join", who=10, role="no-device")], {}, "takes no role"),
        ([OPEN, call("delete_profile", who=12)], {}, "cannot delete one"),
        ([OPEN, call("change_profile", whom=12)], {}, "that are in accounts"),
        ([OPEN, call("change_profile", who=10, whom=12, fields={"pin": "1234"})], {}, "play_with_others"),
        ([OPEN, call("change_profile", who=10, whom=12, fields={"age_band": "teen"})], {}, "13-17"),
        ([OPEN, call("change_profile", who=10, whom=11, fields={"invites": "all"})], {}, "played-with"),
        ([OPEN, call("set_seat", arguments=["../..", None])], {}, "step 2: Expected `int`"),
        ([OPEN, call("change_room", fields={"lockd": True})], {}, "locked"),
        ([OPEN, {"do": "pause", "seconds": 1e9}], {}, "<= 3600"),
        ([OPEN, {"do": "deploy", "kind": "melt"}], {}, "kind of deploy"),
        ([OPEN, {"do": "deploy", "service": "api"}], {}, "leave out `service`"),
        ([OPEN, call("set_seat", arguments=[10**12, None])], {}, "step 2: Expected `int` <="),
        ([OPEN, call("stats", arguments=[""])], {}, "step 2: Expected `str` matching"),
        ([OPEN, call("act", arguments=["ilegal"])], {}, "'ilegal'"),
        ([OPEN], {"table": {}}, "make their own calls"),
        ([], {"table": {"strategies": ["os:abort"]}}, "only a shipped strategy"),
        ([], {"table": {"seats": 40}}, "seats must be"),
    ],
)
def test_a_bad_script_gets_one_line(tmp_path, capsys, unvisited, steps, fields, said):
    assert main(["repro", saved(tmp_path, *steps, **fields), "--target", unvisited]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line


def test_what_cannot_be_staged_is_exit_3(tmp_path, capsys, unvisited):
    def said(file):
        assert main(["repro", str(file), "--target", unvisited]) == 3
        return capsys.readouterr().out

    assert "no story" in said(OLD_EVIDENCE)
    assert "--deploy docker:" in said(saved(tmp_path, OPEN, {"do": "deploy"}, encoding="utf-16"))
    assert "--deploy postgres=docker:" in said(saved(tmp_path, OPEN, {"do": "deploy", "service": "postgres"}))
    assert "mine" in said(
        saved(tmp_path, {"do": "behaviour", "name": "mine", "moment": "own turn"}, table={})
    )


def test_the_manuals_script_can_be_played(tmp_path):
    manual = (Path(__file__).parents[4] / "docs/scripts.md").read_text(encoding="utf-8")
    (path := tmp_path / "script.json").write_text(manual.split("```json")[1].split("```")[0])
    require_playable(script := read_file(path))
    assert list(script_lines(script))[2] == "  3. Bình asks to watch the room"


def test_repro_needs_its_server_named(tmp_path, capsys):
    assert main(["repro", saved(tmp_path, OPEN)]) == 2
    assert "--stand-in" in capsys.readouterr().err


def test_neither_touches_a_target_that_the_guard_refuses(tmp_path, capsys, monkeypatch, unvisited):
    monkeypatch.setattr("botclients.guard.is_local", lambda host, machine: False)
    for command in (["repro", saved(tmp_path, OPEN)], ["explore", "--out", str(tmp_path / "out")]):
        assert main([*command, "--target", unvisited]) == 2
        assert "--allow-remote" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_limit_that_is_met_after_a_finding_does_not_hide_it(tmp_path, capsys, monkeypatch):
    async def search(self, *_):
        self.found = evidence(check="access")
        raise MachineLimit("no descriptor is left")

    monkeypatch.setattr(Exploring, "search", search)
    assert main(["explore", "--out", str(tmp_path / "out")]) == 1
    said = capsys.readouterr().out
    assert "FAIL: access" in said and "no descriptor is left" in said


def test_explore_overwrites_no_script(tmp_path, capsys, unvisited):
    saved(tmp_path, OPEN)
    assert main(["explore", "--target", unvisited, "--out", str(tmp_path)]) == 2
    assert "not overwritten" in capsys.readouterr().err


def test_a_search_that_covered_little_is_no_pass():
    possible, exploring = possible_pairs(False), Exploring((), lambda _: None)
    exploring.followed = 20
    exploring.covered["play", "playing"] = 50
    assert "under 50% of the pairs" in doubt_of(exploring, possible, lacks_restart=False)
    exploring.covered.update(possible)
    assert doubt_of(exploring, possible, lacks_restart=False) is None


@pytest.mark.slow
def test_the_command_that_explore_prints_shows_the_defect_and_not_on_an_honest_server(tmp_path):
    found = rooms_harness(
        "explore", "--defect", "watcher-keeps-seat", "--seed", 1, "--out", "out", cwd=tmp_path, timeout=400
    )
    assert (found.code, "pairs of operation and room state" in found.stdout) == (1, True), found
    assert "asks to watch the room" in found.stdout
    assert len(json.loads((found.out / "script.json").read_text())["steps"]) <= 8
    assert not any(b"tohe.device" in it.read_bytes() for it in found.out.rglob("*") if it.is_file())
    (command,) = [shlex.split(it)[2:] for it in found.stdout.splitlines() if it.startswith("Repro: ")]
    again = rooms_harness(*command, cwd=tmp_path)
    assert (again.code, "leave-frees-seat broke in 6 of 6 tries" in again.stdout) == (1, True), again
    with running_standin(tmp_path, "--short-timers") as standin:
        honest = rooms_harness(*command[:2], "--target", standin.url, cwd=tmp_path)
        assert (honest.code, "broke in 0 of" in honest.stdout) == (0, True), honest
        explored = rooms_harness("explore", "--target", standin.url, "--duration", 10, cwd=tmp_path)
        assert (explored.code, "with 0 restarts" in explored.stdout) == (0, True), explored
        brief = rooms_harness("explore", "--target", standin.url, "--duration", "1ms", cwd=tmp_path)
        assert (brief.code, "INCONCLUSIVE" in brief.stdout) == (3, True), brief
        # This command restarts nothing, so the search is not what was asked for.
        idle = rooms_harness("explore", "--target", standin.url, "--deploy", "command:false", cwd=tmp_path)
        assert (idle.code, "a deploy went wrong" in idle.stdout) == (3, True), idle
