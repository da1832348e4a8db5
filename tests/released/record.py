"""Pins a release: `python -m tests.released.record COMMIT` writes `tests/released/<its version>/`.

The commit is unpacked into a temporary folder and writes every file itself. What can be made again from the
rest, the pages and the logs, is left out. A folder that is committed is never written again: when a test of
it fails, the product has broken a promise. The cookies in it are those of a stand-in that no longer exists.
"""

import asyncio
import gzip
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import msgspec

import botclients
from botclients.rooms import RoomsApi, RoomSettings, open_session
from tests.released import product
from tests.released.product import GAME, HERE
from tests.support import standin
from tests.support.cli import locustfile, rooms_harness, run, running

ROOT = HERE.parents[1]
KEPT = ("summary.json", "checkpoint.json", "timeline.jsonl", "evidence/*.json")
MOVES_OF_THE_LIVE_HAND = 5


def write_json(path, value):
    """Indents down to the values that fit on a line, which keeps the file short and its diffs readable."""

    def text(value, margin):
        flat = json.dumps(value, ensure_ascii=False)
        if len(flat) < 160 or not isinstance(value, dict):
            return flat
        lines = (f"{margin} {json.dumps(key)}: {text(it, margin + ' ')}" for key, it in value.items())
        return "{\n" + ",\n".join(lines) + f"\n{margin}}}"

    path.write_text(text(value, "") + "\n", encoding="utf-8")


