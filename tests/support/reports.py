"""Run folders made by hand, for the report."""

from msgspec import to_builtins

from botclients.games import game_named
from harness.base.histogram import Histogram
from harness.formats.evidence import Evidence
from harness.formats.folder import RunFolder
from harness.formats.summary import Latency, Summary
from harness.formats.timeline import Tick

MARKUP = (
    "</pre></td></title></svg><img src=http://127.0.0.1:1/x onerror=alert(1)><script>alert(2)</script>"
    " ![a](http://127.0.0.1:1/y) **b** `c` | {{ 7*7 }} &amp; \"'"
)


def histogram(*seconds):
    made = Histogram()
    for value in seconds:
        made.record(value)
    return made


def tick(at_s, **fields):
    return Tick(**{"at_s": at_s, "seconds": 1.0, "act": histogram(0.002, 0.004), "accepted": 2} | fields)


def summary(**fields):
    usual = {
        "verdict": "pass",
        "complete": True,
        "scenario": "steady",
        "seed": 7,
        "target": "http://localhost:4720",
        "command": "rooms-harness run steady --seed 7",
        "latency_ms": {"act": Latency(10, 2.0, 3.0, 4.0, 5.0)},
    }
    return Summary(**usual | fields)


def evidence(**fields):
    usual = {"id": "referee-0-1", "check": "referee", "message": "wrong", "time": "now", "game": "tien-len"}
    return Evidence(**usual | fields)


def dealt_view(seat):
    game = game_named("tien-len")
    return to_builtins(game.deal(4, 5, game.options({}), None).view(seat))


def run_folder(path, run, ticks=None, evidence=()):
    folder = RunFolder.claim(path, run.scenario)
    for it in [tick(at) for at in range(1, 9)] if ticks is None else ticks:
        folder.append_tick(it)
    for it in evidence:
        folder.write_evidence(it)
    folder.write_summary(run, final=run.complete)
    return folder
