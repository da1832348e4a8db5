"""Looks at the product from outside, in the same way when a release is pinned and when it is tested."""

import asyncio
import hashlib
import json
import random
import re
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from prometheus_client.parser import text_string_to_metric_families

from botclients.game import decide
from botclients.games import game_named
from botclients.rooms import (
    Device,
    Identity,
    PushDecoder,
    RoomsApi,
    Seat,
    SeatListener,
    SeatSetup,
    open_session,
)
from botclients.signalr import HubSettings
from tests.support.cli import free_port, locustfile, run, running, wait_for

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/offered.json"))
GAME = game_named("tien-len")
# The values of these labels, and the keys of these maps, depend on what happened in a run.
OPEN_LABELS = {"le", "code", "scenario", "seed", "target", "server_version", "version"}
OPEN_MAPS = {
    *("refused", "settled", "disconnects", "checked", "violations", "behaviours", "local_errors", "options"),
    *("ways_in", "latency_calm_ms", "latency_around_fault_ms", "refusal_examples"),
}


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def lost(old, new, path="$"):
    """Where `new` lacks or has changed something of `old`. Keys that only `new` has are fine."""
    if isinstance(old, dict) and isinstance(new, dict):
        gone = [f"{path}.{key} is gone" for key in old if key not in new]
        return gone + [it for key in old if key in new for it in lost(old[key], new[key], f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [it for n, item in enumerate(old) for it in lost(item, new[n], f"{path}[{n}]")]
    return [] if old == new else [f"{path} was {old!r:.200} and is {new!r:.200}"]


def python(*arguments, stdin=""):
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=90)
    assert done.returncode == 0, done.stderr
    return done.stdout


def python_names(*flags):
    return json.loads(python(HERE / "python_names.py", *flags))


def answers(asked):
    """The exit code and output of each `(arguments, variables)`. None of them may start a run or a server."""
    return json.loads(python(HERE / "many_commands.py", stdin=json.dumps(asked)))


def flags_in(usage):
    found = re.findall(r"^  (?:-\w(?: \S+)?, )?(--[\w-]+)( \S)?", usage, re.MULTILINE)
    return {flag: "takes a value" if value else "a switch" for flag, value in found}


def flags_of(commands):
    helps = answers([([*command.split()[1:], "--help"], {}) for command in commands])
    return {it: flags_in(usage) for it, (code, usage) in zip(commands, helps, strict=True) if code == 0}


def scenario_names():
    ((_, listing),) = answers([(["scenarios"], {})])
    return re.findall(r"^[a-z][\w-]*", listing, re.MULTILINE)


def get(url, headers=None):
    with build_opener(ProxyHandler({})).open(Request(url, headers=headers or {}), timeout=30) as answer:
        return answer.read().decode()


def series_in(pages):
    """Each metric's type and labels, with the values of those labels that are a fixed set."""
    found = {}
    for family in (it for page in pages for it in text_string_to_metric_families(page)):
        if family.name.startswith("process_"):  # Only Linux has these.
            continue
        labels = found.setdefault(family.name, {"type": family.type, "labels": {}})["labels"]
        for label, value in (it for sample in family.samples for it in sample.labels.items()):
            values = labels.setdefault(label, {})
            if label not in OPEN_LABELS and not family.name.endswith("_info"):
                values[re.sub(r"\{\w+\}", "{}", value)] = {}
    return found


def keys_in(value, path=""):
    """The paths of a summary's keys, such as `deploys[].kind`."""
    if isinstance(value, list):
        return {it for item in value for it in keys_in(item, f"{path}[]")}
    found = set()
    for key, inner in value.items() if isinstance(value, dict) else ():
        here = f"{path}.{'*' if path == 'latency_ms' else key}".lstrip(".")
        found |= {here, *(() if key in OPEN_MAPS else keys_in(inner, here))}
    return found


def run_example(folder, examples):
    """Plays the manual's own scenario, which has a deploy. Gives the run, and the metrics that it served."""
    scenario, strategy = examples["scenarios.md"]
    (folder / "friday.py").write_text(scenario, encoding="utf-8")
    (folder / "mine.py").write_text(strategy, encoding="utf-8")
    port, pages = free_port(), []
    flags = ["--tables", 3, "--duration", "2s", "--think", "0.03", "--seed", 1, "--metrics-port", port]
    with running(folder, "friday.py", *flags) as started:

        def scraped_to_the_end():
            with suppress(OSError, HTTPException):
                page = get(f"http://127.0.0.1:{port}/metrics")
                pages[1:] = [page]
            return started.process.poll() is not None

        wait_for(scraped_to_the_end, 150)
        return started.finish(), series_in(pages)


def run_with_every_name(folder, names):
    """One hand against a defect, in a scenario that names every check, behaviour and figure.

    The behaviours are too rare to happen and the thresholds hold for any value, so the defect decides.
    """
    kind = f"TableKind(seats=2, behaviours={dict.fromkeys(names['behaviours'], 1e-9)})"
    fields = f"tables=1, hands=1, think=(0, 0), kinds=[{kind}], promises={names['checks']}"
    path = locustfile(folder, f"{fields}, thresholds={names['thresholds']}")
    timers = [f"--timer={name}=30s" for name in names["timers"] if name != "poll"] + ["--timer=poll=0.2s"]
    return run(folder, path.name, "--defect", "wrong-score", "--seed", 1, *timers)


def cache_folder(url):
    """Where a target's profiles are. A change here would strand every cache that exists."""
    return Path("identities", hashlib.sha256(url.encode()).hexdigest()[:16])


def identities_in(cache):
    shards = [read_json(path) for path in sorted(cache.glob("identities/*/*.json"))]
    return [
        Identity(it["id"], it["name"], it["terms"], Device(shard["cookie"]))
        for shard in shards
        for it in shard["profiles"]
    ]


class Table(SeatListener):
    """Seats that move only when they are told to."""

    def __init__(self, api, players, room_id):
        self.api = api
        self._rng = random.Random(1)
        self._changed = asyncio.Event()
        setup = SeatSetup(api.session, api.hub_url, GAME, PushDecoder(GAME.view_type), HubSettings())
        self.seats = [Seat(setup, who, room_id, self, self._rng) for who in players]

    def _note(self, *_):
        self._changed.set()

    on_state = on_view = on_room = on_answer = _note

    async def until(self, holds):
        """Waits until it holds for every seat."""
        while not all(map(holds, self.seats)):
            self._changed.clear()
            await self._changed.wait()

    async def play(self, hand, most_moves=1000):
        await self.until(lambda it: it.hand == hand and it.view is not None)
        while not (view := self.seats[0].view).over and view.moves < most_moves:
            await self.until(lambda it: it.can_act)
            seat = next(it for it in self.seats if it.view.seat == view.turn)
            seat.act(decide(GAME.strategy("normal"), seat.view, self._rng))
            await self.until(lambda it: it.view.moves > view.moves)
        if view.over:
            await self.until(lambda it: it.room.status == "between")


@asynccontextmanager
async def seated(url, players, room_id):
    async with asyncio.timeout(60), open_session() as session:
        table = Table(RoomsApi(session, url), players, room_id)
        try:
            for seat in table.seats:
                seat.connect()
            await table.until(lambda it: it.room is not None)
            yield table
        finally:
            for seat in table.seats:
                await seat.close()


def remembered(url, who):
    """What the server says of a profile's finished hands, less the week's totals, which move with time."""

    def ask(path):
        return json.loads(get(f"{url}/api/rooms/{path}", who.headers))

    history = ask(f"history?game={GAME.id}")
    return {
        "allTime": ask(f"stats?game={GAME.id}")["allTime"],
        "history": history,
        "replays": [ask(f"{it['roomId']}/hands/{it['hand']}") for it in history],
    }
