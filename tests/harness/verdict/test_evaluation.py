import pytest

from harness.base.meter import Meter
from harness.formats.server import Change
from harness.formats.summary import (
    Actions,
    DeployRecord,
    Generator,
    Ground,
    Hands,
    LoadDelivered,
    Reason,
    Reconnects,
    Shortfall,
    Summary,
    Tables,
    ThresholdResult,
)
from harness.verdict.evaluation import evaluate
from harness.verdict.thresholds import parse_threshold
from tests.support.reports import histogram

PAUSED = {"generator": Generator(paused_s=2, longest_pause_s=1.5)}
ONLY_PAUSED = ", but only because the generator paused for 2.00 s (1.50 s at the longest)"
BUSY = {"generator": Generator(saturated=True)}
SATURATED = ", but the generator was saturated"
NOTHING = "nothing was measured for it"
NOT_DELIVERED = ", but the run itself did not deliver its load"


def short(shortfall):
    return {"load": LoadDelivered(asked=10, wanted=10, shortfall=shortfall)}


def stopped(ground):
    return {"typed_reasons": [Reason(ground, "why")]}


def meter(latencies=(), **others):
    return Meter(**{kind: {"act": histogram(*it)} for kind, it in {"latencies": latencies, **others}.items()})


def check(text, outcome, detail, everything=None, calm=None, **fields):
    summary = Summary(scenario="s", seed=0, target="t", **fields)
    result = evaluate(parse_threshold(text), summary, everything or Meter(), calm or Meter())
    assert result == ThresholdResult(
        text, outcome, detail, detail.endswith((ONLY_PAUSED, SATURATED, NOT_DELIVERED))
    )


LATENCIES = {
    "none": ("act.max<1s", Meter(), {}, "inconclusive", "it has 0 samples and needs 1"),
    "one is enough for a max": ("act.max<1s", meter([0.1234]), {}, "pass", "act.max was 123 ms"),
    "at the limit": ("act.max<1s", meter([1]), {}, "fail", "act.max was 1.00 s"),
    "too few for a mean": (
        "act.mean<1s",
        meter([1] * 9),
        {},
        "inconclusive",
        "it has 9 samples and needs 10",
    ),
    "a mean": ("act.mean<3s", meter([1, 3] * 5), {}, "pass", "act.mean was 2.00 s"),
    "too few for a median": (
        "act.p50<1s",
        meter([1] * 9),
        {},
        "inconclusive",
        "it has 9 samples and needs 10",
    ),
    "too few for p99": ("act.p99<1s", meter([1] * 99), {}, "inconclusive", "it has 99 samples and needs 100"),
    "too few for p99.9": ("act.p99.9<1s", meter([1]), {}, "inconclusive", "it has 1 samples and needs 1000"),
    "one beyond p99": ("act.p99<1s", meter([0.01] * 99 + [2]), {}, "pass", "act.p99 was 9.99 ms"),
    "two beyond p99": ("act.p99<1s", meter([0.01] * 98 + [2, 2]), {}, "fail", "act.p99 was 2.00 s"),
    "a stall that is hidden": (
        "act.p95<1s",
        meter([0.01] * 99 + [2], held_back=[2] * 10),
        {},
        "fail",
        "act.p95 was 2.00 s corrected for stalls (9.99 ms as measured)",
    ),
    "a stall that does no harm": (
        "act.p95<1s",
        meter([0.01] * 99, held_back=[2]),
        {},
        "pass",
        "act.p95 was 9.99 ms as measured and 9.99 ms corrected for stalls",
    ),
    "broken only as measured": (
        "act.mean<2s",
        meter([2] * 10, held_back=[1] * 10),
        {},
        "fail",
        "act.mean was 2.00 s as measured (1.50 s corrected for stalls)",
    ),
    "broken both ways": (
        "act.max<1s",
        meter([3], held_back=[2]),
        {},
        "fail",
        "act.max was 3.00 s as measured and 3.00 s corrected for stalls",
    ),
    "a stall that left few samples": (
        "act.mean<1s",
        meter([2], held_back=[2] * 9),
        {},
        "fail",
        "act.mean was 2.00 s corrected for stalls",
    ),
    "held back waits make no pass": (
        "act.mean<3s",
        meter([2], held_back=[2] * 9),
        {},
        "inconclusive",
        "it has 1 samples and needs 10",
    ),
    "our pause": (
        "act.max<1s",
        meter([0.01, 1.6], paused=[1.6], paused_net=[0.1]),
        PAUSED,
        "inconclusive",
        "act.max was 1.60 s" + ONLY_PAUSED,
    ),
    "our pause, within the limit": (
        "act.max<2s",
        meter([1.6], paused=[1.6], paused_net=[0.1]),
        PAUSED,
        "pass",
        "act.max was 1.60 s",
    ),
    "slow without our pause too": (
        "act.max<1s",
        meter([2.5], paused=[2.5], paused_net=[1]),
        PAUSED,
        "fail",
        "act.max was 2.50 s",
    ),
    "our pause and a slow call": (
        "act.max<1s",
        meter([1.2, 1.6], paused=[1.6], paused_net=[0.1]),
        PAUSED,
        "fail",
        "act.max was 1.60 s",
    ),
    "our pause and a stall": (
        "act.mean<1s",
        meter([0.1] * 9 + [1.6], paused=[1.6], paused_net=[0.1], held_back=[3] * 10),
        PAUSED,
        "fail",
        "act.mean was 1.62 s corrected for stalls (250 ms as measured)",
    ),
    "saturated and quick": ("act.max<2s", meter([1]), BUSY, "inconclusive", "act.max was 1.00 s" + SATURATED),
    "saturated and slow": ("act.max<2s", meter([3]), BUSY, "inconclusive", "act.max was 3.00 s" + SATURATED),
}


