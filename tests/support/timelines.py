"""Run folders built by hand, for the commands that judge a run by its timeline."""

import random

from harness.base.histogram import Histogram
from harness.formats.folder import RunFolder
from harness.formats.summary import Actions, Hands, Summary
from harness.formats.timeline import Tick
from harness.verdict.judgement import judge

TABLES = 10


def ticks(seconds=30, ms=20.0, rate=50, seed=0, change=lambda tick: None):
    """`ms` is the median round trip, or a function of the second. `change` may alter each tick."""
    rng, made = random.Random(seed), []
    for second in range(1, seconds + 1):
        act = Histogram()
        for _ in range(rate):
            act.record((ms(second) if callable(ms) else ms) / 1000 * rng.lognormvariate(0, 0.2))
        tick = Tick(at_s=second, seconds=1, act=act, fanout=act, accepted=rate, tables_wanted=TABLES)
        tick.tables = {"playing": TABLES}
        change(tick)
        made.append(tick)
    return made


def write_run(path, timeline, doubts=(), unexplained=None, **fields):
    actions = Actions(sum(tick.accepted for tick in timeline), refused={"unexplained": unexplained or {}})
    usual = {"scenario": "steady", "seed": 1, "target": "http://localhost:1", "complete": True}
    summary = Summary(**usual | {"hands": Hands(5), "actions": actions} | fields)
    folder = RunFolder.claim(path, "steady")
    folder.write_summary(judge(summary, doubts), final=summary.complete)
    for tick in timeline:
        folder.append_tick(tick)
    return path
