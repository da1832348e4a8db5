"""The real commands with the caro example."""

import gzip
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.support.cli import locustfile, rooms_harness, run
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
CARO = ("--game", "caro:Caro")
LAST_STONE = re.compile(r"\[[XO]\]")
OF_SECRETS = {"hidden-cards", "same-deal", "fair-deals", "timer-past-easy-bot"}


@pytest.fixture
def folder(tmp_path):
    """A user's own, with a copy of the example."""
    shutil.copytree(ROOT / "examples/caro", tmp_path / "caro")
    return tmp_path


def test_caro_passes_deploy_and_no_check_of_secrets_is_run_or_missed(folder):
    done = run(folder, "deploy", *CARO, "--tables", 10, "--duration", "10s", "--think", "0.1-0.3")
    summary = done.summary
    assert done.code == 0, done
    assert [it["hands_live"] > 0 for it in summary["deploys"]] == [True] * 3
    assert set(summary["not_applicable"]) == {*OF_SECRETS, "refusal-changes-nothing"}
    assert not OF_SECRETS & {*summary["checked"], *summary["promised"], *summary["not_met"]}
    shown = done.stdout + "".join(
        (done.out / it).read_text() for it in ("report.html", "summary.md", "junit.xml")
    )
    assert [name for name in OF_SECRETS if name in shown] == []


def test_a_bug_in_caros_server_is_drawn_and_its_files_import_nothing(folder):
    done = run(folder, "smoke", *CARO, "--defect", "caro.bugs:MissesDiagonals", "--fail-fast")
    assert (done.code, list(done.summary["violations"])) == (1, ["referee"]), done
    assert LAST_STONE.search((done.out / "report.html").read_text())
    evidence = next((done.out / "evidence").glob("*.json"))
    assert LAST_STONE.search(rooms_harness("replay", evidence, *CARO, cwd=folder).stdout)
    assert "as in the run" in rooms_harness("judge", done.out, *CARO, cwd=folder).stdout

    (folder / "trap.py").write_text("open('imported', 'w')")
    for path in (it for it in done.out.rglob("*.json*")):
        unpack, pack = (gzip.decompress, gzip.compress) if path.suffix == ".gz" else (bytes, bytes)
        text = unpack(path.read_bytes())
        path.write_bytes(pack(text.replace(b"co-caro", b"trap:Game").replace(b"caro:Caro", b"trap:Game")))
    (folder / "replay.json").write_text(json.dumps({"gameId": "trap:Game", "seed": 1, "actions": []}))
    for command in (("judge", done.out), ("audit", "replay.json"), ("repro", evidence, "--stand-in")):
        said = rooms_harness(*command, cwd=folder)
        assert said.code in (1, 2) and "--game module:name" in said.stdout + said.stderr, said
    assert "referee" in rooms_harness("replay", evidence, cwd=folder).stdout
    assert rooms_harness("report", done.out, cwd=folder).code == 0
    assert not (folder / "imported").exists()


def test_a_mistake_in_the_embedded_stand_in_is_the_games_and_not_the_servers(folder):
    """The game lies beside the scenario, and not in the working directory."""
    (folder / "mine.py").write_text(
        "import sys\nfrom caro import Caro\nclass Mine(Caro):\n"
        "    def carry_out(self, view):\n"
        "        assert 'standin' not in sys.argv[0]\n"
    )
    (elsewhere := folder / "elsewhere").mkdir()
    done = run(elsewhere, locustfile(folder, "game='mine:Mine', tables=1, hands=5, think=(0, 0)"))
    assert (done.code, done.summary["violations"]) == (3, {}), done
    assert done.summary["reasons"][0].endswith(f"{folder / 'mine.py'}, line 5")


def test_capacity_starts_its_stand_in_with_the_game_of_the_scenario(folder):
    (elsewhere := folder / "elsewhere").mkdir()
    scenario = locustfile(folder, "game='caro:Caro', think=(0.05, 0.1)")
    steps = ("--start", 1, "--most", 1, "--settle", "2s", "--hold", "2s", "--threshold", "act.p95<5s")
    done = rooms_harness("capacity", scenario, *steps, "--out", "found", cwd=elsewhere)
    summary = json.loads(next(elsewhere.glob("found/step-01*/summary.json")).read_text())
    assert summary["violations"] == {} and summary["checked"]["referee"], done


def test_doctor_walks_a_served_game_and_names_a_mistake_of_ours(folder):
    (folder / "mine.py").write_text(
        "from caro import Caro\nclass Mine(Caro):\n"
        "    def audit(self, replay):\n"
        "        assert not replay['roomId']\n"
    )
    with running_standin(folder, "--game", "examples.caro:Caro") as standin:
        well, wrong = (
            rooms_harness(
                "doctor",
                "--game",
                game,
                "--target",
                standin.url,
                cwd=folder,
                env={"ROOMS_HARNESS_CACHE": str(folder)},
            )
            for game in ("caro:Caro", "mine:Mine")
        )
        other = run(folder, "smoke", "--target", standin.url)
    assert (other.code, "serves 'co-caro', not tien-len" in other.stderr) == (2, True), other
    assert (well.code, "co-caro" in well.stdout) == (0, True), well
    assert (wrong.code, "fault" in wrong.stdout) == (2, False), wrong
    assert wrong.stderr.strip().endswith("mine.py, line 4")
