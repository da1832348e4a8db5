"""What a release stored still opens, whole. `record.py` says how the files were made."""

import gzip
import json
import shutil
import sqlite3
import time
from contextlib import closing
from xml.etree import ElementTree

import msgspec
import pytest

from harness.formats.capacity import Capacity
from harness.formats.folder import RunFolder
from tests.released import product
from tests.released.product import GAME, lost, read_json
from tests.support.cli import rooms_harness, run, wait_for
from tests.support.standin import StandIn

RUNS = ("passed", "failed", "killed")


def as_json(value):
    return json.loads(msgspec.json.encode(value))


def summary_in(folder):
    return read_json(folder / ("checkpoint.json" if folder.name == "killed" else "summary.json"))


@pytest.fixture
def copy(release, tmp_path):
    return shutil.copytree(release, tmp_path / "release")


@pytest.fixture
def server(release, tmp_path):
    """Today's stand-in on the release's database."""
    standin = StandIn(tmp_path, [], None)
    standin.data.mkdir()
    database = standin.data / "standin.sqlite3"
    database.write_bytes(gzip.decompress((release / "standin.sqlite3.gz").read_bytes()))
    # A device lasts 90 days, and these tests have to pass for longer. Nothing else is touched.
    with closing(sqlite3.connect(database)) as db, db:
        db.execute("UPDATE devices SET expires_at = ?", (time.time() + 86400,))
    try:
        standin.restart()
        # It answers before it has loaded its rooms.
        wait_for(lambda: "\ntohe_rooms_playing 1.0" in product.get(standin.metrics_url))
        yield standin
    finally:
        standin.kill()


def test_a_release_is_pinned():
    assert product.RELEASES


def test_the_comparison_notices_losses_and_accepts_additions():
    old = {"a": [{"b": 1}], "c": None}
    assert lost(old, {"a": [{"b": 1, "new": 2}], "c": None, "new": 3}) == []
    assert lost(old, {"a": [{"b": 2}]}) == ["$.c is gone", "$.a[0].b was 1 and is 2"]
    assert lost(old, {"a": [], "c": None}) != []


@pytest.mark.parametrize("name", RUNS)
def test_reading_a_run_loses_and_changes_nothing(copy, name):
    path, folder = copy / name, RunFolder(copy / name)
    ticks = [json.loads(line) for line in (path / "timeline.jsonl").read_text().splitlines()]
    evidence = [read_json(it) for it in sorted(path.glob("evidence/*.json"))]
    assert ticks
    assert bool(evidence) == (name == "failed")
    assert lost(summary_in(path), as_json(folder.read_summary())) == []
    assert lost(ticks, as_json(list(folder.read_timeline()))) == []
    assert lost(evidence, as_json(folder.read_evidence())) == []


def test_reading_a_capacity_loses_and_changes_nothing(release):
    path = release / "capacity.json"
    assert lost(read_json(path), as_json(msgspec.json.decode(path.read_bytes(), type=Capacity))) == []


@pytest.mark.parametrize("name", RUNS)
def test_report_builds_the_pages_and_leaves_the_data_alone(copy, name):
    folder = copy / name
    stored = {path: path.read_bytes() for path in folder.rglob("*.json*")}
    finished = rooms_harness("report", folder, cwd=copy)
    assert finished.code == 0, finished
    summary = summary_in(folder)
    for page in ("report.html", "summary.md"):
        text = (folder / page).read_text(encoding="utf-8")
        shown = [summary["scenario"], *summary["violations"], *(it["kind"] for it in summary["deploys"])]
        assert [it for it in shown if it not in text] == []
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    failures = " ".join(it.get("name") for it in cases if it.find("failure") is not None)
    assert [it for it in summary["violations"] if it not in failures] == []
    assert {path: path.read_bytes() for path in stored} == stored


@pytest.mark.parametrize(("new", "code"), [("passed", 0), ("failed", 1), ("killed", 3)])
def test_compare_judges_the_runs(copy, new, code):
    finished = rooms_harness("compare", "passed", new, cwd=copy)
    assert finished.code == code, finished


def test_replay_shows_the_evidence_with_its_hand(copy):
    for path in copy.glob("failed/evidence/*.json"):
        evidence = read_json(path)
        finished = rooms_harness("replay", path, cwd=copy)
        assert (finished.code, finished.stderr) == (1, ""), finished  # Evidence is of a failure.
        assert evidence["check"] in finished.stdout
        assert len(finished.stdout.splitlines()) > len(evidence["replay"]["actions"])


def test_cached_profiles_are_reused(release, server, tmp_path):
    cached = release / "cache" / product.cache_folder(read_json(release / "standin.json")["url"])
    shutil.copytree(cached, tmp_path / "cache" / product.cache_folder(server.url))
    finished = run(tmp_path, "smoke", "--target", server.url, "--tables", 1, "--hands", 1, "--seed", 1)
    assert finished.code == 0, finished
    generator = finished.summary["generator"]
    assert (generator["profiles_reused"], generator["profiles_made"]) == (4, 0)
    assert "\nstandin_profiles_created_total 0.0" in product.get(server.metrics_url)


async def test_finished_hands_are_remembered_and_the_live_hand_resumes(release, server):
    was = read_json(release / "standin.json")
    room, players = was["live"]["room"], product.identities_in(release / "cache")[:2]
    past = product.remembered(server.url, players[0])
    assert lost(was["past"], past) == []
    assert [GAME.audit(it) for it in past["replays"]] == [None] * 3

    async with product.seated(server.url, players, room["id"]) as table:
        await table.until(lambda it: it.view is not None)
        assert lost(was["live"]["views"], as_json([it.view for it in table.seats])) == []
        now = json.loads(product.get(f"{server.url}/api/rooms/{room['id']}", players[0].headers))
        assert lost(room, now) == []

        await table.play(room["hand"])
        replay = await table.api.replay(players[0], room["id"], room["hand"])
        assert GAME.audit(replay) is None
        scores = [sum(it) for it in zip(room["scores"], replay["result"]["points"], strict=True)]
        assert list(table.seats[0].room.scores) == scores