@pytest.mark.parametrize(("text", "trips", "fields", "outcome", "detail"), LATENCIES.values(), ids=LATENCIES)
def test_a_round_trip(text, trips, fields, outcome, detail):
    check(text, outcome, detail, trips, **fields)


def test_calm_round_trips_are_judged_apart():
    check("act_calm.max<2s", "pass", "act_calm.max was 1.00 s", meter([1, 5]), meter([1]))
    check("act.max<2s", "fail", "act.max was 5.00 s", meter([1, 5]), meter([1]))


def deploys(*records):
    return {"deploys": [DeployRecord(**{"kind": "kill", "at_s": 1, "happened": True} | it) for it in records]}


ONE_STUCK = deploys({"hands_live": 4, "hands_resumed": 3, "hands_lost_to": {"hand-closes": 1}})
RUN = {
    "duration_s": 10,
    "hands": Hands(20),
    "actions": Actions(
        800, 3, {"provoked": {"a": 99}, "raced": {"a": 100, "b": 60}, "unexplained": {"c": 40}}
    ),
    "reconnects": Reconnects(failed=4, stranded=5),
    "tables": Tables(open_s=100, stalled_s=30, open_calm_s=50, stalled_calm_s=5),
} | deploys(
    {
        "downtime_s": 1,
        "views_back_s": 4,
        "recovery_s": 6,
        "outage_s": 7,
        "generator_paused_s": 2,
        "hands_live": 3,
        "hands_resumed": 2,
    },
    {"downtime_s": 2, "views_back_s": 1, "recovery_s": 1, "outage_s": 3, "hands_live": 1, "hands_resumed": 1},
    {"happened": False},
    {"cut_short": True, "hands_live": 9},
)


@pytest.mark.parametrize(
    ("text", "fields", "outcome", "value"),
    [
        ("actions.rate>79", RUN | BUSY, "pass", "80.0 a second"),
        ("actions.rate>80", RUN, "fail", "80.0 a second"),
        ("actions.rate>80", RUN | BUSY, "inconclusive", "80.0 a second" + SATURATED),
        ("actions.rate>99", RUN | PAUSED, "inconclusive", "80.0 a second" + ONLY_PAUSED),
        ("actions.rate>100", RUN | PAUSED, "fail", "80.0 a second"),
        ("actions.rate>80", RUN | short(Shortfall.RAMP), "inconclusive", "80.0 a second" + NOT_DELIVERED),
        ("actions.rate>80", RUN | short(Shortfall.SERVER), "fail", "80.0 a second"),
        ("actions.rate>80", RUN | short(Shortfall.LOST), "fail", "80.0 a second"),
        ("actions.rate>80", RUN | short(None), "fail", "80.0 a second"),
        ("actions.rate>80", RUN | stopped(Ground.SCENARIO), "inconclusive", "80.0 a second" + NOT_DELIVERED),
        ("actions.rate>80", RUN | stopped(Ground.GENERATOR), "inconclusive", "80.0 a second" + NOT_DELIVERED),
        ("actions.rate>80", RUN | stopped(Ground.CUT_SHORT), "fail", "80.0 a second"),
        ("refused.rate<1", RUN | short(Shortfall.RAMP), "fail", "20.0 a second"),
        ("hands_resumed.share>99%", RUN | short(Shortfall.RAMP), "fail", "75.00%"),
        ("hands.rate>1", RUN, "pass", "2.0 a second"),
        ("hands.rate>1", RUN | {"duration_s": 0.5}, "pass", "40.0 a second"),
        ("refused.rate<1", RUN | PAUSED, "fail", "20.0 a second"),
        ("refused.share<1%", RUN | BUSY, "fail", "20.00%"),
        ("refused.share<1%", {"actions": Actions(11)}, "pass", "0.00%"),
        ("stalled.share<20%", RUN | PAUSED, "fail", "30.00%"),
        ("stalled.share<21%", RUN | BUSY, "inconclusive", "30.00%" + SATURATED),
        ("stalled_calm.share<2%", RUN | PAUSED, "fail", "10.00%"),
        ("stalled_calm.share<3%", {"actions": Actions(1)}, "pass", "0.00%"),
        ("in_doubt.count<1", RUN | BUSY, "fail", "3"),
        ("reconnects.failed<1", RUN | PAUSED, "fail", "4"),
        ("reconnects.stranded<6", RUN, "pass", "5"),
        ("downtime.max<3s", RUN, "pass", "2.00 s"),
        ("views_back.max<5s", RUN, "pass", "4.00 s"),
        ("recovery.max<4s", RUN | BUSY, "fail", "6.00 s"),
        ("recovery.max<5s", RUN | PAUSED, "inconclusive", "6.00 s" + ONLY_PAUSED),
        ("recovery.max<5s", deploys({"generator_paused_s": 9}), "fail", "never"),
        ("hands_resumed.share>=100%", RUN, "fail", "75.00%"),
        ("hands_resumed.share>=100%", ONE_STUCK | {"allowed": ["hand-closes"]}, "pass", "100.00%"),
        ("hands_resumed.share>=100%", ONE_STUCK | {"allowed": ["series-kept"]}, "fail", "75.00%"),
        ("outage.max<8s", RUN, "pass", "7.00 s"),
        ("outage.max<6s", RUN | PAUSED, "inconclusive", "7.00 s" + ONLY_PAUSED),
        ("outage.max<60s", deploys({"downtime_s": 1}), "fail", "never"),
    ],
)
def test_a_figure(text, fields, outcome, value):
    check(text, outcome, f"{parse_threshold(text).figure} was {value}", **fields)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("actions.rate>1", {}),
        ("refused.share<1%", {"actions": Actions(10)}),
        ("stalled.share<1%", {}),
        ("in_doubt.count<1", {}),
        ("recovery.max<1s", {}),
        ("recovery.max<1s", deploys({"cut_short": True})),
        ("hands_resumed.share>1%", {}),
    ],
)
def test_a_figure_with_nothing_behind_it(text, fields):
    check(text, "inconclusive", NOTHING, **fields)


