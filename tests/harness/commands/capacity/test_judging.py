import pytest

from harness.commands.capacity import Criteria
from harness.commands.compare import StoredRun
from harness.formats.summary import Generator
from harness.verdict.thresholds import parse_threshold
from tests.support.timelines import TABLES, ticks, write_run

CRITERIA = Criteria([parse_threshold("act.p95<250ms"), parse_threshold("refused.share<1%")], 10, 20)


def with_each_tick(**fields):
    def change(tick):
        for name, value in fields.items():
            setattr(tick, name, value)

    return {"timeline": ticks(change=change)}


SLOW = {"timeline": ticks(ms=400)}
CASES = {
    "quick": ({}, "held", ""),
    "slow-only-while-settling": ({"timeline": ticks(ms=lambda s: 900 if s <= 10 else 20)}, "held", ""),
    "slow": (SLOW, "broke", "act.p95<250ms broke"),
    "many-refusals": (with_each_tick(refused={"raced": 5}), "broke", "refused.share"),
    "tables-never-opened": (with_each_tick(tables={"playing": 4, "opening": 6}), "broke", "only 4.0 of"),
    "timeouts": ({"violations": {"answers-in-time": 3}}, "broke", "answers-in-time broke x3"),
    "errors-when-slow": (SLOW | {"violations": {"server-errors": 1}}, "broke", "server-errors"),
    "errors-when-quick": ({"violations": {"server-errors": 1}}, "wrong", "server-errors"),
    "wrong-and-slow": (SLOW | {"violations": {"referee": 1, "table-moves": 1}}, "wrong", "referee"),
    "wrong-and-saturated": (
        {"violations": {"replay": 1}, "generator": Generator(saturated=True)},
        "wrong",
        "",
    ),
    "allowed": ({"violations": {"referee": 1}, "allowed": ["referee"]}, "held", ""),
    "saturated": (SLOW | {"generator": Generator(saturated=True)}, "generator", "saturated"),
    "saturated-once-settled": (with_each_tick(generator_saturated=True), "generator", "saturated"),
    "out-of-ports": ({"generator": Generator(local_errors={"EADDRNOTAVAIL": 2})}, "generator", "EADDR"),
    "cut-short": ({"misgivings": ["the run was cut short"]}, "unknown", "cut short"),
    "ended-early": ({"timeline": ticks(seconds=12, ms=400)}, "unknown", "too little"),
    "too-few-samples": ({"timeline": ticks(seconds=25, rate=1)}, "unknown", "longer --hold"),
    "uneven-load": ({"settings": {"stages": [{"at": 0, "load": 0.1}]}}, "unknown", "even load"),
}


@pytest.mark.parametrize(("run", "outcome", "words"), CASES.values(), ids=CASES)
def test_the_outcome_of_a_step(tmp_path, run, outcome, words):
    step = CRITERIA.judge(TABLES, StoredRun.read(write_run(tmp_path / "step", **{"timeline": ticks()} | run)))
    assert step.outcome == outcome, step
    assert words in "; ".join(step.reasons)
