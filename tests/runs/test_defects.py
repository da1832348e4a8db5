"""Each planted defect is caught by its own check, in a run made for it."""

import json

import pytest

from harness.judge import CHECKS
from harness.standin.options import DEFECTS
from tests.support.cli import locustfile, rooms_harness, run
from tests.support.easy_bots import DECLINING_SEED

PLAY = "tables=3, hands=6, think=(0, 0)"
RESTART = "tables=4, duration=3, think=(0.1, 0.2), deploys=[Deploy('kill', at=0.5)]"
AIMED = "tables=4, duration=2, think=(0, 0.02), deploys=[Deploy('kill', at=0.5, aim_at_last_action=True)]"
STORE_KILLED = RESTART.replace("at=0.5", "at=0.5, hold=1, service='postgres'")
CHANGED = f"{RESTART}, kinds=[TableKind(), TableKind(rests='changed')]"
EASY_BOTS = "TableKind(clients=1, server_bots='easy', turn_seconds=1, behaviours={'oversleep': 1})"
SEEDS = {"easy-bot-holds-timer": DECLINING_SEED}


def doing(behaviour, seconds, tables=4):
    kind = f"TableKind(behaviours={{{behaviour!r}: 240}})"
    return f"tables={tables}, duration={seconds}, think=(0.02, 0.05), kinds=[{kind}]"


def walking(seconds):
    """A table with a server bot gets the run short timers."""
    kind = "TableKind(seats=3, clients=2, server_bots='easy'), TableKind(seats=2)"
    return f"tables=2, walkers=1, duration={seconds}, think=(0, 0.02), kinds=[{kind}]"


CAUGHT_BY = {
    "lose-action": ("action-kept", RESTART),
    "redeal": ("same-deal", RESTART),
    "double-apply": ("action-once", doing("blip", 3)),
    "leak-hand": ("hidden-cards", PLAY),
    "accept-illegal": ("illegal-refused", doing("illegal-action", 3)),
    "refuse-legal": ("refusal-explained", "tables=3, hands=3, think=(0, 0)"),
    "wrong-score": ("series-score", PLAY),
    "skip-view": ("view-delivery", "tables=3, hands=3, think=(0, 0)"),
    "no-takeover": ("takeover", doing("absence", 3)),
    "stuck-hand": ("hand-closes", AIMED),
    "timer-reset": ("timer-not-reset", doing("oversleep", 3, tables=16)),
    "series-drift": ("series-kept", AIMED),
    "enter-without-view": ("enter-view", RESTART),
    "options-replayed": ("room-kept", CHANGED),
    "listens-before-loading": ("enter-after-restart", RESTART),
    "call-dies-with-socket": ("call-survives-drop", doing("blip", 3)),
    "easy-bot-holds-timer": ("timer-past-easy-bot", f"tables=1, hands=1, think=(0, 0), kinds=[{EASY_BOTS}]"),
    "watcher-keeps-seat": ("leave-frees-seat", walking(3)),
    "kick-keeps-takeover": ("kick-clears-takeover", walking(16)),
    "refused-patch-resizes": ("refusal-changes-nothing", walking(3)),
    "ack-without-store": ("action-kept", STORE_KILLED),
    "child-admitted": ("child-apart-after-opening", "tables=1, families=1, duration=6, think=(0, 0.02)"),
}

KILL = "a kill deploy of the server begins"
CUT = "the harness cuts the socket"
# What the terminal's block for that check must say, since it is what the defect takes or does.
POINTS_TO = {
    "lose-action": ("acknowledged action", KILL),
    "redeal": ("dealt", KILL),
    "double-apply": ("twice", "behaviour blip begins"),
    "leak-hand": ("View.hint",),
    "accept-illegal": ("wrongly on purpose", "→ accepted"),
    "refuse-legal": ("a legal action", "→ refused must_beat"),
    "wrong-score": ("is over; scores",),
    "skip-view": ("View of move",),
    "no-takeover": ("no server bot", "the harness drops the connection"),
    "stuck-hand": ("no replay", KILL, "last action"),
    "timer-reset": ("restarted it", "behaviour oversleep begins"),
    "series-drift": ("missing from the scores", KILL, "last action"),
    "enter-without-view": ("gets no view", KILL),
    "options-replayed": ("calls change_room(options=", KILL),
    "listens-before-loading": ("Enter gives null", KILL),
    "call-dies-with-socket": ("behaviour blip begins", CUT, "| the hub method"),
    "easy-bot-holds-timer": ("easy server bot", "behaviour oversleep begins"),
    "watcher-keeps-seat": ("calls watch", "calls leave"),
    "kick-keeps-takeover": ("removed player", "calls set_seat"),
    "refused-patch-resizes": ("calls change_room(", "→ refused 400"),
    "ack-without-store": ("acknowledged action", "deploy of postgres begins"),
    "child-admitted": ('entry="own"', "switch off) calls join", 'calls change_room(entry="named")'),
}


def test_every_defect_has_a_test():
    assert CAUGHT_BY.keys() == POINTS_TO.keys() == DEFECTS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("defect", CAUGHT_BY)
def test_a_defect_is_caught_by_its_check(tmp_path, defect):
    check, scenario = CAUGHT_BY[defect]
    done = run(tmp_path, locustfile(tmp_path, scenario), "--defect", defect, "--seed", SEEDS.get(defect, 1))
    assert done.code == (0 if CHECKS[check].warns else 1), done
    assert done.summary["violations"].get(check), done
    assert f"check {check} broke" in done.stdout
    told = "\n".join(it for it in done.stdout.split("\n\n") if it.startswith(f"{check} "))
    wanted = [*POINTS_TO[defect], f"Evidence: {done.out.name}/evidence/{check}-", f".json --defect {defect}"]
    assert [words for words in wanted if words not in told] == [], done


def test_evidence_is_small_whole_and_secretless_and_an_allowed_check_only_warns(tmp_path):
    done = run(tmp_path, "--defect", "wrong-score", "--allow", "series-score", "--hands", 12)
    assert done.code == 0, done
    files = sorted((done.out / "evidence").iterdir())
    assert 5 <= len(files) < done.summary["violations"]["series-score"]
    evidence = json.loads(files[0].read_text())
    assert evidence["expected"] != evidence["seen"]
    assert evidence["replay"]["hand"] == evidence["hand"]
    assert all(evidence[key] for key in ("time", "room", "server_version", "messages"))
    assert files[0].stat().st_size < 64_000
    assert not any(b"tohe.device" in path.read_bytes() for path in done.out.rglob("*") if path.is_file())
    shown = rooms_harness("replay", files[0], "--all", cwd=tmp_path)
    assert (shown.code, "series-score" in shown.stdout, "♠" in shown.stdout) == (1, True, True)
