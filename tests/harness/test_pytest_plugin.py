"""The fixtures, in a pytest process of their own as a user would have it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.proxy import metric
from tests.support.standin import running_standin

ROOT = Path(__file__).parents[2]
HEADER = """
import asyncio, os, signal, sys
import pytest
from botclients.bots import open_table
from botclients.rooms import RoomsApi
pytestmark = pytest.mark.asyncio
"""
AGAINST_A_RIGHT_SERVER = """
@pytest.mark.rooms_table(bots=3, seats=4, manual=True, turn_seconds=0)
async def test_by_hand(rooms_table):
    table = rooms_table
    host, guest, leaver = table.bots
    assert await table.refusal_of(RoomsApi.start, guest.who, table.room_id) == "not_host"
    await leaver.leave()
    await table.call(RoomsApi.change_room, host.who, table.room_id, bots_fill=False)
    await guest.react("wave")
    await table.deal()
    while bot := await table.next_turn():
        assert await bot.act({"type": "dance"})
        assert await bot.act(await bot.choose()) is None
    await table.call(RoomsApi.change_room, host.who, table.room_id, seats=2)
    host.manual = guest.manual = False
    assert (await table.play_hand()).number == 2

@pytest.mark.rooms_table(bots=1, people=1)
async def test_beside_another_client(rooms_table, rooms_target):
    async with open_table(rooms_target, 1, code=rooms_table.code):
        assert (await rooms_table.play_hand()).result

async def test_that_fails_by_itself(rooms_table):
    assert rooms_table.code == "none"

async def test_no_locust(rooms_table):
    assert not {"locust", "gevent"} & sys.modules.keys()
"""
ASSERTS_NOTHING = """
async def test_plays(rooms_table):
    await rooms_table.play_hand()
"""

pytestmark = pytest.mark.slow


def run_pytest(folder, tests, *flags):
    (folder / "test_theirs.py").write_text(HEADER + tests)
    command = [sys.executable, "-m", "pytest", "-p", "harness.pytest_plugin", "-rA", "--tb=short", *flags]
    command += ["--basetemp", folder / "temp"]
    env = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=150)
    output = done.stdout + done.stderr
    return {
        name: outcome for outcome, name in re.findall(r"^([A-Z]+) test_theirs.py::(\w+)", output, re.M)
    }, output


def test_on_a_named_target_only_a_tests_own_failure_fails_and_no_room_is_left(tmp_path):
    with running_standin(tmp_path, "--seed", 1) as server:
        outcomes, output = run_pytest(tmp_path, AGAINST_A_RIGHT_SERVER, f"--rooms-target={server.url}")
        assert metric(server, "tohe_rooms_open") == 0
        assert metric(server, "standin_profiles_created_total") == 4
    assert outcomes.pop("test_that_fails_by_itself") == "FAILED", output
    assert list(outcomes.values()) == ["PASSED"] * 3, output


def test_a_violation_fails_a_test_that_asserts_nothing_and_an_allowed_one_warns(tmp_path):
    flags = ("--rooms-defect=wrong-score,leak-hand", "--rooms-allow=hidden-cards")
    outcomes, output = run_pytest(tmp_path, ASSERTS_NOTHING, *flags)
    assert outcomes == {"test_plays": "FAILED"}, output
    assert "series-score broke 1 time: " in output and "hidden-cards broke" not in output
    assert "RoomsWarning: hidden-cards" in output
    assert list(Path(re.search("Evidence: (.*)", output)[1]).glob("evidence/series-score-*.json"))


def test_a_remote_target_is_refused_with_the_flag_that_allows_it(tmp_path):
    outcomes, output = run_pytest(tmp_path, ASSERTS_NOTHING, "--rooms-target=rooms.invalid")
    assert outcomes == {"test_plays": "ERROR"}
    assert "add --rooms-allow-remote" in output