def keep(source, patterns, to):
    for path in (it for pattern in patterns for it in source.glob(pattern)):
        (copy := to / path.relative_to(source)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def record_runs(work, pinned):
    kind = "TableKind(behaviours={'blip': 10, 'illegal-action': 30})"
    fields = f"tables=3, duration=30, think=(0.05, 0.1), kinds=[{kind}], deploys=[Deploy('kill', at=0.8)]"
    path = locustfile(work, f"{fields}, thresholds=['act.p95<1s', 'recovery.max<30s']", "pinned")
    passed = run(work, path.name, "--seed", 1, out="passed")
    assert passed.code == 0, passed
    flags = ["--tables", 1, "--hands", 1, "--seed", 1]
    failed = run(work, "smoke", "--defect", "wrong-score", *flags, out="failed")
    assert failed.code == 1, failed
    with running(work, "steady", "--tables", 2, "--think", "0.1", "--seed", 1, out="killed") as killed:
        killed.await_play()
        for process in [*killed.family(), killed.process]:
            # The stand-in and its guardian are left to clear away their own folder.
            if process is killed.process or "locust" in " ".join(process.cmdline()):
                process.kill()
    for name in ("passed", "failed", "killed"):
        keep(work / name, KEPT, pinned / name)
    assert (pinned / "killed/checkpoint.json").exists()
    flags = "--stand-in --start 2 --most 4 --settle 2s --hold 5s --think 0.05 --seed 1 --out capacity"
    searched = rooms_harness("capacity", *flags.split(), cwd=work)
    assert (work / "capacity/capacity.json").exists(), searched
    keep(work / "capacity", ["capacity.json"], pinned)


async def leave_a_live_hand(url, players):
    """With no turn timer and no takeover, the hand waits for its players however slow a test is."""
    settings = RoomSettings(seats=2, bots_take_over=False, turn_seconds=0)
    async with open_session() as session:
        api = RoomsApi(session, url)
        room = await api.create_room(players[0], GAME.id, settings)
        await api.join(players[1], room.id)
    async with product.seated(url, players, room.id) as table:
        await table.api.start(players[0], room.id)
        await table.play(1)
        await table.api.start(players[0], room.id)
        await table.play(2, MOVES_OF_THE_LIVE_HAND)
        return {
            "room": json.loads(product.get(f"{url}/api/rooms/{room.id}", players[0].headers)),
            "views": [msgspec.to_builtins(it.view) for it in table.seats],
        }


def record_server(work, pinned):
    with standin.running_standin(work, "--seed", 1) as server:
        flags = ["--target", server.url, "--tables", 1, "--hands", 2, "--seed", 1]
        played = run(work, "smoke", *flags, out="cached", env={"ROOMS_HARNESS_CACHE": str(work / "profiles")})
        assert played.code == 0, played
        keep(work / "profiles", ["identities/*/*.json"], pinned / "cache")
        players = product.identities_in(pinned / "cache")
        live = asyncio.run(leave_a_live_hand(server.url, players[:2]))
        past = product.remembered(server.url, players[0])
        write_json(pinned / "standin.json", {"url": server.url, "live": live, "past": past})
        # A clean stop folds the write-ahead log into the one file.
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    database = (server.data / "standin.sqlite3").read_bytes()
    (pinned / "standin.sqlite3.gz").write_bytes(gzip.compress(database, mtime=0))


def record_offer(tree, work, pinned, commit):
    manual = {path.name: path.read_text(encoding="utf-8") for path in sorted(tree.glob("docs/*.md"))}
    examples = {
        page: found
        for page, text in manual.items()
        if (found := re.findall(r"^```python\n(.*?)^```$", text, re.DOTALL | re.MULTILINE))
    }
    (_, usage), (_, serve), (_, no_figure) = product.answers(
        [(["--help"], {}), (["serve", "--help"], {}), (["run", "--threshold", "zzzzzz<1"], {})]
    )
    commands = ["rooms-harness", *(f"rooms-harness {it}" for it in re.findall(r"^    (\w+)", usage, re.M))]
    (work / "example").mkdir()
    example, metrics = product.run_example(work / "example", examples)
    assert example.code == 0, example
    python = product.python_names()
    operations = ["fanout", *metrics["rooms_harness_round_trip_seconds"]["labels"]["operation"]]
    figures = [
        *no_figure.partition(", or ")[2].strip().split(", "),
        *(f"act.{it}" for it in ("p50", "p99", "p99.9", "mean", "max")),
        *(f"{it}{calm}.p95" for it in operations for calm in ("", "_calm")),
    ]
    names = {
        "scenarios": product.scenario_names(),
        "checks": list(metrics["rooms_harness_checks"]["labels"]["check"]),
        "behaviours": list(metrics["rooms_harness_behaviours"]["labels"]["behaviour"]),
        "thresholds": [it + (">=0s" if re.search(r"\.(p\d|mean|max)", it) else ">=0") for it in figures],
        "timers": [it.replace("_", "-") for it in python["harness.scenario"]["Timers"]["parameters"]],
        "defects": re.search(r"plant one fault: (.*)", serve)[1].split(", "),
    }
    named = product.run_with_every_name(work, names)
    assert named.code == 1, named
    with standin.running_standin(work) as server:
        stand_in = {
            "flags": product.flags_in(product.python("-m", "harness.standin", "--help")),
            "variables": sorted(set(re.findall(r"`([A-Z]\w+__\w+)`", manual["stand-in.md"]))),
            "metrics": product.series_in([product.get(server.metrics_url)]),
            "config": sorted(product.keys_in(json.loads(product.get(f"{server.url}/api/config")))),
        }
    offered = {
        "commit": commit,
        "python": python,
        "commands": product.flags_of(commands),
        "exit codes": re.search(r"exit codes: (.*)", usage)[1].split(", "),
        "names": names,
        "summary keys": sorted(product.keys_in(example.summary) | product.keys_in(named.summary)),
        "metrics": metrics,
        "stand-in": stand_in,
        "examples": examples,
    }
    write_json(pinned / "offered.json", offered)


def record(tree, commit):
    """Runs with the release first on the path, as do the processes that it starts."""
    work, pinned = tree.parent / "work", tree.parent / "pinned"
    assert Path(botclients.__file__).is_relative_to(tree)
    assert Path(product.python("-c", "import harness; print(harness.__file__)").strip()).is_relative_to(tree)
    final = HERE / product.python("-m", "harness", "--version").split()[-1]
    if final.exists():
        sys.exit(f"{final} exists, and a release is pinned only once")
    standin.ROOT = tree  # The stand-in is started there, and imports from its working directory.
    work.mkdir()
    pinned.mkdir()
    record_server(work, pinned)
    record_offer(tree, work, pinned, commit)
    record_runs(work, pinned)
    for path in filter(Path.is_file, pinned.rglob("*")):
        content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        for place in (tree.parent, ROOT, sys.prefix, f"{Path.home()}/", f"{tempfile.gettempdir()}/"):
            assert os.fsencode(place) not in content, f"{path.name} names {place}"
    shutil.copytree(pinned, final)


def main(commit):
    with tempfile.TemporaryDirectory() as scratch:
        (tree := Path(scratch, "release").resolve()).mkdir()
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "--exclude", "tests"], input=archive, cwd=tree, check=True)
        env = os.environ | {"PYTHONPATH": f"{tree}{os.pathsep}{ROOT}", "ROOMS_HARNESS_CACHE": scratch}
        code = "import sys, pathlib, tests.released.record as it; it.record(pathlib.Path.cwd(), sys.argv[1])"
        return subprocess.call([sys.executable, "-P", "-c", code, commit], cwd=tree, env=env)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)
