import msgspec
import pytest

from harness.commands.capacity import Criteria
from harness.commands.compare import StoredRun
from harness.formats.server import ServerSample
from harness.formats.summary import Generator, Ground, LoadDelivered, Reason, Shortfall
from harness.scenario import TableKind
from harness.verdict.thresholds import parse_threshold
from tests.support.reports import histogram
from tests.support.timelines import TABLES, ticks, write_run

CRITERIA = Criteria([parse_threshold("act.p95<250ms"), parse_threshold("refused.share<1%")], 10, 20)


def with_each_tick(**fields):
    def change(tick):
        for name, value in fields.items():
            setattr(tick, name, value)

    return {"timeline": ticks(change=change)}


def short_of_load(cause):
    return {"load": LoadDelivered(asked=TABLES, wanted=TABLES, most_open=4, shortfall=cause)}


def with_a_pause(tick):
    if tick.at_s == 20:
        tick.act.record(1.5, 100)
        tick.paused, tick.paused_net = {"act": histogram(*[1.5] * 100)}, {"act": histogram(*[0.02] * 100)}
        tick.generator_paused_s, tick.loop_lag_max_ms = 1.48, 1480


SATURATED = {"generator": Generator(saturated=True)}
SLOW = {"timeline": ticks(ms=400)}
CASES = {
    "quick": ({}, "held", ""),
    "slow-only-while-settling": ({"timeline": ticks(ms=lambda s: 900 if s <= 10 else 20)}, "held", ""),
    "slow": (SLOW, "broke", "act.p95<250ms broke"),
    "many-refusals": (with_each_tick(refused={"raced": 5}), "broke", "refused.share"),
    "tables-never-opened": (with_each_tick(tables={"playing": 4, "opening": 6}), "broke", "only 4.0 of"),
    "tables-not-counted-as-load": (with_each_tick(tables_open=8), "broke", "only 8.0 of"),
    "server-short-of-load": (short_of_load(Shortfall.SERVER), "broke", "at most 4 of 10 tables"),
    "tables-held-by-a-proxy": (
        with_each_tick(tables_open=4) | {"doubts": [Reason(Ground.RATE_LIMIT, "join met a limit")]},
        "unknown",
        "join met a limit",
    ),
    "tables-lost": (short_of_load(Shortfall.LOST), "broke", "tables were lost"),
    "held-by-our-pacing": (short_of_load(Shortfall.PACING), "generator", "our own pacing"),
    "short-of-load-and-saturated": (
        short_of_load(Shortfall.GENERATOR) | {"generator": Generator(saturated=True)},
        "generator",
        "saturated",
    ),
    "slow-once-corrected": (
        with_each_tick(held_back={"act": histogram(*[2] * 10)}),
        "broke",
        "2.00 s corrected for stalls",
    ),
    "slow-only-in-our-pause": ({"timeline": ticks(change=with_a_pause)}, "generator", "paused for 1.48 s"),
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
    "saturated": (with_each_tick(generator_paused_s=0.06) | SATURATED, "generator", "saturated"),
    "saturated-only-while-settling": (SLOW | SATURATED, "broke", "act.p95<250ms broke"),
    "timeouts-and-saturated": ({"violations": {"answers-in-time": 3}} | SATURATED, "generator", "saturated"),
    "errors-and-saturated": ({"violations": {"server-errors": 1}} | SATURATED, "generator", "server-errors"),
    "saturated-once-settled": (with_each_tick(generator_saturated=True), "generator", "saturated"),
    "out-of-ports": ({"generator": Generator(local_errors={"EADDRNOTAVAIL": 2})}, "generator", "EADDR"),
    "cut-short": ({"doubts": [Reason(Ground.CUT_SHORT, "the run was cut short")]}, "unknown", "cut short"),
    "ended-early": ({"timeline": ticks(seconds=12, ms=400)}, "unknown", "too little"),
    "too-few-samples": ({"timeline": ticks(seconds=25, rate=1)}, "unknown", "longer --hold"),
    "uneven-load": ({"settings": {"stages": [{"at": 0, "load": 0.1}]}}, "unknown", "even load"),
    "one-slow-spell": ({"timeline": ticks(ms=lambda s: 900 if 19 <= s <= 21 else 20)}, "broke", "act.p95"),
}
NOISY = {
    *("one-slow-spell", "slow-only-in-our-pause", "timeouts-and-saturated"),
    *("saturated", "saturated-once-settled", "short-of-load-and-saturated"),
}


def judged(tmp_path, run, criteria=CRITERIA):
    return criteria.judge(TABLES, StoredRun.read(write_run(tmp_path / "step", **{"timeline": ticks()} | run)))


@pytest.mark.parametrize("case", CASES)
def test_the_outcome_of_a_step(tmp_path, case):
    run, outcome, words = CASES[case]
    step = judged(tmp_path, run)
    assert (step.outcome, step.noisy) == (outcome, case in NOISY), step
    assert words in "; ".join(step.reasons)


def test_a_step_has_its_players_and_the_servers_figures_once_settled(tmp_path):
    def sample(tick):
        tick.server = ServerSample(cpu_s=0.9 * tick.at_s, rss_mb=900 if tick.at_s < 5 else 200)
        tick.machine_cpu = 0.5

    kinds = [TableKind(weight=3, spectators=2), TableKind(clients=2, server_bots="easy")]
    run = {"timeline": ticks(change=sample), "settings": {"kinds": msgspec.to_builtins(kinds)}}
    step = judged(tmp_path, run, Criteria([parse_threshold("server.cpu.mean<80%")], 10, 20))
    assert (step.outcome, step.players, step.machine_cpu) == ("broke", 35, 0.5)
    assert (step.server.memory_mb.max, step.measured) == (200, {"server.cpu.mean": 0.9})


def test_a_threshold_on_a_server_that_was_not_sampled_never_holds(tmp_path):
    step = judged(tmp_path, {}, Criteria([parse_threshold("server.memory.max<512MiB")], 10, 20))
    assert step.outcome == "unknown" and "--server-metrics" in step.reasons[0]