def test_behind_a_limit_only_what_holds_no_waiting_can_fail():
    limited = stopped(Ground.RATE_LIMIT) | {"actions": Actions(accepted=10), "duration_s": 10}
    waited = "actions.rate was 1.0 a second, but a rate limit was met"
    check("actions.rate>5", "inconclusive", waited, **limited)
    check("act.max<1s", "fail", "act.max was 2.00 s", meter([2]), **limited)


@pytest.mark.parametrize(
    ("least", "most", "outcome", "words"),
    [
        (0.01, 0.09, "pass", "at most 90 ms"),
        (
            0.01,
            0.3,
            "inconclusive",
            "at most 300 ms, and may have been 9.99 ms: the generator was too late",
        ),
        (0.12, 0.3, "fail", "at most 300 ms, and at least 120 ms"),
    ],
)
def test_answers_counted_apart_can_neither_hide_nor_break_a_threshold(least, most, outcome, words):
    trips = meter([0.001] * 95, apart_most=[most] * 5, apart_least=[least] * 5)
    summary = Summary(scenario="s", seed=0, target="t", generator=Generator(timed_by_kernel=True))
    result = evaluate(parse_threshold("act.p99<100ms"), summary, trips, trips)
    assert (result.outcome, result.spoilt_by_generator) == (outcome, outcome == "inconclusive")
    assert words in result.detail


@pytest.mark.parametrize(("limit", "outcome"), [("1ms", "fail"), ("1s", "pass")])
@pytest.mark.parametrize("operation", ["act", "fanout", "next", "connect", "replay"])
@pytest.mark.parametrize("by_kernel", [False, True])
def test_saturation_spoils_only_the_outcomes_that_our_own_delay_may_explain(
    by_kernel, operation, limit, outcome
):
    trips = Meter(latencies={operation: histogram(*[0.05] * 100)})
    own = Generator(saturated=True, timed_by_kernel=by_kernel)
    summary = Summary(scenario="s", seed=0, target="t", generator=own)
    result = evaluate(parse_threshold(f"{operation}.p99<{limit}"), summary, trips, trips)
    spoilt = not by_kernel or (operation in ("connect", "replay") and outcome == "fail")
    assert result.outcome == ("inconclusive" if spoilt else outcome)


@pytest.mark.parametrize(("by_kernel", "outcome"), [(False, "inconclusive"), (True, "fail")])
def test_saturation_excuses_no_drift_that_the_kernel_timed(by_kernel, outcome):
    own = Generator(saturated=True, timed_by_kernel=by_kernel)
    drift = Change(estimate=200, low=190, high=210, from_s=0, to_s=60)
    summary = Summary(scenario="s", seed=0, target="t", generator=own, act_drift_ms=drift)
    assert evaluate(parse_threshold("act.drift<50ms"), summary, Meter(), Meter()).outcome == outcome
