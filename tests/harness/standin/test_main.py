"""The process: settings, refusals to start, metrics and its temporary folder."""

import argparse
import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness.standin.main import serve
from harness.standin.options import add_arguments
from harness.standin.schema import FORMAT
from harness.standin.store import DATABASE
from tests.harness.standin.raw import PATIENCE_S, serving
from tests.support.standin import ROOT


def refusal(capsys, *args):
    add_arguments(parser := argparse.ArgumentParser())
    assert serve(parser.parse_args([str(arg) for arg in args])) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


@pytest.mark.parametrize(
    ("args", "env", "words"),
    [
        (["--defect", "leak-hnd"], {}, "did you mean leak-hand?"),
        (["--port", "70000"], {}, "--port: '70000'"),
        (["--delay=-1"], {}, "--delay: '-1'"),
        (["--data", ""], {}, "--data is empty"),
        ([], {"Rooms__GraceSeconds": "soon"}, "Rooms__GraceSeconds: 'soon'"),
        ([], {"Rooms__GraceSeconds": "nan"}, "Rooms__GraceSeconds: 'nan'"),
        ([], {"Hub__KeepAliveSeconds": "0"}, "must be more than 0"),
        ([], {"Rooms__BotThinkMaxMs": "5"}, "Rooms__BotThinkMinMs is more"),
    ],
)
def test_a_bad_setting_is_one_line(capsys, monkeypatch, args, env, words):
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    assert words in refusal(capsys, *args)


def test_a_port_or_a_folder_in_use_is_refused(capsys, shared_standin):
    port = shared_standin.url.rpartition(":")[2]
    assert f"cannot listen on port {port}" in refusal(capsys, "--port", port)
    assert "in use by another stand-in" in refusal(capsys, "--port", 0, "--data", shared_standin.data)


def test_a_newer_or_foreign_database_is_refused_and_left_as_it_is(capsys, tmp_path):
    path = tmp_path / DATABASE
    with closing(sqlite3.connect(path)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT + 1}")
    for content, words in [
        (path.read_bytes(), f"has format {FORMAT + 1}"),
        (b"notes" * 99, "not a database"),
    ]:
        path.write_bytes(content)
        assert words in refusal(capsys, "--port", 0, "--data", tmp_path)
        assert path.read_bytes() == content


async def test_config_reports_the_settings_and_the_environment_wins(tmp_path):
    async with serving(
        tmp_path, "--short-timers", Rooms__GraceSeconds=0.5, StandIn__ApiVersion="v9"
    ) as client:
        config = (await client.request("GET", "/api/config")).body
    assert (config["apiVersion"], config["proofOfWork"], config["standIn"]["defect"]) == ("v9", False, None)
    assert config["standIn"]["timers"] == {
        "grace": 0.5,
        "nextHand": 5,
        "keepAlive": 2,
        "clientTimeout": 6,
        "statefulHold": 2,
        "botThinkMax": 0.09,
        "idle": 1800,
    }


async def test_metrics_count_rooms_and_calls_from_zero(tmp_path):
    async with serving(tmp_path) as client:
        before = await client.metrics()
        await (await client.table(3)).step()
        after = await client.metrics()
        assert (await client.request("GET", "/metrics")).status == 404
    calls = [name for name in before if name.startswith("standin_calls_total")]
    assert (len(calls), sum(before[name] for name in calls), after.keys()) == (46, 0, before.keys())
    expected = {
        "tohe_rooms_open": 1,
        "tohe_rooms_playing": 1,
        "tohe_rooms_connected": 3,
        "tohe_database_up": 1,
        'standin_calls_total{call="POST /api/rooms/{id}/join"}': 2,
        'standin_calls_total{call="hub Act"}': 1,
    }
    assert {name: after[name] for name in expected} == expected


def test_ctrl_c_removes_the_temporary_folder(tmp_path):
    command = [sys.executable, "-m", "harness.standin", "--port", "0"]
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline().startswith("stand-in listening on http://127.0.0.1:")
            assert list(tmp_path.glob(f"*/{DATABASE}"))
            process.send_signal(signal.SIGINT)
            assert process.wait(PATIENCE_S) == 0
        finally:
            process.kill()
    assert list(tmp_path.iterdir()) == []


def test_the_flags_load_without_the_server():
    script = (
        "import sys, harness.standin.options; print({'aiohttp', 'msgspec', 'asyncio'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True) == "set()\n"
