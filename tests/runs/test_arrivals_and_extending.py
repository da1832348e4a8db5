"""Whole runs on two workers: arrivals above and below a known capacity, and code of a user's own."""

import json
from xml.etree import ElementTree

import pytest

from harness.formats.folder import RunFolder
from tests.support.cli import locustfile, rooms_harness, run
from tests.support.standin import running_standin

pytestmark = pytest.mark.slow

MODULE = """
from pathlib import Path

from harness.extending import *

Path("imported").touch()
ODD = Check("odd-hands", "Only odd hands end")


@on(HandEnded)
def ended(judge, it):
    judge.require(it.hand % 2, ODD, f"hand {it.hand} ended")


@behaviour("again", Moment.OWN_TURN)
async def again(context):
    await context.player.enter_again()
"""


def test_arrivals_above_the_servers_capacity_fail_and_those_below_it_pass(tmp_path):
    scenario = locustfile(
        tmp_path, "tables=16, duration=5, think=(0, 0), kinds=[TableKind(name='two', seats=2)]"
    )
    flags = ["--seed", 1, "--processes", 2, "--threshold", "turned_away{kind=two}.share<10%"]
    flags += ["--threshold", "turned_away.count<1"]
    # A hand of two takes about 20 actions, so at 33 actions a second the server can take 1.7 tables a second.
    with running_standin(tmp_path, "--service-time", 30, "--seed", 1) as standin:
        below, above = (
            run(tmp_path, scenario, *flags, "--target", standin.url, "--arrivals", rate, out=f"at-{rate}")
            for rate in (0.5, 7)
        )
    # A machine that is too busy keeps the blame off the server, and still gives no pass.
    code, outcome = (3, "inconclusive") if above.summary["generator"]["saturated"] else (1, "fail")
    assert (below.code, above.code) == (0, code), f"{below}\n{above}"
    assert above.summary["violations"] == {}
    assert [it["outcome"] for it in above.summary["thresholds"]] == [outcome, outcome]
    assert above.summary["kinds"]["two"]["arrivals"]["turned_away"] > 5
    assert above.summary["load"]["most_open"] <= 16
    ticks = RunFolder(above.out).read_timeline()
    waits = [it.others["first_card"] for it in ticks if "first_card" in it.others]
    # The first start waits behind no action. With the ceiling full, one waits behind about 15.
    assert max(it.longest for it in waits[1:]) > max(0.3, waits[0].percentile(1) + 0.15)
    assert "turned away" in above.stdout
    assert all(words in (above.out / "report.html").read_text() for words in ("First card", "act{kind=two}"))


def test_a_users_check_is_like_a_shipped_one_and_only_the_user_has_it_imported(tmp_path):
    (project := tmp_path / "project").mkdir()
    (project / "mine.py").write_text(MODULE)
    kinds = "[TableKind(seats=2, behaviours={'mine:again': 6000})]"
    scenario = locustfile(project, f"tables=2, hands=6, think=(0, 0), checks=['mine:ODD'], kinds={kinds}")
    done = run(tmp_path, scenario, "--processes", 2, "--allow", "Odd_Hands", "--only", "again")
    assert (done.code, done.summary["checked"]["odd-hands"]) == (0, 6), done
    assert done.summary["behaviours"]["again"] > 0
    broke = done.summary["violations"]["odd-hands"]

    (project / "mine.py").rename(tmp_path / "mine.py")
    for name in ("imported", "out/report.html", "out/junit.xml"):
        (tmp_path / name).unlink()
    rooms_harness("report", done.out, cwd=tmp_path)
    assert "Only odd hands end" in (done.out / "report.html").read_text()
    case = ElementTree.parse(done.out / "junit.xml").find(".//testcase[@name='odd-hands']")
    assert "warning, allowed" in case.findtext("system-out")
    unnamed = rooms_harness("judge", done.out, cwd=tmp_path)
    assert (unnamed.code, "--check" in unnamed.stdout, (tmp_path / "imported").exists()) == (3, True, False)

    # Away from its summary, a history is no longer known to have been allowed.
    (done.out / "summary.json").unlink()
    named = rooms_harness("judge", done.out, "--check", "mine:ODD", "--json", cwd=tmp_path)
    assert (named.code, json.loads(named.stdout)["violations"]) == (1, {"odd-hands": broke})
