import pytest

from harness.base.errors import CannotStart
from harness.base.meter import Meter
from harness.formats.summary import Actions, DeployRecord, Generator, Summary
from harness.verdict.thresholds import combine, evaluate, parse_threshold


def outcome(text, samples=(), calm=(), **fields):
    meters = Meter(), Meter()
    for meter, values in zip(meters, (samples, calm), strict=True):
        for seconds in values:
            meter.time("act", seconds)
    summary = Summary(scenario="s", seed=0, target="t", **fields)
    return evaluate(parse_threshold(text), summary, *meters).outcome


@pytest.mark.parametrize(
    "text", ["act.p99<250ms", " ACT.P99 < 250 MS ", "act.p(99)<0.25s", "'act.p99<250ms'"]
)
def test_spellings_of_one_threshold(text):
    threshold = parse_threshold(text)
    assert (threshold.figure, threshold.comparison, threshold.limit) == ("act.p99", "<", 0.25)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("act.p99", "in quotes"),
        ("act.p99<250", "needs a unit"),
        ("acct.p99<1s", "did you mean act"),
        ("recovry.max<1s", "did you mean recovery.max"),
        ("act.p99=1s", "not a threshold"),
        ("refused.share<lots", "not a share"),
    ],
)
def test_a_bad_threshold_names_its_fault(text, message):
    with pytest.raises(CannotStart, match=message):
        parse_threshold(text)


def test_a_percentile_needs_enough_samples_to_mean_something():
    assert outcome("act.p99<250ms", [0.01] * 99) == "inconclusive"
    assert outcome("act.p99<250ms", [0.01] * 100) == "pass"
    assert outcome("act.p99<250ms", [0.01] * 98 + [1, 1]) == "fail"
    assert outcome("act.max<1s") == "inconclusive"


def test_calm_round_trips_are_judged_apart():
    assert outcome("act_calm.max<1s", samples=[0.01, 5], calm=[0.01]) == "pass"
    assert outcome("act.max<1s", samples=[0.01, 5], calm=[0.01]) == "fail"


def test_a_saturated_generator_spoils_latency_and_a_missed_rate_only():
    busy = {"generator": Generator(saturated=True), "actions": Actions(accepted=1000), "duration_s": 10}
    assert outcome("act.p50<1s", [0.01] * 50, **busy) == "inconclusive"
    assert outcome("actions.rate>200/s", **busy) == "inconclusive"
    assert outcome("actions.rate>50", **busy) == "pass"
    assert outcome("in_doubt.count<1", **busy) == "pass"


def test_a_recovery_that_never_came_fails_and_no_deploy_tells_nothing():
    assert outcome("recovery.max<30s") == "inconclusive"
    assert outcome("recovery.max<30s", deploys=[DeployRecord(kind="kill", at_s=1, happened=True)]) == "fail"


def test_a_given_threshold_replaces_the_scenarios_on_the_same_figure():
    combined = combine(["act.p99<1s", "act.max<9s"], [parse_threshold("act.p99<2s")])
    assert [it.text for it in combined] == ["act.max<9s", "act.p99<2s"]
